"""`lockstep-smt replay`."""

from typing import Annotated

import typer

from lockstep_smt.cli import failures, streams
from lockstep_smt.cli.explore import replay_failure
from lockstep_smt.cli.options import Json, StubMissing, Timeout


def replay(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file that `--counterexample` wrote.")],
    against: Annotated[
        str | None, typer.Option(metavar="TARGET", help="Run it on this graph instead of the recorded one.")
    ] = None,
    json: Json = False,
    stub_missing: StubMissing = False,
    timeout: Timeout = None,
) -> int:
    """Run an exported counterexample again, step by step. Supersteps run on LangGraph itself.

    A file from `explore` runs your real nodes, effects and all.

    Exit status: 0 if it reproduces, 1 if it does not, 2 bad input.
    """
    from lockstep_smt import api
    from lockstep_smt.report.json import documents
    from lockstep_smt.report.terminal import replay_view
    from lockstep_smt.stored.exploration import is_failure

    try:
        if is_failure(file):
            return replay_failure(file, against, json, timeout)
        with streams.prints_to_stderr():
            replayed = api.replay(file, against=against, stub_missing=stub_missing, timeout=timeout)
    except failures.CAUGHT as error:
        failure = failures.report(error, file)
        if json:
            streams.write_json(documents.error_document(failure.message))
        return failure.status
    if json:
        streams.write_json(documents.replay_document(replayed))
    else:
        streams.write_lines(replay_view.render(file, replayed, against))
    return 0 if replayed.reproduced else 1
