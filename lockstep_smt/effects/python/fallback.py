"""The one way out for whatever is not understood: it may read and change all that it can reach, and return anything.

Code of the project's within its reach may be called, from any number of threads at once. What comes back is a wild
object, which stands for any of those objects and for new ones. Every event here carries the reason as its doubt, so
it can make a verdict `unknown` but never `divergent`.
"""

from __future__ import annotations

import contextlib
import os
import types as runtime
from collections.abc import Coroutine, Hashable, Iterator, Sequence
from inspect import getattr_static
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import Log, record
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import BOTTOM, Ref, Value, opaque, plain_ref, reference
from lockstep_smt.effects.domain.world import FILES, STORE, VALUE
from lockstep_smt.effects.python import changes, classes, state_uses, tasks, variables
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.attributes import Bound, bound, class_variable, is_namespace
from lockstep_smt.effects.python.code import own_members, user_method
from lockstep_smt.effects.python.iteration import elements, new_sequence
from lockstep_smt.effects.python.loops import repeat
from lockstep_smt.effects.python.reading import CHANGED, GATHERING, inspect, note_wild_use, read
from lockstep_smt.load.reach import is_runner, names_in

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

ROUTES = "<routes>"
_IMMUTABLE = (tuple, frozenset, runtime.MethodType, runtime.FunctionType, Bound)
_CALLABLE = (runtime.FunctionType, runtime.MethodType, Bound)
# Through these, code can start tasks or steer a graph. `eval` and its like can reach any of them.
_POWERFUL = (
    "asyncio",
    "threading",
    "_thread",
    "concurrent",
    "multiprocessing",
    "anyio",
    "trio",
    "langgraph",
    "importlib",
)
_MOST_WORK_ON_CALLBACKS = 5_000
_CONSTRUCTING = ("__init__", "__new__", "__post_init__", "model_post_init")
_REFLECTIVE = ("eval", "exec", "compile", "__import__", "globals")


@contextlib.contextmanager
def doubting(vm: Machine, reason: str) -> Iterator[None]:
    """What happens in the block may not happen at all."""
    outer, vm.log = vm.log, Log()
    try:
        yield
    finally:
        inner, vm.log = vm.log, outer
        inner.notes = {
            note: held for note, held in inner.notes.items() if note.kind not in state_uses.KINDS - {"looks"}
        }
        events, inner.events = inner.events, {}
        for event, (guard, deps) in events.items():
            record(inner.events, event._replace(doubt=event.doubt or reason), vm.guards, guard, deps)
        outer.absorb(inner, vm.guards)


def reason_of(obj: Obj) -> str:
    return str(obj.real)


def may_route(vm: Machine, obj: Obj) -> bool:
    """Whether the wild object may be a Command or a Send."""
    return ROUTES in vm.open(obj)[1].fields


class _Havoc:
    def __init__(self, vm: Machine, reason: str, wild: Value) -> None:
        self.vm, self.reason, self.wild = vm, reason, wild
        self.seen: dict[Obj, None] = {}
        # What earlier uses have reached, and need not be gone through again.
        self.known: set[Obj] = set()
        self.callbacks: list[Value] = []
        self.methods: dict[Obj, tuple[Any, str]] = {}
        self._unread: set[int] = set()
        self.deps, self.routes, self.has_functions = 0, False, False

    def change(self, obj: Obj) -> None:
        vm, wild = self.vm, self.wild

        def edit(_: Obj, cell: Cell) -> Cell:
            loose = changes.loosened(vm, cell)
            fields = {
                key: vm.join(value.present if obj.kind == "variable" else value, wild)
                for key, value in loose.fields.items()
            }
            return loose._replace(
                fields=fields, rest=vm.join(cell.rest, wild), keys=vm.join(cell.keys, wild), repeats=True
            )

        changes.change(vm, reference(obj, self.deps), "changes", edit, (wild,), doubt=self.reason)
        self.deps |= read(vm, Ref(obj), ANY_KEY, "value")

    def reach(self, value: Value) -> None:
        vm = self.vm
        vm.escape(value)
        pending = [vm.resolve(ref.obj) for ref in value.refs]
        for obj in pending:
            if obj not in self.seen and obj not in self.known:
                self.seen[obj] = None
                pending += self._visit(obj)

    def _visit(self, obj: Obj) -> list[Obj]:
        vm = self.vm
        vm.open(obj)
        if (
            obj.cls in _CALLABLE
            and (obj.kind == "made" or obj.cls is not runtime.FunctionType or vm.table.wraps_users(obj.real))
        ) or obj.cls is Coroutine:
            self.callbacks.append(reference(obj))
            self.has_functions = True
            return []
        if is_namespace(obj):
            if isinstance(obj.real, type) and vm.table.is_users(obj.real):
                self._visit_class(obj)
            self.routes |= loaded.is_a(obj.real, "langgraph.types.Command", "langgraph.types.Send")
            return []
        if obj.kind == "live" and is_runner(obj.real):
            self.callbacks.append(vm.attribute(reference(obj), "invoke").present)
            return []
        from lockstep_smt.effects.library.held_code import given_at_loading, held_by

        if vm.table.is_inert(obj):
            return [held.refs[0].obj for held in held_by(vm, obj)]
        if loaded.is_a(obj.cls, "langgraph.store.base.BaseStore"):
            return [vm.world.kept(STORE)]
        self.routes |= loaded.is_a(obj.cls, "langgraph.types.Command", "langgraph.types.Send") or (
            obj.kind == "wild" and may_route(vm, obj)
        )
        if obj.cls is Iterator:
            self.callbacks.append(reference(obj))
        if obj.kind != "variable":
            for name in _methods_of(vm, obj.cls):
                self.callbacks.append(method := bound(vm, reference(obj), name))
                self.methods[method.refs[0].obj] = obj.cls, name
            for getter in _wrapped_members(vm, obj.cls, property):
                parts = {"__func__": vm.world.adopt(getter.fget), "__self__": reference(obj)}
                self.callbacks.append(method := vm.new(runtime.MethodType, Cell(dict(parts.items()))))
                self.methods[method.refs[0].obj] = obj.cls, getter.fget.__name__
        if obj.cls not in _IMMUTABLE:
            self.change(obj)
        return [*(part for _, part in vm.world.parts(obj)), *(held.refs[0].obj for held in given_at_loading(vm, obj))]

    def _visit_class(self, obj: Obj) -> None:
        """It may be called or derived from, and so may its class methods be called."""
        vm, cls = self.vm, obj.real
        own = _functions_of(vm, cls)
        self.callbacks += [reference(obj)] * bool(own or classes.runs_code(vm, cls))
        if not (classes.runs_code(vm, cls) or any(user_method(vm, cls, name) for name in _CONSTRUCTING)):
            # Making one runs nothing of the project's, so it makes no difference which thread does.
            self.methods[obj] = cls, ""
        for method in _wrapped_members(vm, cls, (classmethod, staticmethod)):
            self.callbacks.append(vm.world.adopt(method.__func__))

    def unread(self, function: Any, seen: set[int]) -> None:
        """All that a function's code names, when what it does with them cannot be followed."""
        vm = self.vm
        if id(function) in seen:
            return
        seen.add(id(function))
        names, namespace = list(dict.fromkeys(names_in(function.__code__))), function.__globals__
        spaces = [
            namespace,
            *(
                vars(held)
                for name in names
                if isinstance(held := namespace.get(name), runtime.ModuleType) and vm.table.is_users(held)
            ),
        ]
        holders = [variables.global_cell(vm, space, name) for space in spaces for name in names if name in space]
        holders += [
            reference(vm.world.variable(held, name, _contents(held)))
            for name, held in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        ]
        for holder in holders:
            [held] = holder.refs[0].obj.real or [None]
            home = (
                held.__name__
                if isinstance(held, runtime.ModuleType)
                else getattr(held, "__module__", None)
                if callable(held)
                else ""
            )
            self._check_power(str(home))
            fixed = isinstance(held, runtime.ModuleType | type | runtime.FunctionType)
            self.reach(vm.open(holder.refs[0].obj)[1].fields[VALUE] if fixed else holder)
            for name in names if isinstance(held, type) and vm.table.is_users(held) else ():
                self.reach(
                    class_variable(vm, held, name)
                    if name in vars(held) and not callable(getattr(held, name, None))
                    else BOTTOM
                )
        for name in names:
            self._check_power("importlib" if name in _REFLECTIVE else name)
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self.reach(vm.world.adopt(default))

    def _check_power(self, module: str) -> None:
        if module.partition(".")[0] in _POWERFUL:
            self.routes = True
            self.vm.note("unknown", f"{self.reason}, and it may start tasks or steer the graph")

    def keep(self) -> None:
        held = self.vm.join(*(reference(each) for each in self.seen if each.kind != "variable"))
        self.vm.world.put(self.wild.refs[0].obj, Cell({ROUTES: opaque(bool)} if self.routes else {}, rest=held))

    def call_back(self) -> None:
        """Adds each that it calls to the machine's `calling_back`."""
        vm = self.vm

        def call_all(_: object) -> None:
            while not vm.is_skimming and (
                fresh := {k: c for k, c in self._keyed_callbacks() if k not in vm.calling_back}
            ):
                vm.calling_back.update(fresh)
                for callback in fresh.values():
                    spent, before = vm.spent_calling_back, vm.work
                    results = self._call(callback)
                    vm.spent_calling_back = spent + vm.work - before
                    self.deps |= inspect(vm, results, mode="kept").deps
                    self.reach(results)

        if self.has_functions and self.wild.refs[0].obj.path:
            vm.note("unknown", f"{self.reason}. It is given a function, which it may run in threads of its own")
            # Reading them would not change that, unless a declaration or an import makes the note count for less.
            self.callbacks *= GATHERING not in vm.marks
        if self.callbacks and vm.is_exhausted:
            vm.note("unknown", self.reason)
        elif self.callbacks:
            tasks.together(vm, call_all)

    def _call(self, callback: Value) -> Value:
        """Functions may be run from several threads, beside each other. An object is only asked one thing at a time."""
        vm, results = self.vm, new_sequence(self.vm, list)
        is_method = callback.refs[0].obj in self.methods
        code = self._code_behind(callback) if vm.spent_calling_back > _MOST_WORK_ON_CALLBACKS else None
        if code is not None and is_method:
            return self._without_reading(code, self._unread)

        def run() -> Value:
            # What a method has named has not yet been changed from several threads.
            return self._run(callback) if code is None else self._without_reading(code, set())

        def once() -> None:
            if (result := run() if is_method else tasks.run_child(vm, [callback], run, thread=True)[1]).options:
                changes.append(vm, results, result)

        repeat(vm, once)
        return elements(vm, results)[0]

    def _run(self, callback: Value) -> Value:
        vm = self.vm
        if callback.refs[0].obj.cls not in (Coroutine, Iterator):
            callback = vm.call(callback, Args(more=self.wild, more_keywords=self.wild))
        result = tasks.awaited(vm, callback)
        lazy = result.where(lambda atom: type(atom) is Ref and atom.obj.cls is Iterator)
        items = elements(vm, lazy)[0] if lazy.options else BOTTOM
        return BOTTOM if vm.ended else vm.join(result, items)

    def _code_behind(self, callback: Value) -> list[Any] | None:
        """The project's functions that calling it runs first, if they are loaded ones."""
        vm, obj = self.vm, callback.refs[0].obj
        if obj in self.methods and obj.kind == "made":
            cls, name = self.methods[obj]
            method = getattr(held := getattr_static(cls, name, None), "fget", held)
            return [method] if vm.table.is_users(method) else None
        real = obj.real if obj.kind == "live" else None
        if isinstance(real, type):
            return _functions_of(vm, real)
        if type(real) is runtime.MethodType and type(real.__func__) is runtime.FunctionType:
            self.reach(vm.world.adopt(real.__self__))
            real = real.__func__
        return [real] if type(real) is runtime.FunctionType and vm.table.is_users(real) else None

    def _without_reading(self, functions: Sequence[Any], seen: set[int]) -> Value:
        """Reading every function within reach takes long, and seldom helps. They may change all that they name."""
        inner = _Havoc(self.vm, self.reason, self.wild)
        for function in functions:
            inner.unread(function, seen)
        for each in inner.callbacks:
            more = inner._code_behind(each)
            self.callbacks += [each] * (more is None)
            for function in more or ():
                inner.unread(function, seen)
        self.seen |= inner.seen
        self.deps, self.routes = self.deps | inner.deps, self.routes or inner.routes
        return self.wild.on(self.deps)

    def _keyed_callbacks(self) -> list[tuple[Hashable, Value]]:
        def key_of(obj: Obj) -> Hashable:
            if obj.kind != "made" or (obj.cls is not Bound and obj not in self.methods):
                return obj
            return tuple(tuple(map(plain_ref, held.atoms)) for held in self.vm.open(obj)[1].fields.values())

        return [(key_of(callback.refs[0].obj), callback) for callback in self.callbacks if callback.refs]


def _contents(cell: Any) -> tuple[Any, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


def _functions_of(vm: Machine, cls: type) -> list[Any]:
    held = (getattr(each, "__func__", each) for _, each in own_members(vm, cls))
    return [each for each in held if type(each) is runtime.FunctionType and vm.table.is_users(each)]


def _wrapped_members(vm: Machine, cls: Any, kinds: type | tuple[type, ...]) -> list[Any]:
    """Its members of these kinds around functions that the project wrote."""
    around = (held for _, held in own_members(vm, cls) if isinstance(held, kinds))
    return [held for held in around if vm.table.is_users(getattr(held, "fget", None) or getattr(held, "__func__", 0))]


def _methods_of(vm: Machine, cls: Any) -> list[str]:
    """Those that the project wrote, apart from the constructor."""
    own = own_members(vm, cls)
    written = (name for name, held in own if type(held) is runtime.FunctionType and vm.table.wraps_users(held))
    return [name for name in dict.fromkeys(written) if name not in ("__init__", "__post_init__")]


def fallback(vm: Machine, reason: str, reached: Sequence[Value], package: str = "", unread: bool = False) -> Value:
    """`package` is the library that is called, which may keep state of its own. With `unread`, the first of `reached`
    is code of the project's that could not be followed.
    """
    # One for each reason, or using what it returns would make new ones without end.
    site = vm.names.site(vm.task, ("wild", reason), line=vm.line)
    wild = reference(obj := vm.names.obj(("wild", site), "wild", site=site, real=reason, path=package))
    havoc, puts_off = _Havoc(vm, reason, wild), GATHERING in vm.marks and not unread
    vm.log.tied, vm.log.of_task = vm.log.tied or not puts_off, True
    if puts_off:
        havoc.known = {ref.obj for ref in vm.open(obj)[1].rest.refs}
        note_wild_use(vm, obj, CHANGED)
    with doubting(vm, reason):
        seen = inspect(vm, *reached, mode="kept")
        havoc.deps = seen.deps | seen.order | vm.open(obj)[1].shape * puts_off
        if unread:
            _unread(vm, havoc, reached[0])
        for value in reached[unread:]:
            havoc.reach(value)
        if package:
            havoc.change(vm.world.state_of(package))
        _change_the_outside(vm, havoc)
        if not puts_off:
            called = set(vm.calling_back)
            try:
                havoc.call_back()
            finally:
                vm.calling_back = called
    havoc.keep()
    vm.may_raise(havoc.deps)
    return wild.on(havoc.deps)


def wreak_through(vm: Machine, wild: Obj) -> int:
    """Do to all that the wild object stands for what was put off. Says what that depends on."""
    havoc = _Havoc(vm, reason_of(wild), reference(wild))
    with doubting(vm, havoc.reason):
        seen = inspect(vm, havoc.wild, mode="kept", through_wild=True)
        havoc.deps = seen.deps | seen.order
        havoc.reach(vm.open(wild)[1].rest)
        havoc.call_back()
        _change_the_outside(vm, havoc)
    havoc.keep()
    return havoc.deps


def _change_the_outside(vm: Machine, havoc: _Havoc) -> None:
    for outside in (vm.world.kept(FILES), vm.world.adopt(os.environ).refs[0].obj):
        changes.change(vm, reference(outside, havoc.deps), "changes", doubt=havoc.reason)
        havoc.deps |= read(vm, Ref(outside), ANY_KEY, "value")


def _unread(vm: Machine, havoc: _Havoc, function: Value) -> None:
    vm.escape(function)
    for obj in (vm.resolve(ref.obj) for ref in function.refs):
        if obj.kind == "live" and obj.cls is runtime.FunctionType and vm.table.is_followed(obj.real):
            havoc.seen[obj] = None
            havoc.unread(obj.real, set())
        elif obj.kind == "live" and isinstance(obj.real, type):
            for held in (
                held for base in obj.real.__mro__ if vm.table.is_users(base) for held in _functions_of(vm, base)
            ):
                havoc.unread(held, set())
        else:
            # A closure or a library's rule: what its code would have reached is not known.
            havoc.routes = True
            vm.note("unknown", havoc.reason)
            for _, part in vm.world.parts(obj) if not is_namespace(obj) else ():
                havoc.reach(reference(part))
