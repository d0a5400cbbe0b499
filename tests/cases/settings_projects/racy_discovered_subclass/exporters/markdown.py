from . import Exporter


class Markdown(Exporter):
    suffix = ".md"
