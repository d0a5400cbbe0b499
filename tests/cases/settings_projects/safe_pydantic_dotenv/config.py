import os
from pathlib import Path

from dotenv import load_dotenv
from pydantic import BaseModel, Field

load_dotenv(Path(__file__).with_name(".env"))


class Settings(BaseModel):
    model: str = Field(default_factory=lambda: os.getenv("MODEL", "small"))
    top_k: int = Field(default_factory=lambda: int(os.getenv("TOP_K", "4")))
    dense_key: str = "dense"
    sparse_key: str = "sparse"


settings = Settings()
