import functools
import os


def prefixed(prefix):
    for key, value in os.environ.items():
        if key.startswith(prefix):
            yield key[len(prefix):].lower(), value


def configurable(prefix):
    def decorate(factory):
        @functools.wraps(factory)
        def wrapper(*args, **kwargs):
            for key, value in prefixed(prefix):
                kwargs.setdefault(key, value)
            return factory(*args, **kwargs)

        return wrapper

    return decorate
