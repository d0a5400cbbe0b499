"""Run a graph on real LangGraph under every merge order that makes a difference. Shares no code with the prover."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Literal
from unittest import mock

from langgraph.errors import InvalidUpdateError
from langgraph.pregel import _algo, _loop

Truth = Literal["confluent", "divergent", "too large"]

MAX_WRITERS = 6
MAX_RUNS = 100


class _TooLarge(Exception):
    pass


def _distinct_orders(channels: Mapping[str, Any], tasks: Sequence[Any]) -> list[list[Any]]:
    """One order of the tasks for each state that merging them can leave."""
    writers = Counter(name for task in tasks for name in dict(task.writes))
    shared = [name for name, count in writers.items() if count > 1 and hasattr(channels.get(name), "operator")]
    racing = [task for task in tasks if any(name in shared for name, _ in task.writes)]
    if len(racing) > MAX_WRITERS:
        raise _TooLarge
    others = [task for task in tasks if all(task is not racer for racer in racing)]
    states, orders = [], []
    for order in itertools.permutations(racing):
        copies = {name: channels[name].copy() for name in shared}
        for name, copy in copies.items():
            copy.update([value for task in order for written, value in task.writes if written == name])
        state = [copy.get() for copy in copies.values()]
        if state not in states:
            states.append(state)
            orders.append([*order, *others])
    return orders


@dataclass
class _Run:
    """Merges by `choices`, then by the first order on offer. `widths` says how many each step offered."""

    choices: list[int]
    widths: list[int] = field(default_factory=list)
    steps: Counter[tuple[str, ...]] = field(default_factory=Counter)

    def apply_writes(self, checkpoint: Any, channels: Mapping[str, Any], tasks: Iterable[Any], *rest: Any) -> Any:
        orders = _distinct_orders(channels, list(tasks))
        if len(self.widths) == len(self.choices):
            self.choices.append(0)
        order = orders[self.choices[len(self.widths)]]
        self.widths.append(len(orders))
        self.steps[tuple(sorted(task.name for task in order))] += 1
        # LangGraph sorts the tasks by path.
        ranked = [
            SimpleNamespace(path=(f"{rank:06}",), name=task.name, writes=task.writes, triggers=task.triggers)
            for rank, task in enumerate(order)
        ]
        return _algo.apply_writes(checkpoint, channels, ranked, *rest)


def _outcomes(graph: Any, given: Mapping[str, Any]) -> Iterator[object]:
    choices: list[int] = []
    for _ in range(MAX_RUNS):
        run = _Run(choices)
        with mock.patch.object(_loop, "apply_writes", run.apply_writes):
            # One worker, so that the steps of parallel subgraphs come in the same order each time.
            end_state = graph.invoke(dict(given), {"max_concurrency": 1, "recursion_limit": 200})
        yield end_state, run.steps
        while choices and choices[-1] + 1 == run.widths[len(choices) - 1]:
            choices.pop()
        if not choices:
            return
        choices[-1] += 1
    raise _TooLarge


def truth_of(graph: Any, inputs: Iterable[Mapping[str, Any]]) -> Truth:
    """Divergent if, on some input, writes collide or two merge orders differ in the tasks run or in the end state."""
    truth: Truth = "confluent"
    for given in inputs:
        try:
            outcomes = _outcomes(graph, given)
            first = next(outcomes)
            if any(outcome != first for outcome in outcomes):
                return "divergent"
        except InvalidUpdateError:
            return "divergent"
        except _TooLarge:
            truth = "too large"
    return truth
