"""Functions as values: closures, the binding of arguments, and generators and coroutines, which run later."""

from __future__ import annotations

import ast
import functools
from collections.abc import Coroutine, Hashable, Iterator
from types import FunctionType
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import BOTTOM, MISSING, Value, constant, reference
from lockstep_smt.effects.python import changes, containers, skimming, summaries, variables
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.code import Code, Scope, code_of, enclosed_code, names_in
from lockstep_smt.effects.python.conditions import or_default
from lockstep_smt.effects.python.iteration import Iteration, iterate, new_sequence
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.loops import RETURNED

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

YIELDED, LAZY, FIRST = "<yielded>", "<lazy>", "<first>"


def _parameters(node: Scope) -> tuple[list[ast.arg], list[ast.arg]]:
    if isinstance(node, ast.GeneratorExp):
        return [ast.arg(FIRST)], []
    return [*node.args.posonlyargs, *node.args.args], node.args.kwonlyargs


def closure(vm: Machine, node: Scope) -> Value:
    """Its object has the cells that it shares, by name, and its defaults."""
    outer = vm.frame.code
    assert outer is not None
    visible = frozenset(name for name in names_in(node) if name in outer.cells and name in vm.state.variables)
    code = enclosed_code(vm, node, outer, visible)
    fields: dict[Hashable, Value] = {("cell", name): vm.state.variables[name] for name in sorted(code.free)}
    if not isinstance(node, ast.GeneratorExp):
        positional, named = _parameters(node)
        defaults = [
            *zip(positional[::-1], node.args.defaults[::-1], strict=False),
            *zip(named, node.args.kw_defaults, strict=True),
        ]
        fields |= {("default", each.arg): vm.evaluate(default) for each, default in defaults if default is not None}
    return vm.new(FunctionType, Cell(fields), code)


def _environment(vm: Machine, function: Value) -> tuple[Code, dict[str, Value], dict[str, Value]]:
    """Its code, its cells and its defaults."""
    obj, cell = vm.open(function.refs[0].obj)
    if obj.kind == "made":
        held = {key: field(vm, function, key) for key in cell.fields if isinstance(key, tuple)}
        cells, defaults = (
            {name: value for (own, name), value in held.items() if own == kind} for kind in ("cell", "default")
        )
        return obj.real, cells, defaults
    real, cells = obj.real, {}
    code = code_of(vm, real)
    for name, holder in zip(real.__code__.co_freevars, real.__closure__ or (), strict=True):
        try:
            found: tuple[object, ...] = (holder.cell_contents,)
        except ValueError:
            found = ()
        cells[name] = reference(vm.world.variable(holder, name, found))
    names = (each.arg for each in _parameters(code.node)[0][::-1])
    loaded = {**dict(zip(names, (real.__defaults__ or ())[::-1], strict=False)), **(real.__kwdefaults__ or {})}
    return code, cells, {name: vm.world.default(real, name, value) for name, value in loaded.items()}


def _bound(vm: Machine, node: Scope, args: Args, defaults: dict[str, Value]) -> dict[str, Value] | None:
    """None if the call cannot fit."""
    positional, named = _parameters(node)
    bound = {each.arg: value for each, value in zip(positional, args.positional, strict=False)}
    keywords = dict(args.keywords)
    for each in (*positional[len(args.positional) :], *named):
        value = keywords.pop(each.arg, MISSING)
        if value.may_be_absent:
            unnamed = lookup(vm, args.more_keywords, constant(each.arg)).present
            value = or_default(
                vm, value, vm.join(defaults.get(each.arg, BOTTOM), unnamed, args.more if each in positional else BOTTOM)
            )
        if not value.options:
            return None
        bound[each.arg] = value
    if isinstance(node, ast.GeneratorExp):
        return bound
    if node.args.vararg is not None:
        bound[node.args.vararg.arg] = rest = new_sequence(vm, tuple, *args.positional[len(positional) :])
        for spread in args.spread:
            containers.extend(vm, rest, spread)
        if args.spread and len(args.positional) < len(positional):
            changes.remove(vm, rest)
    elif len(args.positional) > len(positional):
        return None
    if node.args.kwarg is not None:
        bound[node.args.kwarg.arg] = others = vm.new(dict)
        containers.update(vm, others, args.more_keywords, as_mapping=True)
        for name, value in keywords.items():
            changes.store(vm, others, constant(name), value)
    return bound


def call_function(vm: Machine, function: Value, args: Args) -> Value:
    if vm.is_skimming and not skimming.is_followed(vm):
        return skimming.anything(vm)
    code, cells, defaults = _environment(vm, function)
    if (bound := _bound(vm, code.node, args, defaults)) is None:
        return vm.fallback(f"the arguments do not seem to fit `{code.name}`", [function, *args.values()])
    bindings = {**cells, **bound}
    if code.is_generator:
        return vm.new(Iterator, Cell(dict(bindings.items())), _producer(code))
    return vm.new(Coroutine, Cell(dict(bindings.items())), code) if code.is_async else summaries.run(vm, code, bindings)


def bindings_in(vm: Machine, pending: Value) -> dict[str, Value]:
    names = [name for name in vm.open(pending.refs[0].obj)[1].fields if type(name) is str and name != "used"]
    return {name: field(vm, pending, name) for name in names}


class Generate:
    """Runs a generator's body to its end. Unless it is taken at once, the code that takes it runs in between, so
    all that they could both touch is moved to the shared heap, where time does not count.
    """

    def __init__(self, code: Code) -> None:
        self.code = code

    def items(self, vm: Machine, generator: Value, at_once: bool) -> Value:
        bindings = bindings_in(vm, generator)
        if not at_once:
            vm.escape(*bindings.values())
        items = new_sequence(vm, list)
        vm.resume(generator.refs[0].obj, self.code, {**bindings, YIELDED: items, LAZY: constant(not at_once)})
        return items

    def __call__(self, vm: Machine, generator: Value, at_once: bool) -> Iteration:
        items = self.items(vm, generator, at_once)
        return Iteration([], lambda _: BOTTOM) if vm.ended else iterate(vm, items)


_producer = functools.cache(Generate)


def emit(vm: Machine, value: Value) -> None:
    if not vm.ended:
        if vm.state.variables[LAZY].constant:
            vm.escape(value)
        changes.append(vm, vm.state.variables[YIELDED], value)


def run_body(vm: Machine, code: Code, bindings: dict[str, Value]) -> None:
    from lockstep_smt.effects.python.expressions import comprehend
    from lockstep_smt.effects.python.statements import leave

    vm.state.variables.update(bindings)
    for name in sorted((code.cells & code.own) - code.free):
        vm.state.variables[name] = variables.new_cell(vm, name, bindings.get(name, MISSING))
    node, result = code.node, constant(None)
    if isinstance(node, ast.GeneratorExp):
        comprehend(vm, node.generators, lambda: emit(vm, vm.evaluate(node.elt)), bindings[FIRST])
    elif isinstance(node, ast.Lambda):
        vm.line = variables.line_of(vm, node.body)
        vm.checkpoint()
        result = vm.evaluate(node.body)
        vm.checkpoint()
    else:
        vm.execute(node.body)
    vm.state.variables[RETURNED] = result.on(vm.state.control)
    leave(vm, "return")
