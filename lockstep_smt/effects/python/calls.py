"""What calling a value does, by the kind of thing that it is."""

from __future__ import annotations

import functools
import types as runtime
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import BOTTOM, Ref, Value, constant, reference
from lockstep_smt.effects.python import classes, functions, summaries
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.attributes import Bound
from lockstep_smt.effects.python.code import Code
from lockstep_smt.effects.python.conditions import or_default
from lockstep_smt.effects.python.iteration import iterate
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.machine import NotUnderstood

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


def _partial(vm: Machine, function: Value, args: Args) -> Value:
    first, named = iterate(vm, field(vm, function, "args"), True).entries, field(vm, function, "keywords")
    _, cell = vm.open(named.refs[0].obj)
    if first is None or not cell.is_closed or len(named.refs) > 1:
        raise NotUnderstood("the arguments of a partial function are not known")
    keywords = {str(key): lookup(vm, named, constant(key)) for key in cell.fields}
    keywords |= {
        name: or_default(vm, value, keywords[name]) if name in keywords else value
        for name, value in args.keywords.items()
    }
    return vm.call(
        field(vm, function, "func"),
        Args((*first, *args.positional), keywords, args.spread, args.more, args.more_keywords),
    )


def _call_one(vm: Machine, function: Value, args: Args) -> Value:
    from lockstep_smt.effects.library import dispatch

    if not function.refs:
        return vm.fail()
    obj = function.refs[0].obj
    real = obj.real if obj.kind == "live" else None
    if obj.cls is runtime.FunctionType and (obj.kind == "made" or dispatch.is_read_from_source(vm, real)):
        return functions.call_function(vm, function, args)
    if obj.cls is runtime.MethodType:
        inner, receiver = field(vm, function, "__func__"), field(vm, function, "__self__")
        if (
            real is not None
            and type(real.__func__) is runtime.FunctionType
            and not vm.table.is_followed(real.__func__)
            and not vm.table.wraps_users(real.__func__)
        ):
            return vm.call_method(receiver, real.__name__, args)
        return vm.call(inner, args.after(receiver))
    if obj.cls is Bound:
        receiver = field(vm, function, "self")
        return vm.each(
            field(vm, function, "name"), lambda atom: atom, lambda name: vm.call_method(receiver, name.constant, args)
        )
    if obj.cls is functools.partial:
        return _partial(vm, function, args)
    if isinstance(real, type):
        return classes.construct(vm, real, args)
    if isinstance(real, runtime.MethodDescriptorType | runtime.WrapperDescriptorType):
        return dispatch.class_method(
            vm, vm.world.adopt(real.__objclass__), real.__objclass__, real.__objclass__, real.__name__, args
        )
    if isinstance(real, runtime.BuiltinFunctionType | runtime.MethodWrapperType) and not isinstance(
        real.__self__, runtime.ModuleType | None
    ):
        return vm.call_method(vm.world.adopt(real.__self__), real.__name__, args)
    if obj.kind == "given" and obj.cls is None and obj.parent is not None and type(obj.key) is str:
        # It may be a method of what it was taken from.
        return vm.call_method(reference(obj.parent, function.deps), obj.key, args)
    if obj.kind == "named" or (real is not None and dispatch.is_function(real)):
        return dispatch.function(vm, function, args)
    return vm.call_method(function, "__call__", args)


def guarded(vm: Machine, run: Callable[[], Value], reached: Sequence[Value]) -> Value:
    """A call that is not understood, or whose analysis fails, goes through the fallback from where it began. The first
    of `reached` is what is called.
    """
    state, line = vm.state.copy(), vm.line
    outer = vm.frame.exits.copy(), vm.strand, vm.held, vm.marks, vm.catching, vm.log
    try:
        return run()
    except NotUnderstood as problem:
        reason = str(problem)
    except Exception as error:
        if vm.strict:
            raise
        reason = f"its analysis failed with {type(error).__name__}"
    exits, vm.strand, vm.held, vm.marks, vm.catching, vm.log = outer
    vm.frame.exits.update(exits)
    vm.state, vm.line = state, vm.unread_line or line
    vm.unread_line = 0
    try:
        return vm.fallback(reason, reached, unread=True)
    finally:
        vm.line = line


def resume(vm: Machine, pending: Obj, code: Code, bindings: dict[str, Value]) -> Value:
    """Run the body of a coroutine or a generator."""
    body = vm.world.adopt(code.function) if code.function and not code.free else reference(pending)
    return guarded(vm, lambda: summaries.run(vm, code, bindings), [body, *bindings.values()])


def call(vm: Machine, function: Value, args: Args) -> Value:
    if vm.ended or not all(value.options for value in args.positional):
        return BOTTOM
    return vm.each(
        function,
        lambda atom: type(atom) is Ref and (atom.obj.kind == "wild" or -atom.obj),
        lambda one: guarded(vm, lambda: _call_one(vm, one, args), [one, *args.values()]),
    )
