"""Resolve the names and literals of a well-shaped spec into a graph."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lockstep_smt.frontends.spec.channels import build_channel, convert_literal
from lockstep_smt.frontends.spec.schema import Spec, WorkSpec
from lockstep_smt.frontends.validation import suggest
from lockstep_smt.model.graph import OPAQUE, Agent, Channel, Graph, Ordering, Write
from lockstep_smt.model.literals import Misfit, Place
from lockstep_smt.model.values import to_source

STARTS = ("START", "__start__")
ENDS = ("END", "__end__")


def build_graph(spec: Spec, folder: Path, default_name: str) -> Graph:
    if spec.agents is not None and spec.nodes is not None:
        raise Misfit("a spec has 'agents' or 'nodes', not both")
    if spec.agents is None and spec.nodes is None:
        raise Misfit("the key 'agents' is missing")
    key, name_key = ("agents", "name") if spec.nodes is None else ("nodes", "id")
    entries: Sequence[WorkSpec] = spec.agents or spec.nodes or []
    names: dict[str, int] = {}
    for index, entry in enumerate(entries):
        name = getattr(entry, name_key)
        if names.setdefault(name, index) != index:
            raise Misfit(f"duplicate agent {name!r}; {key}[{names[name]}] has that name too", key, index, name_key)

    channels = _declared_channels(spec, entries, key, folder)
    agents = []
    for (name, index), entry in zip(names.items(), entries, strict=True):
        try:
            agents.append(_agent(name, entry, names, channels, spec.semantics == "interleaving"))
        except Misfit as misfit:
            raise misfit.within(key, index) from None
    if spec.semantics == "superstep" and key == "nodes":
        _check_entries(spec.edges, agents, names)
    return Graph(
        tuple(agents),
        channels,
        edges=_pairs(spec.edges, "edges", names, STARTS + ENDS if key == "nodes" else ()),
        orderings=_pairs(spec.orderings, "orderings", names, ()),
        name=default_name if spec.name is None else spec.name,
        semantics=spec.semantics,
        dependencies=spec.dependencies,
    )


def _writes_of(entry: WorkSpec) -> Iterator[tuple[str, Any, Place]]:
    if isinstance(entry.writes, dict):
        for channel, value in entry.writes.items():
            yield channel, value, ("writes", channel)
        return
    for index, item in enumerate(entry.writes):
        if isinstance(item, str):
            yield item, OPAQUE, ("writes", index)
        elif isinstance(item, tuple):
            yield item[0], item[1], ("writes", index, 1)
        else:
            for channel, value in item.items():
                yield channel, value, ("writes", index, channel)


def _declared_channels(spec: Spec, entries: Sequence[WorkSpec], key: str, folder: Path) -> dict[str, Channel]:
    # These reducers take their type from what is written.
    literals: dict[str, list[tuple[Any, Place]]] = {
        name: [(declared.initial, ("channels", name, "initial"))] if "initial" in declared.model_fields_set else []
        for name, declared in spec.channels.items()
        if declared.type is None and declared.reducer in ("sum", "max", "min")
    }
    for index, entry in enumerate(entries if literals else ()):
        for channel, value, place in _writes_of(entry):
            if channel in literals and value is not OPAQUE:
                literals[channel].append((value, (key, index, *place)))
    return {
        name: build_channel(name, declared, literals.get(name, []), folder) for name, declared in spec.channels.items()
    }


def _agent(name: str, entry: WorkSpec, names: Mapping[str, int], channels: dict[str, Channel], once: bool) -> Agent:
    """Adds the plain channels that the agent uses to `channels`."""
    for channel in entry.reads:
        if channel not in channels:
            channels[channel] = Channel(channel)
    writes: list[Write] = []
    written: dict[str, Any] = {}
    for channel, value, place in _writes_of(entry):
        if channel not in channels:
            channels[channel] = Channel(channel)
        if value is not OPAQUE:
            value = convert_literal(value, channels[channel], place)
        if not once or channel not in written:
            written[channel] = value
            writes.append(Write(channel, value))
        elif to_source(written[channel]) != to_source(value):
            raise Misfit(f"{name!r} writes {channel!r} twice, and an agent writes a channel at most once", *place)
    for index, other in enumerate(entry.after):
        if other not in names:
            raise _unknown(other, names, "after", index)
    routes = {label: _targets(label, to, names) for label, to in entry.routes.items()} if entry.routes else {}
    cost = int(entry.cost) if entry.cost % 1 == 0 and entry.cost < 2**53 else entry.cost
    return Agent(
        name, tuple(dict.fromkeys(entry.reads)), tuple(writes), tuple(dict.fromkeys(entry.after)), routes, cost
    )


def _targets(label: str, targets: list[str] | str, names: Mapping[str, int]) -> tuple[str, ...]:
    listed = [targets] if isinstance(targets, str) else targets
    for index, target in enumerate(listed):
        if target not in names and target not in ENDS:
            raise _unknown(target, names, "routes", label, *([] if isinstance(targets, str) else [index]))
    return tuple(dict.fromkeys(target for target in listed if target in names))


def _pairs(pairs: list[Ordering], key: str, names: Mapping[str, int], markers: tuple[str, ...]) -> tuple[Ordering, ...]:
    kept: dict[Ordering, None] = {}
    for index, pair in enumerate(pairs):
        if pair[0] in names and pair[1] in names:
            kept[pair] = None
            continue
        for side, name in enumerate(pair):
            if name not in names and name not in markers:
                raise _unknown(name, names, key, index, side)
    return tuple(kept)


def _check_entries(edges: list[Ordering], agents: list[Agent], names: Mapping[str, int]) -> None:
    """A superstep node runs once per trigger, so dropping START from a node with another would lose a run."""
    triggered = {target for source, target in edges if source in names} | {a.name for a in agents if a.after}
    for index, (source, target) in enumerate(edges):
        if source not in names and source in STARTS and target in triggered:
            cause = f"under superstep, {target!r} cannot follow both a marker and a node; declare a node {source!r}"
            raise Misfit(cause, "edges", index)


def _unknown(name: str, names: Mapping[str, int], *place: str | int) -> Misfit:
    if name in STARTS + ENDS:
        return Misfit(f"unknown agent {name!r}; markers belong in the edges of a spec with 'nodes'", *place)
    return Misfit(f"unknown agent {name!r}{suggest(name, names)}", *place)
