"""The minimal fix: construct one, bound it from below, and close the gap with MaxSAT."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator

from lockstep_smt.algebra.commutation import has_closed_form
from lockstep_smt.flow import dag
from lockstep_smt.flow.order import Cost, Order
from lockstep_smt.interleaving.decide.search import racing_pairs, swaps
from lockstep_smt.interleaving.decide.verdict import Divergence, find_divergence
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.interleaving.repair.bounds import lower_bounds
from lockstep_smt.interleaving.repair.construct import Edge, order_every_race, slimmed
from lockstep_smt.interleaving.repair.hazards import Hazard, hazard_of
from lockstep_smt.interleaving.repair.maxsat import Extension
from lockstep_smt.model.results import Fix, Objective
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.smt.terms import Term
from lockstep_smt.support.errors import Undecided

ALWAYS_OPTIMAL = 8
_MOST_FREE_AGENTS = 20
_LARGEST_GRAPH = 5_000
_STEPS_FOR_HAZARDS = 10_000
_MOST_UNDECIDED = 3
# (Z3 resource limit for one choice, candidates tried) where optimality is promised, and elsewhere.
_GENEROUS, _MODEST = (2_000_000_000, 100_000), (1_000_000, 60)


def fixes(order: Order, divergence: Divergence, objective: Objective) -> Iterator[Fix]:
    """Ever better fixes, each proved confluent, so that a caller who runs out of time keeps the best so far."""
    search = _Search(order, divergence, objective)
    yield search.fix()
    with contextlib.suppress(Undecided):
        for _ in search.improve():
            yield search.fix()
    yield search.fix()


class _Search:
    def __init__(self, order: Order, divergence: Divergence, objective: Objective) -> None:
        self.order, self.races, self.objective = order, divergence.races, objective
        self.path_before = order.critical_path_cost()
        self._adopt(order_every_race(order, divergence))
        self.hazards: dict[Hazard, None] = {}
        bounds = lower_bounds(self.races, ())
        if bounds.orderings < len(self.edges):
            self.hazards = dict.fromkeys(_probed_hazards(self.races))
            bounds = lower_bounds(self.races, self.hazards)
        self.fewest, self.shortest = bounds.orderings, bounds.critical_path
        self.count_proved = self.path_proved = self.exhaustive = False
        self.undecided_left = _MOST_UNDECIDED
        self.limit, self.candidates_left = _GENEROUS if order.size <= ALWAYS_OPTIMAL else _MODEST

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

    def improve(self) -> Iterator[None]:
        by_count = self.objective == "orderings"
        if len(self.edges) > self.fewest and self.order.size <= _LARGEST_GRAPH:
            for edges in slimmed(
                self.order, self.edges, self.fewest, lambda o: by_count or o.critical_path_cost() <= self.path
            ):
                self._adopt(edges)
                yield
        if (len(self.edges), self.path) == (self.fewest, self.shortest) or self.order.size > _LARGEST_GRAPH:
            return
        agents, self.exhaustive = self._candidates()
        if len(agents) <= _MOST_FREE_AGENTS:
            extension = Extension(self.order, agents)
            for stage in (self._fewer, self._shorter) if by_count else (self._shorter, self._fewer):
                yield from stage(extension)

    def _candidates(self) -> tuple[list[int], bool]:
        """The agents that orderings may join, and whether that loses no fix."""
        order, races = self.order, self.races
        reach = dag.Reach(order.preds, order.succs, order.sequence, range(order.size))
        free = [agent for agent in range(order.size) if reach.ordered_with(agent).bit_count() < order.size]
        if len(free) <= _MOST_FREE_AGENTS:
            return free, True
        racing = (event for race, _ in races.groups() for event in races.reach.members(race.members))
        return sorted({event % races.events.stride for event in racing}), False

    def _solver(self, extension: Extension, constraints: list[Term], optimize: bool = False) -> Solver:
        solver = Solver(self.limit, optimize=optimize)
        solver.add([*extension.facts, *map(extension.avoids, self.hazards), *constraints])
        return solver

    def _proved_choice(
        self, extension: Extension, solver: Solver, on_choice: Callable[[int], None] | None = None
    ) -> list[Edge] | None:
        """Ask for orderings until some are proved. Each refusal teaches the solver a hazard."""
        while solver.check():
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

    def _fewer(self, extension: Extension) -> Iterator[None]:
        overall = self.objective == "orderings"
        if len(self.edges) > self.fewest:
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

    def _shorter(self, extension: Extension) -> Iterator[None]:
        constraints = [extension.twins_in_order(by_cost=True)]
        constraints += [extension.at_most(len(self.edges))] if self.objective == "orderings" else []
        solver = self._solver(extension, constraints) if self.path > self.shortest else None
        while solver is not None and self.path > self.shortest:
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
