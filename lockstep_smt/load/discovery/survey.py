"""What a search of a folder or a notebook finds."""

from dataclasses import dataclass, field
from pathlib import Path

from lockstep_smt.load.discovery.candidates import Candidate, candidates_in
from lockstep_smt.load.discovery.files import source_files
from lockstep_smt.load.repository.manifest import read_manifest
from lockstep_smt.load.repository.notebooks import read_notebook
from lockstep_smt.load.repository.projects import MANIFEST
from lockstep_smt.support.errors import InputError


@dataclass
class Survey:
    """`listed` are the targets of the manifests. `problems` has the files that could not be read."""

    listed: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    problems: dict[str, InputError] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def likely(self) -> list[str]:
        """The graphs that seem to be inside no other. Only loading them can tell."""
        for problem in self.problems.values():
            raise problem
        served = {target.rpartition(":")[0] for target in self.listed}
        return [*self.listed, *(c.target for c in self.candidates if not c.inner and c.file.as_posix() not in served)]


def survey(source: str) -> Survey:
    """Raises InputError if there is no graph."""
    found, place = Survey(), Path(source)
    files = list(source_files(place)) if place.is_dir() else [place]
    for file in (file for file in files if file.name == MANIFEST):
        try:
            manifest = read_manifest(file.as_posix())
        except InputError as error:
            found.problems[file.as_posix()] = error
        else:
            found.listed += [each for each in manifest.targets if each not in found.listed]
            found.notes += manifest.notes
    if not place.is_dir():
        read_notebook(place)
    found.candidates, unread = candidates_in([file for file in files if file.name != MANIFEST])
    found.problems |= {file.as_posix(): error for file, error in unread.items()}
    if not (found.listed or found.candidates or found.problems):
        advice = "name one as file.py:graph, or give a spec"
        raise InputError(f"{source}: no graph was found in it, apart from tests and what git ignores; {advice}")
    return found
