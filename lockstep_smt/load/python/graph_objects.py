"""Get from a loaded module to its graph, through attributes, factories, classes and context managers."""

import asyncio
import contextlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Any

from lockstep_smt.load import frameworks
from lockstep_smt.load.discovery.scopes import MAIN
from lockstep_smt.load.langgraph import adapter
from lockstep_smt.load.langgraph.adapter import SEPARATOR, wiring_of
from lockstep_smt.load.langgraph.wiring import Wiring
from lockstep_smt.load.python.arguments import Arguments
from lockstep_smt.load.python.local_graphs import Place
from lockstep_smt.load.python.modules import attribute_of, running, start_in
from lockstep_smt.load.stopping import started
from lockstep_smt.load.stopping.starts import Start, Stopped, TooLate
from lockstep_smt.load.stubs.stand_ins import is_stub
from lockstep_smt.support.errors import InputError, Unloadable, did_you_mean

_MAX_FACTORY_DEPTH = 5
# The name of a graph that a file starts without binding it.
_STARTED = "__started__"


def is_graph(obj: Any) -> bool:
    return adapter.is_graph(obj) or frameworks.framework_of(obj) is not None


def parts_of(graph: Any) -> Iterable[Any]:
    return adapter.parts_of(graph) if adapter.is_graph(graph) else frameworks.parts_of(graph)


class NoGraph(InputError):
    """No variable of the module holds a graph."""


def graph_in(
    module: ModuleType, source: str, attributes: str, arguments: Arguments | None = None, place: Place | None = None
) -> tuple[Any, str, Start | None]:
    """The graph, its full target, and where loading stopped. With no `attributes`, the module must have just one."""
    names, call = vars(module), (arguments or Arguments()).call
    if start := start_in(module):
        if place and place.name == MAIN and place.accepts_any_start():
            return start.subject, f"{source}:{attributes}", start
        if (
            place
            and place.is_rebound
            and any(c.globals is names and c.line < place.last_binding for c in start.calls[:1])
        ):
            raise TooLate(start, f"cannot find {source}:{attributes}")
        names = {**names, **_about_to_start(start, names, source, attributes.partition("@")[0])}
    attributes = attributes or _only_graph(names, source, f"{source}:")
    target = f"{source}:{attributes}"
    found: Any = module
    earlier = len(place.compiled) if place else 0
    try:
        with running(f"cannot build {target}"):
            for name in attributes.partition("@")[0].split("."):
                if _needs_instance(found, name):
                    found = _instance(found, call)
                known = found is module and name in names
                found = names[name] if known else attribute_of(found, name, f"{source} has no {attributes!r}")
            found = _built(found, target, call)
    except Stopped as stop:
        if not (
            (place and place.accepts_any_start()) or started.would_give(stop.start.calls, _forms(stop.start.subject))
        ):
            raise
        return stop.start.subject, target, stop.start
    if found is None and attributes in names and not (place and place.compiled[earlier:]) and names[attributes] is None:
        # With `--stub-missing`, the cause makes loading try again with a placeholder for a key.
        raise InputError(f"{target} is None, not a LangGraph graph") from LookupError()
    # A function may keep its graph, or return it among other things.
    if not is_graph(found) and place and place.compiled[earlier:]:
        found = place.compiled[-1]
    return found, target, start


def _instance(cls: type, call: Callable[[Any], Any]) -> Any:
    if inspect.isabstract(cls):
        raise Unloadable(f"`{cls.__name__}` is abstract", "name the graph by one of its subclasses")
    return call(cls)


def _about_to_start(start: Start, names: Mapping[str, Any], source: str, attributes: str) -> dict[str, Any]:
    """The graph that the module was starting, under the name that it was going to have, if it has none yet."""
    imports = [index for index, call in enumerate(start.calls) if call.code.co_name == "<module>"]
    own = bool(imports) and start.calls[imports[-1]].globals is names
    forms = _forms(start.subject)
    if attributes not in ("", _STARTED):
        awaited = own and attributes not in names and started.assigns(start.calls[imports[-1]], attributes)
        builds = awaited and started.would_give(start.calls[imports[-1] + 1 :], forms)
        return {attributes: start.subject} if builds else {}
    graphs = list(filter(is_graph, names.values()))
    # A graph that is given a config is copied, and only its builder shows which one it was.
    if any(each is form for graph in graphs for each in (graph, *parts_of(graph)) for form in forms):
        return {}
    if not own and any(call.globals is names for call in start.calls):
        raise TooLate(start, f"cannot find the graph of {source}")
    return {_STARTED: start.subject} if own else {}


def _forms(graph: Any) -> list[Any]:
    return [graph, *adapter.builders_of(graph)]


def wiring_for(graph: Any, target: str) -> Wiring:
    try:
        return wiring_of(graph, target)
    except InputError as refusal:
        raise InputError(f"{target}: {refusal}") from None


def reducer_in(module: ModuleType, source: str, attributes: str, path: str) -> Callable[[Any, Any], Any]:
    """`path` is a channel's name, after the names of the nodes whose subgraph has it."""
    with (place := Place(source, attributes)).watched():
        graph, target, _ = graph_in(module, source, attributes, place=place)
    wiring = wiring_for(graph, target)
    while path not in wiring.channels and SEPARATOR in path:
        name, _, path = path.partition(SEPARATOR)
        if name not in wiring.nodes or not isinstance(inner := wiring.nodes[name].body, Wiring):
            raise InputError(f"{target} has no subgraph {name!r}{did_you_mean(name, wiring.nodes)}")
        wiring = inner
    if path not in wiring.channels:
        raise InputError(f"{target} has no channel {path!r}{did_you_mean(path, wiring.channels)}")
    if (function := wiring.channels[path].function) is None:
        raise InputError(f"the channel {path!r} of {target} has the built-in reducer {wiring.channels[path].reducer!r}")
    return function


def _only_graph(names: Mapping[str, Any], holder: str, prefix: str) -> str:
    """Builders and subgraphs of another graph do not count, nor does a second name for one."""
    graphs = {name: obj for name, obj in names.items() if is_graph(obj)}
    # A module may hold the agents of another framework that a LangGraph graph's nodes call.
    graphs = {name: obj for name, obj in graphs.items() if adapter.is_graph(obj)} or graphs
    # A lone AutoGen agent is the program only where there is no team.
    graphs = {n: g for n, g in graphs.items() if not frameworks.is_a(g, "autogen_agentchat", "ChatAgent")} or graphs
    graphs = graphs or _builders_in(names)
    # ADK's own tools look for this name, and a Workflow holds copies of its agents.
    if "root_agent" in graphs:
        return "root_agent"
    inner = {id(part) for graph in graphs.values() for part in parts_of(graph)}
    outer = sorted({id(graph): name for name, graph in graphs.items() if id(graph) not in inner}.values())
    if not outer:
        raise NoGraph(f"{holder} holds no graph; name the graph or the function that builds it, as {prefix}NAME")
    if len(outer) > 1:
        raise InputError(f"{holder} holds several graphs; name one: {', '.join(prefix + name for name in outer)}")
    return outer[0]


def _builders_in(names: Mapping[str, Any]) -> dict[str, Any]:
    """The `@CrewBase` classes, or else the `main` of a script that imports a framework other than LangGraph."""
    classes = {name: obj for name, obj in names.items() if isinstance(obj, type)}
    if crews := {name: cls for name, cls in classes.items() if vars(cls).get("is_crew_class") is True}:
        return crews
    main = names.get("main")
    imports = any(frameworks.extra_for(cls.__module__) for cls in classes.values())
    return {"main": main} if imports and inspect.isfunction(main) and main.__globals__.get("main") is main else {}


def _needs_instance(holder: Any, name: str) -> bool:
    """A class that keeps its graph in an attribute, or makes it in a property or method."""
    if not isinstance(holder, type):
        return False
    member = inspect.getattr_static(holder, name, None)
    return member is None or inspect.isfunction(member) or not (is_graph(member) or callable(getattr(holder, name)))


def _built(found: Any, target: str, call: Callable[[Any], Any]) -> Any:
    for _ in range(_MAX_FACTORY_DEPTH):
        if is_stub(found):
            raise Unloadable(f"the graph comes from the stub {found!r}", "install its package")
        if is_graph(found):
            break
        if inspect.isawaitable(found) or isinstance(found, contextlib.AbstractAsyncContextManager):
            found = asyncio.run(_awaited(found))
        elif inspect.isgenerator(found) or inspect.isasyncgen(found):
            found = next(found, None) if inspect.isgenerator(found) else anext(found, None)
        elif isinstance(found, contextlib.AbstractContextManager):
            with found as entered:
                found = entered
        elif getattr(found, "is_crew_class", False) is True and not isinstance(found, type):
            found = found.crew
        elif any(map(adapter.is_graph, (held := getattr(found, "__dict__", {})).values())):
            found = held[_only_graph(held, target, f"{target}.")]
        elif callable(found):
            found = call(found)
        elif any(map(is_graph, held.values())):
            found = held[_only_graph(held, target, f"{target}.")]
    return found


async def _awaited(pending: Any) -> Any:
    if inspect.isawaitable(pending):
        return await pending
    async with pending as entered:
        return entered
