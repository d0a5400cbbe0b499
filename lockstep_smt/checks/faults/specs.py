"""The faults that a spec can have: reads that cannot see the write that they are meant for."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import replace

from lockstep_smt.checks.faults.scene import fault
from lockstep_smt.flow.control import Control
from lockstep_smt.model.graph import Channel, Graph
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import listed, quoted


def find(graph: Graph) -> Iterator[Finding]:
    """A key that no agent writes is an input, so only one that is nearly a written key's name is taken for a slip."""
    writers: dict[str, list[str]] = {}
    for agent in graph.agents:
        for write in agent.writes:
            writers.setdefault(write.channel, []).append(agent.name)
    read = {name for agent in graph.agents for name in agent.reads}
    unread = [name for name in writers if name not in read]
    routed_by = Control(graph).routed_by if graph.semantics == "interleaving" else {}
    index = {agent.name: number for number, agent in enumerate(graph.agents)}
    for number, agent in enumerate(graph.agents):
        for name in (name for name in agent.reads if _is_undeclared(graph.channels[name])):
            if name not in writers and (close := _misspelling_of(name, unread)):
                yield fault(
                    "unset-read",
                    "warning",
                    f"{quoted(agent.name)} reads {quoted(name)}, which no agent writes",
                    subject=name,
                    agents=[agent],
                    route=None,
                    outcome=f"it is taken for an input, so nothing orders the read after the write of {quoted(close)}",
                    help=f"did you mean {quoted(close)}? If it is an input, give it a type under `channels`",
                    at=[],
                )
            elif name in writers and all(
                {router for router, _ in routed_by.get(index[writer], ())} == {number}
                and name not in graph.agents[index[writer]].reads
                for writer in writers[name]
            ):
                yield fault(
                    "unset-read",
                    "warning",
                    f"{quoted(agent.name)} reads {quoted(name)} before {listed(writers[name])} can write it",
                    subject=name,
                    agents=[agent],
                    route=None,
                    outcome=f"{quoted(agent.name)} runs first and only once: its route there is no loop",
                    help=f"for a loop, give {quoted(agent.name)} `after: [{', '.join(writers[name])}]`",
                    at=[],
                )


def _is_undeclared(channel: Channel) -> bool:
    return replace(channel, location=None) == Channel(channel.name)


def _misspelling_of(name: str, known: list[str]) -> str | None:
    """Names that differ in a number, or by a whole word, are different things."""
    alike = [
        each for each in known if abs(len(each) - len(name)) <= 1 and re.sub(r"\D", "", each) == re.sub(r"\D", "", name)
    ]
    return next(iter(difflib.get_close_matches(name, alike, 1, 0.8)), None) if len(name) > 3 else None
