"""`lockstep-smt export`."""

from enum import StrEnum
from typing import Annotated

import typer

from lockstep_smt.cli import streams
from lockstep_smt.cli.options import StubMissing, Timeout
from lockstep_smt.support.errors import InputError, Undecided


class Form(StrEnum):
    JSON = "json"
    MERMAID = "mermaid"
    DOT = "dot"


def export(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="file.py:graph, module:graph or a spec.")],
    form: Annotated[
        Form, typer.Option("--format", help="The spec, or a drawing of the graph with its races and fix.")
    ] = Form.JSON,
    stub_missing: StubMissing = False,
    timeout: Timeout = None,
) -> int:
    """Print the spec that is inferred from a LangGraph graph, or draw a graph.

    Paths in it start at the current folder. Exit status: 0 printed, 2 bad input, 3 nothing could be inferred.
    """
    from lockstep_smt import api

    if form is not Form.JSON:
        streams.write(_drawing(target, form, stub_missing, timeout))
        return 0
    if timeout is not None:
        raise InputError("--timeout limits the proof behind a drawing; give --format mermaid or dot with it")
    with streams.prints_to_stderr():
        spec = api.export(target, stub_missing=stub_missing)
    streams.write_json(spec)
    return 0


def _drawing(target: str, form: Form, stub_missing: bool, timeout: float | None) -> str:
    from lockstep_smt import api
    from lockstep_smt.report import diagram, text
    from lockstep_smt.report.terminal import diagram_text

    with streams.prints_to_stderr():
        result = api.prove(target, stub_missing=stub_missing, timeout=timeout)
    if result.graph is None:
        raise Undecided("; ".join(finding.message for finding in result.findings))
    if result.verdict == "unknown":
        streams.warn(f"note: {text.escape(target)} was neither proved nor refuted, so it may have unmarked races\n")
    draw = diagram_text.mermaid if form is Form.MERMAID else diagram_text.dot
    return draw(diagram.diagram_of(result.graph, result))
