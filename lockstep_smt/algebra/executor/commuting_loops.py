"""The rule for a loop with no closed form, whose iterations can be taken in any order.

Each state gets a number, and the loop is an unknown function from a state's number and a list's to another state's. All
that is known of it is that two lists can be taken in either order, and that an empty one changes nothing.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from lockstep_smt.algebra.executor import classes, keys, mappings, sequences, shapes
from lockstep_smt.algebra.executor.equality import Equality
from lockstep_smt.algebra.executor.inputs import Inputs
from lockstep_smt.algebra.executor.loop_steps import Loop, State
from lockstep_smt.algebra.executor.signals import DeadPath, Unsupported
from lockstep_smt.algebra.executor.values import Map, Part, Table, Value, children, rebuilt, substitute
from lockstep_smt.model import types
from lockstep_smt.model.types import Type
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Substitution, Symbol, Term

_NUMBER = t.variable("state", "Int")
Values = Sequence[Value]


@dataclass
class Fold:
    """The loops with one body. `stepped` is what that makes of the standard state and item, and `runs` has the number
    of the state and of the list with which each loop began.
    """

    stepped: Values
    symbol: Symbol = field(default_factory=lambda: Symbol("after_the_loop", "Int"))
    runs: list[tuple[Term, Term]] = field(default_factory=list)
    lists: dict[Hashable, Term] = field(default_factory=dict)


def _with_dicts(value: Value, change: Callable[[Map, int], Map], depth: int = 0) -> Value:
    if not isinstance(value, Map):
        return rebuilt(value, lambda item: _with_dicts(item, change, depth))
    inner = replace(value, part=replace(value.part, item=_with_dicts(value.part.item, change, depth + 1)))
    return change(inner, depth)


def _factories(value: Value, depth: int = 0) -> Iterator[tuple[int, Value | None]]:
    if isinstance(value, Map | Table) and value.cls is defaultdict:
        yield depth, value.default
    for child in children(value):
        yield from _factories(child, depth + isinstance(value, Map | Table))


def _without_counters(value: Value) -> Value:
    """A Counter's `==` overlooks a count of zero, which other code can see."""
    if isinstance(value, Map):
        value = replace(value, part=replace(value.part, item=_without_counters(value.part.item)))
    value = rebuilt(value, _without_counters)
    return replace(value, cls=dict) if isinstance(value, Map | Table) and value.cls is Counter else value


def _same(equal: Equality, ones: Values, others: Values) -> Term:
    return t.all_of(map(equal, map(_without_counters, ones), map(_without_counters, others)))


def _is_told_by_equality(type_: Type) -> bool:
    """Whether equal values of it differ at most in the order of their keys."""
    for part in shapes.parts_of(type_):
        members = types.members_of(part)
        if not members or isinstance(part, types.AnyType | types.ListOf):
            return False
        plain = [each for each in members if isinstance(each, types.Scalar | types.Choice)]
        keys.key_type(types.one_of(*plain) if plain else types.STR)
        if len(members) - len(plain) > 1:
            return False
        if isinstance(part, types.Record) and part.kind == "dataclass":
            classes.require_default(part.cls, "__eq__")
            if len(classes.compared_fields(part.cls)) < len(part.fields):
                return False
    return True


class _Abstraction:
    def __init__(self, loop: Loop, state_types: tuple[Type, ...], item_type: Type) -> None:
        self.loop, self.vm, self.key = loop, loop.vm, (state_types, item_type)
        numbered, inputs = Inputs(self.vm.text, arguments=(_NUMBER,)), Inputs(self.vm.text)
        made = [numbered.value(each, "state") for each in state_types], [inputs.value(item_type, "item") for _ in "xy"]
        self._states, self.items = self.vm.standard_loops.setdefault(self.key, made)
        self._factories = []
        for ref, start in loop.start.items():
            found = {*_factories(start), *_factories(loop.after_one[ref])}
            if len(dict(found)) < len(found):
                raise Unsupported("default dicts with several factories")
            self._factories.append(dict(found))

    def state(self, number: Term) -> list[Value]:
        """Its keys may be in any order."""

        def of(value: Value, factories: dict[int, Value | None]) -> Value:
            def change(found: Map, depth: int) -> Map:
                default = factories.get(depth) if found.cls is defaultdict else None
                return replace(found, part=replace(found.part, rank=mappings.UNORDERED), default=default)

            return _with_dicts(substitute(value, Substitution({_NUMBER: number})), change)

        return list(map(of, self._states, self._factories))

    def after(self, values: Values, item: Value) -> list[Value]:
        slot = Part(None, (t.variable("step", "Int"),), t.TRUE, item, ())
        result = self.loop.run_from(dict(zip(self.loop.start, values, strict=True)), slot)
        if result is None:
            raise Unsupported("a loop whose iterations change different things")
        return [self.vm.freeze(result.carried[ref]) for ref in self.loop.start]

    def _settled(self, stepped: Values) -> bool:
        return all(
            shapes.covering([own, shapes.type_of(new)]) == own for own, new in zip(self.key[0], stepped, strict=True)
        )

    def fold(self) -> Fold | None:
        """None unless the iterations commute, keep the state's type, and ignore the order of its keys."""
        vm, (x, y), start = self.vm, self.items, self.state(t.ZERO)
        equal = Equality(vm.text, "sufficient")
        stepped, again, with_y = self.after(start, x), self.after(start, x), self.after(start, y)
        if not self._settled(stepped):
            return None
        claim = _same(equal, stepped, again) & _same(equal, self.after(stepped, y), self.after(with_y, x))
        if not vm.proves("Can the order of two iterations of the loop matter?", claim, anywhere=True):
            return None
        known = vm.folds.setdefault(self.key, [])
        # A later run of this path must ask the same questions.
        for fold in vm.once(lambda: list(known)):
            if vm.proves("Can the bodies of two loops differ?", _same(equal, stepped, fold.stepped), anywhere=True):
                return fold
        return vm.once(lambda: known.append(Fold(stepped)) or known[-1])  # type: ignore[func-returns-value]

    def _list_number(self, fold: Fold) -> Term:
        part = self.loop.part
        standard = part.at(self.vm.sums.standard(part.variables))
        if (key := (standard.present, standard.item)) not in fold.lists:
            number, state = Symbol("items", "Int"), t.variable("state", "Int")
            unchanged = t.for_all((state,), t.equal(fold.symbol(state, number()), state))
            number.axioms.append(sequences.some([part], lambda _: t.TRUE) | unchanged)
            fold.lists[key] = number()
        return fold.lists[key]

    def result(self, fold: Fold) -> Term:
        """The number of the state after the loop. Equal states have one number."""
        vm, after, start = self.vm, fold.symbol, Symbol("before_the_loop", "Int")
        items, state = self._list_number(fold), self.state(start())
        facts = [t.implies(t.all_of(vm.path), _same(vm.equal, state, list(self.loop.start.values())))]
        for earlier, theirs in fold.runs:
            for other in (earlier, after(earlier, theirs)):
                facts.append(t.implies(_same(vm.equal, state, self.state(other)), t.equal(start(), other)))
            facts.append(t.equal(after(after(earlier, theirs), items), after(after(earlier, items), theirs)))
        start.axioms.extend(facts)
        fold.runs.append((start(), items))
        return after(start(), items)


def commuting(loop: Loop) -> State | None:
    vm = loop.vm
    if vm.bound:
        return None
    try:
        held = (map(shapes.type_of, (start, loop.after_one[ref])) for ref, start in loop.start.items())
        state_types, item_type = tuple(map(shapes.covering, held)), shapes.covering([shapes.type_of(loop.part.item)])
        if not all(map(_is_told_by_equality, state_types)) or shapes.NOTHING in shapes.parts_of(item_type):
            return None
        abstraction = _Abstraction(loop, state_types, item_type)
        if (fold := abstraction.fold()) is None:
            return None
        return dict(zip(loop.start, abstraction.state(vm.once(lambda: abstraction.result(fold))), strict=True))
    except (Unsupported, DeadPath):
        return None
