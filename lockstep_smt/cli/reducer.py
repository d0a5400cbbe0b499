"""`lockstep-smt reducer`."""

import os
from enum import StrEnum
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from lockstep_smt.cli import failures, streams
from lockstep_smt.cli.check import Emission, EmitSmt
from lockstep_smt.cli.jobs import Jobs, Stats, each, processes
from lockstep_smt.cli.options import Json, positive
from lockstep_smt.support.errors import InputError


class Format(StrEnum):
    FULL = "full"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"


def _files_of(target: str) -> list[str]:
    """A folder stands for its files that define a public function of two arguments. No other file is imported."""
    if not os.path.isdir(target):
        return [target]
    from lockstep_smt.load.reducer_targets import files_with_reducers

    if not (files := files_with_reducers(Path(target))):
        raise InputError(f"{target}: no file there defines a public function of two arguments")
    return files


def reducer(
    targets: Annotated[
        list[str],
        typer.Argument(
            metavar="TARGET", help="file.py:function, or a file or folder for each public two-argument function."
        ),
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
    crdt: Annotated[
        bool, typer.Option("--crdt", help="Check that it is a join: commutative, associative and f(a, a) == a.")
    ] = False,
    assume: Annotated[
        list[str] | None,
        typer.Option(metavar="EXPR", help="A condition on the held value `s` and the writes `a` and `b`."),
    ] = None,
    output_format: Annotated[Format | None, typer.Option(help="The report's form.  [default: full]")] = None,
    times: Annotated[bool, typer.Option("--times", help="Report each reducer's time.")] = False,
    confirm: Annotated[bool, typer.Option("--confirm", help="Have cvc5 solve each proof's queries again.")] = False,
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
    from lockstep_smt.model.laws import JOIN_LAWS, USUAL_LAWS, ReducerReport
    from lockstep_smt.operations.reducers import known_laws, prove_reducers
    from lockstep_smt.report import law_tables
    from lockstep_smt.report.json import law_documents
    from lockstep_smt.report.terminal import law_view

    if json and output_format not in (None, Format.JSON):
        raise InputError(f"--json and --output-format {output_format} ask for different reports; give one of them")
    laws = [*(law for option in laws or () for law in option.split(",")), *JOIN_LAWS * crdt]
    decided, targets = known_laws(laws or USUAL_LAWS), [file for target in targets for file in _files_of(target)]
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
            assume=assume or (),
            times=times,
            confirm=confirm,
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
    tables = {Format.CSV: law_tables.as_csv, Format.MARKDOWN: law_tables.as_markdown, Format.LATEX: law_tables.as_latex}
    if output_format in tables:
        streams.write(tables[output_format](list(reports.values()), decided))
    elif json or output_format is Format.JSON:
        messages = {target: failure.message for target, failure in errors.items()}
        streams.write_json(law_documents.document(reports.values(), messages, ok=status == failures.PROVED))
    elif reports:
        streams.write_lines(law_view.render(list(reports.values()), decided, gate))
    return status
