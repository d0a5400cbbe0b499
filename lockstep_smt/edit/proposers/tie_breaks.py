"""Have a reducer that ranks items break ties by the items themselves. Without ties its result is today's."""

import contextlib
from collections.abc import Iterator, Sequence

import libcst as cst

from lockstep_smt.edit.proposers.proposal import Proposal
from lockstep_smt.edit.python_files import Unpatchable
from lockstep_smt.edit.python_source import Source, walk
from lockstep_smt.flow.scopes import Scope
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel
from lockstep_smt.model.patches import Change
from lockstep_smt.model.replacements import sorts
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import quoted


def propose(scope: Scope, races: Sequence[Finding]) -> Iterator[Proposal]:
    for race in races:
        channel = scope.graph.channels[race.channel or ""]
        item = channel.held.item if isinstance(channel.held, types.ListOf) else channel.held
        if race.kind == "reducer-order" and channel.function and sorts(item):
            with contextlib.suppress(Unpatchable):
                yield from _ranked(scope, channel)


def _ranked(scope: Scope, channel: Channel) -> Iterator[Proposal]:
    source = Source(channel.location.file) if channel.location else None
    field = source.starting_at(channel.location.line, cst.AnnAssign) if source and channel.location else None
    if source is None or field is None:
        return
    reducers = [source.definition_of(part) or part for part in walk(field.annotation)]
    ranks = {
        part.value: part.value.params.params[0].name.value
        for reducer in reducers
        if isinstance(reducer, cst.FunctionDef | cst.Lambda)
        for part in walk(reducer)
        if isinstance(part, cst.Arg) and part.keyword and part.keyword.value == "key"
        if isinstance(part.value, cst.Lambda) and len(part.value.params.params) == 1
    }
    for rank, item in ranks.items():
        total = cst.parse_expression(f"({source.tree.code_for_node(rank.body)}, {item})")
        source.replace(rank.body, total)
    if ranks:
        meaning = "items of equal rank are compared by value, not by arrival; without ties the result is today's"
        change = Change("tie-break", f"break ties in the reducer of {quoted(channel.name)}", meaning, scope.within)
        yield Proposal(change, scope, lambda: {source.path: source.edited()})
