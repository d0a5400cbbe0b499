"""The functional API: calling a `@task` starts a child task, and gives its future."""

from lockstep_smt.effects.domain.values import Value
from lockstep_smt.effects.library.rules import rule
from lockstep_smt.effects.library.runnables import part
from lockstep_smt.effects.python import tasks
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.machine import Machine, NotUnderstood

_INJECTED = ("config", "store", "writer", "runtime")


@rule("langgraph.func._TaskFunction.__call__", flexible=True)
def _start_task(vm: Machine, args: Args) -> Value:
    task, given = args.positional[0], args.dropping(1)
    real = task.refs[0].obj.real
    if (policy := getattr(real, "cache_policy", None)) is not None and vm.table.wraps_users(policy.key_func):
        raise NotUnderstood("a task is cached by a key of the project's, so it may give another call's result")
    if getattr(real, "timeout", None) is not None:
        vm.note("unknown", "the option `timeout` of a task is not modelled")
    function = part(vm, task, "func")
    code = getattr(function.refs[0].obj.real, "__code__", None)
    names = code.co_varnames[len(given.positional) : code.co_argcount + code.co_kwonlyargcount] if code else ()
    injected = {name: vm.host.injected(vm, name) for name in names if name in _INJECTED}
    own = Args(
        tuple(tasks.as_own(vm, value) for value in given.positional),
        {**injected, **{name: tasks.as_own(vm, value) for name, value in given.keywords.items()}},
        given.spread,
        given.more,
        given.more_keywords,
    )
    return tasks.spawn(vm, [function, *own.values()], lambda: tasks.resumed(vm, vm.call(function, own)), thread=True)
