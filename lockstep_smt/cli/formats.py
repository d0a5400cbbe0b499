"""The forms that `prove` can report in, and when each is written."""

from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

from lockstep_smt.cli import streams

if TYPE_CHECKING:
    from lockstep_smt.report.outcome import Outcome


class Format(StrEnum):
    FULL = "full"
    JSON = "json"


class Writer(Protocol):
    def add(self, outcome: "Outcome") -> None: ...

    def finish(self) -> None: ...


class _Collecting:
    def __init__(self, several: bool) -> None:
        self.several = several
        self.outcomes: list[Outcome] = []

    def add(self, outcome: "Outcome") -> None:
        self.outcomes.append(outcome)


class _Full(_Collecting):
    """Prints each target as soon as it is checked."""

    def add(self, outcome: "Outcome") -> None:
        from lockstep_smt.report import terminal

        if outcome.result is not None:
            if any(earlier.result is not None for earlier in self.outcomes):
                streams.write("\n")
            streams.write_lines(terminal.render(outcome.target, outcome.result, outcome.exported))
        super().add(outcome)

    def finish(self) -> None:
        from lockstep_smt.report import terminal

        if self.several:
            streams.write_lines(terminal.tally(self.outcomes))


class _Json(_Collecting):
    def finish(self) -> None:
        from lockstep_smt.report.documents import outcome_document

        documents = {outcome.target: outcome_document(outcome) for outcome in self.outcomes}
        streams.write_json(documents if self.several else documents[self.outcomes[0].target])


def writer_for(form: Format, *, several: bool) -> Writer:
    match form:
        case Format.FULL:
            return _Full(several)
        case Format.JSON:
            return _Json(several)
