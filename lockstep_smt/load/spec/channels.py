"""Work out a declared channel's reducer, type and initial value."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lockstep_smt.load.spec.references import load_reducer
from lockstep_smt.load.spec.schema import ChannelSpec
from lockstep_smt.model.graph import Channel
from lockstep_smt.model.reducers import BUILT_IN, CUSTOM
from lockstep_smt.model.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    STR,
    DictOf,
    ListOf,
    Scalar,
    SetOf,
    TupleOf,
    Type,
    one_of,
)
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.notation.annotations import parameter_types, parse_type
from lockstep_smt.notation.literals import from_json
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.misfits import Misfit, Place, describe


def build_channel(
    name: str, declared: ChannelSpec, literals: Sequence[tuple[Any, Place]], folder: Path
) -> tuple[Channel, Mapping[str, Any]]:
    """The channel, and the names that its types can use.

    `literals` are the values written to it, each with its place, if its type depends on them.
    """
    reducer, function = declared.reducer, None
    builtin = BUILT_IN.get(reducer, CUSTOM)
    names: Mapping[str, Any] = {}
    if reducer not in BUILT_IN:
        try:
            function, names = load_reducer(reducer, folder)
        except InputError as error:
            raise Misfit(str(error), "channels", name, "reducer") from None

    def read_type(key: str) -> Type:
        try:
            return parse_type(getattr(declared, key), names)
        except InputError as error:
            raise Misfit(str(error), "channels", name, key) from None

    if declared.type is not None:
        type_ = read_type("type")
        if needed := unmet_need(reducer, type_):
            raise Misfit(f"the reducer {reducer!r} needs {needed}, not {type_}", "channels", name, "type")
        initial = _empty_value(type_)
    elif function is not None:
        type_, initial = annotated_defaults(function)
    else:
        type_ = builtin.type or _type_of_literals(name, reducer, literals)
        initial = _empty_value(type_)
    channel = Channel(name, reducer, type_, initial if builtin.initial is None else builtin.initial, function)
    if function is not None and len({*(parameters := parameter_types(function)), None}) == 3:
        fits = declared.type is None or one_of(*filter(None, parameters)) == type_
        channel = dataclasses.replace(channel, held_type=parameters[0], update_type=parameters[1]) if fits else channel
    channel = dataclasses.replace(
        channel,
        held_type=read_type("held_type") if declared.held_type else channel.held_type,
        update_type=read_type("update_type") if declared.update_type else channel.update_type,
        guarded=declared.guarded,
        ephemeral=declared.ephemeral,
        takes_input=declared.takes_input,
        outside=declared.outside,
        keeps_ids=declared.keeps_ids or not builtin.by_id,
    )
    if "initial" in declared.model_fields_set:
        if declared.starts:
            raise Misfit("a channel has 'initial' or 'starts', not both", "channels", name)
        initial = convert_literal(declared.initial, channel, ("channels", name, "initial"))
    else:
        initial = {"unknown": OPAQUE, "empty": EMPTY, None: channel.initial}[declared.starts]
    return dataclasses.replace(channel, initial=initial), names


def convert_literal(value: Any, channel: Channel, place: Place) -> Any:
    single = channel.builtin.by_id and isinstance(value, str | dict)
    try:
        return from_json([value] if single else value, channel.type)
    except Misfit as misfit:
        cause = f"does not fit the channel {channel.name!r} ({channel.reducer}): {misfit}"
        raise Misfit(cause, *place, *misfit.place[single:]) from None


def annotated_defaults(function: Callable[[Any, Any], Any]) -> tuple[Type, Any]:
    """The type and initial value of a channel that declares only its custom reducer."""
    types = [type_ for type_ in parameter_types(function) if type_ is not None] or [ANY]
    # The first parameter is the held value: `(list[str], str)` starts from a list.
    return one_of(*types), _empty_value(types[0])


def _empty_value(type_: Type) -> Any:
    return type_.cls() if isinstance(type_, Scalar | ListOf | SetOf | DictOf) else EMPTY


def unmet_need(reducer: str, type_: Type) -> str | None:
    """What a built-in reducer needs of its type, if this type is not that."""
    need = BUILT_IN.get(reducer, CUSTOM).need
    return need.words if need and not need.is_met_by(type_) else None


def _type_of_literals(name: str, reducer: str, literals: Sequence[tuple[Any, Place]]) -> Type:
    values = [value for value, _ in literals]
    if BUILT_IN[reducer].sums:
        return FLOAT if any(isinstance(value, float) for value in values) else INT
    if (type_ := _common_ordered_type(values)) is not None:
        return type_
    # Bisect for the first literal that leaves no common type.
    good, bad = 0, len(values)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if _common_ordered_type(values[:middle]) is None else (middle, bad)
    value, place = literals[good]
    others = f" with the {_common_ordered_type(values[:good])} values before it" if good else ""
    raise Misfit(f"does not fit the channel {name!r} ({reducer}): {describe(value)} cannot be compared{others}", *place)


def _common_ordered_type(values: Sequence[Any]) -> Type | None:
    classes = set(map(type, values))
    for type_, allowed in ((INT, {int}), (FLOAT, {int, float}), (STR, {str}), (BOOL, {bool})):
        if classes <= allowed:
            return type_
    if not classes <= {list, tuple}:
        return None
    if (item := _common_ordered_type([part for value in values for part in value])) is not None:
        return ListOf(item)
    if len(set(map(len, values))) > 1 or len(values[0]) == 1:
        return None
    columns = [_common_ordered_type(column) for column in zip(*values, strict=True)]
    return None if None in columns else TupleOf(tuple(column for column in columns if column is not None))
