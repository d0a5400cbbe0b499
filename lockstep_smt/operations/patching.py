"""Write a patch for a Python target, one change at a time, each proved on the source as patched so far."""

import contextlib
import functools
import itertools
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lockstep_smt.edit.proposers.proposal import Proposal
from lockstep_smt.edit.python_files import Unpatchable, overlaid, unified_diff
from lockstep_smt.flow.scopes import files_of, scopes
from lockstep_smt.load.targets import Target
from lockstep_smt.model.options import Options
from lockstep_smt.model.patches import Change, Patch
from lockstep_smt.model.results import Finding, Fix, Objective, Result
from lockstep_smt.operations.accepting import accept, commented, configured
from lockstep_smt.operations.patch_checks import check, errors_in, removed
from lockstep_smt.operations.patch_orderings import partial_fixes
from lockstep_smt.operations.proving import prove_with
from lockstep_smt.operations.python_targets import in_child
from lockstep_smt.support.errors import InputError, OutOfTime, SlowToLoad, Undecided
from lockstep_smt.support.files import write_whole

# Each one loads the program again.
_MOST_ALTERNATIVES = 3


@dataclass(frozen=True)
class _Version:
    """The program with these files changed, and its proof."""

    contents: dict[Path, bytes]
    result: Result


def write_patch(
    target: Target, output: str | Path, objective: Objective, timeout: float | None, stub_missing: bool
) -> Result:
    """The proof of the source as it is, with the `patch`. If nothing was written, a fix's `unwritten` says why."""
    if Path(os.path.realpath(output)).suffix == ".py":
        raise InputError(f"{output}: the fix of a Python target is a patch, not source; name a file such as fix.patch")
    patcher = _Patcher(target, objective, timeout, stub_missing)
    result = (original := patcher.proved({})).result
    if result.graph is None or result.verdict != "divergent":
        return result
    if result.graph.widening is not None:
        return _unwritten(result, f"patches are written only for LangGraph; {result.graph.widening.advice}")
    patch, contents = patcher.patched(original)
    if not patch.changes:
        reasons = (reason for change, reason in patch.refused if change.fix)
        return _unwritten(replace(result, patch=patch), next(reasons, "no patch was proved"))
    write_whole(output, unified_diff(contents))
    return replace(result, patch=patch)


def _unwritten(result: Result, reason: str) -> Result:
    return replace(result, fix=result.fix and replace(result.fix, unwritten=reason))


class _Patcher:
    def __init__(self, target: Target, objective: Objective, timeout: float | None, stub_missing: bool) -> None:
        self.target, self.objective, self.stub_missing = target, objective, stub_missing
        self._deadline = timeout and time.monotonic() + timeout

    def _time_left(self) -> float | None:
        return self._deadline and max(self._deadline - time.monotonic(), 0.01)

    def proved(self, contents: dict[Path, bytes], search: bool = True) -> _Version:
        options = Options(objective=self.objective if search else None)
        with overlaid(contents):
            result = prove_with(self.target, options, self._time_left(), self.stub_missing)
            acceptances = [*configured(self.target.config), *commented(result)[0]]
        return _Version(contents, accept(result, self.target.absolute(), acceptances, timeout=self._time_left()))

    def patched(self, version: _Version) -> tuple[Patch, dict[Path, bytes]]:
        # Whoever asks to fix a graph whose races are all accepted means those.
        everything, first = version.result.all_accepted, errors_in(version.result)
        steps: list[tuple[Change, _Version, list[Finding]]] = []
        while True:
            races = [race for race in errors_in(version.result) if everything or not race.accepted]
            refused: list[tuple[Change, str]] = []
            for proposal in self._proposals(version, races):
                try:
                    following = self._tried(proposal, version, races)
                except Unpatchable as reason:
                    refused.append((proposal.change, str(reason)))
                else:
                    steps.append((proposal.change, version, removed(races, following.result)))
                    version = following
                    break
            else:
                break
        # As they were first found, since their lines must be those of the files on disk.
        gone = removed(first, version.result)
        errors = [race for race in first if race not in gone]
        patch = Patch(
            tuple(change for change, *_ in steps),
            tuple(self._alternatives(steps)),
            tuple(refused),
            tuple(race for race in errors if not race.accepted),
            tuple(race for race in errors if race.accepted),
        )
        return patch, version.contents

    def _alternatives(self, steps: Sequence[tuple[Change, _Version, list[Finding]]]) -> Iterator[Change]:
        others = (
            (proposal, version, races)
            for made, version, races in steps
            for proposal in self._proposals(version, races, ordering=made.kind != "orderings")
            if proposal.change.kind != made.kind
        )
        for proposal, version, races in itertools.islice(others, _MOST_ALTERNATIVES):
            with contextlib.suppress(Unpatchable):
                self._tried(proposal, version, races, search=False)
                yield proposal.change

    def _proposals(self, version: _Version, races: Sequence[Finding], ordering: bool = True) -> Iterator[Proposal]:
        """Those that stay closest to today's result come first."""
        if not races or (graph := version.result.graph) is None:
            return
        from lockstep_smt.edit.proposers import changed_keys, copies, orderings, reducers, tie_breaks  # libcst is slow.

        every = list(scopes(graph))
        for proposer in (changed_keys, orderings, tie_breaks, copies, reducers):
            with overlaid(version.contents):
                if proposer is orderings:
                    files = [*files_of(graph), *filter(os.path.isfile, [self.target.absolute().rpartition(":")[0]])]
                    fixes = self._fixes(version.result, races) if ordering else []
                    found = [orderings.propose(every[number], fix, files) for number, fix in fixes]
                else:
                    found = [each for scope in every for each in proposer.propose(scope, scope.own(races))]
            yield from found

    def _fixes(self, result: Result, races: Sequence[Finding]) -> list[tuple[int, Fix]]:
        errors = errors_in(result)
        if result.fix and len(races) == len(errors):
            return [(0, result.fix)]
        found: list[tuple[int, Fix]] = []
        if not all(race.unorderable for race in races):
            work = functools.partial(partial_fixes, self.target, errors, races, self.objective)
            with contextlib.suppress(OutOfTime, SlowToLoad, Undecided):
                found.extend(in_child(self.target, self.stub_missing, self._time_left(), work))
        return found or ([(0, result.fix)] if result.fix else [])

    def _tried(self, proposal: Proposal, version: _Version, races: Sequence[Finding], search: bool = True) -> _Version:
        """Raises Unpatchable."""
        with overlaid(version.contents):
            contents = version.contents | proposal.contents()
        unified_diff(contents)  # It refuses files that no patch can reach.
        try:
            patched = self.proved(contents, search)
        except InputError as error:
            raise Unpatchable(f"the patched source does not load: {error}") from None
        check(proposal, races, version.result, patched.result)
        return patched
