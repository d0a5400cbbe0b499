import os


class Repository:
    def __init__(self, location, slot):
        self.location = location
        self.slot = slot

    def fetch(self, state):
        return {self.slot: [f"{state['text']} in {self.location}"]}


class Container:
    def __init__(self, environ):
        self.orders = Repository(environ.get("DATABASE_PATH", "dev.db"), "orders")
        self.articles = Repository(environ.get("INDEX_NAME", "dev"), "articles")


container = Container(os.environ)
