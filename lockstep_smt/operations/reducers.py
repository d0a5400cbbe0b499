"""Decide the laws of reducers."""

import inspect
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lockstep_smt.algebra.laws.analysis import location_of, reports
from lockstep_smt.algebra.laws.preconditions import assumed, declared_bounds
from lockstep_smt.load.reducer_targets import ReducerTarget, declared_types, reducer_targets, takes_two_arguments
from lockstep_smt.load.secrets.held_output import held_output
from lockstep_smt.load.secrets.redaction import Redactor, redacted_each, redacted_text, redacting_errors
from lockstep_smt.model.laws import STATEMENTS, USUAL_LAWS, Law, ReducerReport
from lockstep_smt.notation.source import parse_ahead
from lockstep_smt.smt.solver import prepare_for_children
from lockstep_smt.support import stopwatch
from lockstep_smt.support.errors import InputError, OutOfTime, Undecided, did_you_mean
from lockstep_smt.support.limits import time_limit
from lockstep_smt.support.processes import ChildFailed, in_order, isolated

DEFAULT_TIMEOUT = 60.0


def prove_reducer(
    function: Callable[[Any, Any], Any],
    *,
    type: Any = None,
    laws: Sequence[str] = USUAL_LAWS,
    timeout: float | None = DEFAULT_TIMEOUT,
    obligations: bool = False,
    conditions: bool = True,
    assume: Sequence[str] = (),
) -> ReducerReport:
    """Prove or refute the laws of a two-argument function. It is also run, many times, in a child process.

    `type` is an annotation or its text, for both parameters, or a pair of them. It overrides the function's own.
    With `obligations`, the report has the queries that its proofs rest on. Without `conditions`, it does not say
    when a refuted law holds, which is quicker. Each expression in `assume` holds for the inputs: `s` is the held
    value, and `a` and `b` are two writes.
    """
    if not callable(function) or not takes_two_arguments(function):
        shown = redacted_text(repr(function))
        raise InputError(f"{shown} is not a function of two arguments: the held value and the update")
    module = sys.modules.get(getattr(inspect.unwrap(getattr(function, "func", function)), "__module__", None) or "")
    name = getattr(function, "__name__", None) or redacted_text(repr(function))
    target = ReducerTarget(name, function, vars(module) if module else {})
    return check(target, type, laws, timeout, obligations, conditions, assume)


def prove_reducers(
    target: str,
    *,
    type: Any = None,
    laws: Sequence[str] = USUAL_LAWS,
    timeout: float | None = DEFAULT_TIMEOUT,
    jobs: int = 1,
    obligations: bool = False,
    conditions: bool = True,
    assume: Sequence[str] = (),
    times: bool = False,
    confirm: bool = False,
) -> Iterator[ReducerReport]:
    """The same for `file.py:function`, or for each public two-argument function of `file.py`.

    The file is imported in a child process too. `timeout` applies to the import, and then to each reducer.
    `jobs` of its reducers are decided at a time. With `confirm`, cvc5 solves the proofs' queries again.
    """

    def work(reducer: ReducerTarget) -> ReducerReport:
        started = time.monotonic()
        report = check(reducer, type, laws, timeout, obligations or confirm, conditions, assume)
        seconds = time.monotonic() - started if times else None
        return replace(report, seconds=seconds, confirmation=_confirmation(report, timeout) if confirm else None)

    def produce() -> Iterator[ReducerReport | None]:
        with redacting_errors(), held_output():
            found = reducer_targets(target, Path.cwd())
            yield None
            calls = in_order(work, found, jobs)
            yield from (call() for call in calls)

    prepare_for_children()
    results = isolated(produce, None)
    try:
        with time_limit(timeout):
            next(results)
    except OutOfTime:
        raise Undecided(f"importing it took more than {timeout:g} s; raise --timeout, if it finishes") from None
    except ChildFailed as failure:
        raise InputError(f"cannot import {target}: {failure}") from None
    yield from filter(None, results)


def _confirmation(report: ReducerReport, seconds: float | None) -> str:
    from lockstep_smt.smt.second_opinion import ask_cvc5

    answers = [(ask_cvc5(each.script, seconds or DEFAULT_TIMEOUT).status, each.status) for each in report.obligations]
    agreed = sum(answer == expected for answer, expected in answers)
    if any(answer in ("sat", "unsat") and answer != expected for answer, expected in answers):
        return "disagrees"
    return f"confirmed {agreed} of {len(answers)}" if answers else "nothing to confirm"


def known_laws(laws: Sequence[str]) -> tuple[str, ...]:
    """Each once, in the usual order."""
    for law in laws:
        if law not in STATEMENTS:
            hint = did_you_mean(law, STATEMENTS) or f"; the laws are {', '.join(STATEMENTS)}"
            raise InputError(f"unknown law {law!r}{hint}")
    return tuple(law for law in STATEMENTS if law in laws)


def check(
    target: ReducerTarget,
    type_: Any,
    laws: Sequence[str],
    timeout: float | None,
    obligations: bool = False,
    conditions: bool = True,
    assume: Sequence[str] = (),
) -> ReducerReport:
    laws = known_laws([laws] if isinstance(laws, str) else laws)
    stopwatch.enter("deciding")
    declared, source = declared_types(target, type_)
    types = (str(declared[0]), str(declared[1]))
    given = declared_bounds(target.function) if source == "annotations" else []
    given += [
        assumed(text, target.function, target.namespace) for text in ([assume] if isinstance(assume, str) else assume)
    ]
    texts = tuple(each.text for each in given)
    report = start = ReducerReport(
        target.name, {}, types, source, location=location_of(target.function), assumptions=texts
    )

    def produce() -> Iterator[ReducerReport]:
        # The child has a limit of its own, so that it ends even if its parent is killed.
        with time_limit(timeout and timeout + 1), redacting_errors():
            found = reports(target.function, start, declared, target.namespace, laws, obligations, conditions, given)
            yield from redacted_each(found)

    # What is worked out here is kept for the next reducer. What a child works out is lost with it.
    prepare_for_children()
    parse_ahead(target.function)
    Redactor()
    try:
        for latest in isolated(produce, timeout, quiet=True):
            report = latest
    except OutOfTime:
        reason = f"the time limit of {timeout:g} s ran out"
        return _unfinished(report, laws, reason, "raise --timeout, if it terminates")
    except ChildFailed as failure:
        return _unfinished(report, laws, str(failure), "a reducer must return a value")
    return report


def _unfinished(report: ReducerReport, laws: Sequence[str], reason: str, advice: str) -> ReducerReport:
    decided: Mapping[str, Law] = {law: report.laws.get(law, Law("unknown", reason=reason, help=advice)) for law in laws}
    return Redactor().value(replace(report, laws=decided))
