"""`lockstep-smt prove`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from lockstep_smt.cli import failures, streams
from lockstep_smt.cli.check import Emission, EmitSmt
from lockstep_smt.cli.formats import Format, writer_for
from lockstep_smt.cli.jobs import OptionalJobs, Stats
from lockstep_smt.cli.options import Goal, GoalOption, Json, Model, Threshold, Timeout
from lockstep_smt.support.errors import InputError

if TYPE_CHECKING:
    from lockstep_smt.model.results import Result


def prove(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TARGET]...",
            help="A folder or a notebook to search, a graph as file.py:graph or module:graph, a langgraph.json, "
            "a spec in JSON, YAML or TOML, or - for stdin.  [default: langgraph.json, or else this folder]",
        ),
    ] = None,
    json: Json = False,
    output_format: Annotated[Format | None, typer.Option(help="The report's form.  [default: full]")] = None,
    certificate: Annotated[
        bool, typer.Option("--certificate", help="Add end states, parallelism, retry safety and paths.")
    ] = False,
    audit: Annotated[
        bool, typer.Option("--audit", help="Also lint for state or model output that reaches eval, a shell or SQL.")
    ] = False,
    counterexample: Annotated[
        str | None, typer.Option(metavar="FILE", help="Export the first counterexample, for `replay`.")
    ] = None,
    pytest: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write the first counterexample as a test that fails until fixed."),
    ] = None,
    emit_smt: EmitSmt = None,
    fail_on: Annotated[
        Threshold | None,
        typer.Option(help="The least impact of a race that fails, or `warning`.  [default: merge-order]"),
    ] = None,
    baseline: Annotated[str | None, typer.Option(metavar="FILE", help="Accept the findings that it lists.")] = None,
    write_baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="Record today's findings, so that only new ones fail.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Accept nothing: pass only on a proof.")] = False,
    stub_missing: Annotated[
        bool | None, typer.Option(help="Stand in for a Python target's uninstalled packages and missing keys.")
    ] = None,
    semantics: Annotated[
        Model | None, typer.Option(help="Ask about this execution model instead of the target's own.")
    ] = None,
    timeout: Timeout = None,
    objective: GoalOption = Goal.ORDERINGS,
    no_fix: Annotated[bool, typer.Option("--no-fix", help="Do not search for a fix.")] = False,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Read all of a long program, even once a race is found.")
    ] = False,
    no_reduce: Annotated[
        bool, typer.Option("--no-reduce", help="Solve the unreduced encoding, as a cross-check.")
    ] = False,
    jobs: OptionalJobs = None,
    stats: Stats = False,
) -> int:
    """Prove a graph confluent, or show two schedules that differ.

    Exit status: 0 confluent or accepted, 1 divergent, deadlock or a state fault, 2 bad input, 3 unknown. With several
    targets every one is checked, and the status is the first of 2, 1, 3, 0 that occurs.
    """
    if json and output_format not in (None, Format.JSON):
        raise InputError(f"--json and --output-format {output_format} ask for different reports; give one of them")
    if pytest is not None and "-" in (targets or ()):
        raise InputError("--pytest needs a target that the test can load again, which standard input is not")

    from lockstep_smt import api
    from lockstep_smt.cli.graphs import Graphs
    from lockstep_smt.cli.policy import Policy
    from lockstep_smt.report.outcome import Outcome

    policy = Policy(targets, fail_on.value if fail_on else None, baseline, write_baseline, strict)
    targets, timeout = policy.targets, timeout or policy.config.timeout
    stub_missing = policy.config.stub_missing if stub_missing is None else stub_missing
    graphs = Graphs(targets)
    files = {"--counterexample": counterexample, "--pytest": pytest}
    wanted = {option: path for option, path in files.items() if path is not None}
    for option, path in wanted.items():
        _refuse_to_overwrite(option, path, [*(targets or ()), *graphs.named])
    form = Format.JSON if json else output_format or Format.FULL
    writer = writer_for(form, several=graphs.several, notices=lambda: policy.notices(graphs.count))
    statuses = []
    emission = Emission(emit_smt)

    def work(target: str, thorough: bool = thorough) -> "Result":
        result = api.prove(
            target,
            reduce=not no_reduce,
            objective=objective.objective,
            timeout=timeout,
            fix=not no_fix,
            semantics=semantics.semantics if semantics else None,
            stub_missing=stub_missing,
            certificate=certificate or form is Format.HTML,
            obligations=emit_smt is not None,
            audit=audit,
            thorough=thorough,
        )
        result = policy.applied(target, result, semantics is Model.INTERLEAVING, timeout)
        return work(target, True) if result.needs_a_thorough_run and not thorough else result

    for target, proved in graphs.each(work, jobs):
        try:
            result = proved()
        except failures.CAUGHT as error:
            failure = failures.report(error, target)
            statuses.append(failure.status)
            emission.add(target)
            writer.add(Outcome(target, error=failure.message))
            continue
        statuses.append(result.exit_status)
        policy.record(target, result)
        emission.add_result(target, result)
        exported = None
        while wanted and result.counterexample is not None:
            option, path = wanted.popitem()
            statuses.append(_export(option, result, path, target, stub_missing))
            if option == "--counterexample" and statuses[-1] == failures.PROVED:
                exported = path
        writer.add(Outcome(target, result, exported=exported))
    writer.finish()
    statuses.append(policy.finish(graphs.count))
    statuses.append(emission.write())
    for path in wanted.values():
        streams.warn(f"note: there is no counterexample, so {path!r} was not written\n")
    return failures.worst(statuses)


def _refuse_to_overwrite(option: str, path: str, targets: Sequence[str]) -> None:
    files = [file for target in targets for file in (target, target.rpartition(":")[0])]
    if os.path.exists(path) and any(os.path.exists(file) and os.path.samefile(path, file) for file in files):
        raise InputError(f"{path}: {option} would overwrite this target; name another file")


def _export(option: str, result: "Result", path: str, target: str, stub_missing: bool) -> int:
    """A file that cannot be written changes the exit status, but does not cost the user the report."""
    from lockstep_smt.operations import files

    try:
        with streams.prints_to_stderr():
            (files.write_pytest if option == "--pytest" else files.write_result)(result, path, target, stub_missing)
    except failures.CAUGHT as error:
        return failures.report(error).status
    return failures.PROVED
