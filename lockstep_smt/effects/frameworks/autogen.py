"""AutoGen GraphFlow: the ready agents speak together, and their replies join one thread as they arrive."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any

from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard
from lockstep_smt.effects.domain.loaded import with_fields
from lockstep_smt.effects.domain.values import constant
from lockstep_smt.effects.entry import innermost, location_of
from lockstep_smt.effects.frameworks.code import CodeReader
from lockstep_smt.effects.frameworks.outline import Activity, Outline, Use, anything, overlapping, sometimes
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.conditions import contains, guards_of, truth
from lockstep_smt.load.frameworks import is_a
from lockstep_smt.load.stopping.build_sites import site_of
from lockstep_smt.model import types
from lockstep_smt.model.graph import Location
from lockstep_smt.model.results import Finding
from lockstep_smt.replay.folds import ReducerFailed, guarded_call
from lockstep_smt.support.errors import InputError, Undecided
from lockstep_smt.support.wording import listed, quoted

_ADVICE = (
    "add an edge between the agents; where conditions lead to them, make sure that no reply meets two "
    "(a text condition holds whenever the reply contains it)"
)
_BOTH_MAY_HOLD = "the conditions that lead to it and to another agent were not proved to exclude each other"
_CALLS = "the tool calls of one turn run together"
_MOST_TURNS = 500
_MOST_CONDITIONS = 8

# An agent and one of its activation groups.
Group = tuple[str, str]


@dataclass(frozen=True)
class _Turn:
    """The agents that speak, and how many more edges each `all` group waits for."""

    speakers: tuple[str, ...]
    waiting: tuple[int, ...]


class _Reply:
    """Stands for a message while a condition is read."""

    content: str

    def to_text(self) -> str:
        return self.content

    def to_model_text(self) -> str:
        return self.content


def outline_of(team: Any, code: CodeReader, cautious: bool) -> Outline:
    outline = Outline("AutoGen", _ADVICE)
    if is_a(team, "autogen_agentchat", "AssistantAgent", "RoundRobinGroupChat"):
        # One agent speaks at a time, so each is checked on its own.
        for agent in getattr(team, "_participants", [team]):
            outline.scopes.append([Activity(outline.unique(agent.name), _code_of(agent, code), site_of(agent))])
    for flow in (
        each for each in _within(team) if is_a(each, "autogen_agentchat", "GraphFlow", "DiGraph", "DiGraphBuilder")
    ):
        try:
            graph = flow.build() if is_a(flow, "autogen_agentchat", "DiGraphBuilder") else getattr(flow, "_graph", flow)
            graph.graph_validate()
        except ValueError as error:
            raise InputError(f"AutoGen refuses this graph: {error}") from None
        outline.iterates |= graph.get_has_cycles()
        agents = getattr(flow, "_participants", None) or getattr(flow, "get_participants", list)()
        _Turns(graph, {agent.name: _code_of(agent, code) for agent in agents}, outline, code, cautious).unfold(
            getattr(flow, "_max_turns", None), site_of(flow)
        )
    return outline


def _within(team: Any) -> list[Any]:
    """The team, and the agents, tools and teams that it holds at any depth."""
    found = [team]
    for holder in found:
        values = list(getattr(holder, "__dict__", {}).values())
        values += [
            part
            for value in values
            if isinstance(value, list | dict)
            for part in getattr(value, "values", value.copy)()
        ]
        for value in values:
            if is_a(value, "autogen_agentchat", "ChatAgent", "Team", "TaskRunnerTool") and value not in found:
                found.append(value)
    return found


def _texts_in(condition: Any) -> Iterator[str]:
    """The strings that a condition mentions."""
    function = innermost(condition)
    code = getattr(function, "__code__", None)
    found = [*getattr(condition, "args", ()), *getattr(condition, "keywords", {}).values()]
    if code is not None:
        found += [*code.co_consts, *(function.__defaults__ or ()), *map(function.__globals__.get, code.co_names)]
        found += [cell.cell_contents for cell in function.__closure__ or ()]
    for each in found:
        if isinstance(each, str):
            yield each
        elif isinstance(each, CodeType | tuple | frozenset):
            found += sorted(each.co_consts if isinstance(each, CodeType) else each, key=repr)


def _seen(node: Any) -> list[tuple[bool, ...]]:
    """Which edges hold, for replies put together from the words in their conditions."""
    from autogen_agentchat.messages import TextMessage

    words = [
        w for edge in node.edges for w in ([edge.condition] if edge.condition else _texts_in(edge.condition_function))
    ]
    words = list(dict.fromkeys(words))[:_MOST_CONDITIONS]
    found = []
    for chosen in itertools.chain(*(itertools.permutations(words, size) for size in range(3)), [words]):
        reply = TextMessage(source=node.name, content=" ".join(chosen))
        with contextlib.suppress(ReducerFailed):
            found.append(tuple(bool(guarded_call(edge.check_condition, reply)) for edge in node.edges))
    return list(dict.fromkeys(found))


def _possible(node: Any, code: CodeReader) -> list[tuple[bool, ...]]:
    """Every combination of edges that their conditions, read from source, do not rule out."""
    if sum(map(_is_conditional, node.edges)) > _MOST_CONDITIONS:
        raise Undecided(f"{quoted(node.name)} has more than {_MOST_CONDITIONS} conditional edges")
    vm, site = code.vm, code.vm.names.site(None, ("reply of", node.name), "task")
    with vm.starting(site, None, 0):
        reply = vm.answer(with_fields(_Reply, content=types.STR, source=types.STR))

        def holds(edge: Any) -> tuple[Guard, Guard]:
            if (function := edge.condition_function) is not None:
                result = vm.sometimes(lambda: vm.call(vm.world.adopt(function), given(reply)))
            else:
                result = (
                    constant(True)
                    if edge.condition is None
                    else contains(vm, constant(edge.condition), vm.attribute(reply, "content").present)
                )
            return guards_of(vm, truth(vm, vm.surely(result)))

        answers = [dict(zip((True, False), holds(edge), strict=True)) for edge in node.edges]
    return [
        taken
        for taken in itertools.product((True, False), repeat=len(answers))
        if functools.reduce(vm.guards.exactly_both, map(dict.__getitem__, answers, taken), ALWAYS) != NEVER
    ]


def _code_of(agent: Any, code: CodeReader) -> list[Use]:
    return [use for each in _within(agent) for use in _own_code(each, code)]


def _own_code(agent: Any, code: CodeReader) -> list[Use]:
    """Its tools, which one turn may call together, and its own way of replying, if the project wrote one."""
    uses = []
    tools = list(getattr(agent, "_tools", ()))
    for bench in getattr(agent, "_workbench", None) or ():
        if is_a(bench, "autogen_core", "StaticWorkbench"):
            tools += [tool for tool in bench._tools if tool not in tools]
        else:
            uses += overlapping([anything(f"the tools of a {type(bench).__name__} are not read")], _CALLS)
    for tool in tools:
        function = getattr(tool, "_func", None) or tool.run
        if is_a(tool, "autogen_agentchat", "TaskRunnerTool"):
            uses += overlapping([anything(f"two calls of {quoted(tool.name)} would share one agent")], _CALLS)
        else:
            found = code.read(tool.name, function, {}, _unshared) if location_of(function) else code.library_tool(tool)
            uses += overlapping(found.uses, _CALLS) if found.pauses or not found.is_async else found.uses
    for method in (getattr(agent, name, None) for name in ("on_messages", "on_messages_stream")):
        uses += code.read(agent.name, method, {}, _unshared).uses if location_of(method) else []
    return sometimes(uses)


def _unshared(use: Use) -> list[Use]:
    return []


def _is_conditional(edge: Any) -> bool:
    return edge.condition is not None or edge.condition_function is not None


class _Turns:
    """The states of the group's manager. One is active at a time, so a way back to one is a loop of the model."""

    def __init__(
        self, graph: Any, uses: dict[str, list[Use]], outline: Outline, code: CodeReader, cautious: bool
    ) -> None:
        self.uses = uses
        self.nodes, self.outline, self.cautious = graph.nodes, outline, cautious
        self.outcomes = {name: _possible(node, code) if cautious else _seen(node) for name, node in graph.nodes.items()}
        self.joins: dict[Group, list[str]] = {}
        for name, node in graph.nodes.items():
            for edge in (edge for edge in node.edges if edge.activation_condition == "all"):
                self.joins.setdefault((edge.target, edge.activation_group), []).append(name)
        self.first = _Turn(tuple(sorted(graph.get_start_nodes())), tuple(map(len, self.joins.values())))
        self.fired: set[Group] = set()
        self.site: Location | None = None

    def _next(self, turn: _Turn) -> Iterator[_Turn]:
        for outcome in itertools.product(*(self.outcomes[name] for name in turn.speakers)):
            waiting, ready = dict(zip(self.joins, turn.waiting, strict=True)), dict[Group, None]()
            for name, taken in zip(turn.speakers, outcome, strict=True):
                for edge in itertools.compress(self.nodes[name].edges, taken):
                    group = edge.target, edge.activation_group
                    if group in waiting:
                        waiting[group] -= 1
                    if waiting.get(group, 0) == 0:
                        ready[group] = None
            self.fired.update(ready)
            left = tuple(len(self.joins[group]) if group in ready else count for group, count in waiting.items())
            yield _Turn(tuple(sorted(name for name, _ in ready)), left)

    def unfold(self, max_turns: int | None, site: Location | None) -> None:
        """`site` is the line that builds the flow."""
        self.site = site
        speakers = {self.first: self._speakers(self.first)}
        pending, scope = [(self.first, 1)], list[Activity]()
        for turn, number in pending:
            if len(pending) > _MOST_TURNS:
                raise Undecided(f"the flow has more than {_MOST_TURNS} different turns")
            scope += (own := speakers[turn])
            following = list(dict.fromkeys(self._next(turn))) if max_turns is None or number < max_turns else []
            if len(own) > 1 and any(each.speakers for each in following):
                names = tuple(each.name for each in own)
                scope.append(Activity(self.outline.unique(f"end of turn {number}"), after=names))
            routes: dict[str, tuple[str, ...]] = {}
            for each in following:
                if each not in speakers:
                    speakers[each] = self._speakers(each)
                    pending += [(each, number + 1)] if each.speakers else []
                targets = tuple(activity.name for activity in speakers[each])
                routes[" + ".join(targets) or "(end)"] = targets
            # A termination condition can stop the flow after any turn, and only a run that stops has a result.
            if any(routes.values()):
                scope[-1].routes = routes | ({"(end)": ()} if self.outline.iterates else {})
        opening = tuple(each.name for each in speakers[self.first])
        start = [Activity(self.outline.unique("task"), routes={"start": opening})] if self.outline.iterates else []
        self.outline.scopes.append([*start, *scope])
        if max_turns is None or all(number < max_turns for _, number in pending):
            self._warn_of_joins()

    def _speakers(self, turn: _Turn) -> list[Activity]:
        doubt = _BOTH_MAY_HOLD if self.cautious and len(turn.speakers) > 1 else None
        speaks = [Use("appends", ("messages",), always=True)]
        return [
            Activity(self.outline.unique(name), [*speaks, *self.uses.get(name, ())], self.site, doubt=doubt)
            for name in turn.speakers
        ]

    def _warn_of_joins(self) -> None:
        for (name, group), sources in self.joins.items():
            if len(sources) > 1 and (name, group) not in self.fired:
                message = f"{quoted(name)} waits for all of {listed(sources)}, and no run has them all"
                advice = 'give the edges `activation_condition="any"`, or give a way back its own `activation_group`'
                places = ((self.site, "this flow"),) if self.site else ()
                self.outline.warnings.append(
                    Finding("barrier-never-fires", "warning", message, agents=(name,), help=advice, locations=places)
                )
