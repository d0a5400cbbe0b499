"""Assertions for users' tests, and for those that `prove --pytest` writes."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lockstep_smt import api
from lockstep_smt.load.targets import Target
from lockstep_smt.model.graph import SemanticsName
from lockstep_smt.model.recording import Origin
from lockstep_smt.operations.accepting import accept, commented, configured
from lockstep_smt.operations.proving import Provable
from lockstep_smt.operations.replaying import replay_tasks
from lockstep_smt.project.baseline import read_baseline
from lockstep_smt.project.settings import config_for
from lockstep_smt.report.terminal import exploration_view, law_view, replay_view, result_view
from lockstep_smt.report.terminal.lines import to_string
from lockstep_smt.report.text import escape
from lockstep_smt.stored.recorded_tasks import as_source, task_entry

__all__ = [
    "Source",
    "assert_confluent",
    "assert_no_difference",
    "assert_order_independent",
    "assert_race_is_gone",
    "task",
]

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
    target: Provable,
    *,
    folder: str | Path = ".",
    semantics: SemanticsName | None = None,
    stub_missing: bool = False,
    timeout: float | None = None,
    strict: bool = False,
) -> None:
    """Fail, with the full report, unless the graph is proved confluent or all of its races are accepted.

    The target is anything that `prove` takes. Unless `strict`, comments count, and so do the project's `accept`,
    `baseline` and `fail-on` settings. A state fault fails it as it fails the command.
    """
    __tracebackhide__ = True
    with contextlib.chdir(folder):
        result = api.prove(target, semantics=semantics, stub_missing=stub_missing, timeout=timeout, thorough=not strict)
        named = str(target) if isinstance(target, str | Path) else None
        if not strict:
            config = Target.parse(named).config if named else config_for(Path.cwd())
            baseline = read_baseline(str(Path(config.file).parent / config.baseline)) if config.baseline else []
            acceptances = [*commented(result)[0], *configured(config), *baseline]
            name = named and Target.parse(named).absolute()
            result = accept(
                result,
                name,
                acceptances,
                fail_on=config.fail_on,
                any_scheduler=semantics == "interleaving",
                timeout=timeout,
            )
        if not result.ok:
            # Without a name there is no command to paste, so the report shows where one would go.
            report = to_string(result_view.render(named or "TARGET", result))
            problems = "".join(f"warning: {escape(problem)}\n" for problem in commented(result)[1])
            problem = (
                "has a state fault" if result.proof_status == 0 and result.failing_faults else f"is {result.verdict}"
            )
            raise AssertionError(f"{named or 'the graph'} {problem}\n\n{report}{problems}")


def assert_no_difference(graph: Any, input: Any, **options: Any) -> None:
    """Run the graph's real nodes, effects and all, under many schedules, and fail if two runs differ. It is no proof.

    `graph` is a LangGraph graph or a target. The options are those of `explore`: `config`, `context`, `resume`,
    `ignore`, `runs`, `seed` and `timeout`.
    """
    __tracebackhide__ = True
    from lockstep_smt.operations.exploring import explore

    if (found := explore(graph, input, **options)).exit_status:
        name = str(graph) if isinstance(graph, str | Path) else "the graph"
        raise AssertionError(f"{name} is {found.verdict}\n\n{to_string(exploration_view.render(name, found))}")


def assert_order_independent(
    reducer: Callable[[Any, Any], Any], *, type: Any = None, timeout: float | None = 60
) -> None:
    """Fail, with the full report, unless `f(f(s, a), b) == f(f(s, b), a)` is proved. `type` overrides annotations."""
    __tracebackhide__ = True
    from lockstep_smt.operations.reducers import prove_reducer

    laws = ("order_independent",)
    report = prove_reducer(reducer, type=type, laws=laws, timeout=timeout)
    if (status := report.laws[laws[0]].status) != "proved":
        details = to_string(law_view.render([report], laws, laws))
        raise AssertionError(f"the order independence of {report.name} is {status}\n\n{details}")
