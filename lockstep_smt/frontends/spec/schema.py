"""The shape of a spec. Whether its names resolve and its literals fit is checked when the graph is built."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from lockstep_smt.frontends.validation import FileModel, Name, Text
from lockstep_smt.model.graph import BUILT_IN_REDUCERS

VERSION = 1
MAX_AGENTS = 1_000_000

_DESCRIPTION = "A note for readers; it has no effect."


def _without_default(schema: dict[str, Any]) -> None:
    del schema["default"]


class ChannelSpec(FileModel):
    """One key of the shared state."""

    reducer: Name = Field(
        default="last",
        description="How a write is merged: a built-in reducer, file.py:function (relative to the spec) "
        "or module:function.",
        json_schema_extra={"anyOf": [{"enum": list(BUILT_IN_REDUCERS)}, {"pattern": "^.+:.+$"}]},
    )
    type: Name | None = Field(default=None, description="The type of the values, in Python's spelling: list[str].")
    initial: Any = Field(
        default=None,
        description="The value before any write. Without it a plain channel is an unknown input, and others are empty.",
        json_schema_extra=_without_default,
    )
    description: Text | None = Field(default=None, description=_DESCRIPTION)


class WorkSpec(FileModel):
    """What agents and nodes have in common."""

    reads: list[Name] = Field(default_factory=list, description="The channels that it reads.")
    writes: dict[Name, Any] | list[Name | dict[Name, Any] | tuple[Name, Any]] = Field(
        default_factory=list,
        description="{channel: value} writes that literal. In a list, a bare channel name writes an unknown "
        "function of what was read.",
    )
    after: list[Name] = Field(default_factory=list, description="The agents that it comes after.")
    routes: dict[Name, list[Name] | Name] = Field(
        default_factory=dict, description="Its routes by label, each with its targets. It takes exactly one."
    )
    cost: float = Field(
        default=1, strict=True, ge=0, allow_inf_nan=False, description="How long it takes, in any one unit."
    )
    description: Text | None = Field(default=None, description=_DESCRIPTION)


class AgentSpec(WorkSpec):
    """One unit of work, which reads and writes atomically."""

    name: Name = Field(description="A name that no other agent has.")


class NodeSpec(WorkSpec):
    """An agent in the graph form."""

    id: Name = Field(description="A name that no other node has.")


class Spec(FileModel):
    """A multi-agent graph for lockstep-smt: who reads and writes what, and in which order they may run."""

    model_config = ConfigDict(json_schema_extra={"oneOf": [{"required": ["agents"]}, {"required": ["nodes"]}]})

    json_schema: Text | None = Field(default=None, alias="$schema", description="For editors; it is never fetched.")
    version: Literal[1] = Field(default=1, description="The version of this format.")
    name: Text | None = Field(default=None, description="The name in reports; by default that of the file.")
    description: Text | None = Field(default=None, description=_DESCRIPTION)
    semantics: Literal["interleaving", "superstep"] = Field(
        default="interleaving", description="Agents run one at a time in any allowed order, or in LangGraph's steps."
    )
    dependencies: Literal["derived", "explicit"] = Field(
        default="derived", description="Whether a reader also waits for the writers of what it reads."
    )
    channels: dict[Name, ChannelSpec] = Field(
        default_factory=dict, description="Channels by name. One that is not listed is plain: the last write wins."
    )
    agents: list[AgentSpec] | None = Field(default=None, description="The agents.")
    nodes: list[NodeSpec] | None = Field(
        default=None, description="The graph form, instead of agents. Its edges may name START and END."
    )
    edges: list[tuple[Name, Name]] = Field(default_factory=list, description="[a, b] says that b is after a.")
    orderings: list[tuple[Name, Name]] = Field(
        default_factory=list, description="[a, b] puts a before b without changing who runs. Fixes go here."
    )


def spec_schema() -> dict[str, Any]:
    """The JSON Schema of a spec."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Spec.model_json_schema()}
