import json
import os

from .prefs import Preferences


def activate(path):
    if os.path.exists(path):
        with open(path) as stream:
            json.load(stream, object_hook=lambda fields: Preferences(**fields))
