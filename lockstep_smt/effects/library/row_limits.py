"""A row speaks of plain data. This is what its call also does to streams, iterators, settings and its own receiver."""

from __future__ import annotations

import inspect as signatures
import io
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import BOTTOM, Ref, Value, opaque, reference
from lockstep_smt.effects.library import files, rows
from lockstep_smt.effects.library.held_code import run_held_code
from lockstep_smt.effects.library.rules import RULES
from lockstep_smt.effects.library.table import Row, path_of
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect, read
from lockstep_smt.effects.python.subscripts import look_up_any

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

Apply = Callable[["Machine", Row, str, Value | None, Args], Value]
# No call can change what the rows of these packages do.
_WITHOUT_SETTINGS = (
    "builtins", "untyped", "ast", "datetime", "itertools", "json", "jsonschema", "math", "re", "uuid",
    "langchain_core", "pydantic",
)  # fmt: skip
_READING = re.compile(
    r"a?(split|get|find|select|render|encode|decode|count|load|lazy_load|(create|transform)_documents|polarity_scores"
    r"|localize|utcoffset|copy|model_dump|to|is\w*|groups?|groupdict|start|end|span|str[fp]time|total_seconds|text"
    r"|json|dict|(hex)?digest|\w*ratio|__(iter|len|str|repr|getitem|contains)__)(_\w+)?$"
)
_HARMLESS = (
    *(f"builtins.{name}" for name in ("len", "max", "min", "sum", "sorted", "any", "all")),
    *(f"_operator.{name}" for name in ("add", "sub", "mul", "or_", "and_", "xor", "concat", "eq", "lt", "gt")),
)


def _may_change_its_arguments(vm: Machine, obj: Obj) -> bool:
    """Of a built-in function that a library is given to call."""
    if obj.kind != "live" or not (signatures.isbuiltin(obj.real) or signatures.ismethoddescriptor(obj.real)):
        return False
    path, row = path_of(obj.real), vm.table.row(path_of(obj.real))
    return not (path in _HARMLESS or path.startswith("builtins.str.") or (row and row.kind in ("pure", "formats")))


def _is_used_up(vm: Machine, obj: Obj) -> bool:
    row = vm.table.row(obj.path) if obj.kind == "named" else vm.table.row_of_class(obj.cls)
    is_stream = obj.kind == "live" and issubclass(obj.cls, io.IOBase | Iterator)
    return is_stream or (row is not None and row.kind == "stateful" and obj.kind != "given")


def use_streams(vm: Machine, args: Args, writes: bool) -> int:
    """A call may read or write each file, buffer and iterator that it is given."""
    deps = 0
    for own, ref in ((value.deps, ref) for value in args.values() for ref in value.refs):
        stream = reference(ref.obj, own)
        if ref.obj.cls is files.File:
            text = [opaque(str, inspect(vm, *args.values()).deps)] * writes
            deps |= vm.sometimes(lambda: vm.call_method(stream, "write" if writes else "read", given(*text))).deps  # noqa: B023
        elif _is_used_up(vm, ref.obj):
            state, doubt = rows.state_of(stream), "a library may read or write a stream that it is given"
            changes.change(vm, state.on(inspect(vm, *args.values()).deps), "changes", doubt=doubt)
            deps |= read(vm, state.refs[0], ANY_KEY, "value", doubt=doubt)
            if ref.obj.kind == "live" and isinstance(ref.obj.real, io.TextIOWrapper | io.BufferedIOBase | io.RawIOBase):
                deps |= vm.fallback(doubt, []).deps
    return deps


def _called_for_effect(vm: Machine, path: str, receiver: Value | None, args: Args) -> None:
    """A call whose result is dropped either checks its arguments or changes something."""
    deps, doubt = inspect(vm, *args.values()).deps, f"the result of `{path}` is not used, so it may change something"

    def edit(_: Obj, cell: Cell) -> Cell:
        return cell._replace(rest=vm.join(cell.rest, *args.values()), shape=cell.shape | deps)

    if path.endswith((".pretty_print", ".validate")):
        return
    if receiver is not None:
        changes.change(vm, receiver.on(deps), "changes", edit, tuple(args.values()), doubt=doubt)
    elif (package := path.partition(".")[0]) not in _WITHOUT_SETTINGS:
        changes.change(vm, reference(vm.world.state_of(package), deps), "changes", doubt=doubt)


def _is_shared(vm: Machine, obj: Obj) -> bool:
    alone = vm.is_private(obj) and vm.strand is None and not vm.state.live
    return obj.kind in ("live", "named") or (obj.kind == "given" and obj.path == rows.PURE and not alone)


def _use_loaded(vm: Machine, path: str, receiver: Value) -> int:
    """A method of an object that tasks share may change it, unless it is known only to read."""
    shared = rows.state_of(receiver).where(lambda atom: type(atom) is Ref and _is_shared(vm, atom.obj))
    deps, doubt = 0, f"`{path}` may change its object"
    if not _READING.match(path.rpartition(".")[2]):
        changes.change(vm, shared, "changes", doubt=doubt)
    for ref in shared.refs:
        deps |= read(vm, ref, ANY_KEY, "value", doubt=doubt)
    return deps


def within_limits(apply: Apply) -> Apply:
    def checked(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
        if row.declared:
            return apply(vm, row, path, receiver, args)
        if any(_may_change_its_arguments(vm, ref.obj) for value in args.values() for ref in value.refs):
            raise NotUnderstood(f"`{path}` is given a function that may change its arguments")
        deps = use_streams(vm, args, writes=row.kind == "formats")
        if row.kind == "pure":
            look_up_any(vm, *args.values())
        if receiver:
            deps |= run_held_code(vm, receiver, vm.join(*args.values())) | _use_loaded(vm, path, receiver)
        if vm.node is vm.dropped and row.kind not in ("changes", "clock") and not vm.ended:
            _called_for_effect(vm, path, receiver, args)
        if (package := path.partition(".")[0]) not in _WITHOUT_SETTINGS:
            deps |= read(vm, Ref(vm.world.state_of(package)), ANY_KEY, "value")
        result = BOTTOM if vm.ended else apply(vm, row, path, receiver, args).on(deps)
        return RULES["builtins.iter"](vm, given(result)) if row.returns == "iterator" and result.options else result

    return checked
