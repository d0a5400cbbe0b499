"""The laws of LangGraph's `add_messages`. None holds for a message with no id, which gets a random one."""

import sys
from typing import Any, NamedTuple

from lockstep_smt.algebra.executor.stand_ins import merged_by_id
from lockstep_smt.algebra.laws import proving
from lockstep_smt.algebra.laws.claims import law_claim
from lockstep_smt.model.types import ANY, STR, ListOf, Record

CONDITION = "it holds for lists of messages with ids that are distinct within each list, and no chunks or removals"


class _Message(NamedTuple):
    id: str
    rest: Any


_MESSAGES = ListOf(Record(_Message, "namedtuple", (("id", STR), ("rest", ANY))))


def conditions_of(law: str, function: Any) -> tuple[str, ...]:
    """On such lists it is `merged_by_id`, and gives such a list."""
    if function is not getattr(sys.modules.get("langgraph.graph.message"), "add_messages", None):
        return ()
    claim = law_claim(law, merged_by_id, _MESSAGES, _MESSAGES) if law in ("associative", "idempotent") else None
    return (CONDITION,) if claim is not None and proving.prove(claim) is None else ()
