import os
from contextlib import contextmanager

from app import graph
from runtime import runtime


@contextmanager
def lifespan():
    runtime.model = os.getenv("MODEL", "small")
    runtime.api_key = os.getenv("API_KEY")
    yield
    runtime.api_key = None


def main():
    with lifespan():
        return graph.invoke({"text": "refund please"})


if __name__ == "__main__":
    print(main())
