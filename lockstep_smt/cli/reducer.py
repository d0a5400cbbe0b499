"""`lockstep-smt reducer`."""

from itertools import groupby
from typing import Annotated

import typer

from lockstep_smt.cli import failures, streams
from lockstep_smt.cli.check import Emission, EmitSmt
from lockstep_smt.cli.jobs import Jobs, Stats, each, processes
from lockstep_smt.cli.options import Json, positive


def reducer(
    targets: Annotated[
        list[str],
        typer.Argument(metavar="TARGET", help="file.py:function, or file.py for each public two-argument function."),
    ],
    json: Json = False,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", metavar="T", help="The type of both parameters; give it twice for held, then update."),
    ] = None,
    laws: Annotated[
        list[str] | None,
        typer.Option(
            "--law",
            metavar="LAW",
            help="Decide and gate on this law only: order_independent, commutative, associative, idempotent or "
            "lossless. Repeat it for several.",
        ),
    ] = None,
    timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", callback=positive, help="A budget for each import and for each reducer."),
    ] = 60,
    no_conditions: Annotated[
        bool, typer.Option("--no-conditions", help="Do not search for the conditions under which a refuted law holds.")
    ] = False,
    emit_smt: EmitSmt = None,
    jobs: Jobs = 1,
    stats: Stats = False,
) -> int:
    """Prove or refute the laws of Python reducers.

    Exit status, for order_independent unless --law names others: 0 proved, 1 refuted, 2 bad input, 3 unknown.
    """
    from lockstep_smt.model.laws import STATEMENTS, ReducerReport
    from lockstep_smt.operations.reducers import known_laws, prove_reducers
    from lockstep_smt.report.json import law_documents
    from lockstep_smt.report.terminal import law_view

    decided = known_laws([law for option in laws for law in option.split(",")] if laws else tuple(STATEMENTS))
    gate = decided if laws else ("order_independent",)
    reports: dict[str, ReducerReport] = {}
    errors: dict[str, failures.Failure] = {}
    emission = Emission(emit_smt)

    def work(target: str) -> dict[str, ReducerReport]:
        # Filled as they come, so that an error in a file keeps the reports before it.
        for report in prove_reducers(
            target,
            type=types or None,
            laws=decided,
            timeout=timeout,
            jobs=processes(jobs),
            obligations=emit_smt is not None,
            conditions=not no_conditions,
        ):
            reports[report.name] = report
        return {target: reports[target]} if target in reports else {}

    # A whole file spreads its own reducers over the jobs.
    for whole, group in groupby(dict.fromkeys(targets), lambda target: target.endswith(".py") or ":" not in target):
        for target, found in each(work, list(group), 1 if whole else jobs):
            try:
                reports.update(found())
            except failures.CAUGHT as error:
                errors[target] = failures.report(error, target)
                emission.add(target)
    status = failures.worst([*(r.exit_status(gate) for r in reports.values()), *(e.status for e in errors.values())])
    for name, report in reports.items():
        emission.add(name, report.obligations, finished=report.exit_status(gate) != failures.UNKNOWN)
    status = failures.worst([status, emission.write()])
    if json:
        messages = {target: failure.message for target, failure in errors.items()}
        streams.write_json(law_documents.document(reports.values(), messages, ok=status == failures.PROVED))
    elif reports:
        streams.write_lines(law_view.render(list(reports.values()), decided, gate))
    return status
