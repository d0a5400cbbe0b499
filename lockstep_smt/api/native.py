"""The stages of proving a graph that was read from another framework: refute what was seen, then prove the rest."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lockstep_smt.api import interleaving
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.native import ADDED, Native
from lockstep_smt.model.results import Finding, Fix, Objective, Result
from lockstep_smt.model.wording import listed, quoted

_DECLARE = "declare what the code reads and writes with `lockstep_smt.declare`, or order the agents"


def results(graph: Graph, native: Native, reduce: bool, objective: Objective | None) -> Iterator[Result]:
    for result in interleaving.results(graph, reduce, objective):
        if result.verdict == "confluent":
            yield _proof(graph, native, reduce)
        else:
            # What is added to a key is a channel of its own, but a race on both has one cause.
            echoes = {(f"{finding.channel}{ADDED}", finding.agents) for finding in result.findings}
            findings = tuple(_located(f, native) for f in result.findings if (f.channel, f.agents) not in echoes)
            fix = result.fix if result.fix and _repairs(result.fix, native, reduce) else None
            yield replace(result, findings=(*findings, *native.warnings), fix=fix)


def _proof(graph: Graph, native: Native, reduce: bool) -> Result:
    *_, result = interleaving.results(native.widened, reduce, None)
    if result.verdict == "confluent":
        widened = replace(native.widened, native=native)
        return replace(result, findings=native.warnings, assumptions=widened.assumptions, graph=widened)
    doubts = {(doubt := _doubt(f, native)).notes: doubt for f in result.findings[::-1] if f.severity == "error"}
    return Result("unknown", (*reversed(doubts.values()), *native.warnings), graph=graph)


def _repairs(fix: Fix, native: Native, reduce: bool) -> bool:
    """Two runs of one agent cannot be ordered, and a fix must also hold for what could not be inferred."""
    if any(name in native.repeats for ordering in fix.orderings for name in ordering):
        return False
    known = {agent.name for agent in native.widened.agents}
    if not known.issuperset(name for ordering in fix.orderings for name in ordering):
        return False
    fixed = replace(native.widened, orderings=(*native.widened.orderings, *fix.orderings))
    return next(interleaving.results(fixed, reduce, None)).verdict == "confluent"


def _located(finding: Finding, native: Native) -> Finding:
    if finding.severity != "error":
        return finding
    sites = (native.sites.get((name, finding.channel or "")) for name in finding.agents if name not in native.repeats)
    twins = [name for name in finding.agents if name in native.repeats]
    notes = [
        f"on {native.framework} these can run together; the schedules were run on a model of it, with example values"
    ]
    notes += [f"{listed(twins)}: a second run beside the first"] if twins else []
    return replace(finding, locations=tuple(filter(None, sites)), notes=(*finding.notes, *notes), help=native.advice)


def _original(name: str) -> str:
    """The agent that this one is a further run of."""
    return re.sub(r"( #\d+)+$", "", name)


def _doubt(finding: Finding, native: Native) -> Finding:
    channel = finding.channel or ""
    own = [(name, native.doubts[name, channel]) for name in finding.agents if (name, channel) in native.doubts]
    name, doubt = max(own, key=lambda each: each[1].number, default=(None, None))
    agents = tuple(dict.fromkeys(map(_original, finding.agents)))
    who = f"{listed(agents)} may race" + " with itself" * (len(agents) == 1)
    reason = (
        f"{quoted(_original(name))}: {doubt.reason}"
        if name and doubt
        else "the order between them could not be settled"
    )
    return Finding(
        "undecided",
        "unknown",
        f"{who} on {quoted(channel)}",
        finding.channel,
        agents,
        (reason,),
        _DECLARE,
        ((doubt.location, "here"),) if doubt and doubt.location else (),
    )
