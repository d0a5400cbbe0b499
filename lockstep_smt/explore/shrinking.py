"""Shrink a schedule that shows a difference, by delta debugging."""

from collections.abc import Callable

from lockstep_smt.model.exploration import Merge, Script, Switch, Trial

_MOST_TRIES = 150


def _script(departures: list[Switch | Merge]) -> Script:
    switches = tuple(each for each in departures if isinstance(each, Switch))
    return Script(switches, tuple(each for each in departures if isinstance(each, Merge)))


def shrunk(trial: Trial, run: Callable[[Script], Trial], fails: Callable[[Trial], bool]) -> Trial:
    """Within the budget, no switch or merge of the result can be left out."""
    tries = 0

    def improves(script: Script) -> bool:
        nonlocal trial, tries
        if not 0 < len(script) < len(trial.script) or (tries := tries + 1) > _MOST_TRIES:
            return False
        if better := fails(candidate := run(script)) and len(candidate.script) < len(trial.script):
            trial = candidate
        return better

    # Most races need only one of the two kinds.
    if not improves(Script(switches=trial.script.switches)):
        improves(Script(merges=trial.script.merges))
    size = max(len(trial.script) // 2, 1)
    while True:
        start, before = 0, len(trial.script)
        while start < len(trial.script):
            departures: list[Switch | Merge] = [*trial.script.switches, *trial.script.merges]
            if not improves(_script([*departures[:start], *departures[start + size :]])):
                start += size
        if size == 1 and len(trial.script) == before:
            break
        size = max(size // 2, 1)
    # Switches that only undo each other hide that a single one is enough.
    for each in trial.script.switches:
        improves(Script((each,)))
    return trial
