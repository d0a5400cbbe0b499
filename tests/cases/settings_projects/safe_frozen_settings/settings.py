import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    model: str
    max_tokens: int
    trace_all: bool = False

    @classmethod
    def from_env(cls):
        return cls(
            model=os.getenv("MODEL", "small"),
            max_tokens=int(os.getenv("MAX_TOKENS", "256")),
        )


settings = Settings.from_env()
