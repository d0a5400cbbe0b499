"""The graphs that the targets of `prove` stand for."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from lockstep_smt.cli import failures, jobs, streams
from lockstep_smt.load.repository.manifest import read_manifest
from lockstep_smt.load.targets import Target, default_target
from lockstep_smt.model.results import Result
from lockstep_smt.report.text import escape
from lockstep_smt.support.errors import InputError

if TYPE_CHECKING:
    from lockstep_smt.load.discovery.survey import Survey

Call = Callable[[], Result]


class Graphs:
    """A langgraph.json or a folder that cannot be read is a failure of its own, and does not stop the others."""

    def __init__(self, targets: Sequence[str] | None) -> None:
        self.named: dict[str, InputError | None] = {}
        self._surveys: list[Survey] = []
        for text in targets or [str(default_target())]:
            try:
                self._add(Target.parse(text))
            except InputError as error:
                if not targets:
                    raise
                self.named[text] = error
        self.several = len(targets or ()) > 1 or len(self.named) > 1 or bool(self._surveys)
        self.count = len(self.named)

    def _add(self, target: Target) -> None:
        if target.is_searched:
            from lockstep_smt.load.discovery.survey import survey

            self._surveys.append(found := survey(target.source))
            self.named |= found.problems
            notes: Sequence[str] = found.notes
        else:
            self.named |= dict.fromkeys(map(str, target.graphs()))
            notes = read_manifest(target.text).notes if target.kind == "manifest" else ()
        for note in notes:
            streams.warn(f"note: {escape(note)}\n")

    def each(self, work: Callable[[str], Result], processes: int | None) -> Iterator[tuple[str, Call]]:
        """Each graph, with a call that returns or raises what `work` does for it."""

        def checked(target: str) -> Result:
            if (problem := self.named.get(target)) is not None:
                raise problem
            return work(target)

        yield from jobs.each(checked, list(self.named), 1 if processes is None else processes)
        if not self._surveys:
            return
        from lockstep_smt.operations.folders import each_once

        calls: dict[str, Call] = {}

        def prove(targets: Sequence[str]) -> dict[str, Result | None]:
            results: dict[str, Result | None] = {}
            if len(targets) > 1:
                _prepare(targets[0])
            for target, call in jobs.each(work, targets, processes or 0):
                try:
                    results[target] = result = call()
                    calls[target] = functools.partial(_given, result)
                except failures.CAUGHT as error:
                    results[target], calls[target] = None, functools.partial(_raise, error)
            return results

        found = [target for each in self._surveys for target in each_once(each, prove) if target not in self.named]
        self.count += len(set(found))
        yield from ((target, calls[target]) for target in dict.fromkeys(found))


def _prepare(target: str) -> None:
    from lockstep_smt.operations.python_targets import prepare_for_several

    prepare_for_several(Target.parse(target))


def _given(result: Result) -> Result:
    return result


def _raise(error: BaseException) -> Result:
    raise error
