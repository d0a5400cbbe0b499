"""The minimal fix: construct one, shrink it, bound it from below, and close the gap with MaxSAT."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence

from lockstep_smt.algebra.commutation import has_closed_form
from lockstep_smt.flow import dag
from lockstep_smt.flow.order import Cost, Order
from lockstep_smt.interleaving.decide.search import racing_pairs, swaps
from lockstep_smt.interleaving.decide.verdict import Divergence, find_divergence
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.interleaving.repair.bounds import MOST_AGENTS, lower_bounds
from lockstep_smt.interleaving.repair.construct import Edge, order_every_race, slimmed
from lockstep_smt.interleaving.repair.hazards import Hazard, hazard_of
from lockstep_smt.interleaving.repair.line import single_line
from lockstep_smt.interleaving.repair.local import Needs, shortened, shrunk
from lockstep_smt.interleaving.repair.maxsat import Extension, WidestExtension
from lockstep_smt.model.results import Fix, Objective
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Allowance, Solver
from lockstep_smt.smt.terms import Term
from lockstep_smt.support.errors import Undecided

ALWAYS_OPTIMAL = 8
_MOST_FREE_AGENTS = 20
_LARGEST_GRAPH = 5_000
_STEPS_FOR_HAZARDS = 10_000
_MOST_UNDECIDED = 3
# (Z3 resources for one stage of the search, candidates tried) where optimality is promised, and elsewhere.
_GENEROUS, _MODEST = (40_000_000, 2_000), (14_000_000, 60)
# Z3 resources for proofs of fixes that are only tried, and for breaking ties in a larger graph.
_FOR_TRIALS, _FOR_TIES = 2_000_000, 1_500_000


def fixes(order: Order, divergence: Divergence, objective: Objective) -> Iterator[Fix]:
    """Ever better fixes, each proved confluent, so that a caller who runs out of time keeps the best so far."""
    search = _Search(order, divergence, objective)
    yield search.fix()
    for stage, allowance in search.stages():
        # The caller runs between the steps, and must not spend the allowance.
        with contextlib.suppress(Undecided):
            while True:
                with allowance.spending():
                    if next(stage, True):
                        break
                yield search.fix()
    yield search.fix()


class _Search:
    def __init__(self, order: Order, divergence: Divergence, objective: Objective) -> None:
        self.order, self.races, self.objective = order, divergence.races, objective
        self.path_before = order.critical_path_cost()
        self.small = order.size <= ALWAYS_OPTIMAL
        self.limit, self.candidates_left = _GENEROUS if self.small else _MODEST
        try:
            with Allowance(self.limit).spending():
                self._adopt(order_every_race(order, divergence, not self.small))
        except Undecided:
            self._adopt(single_line(order))
        self.hazards: dict[Hazard, None] = {}
        bounds = lower_bounds(self.races, ())
        self.fewest, self.shortest = bounds.orderings, bounds.critical_path
        self.starts = bounds.starts
        self.count_proved = self.path_proved = self.exhaustive = False
        self.undecided_left = _MOST_UNDECIDED
        if objective == "orderings" and len(self.edges) > self.fewest and order.size <= MOST_AGENTS:
            self._offer(single_line(order))

    def _offer(self, edges: list[Edge]) -> None:
        """Adopt the orderings if they are better than the best yet, and are proved."""
        fixed = self.order.with_orderings(edges)
        ours, theirs = (len(self.edges), self.path), (len(edges), fixed.critical_path_cost())
        better = theirs < ours if self.objective == "orderings" else theirs[::-1] < ours[::-1]
        with contextlib.suppress(Undecided):
            if better and fixed.acyclic and find_divergence(fixed) is None:
                self._adopt(edges)

    def _adopt(self, edges: list[Edge]) -> None:
        self.edges, self.path = edges, self.order.with_orderings(edges).critical_path_cost()

    def fix(self) -> Fix:
        agents = self.order.graph.agents
        rank = {node: place for place, node in enumerate(self.order.with_orderings(self.edges).sequence)}
        edges = sorted(self.edges, key=lambda edge: (rank[edge[0]], rank[edge[1]]))
        proved = [self.count_proved or len(edges) == self.fewest, self.path_proved or self.path == self.shortest]
        first, second = proved if self.objective == "orderings" else proved[::-1]
        orderings = tuple((agents[u].name, agents[v].name) for u, v in edges)
        paths = map(_as_number, (self.path_before, self.path))
        return Fix(orderings, first, first and second, self.fewest, next(paths), next(paths), self.objective)

    def stages(self) -> Iterator[tuple[Iterator[None], Allowance]]:
        """Each stage has its own allowance, so that one which gives up leaves the next its chance."""
        by_count = self.objective == "orderings"
        if self.order.size > _LARGEST_GRAPH:
            return
        if len(self.edges) > self.fewest:
            yield self._bounded(), Allowance(_FOR_TRIALS)
            trials = Allowance(_FOR_TRIALS)
            yield self._shrunk(trials), trials
        if (len(self.edges), self.path) == (self.fewest, self.shortest):
            return
        agents, self.exhaustive = self._candidates()
        if len(agents) <= _MOST_FREE_AGENTS:
            fewer = self._size_by_size if by_count and not self.small else self._fewer
            first, second = (fewer, self._shorter) if by_count else (self._shorter, self._fewer)
            yield first(agents), Allowance(self.limit)
            yield second(agents), Allowance(self.limit if self.small else _FOR_TIES)

    def _bounded(self) -> Iterator[None]:
        self.hazards = dict.fromkeys(_probed_hazards(self.races))
        bounds = lower_bounds(self.races, self.hazards, len(self.edges))
        self.fewest, self.shortest = max(self.fewest, bounds.orderings), bounds.critical_path
        self.starts = bounds.starts
        yield

    def _shrunk(self, allowance: Allowance) -> Iterator[None]:
        order, by_count = self.order, self.objective == "orderings"
        if by_count and len(self.edges) > self.fewest:
            restarted = [Races(Events(order, 1, {}))] if order.control.loops else []
            needs = Needs(order, [self.races, *restarted])
            self._offer(shortened(order, needs, shrunk(order, needs, self.edges, self.fewest)))
            yield
        for edges in slimmed(
            order, self.edges, self.fewest, lambda o: by_count or o.critical_path_cost() <= self.path, allowance
        ):
            self._adopt(edges)
            yield

    def _candidates(self) -> tuple[list[int], bool]:
        """The agents that orderings may join, and whether that loses no fix."""
        order, races = self.order, self.races
        reach = dag.Reach(order.preds, order.succs, order.sequence, range(order.size))
        free = [agent for agent in range(order.size) if reach.ordered_with(agent).bit_count() < order.size]
        if len(free) <= _MOST_FREE_AGENTS:
            return free, True
        racing = (event for race, _ in races.groups() for event in races.reach.members(race.members))
        return sorted({event % races.events.stride for event in racing}), False

    def _solver(
        self, extension: Extension, constraints: list[Term], optimize: bool = False, boolean: bool = False
    ) -> Solver:
        solver = Solver(self.limit, optimize=optimize, boolean=boolean)
        solver.add([*extension.facts, *map(extension.avoids, self.hazards), *constraints])
        return solver

    def _proved_choice(
        self,
        extension: Extension,
        solver: Solver,
        on_choice: Callable[[int], None] | None = None,
        assuming: Sequence[Term] = (),
    ) -> list[Edge] | None:
        """Ask for orderings until some are proved. Each refusal teaches the solver a hazard."""
        while solver.check(assuming):
            edges = extension.chosen(solver.values(list(extension.added.values())))
            if on_choice:
                on_choice(len(edges))
            self.candidates_left -= 1
            if self.candidates_left < 0:
                raise Undecided("too many candidate fixes were tried")
            fixed = self.order.with_orderings(edges)
            hazards = list(_probed_hazards(Races(Events(fixed, self.races.events.iterations))))
            if not hazards:
                try:
                    divergence = find_divergence(fixed)
                except Undecided:
                    # It may be a fix, so nothing is proved by going on; but another may be better than the best yet.
                    self.exhaustive, self.undecided_left = False, self.undecided_left - 1
                    if self.undecided_left < 0:
                        raise
                    doubts = dict.fromkeys(_doubts(fixed))
                    self.hazards.update(doubts)
                    solver.add([extension.goes_beyond(fixed), *map(extension.avoids, doubts)])
                    continue
                if divergence is None:
                    return edges
                if divergence.witness.swap is None:
                    raise Undecided("a counterexample could not be shrunk to one swap")
                hazards = [hazard_of(divergence.witness)]
            self.hazards.update(dict.fromkeys(hazards))
            solver.add(map(extension.avoids, hazards))
        return None

    def _fewer(self, agents: list[int]) -> Iterator[None]:
        overall = self.objective == "orderings"
        if len(self.edges) > self.fewest:
            extension = Extension(self.order, agents)
            constraints = [extension.at_most(len(self.edges) - 1), extension.twins_in_order(by_cost=not overall)]
            constraints += [] if overall else [extension.critical_path_within(self.path, strictly=False)]
            # One soft constraint for each size, so that Z3 is spared proving again a size that is ruled out.
            sizes = {size: t.fresh(f"at_most_{size}", "Bool") for size in range(self.fewest, len(self.edges) - 1)}
            constraints += [t.implies(wish, extension.at_most(size)) for size, wish in sizes.items()]
            solver = self._solver(extension, constraints, optimize=True)
            solver.prefer(list(sizes.values()))

            def none_below(least: int) -> None:
                solver.add([~sizes.pop(size) for size in list(sizes) if size < least])
                if overall and self.exhaustive:
                    self.fewest = max(self.fewest, least)

            if edges := self._proved_choice(extension, solver, none_below):
                self._adopt(edges)
            self.count_proved = self.exhaustive
            if overall and self.exhaustive:
                self.fewest = len(self.edges)
        yield

    def _size_by_size(self, agents: list[int]) -> Iterator[None]:
        """The MaxSAT engine tells nothing until it has finished. Here each size that is ruled out raises the bound."""
        if len(self.edges) == self.fewest:
            return
        extension = WidestExtension(self.order, agents)
        constraints = [extension.twins_in_order(by_cost=False), *itertools.starmap(extension.starts_among, self.starts)]
        solver = self._solver(extension, constraints, boolean=True)
        for size in range(self.fewest, len(self.edges)):
            wish = t.fresh(f"at_most_{size}", "Bool")
            solver.add([t.implies(wish, extension.at_most(size))])
            if edges := self._proved_choice(extension, solver, assuming=[wish]):
                self._adopt(edges)
                break
            solver.add([~wish])
            if self.exhaustive:
                self.fewest = size + 1
            yield

    def _shorter(self, agents: list[int]) -> Iterator[None]:
        if self.path == self.shortest:
            return
        extension = Extension(self.order, agents)
        constraints = [extension.twins_in_order(by_cost=True)]
        constraints += [extension.at_most(len(self.edges))] if self.objective == "orderings" else []
        solver = self._solver(extension, constraints)
        while self.path > self.shortest:
            solver.add([extension.critical_path_within(self.path, strictly=True)])
            if (edges := self._proved_choice(extension, solver)) is None:
                self.path_proved = self.exhaustive
                break
            self._adopt(edges)
            yield


def _as_number(cost: Cost) -> float:
    cost = min(cost, int(sys.float_info.max))
    return cost if isinstance(cost, int) else float(cost)


def _doubts(order: Order) -> Iterator[Hazard]:
    """The races that may have blocked a proof, as if each were a hazard."""
    events = Events(order, 1, {} if order.control.loops else None)
    races = Races(events)
    for race, rivals in races.groups():
        writes = (events.write(writer, race.channel) for writer in events.writers[race.channel])
        if not has_closed_form(order.graph.channels[race.channel], writes):
            yield from (Hazard(*pair, frozenset()) for pair in racing_pairs(races, race, rivals))


def _probed_hazards(races: Races) -> Iterator[Hazard]:
    events = races.events
    pairs = dict.fromkeys(
        pair
        for group in races.groups()
        for pair in itertools.islice(racing_pairs(races, *group), _MOST_FREE_AGENTS * 2)
    )
    for first, second in itertools.islice(pairs, _STEPS_FOR_HAZARDS // events.end):
        for witness in swaps(events, first, second):
            if witness.swap is not None:
                yield (hazard := hazard_of(witness))
                if not hazard.facts:
                    break
