"""The graphs of a folder or a notebook, each proved once."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from lockstep_smt.load.discovery.candidates import Candidate
from lockstep_smt.load.discovery.survey import Survey
from lockstep_smt.load.targets import Target
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Result

_Line = tuple[Path, int]


Prove = Callable[[Sequence[str]], Mapping[str, Result | None]]


def each_once(found: Survey, prove: Prove) -> list[str]:
    """The targets to report. `prove` gives None for one that fails.

    Graphs that others use come last, and are left out if they turn out to be inside one that is proved.
    """
    listed = {Target.parse(each).absolute(): each for each in found.listed}
    known = {listed.get(Target.parse(each.target).absolute(), each.target): each for each in found.candidates}
    rest = [each for target, each in known.items() if target not in found.listed]
    served = {os.path.realpath(Target.parse(each).source) for each in found.listed}
    outer = [each for each in rest if not each.inner and os.path.realpath(each.file) not in served]
    done = dict(prove([*found.listed, *(each.target for each in outer)]))
    for wave in (
        [each for each in rest if not each.inner and each not in outer],
        [each for each in rest if each.inner],
    ):
        graphs = {target: result.graph for target, result in done.items() if result and result.graph}
        failed = [known[target] for target in done.keys() - graphs.keys() if target in known]
        covered = set[_Line]().union(*map(_lines, graphs.values()))
        read = [known[target].lines for target in graphs if target in known]
        parents = {each.target for each in found.candidates if each.lines in read or each.lines & covered}
        left = (each for each in wave if parents.isdisjoint(each.under) and not _is_covered(each, covered, failed))
        # A graph whose only edges lead to the end has no lines of its own to go by.
        done |= prove([each.target for each in left if not (each.inner and each.lines and each.lines in read)])
    proved = {target: result for target, result in done.items() if result and result.graph}
    return [target for target in done if target in found.listed or not _is_repeated(target, proved)]


def _is_repeated(target: str, proved: Mapping[str, Result]) -> bool:
    """Whether its graph is inside another's, or is one that comes earlier with the same outcome."""
    if (result := proved.get(target)) is None or not result.graph or not (lines := _own_lines(result.graph)):
        return False
    earlier = itertools.takewhile(lambda name: name != target, proved)
    if any(_outline(proved[name]) == _outline(result) for name in earlier):
        return True
    others = (other.graph for name, other in proved.items() if name != target and other.graph)
    return any(_own_lines(inner) == lines for graph in others for inner in _inner_graphs(graph))


def _own_lines(graph: Graph) -> frozenset[_Line]:
    return frozenset((Path(os.path.realpath(place.file)), place.line) for place in graph.edge_locations.values())


def _inner_graphs(graph: Graph) -> Iterator[Graph]:
    for inner in {id(inner): inner for agent in graph.agents for inner in agent.inner}.values():
        yield inner
        yield from _inner_graphs(inner)


def _lines(graph: Graph) -> set[_Line]:
    return set[_Line]().union(*map(_own_lines, (graph, *_inner_graphs(graph))))


def _outline(result: Result) -> object:
    assert result.graph is not None
    findings = sorted(
        (finding.kind, finding.channel or "") for finding in result.findings if finding.severity == "error"
    )
    return _own_lines(result.graph), result.verdict, findings, [agent.name for agent in result.graph.agents]


def _is_covered(candidate: Candidate, covered: set[_Line], failed: Sequence[Candidate]) -> bool:
    """A builder is also covered by a graph that was made from it and could not be loaded."""
    same = any(other.lines == candidate.lines and other.file == candidate.file for other in failed if other.lines)
    return same or not covered.isdisjoint(candidate.lines)
