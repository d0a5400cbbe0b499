"""`lockstep-smt prove`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from lockstep_smt.cli import failures, streams
from lockstep_smt.cli.formats import Format, writer_for
from lockstep_smt.cli.options import Goal, GoalOption, Json, Model, StubMissing, Timeout
from lockstep_smt.model.errors import InputError

if TYPE_CHECKING:
    from lockstep_smt.model.results import Result


def prove(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TARGET]...",
            help="A LangGraph graph as file.py:graph or module:graph, a langgraph.json (the default), "
            "a spec in JSON, YAML or TOML, or - for stdin.",
        ),
    ] = None,
    json: Json = False,
    output_format: Annotated[Format | None, typer.Option(help="The report's form.  [default: full]")] = None,
    counterexample: Annotated[
        str | None, typer.Option(metavar="FILE", help="Export the first counterexample, for `replay`.")
    ] = None,
    pytest: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write the first counterexample as a test that fails until fixed."),
    ] = None,
    stub_missing: StubMissing = False,
    semantics: Annotated[
        Model | None, typer.Option(help="Ask about this execution model instead of the target's own.")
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
    if pytest is not None and "-" in (targets or ()):
        raise InputError("--pytest needs a target that the test can load again, which standard input is not")

    from lockstep_smt import api
    from lockstep_smt.report.outcome import Outcome

    expanded = _expanded(targets)
    files = {"--counterexample": counterexample, "--pytest": pytest}
    wanted = {option: path for option, path in files.items() if path is not None}
    for option, path in wanted.items():
        _refuse_to_overwrite(option, path, [*(targets or ()), *expanded])
    several = len(targets or ()) > 1 or len(expanded) > 1
    writer = writer_for(Format.JSON if json else output_format or Format.FULL, several=several)
    statuses = []
    for target, problem in expanded.items():
        try:
            if problem is not None:
                raise problem
            with streams.prints_to_stderr():
                result = api.prove(
                    target,
                    reduce=not no_reduce,
                    objective=objective.objective,
                    timeout=timeout,
                    fix=not no_fix,
                    semantics=semantics.semantics if semantics else None,
                    stub_missing=stub_missing,
                )
        except failures.CAUGHT as error:
            failure = failures.report(error, target)
            statuses.append(failure.status)
            writer.add(Outcome(target, error=failure.message))
            continue
        statuses.append(result.exit_status)
        exported = None
        while wanted and result.counterexample is not None:
            option, path = wanted.popitem()
            statuses.append(_export(option, result, path, target, stub_missing))
            if option == "--counterexample" and statuses[-1] == failures.PROVED:
                exported = path
        writer.add(Outcome(target, result, exported=exported))
    writer.finish()
    for path in wanted.values():
        streams.warn(f"note: there is no counterexample, so {path!r} was not written\n")
    return failures.worst(statuses)


def _expanded(targets: Sequence[str] | None) -> dict[str, InputError | None]:
    """The graphs to prove. A langgraph.json that cannot be read comes with why, and does not stop the others."""
    from lockstep_smt.frontends.langgraph.loading import expand

    if not targets:
        return dict.fromkeys(expand())
    expanded: dict[str, InputError | None] = {}
    for target in targets:
        try:
            expanded |= dict.fromkeys(expand(target))
        except InputError as error:
            expanded[target] = error
    return expanded


def _refuse_to_overwrite(option: str, path: str, targets: Sequence[str]) -> None:
    files = [file for target in targets for file in (target, target.rpartition(":")[0])]
    if os.path.exists(path) and any(os.path.exists(file) and os.path.samefile(path, file) for file in files):
        raise InputError(f"{path}: {option} would overwrite this target; name another file")


def _export(option: str, result: "Result", path: str, target: str, stub_missing: bool) -> int:
    """A file that cannot be written changes the exit status, but does not cost the user the report."""
    from lockstep_smt.api import files

    try:
        with streams.prints_to_stderr():
            (files.write_pytest if option == "--pytest" else files.write_result)(result, path, target, stub_missing)
    except failures.CAUGHT as error:
        return failures.report(error).status
    return failures.PROVED
