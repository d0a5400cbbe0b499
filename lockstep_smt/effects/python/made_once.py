"""Values that the first caller makes and later ones are given: by `lru_cache`, or by a getter that fills a variable.

Callers that miss together make equal values, so who comes first matters only if it shows that there were two.
"""

from __future__ import annotations

import ast
import copy
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import Event, Log, record
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import NONE, Ref, Value, reference
from lockstep_smt.effects.domain.world import FOLDERS
from lockstep_smt.effects.python import changes, memos, variables
from lockstep_smt.effects.python.attributes import place_of
from lockstep_smt.effects.python.code import Code
from lockstep_smt.effects.python.reading import inspect, is_changed, read
from lockstep_smt.model.graph import Location
from lockstep_smt.notation.source import own_nodes

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_OWN = "<made once>"
_SHOWING = ("print", "debug", "info", "success", "warning", "error", "exception")


def made_once(vm: Machine, cache: Obj, make: Callable[[], Value]) -> Value:
    """Every caller may get the object that any made."""
    outer, vm.log = vm.log, Log()
    try:
        result = vm.sometimes(make)
    finally:
        log, vm.log = vm.log, outer
    events, log.events = log.events, {}
    for event, (guard, deps) in events.items():
        # A change may be made once or twice, so it commutes with nothing, whatever the locks.
        commutes = event.kind == "reads" or event.obj == vm.world.kept(FOLDERS) or vm.is_private(event.obj)
        record(log.events, event if commutes else event._replace(kind="changes", stored=None), vm.guards, guard, deps)
    vm.log.absorb(log, vm.guards)
    vm.escape(result)
    vm.touch(cache)
    vm.world.put(cache, Cell(rest=vm.published(result)._replace(deps=0, order=0)))
    vm.expose([result])
    made = vm.world.stored[cache].rest.where(lambda atom: type(atom) is Ref)
    seen = inspect(vm, result, mode="kept")
    given = any(obj.kind == "given" and obj.site is None and obj.name.startswith("config") for obj in log.touched)
    if given or seen.deps & vm.names.mask("varies"):
        result = result.on(first_come(vm, cache, "what it keeps depends on which task made it, or when"))
    elif any(obj.site is not None and is_changed(vm, obj) for obj in _parts(vm, made)):
        result = result.on(
            first_come(vm, cache, "two tasks that both miss make two objects, which are changed or told apart")
        )
    return vm.join(result.where(lambda atom: type(atom) is not Ref), made).on(result.deps)._replace(order=result.order)


def _parts(vm: Machine, value: Value) -> list[Obj]:
    found = dict.fromkeys(ref.obj for ref in value.refs)
    pending = list(found)
    for obj in (obj for obj in pending if obj.site is not None):
        vm.touch(obj)
        pending += (fresh := {part: None for _, part in vm.world.parts(obj) if part not in found})
        found |= fresh
    vm.world.cached.update(pending)
    return pending


def first_come(vm: Machine, cache: Obj, doubt: str) -> int:
    """The source for a value that may depend on who filled the cache."""
    place = vm.world.named(f"<who filled {cache:d}>", cache.name)
    changes.change(vm, reference(place), "changes", doubt=doubt)
    return read(vm, Ref(place), ANY_KEY, "value", doubt=doubt)


def from_getter(vm: Machine, code: Code, bindings: dict[str, Value], run: Callable[[Code], Value]) -> Value | None:
    """None unless the function takes nothing, and is all that fills the variable which it returns."""

    if (getter := _getter(code)) is None:
        return None
    target, on_a_miss = getter
    if isinstance(target, ast.Attribute):
        place = place_of(vm, bindings[ast.unparse(target.value)], target.attr)
    else:
        place = variables.global_cell(vm, code.namespace, ast.unparse(target)), variables.KEY
    if place is None or type(place[0].only) is not Ref or place[0].only.obj.kind not in ("live", "variable"):
        return None
    holder, key = place[0].only.obj, place[1].constant
    term, filled = vm.names.term("made by", id(code.node), holder), vm.world.memos.get(holder, {})
    vm.touch(holder)
    others = (filled.get(key, set()) - {term}) or filled.get(ANY_KEY) or holder in vm.world.removed
    if others or not _is_unfilled(vm, vm.world.initial(holder).fields.get(key), code):
        return None
    cache = vm.names.obj(("cache", holder, key), "internal", name=holder.name + f".{key}" * (holder.kind == "live"))
    result = made_once(vm, cache, lambda: run(on_a_miss)).on(place[0].deps)
    # Any other code that reads the variable races with this.
    line = vm.names.line(Location(code.file, target.lineno))
    event = Event("sets", holder, key, line, 0, vm.strand, vm.state.live, vm.held, stored=term)
    record(vm.log.events, event, vm.guards, vm.state.path, vm.state.control | result.deps)
    cell = vm.world.cell(holder)
    vm.world.put(holder, cell._replace(fields={**cell.fields, key: vm.published(result)}))
    vm.world.note_change(holder, key)
    memos.remember(vm, holder, key, None, term)
    return result


def _is_unfilled(vm: Machine, initial: Value | None, code: Code) -> bool:
    """None, or an empty container that nothing changes and that the getter tests only for truth."""
    if initial is None or type(initial.only) is not Ref:
        return initial == NONE
    vm.touch(obj := initial.only.obj)
    is_empty = type(obj.real) in (dict, list) and not obj.real and vm.world.cell(obj).is_closed
    return (
        is_empty and not is_changed(vm, obj) and not any(isinstance(n, ast.Is | ast.IsNot) for n in ast.walk(code.node))
    )


@functools.lru_cache(maxsize=4096)
def _getter(code: Code) -> tuple[ast.expr, Code] | None:
    """What it fills, and its code with a variable of its own for that."""
    node = code.node
    if (
        not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        or code.free
        or code.is_generator
        or not code.is_users
    ):
        return None
    target = node.body[-1].value if isinstance(node.body[-1], ast.Return) else None
    names = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    match target:
        case ast.Name(name) if name in code.globals and not names:
            pass
        case ast.Attribute(ast.Name(name)) if names == [name]:
            pass
        case _:
            return None
    shape = _Shape(spelling := ast.unparse(target))
    uses = [each for each in ast.walk(node) if isinstance(each, type(target)) and ast.unparse(each) == spelling]
    if not (shape.fits(node.body, True) and shape.stores and len(uses) == shape.uses):
        return None
    own = _Substitution(spelling).visit(copy.deepcopy(node))
    start = ast.Assign([ast.Name(_OWN, ast.Store())], ast.Constant(None))
    own.body.insert(0, ast.fix_missing_locations(ast.copy_location(start, node.body[0])))
    return target, replace(code, node=own)


class _Shape:
    """Counts the `uses` of the target that a getter may have: it is tested, returned, and stored last."""

    def __init__(self, target: str) -> None:
        self._target, self.uses, self.stores = target, 0, 0
        self._misses, self._hits = (f"{target} is None", f"not {target}"), (f"{target} is not None", target)

    def fits(self, body: list[ast.stmt], is_last: bool) -> bool:
        """`is_last` says that nothing follows the block that could raise or store again."""
        return all(
            self._fits(each, is_last and all(map(self._ends, body[place + 1 :]))) for place, each in enumerate(body)
        )

    def _ends(self, node: ast.stmt) -> bool:
        call = node.value if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else None
        return isinstance(node, ast.Return) or bool(call and ast.unparse(call.func).rpartition(".")[2] in _SHOWING)

    def _fits(self, node: ast.stmt, is_last: bool) -> bool:
        match node:
            case ast.Return(value):
                self.uses += 1
                return value is not None and ast.unparse(value) == self._target
            case ast.Assign([target], _) if ast.unparse(target) == self._target:
                self.uses, self.stores = self.uses + 1, self.stores + 1
                return is_last
            case ast.If(test, body, orelse) if ast.unparse(test) in (*self._misses, *self._hits):
                self.uses += 1
                returns = len(body) == 1 and isinstance(body[0], ast.Return)
                return not orelse and (returns or ast.unparse(test) in self._misses) and self.fits(body, is_last)
            case ast.If(_, body, orelse):
                return self.fits(body, is_last) and self.fits(orelse, is_last)
            case ast.With(_, body) | ast.AsyncWith(_, body):
                return self.fits(body, is_last)
            case ast.Try(body, handlers, [], []):
                return self.fits(body, is_last) and all(self.fits(each.body, is_last) for each in handlers)
        return not any(isinstance(each, ast.Return) for each in own_nodes(node))


class _Substitution(ast.NodeTransformer):
    def __init__(self, target: str) -> None:
        self._target = target

    def _replaced(self, node: ast.Name | ast.Attribute) -> ast.AST:
        is_it = ast.unparse(node) == self._target
        return ast.copy_location(ast.Name(_OWN, node.ctx), node) if is_it else self.generic_visit(node)

    visit_Name = visit_Attribute = _replaced
