"""A graph that runs inside a task. Its channels hold the caller's own objects, so what it does to them, the caller does."""

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import EVENT_LOOP, Log, Note, record
from lockstep_smt.effects.domain.guards import ALWAYS
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import BOTTOM, MISSING, Ref, Value, constant, reference
from lockstep_smt.effects.langgraph.channels import gathers_in
from lockstep_smt.effects.langgraph.runs import Run
from lockstep_smt.effects.python import changes, containers
from lockstep_smt.effects.python.conditions import is_container, or_default
from lockstep_smt.effects.python.lookups import held_under, lookup
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import inspect, read
from lockstep_smt.model.graph import EMPTY, OPAQUE, START

_PASSED_UP = ("service", "declared", "pauses")


def _inputs(vm: Machine, run: Run, given: Value) -> dict[str, Value]:
    """A Command's update is an input too."""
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


def _is_surely_written(run: Run, name: str) -> bool:
    entry = {target for source, target in run.wiring.edges if source == START}
    sure = set(entry)
    for source, target in run.wiring.edges * len(run.wiring.nodes):
        sure.update([target] if source in sure and run.wiring.nodes[source].error_handler is None else [])
    for node in (node for node in sure if run.wiring.nodes[node].error_handler is None):
        task = run.tasks[node].get(None)
        if task is not None and any(w.channel == name and w.guard == task.completes for w in task.results.writes):
            return not run.wiring.channels[name].ephemeral
    return False


def _output(vm: Machine, run: Run, name: str, given: Value, deps: int) -> Value:
    """Every key that has a value is in the output, changed or not."""
    channel, channels = run.wiring.channels[name], run.channels
    starts_set = channel.initial is not EMPTY and channel.initial is not OPAQUE
    held = channels.held(name)
    written = any(write.channel == name for task in run.all_tasks() for write in task.results.writes)
    cls = gathers_in(channel)
    if not (written or run.wiring.checkpointed) and (cls or channel.reducer == "last") and not channel.ephemeral:
        if starts_set and given.may_be_absent:
            return or_default(vm, given, vm.new(cls) if cls else held)
        return given
    overwritten = any(write.overwrite and write.channel == name for task in run.all_tasks() for write, _ in task.writes)
    if (
        cls is list
        and given.options
        and not (given.may_be_absent or overwritten or channel.ephemeral or run.wiring.checkpointed)
    ):
        # What it was given comes first, which shows as an echo.
        held = containers.sequence_of(vm, list, given)
        added = channels.written(name)
        items = channels.messages_in(added) if channel.reducer == "add_messages" else channels.items_in(added)
        changes.append(vm, held, items, many=True) if items.options else None
    order = vm.source("state", run.output, name, "order") if held.refs else 0
    value = held._replace(deps=held.deps | deps | vm.source("state", run.output, name), order=held.order | order)
    if (starts_set and not channel.ephemeral) or _is_surely_written(run, name):
        return value
    return vm.join(value, MISSING if channel.ephemeral else given.where(lambda atom: atom is MISSING.only))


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
        # All its calls on one thread share the channels that it keeps.
        kept = vm.world.named(f"<kept by {id(run.wiring)}>", f"the state that {run.wiring.name} keeps")
        changes.change(vm, reference(kept, deps), "changes")
        deps |= read(vm, Ref(kept), ANY_KEY, "value")
    if (commands := run.commands_for_parent()).options:
        record(
            vm.log.notes, Note("arrives", commands.on(deps), vm.line), vm.guards, vm.state.path, deps | vm.state.control
        )
    keys = [name for name in run.wiring.output_keys if name in run.wiring.channels]
    return vm.new(dict, Cell({name: _output(vm, run, name, inputs.get(name, MISSING), deps) for name in keys}))
