"""`lockstep-smt explore`."""

import os
import time
from typing import Annotated, Any

import typer

from lockstep_smt.cli import failures, progress, streams
from lockstep_smt.cli.options import Json, Timeout
from lockstep_smt.support.errors import InputError


def _file(help: str, *names: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=help)


def explore(
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A LangGraph graph or agent, such as agent.py:graph.")
    ],
    input: Annotated[str, _file("The graph's input, as JSON.", "--input")],
    runs: Annotated[int, typer.Option(min=2, help="The most schedules to try.")] = 100,
    seed: Annotated[int, typer.Option(help="The same seed gives the same runs.")] = 0,
    config: Annotated[str | None, _file("The run's config, as a JSON object.")] = None,
    context: Annotated[str | None, _file("The run's context, as JSON.")] = None,
    resume: Annotated[str | None, _file("A JSON list of answers to its interrupts.")] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A key, or a pattern of files, not to compare.")
    ] = None,
    counterexample: Annotated[str | None, _file("Export the failure, for `replay`.")] = None,
    json: Json = False,
    timeout: Timeout = None,
) -> int:
    """Run your real nodes, effects and all, under many schedules, and show two runs that differ.

    Unlike `prove`, this calls models, tools and services. Models are asked once for each distinct request, and files
    are written to a copy; every other effect happens in every run.

    Exit status: 0 no difference found, which is no proof; 1 divergent; 2 bad input; 3 one schedule does not repeat.
    """
    from lockstep_smt.operations import exploring
    from lockstep_smt.report.json import documents, exploration_documents
    from lockstep_smt.report.terminal import exploration_view
    from lockstep_smt.stored.exploration import write_failure

    try:
        sources = filter(None, (input, config, context, resume, target, target.rpartition(":")[0]))
        if counterexample and any(os.path.realpath(counterexample) == os.path.realpath(each) for each in sources):
            raise InputError(f"{counterexample}: --counterexample would overwrite an input; name another file")
        given = _read(input), _read(config, dict), _read(context), _read(resume, list)
        with progress.shown(target, time.monotonic()):
            found = exploring.explore(
                target,
                given[0],
                runs=runs,
                seed=seed,
                config=given[1],
                context=given[2],
                resume=given[3] or (),
                ignore=ignore or (),
                timeout=timeout,
            )
    except failures.CAUGHT as error:
        failure = failures.report(error, target)
        if json:
            streams.write_json(documents.error_document(failure.message))
        return failure.status
    exported = counterexample if found.verdict == "divergent" else None
    if json:
        streams.write_json(exploration_documents.exploration_document(found))
    else:
        streams.write_lines(exploration_view.render(target, found, exported))
    if exported:
        write_failure(found, target, exported)
    elif counterexample:
        streams.warn(f"note: there is no counterexample, so {counterexample!r} was not written\n")
    return found.exit_status


def _read(path: str | None, kind: type = object) -> Any:
    from lockstep_smt.support.documents import parse
    from lockstep_smt.support.files import read_text

    if path is None:
        return None
    if not isinstance(data := parse(read_text(path), "json"), kind):
        raise InputError(f"{path}: expected {'a list' if kind is list else 'an object'}")
    return data


def replay_failure(file: str, against: str | None, json: bool, timeout: float | None) -> int:
    """`replay`, for a file that `explore` wrote."""
    from lockstep_smt.operations import exploring
    from lockstep_smt.report.terminal import exploration_view
    from lockstep_smt.report.terminal.lines import labelled, paragraphs

    failure, departure = exploring.replay_failure(file, against, timeout)
    if json:
        streams.write_json({"reproduced": departure is None, "reason": departure})
    elif departure is None:
        last = labelled("reproduced", f"{file}: both runs of the real nodes went as recorded")
        streams.write_lines(paragraphs([exploration_view.results(*failure.pair), last]))
    else:
        streams.write_lines(labelled("not reproduced", f"{file}: it parts from the record: {departure}"))
    return 0 if departure is None else 1
