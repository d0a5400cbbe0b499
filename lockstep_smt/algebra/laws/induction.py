"""Prove laws of a reducer of trees, by induction on their depth.

One level of the tree is executed, with its subtrees as values of any type. The laws that are assumed of the recursive
call are all proved together, with two more: the result respects `==`, and is again one level over subtrees.
"""

import ast
import dataclasses
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

from lockstep_smt.algebra.executor.recursion import NO_TREE, Hypothesis
from lockstep_smt.algebra.executor.shapes import parts_of
from lockstep_smt.algebra.laws import proving
from lockstep_smt.algebra.laws.claims import Claim, law_claim
from lockstep_smt.model import types
from lockstep_smt.model.templates import Hole
from lockstep_smt.model.types import Type
from lockstep_smt.notation import source
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.smt.solver import logged, rely_on

_JOIN = ("commutative", "associative", "self_idempotent")
# The laws from which each follows, for a function that respects `==`.
_GROUNDS = {
    "commutative": _JOIN[:1],
    "associative": _JOIN[:2],
    "order_independent": _JOIN[:2],
    "idempotent": _JOIN,
    "self_idempotent": _JOIN[2:],
}
_MOST_UNROLLINGS = 4


def _with(type_: Type, old: Type, new: Type) -> Type:
    match type_:
        case types.OneOf(members):
            return types.one_of(*(_with(member, old, new) for member in members))
        case types.ListOf(item):
            return dataclasses.replace(type_, item=_with(item, old, new))
        case types.DictOf(_, value):
            return dataclasses.replace(type_, value=_with(value, old, new))
        case types.TupleOf(items):
            return types.TupleOf(tuple(_with(item, old, new) for item in items))
        case types.Record(_, _, fields):
            return dataclasses.replace(type_, fields=tuple((name, _with(item, old, new)) for name, item in fields))
    return new if type_ == old else type_


def one_level(tree: Type, namespace: Mapping[str, Any]) -> Type | None:
    """The type with its subtrees left unread, if they are the only parts of it that have no model."""
    unread = {part for part in parts_of(tree) if isinstance(part, types.Foreign | types.AnyType)}
    # A result may hold an infinity, which no input does.
    if types.FLOAT in parts_of(tree) or len(unread) != 1 or not isinstance(subtree := unread.pop(), types.Foreign):
        return None
    again = set(types.members_of(from_annotation(subtree.hint, namespace)))
    for level in (part for part in parts_of(tree) if part != subtree and subtree in parts_of(part)):
        unrolled = [level]
        for _ in range(_MOST_UNROLLINGS):
            unrolled.append(_with(level, subtree, unrolled[-1]))
        if tree in unrolled and any(again <= set(types.members_of(each)) for each in unrolled):
            return level
    return None


def _without_effect(function: Callable[..., Any], level: Type, question: str) -> tuple[Any, list[Claim]]:
    """The empty tree, with the claims that merging it on either side changes nothing."""
    members = types.members_of(level)
    empty = None if types.NONE in members else {} if any(type(each) is types.DictOf for each in members) else NO_TREE

    def on_the_left(call: Any, a: Any, nothing: Any) -> tuple[Any, Any]:
        return call(function, nothing, a), a

    def on_the_right(call: Any, a: Any, nothing: Any) -> tuple[Any, Any]:
        return call(function, a, nothing), a

    return empty, [Claim(question, (Hole(level), empty), sides) for sides in (on_the_left, on_the_right)]


def _delegate(function: Callable[..., Any]) -> Callable[..., Any]:
    """The helper, if the function only hands its two arguments to one."""
    node = source.definition(function) if isinstance(function, FunctionType) else None
    if isinstance(node, ast.FunctionDef) and not function.__closure__:
        match node.body[bool(ast.get_docstring(node)) :], [each.arg for each in node.args.args]:
            case [ast.Return(ast.Call(ast.Name(name), given, []))], own if own == list(map(ast.unparse, given)):
                helper = None if name in own else function.__globals__.get(name)
                return helper if isinstance(helper, FunctionType) and len(own) == 2 else function
    return function


def proves(law: str, function: Callable[..., Any], level: Type, question: str) -> bool:
    if law not in _GROUNDS:
        return False
    function = _delegate(function)

    def on_equal_trees(call: Any, a: Any, b: Any) -> tuple[Any, Any]:
        return call(function, a, b), call(function, call(proving.respelt, a), call(proving.respelt, b))

    def all_hold(claims: list[Claim], empty: Any) -> bool:
        hypothesis = Hypothesis(function, _GROUNDS[law], level, empty)
        with logged() as queries:
            holds = all(
                proving.prove(dataclasses.replace(each, question=question, hypothesis=hypothesis)) is None
                for each in claims
            )
        rely_on(queries if holds else [])
        return holds

    claims = [Claim(question, (Hole(level), Hole(level)), on_equal_trees, within=level)]
    claims += filter(None, (law_claim(each, function, level, level) for each in _GROUNDS[law]))
    empty, neutral = _without_effect(function, level, question)
    return (empty is not NO_TREE and all_hold([*neutral, *claims], empty)) or all_hold(claims, NO_TREE)
