"""Loggers and displays. What they show races with nothing, unless it goes to something that the program can read."""

from __future__ import annotations

import contextlib
import gc
import io
import logging
import queue
import sys
import types as runtime
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import NONE, Ref, Value, constant, opaque, reference
from lockstep_smt.effects.domain.world import LOGS
from lockstep_smt.effects.library import files, rows
from lockstep_smt.effects.library.row_limits import use_streams
from lockstep_smt.effects.library.rules import RULES, needed, rule
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.reading import inspect, read
from lockstep_smt.load.python.surroundings import warning_hooks

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_MOST_OBJECTS = 20_000
_BUFFERS = (io.StringIO, io.BytesIO, queue.Queue, queue.SimpleQueue)
_LEVELS = ("debug", "info", "warning", "error", "exception", "critical", "log")
_LOGGING_HOOKS = ("handle", "emit", "filter", "format")


def _outlets(vm: Machine, roots: list[Any]) -> Iterator[Any]:
    """The project's code, and the buffers and files, among all that a display's objects hold."""
    seen, pending = {id(root) for root in roots}, list(roots)
    for thing in pending:
        function = thing.__func__ if type(thing) is runtime.MethodType else thing
        if type(function) is runtime.FunctionType:
            yield from [thing] if vm.table.wraps_users(function) else ()
            continue
        collects = isinstance(thing, runtime.BuiltinMethodType) and isinstance(thing.__self__, list | dict | set)
        if collects or vm.table.is_users(type(thing)) or isinstance(thing, (*_BUFFERS, logging.FileHandler)):
            yield thing
        elif isinstance(thing, logging.Handler) and isinstance(getattr(thing, "buffer", None), list):
            yield thing.buffer.append  # type: ignore[attr-defined]
        if (
            isinstance(thing, type | runtime.ModuleType | logging.LogRecord | io.IOBase | runtime.FrameType)
            or len(seen) > _MOST_OBJECTS
        ):
            continue
        if not vm.table.is_users(type(thing)) or isinstance(thing, logging.Handler | logging.Logger):
            fresh = {id(part): part for part in gc.get_referents(thing) if id(part) not in seen and gc.is_tracked(part)}
            seen.update(fresh)
            pending += fresh.values()


def _outlets_of(vm: Machine, package: str, receiver: Value | None) -> list[Any]:
    roots = [ref.obj.real for ref in (receiver.refs if receiver else ()) if ref.obj.kind == "live"]
    if package == "logging":
        loggers = [
            logging.root,
            *(each for each in logging.root.manager.loggerDict.values() if isinstance(each, logging.Logger)),
        ]
        named = all(isinstance(root, logging.Logger) for root in roots) and roots
        chain = [each for root in roots for each in _with_parents(root)] if named else loggers
        roots = [logging.getLogRecordFactory(), *(part for each in chain for part in (*each.handlers, *each.filters))]
    elif package.lstrip("_") == "warnings":
        roots = [warnings.showwarning, warnings.formatwarning, *warning_hooks]
    elif package == "structlog" and (config := sys.modules.get("structlog._config")) is not None:
        roots.append(vars(config).get("_CONFIG"))
    if (key := tuple(map(id, roots))) not in vm.outlets:
        vm.outlets[key] = list(_outlets(vm, roots))
    return vm.outlets[key]


def _with_parents(logger: logging.Logger | None) -> list[logging.Logger]:
    return [] if logger is None else [logger, *_with_parents(logger.parent)]


def _send_to(vm: Machine, outlet: Any, deps: int) -> None:
    value, hooks = (
        vm.world.adopt(outlet, type(outlet).__name__),
        [name for name in _LOGGING_HOOKS if user_method(vm, type(outlet), name)],
    )
    if isinstance(outlet, logging.FileHandler):
        files.writing(vm, constant(outlet.baseFilename), "appends", opaque(str, deps), holder=LOGS)
    for name in hooks if isinstance(outlet, logging.Handler | logging.Filter | logging.Formatter) else ():
        vm.call_method(value, name, given(vm.answer(deps=deps, path=rows.PURE)))
    if isinstance(outlet, _BUFFERS):
        changes.change(vm, value.on(deps), "changes")
    elif isinstance(outlet, runtime.FunctionType | runtime.MethodType | runtime.BuiltinMethodType):
        vm.call(value, given(vm.answer(deps=deps, path=rows.PURE)))
    elif not isinstance(outlet, logging.Handler | logging.Filter | logging.Formatter):
        vm.fallback(f"what is shown goes to a `{type(outlet).__name__}`, which is not followed", [value.on(deps)])


def _is_an_outlet(vm: Machine, obj: Obj) -> bool:
    row = vm.table.row(obj.path) if obj.kind == "named" else vm.table.row_of_class(obj.cls)
    return obj.cls is files.File or (
        row is not None and (row.kind == "stateful" or (row.kind == "display" and vm.table.is_users(obj.cls)))
    )


def shown_by(vm: Machine, package: str) -> Obj:
    return vm.world.named(f"<shown by {package}>", f"what {package} records")


def display(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    """All that one library shows is one object. Whatever it returns is a reading of that."""
    values = [rows.consumed(vm, value) for value in args.values()]
    seen, package, name = inspect(vm, *values), path.partition(".")[0], path.rpartition(".")[2]
    direct = [ref.obj for value in values for ref in value.refs]
    if name.startswith("add") or name in ("basicConfig", "configure") or rows.is_constructor(path):
        if rows.callbacks_in(vm, seen.objects) or any(_is_an_outlet(vm, obj) for obj in direct):
            vm.note("unknown", f"`{path}` makes what is shown from then on go to something of the project's")
    elif name not in ("getLogger", "isEnabledFor", "setLevel", "getChild"):
        use_streams(vm, args, writes=True)
        for outlet in _outlets_of(vm, package, receiver):
            vm.sometimes(lambda: _send_to(vm, outlet, seen.deps))  # noqa: B023
    reason = f"what `{path}` returns may depend on what other tasks show or record"
    changes.change(vm, reference(shown := shown_by(vm, package), seen.deps), "changes", doubt=reason)
    if package in ("logging", "loguru") and name in _LEVELS:
        return NONE
    handle = vm.world.named(row.pattern if "*" not in row.pattern else path)
    return reference(handle, read(vm, Ref(shown), ANY_KEY, "value") | seen.deps)


@rule("builtins.print", flexible=True)
def _print(vm: Machine, args: Args) -> Value:
    shown = opaque(str, inspect(vm, *args.dropping(0, "file").values()).deps)
    vm.call_method(
        args.keywords.get("file", NONE).where(lambda a: type(a) is Ref)
        if "file" in args.keywords and args.keywords["file"].refs
        else reference(vm.world.named("sys.stdout")),
        "write",
        given(shown),
    )
    return NONE


@rule("contextlib.{redirect_stdout,redirect_stderr}")
def _redirect(vm: Machine, args: Args) -> Value:
    """The target gets what every task prints meanwhile."""
    changes.change(vm, reference(shown := shown_by(vm, "sys")), "changes")
    target, catching = needed(args, 0, "new_target"), vm.catching
    # A buffer takes any text, so no handler depends on what was shown.
    vm.catching &= not all(ref.obj.path == "_io.StringIO" for ref in target.refs)
    try:
        vm.call_method(target, "write", given(opaque(str, read(vm, Ref(shown), ANY_KEY, "value"))))
    finally:
        vm.catching = catching
    return vm.new(contextlib.nullcontext, Cell({0: target}))


@rule("tqdm.{tqdm,std.tqdm,auto.tqdm,notebook.tqdm}", "rich.progress.track", flexible=True)
def _progress(vm: Machine, args: Args) -> Value:
    """Around an iterable, it gives the same items."""
    items = args.get(0, "iterable")
    return reference(vm.world.named("tqdm")) if items is None else RULES["builtins.iter"](vm, given(items))
