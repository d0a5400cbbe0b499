from .base import Agent


class Summariser(Agent):
    output_key = "summary"


class Tagger(Agent):
    output_key = "tags"
