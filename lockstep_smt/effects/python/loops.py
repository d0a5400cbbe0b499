"""Loops: unrolled over items that can be listed, and otherwise run to a fixed point.

If the order of the items may vary, so may whatever one iteration hands to another or leaves behind, unless it is one
of a few things that ignore order: a sum of integers, a maximum, a flag, and what a container only gains.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import cells, terms, values
from lockstep_smt.effects.domain.cells import APART, GROWN, Cell, State
from lockstep_smt.effects.domain.names import Obj, Site, Term, site_of
from lockstep_smt.effects.domain.values import ABSENT, MISSING, Ref, Value
from lockstep_smt.effects.python.iteration import Iteration, iterate
from lockstep_smt.effects.python.lifetimes import age
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.questions import exclusive
from lockstep_smt.effects.python.reading import is_sequence
from lockstep_smt.notation.source import own_nodes

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

RETURNED = "<returned>"
_MOST_UNROLLED, _MOST_UNROLLED_NESTED = 64, 256
_PASSES_BEFORE_WIDENING, _MOST_PASSES = 2, 20
Body = Callable[[Value], object]


def _is_accumulation(node: ast.AST, name: str) -> bool:
    match node:
        case ast.AugAssign(ast.Name(), ast.Add() | ast.Sub() | ast.BitOr() | ast.BitAnd()):
            return True
        case ast.Assign([ast.Name()], ast.BinOp(ast.Name(same), ast.Add() | ast.Sub())):
            return same == name
        case ast.Assign([ast.Name()], ast.BoolOp(_, [ast.Name(same), _])):
            return same == name
    return False


@functools.cache
def _carried(loop: ast.For | ast.AsyncFor) -> dict[str, str]:
    """How the loop treats each variable that it assigns: as a "sum", an "extreme" or "flag", or any "other" way."""
    nodes = list(own_nodes(loop, into_comprehensions=False))
    found = {}
    for name in {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}:
        uses = sum(isinstance(node, ast.Name) and node.id == name for node in ast.walk(loop))
        own = [
            n
            for n in nodes
            if isinstance(n, ast.Assign | ast.AugAssign)
            and ast.unparse(n.target if isinstance(n, ast.AugAssign) else n.targets[0]) == name
        ]
        flags = all(isinstance(n, ast.Assign) and isinstance(n.value, ast.Constant) for n in own)
        extremes = {
            ast.unparse(n.value).partition(f"({name}, ")[0]
            for n in own
            if isinstance(n, ast.Assign) and isinstance(n.value, ast.Call) and not n.value.keywords
        }
        kinds = {type(getattr(n, "op", None) or getattr(n.value, "op", None)) for n in own}
        if flags and uses == len(own) and len({ast.dump(n.value) for n in own}) == 1:
            found[name] = "flag"
        elif (
            extremes in ({"max"}, {"min"}) and uses == 2 * len(own) and all(isinstance(n.value, ast.Call) for n in own)
        ):
            found[name] = "extreme"
        elif own and all(_is_accumulation(n, name) for n in own) and (len(kinds) == 1 or kinds == {ast.Add, ast.Sub}):
            found[name] = "sum" if uses == sum(1 + isinstance(n, ast.Assign) for n in own) else "other"
        else:
            found[name] = "other"
    return found


@functools.cache
def _exits_alike(loop: ast.AST | None) -> bool:
    """Whether it only searches: each way out returns one constant, or breaks after setting flags."""
    if not isinstance(loop, ast.For):
        return False
    exits = [node for node in own_nodes(loop) if isinstance(node, ast.Return | ast.Break)]
    results = {ast.dump(node) for node in exits}
    constant = all(isinstance(node, ast.Break) or isinstance(node.value, ast.Constant) for node in exits)
    targets = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
    only_flags = all(kind == "flag" for name, kind in _carried(loop).items() if name not in targets)
    tests = all(
        isinstance(node, ast.If | ast.Return | ast.Break | ast.Continue | ast.Assign)
        for node in own_nodes(loop)
        if isinstance(node, ast.stmt)
    )
    flagged = [
        node
        for node in own_nodes(loop)
        if isinstance(node, ast.If) and any(isinstance(n, ast.Assign) for n in (*node.body, *node.orelse))
    ]
    return (
        len(results) == 1
        and constant
        and only_flags
        and tests
        and len(flagged) <= 1
        and len(exits) == 1
        and all(exits[0] in node.body for node in flagged)
    )


class _Order:
    """Marks what depends on the order of one loop's items."""

    def __init__(self, vm: Machine, loop: Site, order: int, node: ast.AST | None) -> None:
        self.vm, self.loop, self.order, self.node = vm, loop, order, node
        self._earlier: dict[Obj, Cell] = dict(vm.state.heap)
        self.changes_objects = False

    def before(self) -> None:
        heap = self.vm.state.heap
        heap.update({obj: cell._replace(edits=frozenset()) for obj, cell in heap.items() if cell.edits})

    def _only_grows(self, edits: frozenset[Hashable]) -> bool:
        keys = [key for key in edits if key != GROWN]
        if len(keys) != 1 or type(key := keys[0]) is not Term:
            return not keys or (len(keys) == 1 and isinstance(keys[0], tuple) and keys[0][:2] == (APART, self.loop))
        # Equal items give equal values, unless the iteration looks at its place or at an earlier one.
        items = [term for term in terms.recoverable(key) if term.op == "each" and term.args[0] == self.loop]
        return terms.identifies(key, self.loop) or any(term.args[2] is None for term in items)

    def after(self) -> None:
        state, order = self.vm.state, self.order
        carried = _carried(self.node) if isinstance(self.node, ast.For | ast.AsyncFor) else {}
        for name, kind in carried.items():
            value = state.variables.get(name, MISSING)
            scalars = value.present.where(lambda atom: type(atom) is not Ref)
            exact = not scalars.options or scalars.of_classes(int, bool)
            rebuilt = any(ref.obj.site is not None and ref.obj.site.within(self.loop) for ref in value.refs)
            assert self.vm.frame.code is not None
            if name in state.variables and name not in self.vm.frame.code.cells:
                state.variables[name] = value.on(
                    order if kind == "other" or (kind == "sum" and (rebuilt or not exact)) else 0
                )
        for obj, cell in state.heap.items():
            if cell.edits and (obj.age == "old" or not site_of(obj).within(self.loop)):
                self.changes_objects = True
                if not self._only_grows(cell.edits):
                    earlier = self._earlier.get(obj, cells.EMPTY_CELL)
                    unchanged = list(earlier.values())
                    cell = cell.mapped(lambda value: value if value in unchanged else value.on(order))  # noqa: B023
                    cell = cell._replace(shape=cell.shape | (order if cell.rest.options or cell.shuffled else 0))
                grows = bool(
                    cell.looped or cell.rest.options or cell.fields.keys() - self._earlier.get(obj, cell).fields.keys()
                )
                # A list whose items are only replaced keeps them in their places.
                grows &= GROWN in cell.edits or not is_sequence(obj)
                state.heap[obj] = cell._replace(order=cell.order | order * grows, pending=cell.pending | order)

    def finish(self, state: State, cut_short: bool) -> None:
        for obj, cell in state.heap.items():
            earlier = self._earlier.get(obj, cells.EMPTY_CELL)
            if cell.pending != earlier.pending or earlier.edits - cell.edits:
                shape = cell.shape | (self.order if cut_short and cell.pending != earlier.pending else 0)
                state.heap[obj] = cell._replace(pending=earlier.pending, edits=cell.edits | earlier.edits, shape=shape)


def _widened(vm: Machine, loop: Site, head: State, back: State, count: int) -> State | None:
    """The head of the next pass, or None if this one already covers it."""
    guards = vm.guards
    if back.escaped - head.escaped or head.escaped - back.escaped:
        before = head.escaped
        vm.joined([head, back])
        if head.escaped != before:
            return vm.joined([head, back])

    def merge(old: Value, new: Value) -> Value:
        if old is new or values.covers(
            guards,
            old,
            values.under(guards, values.knowing(guards, new, back.path), guards.given(back.path, head.path)),
        ):
            return old
        new = values.vague(guards, new) if count >= _PASSES_BEFORE_WIDENING else new
        return values.join(guards, old, values.knowing(guards, values.under(guards, new, back.path), head.path))

    # What one iteration hands to the next is no function of that one's item.
    carried = vm.source("each", vm.names.term("each", loop, "carried", None))
    variables = {}
    for name in {**head.variables, **back.variables}:
        old, new = (state.variables.get(name, MISSING) for state in (head, back))
        variables[name] = merge(old, new).on(0 if old == new else carried)
    heap = {**back.heap, **head.heap}
    for obj, cell in ((obj, cell) for obj, cell in back.heap.items() if heap[obj] is not cell):
        outer = heap[obj][:4] != cell[:4] and not site_of(obj).within(loop)
        heap[obj] = cells.merged_cells(heap[obj], cell._replace(shape=cell.shape | carried * outer), merge)
    widened = State(
        variables,
        heap,
        head.path,
        head.control | back.control,
        head.escaped | back.escaped,
        head.live | back.live,
        head.facts & back.facts,
    )
    return None if widened == head else widened


def repeat(
    vm: Machine, body: Callable[[], object], control: int = 0, order: int = 0, node: ast.AST | None = None
) -> tuple[list[State], frozenset[Hashable]]:
    """Run the body any number of times. Leaves the state at the loop's head; returns those that break out of it, and
    the facts that hold at the end of every iteration.
    """
    exits, log, loop = vm.frame.exits, vm.log, vm.site("loop")
    outer = {kind: exits.get(kind, []) for kind in ("break", "continue", "return")}
    marks, known = _Order(vm, loop, order, node) if order else None, len(log.events)
    head: State | None = vm.state
    logged = dict(log.events) if order else {}
    for count in range(_MOST_PASSES):
        assert head is not None
        exits.update({kind: [] for kind in outer})
        vm.state = (start := head).copy()
        vm.state.control |= control
        with vm.inside(loop):
            if marks:
                marks.before()
            body()
            vm.state = vm.joined([vm.state, *exits["continue"]])
        facts = vm.state.facts
        if vm.ended:
            break
        if marks:
            marks.after()
        age(vm, loop)
        if (head := _widened(vm, loop, start, vm.state, count)) is None or vm.is_skimming:
            start = head or start
            break
    else:
        raise NotUnderstood("a loop does not settle")
    breaks, returns = exits["break"], exits["return"]
    exits.update(outer, **{"return": [*outer["return"], *returns]})
    vm.state = start
    if marks:
        _mark_exits(
            marks,
            breaks,
            returns,
            start,
            {event for event, held in log.events.items() if logged.get(event) != held}
            if len(log.events) > known or logged
            else set(),
        )
    return breaks, facts


def _mark_exits(marks: _Order, breaks: list[State], returns: list[State], head: State, events: set[Hashable]) -> None:
    """The first item to leave the loop is the one that counts."""
    vm, order = marks.vm, marks.order
    changes = [event for event in vm.log.events if event in events and event.kind != "reads"]
    for event in changes:
        guard, deps = vm.log.events[event]
        keyed = event.kind == "sets" and terms.identifies(event.key_term, marks.loop) and not event.inserts
        vm.log.events[event] = (
            guard,
            deps | (0 if (event.kind == "counts" or keyed) and not (breaks or returns) else order),
        )
    searches = _exits_alike(marks.node) and not changes and not marks.changes_objects
    assigned = _carried(marks.node) if isinstance(marks.node, ast.For | ast.AsyncFor) else {}
    for state in (*breaks, *returns):
        if not searches:
            vm.state = state
            marks.after()
            state.heap.update(
                {
                    obj: cell._replace(shape=cell.shape | order)
                    for obj, cell in state.heap.items()
                    if cell.edits and cell.pending
                }
            )
        for name in [name for name in (*assigned, RETURNED) if name in state.variables]:
            if not searches or assigned.get(name) == "other":
                state.variables[name] = state.variables[name].on(order)
    for state in (head, *breaks, *returns):
        marks.finish(state, bool(breaks or returns) and not searches)
    vm.state = head


def _unroll(vm: Machine, found: Iteration, body: Body, again: Callable[[], Iteration] | None) -> list[State] | None:
    """None if the body changed what it iterates over, so that the rest is not known."""
    exits = vm.frame.exits
    outer, breaks = {kind: exits.get(kind, []) for kind in ("break", "continue")}, list[State]()
    node = vm.node

    def if_there(entry: Value) -> None:
        body(vm.here(entry.present))

    for entry in found.entries or ():
        exits.update({"break": breaks, "continue": []})
        vm.node, control = node, vm.state.control
        if entry.may_be_absent:
            there = absent = 0
            for atom, guard in entry.options:
                there, absent = (there, guard) if atom is ABSENT else (vm.guards.either(there, guard), absent)
            there, absent = exclusive(vm, there, absent)
            vm.fork([(there, functools.partial(if_there, entry)), (absent, lambda: None)], entry.deps)
        elif not vm.ended:
            body(vm.here(entry))
        left = len(breaks) + len(exits.get("return", ()))
        vm.state = vm.joined([vm.state, *exits["continue"]])
        if not left and not vm.catching:
            vm.state.control = control
        if again and not vm.ended and _has_changed(vm, found):
            exits.update(outer)
            exits["unfinished"] = breaks
            return None
    exits.update(outer)
    return breaks


def _has_changed(vm: Machine, found: Iteration) -> bool:
    return any(obj not in vm.state.heap or vm.state.heap[obj][:4] != cell[:4] for obj, cell in found.sources.items())


def for_each_of(
    vm: Machine,
    found: Iteration,
    body: Body,
    again: Callable[[], Iteration] | None = None,
    node: ast.For | ast.AsyncFor | None = None,
) -> None:
    """`again` reads the iterable anew, after the body has changed it."""
    control, jumps, returns = vm.state.control, vm.jumps, len(vm.frame.exits.get("return", ()))
    size, breaks = len(found.entries or ()), None
    if found.entries is not None and size <= _MOST_UNROLLED and size * vm.unrolled <= _MOST_UNROLLED_NESTED:
        outer, vm.unrolled = vm.unrolled, vm.unrolled * max(size, 1)
        try:
            breaks = _unroll(vm, found, body, again)
        finally:
            vm.unrolled = outer
    if breaks is None:
        earlier = vm.frame.exits.pop("unfinished", [])

        def iteration() -> None:
            now = again() if again and _has_changed(vm, found) else found
            vm.state.control |= now.shape
            if (item := now.item(None)).options:
                body(item)
            else:
                vm.state = cells.ended()

        breaks, facts = repeat(vm, iteration, found.shape, found.order, node) if not vm.ended else ([], frozenset())
        if not breaks:
            joined = (vm.strands_of.get(handle, ()) for handle in found.handles if ("joined", handle) in facts)
            vm.state.live = vm.state.live.difference(*joined)
        breaks += earlier
    if node is not None:
        vm.execute(node.orelse)
    vm.state = vm.joined(
        [vm.state, *breaks], found.shape | found.order if breaks and node is not None and node.orelse else 0
    )
    if len(vm.frame.exits.get("return", ())) == returns and not (node and node.orelse and vm.jumps != jumps):
        vm.jumps = jumps
        vm.state.control = control | (vm.risk if vm.catching else 0)


def for_each(vm: Machine, iterable: Value, body: Body, node: ast.For | ast.AsyncFor | None = None) -> None:
    for_each_of(vm, iterate(vm, iterable), body, lambda: iterate(vm, iterable), node)
