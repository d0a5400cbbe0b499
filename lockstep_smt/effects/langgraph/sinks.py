"""Follow dependence from task to task, until it is known what can reach the graph's result."""

from collections.abc import Iterator

from lockstep_smt.effects.domain.names import Site
from lockstep_smt.effects.domain.values import reference
from lockstep_smt.effects.domain.world import FILES, FOLDERS, STORE
from lockstep_smt.effects.langgraph.runs import Run
from lockstep_smt.effects.langgraph.tasks import Task
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.effects.races.relevance import Relevance, closed
from lockstep_smt.effects.races.uses import Uses


def inner_runs(task: Task) -> list[Run]:
    return list(dict.fromkeys(note.detail for note in task.log.noted("graph")))


def runs_under(run: Run) -> Iterator[Run]:
    """Innermost first."""
    for inner in (inner for task in run.all_tasks() for inner in inner_runs(task)):
        yield from runs_under(inner)
    yield run


def _at_the_end(run: Run) -> int:
    """Reads of what the graph leaves: its channels, its Store and its files. The order of keys is not compared."""
    vm = run.vm
    with vm.starting(vm.names.site(run.site, "end", "task"), None, 0):
        left = [
            *map(run.channels.held, run.wiring.output_keys),
            *(reference(vm.world.kept(n)) for n in (STORE, FILES, FOLDERS)),
        ]
        return inspect(vm, *left, mode="kept").deps


class Sinks:
    """Adds to each task's `sinks` and `decisions` all that others make depend on them.

    `wanted` has each channel that something depends on, by the site that stands for its snapshot, with the facets.
    """

    def __init__(self, outermost: Run) -> None:
        self._vm, self.runs = outermost.vm, list(runs_under(outermost))
        self.wanted: dict[tuple[Site, object], set[str]] = {}
        tasks = [(run, task) for run in self.runs for task in run.all_tasks()]
        logs = [log for run in self.runs for log in run.logs()]
        sinks, risks = _at_the_end(outermost), 0
        for log in logs:
            risks |= log.risks
        while True:
            for _, task in tasks:
                sinks |= task.sinks | task.decisions | task.choices | task.failure
            self.sure = closed(self._vm.world, logs, sinks)
            self.possible = closed(self._vm.world, logs, sinks | risks)
            self._index(self.possible)
            extended = [self._extend(run, task) for run, task in tasks]
            if not any(extended):
                break
        self.uses = Uses(self._vm.world, logs, self.sure, self.possible)

    def _index(self, relevance: Relevance) -> None:
        for source in self._vm.names.sources_in(relevance.sinks):
            if source.kind == "state":
                self.wanted.setdefault((source.subject, source.key), set()).add(source.facet)

    def has_uses(self, task: Task) -> bool:
        return bool(task.results.for_parent) or any(map(self.possible.matters, task.log.events))

    def shows_order(self, site: Site, channel: str) -> bool:
        return bool(self.wanted.get((site, channel), set()) - {"value"})

    def _extend(self, run: Run, task: Task) -> bool:
        before = task.sinks, task.decisions
        task.sinks |= self.possible.through_changes(task.log) & ~self._only_possible()
        for channel, order in task.orders.items():
            if self.shows_order(run.site, channel) or self.shows_order(run.output, channel):
                task.sinks |= order
        for sent_at in {payload.sent_at for payload in task.sent.values()}:
            for (site, key), facets in self.wanted.items():
                for facet in facets if site == sent_at else ():
                    task.decisions |= self._vm.source("state", run.site, key, facet)
        for inner in (each for nested in inner_runs(task) for each in nested.all_tasks()):
            task.sinks |= inner.sinks
            task.decisions |= inner.decisions | inner.choices
        return before != (task.sinks, task.decisions)

    def _only_possible(self) -> int:
        """A read that can only make an operation fail stays in doubt, through any number of changes."""
        reads = 0
        for (kind, _), mask in self._vm.names.masks.items():
            reads |= mask if kind in ("read", "timing") else 0
        return reads & ~self.sure.sinks
