from .roles import CriticAgent, WriterAgent

__all__ = ["CriticAgent", "WriterAgent"]
