"""Write an order-independent reducer that keeps every write into the user's own file."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import libcst as cst

from lockstep_smt.edit.proposers.proposal import Proposal
from lockstep_smt.edit.python_files import Unpatchable
from lockstep_smt.edit.python_source import Source
from lockstep_smt.flow.scopes import Scope
from lockstep_smt.load.python.sequences import is_a_sequence
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel, Graph
from lockstep_smt.model.patches import Change
from lockstep_smt.model.replacements import sorts
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import quoted

_APPENDS = ("append", "operator:add", "operator:iadd", "operator:concat")
_SORTED = "the whole list is kept sorted, earlier items and the input included, so it no longer shows arrival order"
_ADDS = "a write now adds to what is there, the input included, instead of replacing it"
_FUNCTION = '''def {name}(held: {type}, update: {type}) -> {type}:
    """Keeps every write, and gives the same result in whatever order they arrive."""
    return {body}
'''


def propose(scope: Scope, races: Sequence[Finding]) -> Iterator[Proposal]:
    for race in races:
        channel = scope.graph.channels[race.channel or ""]
        if race.kind == "collision" and channel.is_plain and _only_contribute(scope.graph, race):
            meanings = [_ADDS]
        elif race.kind == "reducer-order" and channel.reducer in _APPENDS:
            meanings = []
        else:
            continue
        match channel.held:
            case types.ListOf(item, cls) if cls is list and sorts(item):
                name, body, meanings = "sorted_concat", "sorted(held + update)", [*meanings, _SORTED]
            case types.SetOf(item) if sorts(item):
                name, body = "union", "held | update"
            case _:
                continue
        summary = f"give {quoted(channel.name)} the reducer `{body}`"
        change = Change("reducer", summary, "; ".join(meanings), scope.within)
        yield Proposal(change, scope, functools.partial(_with_reducer, scope.graph, channel, name, body))


def _only_contribute(graph: Graph, race: Finding) -> bool:
    """Any other writer, or one that starts from the old value, may mean to remove items."""
    writers = [agent for agent in graph.agents if any(write.channel == race.channel for write in agent.writes)]
    return all(agent.name in race.nodes and race.channel not in agent.sees() for agent in writers)


def _with_reducer(graph: Graph, channel: Channel, name: str, body: str) -> dict[Path, bytes]:
    if isinstance(channel.held, types.ListOf) and is_a_sequence(graph, channel.name):
        raise Unpatchable(f"the order of the items in `{channel.name}` matters to the program")
    source = Source(channel.location.file) if channel.location else None
    field = source.starting_at(channel.location.line, cst.AnnAssign) if source and channel.location else None
    if source is None or field is None or source.text_of(field.target) != channel.name:
        raise Unpatchable(f"`{channel.name}` is not declared as a field of a class")
    name = source.unused(name)
    match annotation := field.annotation.annotation:
        case cst.Subscript(value=head, slice=[_, *_, last]) if source.text_of(head).endswith("Annotated"):
            source.edit(last, lambda old: old.with_changes(slice=cst.Index(cst.Name(name))))
        case _:
            wrapped = f"{source.imported('typing', 'Annotated', field)}[{source.text_of(annotation)}, {name}]"
            source.edit(annotation, lambda _: cst.parse_expression(wrapped))
    source.define_before(field, _FUNCTION.format(name=name, type=channel.held, body=body))
    return {source.path: source.edited()}
