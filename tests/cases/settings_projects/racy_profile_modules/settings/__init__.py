import importlib
import os

from .base import *  # noqa: F403

_profile = importlib.import_module("." + os.getenv("APP_PROFILE", "dev"), __name__)
globals().update({k: v for k, v in vars(_profile).items() if k.isupper()})
