"""When two writes to an `add_messages` channel commute. A message template is a dict, with an "id" if it has one."""

from typing import Any

from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.messages import REMOVE_ALL
from lockstep_smt.model.templates import Hole, WriteBack, added_by


def _effects(write: Write) -> set[Any]:
    """Some of "write-back", "append" and "anything", and ("remove", id) for each message removed."""
    template = write.shape if write.opaque else write.value
    effects: set[Any] = set()
    if isinstance(template, WriteBack):
        effects, template = {"write-back"}, template.extra or []
    for message in template if isinstance(template, list) else [Hole()]:
        if isinstance(message, Hole):
            effects.add("anything")
        elif not isinstance(message, dict) or "id" not in message:
            effects.add("append")
        else:
            removes = message.get("role") == "remove" and message["id"] != REMOVE_ALL
            effects.add(("remove", message["id"]) if removes else "anything")
    return effects


def may_remove(write: Write) -> bool:
    return not _effects(write) <= {"write-back", "append"}


def may_raise(write: Write) -> bool:
    """Removing an id that is not held raises. Removing all does not."""
    messages = write.shape if write.opaque else write.value
    clears = isinstance(messages, list) and any(isinstance(m, dict) and m.get("id") == REMOVE_ALL for m in messages)
    return not clears and may_remove(write)


def names_an_id(channel: Channel, write: Write) -> bool:
    """Whether it is known to replace or remove a message, and so may erase what a race left."""
    messages = added_by(channel, write)
    return isinstance(messages, list) and any(isinstance(message, dict) and "id" in message for message in messages)


def messages_commute(first: Write, second: Write) -> bool:
    """Generated ids are ignored. An id that is removed is taken to be one that the snapshot has."""
    one, other = _effects(first), _effects(second)
    if not one or not other:
        return True
    if one == other == {"append"}:
        return not first.opaque and not second.opaque and bool(first.value == second.value)
    for these, those in ((one, other), (other, one)):
        if these == {"write-back"} and those <= {"write-back", "append"}:
            return True
        if all(isinstance(effect, tuple) for effect in these):
            known = not any(isinstance(effect[1], Hole) for effect in these | those if isinstance(effect, tuple))
            removals = [effect for effect in those if effect != "append"]
            if not removals or (known and these.isdisjoint(those) and all(isinstance(e, tuple) for e in removals)):
                return True
    return False
