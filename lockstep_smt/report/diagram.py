"""A result's graph as boxes and arrows, with its races and its fix. HTML, Mermaid and DOT all draw this."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from lockstep_smt.flow.edges import edges_of
from lockstep_smt.flow.order import Order
from lockstep_smt.model.graph import START, Graph
from lockstep_smt.model.results import Result

Shape = Literal["agent", "start", "channel", "hub"]
Kind = Literal["edge", "route", "derived", "race", "added", "removed"]


@dataclass(frozen=True)
class Box:
    """A `hub` has no name: it joins many writers to many readers."""

    name: str
    shape: Shape = "agent"
    racing: bool = False


@dataclass(frozen=True)
class Arrow:
    """`source` and `target` are positions in `Diagram.boxes`."""

    source: int
    target: int
    kind: Kind = "edge"
    label: str = ""


@dataclass(frozen=True)
class Diagram:
    boxes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]

    def around_races(self, most: int) -> "Diagram":
        """At most `most` boxes: racing channels, racing agents, their neighbours, then the rest."""
        racing = {number for number, box in enumerate(self.boxes) if box.racing}
        near = {end for a in self.arrows if racing & {a.source, a.target} for end in (a.source, a.target)}
        ranked = sorted(
            range(len(self.boxes)), key=lambda n: (self.boxes[n].shape != "channel", n not in racing, n not in near)
        )
        place = {old: new for new, old in enumerate(sorted(ranked[:most]))}
        arrows = [a for a in self.arrows if a.source in place and a.target in place]
        return Diagram(
            tuple(self.boxes[old] for old in place),
            tuple(Arrow(place[a.source], place[a.target], a.kind, a.label) for a in arrows),
        )


def diagram_of(graph: Graph, result: Result) -> Diagram:
    errors = result.errors
    # A race inside a subgraph marks the agent that runs it, and its own agents are drawn below that one.
    racing = {name for finding in errors for name in finding.within[:1] or finding.agents}
    boxes = [Box(a.name, "start" if a.name == START else "agent", a.name in racing) for a in graph.agents]
    index = {box.name: number for number, box in enumerate(boxes)}
    if graph.semantics == "superstep" and START not in index:
        index[START] = len(boxes)
        boxes.append(Box(START, "start"))

    links = [*_declared(graph, result), *_added(result)]
    arrows = [Arrow(index[source], index[target], kind, label) for source, target, kind, label in links]
    if graph.semantics == "interleaving":
        order = Order(graph)
        boxes += [Box("", "hub")] * (len(order.preds) - order.size)
        drawn = {(arrow.source, arrow.target) for arrow in arrows if arrow.kind != "added"}
        waits = ((source, target) for target, sources in enumerate(order.preds) for source in sources)
        arrows += [Arrow(*pair, "derived", order.derived.get(pair, "")) for pair in waits if pair not in drawn]

    channels: dict[str, int] = {}
    for finding in errors:
        if finding.channel is None:
            continue
        if (channel := " > ".join((*finding.within, finding.channel))) not in channels:
            channels[channel] = len(boxes)
            boxes.append(Box(channel, "channel", True))
        names = [" > ".join((*finding.within, name)) for name in finding.agents]
        for name in (name for name in names if name not in index and finding.within[:1] and finding.within[0] in index):
            index[name] = len(boxes)
            boxes.append(Box(name, "agent", True))
            arrows.append(Arrow(index[finding.within[0]], index[name], "route", "runs"))
        arrows += [Arrow(index[name], channels[channel], "race") for name in names if name in index]
    return Diagram(tuple(boxes), tuple(dict.fromkeys(arrows)))


def _declared(graph: Graph, result: Result) -> Iterator[tuple[str, str, Kind, str]]:
    if graph.semantics == "superstep":
        removed = {(frozenset(sources), target) for sources, target in (result.fix.removed if result.fix else ())}
        for sources, target in edges_of(graph):
            kind: Kind = "removed" if (frozenset(sources), target) in removed else "edge"
            yield from ((source, target, kind, "") for source in sources)
    else:
        yield from ((source, agent.name, "edge", "") for agent in graph.agents for source in agent.after)
        yield from ((source, target, "edge", "") for source, target in graph.edges)
    yield from ((first, second, "edge", "") for first, second in graph.orderings)
    for agent in graph.agents:
        labels: dict[str, list[str]] = {}
        for label, targets in agent.routes.items():
            for target in targets:
                labels.setdefault(target, []).extend([] if label == target else [label])
        for jump in agent.jumps:
            labels.setdefault(jump.target, []).extend(["Send"] if jump.send else [])
        yield from ((agent.name, target, "route", ", ".join(dict.fromkeys(said))) for target, said in labels.items())


def _added(result: Result) -> Iterator[tuple[str, str, Kind, str]]:
    if (fix := result.fix) is None:
        return
    rewired = [(source, target) for sources, target in fix.added for source in sources]
    yield from ((source, target, "added", "") for source, target in rewired or fix.orderings)


def title_of(box: Box) -> str:
    return "START" if box.shape == "start" else box.name
