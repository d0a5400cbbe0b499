"""Give a trace concrete values, and run it under two merge orders."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Literal

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.messages import has_id, is_removal
from lockstep_smt.model.results import Counterexample
from lockstep_smt.model.templates import added_by
from lockstep_smt.replay.interleaving import NotARun
from lockstep_smt.replay.superstep import diverge
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Allowance
from lockstep_smt.superstep.encode.conflicts import Conflict
from lockstep_smt.superstep.encode.traces import Trace, literals
from lockstep_smt.superstep.witness.endings import end_alike
from lockstep_smt.superstep.witness.plans import Plan, Planned, plan_of
from lockstep_smt.superstep.witness.stand_ins import Contradiction, fitted_runs
from lockstep_smt.superstep.witness.values import Invented, Placed, telling_values

_PAIRS_TRIED = 6
_FLOODS = (0, 1, 2, 5, 12)
_VARIATIONS = 8
_MOST_CONTRADICTIONS = 6
# In Z3's resources.
_COST_OF_A_SEARCH, _OVERDRAFT = 200_000, 3_000_000
# In turn: an order that raises, as the worst that a race can do; readable values; other such values; values that the
# reducer prover finds.
_Aim = Literal["raising", "readable", "varied", "telling"]


@dataclass(frozen=True)
class Witness:
    """`stop` says why the runs are not shown to their end."""

    counterexample: Counterexample
    uses: tuple[int, ...]
    stop: Literal["decision", "pause"] | None


def find_witness(triggers: Triggers, conflict: Conflict, trace: Trace, trials: Allowance) -> Witness | None:
    """Two runs that were seen to differ, or one that raises. Notes in the trace what another must do differently.

    The `trials` are charged, and may be overdrawn to finish with this trace.
    """
    steps, contradictions, tried = [frame.transition for frame in trace.frames], list[Contradiction](), list[Plan]()
    witness, channels = None, triggers.graph.channels
    for flood in _FLOODS:
        if (
            witness is None
            and (plan := plan_of(conflict, trace, flood, channels)) not in tried
            and (contradictions or not tried)
        ):
            tried.append(plan)
            witness = _witness(triggers, conflict, trace, plan, contradictions, trials)
    tests = [steps[each.step].state.tests[test] for each in contradictions[:1] for test in each.tests]
    names = {conflict.channel, *(test.channel for each in contradictions[:1] for test in each.tests)}
    choices = [
        *(term for step in steps for name in sorted(names) for _, _, term in step.writes.get(name, ())),
        *(term for frame in trace.frames for _, _, term in frame.meetings),
        *(term for values in steps[0].state.values.values() for _, term in values),
    ]
    trace.rejected = t.all_of(literals(trace.solver, [*tests, *choices]))
    return witness


def _witness(
    triggers: Triggers,
    conflict: Conflict,
    trace: Trace,
    plan: Plan,
    contradictions: list[Contradiction],
    trials: Allowance,
) -> Witness | None:
    last, first = trace.frames[-1], trace.frames[0].transition.state
    decides, pauses, ends = trace.solver.values([last.misled, last.pauses, last.transition.next.finished])
    meetings = [
        (depth, one, other)
        for depth, step in reversed(list(enumerate(plan[: len(plan) - decides])))
        for one, other in itertools.islice(_meeting_pairs(conflict, step), _PAIRS_TRIED)
    ]
    given = {
        name: value
        for name, values in first.values.items()
        for value, term in values
        if name in triggers.graph.channels and triggers.graph.channels[name].is_input and trace.solver.value(term)
    }
    aims: list[_Aim] = ["raising"] if _can_raise(triggers, conflict) else []
    aims += ["readable", "varied", "telling"] if conflict.kind == "reducer-order" else ["readable"]
    for aim, (depth, one, other) in itertools.product(aims, meetings[:_PAIRS_TRIED]):
        step = list(plan[depth])
        variations = range(1, _VARIATIONS) if aim == "varied" else [0]
        for variation, orders in itertools.product(variations, _orders(step, one, other, aim)):
            plans = [[*plan[:depth], order, *plan[depth + 1 : len(plan) - decides]] for order in orders]
            if trials.left < -_OVERDRAFT:
                return None
            invented = Invented(triggers.graph, given, variation)
            invented.aim_at(conflict, *([_placed(conflict, depth, [planned]) for planned in (one, other)]))
            try:
                found = _attempt(triggers, conflict, plans, depth, aim, invented, plan[-1] if decides else ())
            except Contradiction as contradiction:
                contradictions.append(contradiction)
                trace.indecisive |= decides and contradiction.step == len(plan) - 1
                if contradiction.step <= depth or len(contradictions) > _MOST_CONTRADICTIONS:
                    return None
                continue
            finally:
                trials.left -= invented.spent + _COST_OF_A_SEARCH * (aim == "telling")
            if found and decides and end_alike(triggers, found):
                trace.indecisive = True
            elif found and (decides or _shows(found)):
                uses = {use for pair in _meeting_pairs(conflict, step) for planned in pair for use in planned.uses}
                stops = conflict.kind == "reducer-order" and aim != "raising"
                stop: Literal["decision", "pause"] | None = (
                    "decision" if decides else "pause" if pauses and not ends else None
                )
                return Witness(found, tuple(sorted(uses)), stop if stops else None)
            if aim == "varied" and not invented.made_up:
                break
    trace.indecisive |= decides
    return None


def _shows(found: Counterexample) -> bool:
    """Whether the runs differ in what the graph returns, if not by raising or through a shared object."""
    outputs = found.graph.outputs
    if any(run.error or any(step.task and step.task.changes for step in run.steps) for run in found.runs):
        return True
    one, other = (run.end_state for run in found.runs)
    names = (name for name in found.differing_channels() if outputs is None or name in outputs)
    return any(name not in one or name not in other or one[name] != other[name] for name in names)


def _placed(conflict: Conflict, number: int, step: Sequence[Planned]) -> list[Placed]:
    return [
        Placed((number, p.slot, n), w) for p in step for n, w in enumerate(p.writes) if w.channel == conflict.channel
    ]


def _orders(step: list[Planned], one: Planned, other: Planned, aim: _Aim) -> list[tuple[list[Planned], list[Planned]]]:
    """When one may raise, the first is always today's order, so that the finding can say whether that does."""
    exchanged = [other if planned is one else one if planned is other else planned for planned in step]
    rest = [planned for planned in step if planned is not one and planned is not other]
    orders = [(step, exchanged), *([(step, step[::-1]), ([*rest, one, other], [*rest, other, one])] if rest else [])]
    return [(step, each) for pair in orders for each in pair if each != step] if aim == "raising" else orders


def _can_raise(triggers: Triggers, conflict: Conflict) -> bool:
    """Whether it is worth trying: the reducer is the user's own, or messages are added and removed by known ids."""
    channel = triggers.graph.channels[conflict.channel]
    if conflict.kind != "reducer-order" or not channel.builtin.by_id:
        return conflict.kind == "reducer-order" and isinstance(channel.function, FunctionType)
    templates = [added_by(channel, w) for a in triggers.graph.agents for w in a.writes if w.channel == channel.name]
    messages = [message for each in templates if isinstance(each, list) for message in each if has_id(message)]
    return any(is_removal(a) and not is_removal(b) and a["id"] == b["id"] for a in messages for b in messages)


def _meeting_pairs(conflict: Conflict, step: Sequence[Planned]) -> Iterator[tuple[Planned, Planned]]:
    involved = [planned for planned in step if planned.uses]
    masks = [sum(1 << use for use in planned.uses) for planned in involved]
    for place, one in enumerate(involved):
        if any(first in one.uses and second in one.uses for first, second in conflict.within):
            yield one, one
        rivals = (
            n for n in range(len(involved)) if n != place and any(conflict.rivals[u] & masks[n] for u in one.uses)
        )
        # One rival each is enough to name everyone involved, and keeps a wide fan-out linear.
        yield from ((one, involved[n]) for n in itertools.islice(rivals, _PAIRS_TRIED if len(involved) < 20 else 1))


def _attempt(
    triggers: Triggers,
    conflict: Conflict,
    plans: Sequence[Plan],
    depth: int,
    aim: _Aim,
    invented: Invented,
    deciding: Sequence[Planned],
) -> Counterexample | None:
    """Raises Contradiction."""
    channel = triggers.graph.channels[conflict.channel]
    if aim == "telling":
        one, other = ([_placed(conflict, n, step) for n, step in enumerate(plan[: depth + 1])] for plan in plans)
        if not invented.adopt(telling_values(invented, conflict, one, other)):
            return None
    invented.choose_inputs(conflict, holding_messages=aim in ("readable", "telling"))
    with contextlib.suppress(NotARun):
        found = fitted_runs(triggers, conflict, plans, depth, invented, deciding)
        first, second = found.runs
        if aim == "raising":
            expected = bool(first.error) != bool(second.error)
        elif conflict.kind == "collision":
            expected = bool(first.error)
        else:
            expected = not (first.error and second.error) or channel.builtin.by_id
        here = sum(map(bool, plans[0][: depth + 1]))
        # Both runs raising later would show another fault than this one.
        own = bool(first.error) != bool(second.error) or not first.error or first.steps[-1].iteration == here
        return found if expected and own and diverge(found) else None
    return None
