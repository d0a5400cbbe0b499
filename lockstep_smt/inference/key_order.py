"""Follow the order of a dict's keys into what a task writes or decides.

Dicts that are `==` can list their keys in different orders. A list or text that is built by going through one shows
that order. Only the common ways are followed; a proof states as an assumption that there are no others.
"""

from __future__ import annotations

import collections
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lockstep_smt.inference.unknowns import Origin, Unknown, parts_of, type_of, without_none
from lockstep_smt.model import types
from lockstep_smt.symbolic.callables import DictView, Keywords
from lockstep_smt.symbolic.values import Const, Ref, Value, options_of

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

_KEEP = (str, repr, format, tuple, iter, enumerate, zip, map, filter, reversed, json.dumps)
_HIDE = (sorted, set, frozenset, sum, min, max, collections.Counter)
_NUMBERS = (types.INT, types.FLOAT, types.BOOL)


def _marks(origins: Iterable[Origin]) -> list[Origin]:
    return [origin for origin in origins if origin.source == "key order"]


def _own(vm: NodeMachine, part: Value) -> Sequence[Origin]:
    """The dicts whose order this value has, leaving aside its parts."""
    if isinstance(part, Ref):
        return () if isinstance(without_none(type_of(part.data)), types.SetOf) else vm.in_key_order.get(part, ())
    if not isinstance(part, Unknown):
        return ()
    if part.echo and isinstance(without_none(part.type), types.DictOf):
        return [Origin("key order", part.echo[0], (vm.location,))]
    return _marks(part.origins)


def of_items(vm: NodeMachine, iterable: Value) -> list[Origin]:
    """The dicts in whose order its items come."""
    whole = iterable.target if isinstance(iterable, DictView) else iterable
    options = [option for _, option in options_of(whole)]
    options += [data for ref in options if isinstance(ref, Ref) for _, data in options_of(ref.data)]
    return [mark for option in options for mark in _own(vm, option)]


def note(vm: NodeMachine, target: Value, marks: Sequence[Origin]) -> None:
    """The local list or dict now has items in the order of these dicts."""
    if marks and isinstance(target, Ref):
        vm.in_key_order[target] = tuple(dict.fromkeys([*vm.in_key_order.get(target, ()), *marks]))


def kept_in(vm: NodeMachine, result: Unknown, *sources: Value) -> Unknown:
    """The result, as text or a sequence that is made of the sources in their order."""
    marks = [mark for source in sources for part in parts_of(source) for mark in _own(vm, part)]
    return marked(result, marks)


def marked(result: Unknown, marks: Sequence[Origin]) -> Unknown:
    return replace(result, origins=tuple(dict.fromkeys([*result.origins, *marks]))) if marks else result


def after_call(vm: NodeMachine, real: Any, result: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """The result of a library's function, with the order that it keeps and without the order that it hides."""
    if not isinstance(result, Unknown):
        return result
    if any(real is each for each in _HIDE) or keywords.get("sort_keys", Const(False)) != Const(False):
        hidden = _marks(result.origins)
        return replace(result, origins=tuple(o for o in result.origins if o not in hidden)) if hidden else result
    return kept_in(vm, result, *arguments) if any(real is each for each in _KEEP) else result


def shown_by(vm: NodeMachine, value: Value) -> list[Origin]:
    """The dicts whose order could make two such values unequal."""
    found: list[Origin] = []
    for part in parts_of(value):
        kind = without_none(type_of(part.data if isinstance(part, Ref) else part))
        if isinstance(part, Ref) and isinstance(kind, types.ListOf):
            found += vm.in_key_order.get(part, ())
        elif isinstance(part, Unknown) and not isinstance(kind, types.DictOf | types.SetOf) and kind not in _NUMBERS:
            found += _marks(part.origins)
    return found
