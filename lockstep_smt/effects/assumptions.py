"""What a proof takes on trust, in words. The list is closed: services, declarations, types and the loaded wiring."""

from collections.abc import Iterable

from lockstep_smt.effects.domain.events import Log
from lockstep_smt.effects.domain.names import Names
from lockstep_smt.load.langgraph.wiring import Declaration
from lockstep_smt.load.repository.projects import shown_path
from lockstep_smt.model.graph import Location
from lockstep_smt.support.wording import quoted

WIRING = "the wiring is the one that loading built"
TYPES = "inputs and services' answers have their declared types, and are not NaN"
_NOTED = {
    "service": "`{}` is a service: it answers as an unknown function of its request and changes nothing in the process",
    "declared": "as the project declares, {}",
}


def at(text: str, *locations: Location | None) -> str:
    places = dict.fromkeys(f"{shown_path(each.file)}:{each.line}" for each in locations if each is not None)
    return f"{text} ({', '.join(places)})" if places else text


def service(path: str) -> str:
    return _NOTED["service"].format(path)


def declaration(name: str, declared: Declaration) -> str:
    return _NOTED["declared"].format(in_words(name, declared))


def in_words(name: str, declared: Declaration) -> str:
    parts = {"reads": declared.reads, "writes": declared.writes, "goes to": declared.goto}
    said = (f"{verb} only {list(names)}" for verb, names in parts.items() if names is not None)
    return f"{quoted(name)} {' and '.join(said)}"


def used_by(names: Names, logs: Iterable[Log]) -> list[str]:
    """Each service and declaration, with the lines that rest on it."""
    lines: dict[str, list[Location | None]] = {}
    for note in (note for log in logs for note in log.notes if note.kind in _NOTED):
        lines.setdefault(_NOTED[note.kind].format(note.detail), []).append(names.locations[note.line])
    return [at(text, *locations) for text, locations in lines.items()]
