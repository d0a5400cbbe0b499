"""How to make, for real, a value that a task has made: from constants, loaded objects and stand-ins for functions."""

from __future__ import annotations

import ast
import copy
import functools
import importlib
import inspect
import types as runtime
import typing
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import Const, Ref, Value
from lockstep_smt.effects.library.rules import rule
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.attributes import Bound
from lockstep_smt.effects.python.code import Code, member
from lockstep_smt.effects.python.lookups import field
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import is_changed
from lockstep_smt.load.stubs.forwarding import forwarder
from lockstep_smt.support.signatures import signature_of

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_NOT_LOADED = "it builds a graph or a tool from parts that are computed as it runs"


class Call(NamedTuple):
    """`function` may be given as "module:name". The arguments are Recipes."""

    function: Hashable
    positional: tuple[Any, ...] = ()
    keywords: tuple[tuple[str, Any], ...] = ()


Recipe = Const | Obj | Call


class Saver:
    """A checkpointer that a task made."""


rule("langgraph.checkpoint.memory.InMemorySaver")(lambda vm, args: vm.new(Saver))


def text(words: str) -> Const:
    return Const(words, str)


def _heading(code: Code) -> Any:
    """A function with the same name, parameters and docstring, and no body."""
    assert not isinstance(code.node, ast.GeneratorExp)
    parameters = copy.deepcopy(code.node.args)
    parameters.defaults = [ast.Constant(None) for _ in parameters.defaults]
    parameters.kw_defaults = [each and ast.Constant(None) for each in parameters.kw_defaults]
    words = None if isinstance(code.node, ast.Lambda) else ast.get_docstring(code.node)
    returns = getattr(code.node, "returns", None)
    source = f"def heading({ast.unparse(parameters)}) {'-> ' + ast.unparse(returns) if returns else ''}: {words!r}"
    exec(source, names := dict(code.namespace))
    names["heading"].__name__ = code.name
    return names["heading"]


def _stand_in(vm: Machine, function: Value, obj: Obj) -> Any:
    try:
        if isinstance(obj.real, Code):
            model, is_async, skipped = _heading(obj.real), obj.real.is_async, 0
        else:
            [owner] = {ref.obj.cls for ref in field(vm, function, "self").refs}
            _, model = member(owner, field(vm, function, "name").constant) or (None, None)
            is_async, skipped = inspect.iscoroutinefunction(model), 1
        hints, signature = typing.get_type_hints(model, include_extras=True), signature_of(model)
    except Exception:
        raise NotUnderstood(_NOT_LOADED) from None
    if type(model) is not runtime.FunctionType:
        raise NotUnderstood(_NOT_LOADED)
    made = forwarder(box := runtime.SimpleNamespace(), is_async)
    own = [each.replace(annotation=hints.get(each.name, each.empty)) for each in signature.parameters.values()]
    made.__signature__, made.__annotations__ = inspect.Signature(own[skipped:]), hints
    made.__name__, made.__doc__ = model.__name__, model.__doc__
    return made, box


def _forwarded(vm: Machine, function: Value, obj: Obj) -> Obj:
    if (key := ("function", obj.site, id(obj.real))) not in vm.built:
        vm.built[key] = _stand_in(vm, function, obj)
    made, box = vm.built[key]
    vm.escape(function)
    vm.world.put(vm.world.adopt(box).refs[0].obj, Cell({"target": vm.published(function)}))
    return vm.world.adopt(made).refs[0].obj


def recipe_of(vm: Machine, value: Value) -> Recipe:
    if type(atom := vm.here(value).only) is Const:
        return atom
    if type(atom) is not Ref:
        raise NotUnderstood(_NOT_LOADED)
    obj, cell = vm.open(atom.obj)
    if obj.cls in (list, tuple, dict) and obj.kind != "given" and cell.is_exact and not is_changed(vm, obj):
        parts = [recipe_of(vm, part) for part in cell.fields.values()]
        pairs = (Call(tuple, (Const(key, type(key)), part)) for key, part in zip(cell.fields, parts, strict=True))
        return Call(obj.cls, tuple(pairs if obj.cls is dict else parts))
    if obj.kind in ("live", "named") and obj.real is not None and not loaded.is_subclass(obj.cls, list, dict, set):
        return obj
    if obj.kind == "made" and obj.cls in (Bound, runtime.FunctionType):
        return _forwarded(vm, value, obj)
    if obj.cls is Saver:
        saver = made(Call("langgraph.checkpoint.memory:InMemorySaver"))
        return vm.world.adopt(vm.built.setdefault((Saver, (obj.origin or obj).site), saver)).refs[0].obj
    raise NotUnderstood(_NOT_LOADED)


def call_of(vm: Machine, function: Hashable, args: Args) -> Call:
    keywords = tuple((name, recipe_of(vm, value)) for name, value in args.keywords.items())
    return Call(function, tuple(recipe_of(vm, value) for value in args.positional), keywords)


def made(recipe: Recipe, function: Any = None) -> Any:
    if isinstance(recipe, Const):
        return recipe.value
    if isinstance(recipe, Obj):
        return recipe.real
    positional, function = list(map(made, recipe.positional)), function or recipe.function
    if function in (list, tuple, dict):
        return function(positional)
    if isinstance(function, str):
        module, _, name = function.partition(":")
        function = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    return function(*positional, **{name: made(each) for name, each in recipe.keywords})
