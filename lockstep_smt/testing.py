"""What the tests written by `prove --pytest` call."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lockstep_smt import api
from lockstep_smt.api.replaying import replay_tasks
from lockstep_smt.frontends.recorded_tasks import as_source, task_entry
from lockstep_smt.model.graph import Semantics
from lockstep_smt.model.recording import Origin
from lockstep_smt.report import replay_view, terminal
from lockstep_smt.report.lines import to_string

__all__ = ["Source", "assert_confluent", "assert_race_is_gone", "task"]

_Task = tuple[str, Mapping[str, Any]]


@dataclass(frozen=True, repr=False)
class Source:
    """A value as Python text, whose classes are looked up in the channel's type. It is parsed, never evaluated."""

    text: str

    def __repr__(self) -> str:
        return self.text


def task(node: str, **does: Any) -> _Task:
    """One task of a node. It may have `writes`, `second_writes`, `overwrites`, `changes`, `goto` and `sends`.

    `sent=True` says that a Send started it, and `completes=False` that its edges do not fire.
    """
    return node, does


def assert_race_is_gone(
    target: str,
    *,
    run_a: Sequence[Sequence[_Task]],
    run_b: Sequence[Sequence[_Task]],
    inputs: Mapping[str, Any] | None = None,
    raises: Sequence[str] = (),
    finished: bool = True,
    within: Sequence[str] = (),
    folder: str | Path = ".",
    stub_missing: bool = False,
) -> None:
    """Fail if the two runs, each a list of steps with tasks in merge order, still differ or raise on the target.

    `raises` names the exceptions that they raised, and `within` the nodes that lead to the subgraph they are about.
    """
    __tracebackhide__ = True
    runs = [
        {
            "tasks": [task_entry(node, number, does) for number, step in enumerate(run, 1) for node, does in step],
            "finished": finished,
            "error": error,
        }
        for run, error in zip((run_a, run_b), [*raises, None, None], strict=False)
    ]
    with contextlib.chdir(folder):
        replay = replay_tasks(as_source(inputs or {}), runs, Origin(target, stub_missing), within)
    if replay.reproduced:
        raise AssertionError(f"{target} still races\n\n{to_string(replay_view.render('this test', replay, target))}")


def assert_confluent(
    target: str, *, folder: str | Path = ".", semantics: Semantics | None = None, stub_missing: bool = False
) -> None:
    """Fail, with the full report, unless the target is proved confluent."""
    __tracebackhide__ = True
    with contextlib.chdir(folder):
        result = api.prove(target, semantics=semantics, stub_missing=stub_missing)
        if not result.ok:
            raise AssertionError(f"{target} is {result.verdict}\n\n{to_string(terminal.render(target, result))}")
