"""Where a finding is, and what it is called, for the formats that tools read."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from lockstep_smt.model.graph import Location
from lockstep_smt.model.results import Finding
from lockstep_smt.report.rules import code_of


def code(finding: Finding) -> str:
    return code_of(finding.kind) or finding.kind


def level(finding: Finding) -> str:
    return "accepted" if finding.accepted else finding.severity


def by_urgency(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.accepted is not None, finding.urgency))


def sentence(finding: Finding) -> str:
    """The message, with the subgraph that it is about and why it was accepted."""
    where = f" (in the subgraph of {' > '.join(finding.within)})" if finding.within else ""
    why = f" (accepted by {finding.accepted_by}: {finding.accepted})" if finding.accepted else ""
    return finding.message + where + why


def place(target: str, finding: Finding | None = None) -> Location | None:
    """The finding's main location, else the top of the target's file. A module's name and stdin have none."""
    if finding is not None and finding.locations:
        return finding.locations[0][0]
    return next((Location(file, 1) for file in (target, target.rpartition(":")[0]) if os.path.isfile(file)), None)


def is_in_repository(at: Location) -> bool:
    path = repository_path(at.file)
    return not os.path.isabs(path) and "site-packages" not in path and os.path.isfile(at.file)


def place_in_repository(target: str, finding: Finding) -> Location:
    """A code host rejects a result with no such place, so at worst it is the top of one of the project's files."""
    nearby = (Path(name) for name in ("pyproject.toml", "langgraph.json", "README.md"))
    module = Path(target.partition(":")[0].replace(".", os.sep) + ".py")
    files = (Location(str(file), 1) for file in (module, "src" / module, *nearby, *sorted(Path().glob("[!.]*"))))
    options = itertools.chain((site for site, _ in finding.locations), filter(None, [place(target)]), files)
    return next(filter(is_in_repository, options), Location("pyproject.toml", 1))


def repository_path(file: str) -> str:
    """From the top of the repository, where code hosts start; with none, from the current folder. Else absolute."""
    here, path = Path.cwd(), Path(os.path.abspath(file))
    top = next((folder for folder in (here, *here.parents) if os.path.exists(folder / ".git")), here)
    return (path.relative_to(top) if path.is_relative_to(top) else path).as_posix()
