"""The symbolic executor made total: where the reducer prover would give up, this goes on with an unknown value.

Each operation is first tried exactly. If that fails, its effects are undone and a sound summary takes their place.
"""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.runnables import Runnable

from lockstep_smt.inference import (
    blocks,
    construction,
    control,
    escapes,
    key_order,
    loops,
    operations,
    outside,
    own_classes,
    widening,
)
from lockstep_smt.inference.budgets import Budget
from lockstep_smt.inference.remembering import RememberingMachine
from lockstep_smt.inference.unknowns import (
    COMPUTED,
    VAGUE,
    Alias,
    Lost,
    Many,
    Open,
    Origin,
    Unknown,
    derived,
    parts_of,
    type_of,
)
from lockstep_smt.inference.volatility import Volatile, rebound_in
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Atom, Doubt, Test
from lockstep_smt.model.graph import Location
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic.callables import UNBOUND, DictView, Iterator, Keywords, Scope, Visitor
from lockstep_smt.symbolic.machine import Machine
from lockstep_smt.symbolic.merging import merge
from lockstep_smt.symbolic.paths import Outcome
from lockstep_smt.symbolic.signals import DeadPath, Raised, Unsupported
from lockstep_smt.symbolic.source import FunctionNode
from lockstep_smt.symbolic.values import NONE, Alt, Const, Items, Ref, Sym, Table, Value, options_of

_EXTRA_DEPTH = 6
# Choosing among this many alternatives takes about as long as trying one path.
_OPTIONS_PER_PATH = 8


class AnyError(Exception):
    """Whatever an unknown operation may raise."""


class NodeMachine(RememberingMachine):
    """Runs one task: a node and its routers. `atoms` says what each Boolean symbol means; the others are choices."""

    def __init__(self, volatile: Volatile, packages: frozenset[str], thrifty: bool) -> None:
        super().__init__(Budget(volatile.costly, thrifty))
        self.depth = -_EXTRA_DEPTH
        self.volatile, self.packages = volatile, packages
        self.atoms: dict[Term, Atom] = {}
        self._terms: dict[object, Term] = {}
        # For each channel read, whether the order of its items matters.
        self.reads: dict[str, bool] = {}
        self.accesses: dict[tuple[Alias, Any, Location | None], Term] = {}
        self.changed: set[str] = set()
        # The outside objects, by id, and the names that were taken to be constant.
        self.relied: set[int | str] = set()
        # The graphs that the task runs itself, each with its input.
        self.invoked: list[tuple[Any, Value]] = []
        # Why the task may race in ways that cannot be seen.
        self.unreadable: list[Lost] = []
        # Whether a Command or Send went through code that was not followed.
        self.loses_control = False
        # What the exceptions raised so far hold, the lists that generators yield, and the calls whose bodies run later.
        self.raised: list[Value] = []
        self.generated: set[Ref] = set()
        self.deferred: set[ast.expr] = set()
        # When the innermost loop of unknown length began.
        self.repeat_started = -1
        self.active: list[FunctionNode] = []
        # How many library calls are calling back.
        self.calling_back = 0
        # Where each key of a dict was last set, with that value and with any.
        self.sites: dict[object, Location | None] = {}
        self.answers: dict[object, Term] = {}
        # The dicts that are being gone through, each with when that began, and the objects that were filled meanwhile.
        self.walks: list[tuple[Origin, int]] = []
        self.in_key_order: dict[Ref, tuple[Origin, ...]] = {}
        self._last_walk: Sequence[Origin] = ()
        # The dicts whose order it has compared something with.
        self.decided_by: list[Origin] = []

    def pick(self, value: Value) -> Value:
        if isinstance(value, Alt):
            self.budget.spend(len(value.options) // _OPTIONS_PER_PATH)
        return super().pick(widening.widened(self, value))

    def write(self, ref: Ref, data: Value) -> None:
        key_order.note(self, ref, [mark for mark, began in self.walks if ref.born <= began])
        super().write(ref, widening.widened(self, data))

    def maybe(self) -> Term:
        return self.unknown("maybe", "Bool")

    def _atom(self, key: object, atom: Atom) -> Term:
        if key not in self._terms:
            self.atoms[term := t.fresh("atom", "Bool")] = atom
            self._terms[key] = term
        return self._terms[key]

    def test(self, test: Test) -> Term:
        return self._atom(test, test)

    def doubt(self, lost: Lost) -> Term:
        return self._atom(self.once(object), Doubt(len(self.atoms), lost.reason, lost.location))

    def access(self, alias: Alias, kind: str, when: Term = t.TRUE) -> None:
        if kind != "inspects":
            self.changed.add(alias.channel)
        key = (alias, kind, self.location)
        self.accesses[key] = (
            t.TRUE if kind == "inspects" else self.accesses.get(key, t.FALSE) | (t.all_of(self.path) & when)
        )

    def use(self, *values: Value, ordered: bool = True, inspecting: bool = True) -> None:
        """Note that the task's behaviour may depend on these values.

        Even without `inspecting` a value, it depends on which object was under the key that it looked up.
        """
        for part in (part for value in values for part in parts_of(value) if isinstance(part, Unknown)):
            self.note_read(part, ordered)
            for alias in (alias for alias in part.aliases if inspecting or alias.path):
                self.access(alias, "inspects")

    def note_read(self, value: Unknown, ordered: bool = True) -> None:
        ordered &= bool(value.aliases) or value.subject is None or value.subject[1] != "len({})"
        for channel in (*(alias.channel for alias in value.aliases), *(value.subject or ())[:1]):
            self.reads[channel] = self.reads.get(channel, False) or ordered

    def look_up(self, part: Unknown) -> None:
        """A step on the way to a mutable part, which is so far only another name for shared data."""
        self.note_read(part)

    def may_raise(self) -> None:
        if self.catching and self.branch(self.maybe()):
            raise Raised(AnyError)

    def outcomes_of(self, exact: Callable[[], Value | None]) -> list[Outcome] | Lost:
        recorded = len(self.failures)
        outcomes = self.explore(exact)
        failure = next((f for f in self.failures[recorded:] if isinstance(f.error, Unsupported)), None)
        del self.failures[recorded:]
        return outcomes if failure is None else Lost(f"there is no model for {failure.error}", failure.location)

    def or_else(self, exact: Callable[[], Value | None], summary: Callable[[Lost], Value | None]) -> Value:
        found = self.outcomes_of(exact)
        return (summary(found) or NONE) if isinstance(found, Lost) else self.resume(found)

    def summary(self, *operands: Value, type_: types.Type = types.ANY) -> Unknown:
        self.use(*operands)
        escapes.escape(self, operands)
        self.may_raise()
        return derived(type_, *operands)

    def forget(self, target: Value, *sources: Value, lost: Lost | None = None) -> None:
        """A local object is changed in an unknown way. If it belongs to the outside, no node may rely on it."""
        if not isinstance(target, Ref):
            return
        if target.read_only:
            self.volatile.objects.update(key for key, (_, adopted) in self._adopted.items() if adopted is target)
            self.store_outside(*sources)
            return
        rest = derived(type_of(self.peek(target)), target, *sources)
        rest = replace(rest, lost=lost or rest.lost)
        data = self.peek(target)
        known = data.known if isinstance(data, Open) else data
        self.write(target, Open(known, rest) if isinstance(known, Table) and known.cls is dict else rest)

    def store_outside(self, *values: Value) -> None:
        unknowns = (part for value in values for part in parts_of(value) if isinstance(part, Unknown))
        self.volatile.let_escape(alias for part in unknowns if not part.fresh for alias in part.aliases)

    def from_outside(self, present: Any = None) -> Unknown:
        """A global or attribute that changes. It may hold what has escaped, or be any of the project's functions."""
        self.relied.add(self.volatile.escapes_so_far)
        escapes.escape(self, [Const(present)])
        return Unknown(aliases=tuple(self.volatile.escaped), method=(NONE, COMPUTED))

    def is_vague(self, *values: Value) -> bool:
        return any(isinstance(self.peek(getattr(value, "target", value)), VAGUE) for value in values)

    def is_reassigned(self, name: str) -> bool:
        if name not in self.volatile.attributes:
            self.relied.add(name)
        return name in self.volatile.attributes

    def adopt(self, thing: Any) -> Value:
        if id(thing) in self.volatile.objects:
            return self.from_outside(thing)
        self.relied.add(id(thing))
        if (made := construction.adopted(self, thing)) is not None:
            return made
        # A chain or a tool is a pydantic model, but what matters is the code that it wraps.
        if isinstance(thing, Runnable) and not outside.is_own(self, thing):
            return Const(thing)
        try:
            return super().adopt(thing)
        except Unsupported:
            return Unknown()

    def _is_rebound_outside(self, name: str, scope: Scope) -> bool:
        variable = scope.find(name)
        is_outside = variable is None or bool(variable.read_only)
        return is_outside and (name in rebound_in(scope.file).variables or self.is_reassigned(name))

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        if isinstance(node, ast.Name) and self._is_rebound_outside(node.id, scope):
            return self.from_outside(scope.module.get(node.id))
        if isinstance(node, ast.Name) and (variable := scope.find(node.id)) is not None:
            options = options_of(variable.data)
            if any(option is UNBOUND for _, option in options):
                if self.branch(t.any_of(guard for guard, option in options if option is UNBOUND)):
                    raise Raised(NameError)
                return merge((guard, option) for guard, option in options if option is not UNBOUND)
        return control.evaluate(self, node, scope) or super().evaluate(node, scope)

    def execute(self, node: ast.stmt, scope: Scope) -> None:
        # Few operations say that they can raise, so inside `try` every statement is taken to.
        if not isinstance(node, ast.Pass | ast.Break | ast.Continue | ast.Raise | ast.Try | ast.Global | ast.Nonlocal):
            self.may_raise()
        if not blocks.execute(self, node, scope):
            super().execute(node, scope)
        if isinstance(node, ast.For | ast.AsyncFor) and self._last_walk:
            key_order.after_loop(self, node, scope, self._last_walk)

    def assign(self, variable: Ref, value: Value) -> None:
        if not variable.read_only:
            super().assign(variable, value)
        else:
            self.store_outside(value)

    def call(self, function: Value, arguments: Sequence[Value], keywords: Keywords | None = None) -> Value:
        return outside.call(self, self.pick(function), arguments, keywords or {})

    def attribute(self, owner: Value, name: str) -> Value:
        owner = self.pick(owner)
        found = own_classes.computed(self, owner, name) or operations.attribute(self, owner, name)
        return found or self.or_else(lambda: Machine.attribute(self, owner, name), lambda _: self.summary(owner))

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        owner = self.pick(owner)
        if not operations.set_attribute(self, owner, name, value):
            self.or_else(lambda: Machine.set_attribute(self, owner, name, value), lambda _: self.forget(owner, value))

    def item(self, container: Value, key: Value) -> Value:
        container = self.pick(container)
        found = own_classes.call(self, container, "__getitem__", [key], {}) or operations.item(self, container, key)
        found = found or self.or_else(
            lambda: Machine.item(self, container, key), lambda _: operations.any_item(self, container, key)
        )
        return key_order.taken_from(self, found, container, key)

    def slice(self, container: Value, bounds: Sequence[Value]) -> Value:
        def summary(_: object) -> Value:
            data = self.peek(container)
            if isinstance(data, Many | Items):
                self.use(*bounds)
                entries = operations.entries_of(self, data)
                return self.new(Many(tuple((guard & self.maybe(), item) for guard, item in entries)))
            return self.summary(container, *bounds, type_=type_of(data))

        return key_order.taken_from(
            self, self.or_else(lambda: Machine.slice(self, container, bounds), summary), container
        )

    def set_item(self, container: Value, key: Value, value: Value) -> None:
        container = self.pick(container)
        if isinstance(key, Const) and isinstance(key.value, str):
            self.sites[key.value] = self.sites[key.value, id(value)] = self.location
        if not operations.set_item(self, container, key, value):
            self.or_else(
                lambda: Machine.set_item(self, container, key, value), lambda _: self.forget(container, key, value)
            )

    def delete_item(self, container: Value, key: Value) -> None:
        container = self.pick(container)
        if isinstance(data := self.peek(container), Unknown):
            operations.mutate(self, container, data, key)
        else:
            self.or_else(lambda: Machine.delete_item(self, container, key), lambda _: self.forget(container, key))

    def truth(self, value: Value) -> Term:
        data = value.data if isinstance(value, Ref) else value
        if isinstance(data, Alt):
            return t.any_of(guard & self.truth(option) for guard, option in data.options)
        if isinstance(data, VAGUE):
            return operations.truth(self, data)
        try:
            return super().truth(value)
        except Unsupported:
            return self.maybe()

    def binary(self, name: str, left: Value, right: Value, in_place: bool = False) -> Value:
        left, right = self.pick(left), self.pick(right)
        ways = [(left, f"__i{name}__", right)] * in_place + [
            (left, f"__{name}__", right),
            (right, f"__r{name}__", left),
        ]
        for receiver, method, other in ways:
            if (result := own_classes.call(self, receiver, method, [other], {})) is not None:
                return result

        def summary(_: object = None) -> Value:
            return operations.binary(self, name, left, right, in_place)

        return (
            summary()
            if self.is_vague(left, right)
            else self.or_else(lambda: Machine.binary(self, name, left, right, in_place), summary)
        )

    def unary(self, name: str, operand: Value) -> Value:
        type_ = type_of(self.peek(operand))
        return self.or_else(lambda: Machine.unary(self, name, operand), lambda _: self.summary(operand, type_=type_))

    def compare(self, name: str, left: Value, right: Value) -> Value:
        left, right = self.pick(left), self.pick(right)
        if name not in ("is", "is not"):
            compared = [left] if name in ("in", "not in") else [left, right]
            self.decided_by += [mark for side in compared for mark in key_order.shown_by(self, side)]

        def summary(_: object = None) -> Value:
            return Sym(bool, operations.compare(self, name, left, right))

        vague = self.is_vague(left, right)
        return summary() if vague else self.or_else(lambda: Machine.compare(self, name, left, right), summary)

    def text_of(self, value: Value, conversion: str = "") -> Value:
        if not conversion and isinstance(data := self.peek(value), Const) and type(data.value) in (str, int):
            return Const(str(data.value))
        return key_order.text_from(self, self.summary(value, type_=types.STR), value)

    def for_each(self, iterable: Value, visit: Visitor) -> None:
        iterable = self.pick(iterable)
        if isinstance(iterable, Iterator):
            iterable.each(visit)
        elif (entries := loops.known_entries(self, iterable)) is not None:
            before = [option for _, option in options_of(getattr(iterable, "data", NONE))]
            for guard, item in entries:
                self.merged(lambda: loops.nothing(visit(item)) if self.branch(guard) else None)  # noqa: B023
            changed = (
                now for _, now in options_of(getattr(iterable, "data", NONE)) if all(now is not was for was in before)
            )
            if any(isinstance(now, Many | Unknown) or len(getattr(now, "items", ())) > len(entries) for now in changed):
                raise Unsupported("a list that grows while it is iterated over")
            self._last_walk = ()
        else:
            outer, began, marks = self.walks, self.once(lambda: self.clock), key_order.of_items(self, iterable)
            self.walks = [*outer, *((mark, began) for mark in marks)]
            try:
                loops.repeat(self, lambda: visit(key_order.unordered(operations.any_element(self, iterable))))
            finally:
                self.walks, self._last_walk = outer, marks

    def listing(self, iterable: Value) -> Value:
        iterable = self.pick(iterable)
        if isinstance(iterable, Iterator | DictView) or not self.is_vague(iterable):
            collected = self.new(Items(()))
            self.for_each(iterable, lambda item: operations.append(self, collected, item))
            data = self.peek(collected)
            if isinstance(data, Items):
                return data
        raise Unsupported("a list of unknown length")

    def unpack(self, iterable: Value, count: int | None = None) -> Sequence[Value]:
        if count is not None and self.is_vague(iterable):
            marks = key_order.of_items(self, iterable)
            return [key_order.showing(self.item(iterable, Const(place)), marks) for place in range(count)]
        items = self.listing(iterable)
        assert isinstance(items, Items)
        if count not in (None, len(items.items)):
            raise DeadPath
        return items.items
