"""Explore a graph, and replay what an exploration exported. Both run the user's real code, in child processes."""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from lockstep_smt.load.langgraph.known import reading_langgraph
from lockstep_smt.load.langgraph.wiring import Wiring
from lockstep_smt.load.python.loading import Loaded, loaded_graph
from lockstep_smt.load.repository.environments import environment_for, use
from lockstep_smt.load.secrets.held_output import held_output
from lockstep_smt.load.secrets.redaction import Redactor, redacting_errors
from lockstep_smt.load.targets import Target
from lockstep_smt.model.exploration import DEFAULT_RUNS, Exploration, Request, Trial
from lockstep_smt.model.results import Finding
from lockstep_smt.operations.proving import live, prove, python_target
from lockstep_smt.stored.exploration import Failure, departure_from, read_failure
from lockstep_smt.support.errors import InputError, OutOfTime, Undecided
from lockstep_smt.support.limits import time_limit
from lockstep_smt.support.processes import ChildFailed, isolated

if TYPE_CHECKING:
    from lockstep_smt.explore.subjects import Subject

T = TypeVar("T")
# The prover only guides, so it is not waited for long.
_GUIDING_SECONDS = 30
_NOT_LANGGRAPH = "explore runs LangGraph graphs and agents, and {} is not one"


def explore(
    target: Any,
    input: Any,
    *,
    runs: int = DEFAULT_RUNS,
    seed: int = 0,
    config: Mapping[str, Any] | None = None,
    context: Any = None,
    resume: Sequence[Any] = (),
    ignore: Sequence[str] = (),
    timeout: float | None = None,
) -> Exploration:
    """Run a LangGraph graph's real nodes, effects and all, under at most `runs` schedules. It never proves anything.

    `resume` answers its interrupts in turn. `ignore` has keys of the result, and patterns of files, not to compare.
    """
    if runs < 2:
        raise InputError("it takes at least 2 runs to compare schedules")
    named = python_target(target)
    if named is None and isinstance(target, str | Path | Mapping):
        raise InputError(_NOT_LANGGRAPH.format("a spec"))
    source = named.only_graph() if named else target
    request = Request(input, config or {}, context, tuple(resume), tuple(ignore))
    findings = _guides(source, min(_GUIDING_SECONDS, timeout / 3 if timeout else _GUIDING_SECONDS))
    # A live request need not survive pickling.
    found = Exploration("unknown", 0, seed, Request(None), not_seen=findings)

    def work(subject: "Subject") -> Iterator[Exploration]:
        from lockstep_smt.explore.search import explorations
        from lockstep_smt.explore.trials import Trials

        start = replace(found, request=request if _is_json(request) else found.request)
        yield from map(_redacted, explorations(Trials(subject, request), start, findings, runs))

    try:
        for latest in _in_child(source, timeout, work):
            found = latest
    except (OutOfTime, Undecided) as stop:
        if found.verdict != "divergent":
            return replace(found, verdict="unknown", reason=str(stop) or f"the time limit of {timeout:g} s ran out")
    return found


def replay_failure(
    path: str | Path, against: str | None = None, timeout: float | None = None
) -> tuple[Failure, str | None]:
    """The stored failure, and how the runs now part from it, if they do."""
    failure = read_failure(path)

    def work(subject: "Subject") -> Iterator[str | None]:
        from lockstep_smt.explore.trials import Trials

        request = Request(**{name: _restored(value) for name, value in vars(failure.request).items()})
        trials = Trials(subject, request, _restored(failure.answers))
        one, other = (trials.run(each.script) for each in failure.pair)
        shows = one.collided or bool(one.differences(other))
        yield departure_from(failure, (_hidden(one), _hidden(other))) or (
            None if shows else "both runs give the same result"
        )

    return failure, list(_in_child(Target.parse(against or failure.target).only_graph(), timeout, work))[-1]


def _guides(source: Any, seconds: float) -> tuple[Finding, ...]:
    findings = prove(source, fix=False, timeout=seconds).findings
    races = (
        each
        for each in findings
        if each.severity != "warning" and not each.is_fault and (each.channel or each.locations)
    )
    return tuple(replace(each, counterexample=None) for each in races)


def _in_child(source: Any, timeout: float | None, work: Callable[["Subject"], Iterator[T]]) -> Iterator[T]:
    """The child loads the program once, so that each run's fork has its libraries already."""

    def produce() -> Iterator[T]:
        with redacting_errors(), held_output(), contextlib.ExitStack() as stack:
            if isinstance(source, Target) and (own := environment_for(source.folder)) and own.is_usable:
                use(own)
            with reading_langgraph():
                from lockstep_smt.explore.subjects import Subject

            subject = Subject(source, scratch)
            with subject.files_apart():
                loaded = _loaded(source, stack) if isinstance(source, Target) else live(source)
            if not isinstance(loaded.wiring, Wiring):
                raise InputError(_NOT_LANGGRAPH.format(subject.name))
            yield from work(subject)

    with tempfile.TemporaryDirectory(prefix="lockstep-smt-", ignore_cleanup_errors=True) as scratch:
        try:
            yield from isolated(produce, timeout)
        except ChildFailed as failure:
            raise Undecided(f"the exploration stopped: {failure}") from None


def _loaded(target: Target, stack: contextlib.ExitStack) -> Loaded:
    try:
        with time_limit(target.config.load_timeout):
            return stack.enter_context(loaded_graph(target))
    except OutOfTime:
        raise target.too_slow_to_load() from None


def _is_json(value: Any) -> bool:
    if isinstance(value, Request | dict):
        return all(map(_is_json, (vars(value) if isinstance(value, Request) else value).values()))
    return (
        all(map(_is_json, value))
        if type(value) in (list, tuple)
        else type(value) in (str, int, float, bool, type(None))
    )


def _hidden(trial: Trial) -> Trial:
    text = Redactor().text
    parts = {text(name, True): text(value, True) for name, value in trial.parts.items()}
    timeline = tuple(event if event.file else event._replace(text=text(event.text, True)) for event in trial.timeline)
    return replace(trial, parts=parts, timeline=timeline)


def _redacted(found: Exploration) -> Exploration:
    redactor = Redactor(keep=found.answers.keys())
    pair = found.pair and (_hidden(found.pair[0]), _hidden(found.pair[1]))
    return replace(found, pair=pair, request=redactor.value(found.request), answers=redactor.value(found.answers))


def _restored(value: Any) -> Any:
    """A file names the environment's values that its input or a model's answer held."""
    if isinstance(value, str):
        return re.sub(r"<\$(\w+)>", lambda name: os.environ.get(name[1], name[0]), value)
    if isinstance(value, dict):
        return {_restored(key): _restored(item) for key, item in value.items()}
    return type(value)(map(_restored, value)) if isinstance(value, list | tuple) else value
