"""Have a node that returns its whole state return only what it changed."""

import contextlib
from collections.abc import Iterator, Sequence

import libcst as cst

from lockstep_smt.edit.proposers.proposal import Proposal
from lockstep_smt.edit.python_files import Unpatchable
from lockstep_smt.edit.python_nodes import Node, Nodes, key_of, text_in
from lockstep_smt.edit.python_source import statements_in, walk
from lockstep_smt.flow.scopes import Scope
from lockstep_smt.model.graph import Agent, Graph
from lockstep_smt.model.patches import Change
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import listed


def propose(scope: Scope, races: Sequence[Finding]) -> Iterator[Proposal]:
    graph, nodes, names, done = scope.graph, Nodes(), [], set()
    racing = {name for race in races if race.kind != "shared-mutation" for name in race.nodes}
    for agent in graph.agents:
        sharing = [other for other in graph.agents if other.location == agent.location]
        if agent.name in racing and all(_write_back_is_idle(graph, other) for other in sharing):
            with contextlib.suppress(Unpatchable):
                if agent.location in done or _trim(nodes.of(agent), sharing):
                    names.append(agent.name)
                    done.add(agent.location)
    if names:
        meaning = "keys that were only passed through are not written back, so a reducer no longer gets them twice"
        change = Change("changed keys", f"return only what changed from {listed(names)}", meaning, scope.within)
        yield Proposal(change, scope, nodes.edited)


def _write_back_is_idle(graph: Graph, agent: Agent) -> bool:
    """A Send's payload is not the state, and an ephemeral value lasts only if it is written again."""
    sent = any(jump.send and jump.target == agent.name for other in graph.agents for jump in other.jumps)
    return not sent and not any(graph.channels[write.channel].ephemeral for write in agent.writes)


def _trim(node: Node, agents: Sequence[Agent]) -> bool:
    parents, values = node.source.parents, [statement.value for statement in node.returns()]
    changed = {a.channel for agent in agents for a in agent.accesses if a.kind in ("changes", "adds")}
    write_backs: list[cst.Return | cst.StarredDictElement] = []
    for use in node.uses():
        if isinstance(use, cst.Return) and use in node.returns():
            write_backs.append(use)
        elif isinstance(use, cst.StarredDictElement) and parents[use] in values:
            # Spread after another item, it would replace that item.
            if cst.ensure_type(parents[use], cst.Dict).elements[0] is not use:
                return False
            write_backs.append(use)
        elif (key := key_of(use)) is not None and not isinstance(parents[use], cst.Del):
            changed |= {key} if _is_stored(node, use) else set()
        elif not (isinstance(use, cst.Attribute) and use.attr.value in ("get", "keys", "items", "values")):
            return False
    for write_back in write_backs:
        _replace(node, write_back, sorted(changed))
    return bool(write_backs)


def _is_stored(node: Node, use: cst.CSTNode) -> bool:
    holder = node.source.parents[use]
    if isinstance(holder, cst.Element | cst.StarredElement | cst.Tuple | cst.List):
        return _is_stored(node, holder)
    return isinstance(holder, cst.AsName) or getattr(holder, "target", None) is use


def _replace(node: Node, write_back: cst.Return | cst.StarredDictElement, changed: Sequence[str]) -> None:
    source, state = node.source, node.state
    display = None if isinstance(write_back, cst.Return) else cst.ensure_type(source.parents[write_back], cst.Dict)
    given = {text_in(item.key) for item in display.elements if isinstance(item, cst.DictElement)} if display else set()
    # A key that is not set on every path may be missing from the state.
    certain = {
        key_of(part)
        for statement in statements_in(node.function.body)
        if isinstance(statement, cst.Assign | cst.AugAssign | cst.Expr)
        and not any(isinstance(part, cst.IfExp | cst.BooleanOperation | cst.Lambda) for part in walk(statement))
        and source.ranges[statement].end.line < source.ranges[write_back].start.line
        for part in walk(statement)
        if isinstance(part, cst.Subscript) and node.is_state(part.value)
    }
    items = []
    for key in (key for key in changed if key not in given):
        item = f"{(spelt := source.spelt(key, write_back))}: {state}[{spelt}]"
        items.append(item if key in certain else f"**({{{item}}} if {spelt} in {state} else {{}})")
    new = cst.ensure_type(cst.parse_expression(f"{{{', '.join(items)}}}"), cst.Dict)
    if display is None:
        source.edit(write_back, lambda old: old.with_changes(value=new))
    else:
        source.edit(display, lambda old: old.with_changes(elements=[*new.elements, *old.elements[1:]]))
