"""Text: the methods of `str`, templates, conversions, and JSON."""

from __future__ import annotations

import _string  # type: ignore[import-not-found]
import contextlib
import re
import string
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.values import BOTTOM, NONE, Const, Value, constant, opaque
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.rules import Rule, needed, rule
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.python import attributes, conditions, containers, operators, subscripts
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.iteration import iterate, new_sequence
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.reading import inspect, term_of
from lockstep_smt.effects.python.subscripts import look_up_any

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_RETURNS = {
    **dict.fromkeys(("split", "rsplit", "splitlines", "partition", "rpartition"), "list[str]"),
    **dict.fromkeys(("count", "find", "rfind", "index", "rindex", "__len__"), "int"),
    **dict.fromkeys(("startswith", "endswith", "__contains__"), "bool"),
    "encode": "bytes",
}
_MOST_FOLDED = 16


def _folded(vm: Machine, receiver: Value, name: str, args: Args) -> Value | None:
    known = all(type(value.only) is Const for value in args.values()) and args.is_exact
    if not known or len(receiver.options) > _MOST_FOLDED or not all(type(atom) is Const for atom in receiver.atoms):
        return None
    if name in ("center", "ljust", "rjust", "zfill", "expandtabs") or name.startswith("__"):
        return None
    found = []
    for atom, guard in receiver.options:
        try:
            result = getattr(str, name)(
                atom[0], *(v.constant for v in args.positional), **{k: v.constant for k, v in args.keywords.items()}
            )
        except (TypeError, ValueError, LookupError):
            return None
        many = isinstance(result, list | tuple)
        if not many and not loaded.is_constant(result):
            return None
        found.append(
            vm.under(new_sequence(vm, type(result), *map(constant, result)) if many else constant(result), guard)
        )
    return vm.join(*found).on(inspect(vm, receiver, *args.values()).deps)


def _named_in(vm: Machine, mapping: Value, name: str) -> Value:
    active = any(subscripts.acts_on_lookup(vm, atom) for atom in mapping.atoms)
    return subscripts.get_item(vm, mapping, constant(name)) if active else lookup(vm, mapping, constant(name)).present


def _template(vm: Machine, template: str, args: Args) -> Value | None:
    """Only the fields that it names are read."""
    pieces, place = [], 0
    for literal, name, spec, conversion in string.Formatter().parse(template):
        pieces.append(constant(literal))
        if name is None:
            continue
        first, steps = _string.formatter_field_name_split(name)
        if first == "":
            first, place = place, place + 1
        if "{" in (spec or "") or (isinstance(first, int) and first >= len(args.positional)):
            return None
        value = args.positional[first] if isinstance(first, int) else args.keywords.get(first, BOTTOM).present
        if isinstance(first, str) and args.more_keywords.options:
            value = vm.join(value, _named_in(vm, args.more_keywords, first))
        for is_attribute, key in steps:
            value = (
                attributes.required(vm, value, key) if is_attribute else subscripts.get_item(vm, value, constant(key))
            )
        if not value.options:
            return BOTTOM
        pieces.append(
            operators.computed(vm, f"format {conversion}", str, value, constant(spec)) if spec or conversion else value
        )
    return operators.formatted(vm, pieces)


def _joined(vm: Machine, separator: Value, items: Value) -> Value:
    items = containers.sequence_of(vm, list, items)
    entries = None if vm.ended else iterate(vm, items).entries
    if entries is not None and len(entries) <= _MOST_FOLDED and not any(entry.may_be_absent for entry in entries):
        return operators.formatted(vm, [piece for entry in entries for piece in (separator, entry)][1:]).on(
            iterate(vm, items).shape
        )
    return BOTTOM if vm.ended else operators.computed(vm, "str.join", str, separator, items)


def method(vm: Machine, receiver: Value, name: str, args: Args) -> Value:
    if name == "join" and args.positional:
        return _joined(vm, receiver, args.positional[0])
    if name == "format_map":
        look_up_any(vm, *args.values())
    if name in ("format", "format_map") and type(receiver.constant) is str:
        fields = Args(more_keywords=args.positional[0]) if name == "format_map" and args.positional else args
        with contextlib.suppress(ValueError):
            if (filled := _template(vm, receiver.constant, fields)) is not None:
                return filled.on(receiver.deps)
    if (folded := _folded(vm, receiver, name, args)) is not None:
        return folded
    returns = _RETURNS.get(name, "bool" if name.startswith("is") else "str")
    return rows.pure(
        vm,
        Row("pure" if "index" in name or "format" in name else "formats", "", returns),
        f"str.{name}",
        receiver,
        args,
    )


def percent_formatted(vm: Machine, template: Value, values: Value) -> Value:
    text = template.constant if type(template.constant) is str else ""
    names, marks = re.findall(r"%\((\w+)\)", text), re.findall(r"%.", text.replace("%%", ""))
    if names and len(names) == len(marks):
        return operators.computed(
            vm, "str.mod", str, template, *(subscripts.get_item(vm, values, constant(n)) for n in names)
        )
    if (
        marks in (["%s"], ["%d"])
        and "%%" not in text
        and values.of_classes(*((str, int) if marks == ["%s"] else (int,)))
    ):
        before, after = text.split(marks[0])
        return operators.formatted(vm, [constant(before), values, constant(after)]).on(template.deps)
    look_up_any(vm, values)
    return operators.computed(vm, "str.mod", str, template, values)


@rule("builtins.str")
def _str(vm: Machine, args: Args) -> Value:
    return (
        operators.formatted(vm, args.positional)
        if len(args.values()) < 2
        else operators.computed(vm, "str.decode", str, *args.values())
    )


rule("string.templatelib.Template.__iter__")(
    lambda vm, args: containers.sequence_of(vm, list, lookup(vm, args.positional[0], constant("parts")).present)
)
rule("builtins.bool")(lambda vm, args: conditions.truth(vm, args.get(0) or NONE))


def _number(cls: type) -> Rule:
    def convert(vm: Machine, args: Args) -> Value:
        value = args.get(0) or constant(0)
        if value.of_classes(cls) and len(args.values()) < 2:
            return value
        if len(args.values()) < 2 and value.of_classes(bool, int) and all(type(atom) is Const for atom in value.atoms):
            return vm.mapped(value, lambda atom: Const(cls(atom[0]), cls))
        result = operators.computed(vm, f"builtins.{cls.__name__}", cls, *args.values())
        vm.may_fail(0 if value.of_classes(bool, int, float) else result.deps)
        return result

    return convert


rule("builtins.int")(_number(int))
rule("builtins.float")(_number(float))


@rule("json.dumps", flexible=True)
def dumps(vm: Machine, args: Args) -> Value:
    value, options = needed(args, 0, "obj"), args.dropping(1, "obj")
    hook = options.keywords.get("default", NONE)
    plain = "cls" not in options.keywords and all(ref.obj.real in (str, repr) for ref in hook.refs)
    if options.keywords.get("sort_keys", NONE).constant is not True or not plain or not args.is_exact:
        return rows.pure(vm, Row("formats", "", "str"), "json.dumps", None, args)
    seen = inspect(vm, value, *options.values(), mode="kept")
    # What `default` turns into text is not sorted.
    rest = (
        [
            obj
            for obj in seen.objects
            if obj.cls is not None and not loaded.is_subclass(obj.cls, dict, list, tuple, type)
        ]
        if hook.refs
        else []
    )
    deps = inspect(vm, value).deps if rest else seen.deps
    vm.may_raise(deps)
    return opaque(
        str,
        deps,
        terms.applied(vm.names, "json.sorted", terms.exact(term_of(vm, value)))
        if seen.stable and len(options.values()) == 1
        else None,
    )
