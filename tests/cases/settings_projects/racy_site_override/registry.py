_variants = {}
_active = {}


def handler(step, variant):
    def register(fn):
        _variants[step, variant] = fn
        _active.setdefault(step, fn)
        return fn

    return register


def use(step, variant):
    _active[step] = _variants[step, variant]


def resolve(step):
    return _active[step]
