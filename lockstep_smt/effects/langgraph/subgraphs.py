"""A graph that runs inside a task. Its channels hold the caller's objects, so the caller does what it does to them."""

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import EVENT_LOOP, Note, record
from lockstep_smt.effects.domain.guards import NEVER
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import BOTTOM, MISSING, NONE, Ref, Value, constant, reference
from lockstep_smt.effects.domain.world import FILES
from lockstep_smt.effects.langgraph.outputs import Outputs
from lockstep_smt.effects.langgraph.runs import Run
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.conditions import is_container, or_default
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import read
from lockstep_smt.load.langgraph.wiring import Wiring

_PASSED_UP = ("service", "declared", "pauses", "asks")


def _inputs(vm: Machine, run: Run, given: Value) -> dict[str, Value]:
    """A Command's update is an input too."""
    if run.wiring.root:
        if any(loaded.is_a(ref.obj.cls, "langgraph.types.Command") for ref in given.refs):
            vm.note("unknown", "it gives a Command to a graph whose state is a single value")
        return {run.wiring.root: given}
    commands = given.where(lambda atom: type(atom) is Ref and loaded.is_a(atom.obj.cls, "langgraph.types.Command"))
    given = vm.join(
        given.where(lambda atom: atom not in commands.atoms), lookup(vm, commands, constant("update")).present
    )
    wild = given.where(lambda atom: type(atom) is Ref and atom.obj.kind == "wild")
    mappings = given.where(
        lambda a: type(a) is Ref and a not in wild.atoms and (a.obj.cls is None or is_container(a.obj))
    )
    records = given.where(lambda atom: type(atom) is Ref and atom not in (*wild.atoms, *mappings.atoms))
    nothing = MISSING if len(given.refs) < len(given.options) or wild.options else BOTTOM
    return {
        name: vm.join(
            lookup(vm, mappings, constant(name)),
            vm.attribute(records, name) if records.options else BOTTOM,
            wild,
            nothing,
        )
        for name in run.wiring.input_keys
    }


def _absorb(vm: Machine, run: Run, deps: int, owned: dict[Obj, Site | None]) -> None:
    """Its tasks' events happen in the caller's strand. Its races with itself are settled in its own graph."""
    state, outer = vm.state, vm.log
    for log in run.logs():
        outer.touched = {**log.touched, **outer.touched}
        for event, (_, own_deps) in log.events.items():
            held = (event.held | vm.held) - ({EVENT_LOOP} - (event.held & vm.held))
            moved = event._replace(
                strand=vm.strand, beside=state.live, held=held, own=owned.get(event.obj), key_term=None
            )
            record(
                outer.events,
                moved,
                vm.guards,
                state.path,
                own_deps | deps | state.control if event.kind != "reads" else 0,
            )
        for note in (note for note in log.notes if note.kind in _PASSED_UP):
            record(outer.notes, note, vm.guards, state.path, 0)
    if any(node.pauses_before or node.pauses_after for node in run.wiring.nodes.values()):
        vm.note("pauses")


def _use_checkpoints(vm: Machine, wiring: Wiring, deps: int) -> int:
    """All its calls on one thread share the channels that it keeps, and so may other graphs with its checkpointer."""
    places: dict[Obj, str | None] = {
        vm.world.named(f"<kept by {id(wiring)}>", f"the state that {wiring.name} keeps"): None
    }
    for ref in vm.world.adopt(wiring.checkpointer, "the checkpointer").refs:
        places[ref.obj] = doubt = "graphs with one checkpointer may be run on one thread"
        if not loaded.is_a(ref.obj.cls, "langgraph.checkpoint.memory.InMemorySaver"):
            places[vm.world.kept(FILES)] = doubt
    for place, reason in places.items():
        changes.change(vm, reference(place, deps), "changes", doubt=reason)
        deps |= read(vm, Ref(place), ANY_KEY, "value", doubt=reason)
    return deps


def run_inside(vm: Machine, run: Run, given: Value) -> Value:
    inputs, owned = _inputs(vm, run, given), dict[Obj, Site | None]()
    for name, value in inputs.items():
        if value.present.options:
            vm.escape(value)
            owned |= {ref.obj: ref.own if owned.get(ref.obj, ref.own) == ref.own else None for ref in value.refs}
            run.channels.write(name, vm.published(value.present), False, True, by_a_task=False)
    run.settle()
    deps = 0
    for task in run.all_tasks():
        deps |= task.sinks | task.decisions | task.choices
        vm.log.risks |= task.log.risks
    vm.log.tied = True
    _absorb(vm, run, deps, owned)
    vm.note("graph", run)
    vm.may_raise(deps)
    if run.wiring.checkpointed:
        deps |= _use_checkpoints(vm, run.wiring, deps)
    if (commands := run.commands_for_parent()).options:
        record(
            vm.log.notes, Note("arrives", commands.on(deps), vm.line), vm.guards, vm.state.path, deps | vm.state.control
        )
    outputs = Outputs(vm, run, inputs)
    if run.wiring.root:
        return or_default(vm, outputs.of(run.wiring.root, deps), NONE)
    keys = [name for name in run.wiring.output_keys if name in run.wiring.channels]
    result = vm.new(dict, Cell({name: outputs.of(name, deps) for name in keys}))
    return result if (silent := outputs.is_silent(keys)) == NEVER else vm.join(result, vm.under(NONE, silent)).on(deps)
