import os


class Base:
    SHADOW_PUBLISHES = False
    MODEL = "small"


class Development(Base):
    MODEL = os.getenv("DEV_MODEL", "tiny")


class Production(Base):
    MODEL = os.getenv("PROD_MODEL", "large")
