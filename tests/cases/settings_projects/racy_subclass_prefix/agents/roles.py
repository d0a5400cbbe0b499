from .base import Configurable


class WriterAgent(Configurable, prefix="WRITER_AGENT"):
    def run(self, state):
        return {"draft": state["text"], "status": "drafted"}


class CriticAgent(Configurable, prefix="CRITIC_AGENT"):
    ANNOUNCE = False

    def run(self, state):
        if self.ANNOUNCE:
            return {"critique": "too short", "status": "reviewed"}
        return {"critique": "too short"}
