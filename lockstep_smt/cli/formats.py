"""The forms that `prove` can report in, and when each is written."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

from lockstep_smt.cli import streams

if TYPE_CHECKING:
    from lockstep_smt.report.outcome import Outcome


class Format(StrEnum):
    FULL = "full"
    ALL = "all"
    CONCISE = "concise"
    JSON = "json"
    SARIF = "sarif"
    GITHUB = "github"
    MARKDOWN = "markdown"
    HTML = "html"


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

    def __init__(self, several: bool, everything: bool) -> None:
        super().__init__(several)
        self.everything = everything

    def add(self, outcome: "Outcome") -> None:
        from lockstep_smt.report.terminal import result_view

        if outcome.result is not None:
            if any(earlier.result is not None for earlier in self.outcomes):
                streams.write("\n")
            streams.write_lines(
                result_view.render(outcome.target, outcome.result, outcome.exported, everything=self.everything)
            )
        super().add(outcome)

    def finish(self) -> None:
        from lockstep_smt.report.terminal import result_view

        if self.several:
            streams.write_lines(result_view.tally(self.outcomes))


class _Json(_Collecting):
    def finish(self) -> None:
        from lockstep_smt.report.json.documents import outcome_document

        documents = {outcome.target: outcome_document(outcome) for outcome in self.outcomes}
        streams.write_json(documents if self.several else documents[self.outcomes[0].target])


class _ForTools(_Collecting):
    def __init__(self, form: Format, notices: Callable[[], Sequence[str]]) -> None:
        super().__init__(several=True)
        self.form, self.notices = form, notices

    def finish(self) -> None:
        from lockstep_smt.report.ci import annotations, concise, markdown, sarif

        if self.form is Format.SARIF:
            streams.write_json(sarif.document(self.outcomes, self.notices()))
        elif self.form is Format.CONCISE:
            streams.write(concise.render(self.outcomes))
        else:
            render = annotations.render if self.form is Format.GITHUB else markdown.render
            streams.write(render(self.outcomes, self.notices()))


class _Html(_ForTools):
    def finish(self) -> None:
        from lockstep_smt.report.html import page

        streams.write(page.render(self.outcomes, self.notices()))


def writer_for(form: Format, *, several: bool, notices: Callable[[], Sequence[str]] = tuple) -> Writer:
    """`notices` gives the remarks on the whole run, once every target is in."""
    match form:
        case Format.CONCISE | Format.SARIF | Format.GITHUB | Format.MARKDOWN:
            return _ForTools(form, notices)
        case Format.HTML:
            return _Html(form, notices)
        case Format.FULL | Format.ALL:
            return _Full(several, form is Format.ALL)
        case Format.JSON:
            return _Json(several)
