"""The shape of a spec. Whether its names resolve and its literals fit is checked when the graph is built."""

from typing import Any, ClassVar, Literal

from pydantic import ConfigDict, Field, StrictBool, StrictInt

from lockstep_smt.load.requirements import RequirementSpec
from lockstep_smt.model.reducers import BUILT_IN
from lockstep_smt.support.validation import FileModel, Name, Text

VERSION = 1
MAX_AGENTS = 1_000_000

_DESCRIPTION = "A note for readers; it has no effect."
_WHEN = "When it happens, as in: state['n'] > 1 and not pick(1)."


def _without_default(schema: dict[str, Any]) -> None:
    del schema["default"]


class ChannelSpec(FileModel):
    """One key of the shared state."""

    superstep_keys: ClassVar = frozenset(
        {"starts", "held_type", "update_type", "guarded", "ephemeral", "takes_input", "outside", "keeps_ids"}
    )

    reducer: Name = Field(
        default="last",
        description="How a write is merged: a built-in reducer, file.py:function (relative to the spec) "
        "or module:function.",
        json_schema_extra={"anyOf": [{"enum": list(BUILT_IN)}, {"pattern": "^.+:.+$"}]},
    )
    type: Name | None = Field(default=None, description="The type of the values, in Python's spelling: list[str].")
    initial: Any = Field(
        default=None,
        description="The value before any write. Without it a plain channel is an unknown input, and others are empty.",
        json_schema_extra=_without_default,
    )
    description: Text | None = Field(default=None, description=_DESCRIPTION)
    starts: Literal["unknown", "empty"] | None = Field(
        default=None, description="Superstep, instead of initial: any value, or none until the first write."
    )
    held_type: Name | None = Field(default=None, description="Superstep: the type of the held value, if narrower.")
    update_type: Name | None = Field(default=None, description="Superstep: the type of a write, if narrower.")
    guarded: StrictBool = Field(default=True, description="Superstep: two plain writes in one step are an error.")
    ephemeral: StrictBool = Field(default=False, description="Superstep: a step that does not write it clears it.")
    takes_input: StrictBool = Field(default=False, description="Superstep: the graph's input may write it.")
    keeps_ids: StrictBool = Field(
        default=True, description="Superstep: false if add_messages drops ids, as with a format."
    )
    outside: StrictBool = Field(
        default=False, description="Superstep: it stands for an object outside the state, used only by accesses."
    )


class KeySpec(FileModel):
    """A key that is partly known."""

    parts: list[Text | None] = Field(
        default_factory=list, description="The pieces of its text, with null for any text. With none it is any key."
    )
    apart: Name | None = Field(
        default=None, description="In two tasks, keys with this label differ, or else hold equal values."
    )


class UpdateSpec(FileModel):
    """A write that is partly known, conditional, or an Overwrite."""

    channel: Name = Field(description="The channel that is written.")
    value: Name = Field(default="unknown()", description="Python-like text, as in: held + [unknown(str)].")
    when: Name | StrictBool = Field(default=True, description=_WHEN)
    overwrite: StrictBool = Field(default=False, description="It replaces the value and skips the reducer.")
    keys: list[Text | StrictInt | KeySpec] | None = Field(
        default=None, description="The value is a dict, and these are all the keys that it may have."
    )
    apart: Name | None = Field(default=None, description="Writes with this label, in two tasks, never conflict.")
    formula: Name | None = Field(default=None, description="The value, from the snapshot, as in: state['n'] + 1.")


class JumpSpec(FileModel):
    """Starts an agent in the next step."""

    to: Name = Field(description="The agent.")
    when: Name | StrictBool = Field(default=True, description=_WHEN)
    send: Literal["one", "many"] | None = Field(default=None, description="Send it one task, or one or more.")


class AccessSpec(FileModel):
    """A use of the object that a channel holds, which the tasks of a step share."""

    channel: Name = Field(description="The channel that holds the object.")
    kind: Literal["inspects", "changes", "adds", "reduces"] = Field(
        default="changes",
        description="It reads the object, mutates it, mutates it so that two adds commute, or has a router that runs "
        "an in-place reducer on it.",
    )
    path: list[Text | StrictInt | KeySpec] = Field(
        default_factory=list, description="The keys that lead to the part used."
    )
    when: Name | StrictBool = Field(default=True, description=_WHEN)
    lasting: StrictBool = Field(default=True, description="False for a copy that only this step's tasks share.")
    apart: Name | None = Field(default=None, description="Accesses with this label, in two tasks, never conflict.")
    subject: Name | None = Field(default=None, description="The object's name in reports.")


class WorkSpec(FileModel):
    """What agents and nodes have in common."""

    superstep_keys: ClassVar = frozenset(
        {"updates", "goto", "sends", "barriers", "defer", "completes", "accesses", "inner"}
        | {"unordered_reads", "key_order_reads", "nested_order_reads", "decides_on", "pauses_before", "pauses_after"}
        | {"in_call_order"}
    )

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
    updates: dict[Name, Name] | list[UpdateSpec] = Field(
        default_factory=list, description="Superstep: further writes, with values as Python-like text."
    )
    goto: list[Name | JumpSpec] = Field(default_factory=list, description="Superstep: the agents that it starts.")
    sends: list[Name] = Field(default_factory=list, description="Superstep: it sends each one or more tasks.")
    barriers: list[list[Name]] = Field(default_factory=list, description="Superstep: further barriers like after.")
    defer: StrictBool = Field(default=False, description="Superstep: it waits until nothing else is triggered.")
    completes: Name | StrictBool = Field(default=True, description="Superstep: when its edges and barriers fire.")
    unordered_reads: list[Name] = Field(
        default_factory=list, description="Superstep: the lists that it reads in ways that ignore their order."
    )
    key_order_reads: list[Name] = Field(
        default_factory=list,
        description="Superstep: the dicts and sets that it reads in ways that show their order.",
    )
    nested_order_reads: list[Name] = Field(
        default_factory=list, description="Superstep: the same, for dicts and sets inside the channel's value."
    )
    decides_on: list[Name] | None = Field(
        default=None, description="Superstep: the channels that can change its picks, its Sends or whether it raises."
    )
    pauses_before: StrictBool = Field(default=False, description="Superstep: a run can return before its step.")
    pauses_after: StrictBool = Field(default=False, description="Superstep: a run can return after its step.")
    in_call_order: StrictBool = Field(default=False, description="Superstep: its sent tasks merge in a fixed order.")
    accesses: list[AccessSpec] = Field(default_factory=list, description="Superstep: its uses of shared objects.")
    inner: list["Spec"] = Field(default_factory=list, description="Superstep: the graphs that it runs.")

    def model_post_init(self, _: Any, /) -> None:
        """Validation is one native call. Coming back to Python for each agent lets a time limit or Ctrl-C stop it."""


class AgentSpec(WorkSpec):
    """One unit of work, which reads and writes atomically."""

    name: Name = Field(description="A name that no other agent has.")


class NodeSpec(WorkSpec):
    """An agent in the graph form."""

    id: Name = Field(description="A name that no other node has.")


class Spec(FileModel):
    """A multi-agent graph for lockstep-smt: who reads and writes what, and in which order they may run."""

    model_config = ConfigDict(json_schema_extra={"oneOf": [{"required": ["agents"]}, {"required": ["nodes"]}]})
    superstep_keys: ClassVar = frozenset({"entry", "outputs", "assumptions", "turns"})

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
    requirements: list[RequirementSpec] = Field(default_factory=list, description="What to prove besides confluence.")
    entry: list[Name] | None = Field(default=None, description="Superstep: the agents of the first step.")
    outputs: list[Name] | None = Field(default=None, description="Superstep: the channels whose end values count.")
    turns: StrictBool = Field(default=False, description="Superstep: a later run starts from what the last one left.")
    assumptions: list[Text] = Field(default_factory=list, description="Superstep: what a proof of it rests on.")


def spec_schema() -> dict[str, Any]:
    """The JSON Schema of a spec."""
    schema = Spec.model_json_schema()
    # Specs nest, which makes pydantic move the top level into a definition. Editors read it from the top.
    top = schema["$defs"].pop("Spec")
    for work in ("AgentSpec", "NodeSpec"):
        schema["$defs"][work]["properties"]["inner"]["items"] = {"$ref": "#"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "$defs": schema["$defs"], **top}
