"""The values that node inference adds to the symbolic executor's: what is known of things that it cannot compute."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from lockstep_smt.model import types
from lockstep_smt.model.graph import Location
from lockstep_smt.model.types import ANY, Type
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic.callables import DictView, Method, Partial
from lockstep_smt.symbolic.values import Const, Items, Ref, Sym, Table, Value, children, is_set

# In place of a channel: an object that several Sends give to their tasks.
PAYLOAD = "<payload>"
# In place of a method's name: the value may be any of the project's callables.
COMPUTED = "<computed>"


@dataclass(frozen=True)
class Alias:
    """The value "is" the object at this path in a channel, is some object "in" it, or is a copy that "holds" its parts.

    A `loose` alias came through a Send, where each task may well have been given a part of its own.
    """

    channel: str
    path: tuple[str | int, ...] = ()
    mode: Literal["is", "in", "holds"] = "is"
    loose: bool = False


@dataclass(frozen=True)
class Lost:
    """Why the project's own code could not be followed."""

    reason: str
    location: Location | None


@dataclass(frozen=True)
class Origin:
    """Where a value's text may come from, for the audit: a channel or a model. For the others see `key_order`.

    `trail` has the lines that it has passed, and `safe_for` the kinds of sink that it has been escaped for.
    """

    source: Literal["state", "model", "key order", "shows the order", "breaks ties"]
    name: str
    trail: tuple[Location | None, ...] = field(default=(), compare=False)
    safe_for: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Unknown(Value):
    """`subject` is (channel, expression) if the value is a pure function of that channel in the snapshot.

    `echo` is (channel, extra) if it is that channel's value with a list appended or a dict merged in. A `fresh` value
    comes from a library. `method` is (receiver, name) if it may be a bound method.
    """

    type: Type = ANY
    aliases: tuple[Alias, ...] = ()
    subject: tuple[str, str] | None = None
    echo: tuple[str, Value | None] | None = None
    nonnegative: bool = False
    lost: Lost | None = None
    fresh: bool = False
    method: tuple[Value, str] | None = None
    origins: tuple[Origin, ...] = ()


@dataclass(frozen=True, eq=False)
class Many(Value):
    """A list or set in which each entry occurs if its guard holds, once or more."""

    entries: tuple[tuple[Term, Value], ...]
    cls: type = list


@dataclass(frozen=True, eq=False)
class Open(Value):
    """A dict with these entries and others. `rest` stands for the others' values, and may have replaced these."""

    known: Table
    rest: Unknown


@dataclass(frozen=True, eq=False)
class Made(Value):
    """A Command, Send, Overwrite or message. `older` has the objects in a Send that are from before its loop."""

    kind: str
    fields: dict[str, Value]
    location: Location | None = None
    older: frozenset[Ref] = frozenset()


VAGUE = (Unknown, Many, Open, Made)


def parts_of(value: Value) -> Iterator[Value]:
    """The value and everything inside it, once each: alternatives share most of their parts."""
    seen: dict[int, Value] = {}
    pending = [value]
    while pending:
        part = pending.pop()
        if id(part) not in seen:
            seen[id(part)] = part
            yield part
            pending += reversed(_inside(part))


def _inside(value: Value) -> list[Value]:
    match value:
        case Unknown() | Const():
            return []
        case Ref():
            return [value.data]
        case Many(entries):
            return [item for _, item in entries]
        case Open(known, rest):
            return [known, rest]
        case Made(_, fields):
            return list(fields.values())
        case DictView(target) | Method(target):
            return [target]
        case Partial(function, arguments, keywords):
            return [function, *arguments, *keywords.values()]
    return children(value)


def among(real: object, functions: Iterable[object]) -> bool:
    """By identity, since a user's object may define `==`."""
    return any(real is function for function in functions)


def is_plain(type_: Type) -> bool:
    """Whether its values are immutable, so that sharing them is harmless."""
    return all(isinstance(member, types.Scalar | types.Choice) for member in types.members_of(type_))


def without_none(type_: Type) -> Type:
    members = [member for member in types.members_of(type_) if member != types.NONE]
    return types.one_of(*members) if members else type_


def derived(type_: Type, *sources: Value, mode: Literal["in", "holds"] = "holds") -> Unknown:
    """A value made from these, which may share objects with them and is as doubtful as they are."""
    unknowns = [part for source in sources for part in parts_of(source) if isinstance(part, Unknown)]
    aliases = dict.fromkeys(replace(alias, mode=mode) for part in unknowns for alias in part.aliases)
    lost = next((part.lost for part in unknowns if part.lost), None)
    flat = mode == "holds" and isinstance(type_, types.ListOf | types.SetOf) and is_plain(type_.item)
    fresh = any(part.fresh for part in unknowns) and all(part.fresh or is_plain(part.type) for part in unknowns)
    return Unknown(
        type_, () if flat or is_plain(type_) else tuple(aliases), lost=lost, fresh=fresh, origins=origins_of(*unknowns)
    )


def origins_of(*values: Value) -> tuple[Origin, ...]:
    parts = (part for value in values for part in ([value] if isinstance(value, Unknown) else parts_of(value)))
    return tuple(dict.fromkeys(origin for part in parts if isinstance(part, Unknown) for origin in part.origins))


def type_of(data: Value) -> Type:
    match data:
        case Unknown(type_):
            return type_
        case Sym(cls):
            return types.Scalar(cls)
        case Const(raw) if type(raw) in (bool, int, float, str):
            return types.Scalar(type(raw))
        case Table() if is_set(data):
            return types.SetOf(ANY)
        case Many(_, cls) if cls is set:
            return types.SetOf(ANY)
        case Items(_, cls) | Many(_, cls):
            return types.ListOf(ANY, list if cls is list else tuple)
        case Table() | Open():
            return types.DictOf(ANY, ANY)
    return ANY


def part_type(type_: Type, key: object = None, by_iteration: bool = False) -> Type:
    """The type of an item or attribute."""
    match without_none(type_):
        case types.ListOf(item) | types.SetOf(item):
            return item
        case types.DictOf(keys, values):
            return keys if by_iteration else values
        case types.Record(_, _, fields) if not by_iteration:
            return dict(fields).get(key, ANY) if isinstance(key, str) else ANY
        case types.TupleOf(items) if isinstance(key, int) and 0 <= key < len(items):
            return items[key]
        case types.Scalar(cls) if cls is str:
            return types.STR
    return ANY
