"""Google ADK: trees of sequential, parallel and loop agents, and Workflow graphs, on one session state."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lockstep_smt.effects.assumptions import WIRING
from lockstep_smt.effects.entry import location_of
from lockstep_smt.effects.frameworks.adk_code import ADK, CONTEXT, ESCALATES, SUB_AGENTS, AgentCode, Work
from lockstep_smt.effects.frameworks.code import RAISES, Behaviour, CodeReader, Labels, parameters_of
from lockstep_smt.effects.frameworks.listeners import Event, Listener, Trigger, arranged
from lockstep_smt.effects.frameworks.outline import (
    Activity,
    Kind,
    Outline,
    Outside,
    Use,
    anything,
    cut_short,
    is_output,
    output_of,
    overlapping,
    sometimes,
)
from lockstep_smt.effects.frameworks.places import Shared
from lockstep_smt.load.frameworks import is_a
from lockstep_smt.support.wording import quoted

_ADVICE = "give each agent a key of its own, or put them one after the other in a SequentialAgent or by an edge"
_WIRING = f"{WIRING}, with no plugins or settings that are given only to a Runner"
_START, _DEFAULT = "__START__", "__DEFAULT__"


def outline_of(root: Any, code: CodeReader, cautious: bool) -> Outline:
    outline = Outline("Google ADK", _ADVICE, _WIRING)
    reader = _Reader(outline, AgentCode(outline, code), cautious)
    reader.scope(getattr(root, "root_agent", root) if is_a(root, ADK, "App") else root)
    reader.share_histories()
    plugins = [each for each in getattr(root, "plugins", ()) if is_a(root, ADK, "App")]
    outline.scopes.reverse()
    for activity in (each for scope in outline.scopes for each in scope):
        activity.uses = [use for use in activity.uses if use.path != ESCALATES]
        activity.uses += [anything(f"the plugin {quoted(each.name)} is not read") for each in plugins]
    return outline


def _custom_body(node: Any) -> Any:
    """The method that a project's subclass runs in place of the framework's."""
    methods = [getattr(node, name, None) for name in ("_run_async_impl", "_run_impl", "run_node_impl", "run_async")]
    return next((each for each in methods if each and location_of(each) is not None), None)


def _is(node: Any, *names: str) -> bool:
    return is_a(node, ADK, *names) and _custom_body(node) is None


class _Reader:
    def __init__(self, outline: Outline, code: AgentCode, cautious: bool) -> None:
        self.outline, self.code, self.cautious = outline, code, cautious
        self._scopes: dict[int, list[Activity]] = {}
        # Each ParallelAgent with its scope and its span there.
        self.fan_outs: list[tuple[str, list[Activity], int, int]] = []
        # The activities that ask a model, each with whether it is shown earlier turns.
        self._asking: dict[str, bool] = {}
        self._nested: dict[str, list[str]] = {}

    def share_histories(self) -> None:
        """The events of parallel branches enter the history as they arrive, and a model that is asked afterwards sees
        them. Even with `include_contents="none"` it sees the last.
        """
        for name, scope, start, end in self.fan_outs:
            path, branches = (Outside(f"the history of {name}"),), scope[start:end]
            inside = {each.name for each in branches}
            later = [each for each in scope[end:] if each.name in self._asking and _follows(each, inside, scope)]
            for each in later:
                each.uses.append(Use("reads", path, each.location))
            around = (
                own[first:last] for _, own, first, last in self.fan_outs if own is scope and first <= start < last
            )
            unaffected = {inner for span in around for each in span for inner in self._with_nested(each.name)}
            if not self.outline.iterates:
                unaffected |= {each.name for each in scope[:start] if not self._asking.get(each.name)}
            other = next((each for each in self._asking if each not in unaffected), None)
            doubt = None if later or not other else f"{quoted(other)} may be shown it, if only on a later turn"
            for each in branches if later or other else ():
                each.uses.append(Use("appends", path, each.location, always=True, doubt=doubt))

    def _with_nested(self, name: str) -> list[str]:
        return [name, *(inner for each in self._nested.get(name, ()) for inner in self._with_nested(each))]

    def _share_history(self, workflow: Any, nodes: Sequence[Any], listeners: dict[str, Listener]) -> None:
        """A node in single-turn mode is shown only its input."""
        readers = [
            n
            for n in nodes
            if is_a(n, ADK, "LlmAgent")
            and (n.mode != "single_turn" or ("include_contents" in n.model_fields_set and n.include_contents != "none"))
        ]
        for node in nodes if readers else ():
            path = (Outside(f"the history of {workflow.name}"),)
            kinds: list[Kind] = ["reads"] if any(node is reader for reader in readers) else []
            kinds += [] if _is(node, "JoinNode") else ["appends"]
            listeners[node.name].activity.uses += [Use(kind, path) for kind in kinds]

    def scope(self, node: Any) -> list[Activity]:
        """Something that runs inside another agent is checked on its own, and is one activity to the rest."""
        if id(node) not in self._scopes:
            self._scopes[id(node)] = scope = list[Activity]()
            if _is(node, "Workflow"):
                scope += self._workflow(node)
            else:
                self._tree(node, scope, (), sure=True)
            self.outline.scopes.append(scope)
        return self._scopes[id(node)]

    def _tree(self, agent: Any, scope: list[Activity], after: tuple[str, ...], sure: bool) -> tuple[str, ...]:
        """Adds the agent's activities, and returns those that end it."""
        if not _is(agent, "SequentialAgent", "ParallelAgent", "LoopAgent"):
            scope.append(replace(self._activity(agent.name, self._work(agent)), after=after, sure=sure))
            if is_a(agent, ADK, "LlmAgent"):
                self._asking[scope[-1].name] = agent.include_contents != "none"
            return (scope[-1].name,)
        after = self._callbacks(agent, "before_agent_callback", scope, after)
        sure &= not agent.before_agent_callback
        if _is(agent, "ParallelAgent"):
            ends = self._branches(agent, scope, after, sure)
        else:
            ends, loops = after, _is(agent, "LoopAgent")
            self.outline.iterates |= loops
            for child in agent.sub_agents:
                ends = self._tree(child, scope, ends, sure and not loops)
        return self._callbacks(agent, "after_agent_callback", scope, ends)

    def _callbacks(self, agent: Any, kind: str, scope: list[Activity], after: tuple[str, ...]) -> tuple[str, ...]:
        if not (found := self.code.callbacks(agent, (kind,))):
            return after
        work = Work()
        for behaviour in found:
            work.add(behaviour)
        scope.append(replace(self._activity(f"{kind} of {agent.name}", work), after=after))
        return (scope[-1].name,)

    def _branches(self, agent: Any, scope: list[Activity], after: tuple[str, ...], sure: bool) -> tuple[str, ...]:
        ends: list[str] = []
        starts = []
        for child in agent.sub_agents:
            starts.append(start := len(scope))
            ends += self._tree(child, scope, after, sure)
            # Only an escalation that a direct child authors stops the other branches.
            for activity in scope[start:] if not _is(child, "SequentialAgent", "ParallelAgent", "LoopAgent") else ():
                for use in [use for use in activity.uses if use.path == ESCALATES]:
                    activity.uses.append(anything("it may escalate, which cancels the other branches", use.location))
        if len(starts) > 1:
            self.fan_outs.append((agent.name, scope, starts[0], len(scope)))
        return tuple(dict.fromkeys(ends)) or after

    def _activity(self, name: str, work: Work) -> Activity:
        name = self.outline.unique(name)
        uses = list(work.uses)
        for nested, reason in work.nested:
            inner = sometimes(use for each in self.scope(nested) for use in each.uses if not is_output(use.path))
            self._nested.setdefault(name, []).extend(each.name for each in self.scope(nested))
            uses += overlapping(inner, reason, surely=reason == SUB_AGENTS) if reason else inner
        # The session outlasts a run that raises.
        return Activity(name, [*uses, *cut_short(uses, RAISES)], work.location)

    def _work(self, node: Any) -> Work:
        if _is(node, "Workflow", "SequentialAgent", "ParallelAgent", "LoopAgent"):
            return Work(nested=[(node, None)])
        if _is(node, "LlmAgent"):
            return self.code.llm_agent(node)
        if _is(node, "JoinNode"):
            return Work()
        if _is(node, "_ParallelWorker", "ParallelWorker"):
            return Work(nested=[(node._node, "it runs once for each item, all at the same time")])
        work = Work()
        if _is(node, "_ToolNode", "ToolNode"):
            for behaviour in self.code.tool(node.tool, work):
                work.add(behaviour)
        elif _is(node, "FunctionNode"):
            work.add(self._function(node, None), always=True)
        elif (body := _custom_body(node)) is not None:
            work.add(self.code.with_context(node.name, body), always=not getattr(node, "before_agent_callback", None))
            for behaviour in self.code.callbacks(node, ("before_agent_callback", "after_agent_callback")):
                work.add(behaviour)
            work.nested += [(each, None) for each in getattr(node, "sub_agents", ())]
        else:
            work.uses.append(anything(f"a {type(node).__name__} is not modelled"))
        return work

    def _function(self, node: Any, source: str | None) -> Behaviour:
        """Parameters other than the context and the input come from the state."""
        given: dict[str, Shared] = {}
        for name in (each.name for each in parameters_of(node._func)):
            if name == node._context_param_name:
                given[name] = Shared((), CONTEXT)
            elif name == "node_input" or node.parameter_binding != "state":
                given[name] = Shared(output_of(source or f"the step before {node.name}"))
            else:
                given[name] = Shared(("state", name))
        return self.code.read(node.name, node._func, given)

    def _workflow(self, workflow: Any) -> list[Activity]:
        graph = workflow.graph
        nodes = [node for node in graph.nodes if node.name != _START] if graph else []
        listeners: dict[str, Listener] = {}
        for node in nodes:
            sources = sorted({edge.from_node.name for edge in graph.edges if edge.to_node.name == node.name})
            labels = Labels((), one=True, several=True)
            if _is(node, "FunctionNode"):
                behaviour = self._function(node, sources[0] if len(sources) == 1 else None)
                (work := Work()).add(behaviour, always=True)
                labels = self._routes_of(behaviour)
            else:
                work = self._work(node)
            activity = self._activity(node.name, work)
            activity.sure = not (
                node.retry_config or node.timeout or (node.wait_for_output and not _is(node, "JoinNode"))
            )
            edges = [edge for edge in graph.edges if edge.from_node.name == node.name]
            listeners[node.name] = Listener(activity, [], self._outcomes(labels, edges))
        for node in nodes:
            listeners[node.name].triggers = _triggers(node, graph.edges, listeners)
        self._share_history(workflow, nodes, listeners)
        return arranged(self.outline, list(listeners.values()), (), self.cautious)

    @staticmethod
    def _routes_of(behaviour: Behaviour) -> Labels:
        found = behaviour.route
        return replace(found, several=found.several or any(use.doubt and not use.path for use in behaviour.uses))

    def _outcomes(self, labels: Labels, edges: Sequence[Any]) -> list[frozenset[str]]:
        """The labels of the edges that each route selects. One that selects none takes the default edges."""
        heard = [route for edge in edges for route in _routes(edge) if route not in (None, _DEFAULT)]
        if all(edge.route is None for edge in edges):
            return [frozenset()]
        sets = [*labels.known, *(frozenset([route]) for route in heard if labels.one or labels.several)]
        sets += [frozenset()] if self.cautious or labels.one or not sets else []
        sets += [frozenset(heard)] if labels.several and self.cautious else []
        chosen = (frozenset(str(route) for route in heard if route in each) or frozenset([_DEFAULT]) for each in sets)
        return list(dict.fromkeys(chosen))


def _follows(activity: Activity, names: set[str], scope: Sequence[Activity]) -> bool:
    earlier = (each for each in scope if each.name in activity.after)
    return not names.isdisjoint(activity.after) or any(_follows(each, names, scope) for each in earlier)


def _routes(edge: Any) -> list[Any]:
    return edge.route if isinstance(edge.route, list) else [edge.route]


def _triggers(node: Any, edges: Sequence[Any], listeners: dict[str, Listener]) -> list[Trigger]:
    """Each edge starts the node, unless it is a join, which waits for one edge from each of its predecessors."""
    by_source: dict[str, list[Trigger]] = {}
    for edge in (edge for edge in edges if edge.to_node.name == node.name):
        name = edge.from_node.name
        for route in _routes(edge):
            events: list[Event] = (
                [] if name == _START else [(listeners[name].name, None if route is None else str(route))]
            )
            by_source.setdefault(name, []).append(frozenset(events))
    if not node._requires_all_predecessors:
        return list(dict.fromkeys(trigger for triggers in by_source.values() for trigger in triggers))
    return [frozenset().union(*parts) for parts in itertools.product(*by_source.values())]
