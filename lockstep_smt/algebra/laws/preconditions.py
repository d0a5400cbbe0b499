"""What a reducer's inputs are taken to satisfy: the bounds in their annotations, and what the user assumes."""

import ast
import contextlib
import dataclasses
import functools
import itertools
import linecache
import operator
import types as runtime
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lockstep_smt.algebra.laws import predicates
from lockstep_smt.algebra.laws.claims import Call, Claim
from lockstep_smt.model.laws import VARIABLES
from lockstep_smt.notation.bounds import bounds_in
from lockstep_smt.notation.classes import is_model
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.signatures import signature_of

_SIGNS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}
_DEEPEST = 3
HELD, WRITE, ANY_INPUT = "held", "write", "any"


class Precondition(NamedTuple):
    """`test` holds for every choice of distinct inputs that fit its `roles`."""

    text: str
    test: Callable[..., Any]
    roles: tuple[str, ...]


def _tests_in(
    hint: Any, marks: Sequence[Any], name: str, depth: int = 0
) -> Iterator[tuple[str, Callable[[Any], bool]]]:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        yield from _tests_in(parts[0], (*marks, *parts[1:]), name, depth)
        return
    for kind, limit in bounds_in(marks):
        yield (
            f"{name} {_SIGNS[kind]} {limit!r}",
            functools.partial(predicates.is_within, getattr(operator, kind), limit),
        )
    inner: list[tuple[Any, Sequence[Any], str, Callable[..., bool]]] = []
    if origin in (typing.Union, runtime.UnionType) and len(parts) == 2 and type(None) in parts:
        yield from _tests_in(parts[parts[0] is type(None)], (), name, depth)
    elif origin in (list, set, frozenset) or (origin is tuple and parts[-1:] == (...,)):
        inner = [(parts[0], (), f"each item of {name}", predicates.each_item)]
    elif origin is tuple:
        inner = [(own, (), f"{name}[{n}]", functools.partial(predicates.its_item, n)) for n, own in enumerate(parts)]
    elif origin is dict:
        inner = [(parts[1], (), f"each value of {name}", predicates.each_value)]
    elif isinstance(hint, type):
        inner = [
            (own, more, f"{name}.{key}", functools.partial(predicates.its_field, key))
            for key, own, more in _fields_of(hint)
        ]
    for own, more, where, reach in inner if depth < _DEEPEST else ():
        yield from ((text, functools.partial(reach, test)) for text, test in _tests_in(own, more, where, depth + 1))


def _fields_of(cls: Any) -> list[tuple[str, Any, Sequence[Any]]]:
    if is_model(cls):
        return [(name, field.annotation, field.metadata) for name, field in cls.model_fields.items()]
    is_record = dataclasses.is_dataclass(cls) or hasattr(cls, "_fields") or hasattr(cls, "__total__")
    return [(name, hint, ()) for name, hint in _hints(cls).items()] if is_record else []


def _hints(owner: Any) -> dict[str, Any]:
    with contextlib.suppress(NameError, TypeError):
        return typing.get_type_hints(owner, include_extras=True)
    return {}


def _parameters(function: Callable[..., Any]) -> list[str]:
    with contextlib.suppress(TypeError, ValueError):
        return list(signature_of(function).parameters)[:2]
    return []


def declared_bounds(function: Callable[..., Any]) -> list[Precondition]:
    hints = _hints(function)
    return [
        Precondition(text, test, (role,))
        for name, role in zip(_parameters(function), (HELD, WRITE), strict=False)
        for text, test in _tests_in(hints.get(name), (), name)
    ]


def assumed(text: str, function: Callable[..., Any], namespace: Mapping[str, Any]) -> Precondition:
    """In it `s` is the held value, and `a`, `b` and `c` are different writes. The parameters' names work too."""
    try:
        tree = ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError) as error:
        raise InputError(f"cannot assume {text!r}: it is not a Python expression ({error.args[0]})") from None
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    own = _parameters(function)
    roles = dict(zip(own, (ANY_INPUT if used.issuperset(own) else HELD, WRITE), strict=False))
    roles = {
        name: role for name, role in (roles | {"s": HELD, "a": WRITE, "b": WRITE, "c": WRITE}).items() if name in used
    }
    if not roles:
        raise InputError(f"cannot assume {text!r}: it names no input; use s for the held value, and a and b for writes")
    # The prover reads a function from its source.
    code, file = (
        f"def assumption({', '.join(roles)}):\n    return {ast.unparse(tree)}\n",
        f"<assumption {ast.unparse(tree)}>",
    )
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
    exec(compile(code, file, "exec", dont_inherit=True), scope := dict(namespace))
    return Precondition(text, scope["assumption"], tuple(roles.values()))


def assuming(claim: Claim, law: str, preconditions: Sequence[Precondition]) -> Claim:
    """In a law with no held value, each input is both held and written."""
    names = VARIABLES[law]
    kinds = [hole.type for hole in claim.templates]

    def fits(role: str, place: int) -> bool:
        if role == ANY_INPUT:
            return bool(kinds[place] == kinds[0])
        return "s" not in names or (names[place] == "s") == (role == HELD)

    def premises(call: Call, *values: Any) -> Iterator[Any]:
        for each in preconditions:
            for places in itertools.permutations(range(len(values)), len(each.roles)):
                if all(map(fits, each.roles, places)):
                    yield call(each.test, *(values[place] for place in places))

    return dataclasses.replace(claim, premises=premises) if preconditions else claim
