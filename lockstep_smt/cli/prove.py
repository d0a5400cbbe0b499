"""`lockstep-smt prove`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from lockstep_smt.cli import failures, streams
from lockstep_smt.cli.formats import Format, writer_for
from lockstep_smt.cli.options import Goal, GoalOption, Json, Timeout
from lockstep_smt.model.errors import InputError

if TYPE_CHECKING:
    from lockstep_smt.model.results import Counterexample


def prove(
    targets: Annotated[
        list[str], typer.Argument(metavar="TARGET", help="A spec in JSON, YAML or TOML, or - for stdin.")
    ],
    json: Json = False,
    output_format: Annotated[Format | None, typer.Option(help="The report's form.  [default: full]")] = None,
    counterexample: Annotated[
        str | None, typer.Option(metavar="FILE", help="Export the first counterexample, for `replay`.")
    ] = None,
    timeout: Timeout = None,
    objective: GoalOption = Goal.ORDERINGS,
    no_fix: Annotated[bool, typer.Option("--no-fix", help="Do not search for a fix.")] = False,
    no_reduce: Annotated[
        bool, typer.Option("--no-reduce", help="Solve the unreduced encoding, as a cross-check.")
    ] = False,
) -> int:
    """Prove a graph confluent, or show two schedules that differ.

    Exit status: 0 confluent, 1 divergent or deadlock, 2 bad input, 3 unknown. With several targets every one is
    checked, and the status is the first of 2, 1, 3, 0 that occurs.
    """
    if json and output_format not in (None, Format.JSON):
        raise InputError(f"--json and --output-format {output_format} ask for different reports; give one of them")
    if counterexample is not None:
        _refuse_to_overwrite(counterexample, targets)

    from lockstep_smt import api
    from lockstep_smt.report.outcome import Outcome

    writer = writer_for(Format.JSON if json else output_format or Format.FULL, several=len(targets) > 1)
    statuses = []
    for target in dict.fromkeys(targets):
        try:
            with streams.prints_to_stderr():
                result = api.prove(
                    target, reduce=not no_reduce, objective=objective.objective, timeout=timeout, fix=not no_fix
                )
        except failures.CAUGHT as error:
            failure = failures.report(error, target)
            statuses.append(failure.status)
            writer.add(Outcome(target, error=failure.message))
            continue
        statuses.append(result.exit_status)
        exported = None
        if counterexample is not None and result.counterexample is not None:
            statuses.append(_export(result.counterexample, counterexample))
            exported = counterexample if statuses[-1] == failures.PROVED else None
            counterexample = None
        writer.add(Outcome(target, result, exported=exported))
    writer.finish()
    if counterexample is not None:
        streams.warn(f"note: there is no counterexample, so {counterexample!r} was not written\n")
    return failures.worst(statuses)


def _refuse_to_overwrite(path: str, targets: Sequence[str]) -> None:
    if os.path.exists(path) and any(os.path.exists(target) and os.path.samefile(path, target) for target in targets):
        raise InputError(f"{path}: --counterexample would overwrite this target; name another file")


def _export(counterexample: "Counterexample", path: str) -> int:
    """A file that cannot be written changes the exit status, but does not cost the user the report."""
    from lockstep_smt import api

    try:
        api.write_counterexample(counterexample, path)
    except failures.CAUGHT as error:
        return failures.report(error).status
    return failures.PROVED
