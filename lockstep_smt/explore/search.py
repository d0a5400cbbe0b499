"""Look for two schedules whose runs differ."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lockstep_smt.explore.guidance import borne_out, plan
from lockstep_smt.explore.shrinking import shrunk
from lockstep_smt.explore.texts import RAISES
from lockstep_smt.explore.trials import Trials
from lockstep_smt.model.exploration import Exploration, Script, Trial
from lockstep_smt.model.results import Finding
from lockstep_smt.replay.schedules.strategies import Reversed
from lockstep_smt.support.errors import InputError

# A fair coin in the program passes for a race only if it falls right in all of twice this many runs.
_CONFIRMATIONS = 8
_MOST_SHRUNK = 6


class _DoesNotRepeat(Exception):
    def __init__(self, one: Trial, other: Trial) -> None:
        self.pair = one, other


def _repeat(trials: Trials, trial: Trial, times: int) -> None:
    for _ in range(times):
        if trial.differences(again := trials.run(trial.script)):
            raise _DoesNotRepeat(trial, again)


def explorations(trials: Trials, start: Exploration, findings: Sequence[Finding], most: int) -> Iterator[Exploration]:
    """Ever fuller results, each true as it stands. `findings` are the prover's races and reasons for not knowing."""
    found = replace(start, not_seen=tuple(findings))
    try:
        for latest in _search(trials, found, findings, most):
            yield (found := replace(latest, answers=dict(trials.answers)))
    except _DoesNotRepeat as varying:
        # A difference that was confirmed stands.
        if found.verdict != "divergent":
            reason = "one schedule gave two results, so something else varies, such as the clock or a random number"
            yield replace(found, verdict="unknown", pair=varying.pair, reason=reason)


def _search(trials: Trials, found: Exploration, findings: Sequence[Finding], most: int) -> Iterator[Exploration]:
    base = trials.run(Script())
    found = replace(found, verdict="no-difference-found", runs=1)
    if base.collided:
        other = trials.run(Reversed())
        yield _with_pair(found, findings, base, other)
        return
    _repeat(trials, base, 1)
    ways: set[frozenset[str]] = set()
    for number, schedule in enumerate(plan(findings, found.seed, most - 1) if base.has_choices else (), 2):
        found, trial = replace(found, runs=number), trials.run(schedule)
        if (way := frozenset(base.differences(trial))) and way not in ways and len(ways) < _MOST_SHRUNK:
            ways.add(way)
            trial = shrunk(trial, trials.run, lambda each: bool(base.differences(each)))
            _repeat(trials, trial, _CONFIRMATIONS if found.pair is None else 1)
            _repeat(trials, base, _CONFIRMATIONS if found.pair is None else 0)
            yield (found := _with_pair(found, findings, base, trial))
        if found.pair and not any(each.severity == "error" for each in found.not_seen):
            break
    if found.pair is None and RAISES in base.parts:
        raise InputError(f"on this input every run {base.timeline[-1].text}")
    yield found


def _with_pair(found: Exploration, findings: Sequence[Finding], base: Trial, other: Trial) -> Exploration:
    shown = [*found.confirmed, *borne_out(findings, base, other)]
    return replace(
        found,
        verdict="divergent",
        pair=found.pair or (base, other),
        found_at=found.found_at or found.runs,
        confirmed=tuple(each for each in findings if each in shown),
        not_seen=tuple(each for each in findings if each not in shown),
    )
