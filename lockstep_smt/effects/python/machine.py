"""The state of the interpreter, and what every rule needs: sites, allocation, branching, escape and the log."""

from __future__ import annotations

import abc
import ast
import contextlib
import math
import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import cells, values
from lockstep_smt.effects.domain.cells import EMPTY_CELL, Cell, State
from lockstep_smt.effects.domain.events import Log, Note, record
from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard
from lockstep_smt.effects.domain.names import Obj, Site, SiteKind, Source, Term, bits
from lockstep_smt.effects.domain.values import BOTTOM, Atom, Ref, Value
from lockstep_smt.effects.domain.world import World
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.lifetimes import as_pattern
from lockstep_smt.effects.python.questions import told_apart
from lockstep_smt.model.types import ANY, Type

if TYPE_CHECKING:
    from lockstep_smt.effects.library.table import Table
    from lockstep_smt.effects.python.code import Code

_RESULT = "<result>"
_MOST_STEPS = 150_000


class NotUnderstood(Exception):
    """There is no rule for this. The nearest call goes through the fallback instead."""


class Host:
    """What the program runs in. A framework overrides what it knows of."""

    def call(self, vm: Machine, path: str, receiver: Value | None, args: Args, usual: Callable[[], Value]) -> Value:
        """Every call of a library's function or method passes here."""
        return usual()

    def construct(self, vm: Machine, cls: Any, args: Args) -> Value | None:
        """An instance of a class of the project's that the framework has rebuilt."""
        return None

    def method_behind(self, member: Any) -> Any:
        """The function that a framework's decorator left in a class as this member, or else the member."""
        return member

    def run_graph(self, vm: Machine, graph: Any, given: Value) -> Value:
        raise NotUnderstood("it runs a graph")

    def edits_calls(self, vm: Machine, stored: Sequence[Value]) -> None:
        """Code changes the tool calls of a message."""

    def makes_one_call(self, vm: Machine) -> bool:
        """Whether the ToolNode that is running is given one call at most."""
        return False

    def runs_together(self, vm: Machine) -> bool:
        """Whether any two pieces of the program may."""
        return True

    def passed_on(self, vm: Machine, config: Value, context: Value) -> None:
        """A task gives these to something that it runs."""

    def injected(self, vm: Machine, name: str) -> Value:
        """The "config", "runtime", "state", "store" or "writer" of the task."""
        raise NotUnderstood(f"it asks LangGraph for its {name}")


@dataclass
class Frame:
    """One call. `exits` collects the states at each `return`, `break` and `continue`, and `raised` those at which
    something may raise. `tries` counts the `try` blocks of this call that are open.
    """

    code: Code | None = None
    exits: dict[str, list[State]] = field(default_factory=dict)
    raised: State = field(default_factory=cells.ended)
    tries: int = 0
    checked: int = -1
    shadowed: frozenset[str] = frozenset()


class Machine(abc.ABC):
    """`catching` says that some caller handles exceptions, and `risk` is then what they depend on. `graph` is the run
    whose snapshot the task has, `strand` the child task that is running, and `held` the locks that it holds.
    """

    def __init__(self, world: World, table: Table, host: Host) -> None:
        self.world, self.names, self.guards, self.table, self.host = world, world.names, world.guards, table, host
        self.state, self.log, self.frame = State(), Log(), Frame()
        self.task = self.context = world.names.site(None, "program", "task")
        self.graph: Site | None = None
        self.strand: Site | None = None
        self.has_child_tasks, self.spent_calling_back = False, 0
        self.held: frozenset[Hashable] = frozenset()
        # What a rule wants the rules further in to know.
        self.marks: frozenset[str] = frozenset()
        self.visits: dict[Hashable, int] = {}
        self.node: Hashable = None
        # The expression whose value the statement that is running drops.
        self.dropped: ast.expr | None = None
        self.line = self.risk = self.jumps = self.writes = self.steps = 0
        self.catching, self.unrolled = False, 1
        self.thrown = BOTTOM
        self.active: list[Code] = []
        # The variables of guards that were made at or under each site, and those that say that a key is present.
        self.made_under: dict[Site, int] = {}
        self.presences = 0
        self.observing: set[tuple[Obj, str]] = set()
        self.codes: dict[Hashable, Code] = {}
        self.lines: dict[ast.AST, int] = {}
        self.summaries: dict[Hashable, Any] = {}
        # How often each function was analysed for this task, and those whose recursion is being summed up.
        self.contexts: Counter[Code] = Counter()
        self.generalised: set[Code] = set()
        self.validating: set[type] = set()
        self.calling_back: set[Hashable] = set()
        # The child tasks of each handle, pool or group, by its site; and those that a pool runs one at a time.
        self.strands_of: dict[Hashable, set[Site]] = {}
        self.serial: dict[Site, Obj] = {}
        self.started_by: dict[Site, Site | None] = {}
        self.sharing_copies = False
        # The sites of the objects that nodes and routers were given as their state.
        self.states: set[Site | None] = set()
        self.outlets: dict[Hashable, list[Any]] = {}
        # The dicts in which what is under a handle may differ from what that handle keeps.
        self.rekeyed: set[Obj] = set()
        # For a loop over a few known items in any order, when the iteration has each.
        self.picks: dict[Site, list[Guard]] = {}
        # Whether each expression ever gave a value. A failure is `explained` if it began further in, or with `raise`.
        self.outcomes: dict[ast.expr, bool] = {}
        self.distrusted, self.explained = frozenset[ast.expr](), False
        self.unread_line = 0
        # For tests: a fault of the analysis is raised, rather than sent through the fallback.
        self.strict = bool(os.environ.get("LOCKSTEP_SMT_TRACEBACK"))
        self.imported: dict[ast.AST, dict[str, Any]] = {}
        # The graphs that tasks build, by how they do it.
        self.built: dict[Hashable, Any] = {}
        self.methods: dict[tuple[int, str], bool] = {}
        # Work is counted in units that do not depend on the machine: about 50,000 to a second.
        self.work, self.budget, self.is_skimming = 0, math.inf, False
        self.tail_calls: set[Hashable] = set()

    @abc.abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abc.abstractmethod
    def execute(self, body: Sequence[ast.stmt]) -> None: ...

    @abc.abstractmethod
    def call(self, function: Value, args: Args) -> Value: ...

    @abc.abstractmethod
    def resume(self, pending: Obj, code: Code, bindings: dict[str, Value]) -> Value: ...

    @abc.abstractmethod
    def call_method(self, receiver: Value, name: str, args: Args) -> Value: ...

    @abc.abstractmethod
    def attribute(self, owner: Value, name: str) -> Value:
        """ABSENT is among the options if it may have none."""

    @abc.abstractmethod
    def for_each(self, iterable: Value, body: Callable[[Value], object]) -> None: ...

    @abc.abstractmethod
    def fallback(self, reason: str, reached: Sequence[Value], package: str = "", unread: bool = False) -> Value: ...

    def model_argument(self, value: Value) -> Value:
        """An argument that a model chose for a tool."""
        return value

    def calling(self, node: ast.Call) -> None:
        """The call's arguments have been evaluated, and it is about to be made."""
        return

    def assumed(self, test: ast.expr, holds: bool) -> None:
        """The code that follows runs only if the test came out this way."""
        return

    @property
    def is_exhausted(self) -> bool:
        return self.steps > _MOST_STEPS

    @property
    def ended(self) -> bool:
        return self.state.path == NEVER

    def site(self, kind: SiteKind = "step") -> Site:
        """A site that this run of the enclosing call or iteration has not had before."""
        count = self.visits[self.node] = self.visits.get(self.node, 0) + 1
        return self.names.site(self.context, (self.node, count), kind, self.line)

    @contextlib.contextmanager
    def inside(self, site: Site) -> Iterator[None]:
        outer = self.context, self.visits, self.node, self.line
        self.context, self.visits = site, {}
        try:
            yield
        finally:
            self.context, self.visits, self.node, self.line = outer

    def variable(self, meaning: Hashable, *sites: Site) -> Guard:
        """A guard that loses its meaning outside any of the sites."""
        known = len(self.guards.meanings)
        guard = self.guards.variable(meaning)
        for around in (around for site in sites for around in site.around) if len(self.guards.meanings) > known else ():
            self.made_under[around] = self.made_under.get(around, 0) | 1 << known
        return guard

    def maybe(self) -> Guard:
        return self.variable(("choice", site := self.site()), site)

    def unknown_truth(self, deps: int) -> Value:
        return values.boolean(guard := self.maybe(), self.guards.negation(guard), deps)

    def join(self, *alternatives: Value) -> Value:
        return values.join(self.guards, *alternatives)

    def under(self, value: Value, guard: Guard) -> Value:
        return values.under(self.guards, value, guard)

    def here(self, value: Value) -> Value:
        return values.knowing(self.guards, value, self.state.path)

    def surely(self, value: Value) -> Value:
        """The value without ABSENT, where the code goes on only if it is there."""
        present, some = value.present, NEVER
        for _, guard in present.options:
            some = self.guards.either(some, guard)
        return values.knowing(self.guards, present, some)

    def mapped(self, value: Value, change: Callable[[Atom], Atom], forget: int = 0) -> Value:
        return values.mapped(self.guards, value, change, forget)

    def new(self, cls: Any, cell: Cell = EMPTY_CELL, real: Any = None) -> Value:
        obj = self.names.made(self.site(), cls, real)
        self.state.heap[obj] = cell
        return values.reference(obj)

    def answer(self, type_: Type = ANY, deps: int = 0, request: Term | None = None, path: str = "") -> Value:
        """New data that shares nothing with the program's. `path` is that of the service that gave it."""
        site = self.site()
        value = self.world.given(site, type_, site, path=path)
        return self.known_as(value, self.names.term("answer", site, request)).on(deps)

    def known_as(self, value: Value, term: Term | None) -> Value:
        """The options without a term get this one, and the constants get the test that tells them apart."""
        if term is None:
            return value

        return told_apart(self, value, term)

    def source(self, *details: Any, **named: Any) -> int:
        return self.names.source(Source(*details, **named))

    def note(self, kind: str, detail: Hashable = None, deps: int = 0) -> None:
        note = Note(kind, detail, self.line)
        record(self.log.notes, note, self.guards, self.state.path, deps | self.state.control)

    def touch(self, obj: Obj) -> None:
        self.log.touched.setdefault(obj, self.world.versions.get(obj, 0))

    def resolve(self, obj: Obj) -> Obj:
        return obj if obj.age == "shared" or obj in self.state.heap else self.names.aged(obj, "shared")

    def open(self, obj: Obj) -> tuple[Obj, Cell]:
        """The object under its present name, and what it holds. This is no read."""
        self.work += 1
        if (cell := self.state.heap.get(obj)) is not None:
            return obj, cell
        self.touch(obj := self.resolve(obj))
        return obj, self.world.stored[obj] if obj.kind == "made" else self.world.cell(obj)

    def is_private(self, obj: Obj) -> bool:
        return obj.site is not None and obj.site.within(self.task) and obj not in self.world.exposed

    def published(self, value: Value) -> Value:
        """The value as the shared heap keeps it: without guards, and with terms only as patterns of text."""

        def change(atom: Atom) -> Atom:
            if type(atom) is Ref:
                return Ref(atom.obj if atom.obj.age == "shared" else self.names.aged(atom.obj, "shared"))
            return as_pattern(self.names, atom)

        return self.mapped(value, change, -1)

    def escape(self, *roots: Value, state: State | None = None) -> None:
        """Move all that these reach to the shared heap, where another strand or a later time may use it."""
        state = state or self.state
        for obj, cell in (moved := cells.reachable(state.heap, roots)).items():
            del state.heap[obj]
            cell = cell._replace(edits=frozenset(), pending=0, shape=cell.shape | cell.pending)
            self.world.put(self.names.aged(obj, "shared"), cell.mapped(self.published))
        if moved:
            state.escaped |= moved.keys()
            self.writes += 1

    def expose(self, roots: Iterable[Value]) -> None:
        self.world.expose(self.resolve(ref.obj) for value in roots for ref in value.refs)

    def assume(self, guard: Guard) -> None:
        state = self.state
        state.path = self.guards.both(state.path, guard)
        for number in bits(self.guards.supports[guard] & self.presences):
            meaning: Any = self.guards.meanings[number]
            if not self.guards.meet(guard, self.guards.negation(self.guards.variable(meaning))):
                state.facts |= {meaning[:3]}

    def joined(self, states: Iterable[State], deps: int = 0) -> State:
        first, *others = [state for state in states if state.path != NEVER] or [cells.ended()]
        for other in others:
            while lost := [
                (state, obj)
                for state, rival in ((first, other), (other, first))
                for obj in rival.escaped - state.escaped
                if obj in state.heap
            ]:
                for state, obj in lost:
                    self.escape(values.reference(obj), state=state)
            first = cells.joined_states(self.guards, first, other, deps)
        return first

    def fork(self, arms: Iterable[tuple[Guard, Callable[[], Value | None]]], deps: int) -> Value:
        """Run each arm that can be taken, and join them. `deps` is what the choice depends on."""
        start = self.state
        possible = [(guard, arm) for guard, arm in arms if self.guards.meet(guard, start.path)]
        if len(possible) == 1:
            self.assume(possible[0][0])
            return (possible[0][1]() or BOTTOM).on(deps)
        jumps, ends, node = self.jumps, [], self.node
        for guard, arm in possible:
            self.state, self.node = start.copy(), node
            self.assume(guard)
            self.state.control |= deps
            result = arm()
            self.state.variables[_RESULT] = result.on(deps) if result else BOTTOM
            ends.append(self.state)
        self.state, self.node = self.joined(ends), node
        if self.jumps == jumps:
            self.state.control = start.control
        if deps & self.names.mask("read", "probe"):
            from lockstep_smt.effects.python.memos import forget_probes

            forget_probes(self, start.control)
        return self.state.variables.pop(_RESULT, BOTTOM)

    def sometimes(self, action: Callable[[], Value | None], deps: int = 0) -> Value:
        """Its result, if it runs. It may not."""
        return self.fork([(choice := self.maybe(), action), (self.guards.negation(choice), lambda: None)], deps)

    def each(self, value: Value, group_of: Callable[[Atom], Hashable], apply: Callable[[Value], Value | None]) -> Value:
        """Apply a rule to each group of the options, on a path of its own."""
        if not value.options:
            return BOTTOM
        if len(value.options) == 1:
            return (apply(value) or BOTTOM).on(value.deps)
        groups: dict[Hashable, list[tuple[Atom, Guard]]] = {}
        for option in value.options:
            groups.setdefault(group_of(option[0]), []).append(option)
        arms = []
        for options in groups.values():
            guard = NEVER
            for _, own in options:
                guard = self.guards.either(guard, own)
            part = value._replace(options=tuple(options))
            arms.append((guard if len(groups) > 1 else ALWAYS, lambda part=part: apply(self.here(part))))
        return self.fork(arms, value.deps)

    def may_fail(self, deps: int) -> None:
        """An operation can raise, depending on these."""
        self.log.risks |= deps
        self.may_raise(deps)

    def may_raise(self, deps: int) -> None:
        """A call can raise, which matters only to a handler."""
        if self.catching:
            self.risk |= deps
            self.state.control |= deps

    def checkpoint(self) -> None:
        """What a handler may find, if the next thing raises."""
        frame = self.frame
        if self.catching and not self.ended and (frame.tries or frame.checked != self.writes):
            state, frame.checked = self.state.copy(), self.writes
            if not frame.tries:
                state.variables, state.path = {}, ALWAYS
            frame.raised = self.joined([frame.raised, state])

    def fail(self) -> Value:
        """This path surely raises."""
        if not self.ended:
            self.may_fail(self.state.control)
            self.checkpoint()
            self.state = cells.ended()
        return BOTTOM
