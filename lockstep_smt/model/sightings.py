"""What was seen in a graph's code that may be a state fault. No verdict rests on any of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from lockstep_smt.model.conditions import Condition

if TYPE_CHECKING:
    from lockstep_smt.model.graph import Location

SightingKind = Literal[
    # Of a node's result. The subject is a key that is no channel, or what is returned in place of an update.
    "stray key",
    "rejected result",
    # Of routes. The subject is a name that leads nowhere, or a Command's target. "declares" has its targets `among`.
    "stray route",
    "goto",
    "declares",
    # Of the state that it is given, by key: read, read where absence raises, and assigned but not returned.
    "gets",
    "needs",
    "assigns",
    # Of a write, by channel: a slice of it, a sum with it, a RemoveMessage, and a tool's write made from it.
    "trims",
    "adds to",
    "removes",
    "rewrites",
    # The channel is surely written one of several values, unless computing it raises.
    "sets",
    # The subject names an effect that a resume or a retry repeats.
    "repeats",
    "pauses",
    # A Command for the parent graph, with the keys of its update `among`.
    "leaves",
    # The node is a subgraph.
    "embeds",
    # Of the schema, by channel.
    "unused reducer",
    "unused default",
    "optional input",
    # Of the graph, by channel: some task changes its object in place.
    "mutated",
]


@dataclass(frozen=True, slots=True)
class Sighting:
    """`detail` and `among` mean what the rule that reads the kind says."""

    kind: SightingKind
    subject: str = ""
    when: Condition = True
    location: "Location | None" = None
    detail: str = ""
    among: tuple[str, ...] = ()
