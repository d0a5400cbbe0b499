"""Run the subject once under a schedule, in a process of its own."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from lockstep_smt.explore.answers import Answers
from lockstep_smt.explore.subjects import Subject
from lockstep_smt.explore.texts import parts_of
from lockstep_smt.explore.timeline import Timeline
from lockstep_smt.model.exploration import Event, Request, Script, Trial
from lockstep_smt.replay.schedules.running import run
from lockstep_smt.replay.schedules.scripts import Recorder
from lockstep_smt.replay.schedules.strategies import Schedule
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.processes import ChildFailed, isolated

# Real seconds for one run, which may wait for real models.
_LONGEST_RUN = 600
_MOST_RECORDINGS = 4


class Trials:
    """`answers` grows with each new request to a model, unless they are `recorded`."""

    def __init__(self, subject: Subject, request: Request, recorded: Mapping[str, Any] | None = None) -> None:
        self._subject, self._request, self._closed = subject, request, recorded is not None
        self.answers = dict(recorded or {})

    def run(self, leader: Script | Schedule) -> Trial:
        """A run that asked a model something new is made again, so that it is the one that a replay will make."""
        for _ in range(_MOST_RECORDINGS):
            try:
                with contextlib.closing(items := isolated(lambda: self._in_child(leader), None, quiet=True)):  # type: ignore[type-var]
                    trial, new, needs_async = next(items)
            except ChildFailed as failure:
                raise Undecided(f"a run stopped: {failure}") from None
            settled = not new and needs_async == self._subject.needs_async
            self.answers |= new
            self._subject.needs_async = needs_async
            if settled:
                return trial
        raise Undecided("one schedule asks a model something new each time; a prompt may hold the time or a random id")

    def _in_child(self, leader: Script | Schedule) -> Iterator[tuple[Trial, dict[str, Any], bool]]:
        recorder, timeline, answers, request = (
            Recorder(leader),
            Timeline(),
            Answers(self.answers, self._closed),
            self._request,
        )
        outcome = run(
            self._subject,
            request.input,
            recorder,
            config=request.config,
            context=request.context,
            resume=request.resume,
            observer=timeline,
            patches=answers.patches(),
            timeout=_LONGEST_RUN,
        )
        raised = [
            Event("LangGraph", f"raises {outcome.error}: {outcome.message.splitlines()[0] if outcome.message else ''}")
        ] * bool(outcome.error)
        trial = Trial(
            recorder.script,
            parts_of(outcome, request.ignore),
            (*timeline.events(), *raised),
            outcome.collided,
            recorder.has_choices,
        )
        yield trial, answers.new, self._subject.needs_async
