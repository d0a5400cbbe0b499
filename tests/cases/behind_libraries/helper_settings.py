from dataclasses import dataclass


@dataclass
class Settings:
    currency: str = "USD"


settings = Settings()
