"""Find the rule or the row for a library's function, method or attribute. With neither, it is the fallback."""

from __future__ import annotations

import datetime
import functools
import inspect
import pathlib
import random
import re
import types as runtime
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.agents import deep_agents, functional, middleware, model_calls  # noqa: F401
from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import MISSING, Ref, Value, class_of_scalar, constant, reference
from lockstep_smt.effects.library import (  # noqa: F401  # They register their rules.
    built_graphs,
    concurrency,
    contexts,
    copies,
    displays,
    files,
    frames,
    groupings,
    langgraph_calls,
    local,
    mappings,
    objects,
    reductions,
    rows,
    runnable_methods,
    runnables,
    sequences,
    text,
    tools,
)
from lockstep_smt.effects.library.files import joined_path as joined_path
from lockstep_smt.effects.library.held_code import given_at_loading, run_held_code
from lockstep_smt.effects.library.row_limits import within_limits
from lockstep_smt.effects.library.rules import CLOSURE_RULES, FLEXIBLE, RULES
from lockstep_smt.effects.library.stateful import stateful
from lockstep_smt.effects.library.table import Row, path_of
from lockstep_smt.effects.library.text import percent_formatted as percent_formatted
from lockstep_smt.effects.python import changes, reading
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.attributes import Bound, bound
from lockstep_smt.effects.python.code import member
from lockstep_smt.effects.python.conditions import is_container, or_else
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import read
from lockstep_smt.load.stubs.stand_ins import stub_behind
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

# Its decorators mark a function as deprecated or as beta.
_WARNING_ONLY = "langchain_core._api"
_ON_PLAIN_DATA = {
    **dict.fromkeys(("pure", "formats"), rows.pure),
    "holds": rows.holds,
    "changes": rows.changes_first,
    "clock": rows.clock,
    "loads": files.loads,
}
_KINDS = {
    **{kind: within_limits(apply) for kind, apply in _ON_PLAIN_DATA.items()},
    "service": rows.service,
    "stateful": stateful,
    "local": local.local,
    "display": displays.display,
}
_ROUTES = ("langgraph.types.Command", "langgraph.types.Send")
_FORMATTING = ("format", "formatTime", "formatException", "formatStack", "formatMessage", "usesTime")
_TOOL = "langchain_core.tools.base.BaseTool"
_POOLS = ("multiprocessing", "concurrent", "joblib")
PURE_ROW = Row("pure", "")
_GRAPHS = re.compile("agent|graph|crew|swarm|supervisor", re.IGNORECASE)
_PLAIN_RUNNABLE = re.compile("(chain|client|llm|model|parser|prompt|retriever|search|tool)$|^llm", re.IGNORECASE)
VALUE_RETURNS = {
    "isoformat": "str",
    "strftime": "str",
    "timestamp": "float",
    "total_seconds": "float",
    "hex": "str",
    "hexdigest": "str",
    "group": "",
    "sub": "str",
    "subn": "tuple[str, int]",
    "findall": "list[Any]",
    "finditer": "iterator",
    "split": "list[str]",
    "decode": "str",
    **dict.fromkeys(("start", "end", "weekday", "isoweekday", "toordinal", "days", "seconds", "int"), "int"),
    **dict.fromkeys(("year", "month", "day", "hour", "minute", "second"), "int"),
    "search": "match",
    "match": "match",
    "fullmatch": "match",
    "bit_length": "int",
}


def may_be_a_graph(path: str) -> bool:
    """What loading could not compute has only its variable's name to go by."""
    if skipped := re.match(r"<(.*?) at ", path):
        return not _PLAIN_RUNNABLE.search(skipped[1])
    return not path.startswith("builtins.") and bool(_GRAPHS.search(path))


def _unlisted(vm: Machine, path: str, values: list[Value]) -> Value:
    line = f'"{path}" = "pure"'
    reason = f"`{path}` is in no table; if it is safe, add a line such as `{line}` under [tool.lockstep-smt.libraries]"
    if path.startswith(f"{loaded.path_of_class(Bound)}."):
        reason = f"`{path.rpartition('.')[2]}` is called on an attribute whose class is not known"
    if path.rpartition(".")[2] in runnables.RUNS and may_be_a_graph(path):
        vm.note("unknown", f"`{path}` may run a graph, which cannot be read")
    package = path.partition(".")[0]
    if package in _POOLS and rows.is_constructor(path):
        vm.note("unknown", f"`{path}` runs tasks, which are not followed")
    if package.lstrip("_") in ("weakref", "gc", "abc"):
        vm.note("changes unseen", f"what `{path}` does depends on, or shows in, objects that it is not given")
    return vm.fallback(reason, values, package).on(read(vm, Ref(displays.shown_by(vm, package)), ANY_KEY, "value"))


def _only_configures(vm: Machine, path: str, args: Args) -> bool:
    """Whether it makes a decorator that retries, or a setting for one, out of none of the project's code."""
    retries = re.match(r"tenacity\.(.*\.)?(retry|stop_|wait_)", path)
    return bool(retries) and not rows.callbacks_in(vm, reading.inspect(vm, *args.values(), mode="kept").objects)


def _by_row(vm: Machine, row: Row | None, path: str, receiver: Value | None, args: Args) -> Value:
    is_frame = row is None and path.partition(".")[0] in frames.PACKAGES
    if is_frame and receiver and (result := frames.method(vm, receiver, path.rpartition(".")[2], args)):
        return result
    if row is not None and row.kind == "wrapper" and _only_configures(vm, path, args):
        return reference(vm.world.named(path), reading.inspect(vm, *args.values()).deps)
    if row is None or row.kind not in _KINDS or not vm.table.covers(row, path):
        if receiver and any(loaded.is_a(ref.obj.cls, runnables.PROMPT) for ref in receiver.refs):
            # The fallback takes a prompt for a handle that nothing changes.
            changes.change(vm, receiver, "changes", doubt=f"`{path}` may change the prompt")
        return _unlisted(vm, path, [*([receiver] if receiver else []), *args.values()])
    if row.declared:
        vm.note("declared", f"`{row.pattern}` is {row.kind}")
    return _KINDS[row.kind](vm, row, path, receiver, args)


def _by_rule(vm: Machine, path: str, args: Args) -> Value:
    if not args.is_exact and RULES[path] not in FLEXIBLE:
        raise NotUnderstood(f"the arguments of `{path}` are not known")
    return RULES[path](vm, args)


def applied(vm: Machine, path: str, row: Row | None, receiver: Value | None, args: Args) -> Value:
    def usual() -> Value:
        if path in RULES:
            return _by_rule(vm, path, args.after(receiver) if receiver else args)
        return _by_row(vm, row, path, receiver, args)

    def guarded() -> Value:
        state = vm.state.copy()
        try:
            return usual()
        except NotUnderstood as problem:
            vm.state = state
            vm.note("unknown", str(problem)) if path in RULES and RULES[path].__module__ in _STEERING else None
            return vm.fallback(str(problem), [*([receiver] if receiver else []), *args.values()])

    return vm.host.call(vm, path, receiver, args, guarded)


# A call of one of their rules that is not understood may start tasks or steer the graph.
_STEERING = (built_graphs.__name__, concurrency.__name__, runnable_methods.__name__, langgraph_calls.__name__)


def is_read_from_source(vm: Machine, function: Any) -> bool:
    """A library's function that has a rule is not, even in a module that is followed."""
    return vm.table.is_followed(function) and (vm.table.is_users(function) or path_of(function) not in RULES)


def is_function(real: Any) -> bool:
    return inspect.isroutine(real) or isinstance(real, functools._lru_cache_wrapper)


def function(vm: Machine, callee: Value, args: Args) -> Value:
    obj = callee.refs[0].obj
    if obj.kind == "named":
        holder = reference(obj.parent, callee.deps) if obj.parent is not None else None
        if holder is not None and obj.key is not None:
            from lockstep_smt.effects.library.untyped import untyped_method

            return untyped_method(vm, holder, str(obj.key), args)
        row = vm.table.row(obj.path)
        if (
            len(args.positional) == 1
            and objects.is_function(args.positional[0])
            and row is not None
            and row.kind in ("wrapper", "display")
        ):
            return args.positional[0]
        own = callee if obj.site is not None or (row is not None and row.kind == "service") else None
        own = callee if (given_at_loading(vm, obj) and not vm.table.is_inert(obj)) or local.is_local(vm, obj) else own
        return applied(vm, obj.path, row, own, args)
    real = obj.real
    if isinstance(real, functools._lru_cache_wrapper):
        return objects.cached_call(vm, callee, args)
    if hasattr(real, "__wrapped__") and getattr(real, "__globals__", {}).get("__name__", "").startswith(_WARNING_ONLY):
        return vm.call(vm.world.adopt(real.__wrapped__), args)
    if (path := path_of(real)) in CLOSURE_RULES:
        return CLOSURE_RULES[path](vm, real, args)
    row = vm.table.row(path)
    if vm.table.wraps_users(real) and not vm.table.is_users(real):
        inner = vm.world.adopt(real.__wrapped__)
        if path in RULES:
            return RULES[path](vm, args.after(callee))
        return (
            objects.retried(vm, inner, args).on(run_held_code(vm, callee, vm.join(*args.values())))
            if row is not None and row.kind == "wrapper"
            else _unlisted(vm, path, [inner, *args.values()])
        )
    return applied(vm, path, row, None, args)


def construct(vm: Machine, cls: Any, args: Args) -> Value:
    path = loaded.path_of_class(cls)
    if path not in RULES and vm.table.is_record(cls):
        method(vm, instance := vm.new(cls), cls, (member(cls, "__init__") or (object,))[0], "__init__", args)
        return instance
    if path not in RULES and (made := runnable_methods.constructed(vm, cls, args)) is not None:
        return made
    if loaded.is_subclass(cls, BaseException) and path not in RULES:
        return vm.new(Exception, Cell(rest=vm.join(*args.values())))
    return applied(vm, path, vm.table.row_of_class(cls), None, args)


def class_method(vm: Machine, receiver: Value, cls: Any, base: type | None, name: str, args: Args) -> Value:
    """A library's method that is called on a class: a class method, or else one that is given its instance."""
    held = vars(base)[name] if base else None
    path = f"{loaded.path_of_class(base or type(cls))}.{name}"
    if (
        name == "__new__"
        and base is object
        and args.positional
        and isinstance(made := getattr(args.positional[0].only, "obj", receiver.refs[0].obj).real, type)
    ):
        return vm.new(made)
    if isinstance(held, classmethod | staticmethod | runtime.ClassMethodDescriptorType) or base is None:
        if (made := runnable_methods.constructed(vm, cls, args, name)) is not None:
            return made
        own = f"{loaded.path_of_class(cls)}.{name}"
        return applied(
            vm, path, vm.table.row(own) or vm.table.row_of_class(cls), receiver if path in RULES else None, args
        )
    if not args.positional:
        return _unlisted(vm, path, args.values())
    instance, rest = args.positional[0], args.dropping(1)
    return method(vm, instance, cls, base, name, rest) if instance.refs else scalar_method(vm, instance, name, rest)


def _family(cls: Any, name: str) -> str | None:
    """The nearest class with a rule for the method."""
    paths = (f"{loaded.path_of_class(base)}.{name}" for base in cls.__mro__[:-1])
    return next((path for path in paths if path in RULES), None)


def method(vm: Machine, receiver: Value, cls: Any, base: type | None, name: str, args: Args) -> Value:
    """`base` is the library's class that defines it, if any does."""
    obj = receiver.refs[0].obj if receiver.refs else None
    if obj is None:
        return scalar_method(vm, receiver, name, args)
    if obj.kind == "live" and obj.real is random._inst:
        return applied(vm, f"random.{name}", vm.table.row(f"random.{name}"), None, args)
    if (ran := runnable_methods.method(vm, receiver, name, args)) is not None:
        return ran
    held = vars(base).get(name) if obj.kind == "live" and base is not None else None
    if type(held) is runtime.FunctionType and middleware.is_stock_hook(vm, hook := runtime.MethodType(held, obj.real)):
        return middleware.run_hook(vm, hook, args)
    own = f"{loaded.path_of_class(base or cls)}.{name}"
    plain = (
        base is None
        or base.__module__ in ("builtins", "collections", "collections.abc")
        or cls.__module__.startswith("lockstep_smt.")
    )
    if (
        own in RULES
        or (own := (_family(cls, name) if plain or loaded.is_a(cls, *_RULED_FAMILIES) else None) or own) in RULES
    ):
        return applied(vm, own, None, receiver, args)
    if name == "__init__" and (
        vm.table.is_record(base) or loaded.is_model(cls) or stub_behind(cls) or vm.table.row_of_class(cls)
    ):
        if (row := vm.table.row_of_class(cls)) is not None and row.kind == "local":
            local.local(vm, row, f"{row.pattern}.{cls.__name__}", receiver, args)
        return objects.initialise(vm, receiver, cls, args)
    if base is None and obj in vm.world.watched and is_container(obj):
        return vm.host.call(vm, own, receiver, args, lambda: _unlisted(vm, own, [receiver, *args.values()]))
    if base is None and (vm.table.is_record(cls) or is_container(obj)):
        # What `vars` gave stands for the object itself.
        return (
            applied(vm, f"builtins.dict.{name}", None, receiver, args)
            if f"builtins.dict.{name}" in RULES and not is_container(obj)
            else _missing(vm, receiver, name, args)
        )
    stub = stub_behind(cls)
    path = f"{repr(stub).replace('()', '')}.{name}" if stub is not None else own
    row = (
        vm.table.row(path)
        if (base is not None and not loaded.is_subclass(base, object))
        or ((listed := vm.table.row(path)) and listed.pattern == path)
        else None
    )
    row = row or vm.table.row_of_class(cls)
    if row is not None and row.kind == "stateful" and vm.table.only_reads(f"{loaded.path_of_class(cls)}.{name}"):
        path = f"{loaded.path_of_class(cls)}.{name}"
    if path in ("random.Random.shuffle",):
        stateful(vm, Row("stateful", path), path, receiver, Args())
        return applied(vm, path, vm.table.row(path), None, args)
    if loaded.is_a(cls, "logging.Handler", "logging.Formatter") and name in _FORMATTING:
        return applied(vm, path, Row("formats", "", "str"), None, args)
    if row is not None and row.kind in ("service", "display") and vm.table.is_users(cls) and name != "__init__":
        return _unlisted(vm, path, [receiver, *args.values()])
    return applied(vm, path, row, receiver, args)


_RULED_FAMILIES = (
    "langgraph.store.base.BaseStore",
    "asyncio.events.AbstractEventLoop",
    "concurrent.futures._base.Executor",
    "langchain_core.messages.base.BaseMessage",
)


def _missing(vm: Machine, receiver: Value, name: str, args: Args) -> Value:
    """It raises, unless code that is not understood has put something there."""
    found = lookup(vm, receiver, constant(name)).present if not is_container(receiver.refs[0].obj) else MISSING.present
    return vm.call(found, args) if found.options else vm.fail()


def scalar_method(vm: Machine, receiver: Value, name: str, args: Args) -> Value:
    cls: Any = class_of_scalar(receiver.atoms[0])
    if cls is pathlib.Path:
        return applied(vm, f"pathlib.Path.{name}", None, receiver, args)
    if issubclass(cls, str) and hasattr(str, name):
        return vm.host.call(vm, f"builtins.str.{name}", receiver, args, lambda: text.method(vm, receiver, name, args))
    if cls in (int, float) and frames.is_of_a_frame(name):
        # Arithmetic with a value of no declared type is taken for a number, but may have given a new frame.
        return rows.pure(vm, PURE_ROW, f"frame.{name}", None, args.after(receiver))
    if not hasattr(cls, name) and cls is not object:
        if cls is str and hasattr(list, name) and name != "copy":
            # A message's content is read as text, but may be a list of blocks.
            routes = any(loaded.is_a(obj.cls, *_ROUTES) for obj in reading.inspect(vm, *args.values()).objects)
            vm.note("unknown" if routes else "changes unseen", f"it calls `{name}` on what was taken for text")
        return rows.pure(vm, PURE_ROW, name, receiver, args) if cls is str else vm.fail()
    path = f"{cls.__module__}.{cls.__name__}.{name}"
    return applied(vm, path, PURE_ROW._replace(returns=VALUE_RETURNS.get(name, "")), receiver, args)


def scalar_attribute(vm: Machine, owner: Value, name: str) -> Value:
    cls: Any = class_of_scalar(owner.atoms[0])
    if name == "__class__":
        return vm.world.adopt(cls)
    if callable(getattr(cls, name, None)):
        return bound(vm, owner, name)
    if not hasattr(cls, name):
        is_frame = cls in (int, float) and name in ("iloc", "loc")
        return vm.join(MISSING, vm.answer(deps=owner.deps, path=rows.PURE)) if is_frame else MISSING
    if cls is pathlib.Path:
        return files.path_attribute(vm, owner, name)
    return rows.pure(vm, Row("formats", "", VALUE_RETURNS.get(name, "")), f"{cls.__name__}.{name}", owner, Args())


def library_attribute(vm: Machine, owner: Value, name: str) -> Value:
    obj = owner.refs[0].obj
    if obj.kind == "wild":
        owner = owner.on(local.looked_into(vm, owner))
        return vm.join(*(owner.on(read(vm, ref, ANY_KEY, "value")) for ref in owner.refs), MISSING)
    if obj.kind == "named":
        part = vm.names.obj(
            ("part", obj, name), "named", path=f"{obj.path}.{name}", parent=obj, key=name, site=obj.site, name=obj.name
        )
        deep = len(obj.path.split(".")) > 12
        owner = owner.on(local.touch_outside(vm, obj.path, 0, changing=False)) if local.is_local(vm, obj) else owner
        return or_else(
            vm,
            lookup(vm, owner, constant(name)) if name in vm.open(obj)[1].fields else MISSING,
            lambda: reference(obj if deep else part, owner.deps | read(vm, owner.refs[0], ANY_KEY, "value")),
        )
    if obj in vm.world.watched:
        return lookup(vm, owner, constant(name))
    if loaded.is_message(obj.cls) or (loaded.is_model(obj.cls) and vm.table.is_record(obj.cls)):
        apply = rows.pure if name == "text" else rows.holds
        return apply(vm, Row("formats", "", "str" if name == "text" else ""), f"attribute.{name}", owner, Args())
    row = vm.table.row_of_class(obj.cls)
    path = f"{loaded.path_of_class(obj.cls)}.{name}"
    if row is not None and row.kind in ("service", "display", "stateful", "local"):
        part = vm.names.obj(
            ("part", obj, name),
            "named",
            path=f"{row.pattern}.{name}",
            parent=obj if row.kind == "stateful" else None,
            site=obj.site,
            name=obj.name,
        )
        return reference(part, owner.deps | read(vm, owner.refs[0], ANY_KEY, "value"))
    if name in runnables.RUNS[:7] and runnables.is_runnable(vm, obj):
        return bound(vm, owner, name)
    if name in ("args", "tool_call_schema") and obj.kind == "live" and loaded.is_a(obj.cls, _TOOL):
        schema = vm.world.given((obj, name), types.ANY, None, f"{obj.name}.{name}", rows.PURE)
        return schema.on(owner.deps | read(vm, owner.refs[0], "args_schema", "value"))
    if name == "tools_by_name" and runnables.is_runnable(vm, obj):
        return vm.attribute(owner, "_tools_by_name")
    return (
        MISSING
        if member(obj.cls, name) is None and not hasattr(obj.cls, "__getattr__")
        else _unlisted(vm, path, [owner])
    )


def is_runnable(vm: Machine, left: Value, right: Value) -> bool:
    return any(runnables.is_runnable(vm, ref.obj) for ref in (*left.refs, *right.refs))


def operator(vm: Machine, name: str, left: Value, right: Value) -> Value:
    if name == "or" and is_runnable(vm, left, right):
        return runnables.chain(vm, left, right)
    objects_ = [ref.obj for ref in (*left.refs, *right.refs)]
    if all(
        vm.table.is_inert(obj) or isinstance(obj.real, type) or is_container(obj) or loaded.is_message(obj.cls)
        for obj in objects_
    ):
        values, seen = rows.looked_at(vm, given(left, right))
        return (
            rows.holding(vm, values, seen)
            if any(map(is_container, objects_))
            else vm.join(*(v.where(lambda a: type(a) is Ref) for v in values), vm.answer(path=rows.PURE)).on(seen.deps)
        )
    wild = next((obj for obj in objects_ if obj.kind == "wild"), None)
    if wild is not None:
        # An operator leaves its operands as they are; an augmented assignment is a call of its own.
        return vm.join(
            reference(wild), *(side.where(lambda a: type(a) is Ref and a.obj.kind != "wild") for side in (left, right))
        ).on(reading.inspect(vm, left, right).deps)
    return vm.fallback(f"`{name}` of these objects is not understood", [left, right])


def value_result(vm: Machine, name: str, left: Value, right: Value) -> Value:
    moments = (kind for kind in ("datetime", "date") if left.of_classes(getattr(datetime, kind)))
    returns = next(moments, "") if name in ("add", "sub") and right.of_classes(datetime.timedelta) else ""
    return rows.pure(vm, PURE_ROW._replace(returns=returns), f"operator.{name}", left, given(right))
