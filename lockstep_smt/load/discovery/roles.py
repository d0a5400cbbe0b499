"""What a function, a method or a class does for a graph, by its syntax."""

import ast
from collections.abc import Iterable

from lockstep_smt.load.discovery.scopes import Scope, Source, last_name, root_of
from lockstep_smt.load.frameworks import LANGGRAPH

_TOOL_DECORATORS = ("tool", "task", "function_tool")


def passed_as_they_are(value: ast.AST | None) -> list[str]:
    call = root_of(value)
    arguments = (*call.args, *(each.value for each in call.keywords)) if isinstance(call, ast.Call) else ()
    return [each.id for each in arguments if isinstance(each, ast.Name)]


def is_of_self(target: ast.expr) -> bool:
    return isinstance(target, ast.Attribute) and last_name(target.value) == "self"


def runs_on_construction(method: Scope) -> bool:
    init = method.source.scope_named(".".join((*method.path[:-1], "__init__")))
    return init is method or (init is not None and any(last_name(call.func) == method.path[-1] for call in init.calls))


def word_for(scope: Scope) -> str:
    return scope.path[-2] if scope.path[-1] == "__init__" and len(scope.path) > 1 else scope.path[-1]


def builds_with_langgraph(scope: Scope) -> bool:
    return any(scope.source.maker_of(call.func) is LANGGRAPH for call in scope.makers)


def is_a_task(scope: Scope, tasks: frozenset[str]) -> bool:
    """A node or a tool must never be called, even if it builds a graph."""
    decorators = getattr(scope.node, "decorator_list", ())
    is_tool = any(last_name(getattr(each, "func", each)) in _TOOL_DECORATORS for each in decorators)
    parameters = [each.arg for each in getattr(getattr(scope.node, "args", None), "args", ()) if each.arg != "self"]
    takes_state = parameters[:1] == ["state"] and not scope.hands_on_a_graph()
    return bool(scope.path) and (is_tool or takes_state or (scope.path[-1] in tasks and not scope.hands_on_a_graph()))


def is_wired_by_its_users(init: Scope) -> bool:
    """Whether the class only wraps a builder: its methods add the nodes that they are given, and it calls none."""
    methods = [scope for scope in init.source.scopes if scope.owner is init.owner and scope is not init]
    adding = [call for scope in methods for call in scope.calls if last_name(call.func) == "add_node"]
    given = all(call.args and isinstance(call.args[0], ast.Name) for call in adding)
    calls_none = {last_name(call.func) for call in init.calls}.isdisjoint(["add_node", *(m.path[-1] for m in methods)])
    return given and calls_none and any(scope.path[-1] == "add_node" for scope in methods)


def only_a_step_of(method: Scope, sources: Iterable[Source]) -> str | None:
    """What to name instead, if this method leaves its builder in the object for another to finish."""
    returns = any(isinstance(node, ast.Return) and node.value for node in method.own)
    if method.owner is None or returns or method.compiles or not method.hands_on_a_graph():
        return None
    owners = (method.owner.name, *map(last_name, method.owner.bases))
    related = (scope for source in sources for scope in source.scopes if scope.owner and scope.owner.name in owners)
    callers = [scope.path[-1] for scope in related if method.path[-1] in (last_name(c.func) for c in scope.calls)]
    if not callers:
        return None
    return ".".join(method.path[:-1] if "__init__" in callers else (*method.path[:-1], callers[0]))


def is_a_program(source: Source, cls: ast.ClassDef) -> bool:
    """A crew's or a flow's class, or an agent of the project's own, whose methods are the framework's to call."""
    return any(source.maker_of(each) for each in (*cls.bases, *cls.decorator_list))


def given_to(scope: Scope, builder: str) -> frozenset[str]:
    calls = (call for call in scope.calls if last_name(root_of(call)) == builder and root_of(call) is not call)
    return frozenset(last_name(node) for call in calls for part in call.args for node in ast.walk(part))


def is_finished(scope: Scope, name: str, before: int) -> bool:
    """Whether the variable held a graph that is compiled, and not just the builder of one."""
    earlier = [value for target, value in scope.assignments if last_name(target) == name and target.lineno < before]
    return last_name(getattr(earlier[-1], "func", None)) != "StateGraph"


def open_builders(module: Scope) -> set[str]:
    """The module's variables that hold a builder which it does not compile."""
    made = {last_name(t) for t, value in module.assignments if last_name(getattr(value, "func", None)) == "StateGraph"}
    return made - {last_name(root_of(call)) for call in module.compiles}


def leaves_a_builder(scope: Scope) -> bool:
    return not scope.compiles and any(last_name(call.func) == "StateGraph" for call in scope.makers)


def only_makes_a_builder(scope: Scope) -> bool:
    return scope.calls == scope.makers and last_name(scope.calls[0].func).endswith("StateGraph") and not scope.owner


def needs_arguments(scope: Scope) -> bool:
    arguments = getattr(scope.node, "args", None)
    return arguments is not None and scope.owner is None and len(arguments.args) > len(arguments.defaults)
