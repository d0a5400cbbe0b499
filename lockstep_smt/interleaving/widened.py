"""Decide a graph that was read from another framework: refute what was seen, then prove the rest."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Options
from lockstep_smt.model.results import Finding, Fix, Result
from lockstep_smt.model.widened import ADDED, Widening
from lockstep_smt.support.wording import listed, quoted

_DECLARE = "declare what the code reads and writes with `lockstep_smt.declare`, or order the agents"


Decide = Callable[[Graph, Options], Iterator[Result]]


def results(graph: Graph, widening: Widening, options: Options, decide: Decide) -> Iterator[Result]:
    def verdicts(each: Graph) -> Iterator[Result]:
        return decide(each, replace(options, objective=None))

    for result in decide(graph, options):
        if result.verdict == "confluent":
            yield _proof(graph, widening, verdicts)
        else:
            # What is added to a key is a channel of its own, but a race on both has one cause.
            duplicates = {(f"{finding.channel}{ADDED}", finding.agents) for finding in result.findings}
            findings = tuple(_located(f, widening) for f in result.findings if (f.channel, f.agents) not in duplicates)
            fix = result.fix if result.fix and _repairs(result.fix, widening, verdicts) else None
            yield replace(result, findings=(*findings, *widening.warnings), fix=fix)


def _proof(graph: Graph, widening: Widening, verdicts: Callable[[Graph], Iterator[Result]]) -> Result:
    *_, result = verdicts(widening.graph)
    if result.verdict == "confluent":
        widened = replace(widening.graph, widening=widening)
        return replace(result, findings=widening.warnings, assumptions=widened.assumptions, graph=widened)
    doubts = {(doubt := _doubt(f, widening)).notes: doubt for f in result.findings[::-1] if f.severity == "error"}
    return Result("unknown", (*reversed(doubts.values()), *widening.warnings), graph=graph)


def _repairs(fix: Fix, widening: Widening, verdicts: Callable[[Graph], Iterator[Result]]) -> bool:
    """Two runs of one agent cannot be ordered, and a fix must also hold for what could not be inferred."""
    if any(name in widening.repeats for ordering in fix.orderings for name in ordering):
        return False
    known = {agent.name for agent in widening.graph.agents}
    if not known.issuperset(name for ordering in fix.orderings for name in ordering):
        return False
    fixed = replace(widening.graph, orderings=(*widening.graph.orderings, *fix.orderings))
    return next(verdicts(fixed)).verdict == "confluent"


def _located(finding: Finding, widening: Widening) -> Finding:
    if finding.severity != "error":
        return finding
    sites = (
        widening.sites.get((name, finding.channel or "")) for name in finding.agents if name not in widening.repeats
    )
    own = (widening.sites.get((name, finding.channel or "")) for name in finding.agents)
    twins = [name for name in finding.agents if name in widening.repeats]
    notes = [
        f"on {widening.framework} these can run together; the schedules were run on a model of it, with example values"
    ]
    notes += [f"{listed(twins)}: a second run beside the first"] if twins else []
    locations = tuple(filter(None, sites)) or tuple(filter(None, own))
    return replace(finding, locations=locations, notes=(*finding.notes, *notes), help=widening.advice)


def _doubt(finding: Finding, widening: Widening) -> Finding:
    channel = finding.channel or ""
    own = [(name, widening.doubts[name, channel]) for name in finding.agents if (name, channel) in widening.doubts]
    name, doubt = max(own, key=lambda each: each[1].number, default=(None, None))
    agents = tuple(dict.fromkeys(widening.originals.get(each, each) for each in finding.agents))
    who = f"{listed(agents)} may race" + " with itself" * (len(agents) == 1)
    reason = (
        f"{quoted(widening.originals.get(name, name))}: {doubt.reason}"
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
