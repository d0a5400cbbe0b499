from itertools import cycle

_lanes = cycle(("left", "right"))


def claim():
    return next(_lanes)
