import os

from agents import Agent
from app import graph


def main():
    Agent.configure(audit_level=os.getenv("AUDIT_LEVEL", "off"))
    return graph.invoke({"text": "new customer"})


if __name__ == "__main__":
    print(main())
