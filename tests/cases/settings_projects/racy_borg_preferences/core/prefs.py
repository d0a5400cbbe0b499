class Preferences:
    _shared = {"signature": "", "locale": "en"}

    def __init__(self, **overrides):
        self.__dict__ = self._shared
        self.__dict__.update(overrides)
