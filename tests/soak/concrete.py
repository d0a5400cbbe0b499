"""Random values and runs of real reducers. Nothing here uses the prover or its sampler."""

import ast
import copy
import dataclasses
import enum
import itertools
import linecache
import sys
import types
import typing
from collections import Counter, abc

import pydantic

LAWS = {
    "order_independent": ("saa", lambda f, s, a, b: f(f(s, a), b) == f(f(s, b), a)),
    "commutative": ("aa", lambda f, a, b: f(a, b) == f(b, a)),
    "associative": ("aaa", lambda f, a, b, c: f(f(a, b), c) == f(a, f(b, c))),
    "idempotent": ("sa", lambda f, s, a: f(f(s, a), a) == f(s, a)),
}
_SCALARS = {
    int: [0, 1, 2, -1, 3, 8, -7, 101],
    bool: [False, True],
    float: [0.1, 0.2, 0.3, -0.0, 1.0, 1e16, -1e308, 1e308],
    str: ["a", "b", "", "ab", "B", " c"],
    types.NoneType: [None],
}
_BUILT_AS = {abc.Sequence: list, abc.Mapping: dict}
_serial = itertools.count()


def module_of(source):
    """Run the source as a module whose text the prover can find."""
    module = types.ModuleType(f"generated_{next(_serial)}")
    file = f"<{module.__name__}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    sys.modules[module.__name__] = module
    exec(compile(ast.parse(source), file, "exec", dont_inherit=True), vars(module))
    return module


def value_of(hint, rng, size):
    """A small `size` also means few distinct scalars, so that keys collide and ranks tie."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    origin = _BUILT_AS.get(origin, origin)
    count = range(rng.randint(0, size))
    if hint in _SCALARS:
        return rng.choice(_SCALARS[hint][: 2 * size])
    if origin in (typing.Union, types.UnionType):
        return value_of(rng.choice(arguments), rng, size)
    if origin is typing.Literal:
        return rng.choice(arguments)
    if origin is tuple and arguments[-1] is not ...:
        return tuple(value_of(item, rng, size) for item in arguments)
    if origin in (list, tuple, set, frozenset):
        return origin(value_of(arguments[0], rng, size) for _ in count)
    if origin in (dict, Counter):
        key, item = (*arguments, int)[:2]
        return origin({value_of(key, rng, size): value_of(item, rng, size) for _ in count})
    if hint is typing.Any or not isinstance(hint, type):
        return value_of(rng.choice([int, str, types.NoneType, list[int], dict[str, int]]), rng, size)
    if issubclass(hint, enum.Enum):
        return rng.choice(list(hint))
    if issubclass(hint, pydantic.BaseModel):
        return hint(**{name: value_of(field.annotation, rng, size) for name, field in hint.model_fields.items()})
    assert dataclasses.is_dataclass(hint) or issubclass(hint, dict | tuple), hint
    optional = getattr(hint, "__optional_keys__", ())
    fields = [field for field in typing.get_type_hints(hint).items() if field[0] not in optional or rng.random() < 0.6]
    return hint(**{name: value_of(item, rng, size) for name, item in fields})


def breach(law, function, held, update, rng, tries):
    """Arguments with which the law is false or the reducer raises, if any are found."""
    letters, statement = LAWS[law]
    for number in range(tries):
        values = [value_of(held if letter == "s" else update, rng, 1 + number % 4) for letter in letters]
        try:
            if not statement(lambda x, y: function(copy.deepcopy(x), copy.deepcopy(y)), *values):
                return values
        except Exception:
            return values
    return None
