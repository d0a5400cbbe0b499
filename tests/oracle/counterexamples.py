"""Check a counterexample against the spec. It is read by attribute, so the product's classes aren't needed."""

from collections.abc import Hashable, Mapping
from typing import Any

from tests.oracle.channels import EMPTY, OPAQUE, Channel
from tests.oracle.system import Place, State, System


class InvalidError(Exception):
    pass


def flaw(system: System, counterexample: Any) -> str | None:
    """Why the counterexample doesn't show a divergence, if it doesn't."""
    try:
        _check(system, counterexample)
    except InvalidError as error:
        return str(error)
    return None


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InvalidError(otherwise)


def _value(channel: Channel, values: Mapping[str, Any]) -> Hashable:
    """A channel with no value yet may be left out, or hold None or a marker named EMPTY."""
    value = values.get(channel.name, EMPTY)
    return EMPTY if getattr(value, "name", None) == "EMPTY" else channel.freeze(value)


def _check(system: System, counterexample: Any) -> None:
    initial = tuple(
        _value(channel, counterexample.inputs) if channel.is_input else channel.initial for channel in system.channels
    )
    (ours, our_end), (theirs, their_end) = (_replay(system, initial, run) for run in counterexample.runs)
    routes_differ = False
    for turn in sorted(ours.keys() & theirs.keys()):
        (seen, _, route), (other_seen, _, other_route) = ours[turn], theirs[turn]
        _require(seen != other_seen or ours[turn] == theirs[turn], f"{turn} reads the same but acts differently")
        routes_differ |= route != other_route
    finished = all(run.finished for run in counterexample.runs)
    _require(routes_differ or (finished and our_end != their_end), "the runs don't differ")


def _replay(system: System, state: State, run: Any) -> tuple[dict[tuple[str, int], tuple], State]:
    """What each agent read, wrote and chose in each round, and the state at the end."""
    place, turns = system.start, {}
    for step in run.steps:
        turn, agent = (step.agent, step.iteration), system.names.index(step.agent)
        if not place.due:
            place = Place(place.round + 1, 0, place.again, 0)
        _require(step.iteration == place.round, f"{turn} runs in round {place.round}")
        _require(place.due >> agent & 1, f"{turn} isn't due")
        _require(not system.order[agent] & place.due, f"{turn} runs too early")
        _require(step.route in system.exits[agent], f"{turn} has no route {step.route!r}")
        seen = tuple(_value(system.channels[channel], step.reads) for channel in system.reads[agent])
        _require(seen == system.seen(agent, state), f"{turn} misreads: {step.reads}")
        values = _writes(system, agent, step)
        turns[turn] = seen, values, step.route
        place, state = system.after(place, agent, step.route), system.written(agent, state, values)
    _require(run.finished == (not place.due and not place.again), f"`finished` shouldn't be {run.finished}")
    for channel, value in zip(system.channels, state, strict=True):
        _require(_value(channel, run.end_state) == value, f"{channel.name} should end as {value!r}")
    return turns, state


def _writes(system: System, agent: int, step: Any) -> list[Hashable]:
    declared = {system.channels[channel]: literal for channel, literal in system.writes[agent].items()}
    _require(set(step.writes) == {channel.name for channel in declared}, f"{step.agent} writes other channels")
    values = [_value(channel, step.writes) for channel in declared]
    for (channel, literal), value in zip(declared.items(), values, strict=True):
        fits = isinstance(value, channel.cls) if literal is OPAQUE else value == literal
        _require(fits, f"{step.agent} can't write {value!r} to {channel.name}")
    return values
