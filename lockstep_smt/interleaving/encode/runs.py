"""Two runs of the same events as SMT terms: routes are Booleans that both share, and order is a clock in each."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from lockstep_smt.algebra.stateful_theories import theory_of
from lockstep_smt.algebra.theories import START, Entry, Item, Theory, View
from lockstep_smt.flow import dag
from lockstep_smt.flow.guards import Option
from lockstep_smt.interleaving.encode.events import Absorbs, Accompanies, Condition, Events, Fact
from lockstep_smt.interleaving.encode.races import Observation, Races
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.smt.terms import Term

RUNS = (0, 1)


class Encoding:
    """Sharing routes loses nothing: the first router to choose differently must have read different values.

    With `races`, only its unstable observations are encoded. Without, nothing is reduced. A channel in `pinned`
    sees the first run's order in both runs, which hides a race that is already known. The facts in
    `assumed` hold at the start, and `fails` can be asked about the channels in `inspected`.
    """

    def __init__(
        self,
        events: Events,
        races: Races | None,
        pinned: Collection[str] = (),
        assumed: Sequence[Fact] = (),
        inspected: Iterable[str] = (),
    ) -> None:
        self.events, self._reduced, self._pinned, self._assumed = events, races is not None, pinned, assumed
        if races is None:
            keys = [(name, o) for name in events.graph.channels for o in (*events.readers[name], events.end)]
            observed = {key: [w for w in events.writers[key[0]] if w != key[1]] for key in keys}
            marked: Iterable[int] = events.sequence
        else:
            observed = {key: races.visible(key) for key in (*races.unstable, *((n, events.end) for n in inspected))}
            marked = {event for (_, observer), writers in observed.items() for event in (observer, *writers)}
        self._reach, self._observed = events.reach(marked), observed
        self._clocks: dict[tuple[int, int], Term] = {}
        self._routes: dict[int, list[Term]] = {}
        self._guards = self._encode_guards()
        self._theories: dict[str, Theory] = {}
        self._has_value: dict[str, Term] = {}
        self._items: dict[tuple[str, int], tuple[Item, Item]] = {}
        self._misled = {
            o: t.fresh(f"reads_differ_{events.agent(o).name}", "Bool") for _, o in observed if o != events.end
        }
        differences: dict[int, dict[str, Term]] = {}
        for key in observed:
            views = (self._view(key, run) for run in RUNS)
            differences.setdefault(key[1], {})[key[0]] = self._theory(key[0]).differ(*views)
        self.end_differs = differences.get(events.end, {})
        self.facts = [t.implies(flag, t.any_of(differences[event].values())) for event, flag in self._misled.items()]
        self.facts += self._order_facts()
        self.facts += [~self._parted(fact, events.entries) for fact in assumed if isinstance(fact, Accompanies)]

    def _encode_guards(self) -> list[Term]:
        guards = [t.TRUE, t.FALSE]
        for entry in self.events.guards.table[len(guards) :]:
            if not isinstance(entry, Option):
                guards.append(t.any_of(guards[member] for member in sorted(entry)))
                continue
            if entry.route == 0:
                name = self.events.agent(entry.router).name if entry.router >= 0 else "restart"
                # The first true variable picks the route, so exactly one is taken with no further constraint.
                none_yet, self._routes[entry.router] = t.TRUE, []
                for _ in range(entry.routes - 1):
                    picked = t.fresh(f"route_{name}", "Bool")
                    self._routes[entry.router].append(none_yet & picked)
                    none_yet &= ~picked
                self._routes[entry.router].append(none_yet)
            guards.append(guards[entry.parent] & self._routes[entry.router][entry.route])
        return guards

    def holds(self, guard: int) -> Term:
        return self._guards[guard]

    def _clock(self, run: int, event: int) -> Term:
        if event <= START:
            return t.ZERO
        if (run, event) not in self._clocks:
            node = event % self.events.stride
            name = self.events.agent(event).name if node < self.events.order.size else "join"
            self._clocks[run, event] = t.fresh(f"clock_{'AB'[run]}_{name}", "Int")
        return self._clocks[run, event]

    def _before(self, run: int, first: int, second: int) -> Term:
        reach, end = self._reach, self.events.end
        if first <= START or second <= START:
            return t.boolean(first <= START and not first <= second <= START)
        if end in (first, second) or self.events.iteration(first) != self.events.iteration(second):
            return t.boolean(first < second)
        if self._reduced and (reach.precedes(first, second) or reach.precedes(second, first)):
            return t.boolean(reach.precedes(first, second))
        if reach.position[first] > reach.position[second]:
            return ~self._before(run, second, first)
        return t.at_most(self._clock(run, first), self._clock(run, second))

    def _order_facts(self) -> list[Term]:
        facts = []
        for event in self._reach.nodes:
            preds = list(self._reach.latest(self._reach.above[event])) if self._reduced else self.events.preds[event]
            facts += [t.less(self._clock(run, p), self._clock(run, event)) for run in RUNS for p in preds or [START]]
        return facts

    def _theory(self, name: str) -> Theory:
        if name not in self._theories:
            events = self.events
            # An assumed fact may quote a writer that runs only before the loop.
            writes = {e: events.write(e, name) for e in (*events.order.writers[name], *events.writers[name])}
            self._theories[name] = theory_of(events.graph.channels[name], writes, events.drift is None)
        return self._theories[name]

    def _item(self, name: str, event: int) -> tuple[Item, Item]:
        """What the event writes in each run. An opaque value can change only if `changed`."""
        if (name, event) not in self._items:
            events, theory = self.events, self._theory(name)
            if event != START:
                value, hint = events.write(event, name).value, f"{name}_by_{events.agent(event).name}"
                changed = self._misled.get(event, t.FALSE)
            else:
                value, hint = theory.channel.initial if events.drift is None else OPAQUE, f"{name}_at_start"
                changed = self._drifted(name)
            first = second = theory.unknown(hint) if value is OPAQUE else theory.literal(value)
            if value is OPAQUE and changed is not t.FALSE:
                other = theory.unknown(f"{hint}_B")

                def second(key: Term) -> Term:
                    return t.ite(changed, other(key), first(key))

            self._items[name, event] = (first, second)
        return self._items[name, event]

    def _drifted(self, name: str) -> Term:
        allowed = (self.events.drift or {}).get(name)
        if not allowed:
            return t.FALSE
        return t.all_of(~holds for key, holds in self.conditions(self.events.entries).items() if key not in allowed)

    def conditions(self, restarts: Mapping[int, int]) -> dict[Condition, Term]:
        """For each loop target, that it restarts, and that only others do."""
        some = t.any_of(map(self.holds, restarts.values()))
        conditions = {(target, True): self.holds(guard) for target, guard in restarts.items()}
        return conditions | {(target, False): some & ~self.holds(guard) for target, guard in restarts.items()}

    def _view(self, observation: Observation, run: int) -> View:
        name, observer = observation
        events, timing = self.events, 0 if name in self._pinned else run
        started = t.TRUE
        if events.graph.channels[name].initial is EMPTY:
            # The same agents ran before a restart, so both runs agree on whether the channel has a value.
            has_value = self._has_value.setdefault(name, t.fresh(f"{name}_has_value", "Bool"))
            started = t.FALSE if events.drift is None else has_value
        entries = [] if started is t.FALSE else [Entry(START, started, self._item(name, START)[run])]
        # A state that absorbs a write is any state with that write added. These are numbered down from START.
        for place, fact in enumerate(self._assumed, 1):
            if isinstance(fact, Absorbs) and fact.channel == name:
                restarted = self.holds(events.entries[fact.target])
                entries.append(Entry(START - place, restarted, self._theory(name).literal(fact.value)))
        for writer in sorted(self._observed[observation], key=self._reach.position.__getitem__):
            seen = self.holds(events.guard[writer]) & self._before(timing, writer, observer)
            entries.append(Entry(writer, seen, self._item(name, writer)[run]))
        return View(entries, lambda a, b: self._before(timing, a, b), lambda event: self._clock(timing, event))

    def _parted(self, fact: Accompanies, restarts: Mapping[int, int]) -> Term:
        other = self.holds(restarts[fact.other])
        return self.holds(restarts[fact.target]) & (~other if fact.always else other)

    def fails(self, fact: Fact) -> Term:
        """The fact is false at the last restart."""
        events = self.events
        if isinstance(fact, Accompanies):
            return self._parted(fact, events.restarts)
        theory, view = self._theory(fact.channel), self._view((fact.channel, events.end), 0)
        again = View([*view.entries, Entry(events.end, t.TRUE, theory.literal(fact.value))], view.before, view.clock)
        return self.holds(events.restarts[fact.target]) & theory.differ(view, again)

    def router_differs(self, from_iteration: int = 1) -> Term:
        routers = (r for r in self.events.routers if r in self._misled and self.events.iteration(r) >= from_iteration)
        return t.any_of(self.holds(self.events.guard[router]) & self._misled[router] for router in routers)

    def ends_differently(self) -> Term:
        restarts = t.any_of(map(self.holds, self.events.restarts.values()))
        return ~restarts & t.any_of(self.end_differs.values())

    def wishes(self) -> list[Term]:
        return [wish for theory in self._theories.values() for wish in theory.small]

    def inexact_channels(self) -> list[str]:
        return [name for name, theory in self._theories.items() if not theory.exact]

    def decode(self, solver: Solver) -> tuple[dict[int, int], dict[tuple[str, int], list[Any]], list[int], list[int]]:
        """The model as each router's route, each write's values, and two orders of all the events."""
        values: dict[tuple[str, int], list[Any]] = {}
        for (name, event), items in self._items.items():
            channel = self.events.graph.channels[name]
            if (channel.initial if event == START else self.events.write(event, name).value) is OPAQUE:
                values[name, event] = [self._theories[name].decode(solver, item) for item in items]
        taken = iter(solver.values([term for terms in self._routes.values() for term in terms]))
        routes = {router: [next(taken) for _ in terms].index(True) for router, terms in self._routes.items()}
        return routes, values, self._sequence(solver, 0), self._sequence(solver, 1)

    def _sequence(self, solver: Solver, run: int) -> list[int]:
        nodes = self._reach.nodes
        clocks = solver.values([self._clock(run, event) for event in nodes])
        place = {event: (clock, position) for position, (event, clock) in enumerate(zip(nodes, clocks, strict=True))}
        return dag.topological(self.events.preds, self.events.succs, lambda event: place.get(event, (0, event)))
