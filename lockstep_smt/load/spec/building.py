"""Resolve the names and literals of a well-shaped spec into a graph."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lockstep_smt.load.requirements import requirements_of
from lockstep_smt.load.spec.channels import build_channel, convert_literal
from lockstep_smt.load.spec.schema import Spec, WorkSpec
from lockstep_smt.load.spec.supersteps import ENDS, AgentReader, at, known, refuse_superstep_keys
from lockstep_smt.model.graph import Agent, Channel, Graph, Ordering, Write
from lockstep_smt.model.reducers import BUILT_IN
from lockstep_smt.model.values import OPAQUE, to_source
from lockstep_smt.support.misfits import Misfit, Place
from lockstep_smt.support.validation import suggest

STARTS = ("START", "__start__")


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

    superstep = spec.semantics == "superstep"
    if not superstep:
        refuse_superstep_keys(spec, key, entries)
    declared = _declared_channels(spec, entries, key, folder)
    channels = {name: channel for name, (channel, _) in declared.items()}
    agents = []
    for (name, index), entry in zip(names.items(), entries, strict=True):
        try:
            agents.append(_agent(name, entry, names, channels, not superstep))
        except Misfit as misfit:
            raise misfit.within(key, index) from None
    if superstep:
        type_names = {name: scope for name, (_, scope) in declared.items()}
        for name in (name for entry in entries for name in _channels_used(entry)):
            channels.setdefault(name, Channel(name))
        for index, entry in enumerate(entries):
            with at(key, index):
                agent = AgentReader(agents[index], names, channels, type_names).read(entry)
                agents[index] = dataclasses.replace(agent, inner=tuple(_inner_graphs(entry, agent.name, folder)))
    with at("outputs"):
        outputs = None if spec.outputs is None else known(spec.outputs, channels, "channel")
    graph = Graph(
        tuple(agents),
        channels,
        edges=_pairs(spec.edges, "edges", names, STARTS + ENDS if superstep or key == "nodes" else ()),
        orderings=_pairs(spec.orderings, "orderings", names, ()),
        name=default_name if spec.name is None else spec.name,
        semantics=spec.semantics,
        dependencies=spec.dependencies,
        entry=_entry(spec, names) if superstep else None,
        outputs=outputs,
        turns=spec.turns,
        assumptions=tuple(spec.assumptions),
    )
    return dataclasses.replace(graph, requirements=requirements_of(spec.requirements, graph))


def _channels_used(entry: WorkSpec) -> Iterator[str]:
    yield from entry.updates if isinstance(entry.updates, dict) else (update.channel for update in entry.updates)
    yield from (access.channel for access in entry.accesses)
    yield from (*entry.unordered_reads, *entry.key_order_reads, *entry.nested_order_reads, *(entry.decides_on or ()))


def _inner_graphs(entry: WorkSpec, name: str, folder: Path) -> Iterator[Graph]:
    for index, inner in enumerate(entry.inner):
        with at("inner", index):
            if "semantics" in inner.model_fields_set and inner.semantics != "superstep":
                raise Misfit("an inner graph runs in supersteps too", "semantics")
            if inner.requirements:
                raise Misfit("requirements belong to the outermost graph", "requirements")
            graph = build_graph(inner.model_copy(update={"semantics": "superstep"}), folder, name)
        yield graph


def _entry(spec: Spec, names: Mapping[str, int]) -> tuple[str, ...] | None:
    started = [target for source, target in spec.edges if source in STARTS and source not in names and target in names]
    if spec.entry is None and not started:
        return None
    with at("entry"):
        return known([*(spec.entry or ()), *started], names, "agent")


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


def _declared_channels(
    spec: Spec, entries: Sequence[WorkSpec], key: str, folder: Path
) -> dict[str, tuple[Channel, Mapping[str, Any]]]:
    # These reducers take their type from what is written.
    literals: dict[str, list[tuple[Any, Place]]] = {
        name: [(declared.initial, ("channels", name, "initial"))] if "initial" in declared.model_fields_set else []
        for name, declared in spec.channels.items()
        if declared.type is None and declared.reducer in BUILT_IN and BUILT_IN[declared.reducer].type is None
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


def _unknown(name: str, names: Mapping[str, int], *place: str | int) -> Misfit:
    if name in STARTS + ENDS:
        return Misfit(
            f"unknown agent {name!r}; markers belong in the edges of a spec with 'nodes', or under superstep", *place
        )
    return Misfit(f"unknown agent {name!r}{suggest(name, names)}", *place)
