"""Requirements as users write them: in a spec, in pyproject.toml, or as an argument."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from lockstep_smt.model.graph import Graph
from lockstep_smt.model.requirements import Gate, Provenance, Requirement, Retention, Termination, kind_of
from lockstep_smt.support.misfits import Misfit
from lockstep_smt.support.validation import FileModel, Name, Text, suggest, validate

# The key that names each kind, with the keys that it needs and those that it allows.
_KEYS = {
    "gate": (("after",), ("route",)),
    "provenance": (("untrusted",), ("through",)),
    "retention": ((), ()),
    "termination": ((), ("recursion_limit",)),
}
_Count = Annotated[int, Field(strict=True, ge=1)]


class RequirementSpec(FileModel):
    """A property to prove besides confluence. It has one of the keys gate, provenance, retention and termination."""

    model_config = ConfigDict(
        json_schema_extra={"oneOf": [{"required": [kind, *needed]} for kind, (needed, _) in _KEYS.items()]}
    )

    gate: Name | None = Field(default=None, description="The agent that must not run too early.")
    after: Name | None = Field(default=None, description="Gate: the agent that must have run before it.")
    route: Name | None = Field(default=None, description="Gate: the route that it must have taken, or its target.")
    provenance: list[Name] | Name | None = Field(default=None, description="The channels or agents to protect.")
    untrusted: list[Name] | Name | None = Field(default=None, description="Provenance: untrusted channels or agents.")
    through: list[Name] | Name | None = Field(default=None, description="Provenance: agents whose output is trusted.")
    retention: Name | None = Field(default=None, description="The channel that must lose no write.")
    termination: dict[Name, _Count] | None = Field(
        default=None, description="Loop budgets: the most times that each of these agents runs."
    )
    recursion_limit: _Count | None = Field(default=None, description="Termination: a limit that must suffice.")
    description: Text | None = Field(default=None, description="A note for readers; it has no effect.")


def requirements_of(entries: Sequence[RequirementSpec | Mapping[str, Any]], graph: Graph) -> tuple[Requirement, ...]:
    found = []
    for index, entry in enumerate(entries):
        try:
            found.append(requirement_of(entry, graph))
        except Misfit as misfit:
            raise misfit.within("requirements", index) from None
    return tuple(found)


def requirement_of(written: RequirementSpec | Mapping[str, Any], graph: Graph) -> Requirement:
    """Raises Misfit unless it is well formed and its names are the graph's."""
    entry = validate(RequirementSpec, written)
    _check_keys(entry)
    agents = [agent.name for agent in graph.agents]
    if entry.gate is not None and entry.after is not None:
        _known(entry.gate, agents, "agent", "gate")
        _known(entry.after, agents, "agent", "after")
        _known(entry.route, _routes(graph, entry.after), "route", "route")
        return Gate(entry.gate, entry.after, entry.route)
    if entry.provenance is not None:
        return _provenance(entry, agents, [*graph.channels, *agents])
    if entry.retention is not None:
        return Retention(*_known(entry.retention, graph.channels, "channel", "retention"))
    for name in (budgets := entry.termination or {}):
        _known(name, list(_nested_agents(graph)), "agent", "termination")
    return Termination(budgets, entry.recursion_limit)


def _check_keys(entry: RequirementSpec) -> None:
    given = [key for key in RequirementSpec.model_fields if getattr(entry, key) is not None and key != "description"]
    kinds = [kind for kind in _KEYS if kind in given]
    if len(kinds) != 1:
        raise Misfit(f"a requirement has exactly one of the keys {', '.join(_KEYS)}")
    needed, allowed = _KEYS[kinds[0]]
    for key in needed:
        if key not in given:
            raise Misfit(f"the key {key!r} is missing")
    for key in given:
        if key not in (*kinds, *needed, *allowed):
            raise Misfit(f"this key does not go with {kinds[0]!r}", key)


def _provenance(entry: RequirementSpec, agents: Collection[str], places: Collection[str]) -> Provenance:
    roles = {
        "untrusted": _known(entry.untrusted, places, "channel or agent", "untrusted"),
        "provenance": _known(entry.provenance, places, "channel or agent", "provenance"),
        "through": _known(entry.through, agents, "agent", "through"),
    }
    seen: dict[str, str] = {}
    for key, names in roles.items():
        if not names and key != "through":
            raise Misfit("expected at least one channel or agent", key)
        for name in names:
            if seen.setdefault(name, key) != key:
                raise Misfit(f"{name!r} is under {seen[name]!r} too, and can have only one role", key)
    return Provenance(*roles.values())


def _known(names: Sequence[str] | str | None, among: Collection[str], noun: str, key: str) -> tuple[str, ...]:
    listed = [names] if isinstance(names, str) else names or []
    for name in listed:
        if name not in among:
            choices = f"; there are {', '.join(map(repr, among)) or 'none'}" if noun == "route" else ""
            raise Misfit(f"unknown {noun} {name!r}{suggest(name, among) or choices}", key)
    return tuple(dict.fromkeys(listed))


def _routes(graph: Graph, name: str) -> list[str]:
    agent = next(agent for agent in graph.agents if agent.name == name)
    targets = [*(target for own in agent.routes.values() for target in own), *(jump.target for jump in agent.jumps)]
    return list(dict.fromkeys([*agent.routes, *targets]))


def _nested_agents(graph: Graph) -> Iterator[str]:
    for agent in graph.agents:
        yield agent.name
        for inner in agent.inner:
            yield from _nested_agents(inner)


def requirement_entry(requirement: Requirement) -> dict[str, Any]:
    """The form that `requirement_of` reads."""
    subject: Any
    details: dict[str, Any] = {}
    match requirement:
        case Gate(subject, after, route):
            details = {"after": after, "route": route}
        case Provenance(untrusted, sinks, promoters):
            subject, details = list(sinks), {"untrusted": list(untrusted), "through": list(promoters)}
        case Retention(channel):
            subject = channel
        case Termination(budgets, limit):
            subject, details = dict(budgets), {"recursion_limit": limit}
    return {kind_of(requirement): subject} | {key: value for key, value in details.items() if value}
