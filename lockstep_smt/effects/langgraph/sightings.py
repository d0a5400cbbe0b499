"""What a task's notes and results show that may be a state fault."""

import functools
from collections.abc import Iterator

from lockstep_smt.effects.domain import terms
from lockstep_smt.effects.domain.events import Log, Note
from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import MISSING, Ref
from lockstep_smt.effects.entry import location_of
from lockstep_smt.effects.langgraph import prebuilt
from lockstep_smt.effects.langgraph.channels import is_removal
from lockstep_smt.effects.langgraph.results import Sighted
from lockstep_smt.effects.langgraph.runs import Run
from lockstep_smt.effects.langgraph.sinks import inner_runs
from lockstep_smt.effects.langgraph.tasks import Call, Task
from lockstep_smt.effects.library.tools import tools_of
from lockstep_smt.effects.races.inner_graphs import name_of
from lockstep_smt.load.langgraph.wiring import Wiring
from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.model.conditions import Test
from lockstep_smt.model.types import DictOf, members_of
from lockstep_smt.support.wording import quoted


def sighted_in(run: Run, task: Task) -> Iterator[Sighted]:
    if run.wiring.stubbed_base or run.wiring.root:
        return
    yield from _results(run, task)
    for call in task.calls:
        yield from _reads(run, call)
        yield from _assignments(run, task, call)
    for note in task.log.noted("lacks"):
        yield Sighted("needs", note.detail, task.log.notes[note][0], note.line)
    yield from _writes(run, task)
    yield from _repeats(run, task)
    yield from _departures(run, task)
    for note in task.log.noted("asks"):
        yield Sighted("pauses", "", task.log.notes[note][0], note.line, "in a child task" if note.detail else "")
    if isinstance(task.node.body, Wiring):
        yield Sighted("embeds", "", ALWAYS, 0, among=task.node.body.output_keys)


def _results(run: Run, task: Task) -> Iterator[Sighted]:
    """A key is not stray if the node only hands it on, or if it is for a router or the enclosing graph."""
    passed = {key for call in task.calls if not call.is_router for key in call.keys}
    passed.update(note.detail[0] for call in task.calls if call.is_router for note in call.log.noted("gets"))
    passed.update(name for inner in inner_runs(task) for name in inner.wiring.channels)
    place = location_of(getattr(task.node.body, "function", None))
    is_own = place is not None and is_users(place.file)
    for seen in task.results.sighted:
        if seen.kind == "stray key" and (seen.subject in passed or seen.subject.startswith("__")):
            continue
        # A slice may carry messages that were edited in place.
        if seen.kind == "trims" and any(event.kind != "reads" for event in task.log.events):
            continue
        # A library's node is only modelled, and its result may have another form than the real one's.
        if is_own or not (seen.kind == "rejected result" or (seen.kind == "stray key" and seen.detail)):
            yield seen


def _reads(run: Run, call: Call) -> Iterator[Sighted]:
    vm = run.vm
    for note, (guard, _) in call.log.notes.items():
        if note.kind in ("gets", "needs"):
            key, possible = note.detail
            if key not in call.keys and not possible:
                detail = "payload" if call.is_sent else "hidden" if key in run.wiring.channels else "undeclared"
                yield Sighted(note.kind, key, guard, note.line, detail)  # type: ignore[arg-type]
            elif key in run.wiring.channels and not call.is_sent:
                if note.kind == "needs":
                    guard = vm.guards.both(guard, vm.guards.negation(vm.variable(Test(key, "present"))))
                yield Sighted(note.kind, key, guard, note.line, "router" * call.is_router)  # type: ignore[arg-type]


def _written(run: Run, task: Task, key: str) -> Guard:
    guards = (write.guard for write in task.results.writes if write.channel == key)
    return functools.reduce(run.vm.guards.either, guards, NEVER)


def _uses(note: Note, key: str) -> bool:
    return note.detail[0] == key if note.kind == "gets" else note.kind == "looks"


def _assignments(run: Run, task: Task, call: Call) -> Iterator[Sighted]:
    """One that is read back may only be a way to pass a value on, unless it counts."""
    guards, notes = run.vm.guards, list(call.log.notes)
    for place, note in enumerate(notes):
        if note.kind != "assigns" or (key := note.detail[0]) not in run.wiring.channels or task.results.for_parent:
            continue
        read_back = any(_uses(later, key) for later in notes[place:])
        returned = not call.is_router and guards.meet(call.log.notes[note][0], _written(run, task, key))
        if not returned and (note.detail[1] or not read_back):
            yield Sighted("assigns", key, call.log.notes[note][0], note.line, "router" if call.is_router else "node")
    for key in call.cleaned:
        if not any(_written(run, other, key) != NEVER for other in run.all_tasks()):
            yield Sighted("assigns", key, ALWAYS, run.vm.names.line(run.wiring.channels[key].location), "validator")


def _calls_are_single(run: Run) -> bool:
    """Whether the graph's own code makes every message, and gives each one tool call at most."""
    vm, counts = run.vm, []
    for task in (task for task in run.all_tasks() if not prebuilt.runs_tools(task.node)):
        names = {each.channel for each in task.settled if run.wiring.channels[each.channel].builtin.by_id}
        for ref in (ref for name in names for ref in _items_written(run, task, name)):
            if ref.obj.kind != "made":
                return False
            for calls in vm.open(ref.obj)[1].fields.get("tool_calls", MISSING).refs:
                cell = vm.open(calls.obj)[1]
                counts.append(len(cell.fields) if calls.obj.kind == "made" and cell.is_exact else 2)
    return max(counts, default=0) == 1


def _takes_several_calls(run: Run, task: Task) -> bool:
    if not prebuilt.runs_tools(task.node) or not hasattr(task.node.body, "runnable"):
        return False
    if _calls_are_single(run):
        return False
    if task.payload is None:
        return not prebuilt.makes_one_call(run.vm, run.wiring, task.node.name)
    return any(
        route.many and route.target == task.node.name for each in run.all_tasks() for route in each.results.routes
    )


def _writes(run: Run, task: Task) -> Iterator[Sighted]:
    vm = run.vm
    for write in task.results.writes:
        name, channel = write.channel, run.wiring.channels[write.channel]
        if channel.builtin.by_id and any(is_removal(ref.obj) for ref in _items_written(run, task, name)):
            yield Sighted("removes", name, write.guard, write.line)
        if not channel.is_plain and any(isinstance(kind, DictOf) for kind in members_of(channel.type)):
            sources = vm.names.sources_in(task.carries.get(name, 0))
            own = any(source[:3] == ("state", run.site, name) for source in sources)
            if own and _takes_several_calls(run, task):
                yield Sighted("rewrites", name, write.guard, write.line)


def _items_written(run: Run, task: Task, name: str) -> list[Ref]:
    return [ref for each in task.settled if each.channel == name for ref in run.channels.items_in(each.value).refs]


def _repeats(run: Run, task: Task) -> Iterator[Sighted]:
    guards, log = run.vm.guards, task.calls[0].log if task.calls and not task.calls[0].is_router else Log()
    notes = list(log.notes)
    for place, note in enumerate(notes):
        # An effect under a test of shared data is taken to be guarded against a second run.
        if note.kind != "effect" or log.notes[note][1] & run.vm.names.mask("read"):
            continue
        for later in notes[place:]:
            both = guards.both(log.notes[note][0], log.notes[later][0])
            if both != NEVER and (cause := _runs_again(run, task, note, later, log)):
                kind, what = note.detail
                words = f"the call of {quoted(what)}" if kind == "calls" else f"the change to {quoted(name_of(what))}"
                yield Sighted("repeats", words, both, note.line, cause)
                break


def _runs_again(run: Run, task: Task, effect: Note, later: Note, log: Log) -> str | None:
    kind, what = effect.detail
    if isinstance(what, Obj) and what.site is not None and what.site.within(task.site):
        return None
    outside = not isinstance(what, Obj) or what.name not in run.wiring.channels or what.kind == "live"
    if later.kind == "pauses" and outside:
        return "resume"
    if not task.node.retries or kind == "counts" or later.kind not in ("raises", "service"):
        return None
    # What decides whether it fails is a record of the attempts, which is meant to grow.
    counts_attempts = any(source[:2] == ("read", what) for source in run.vm.names.sources_in(log.notes[later][1]))
    is_clock = later.kind == "service" and str(later.detail).startswith(("time.", "datetime.", "random.", "uuid."))
    return None if (counts_attempts and outside) or is_clock or later.line == effect.line else "retry"


def _departures(run: Run, task: Task) -> Iterator[Sighted]:
    commands = task.results.for_parent
    tools = tools_of(getattr(task.node.body, "runnable", None)) if commands and _takes_several_calls(run, task) else {}
    beside_others = len(tools) > len({command.line for command, _ in commands})
    for (command, guard), keys in zip(commands, task.results.parent_keys, strict=True):
        named = tuple(run.wiring.channels) if terms.ANY_KEY in keys else tuple(map(str, keys))
        yield Sighted("leaves", "", guard, command.line, "beside other calls" if beside_others else "", named)
