"""Guess values on which a test comes out the other way. Each guess is checked by running it."""

import ast
import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

from lockstep_smt.model import types
from lockstep_smt.model.conditions import Test
from lockstep_smt.model.templates import Hole, filled, holes_in
from lockstep_smt.model.values import fields_of, finite_domain, sample, to_source
from lockstep_smt.notation.formulas import subject_of
from lockstep_smt.notation.literals import conforms

_LONGEST = 200


def _near(constant: Any) -> list[Any]:
    if type(constant) is int:
        return [constant, constant + 1, constant - 1, float(constant), constant + 0.5, constant - 0.5]
    if type(constant) is float and math.isfinite(constant):
        return [constant, constant + 0.05, constant - 0.05, int(constant) + 1, int(constant) - 1]
    return [constant, constant + "z"] if type(constant) is str else [constant]


def _leaves(tests: Sequence[Test]) -> list[Any]:
    constants = [test.constant for test in tests if test.op not in ("present", "truthy")]
    trees = (tree for test in tests if (tree := subject_of(test)))
    constants += [node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    return [*(value for constant in constants for value in _near(constant)), True, False, 0, 1, -1, 2, "", "text", None]


def _sized(type_: types.Type, size: int) -> Iterator[Any]:
    for member in types.members_of(type_):
        match member:
            case types.ListOf(item, cls) | types.SetOf(item, cls):
                yield cls(sample(item, number, f"item {number}") for number in range(1, size + 1))
            case types.DictOf(key, item):
                yield {sample(key, n, f"key {n}"): sample(item, n, f"item {n}") for n in range(1, size + 1)}
    yield from ([f"item {number}" for number in range(1, size + 1)], "x" * size)


def _with_item(item: Any, type_: types.Type, now: Any) -> Iterator[Any]:
    """What it holds `now` stays, as another test may need it."""
    if type(now) in (list, set):
        yield type(now)([*now, item])
    for member in types.members_of(type_):
        if isinstance(member, types.DictOf):
            yield {**(now if type(now) is dict else {}), item: sample(member.value, 1, "input")}


def _holding(node: ast.expr | None, wanted: Any, type_: types.Type, now: Any) -> Iterator[Any]:
    """Values of the channel for which the subject may be `wanted`."""
    inner: list[Any] = []
    match node:
        case ast.Name():
            yield wanted
            return
        case ast.Call(ast.Name("len"), [whole]) if type(wanted) is int and 0 <= wanted <= _LONGEST:
            inner = list(_sized(type_ if isinstance(whole, ast.Name) else types.ANY, wanted))
        case ast.Subscript(whole, ast.Slice()):
            inner = [wanted]
        case ast.Subscript(whole, key) | ast.Call(ast.Attribute(whole, "get"), [key, *_]):
            rest = now if isinstance(whole, ast.Name) and type(now) is dict else {}
            inner = [{**rest, (at := ast.literal_eval(key)): wanted}]
            inner += [[wanted] * (abs(at) + (at >= 0))] if type(at) is int and abs(at) < _LONGEST else []
        case ast.Compare(item, [ast.In() | ast.NotIn()], [whole]) if isinstance(item, ast.Constant):
            inner = [*_with_item(item.value, type_, now if isinstance(whole, ast.Name) else None)]
            inner += [[item.value], {item.value}, {item.value: wanted}, item.value]
        case ast.Compare(whole, _, _) | ast.BinOp(whole, _, _) | ast.UnaryOp(_, whole) | ast.Call(_, [whole]):
            inner = [wanted]
    for value in inner:
        yield from _holding(whole, value, type_, now)


def _for_hole(hole: Hole, tests: Sequence[Test], now: Any) -> Iterator[Any]:
    leaves = _leaves(tests)
    guesses = [*(finite_domain(hole.type) or ())]
    with contextlib.suppress(Exception):  # A user's class may refuse made-up fields.
        for test in tests:
            with contextlib.suppress(ValueError, TypeError):
                guesses += [value for leaf in leaves for value in _holding(subject_of(test), leaf, hole.type, now)]
        guesses += [*leaves, *_sized(hole.type, 0), *_sized(hole.type, 1), sample(hole.type, 1, "input")]
    for value in {to_source(guess): guess for guess in guesses}.values():
        negative = hole.nonnegative and isinstance(value, int | float) and value < 0
        if not negative and (fields_of(value) is not None or conforms(value, hole.type)):
            yield value


def guesses(template: Any, tests: Sequence[Test], now: Any) -> Iterator[Any]:
    """Values of the template, which has the value `now`. Each differs from that in one hole."""
    holes, kept = list(holes_in(template)), list(_fillings(template, now))
    for place, hole in enumerate(holes if len(holes) == len(kept) else ()):
        for value in _for_hole(hole, tests, kept[place]):
            values = iter([*kept[:place], value, *kept[place + 1 :]])
            yield filled(template, lambda _: next(values))  # noqa: B023


def _fillings(template: Any, value: Any) -> Iterator[Any]:
    if isinstance(template, Hole):
        yield value
    elif type(template) is type(value) and isinstance(template, list | tuple | dict):
        parts = (each.values() if isinstance(each, dict) else each for each in (template, value))
        for part, own in zip(*parts, strict=False):
            yield from _fillings(part, own)
