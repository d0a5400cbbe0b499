"""Apply a library's rule or row to a call. With neither, it is the fallback."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import Ref, Value, reference
from lockstep_smt.effects.library import (
    built_graphs,
    concurrency,
    displays,
    files,
    frames,
    langgraph_calls,
    local,
    rows,
    runnable_methods,
    runnables,
)
from lockstep_smt.effects.library.files import joined_path as joined_path
from lockstep_smt.effects.library.row_limits import within_limits
from lockstep_smt.effects.library.rules import FLEXIBLE, RULES
from lockstep_smt.effects.library.stateful import stateful
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.library.text import percent_formatted as percent_formatted
from lockstep_smt.effects.python import changes, reading
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.attributes import Bound
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import read
from lockstep_smt.support.reflection import path_of_class

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_ON_PLAIN_DATA = {
    **dict.fromkeys(("pure", "formats"), rows.pure),
    "holds": rows.holds,
    "changes": rows.changes_first,
    "clock": rows.clock,
    "loads": files.loads,
}
_KINDS = {
    **{kind: within_limits(apply) for kind, apply in _ON_PLAIN_DATA.items()},
    "service": rows.service,
    "stateful": stateful,
    "local": local.local,
    "display": displays.display,
}
_POOLS = ("multiprocessing", "concurrent", "joblib")
_GRAPHS = re.compile("agent|graph|crew|swarm|supervisor", re.IGNORECASE)
_PLAIN_RUNNABLE = re.compile("(chain|client|llm|model|parser|prompt|retriever|search|tool)$|^llm", re.IGNORECASE)


def may_be_a_graph(path: str) -> bool:
    """What loading could not compute has only its variable's name to go by."""
    if skipped := re.match(r"<(.*?) at ", path):
        return not _PLAIN_RUNNABLE.search(skipped[1])
    return not path.startswith("builtins.") and bool(_GRAPHS.search(path))


def unlisted(vm: Machine, path: str, values: list[Value]) -> Value:
    line = f'"{path}" = "pure"'
    reason = f"`{path}` is in no table; if it is safe, add a line such as `{line}` under [tool.lockstep-smt.libraries]"
    if path.startswith(f"{path_of_class(Bound)}."):
        reason = f"`{path.rpartition('.')[2]}` is called on an attribute whose class is not known"
    if path.rpartition(".")[2] in runnables.RUNS and may_be_a_graph(path):
        vm.note("unknown", f"`{path}` may run a graph, which cannot be read")
    package = path.partition(".")[0]
    if package in _POOLS and rows.is_constructor(path):
        vm.note("unknown", f"`{path}` runs tasks, which are not followed")
    if package.lstrip("_") in ("weakref", "gc", "abc"):
        vm.note("changes unseen", f"what `{path}` does depends on, or shows in, objects that it is not given")
    return vm.fallback(reason, values, package).on(read(vm, Ref(displays.shown_by(vm, package)), ANY_KEY, "value"))


def _only_configures(vm: Machine, path: str, args: Args) -> bool:
    """Whether it makes a decorator that retries, or a setting for one, out of none of the project's code."""
    retries = re.match(r"tenacity\.(.*\.)?(retry|stop_|wait_)", path)
    return bool(retries) and not rows.callbacks_in(vm, reading.inspect(vm, *args.values(), mode="kept").objects)


def _by_row(vm: Machine, row: Row | None, path: str, receiver: Value | None, args: Args) -> Value:
    is_frame = row is None and path.partition(".")[0] in frames.PACKAGES
    if is_frame and receiver and (result := frames.method(vm, receiver, path.rpartition(".")[2], args)):
        return result
    if row is not None and row.kind == "wrapper" and _only_configures(vm, path, args):
        return reference(vm.world.named(path), reading.inspect(vm, *args.values()).deps)
    if row is None or row.kind not in _KINDS or not vm.table.covers(row, path):
        if receiver and any(loaded.is_a(ref.obj.cls, runnables.PROMPT) for ref in receiver.refs):
            # The fallback takes a prompt for a handle that nothing changes.
            changes.change(vm, receiver, "changes", doubt=f"`{path}` may change the prompt")
        return unlisted(vm, path, [*([receiver] if receiver else []), *args.values()])
    if row.declared:
        vm.note("declared", f"`{row.pattern}` is {row.kind}")
    return _KINDS[row.kind](vm, row, path, receiver, args)


def _by_rule(vm: Machine, path: str, args: Args) -> Value:
    if not args.is_exact and RULES[path] not in FLEXIBLE:
        raise NotUnderstood(f"the arguments of `{path}` are not known")
    return RULES[path](vm, args)


def applied(vm: Machine, path: str, row: Row | None, receiver: Value | None, args: Args) -> Value:
    def usual() -> Value:
        if path in RULES:
            return _by_rule(vm, path, args.after(receiver) if receiver else args)
        return _by_row(vm, row, path, receiver, args)

    def guarded() -> Value:
        state = vm.state.copy()
        try:
            return usual()
        except NotUnderstood as problem:
            vm.state = state
            vm.note("unknown", str(problem)) if path in RULES and RULES[path].__module__ in _STEERING else None
            return vm.fallback(str(problem), [*([receiver] if receiver else []), *args.values()])

    return vm.host.call(vm, path, receiver, args, guarded)


# A call of one of their rules that is not understood may start tasks or steer the graph.
_STEERING = (built_graphs.__name__, concurrency.__name__, runnable_methods.__name__, langgraph_calls.__name__)
