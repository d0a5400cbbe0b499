"""`lockstep-smt check`, and the `--emit-smt` option that writes what it reads."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from lockstep_smt.cli import failures, streams
from lockstep_smt.cli.options import Json, positive
from lockstep_smt.report.text import escape
from lockstep_smt.support.errors import InputError

if TYPE_CHECKING:
    from lockstep_smt.model.certificate import Obligation
    from lockstep_smt.model.results import Result

EmitSmt = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="Write the queries that the result rests on as SMT-LIB 2, for `check`."),
]


class Emission:
    """Collects each target's queries for `--emit-smt`. With no folder it does nothing."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._found: dict[str, Sequence[Obligation]] = {}
        self._unfinished: list[str] = []
        if folder is not None:
            from lockstep_smt.stored.query_folder import earlier_files

            # A folder that cannot be used is refused before any time goes into proofs.
            earlier_files(folder)

    def add(self, target: str, obligations: Sequence["Obligation"] = (), finished: bool = False) -> None:
        self._found[target] = obligations
        self._unfinished += [] if finished else [target]

    def add_result(self, target: str, result: "Result") -> None:
        cut_short = not result.obligations and any(f.kind in ("incomplete", "undecided") for f in result.findings)
        undecided = "unknown" in (result.verdict, *(checked.status for checked in result.requirements))
        self.add(target, result.obligations, finished=not undecided and not cut_short)

    def write(self) -> int:
        """A folder that cannot be written changes the exit status, but does not cost the user the report."""
        if self._folder is None:
            return failures.PROVED
        from lockstep_smt.stored.query_folder import write_queries

        try:
            count = write_queries(self._folder, self._found, self._unfinished)
        except InputError as error:
            return failures.report(error).status
        streams.warn(f"note: wrote {_queries(count)} to {self._folder!r}\n")
        for target in self._unfinished:
            streams.warn(f"note: the queries for {target!r} are incomplete, as its analysis did not finish\n")
        return failures.PROVED


def check(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A folder written by --emit-smt.")],
    json: Json = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", callback=positive, help="A budget for each query.")] = 30,
) -> int:
    """Solve the queries of --emit-smt again with cvc5, a second solver.

    Exit status: 0 if it agrees on all, 1 if it disagrees or a file is damaged, 2 bad input, 3 if it has no answer.
    """
    from lockstep_smt.operations.rechecking import EXIT_STATUS, recheck
    from lockstep_smt.report.json.documents import FORMAT_VERSION, error_document
    from lockstep_smt.smt.second_opinion import load_cvc5
    from lockstep_smt.stored.query_folder import read_manifest

    try:
        solver, manifest = f"cvc5 {load_cvc5().__version__}", read_manifest(folder)
    except InputError as error:
        failure = failures.report(error)
        if json:
            streams.write_json(error_document(failure.message))
        return failure.status
    found = []
    for each in recheck(folder, manifest, timeout):
        found.append(each)
        if not json:
            about = each.reason or f"{each.target}: {each.claim}"
            streams.write(escape(f"{each.outcome:10}  {each.file}  {about}") + "\n")
    # An empty folder confirms nothing, so it must not pass.
    gaps = [failures.UNKNOWN] if manifest.unfinished or not found else []
    status = failures.worst([*gaps, *(EXIT_STATUS[each.outcome] for each in found)])
    counts = Counter(each.outcome for each in found)
    if json:
        head = {"format_version": FORMAT_VERSION, "ok": status == failures.PROVED, "solver": solver}
        totals = {outcome: counts[outcome] for outcome in EXIT_STATUS}
        streams.write_json(
            {**head, "counts": totals, "queries": list(map(asdict, found)), "unfinished": manifest.unfinished}
        )
    else:
        for target in manifest.unfinished:
            streams.write(escape(f"unfinished  {target}: not all of its queries were written") + "\n")
        streams.write(_summary(solver, {str(outcome): count for outcome, count in counts.items()}))
    return status


def _summary(solver: str, counts: Mapping[str, int]) -> str:
    if not counts:
        return "there are no queries, so nothing was confirmed\n"
    others = "".join(f"; {outcome}: {count}" for outcome, count in counts.items() if outcome != "agrees")
    return f"\n{solver} agrees on {counts.get('agrees', 0)} of {_queries(sum(counts.values()))}{others}\n"


def _queries(count: int) -> str:
    return f"{count} {'query' if count == 1 else 'queries'}"
