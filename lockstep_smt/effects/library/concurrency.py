"""asyncio, threads, pools and locks."""

from __future__ import annotations

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import EVENT_LOOP
from lockstep_smt.effects.domain.guards import ALWAYS
from lockstep_smt.effects.domain.values import BOTTOM, NONE, Ref, Value, constant, opaque, value_of
from lockstep_smt.effects.library.rules import RULES, Rule, needed, only, rule
from lockstep_smt.effects.python import changes, containers, tasks
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.changes import MADE_WHEN
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.iteration import Iteration, iterate, lazy, new_sequence
from lockstep_smt.effects.python.lookups import field, shape_of
from lockstep_smt.effects.python.loops import for_each
from lockstep_smt.effects.python.machine import NotUnderstood

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_EXECUTOR, _LOOP, _FUTURE = (
    "concurrent.futures._base.Executor",
    "asyncio.events.AbstractEventLoop",
    "concurrent.futures._base.Future",
)


class Lock:
    """One that a task made. Its `real` says whether it lets only one holder in."""


class Gathering:
    """What `gather` returns: the handles of its children."""


def _listed_keys(vm: Machine, items: Value) -> Value:
    """A dict whose keys are a few handles, each made once, as a list of them."""
    obj = items.only.obj if type(items.only) is Ref and items.only.obj.cls is dict else None
    cell = vm.state.heap.get(obj) if obj is not None and obj not in vm.rekeyed else None
    if cell is None or cell.fields or cell.base.options or not cell.keys.options:
        return items
    if not all(type(atom) is Ref and atom.obj.age == "young" and guard == ALWAYS for atom, guard in cell.keys.options):
        return items
    return new_sequence(vm, list, *(value_of(atom, cell.keys.deps | shape_of(cell)) for atom in cell.keys.atoms))


def _handles(vm: Machine, *iterables: Value) -> Value:
    """A list with a handle for each item. Coroutines among them start to run."""
    handles = new_sequence(vm, list)
    for items in (_listed_keys(vm, each) for each in iterables):
        cell = vm.state.heap.get(items.only.obj) if type(items.only) is Ref else None
        for_each(
            vm,
            items,
            lambda item: changes.append(vm, handles, handle) if (handle := tasks.scheduled(vm, item)).options else None,
        )
        if cell is not None and cell.handles and not vm.ended:
            own = handles.refs[0].obj
            vm.state.heap[own] = vm.state.heap[own]._replace(handles=vm.state.heap[own].handles | cell.handles)
    return handles


def _results(vm: Machine, handles: Value, extra: Value = BOTTOM) -> Value:
    results = new_sequence(vm, list)
    for_each(vm, handles, lambda handle: changes.append(vm, results, vm.join(field(vm, handle, tasks.RESULT), extra)))
    return results


def _finish(vm: Machine, handles: Value, site: Value) -> None:
    """All of them have ended. Those that this very call started need no proof that the list has them all."""
    tasks.wait_for_all(vm, handles)
    start = site.refs[0].obj.site
    started = {
        strand for owner, strands in vm.strands_of.items() for strand in strands if vm.started_by.get(strand) == start
    }
    vm.state.live -= started


def _starting(vm: Machine, *iterables: Value) -> tuple[Value, Value]:
    """The handles, and an object that stands for this call."""
    mark = vm.new(Gathering)
    with vm.inside(site := vm.site()):
        handles = _handles(vm, *iterables)
    direct = (
        s
        for s in vm.state.live
        if s.within(site) and not any(o.kind == "child" and o != s and o.within(site) for o in s.around)
    )
    vm.started_by.update(dict.fromkeys(direct, mark.refs[0].obj.site))
    return handles, mark


def _await_gathered(vm: Machine, args: Args) -> Value:
    handles, mark, lenient = args.positional
    # The first failure is the one that is raised.
    several = len(iterate(vm, handles).entries or "many") > 1
    if vm.catching and several and lenient.constant is not True:
        vm.checkpoint()
        vm.thrown = vm.thrown.on(vm.source("timing", facet="failure", line=vm.line))
    _finish(vm, handles, mark)
    return _results(
        vm,
        handles,
        BOTTOM if lenient.constant is False else vm.new(Exception, Cell({"args": vm.answer(path="<exception>")})),
    )


@rule("asyncio.tasks.gather", flexible=True)
def _gather(vm: Machine, args: Args) -> Value:
    handles, mark = _starting(vm, new_sequence(vm, list, *args.positional), *args.spread)
    return tasks.deferred(
        vm, _await_gathered, given(handles, mark, args.keywords.get("return_exceptions", constant(False)))
    )


def _in_order_of_completion(vm: Machine, handles: Value) -> Value:
    timing = vm.source("timing", line=vm.line) if len(iterate(vm, handles).entries or "many") > 1 else 0
    changes.change(vm, handles, "reorders", lambda _, cell: cell._replace(order=timing, shuffled=True))
    return handles


@rule("asyncio.tasks.as_completed", "concurrent.futures._base.as_completed")
def _as_completed(vm: Machine, args: Args) -> Value:
    items = needed(args, 0, "fs")
    handles = _handles(vm, items)
    return BOTTOM if vm.ended else _in_order_of_completion(vm, handles)


def _waited(vm: Machine, args: Args) -> Value:
    handles, mark = _starting(vm, needed(args, 0, "fs"))
    early = args.get(1, "timeout") or args.get(2, "return_when")
    if early is None or (len(args.values()) == 2 and early.constant == "ALL_COMPLETED"):
        _finish(vm, handles, mark)
        return new_sequence(vm, tuple, _in_order_of_completion(vm, handles), containers.set_of(vm, set))
    changes.remove(vm, handles, opaque(int, vm.source("timing", line=vm.line)))
    return new_sequence(vm, tuple, handles, handles)


rule("concurrent.futures._base.wait")(_waited)
rule("asyncio.tasks.wait")(lambda vm, args: tasks.deferred(vm, _waited, args))
rule("asyncio.tasks.{create_task,ensure_future,shield}")(lambda vm, args: tasks.scheduled(vm, needed(args, 0, "coro")))
rule(f"{_LOOP}.create_task")(lambda vm, args: tasks.scheduled(vm, needed(args, 1, "coro")))
rule("asyncio.tasks.wait_for")(lambda vm, args: needed(args, 0, "fut"))
rule("asyncio.tasks.sleep")(lambda vm, args: args.get(1, "result") or NONE)
rule("_asyncio.{get_event_loop,get_running_loop}", "asyncio.events.new_event_loop")(
    lambda vm, args: vm.new(asyncio.AbstractEventLoop)
)
rule("asyncio.events.set_event_loop", f"{_LOOP}.close", f"{_FUTURE}.add_note")(lambda vm, args: NONE)
rule(f"{_LOOP}.time")(lambda vm, args: opaque(float, vm.source("varies")))
rule(f"{_FUTURE}.result")(lambda vm, args: tasks.result_of(vm, args.positional[0]))
rule(f"{_FUTURE}.exception")(
    lambda vm, args: vm.join(NONE, vm.answer(path="<exception>")).on(tasks.result_of(vm, args.positional[0]).deps)
)
rule(f"{_FUTURE}.{{done,running,cancelled}}")(lambda vm, args: vm.unknown_truth(vm.source("timing", line=vm.line)))


@rule("asyncio.runners.run")
def _run(vm: Machine, args: Args) -> Value:
    """On a loop of its own, which no other node's coroutines share."""
    held, vm.held = vm.held, vm.held - {EVENT_LOOP} | {("loop", vm.site())}
    try:
        return tasks.awaited(vm, args.positional[-1])
    finally:
        vm.held = held


rule(f"{_LOOP}.run_until_complete")(_run)


def _in_a_thread(vm: Machine, args: Args) -> Value:
    return tasks.result_of(vm, tasks.spawn_call(vm, args.positional[0], args.dropping(1), thread=True))


rule("asyncio.threads.to_thread")(lambda vm, args: tasks.deferred(vm, _in_a_thread, args))
rule(f"{_LOOP}.run_in_executor")(lambda vm, args: tasks.spawn_call(vm, needed(args, 2), args.dropping(3), thread=True))


@rule(
    "concurrent.futures.{thread.ThreadPoolExecutor,process.ProcessPoolExecutor}",
    "langchain_core.runnables.config.ContextThreadPoolExecutor",
)
def _pool(vm: Machine, args: Args) -> Value:
    only(args, 1, "max_workers", "thread_name_prefix")
    return vm.new(ThreadPoolExecutor, Cell({"_max_workers": args.get(0, "max_workers") or NONE}))


@rule(f"{_EXECUTOR}.submit", flexible=True)
def _submit(vm: Machine, args: Args) -> Value:
    pool = args.positional[0]
    group = pool.only.obj if type(pool.only) is Ref else None
    handle = tasks.spawn_call(vm, needed(args, 1), args.dropping(2), True, group)
    if group is not None and group.age == "young" and field(vm, pool, "_max_workers").constant == 1:
        vm.serial.update(dict.fromkeys(tasks.strands_in(vm, group), group))
    return handle


def _mapped_results(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    handles = field(vm, iterator, 0)
    if at_once:
        tasks.wait_for_all(vm, handles)
    return iterate(vm, _results(vm, handles))


@rule(f"{_EXECUTOR}.map")
def _map(vm: Machine, args: Args) -> Value:
    pool, function, *iterables = args.positional
    handles = new_sequence(vm, list)

    def start(row: Value) -> None:
        changes.append(vm, handles, _submit(vm, given(pool, function, *(iterate(vm, row).entries or ()))))

    for_each(vm, RULES["builtins.zip"](vm, given(*iterables)), start)
    return lazy(vm, _mapped_results, handles)


def end_group(vm: Machine, group: Value) -> frozenset[object]:
    """The strands that have ended once a pool or a task group has."""
    own = type(group.only) is Ref and group.only.obj.age == "young"
    return frozenset(tasks.strands_in(vm, group.refs[0].obj)) if own else frozenset()


@rule(f"{_EXECUTOR}.shutdown")
def _shutdown(vm: Machine, args: Args) -> Value:
    if (args.get(1, "wait") or constant(True)).constant is True and "cancel_futures" not in args.keywords:
        vm.state.live -= end_group(vm, args.positional[0])
    return NONE


rule("asyncio.taskgroups.TaskGroup")(lambda vm, args: vm.new(asyncio.TaskGroup))


@rule("asyncio.taskgroups.TaskGroup.create_task")
def _create_in_group(vm: Machine, args: Args) -> Value:
    group = args.positional[0]
    return tasks.scheduled(vm, needed(args, 1, "coro"), group.only.obj if type(group.only) is Ref else None)


@rule("threading.Thread.__init__")
def _describe_thread(vm: Machine, args: Args) -> Value:
    only(args, 1, "target", "args", "kwargs", "name", "daemon")
    thread, positional, keywords = args.positional[0], args.keywords.get("args"), args.keywords.get("kwargs")
    entries = iterate(vm, positional).entries if positional else []
    named = vm.open(keywords.refs[0].obj)[1] if keywords and len(keywords.refs) == 1 else None
    if entries is None or (keywords and (named is None or not named.is_exact)):
        raise NotUnderstood("the arguments of a thread are not known")
    given_ = Args(
        (args.keywords.get("target", NONE), *entries), {str(k): v for k, v in named.fields.items()} if named else {}
    )
    for key, value in {**tasks.packed(given_), MADE_WHEN: constant(vm.state.path)}.items():
        changes.change(vm, thread, "adds", lambda _, cell: cell._replace(fields={**cell.fields, key: value}), (value,))  # noqa: B023
    return NONE


@rule("threading.Thread")
def _thread(vm: Machine, args: Args) -> Value:
    _describe_thread(vm, args.after(thread := vm.new(threading.Thread)))
    return thread


@rule("threading.Thread.start")
def _start(vm: Machine, args: Args) -> Value:
    def one(thread: Value) -> Value:
        obj = thread.refs[0].obj
        if obj.kind != "made":
            raise NotUnderstood("it starts a thread that was made elsewhere")
        call = tasks.unpacked(tasks.contents(vm, thread.refs[0]))
        live = vm.state.live
        if user_method(vm, obj.cls, "run"):
            strand, _ = tasks.run_child(vm, [thread], lambda: vm.call_method(thread, "run", Args()), True)
        else:
            values = Args(tuple(tasks.as_own(vm, value) for value in call.positional), call.keywords)
            strand, _ = tasks.run_child(
                vm, values.values(), lambda: vm.call(values.positional[0], values.dropping(1)), True
            )
        vm.strands_of.setdefault(obj.site, set()).add(strand)
        if obj in vm.state.heap:
            cell = vm.state.heap[obj]
            vm.state.heap[obj] = cell._replace(fields={**cell.fields, tasks.ALONE: constant(strand not in live)})
        return NONE

    return vm.each(args.positional[0], lambda atom: atom, one)


@rule("threading.Thread.join")
def _join(vm: Machine, args: Args) -> Value:
    if len(args.values()) == 1:
        tasks.wait_for(vm, args.positional[0])
    return NONE


def _lock(exclusive: bool) -> Rule:
    return lambda vm, args: vm.new(Lock, real=exclusive)


rule("_thread.allocate_lock", "_thread.lock", "threading.RLock", "asyncio.locks.Lock")(_lock(True))
rule(
    "threading.{Semaphore,BoundedSemaphore}", "asyncio.locks.{Semaphore,BoundedSemaphore}", "asyncio.timeouts.timeout"
)(_lock(False))


@rule(
    *(
        f"{cls}.{{acquire,release}}"
        for cls in (
            f"{__name__}.Lock",
            "_thread.lock",
            "_thread.RLock",
            "asyncio.locks.Lock",
            "threading.Semaphore",
            "asyncio.locks.Semaphore",
        )
    )
)
def _acquire(vm: Machine, args: Args) -> Value:
    """A lock that is taken by hand counts for nothing, which only allows more schedules."""
    return constant(True) if len(args.values()) == 1 else vm.unknown_truth(vm.source("timing", line=vm.line))
