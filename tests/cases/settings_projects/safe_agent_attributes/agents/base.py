import os


class Agent:
    output_key = None

    def __init__(self):
        self.model = os.getenv("MODEL", "small")
        self.api_key = os.getenv("API_KEY", "")

    def __call__(self, state):
        return {self.output_key: f"{self.model}: {state['text']}"}
