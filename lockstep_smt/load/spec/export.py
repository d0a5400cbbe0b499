"""Write a graph as a spec."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lockstep_smt.load.requirements import requirement_entry
from lockstep_smt.load.spec.channels import annotated_defaults
from lockstep_smt.load.spec.references import reference_to
from lockstep_smt.load.spec.schema import VERSION
from lockstep_smt.load.spec.superstep_export import superstep_spec
from lockstep_smt.model.graph import Agent, Channel, Graph
from lockstep_smt.model.types import ANY, Type
from lockstep_smt.model.values import EMPTY, Marker, to_json
from lockstep_smt.notation.literals import classes_in


def spec_of(graph: Graph, folder: Path | None = None) -> dict[str, Any]:
    """A JSON spec. If the graph came from a spec, this one loads back to an equal graph.

    With `folder`, references to reducers are rewritten to resolve from there.
    """
    required = {"requirements": [*map(requirement_entry, graph.requirements)]} if graph.requirements else {}
    if graph.semantics == "superstep":
        return {"version": VERSION, **superstep_spec(graph, folder), **required}
    return {
        "version": VERSION,
        "name": graph.name,
        "semantics": graph.semantics,
        "dependencies": graph.dependencies,
        "channels": {name: _channel(channel, folder) for name, channel in graph.channels.items()},
        "agents": [_agent(agent) for agent in graph.agents],
        "edges": [list(edge) for edge in graph.edges],
        "orderings": [list(ordering) for ordering in graph.orderings],
        **required,
    }


def _channel(channel: Channel, folder: Path | None) -> dict[str, Any]:
    entry: dict[str, Any] = {"reducer": channel.reducer}
    if channel.function is not None:
        entry["reducer"], names = reference_to(channel, folder)
        type_, initial = annotated_defaults(channel.function)
        if channel.type != type_ or (channel.initial is EMPTY and initial is not EMPTY):
            entry["type"] = _spell(channel.type, names)
    elif channel.type != ANY:
        entry["type"] = _spell(channel.type, {})
    if not isinstance(channel.initial, Marker):
        entry["initial"] = to_json(channel.initial)
    return entry


def _spell(type_: Type, names: Mapping[str, Any]) -> str:
    """`str(type_)`, with the full name of each class that the reducer's module does not know by its short one."""
    hidden = {name: cls for name, cls in classes_in([type_], foreign=True).items() if names.get(name) is not cls}
    if not hidden:
        return str(type_)
    tree = ast.parse(str(type_), mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and (cls := hidden.get(node.id)) and cls.__module__ != "builtins":
            own = cls.__module__ == names.get("__name__")
            node.id = cls.__qualname__ if own else f"{cls.__module__}.{cls.__qualname__}"
    return ast.unparse(tree)


def _agent(agent: Agent) -> dict[str, Any]:
    parts = {
        "reads": list(agent.reads),
        "writes": [w.channel if w.opaque else {w.channel: to_json(w.value)} for w in agent.writes],
        "after": list(agent.after),
        "routes": {label: list(targets) for label, targets in agent.routes.items()},
    }
    cost = {} if agent.cost == 1 else {"cost": agent.cost}
    return {"name": agent.name, **{key: part for key, part in parts.items() if part}, **cost}
