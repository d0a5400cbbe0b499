"""Values that are partly known: ordinary lists, tuples and dicts with holes in them."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.keys import Key
from lockstep_smt.model.types import ANY, DictOf, Record, Type, members_of
from lockstep_smt.model.values import OPAQUE


@dataclass(frozen=True)
class Hole:
    """Any value of the type."""

    type: Type = ANY
    nonnegative: bool = False


def holes_in(template: Any) -> Iterator[Hole]:
    if isinstance(template, Hole):
        yield template
    elif type(template) in (list, tuple, dict):
        for part in template.values() if isinstance(template, dict) else template:
            yield from holes_in(part)


def filled(template: Any, fill: Callable[[Hole], Any]) -> Any:
    """The template with each hole replaced, in the order of `holes_in`."""
    if isinstance(template, Hole):
        return fill(template)
    if type(template) is dict:
        return {key: filled(part, fill) for key, part in template.items()}
    return type(template)(filled(part, fill) for part in template) if type(template) in (list, tuple) else template


@dataclass(frozen=True)
class WriteBack:
    """A whole write that sends the channel's own value back, with a list template appended or a dict merged in."""

    extra: Any = None


def written_back(held: Any, extra: Any) -> Any:
    if extra is None:
        return held
    return {**held, **extra} if isinstance(extra, dict) else held + extra


def template_of(channel: Channel, write: Write) -> Any:
    return write.value if not write.opaque else Hole(channel.written) if write.shape is OPAQUE else write.shape


def added_by(channel: Channel, write: Write) -> Any:
    """Its template, or of a write-back only what it adds."""
    return write.shape.extra if isinstance(write.shape, WriteBack) else template_of(channel, write)


def dict_type(channel: Channel, write: Write) -> DictOf | Record:
    """The most that is declared of a write that is known to be a dict."""
    declared = [write.shape.type] if isinstance(write.shape, Hole) else []
    members = (member for type_ in (*declared, channel.written, channel.type) for member in members_of(type_))
    kinds = (m for m in members if isinstance(m, Record) or (isinstance(m, DictOf) and m.value != ANY))
    return next(kinds, DictOf(ANY, ANY))


def keyed(channel: Channel, write: Write, choose: Callable[[Key], Hashable]) -> dict[Hashable, Hole]:
    """A template for a write with `keys`, which has one of each."""
    kind = dict_type(channel, write)
    keys = (choose(key) if isinstance(key, Key) else key for key in write.keys or ())
    if isinstance(kind, DictOf):
        return dict.fromkeys(keys, Hole(kind.value))
    return {key: Hole(next((type_ for name, type_ in kind.fields if name == key), ANY)) for key in keys}
