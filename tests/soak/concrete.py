"""Random values and runs of real reducers. Nothing here uses the prover or its sampler."""

import ast
import copy
import dataclasses
import enum
import functools
import itertools
import linecache
import sys
import types
import typing
from collections import Counter, OrderedDict, abc, defaultdict
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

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
    bytes: [b"a", b"b", b"", b" a"],
    Fraction: [Fraction(0), Fraction(1, 2), Fraction(-2, 3), Fraction(5)],
    Decimal: [Decimal(0), Decimal("0.1"), Decimal("0.10"), Decimal("1e30"), Decimal("-1e30")],
    date: [date(2024, 1, 1), date(2024, 2, 29), date.min, date.max],
    timedelta: [timedelta(0), timedelta(days=1), timedelta(seconds=-1), timedelta(hours=5)],
    UUID: [UUID(int=0), UUID(int=1), UUID(int=1 << 100)],
}
_BUILT_AS = {abc.Sequence: list, abc.Mapping: dict}
_DEEPEST = 6
_serial = itertools.count()


class NoValues(Exception):
    """This sampler does not know the type."""


def module_of(source):
    """Run the source as a module whose text the prover can find."""
    module = types.ModuleType(f"generated_{next(_serial)}")
    file = f"<{module.__name__}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    sys.modules[module.__name__] = module
    exec(compile(ast.parse(source), file, "exec", dont_inherit=True), vars(module))
    return module


def value_of(hint, rng, size, depth=0):
    """A small `size` also means few distinct scalars, so that keys collide and ranks tie."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    origin = _BUILT_AS.get(origin, origin)
    count, deeper = range(rng.randint(0, size) * (depth < _DEEPEST)), functools.partial(value_of, depth=depth + 1)
    if hint in _SCALARS:
        return rng.choice(_SCALARS[hint][: 2 * size])
    if origin in (typing.Union, types.UnionType):
        return None if depth > _DEEPEST and types.NoneType in arguments else deeper(rng.choice(arguments), rng, size)
    if origin is typing.Annotated or isinstance(hint, str | typing.ForwardRef):
        raise NoValues
    if origin is typing.Literal:
        return rng.choice(arguments)
    if origin is tuple and arguments[-1] is not ...:
        return tuple(value_of(item, rng, size) for item in arguments)
    if origin in (list, tuple, set, frozenset):
        return origin(deeper(arguments[0], rng, size) for _ in count)
    if origin is defaultdict:
        raise NoValues
    if origin in (dict, Counter, OrderedDict):
        key, item = (*arguments, int)[:2]
        return origin({deeper(key, rng, size): deeper(item, rng, size) for _ in count})
    if hint is typing.Any or not isinstance(hint, type):
        return value_of(rng.choice([int, str, types.NoneType, list[int], dict[str, int]]), rng, size)
    if issubclass(hint, enum.Enum):
        return rng.choice(list(hint))
    if issubclass(hint, pydantic.BaseModel):
        return hint(**{name: deeper(field.annotation, rng, size) for name, field in hint.model_fields.items()})
    if not (dataclasses.is_dataclass(hint) or issubclass(hint, dict | tuple)):
        given = {name: item for name, item in typing.get_type_hints(hint.__init__).items() if name != "return"}
        return hint(**{name: deeper(item, rng, size) for name, item in given.items()})
    optional = getattr(hint, "__optional_keys__", ())
    fields = [field for field in typing.get_type_hints(hint).items() if field[0] not in optional or rng.random() < 0.6]
    return hint(**{name: deeper(item, rng, size) for name, item in fields})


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
