"""Follow the order of a dict's keys into what a task writes or decides.

Dicts that are `==` can list their keys in different orders. A sequence that is made from one is in its "key order",
which sorting hides. Text made from it, or an item taken by position, "shows the order" for good. Ranking by value
"breaks ties" in that order. Only the common ways are followed; a proof assumes, and says, that there are no others.
"""

from __future__ import annotations

import ast
import collections
import itertools
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lockstep_smt.inference.unknowns import Origin, Unknown, among, parts_of, type_of, without_none
from lockstep_smt.model import types
from lockstep_smt.symbolic.callables import Closure, DictView, Keywords, Method, Scope
from lockstep_smt.symbolic.merging import merge
from lockstep_smt.symbolic.values import Const, Items, Ref, Value, options_of

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

_KEEP = (tuple, iter, map, filter, reversed, itertools.chain)
_SHOW = (next, enumerate, zip, format, json.dumps, itertools.islice)
_HIDE = (sorted, set, frozenset, sum, min, max, collections.Counter)
_LOOKS_UP_KEYS = re.compile(r"%\(|\{\w*\[")


def _with_data(value: Value) -> list[Value]:
    options = [option for _, option in options_of(value)]
    return options + [data for ref in options if isinstance(ref, Ref) for _, data in options_of(ref.data)]


def _may_be(value: Value, *kinds: type) -> bool:
    return any(isinstance(without_none(type_of(option)), kinds) for option in _with_data(value))


def _order_of(vm: NodeMachine, part: Value) -> Sequence[Origin]:
    if isinstance(part, Ref):
        return () if _may_be(part, types.SetOf) else vm.in_key_order.get(part, ())
    if isinstance(part, Unknown) and part.echo and _may_be(part, types.DictOf):
        return [Origin("key order", part.echo[0], (vm.location,))]
    return [origin for origin in getattr(part, "origins", ()) if origin.source == "key order"]


def of_items(vm: NodeMachine, iterable: Value) -> list[Origin]:
    """The dicts in whose order its items come."""
    whole = iterable.target if isinstance(iterable, DictView) else iterable
    return [mark for option in _with_data(whole) for mark in _order_of(vm, option)]


def shown_by(vm: NodeMachine, value: Value) -> list[Origin]:
    """The dicts whose order could make two such values unequal."""
    found: list[Origin] = []
    for part in parts_of(value):
        marks = vm.in_key_order.get(part, ()) if isinstance(part, Ref) else getattr(part, "origins", ())
        found += [mark for mark in marks if mark.source in ("shows the order", "breaks ties")]
        found += () if _may_be(part, types.DictOf, types.SetOf) else _order_of(vm, part)
    return found


def note(vm: NodeMachine, target: Value, marks: Sequence[Origin]) -> None:
    """The local list or dict now has items in the order of these dicts."""
    if marks and isinstance(target, Ref):
        vm.in_key_order[target] = tuple(dict.fromkeys([*vm.in_key_order.get(target, ()), *marks]))


def _with(value: Value, added: Iterable[Origin], without: Sequence[str] = ()) -> Value:
    added = list(added)

    def changed(option: Value) -> Value:
        if isinstance(option, Items) and not added:
            return replace(option, items=tuple(map(changed, option.items)))
        if not isinstance(option, Unknown):
            return option
        origins = tuple(dict.fromkeys([*(o for o in option.origins if o.source not in without), *added]))
        return option if origins == option.origins else replace(option, origins=origins)

    affected = added or any(o.source in without for part in parts_of(value) for o in getattr(part, "origins", ()))
    return merge((guard, changed(option)) for guard, option in options_of(value)) if affected else value


def showing(value: Value, marks: Iterable[Origin]) -> Value:
    return _with(
        value, (replace(mark, source="shows the order") if mark.source == "key order" else mark for mark in marks)
    )


def unordered(value: Value) -> Value:
    return _with(value, (), ["key order"])


def text_from(vm: NodeMachine, text: Value, *sources: Value) -> Value:
    """Text that spells out the sources. A template that names keys only looks them up."""
    template = getattr(sources[0], "value", None) if sources else None
    if isinstance(template, str) and _LOOKS_UP_KEYS.search(template):
        return text
    return showing(text, (mark for source in sources for part in parts_of(source) for mark in _order_of(vm, part)))


def taken_from(vm: NodeMachine, item: Value, container: Value, *keys: Value) -> Value:
    """What a subscript or a slice gives."""
    by_position = not _may_be(container, types.DictOf)
    marks = [*(of_items(vm, container) if by_position else ()), *(m for key in keys for m in shown_by(vm, key))]
    for _, option in options_of(item):
        note(vm, option, [replace(mark, source="shows the order") for mark in marks])
    return showing(item, marks)


def _ranks_by_value(iterable: Value, key: Value | None) -> bool:
    """Whether the key is a dict's value alone: `d.get`, `lambda k: d[k]`, or the second of `d.items()`."""
    if isinstance(key, Method | Unknown):
        name = key.name if isinstance(key, Method) else (key.method or (None, None))[1]
        return name in ("get", "__getitem__")
    if not (isinstance(key, Closure) and isinstance(key.node, ast.Lambda) and key.node.args.args):
        return False
    body, item = ast.unparse(key.node.body).removeprefix("-"), key.node.args.args[0].arg
    if isinstance(iterable, DictView) and iterable.what == "items":
        return body == f"{item}[1]"
    owner = re.match(r"\w*", body)
    return body.endswith(f"[{item}]") and owner is not None and key.scope.find(owner[0]) is not None


def after_call(vm: NodeMachine, real: Any, result: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """The result of a library's function, with the order that it keeps and without the order that it hides."""
    given = [*arguments, *keywords.values()]
    if among(real, (sorted, min, max)) and len(arguments) == 1 and _ranks_by_value(arguments[0], keywords.get("key")):
        ties = [replace(mark, source="breaks ties") for mark in of_items(vm, arguments[0])]
        result = _with(result, ties)
    if among(real, _HIDE):
        picked = (mark for value in given for mark in shown_by(vm, value) if mark.source == "shows the order")
        return showing(unordered(result), picked)
    if among(real, (len, json.loads)):
        return _with(result, (), ["key order", "shows the order"])
    if real is json.dumps and keywords.get("sort_keys", Const(False)) != Const(False):
        return showing(result, (mark for value in given for mark in shown_by(vm, value)))
    if not among(real, (*_KEEP, *_SHOW)):
        return result
    orders = [of_items(vm, value) for value in given]
    # The keys and values of one dict stay together in any order.
    if among(real, _KEEP) or (real is zip and all(order == orders[0] for order in orders)):
        return _with(result, itertools.chain(*orders))
    return text_from(vm, result, *given) if real in (format, json.dumps) else showing(result, itertools.chain(*orders))


def after_loop(vm: NodeMachine, loop: ast.For | ast.AsyncFor, scope: Scope, marks: Sequence[Origin]) -> None:
    """Mark the variables to which each iteration added text or items."""
    extended, reset = set(), {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
    for node in ast.walk(loop):
        match node:
            case ast.AugAssign(ast.Name(name), ast.Add()):
                extended.add(name)
            case ast.Assign([ast.Name(name)], value):
                joins = isinstance(value, ast.BinOp | ast.JoinedStr | ast.List)
                mentioned = any(isinstance(part, ast.Name) and part.id == name for part in ast.walk(value))
                (extended if joins and mentioned else reset).add(name)
    for variable in filter(None, map(scope.find, sorted(extended - reset))):
        options = [option for _, option in options_of(variable.data)]
        if not variable.read_only and types.STR in map(type_of, options):
            vm.write(variable, showing(variable.data, marks))
        for option in (option for option in options if _may_be(option, types.ListOf)):
            note(vm, option, marks)
