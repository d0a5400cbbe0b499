"""The table of commands."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import typer

from lockstep_smt.cli import failures, jobs, streams
from lockstep_smt.cli.check import check
from lockstep_smt.cli.explain import explain
from lockstep_smt.cli.explore import explore
from lockstep_smt.cli.export import export
from lockstep_smt.cli.fix import fix
from lockstep_smt.cli.prove import prove
from lockstep_smt.cli.reducer import reducer
from lockstep_smt.cli.replay import replay
from lockstep_smt.cli.runbook import runbook
from lockstep_smt.cli.schema import schema
from lockstep_smt.version import __version__

COMMANDS: tuple[Callable[..., int], ...] = (
    prove,
    explore,
    replay,
    fix,
    reducer,
    check,
    runbook,
    export,
    explain,
    schema,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        streams.write(f"lockstep-smt {__version__}\n")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Prove that a multi-agent graph gives one result under every schedule, or get two schedules that differ.

    Exit status: 0 proved, 1 refuted, 2 bad input or usage, 3 unknown.
    """


def _exiting(function: Callable[..., int]) -> Callable[..., None]:
    """Exit with the status that the command returns. Left to typer, some failures would exit 1, which is a verdict."""

    @functools.wraps(function)
    def run(**options: Any) -> None:
        try:
            with jobs.timed(options.get("stats", False)):
                status = function(**options)
        except KeyboardInterrupt:
            status = failures.INTERRUPTED
        except failures.CAUGHT as error:
            status = failures.report(error).status
        raise typer.Exit(status)

    return run


def command() -> Any:
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for function in COMMANDS:
        app.command()(_exiting(function))
    return typer.main.get_command(app)
