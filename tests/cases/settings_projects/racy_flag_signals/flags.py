from collections import defaultdict
from pathlib import Path

_listeners = defaultdict(list)


def on_enabled(flag, callback):
    _listeners[flag].append(callback)


def load():
    for flag in Path(__file__).with_name("flags.txt").read_text().split():
        for callback in _listeners[flag]:
            callback()
