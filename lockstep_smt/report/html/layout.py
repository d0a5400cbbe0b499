"""Place a directed graph in layers, top to bottom, with few crossings."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import networkx

Point = tuple[float, float]
Link = tuple[int, int]

LAYER_HEIGHT = 92.0
ROW_HEIGHT = 48.0
GAP = 44.0
MARGIN = 44.0
# A wider layer is folded into rows, so that a large fan-out still fits on a screen.
MOST_IN_A_ROW = 12
# Links that would need more bends than this in all are drawn straight.
MOST_BENDS = 3000
SWEEPS = 4


@dataclass(frozen=True)
class Layout:
    """`bends` has the points that a link passes between its ends, from the top down."""

    centres: Sequence[Point]
    bends: dict[Link, list[Point]]
    width: float
    height: float


def layout(widths: Sequence[float], links: Sequence[Link]) -> Layout:
    count = len(widths)
    downward = _downward(count, links)
    acyclic: networkx.DiGraph[int] = networkx.DiGraph()
    acyclic.add_nodes_from(range(count))
    acyclic.add_edges_from(downward.values())
    layers = [sorted(layer) for layer in networkx.topological_generations(acyclic)]
    depth = {node: number for number, layer in enumerate(layers) for node in layer}

    # A long link gets a thin stand-in in each layer that it crosses, which keeps a lane free for it.
    sizes = list(widths)
    lanes: dict[Link, list[int]] = {}
    above: dict[int, list[int]] = {}
    below: dict[int, list[int]] = {}
    for top, bottom in sorted(acyclic.edges, key=lambda link: depth[link[1]] - depth[link[0]]):
        crossed = layers[depth[top] + 1 : depth[bottom]]
        lane = lanes[top, bottom] = []
        if len(sizes) + len(crossed) <= count + MOST_BENDS and all(len(row) < 2 * MOST_IN_A_ROW for row in crossed):
            for layer in crossed:
                lane.append(len(sizes))
                layer.append(len(sizes))
                sizes.append(-GAP / 2)
        for upper, lower in itertools.pairwise([top, *lane, bottom]):
            below.setdefault(upper, []).append(lower)
            above.setdefault(lower, []).append(upper)

    _reduce_crossings(layers, above, below)
    rows = [_folded(layer, count) for layer in layers]
    x = _spread(rows, sizes, above, below)
    left = min((x[node] - sizes[node] / 2 for node in x), default=0) - MARGIN
    points: dict[int, Point] = {}
    y = MARGIN - LAYER_HEIGHT
    for folded in rows:
        for number, row in enumerate(folded):
            y += ROW_HEIGHT if number else LAYER_HEIGHT
            points |= {node: (x[node] - left, y) for node in row}
    width = max((points[node][0] + sizes[node] / 2 for node in points), default=0) + MARGIN
    bends = {link: [points[node] for node in lanes[down]] for link, down in downward.items()}
    return Layout([points[node] for node in range(count)], bends, width, max(y, 0) + MARGIN)


def _downward(count: int, links: Sequence[Link]) -> dict[Link, Link]:
    """Each link as it is laid out: one that closes a cycle is turned round."""
    graph: networkx.DiGraph[int] = networkx.DiGraph()
    graph.add_edges_from(links)
    entered = {target for source, target in links if source != target}
    graph.add_edges_from((-1, node) for node in sorted(range(count), key=entered.__contains__))
    finished = {node: place for place, node in enumerate(networkx.dfs_postorder_nodes(graph, -1))} if count else {}
    return {(a, b): (a, b) if finished[a] > finished[b] else (b, a) for a, b in links if a != b}


def _reduce_crossings(layers: list[list[int]], above: dict[int, list[int]], below: dict[int, list[int]]) -> None:
    """Sort each layer by where its neighbours are, sweeping down and up in turn."""
    place = {node: (n + 0.5) / len(layer) for layer in layers for n, node in enumerate(layer)}
    for sweep in range(2 * SWEEPS + 1):
        neighbours = below if sweep % 2 else above
        for layer in reversed(layers) if sweep % 2 else layers:
            wanted = {node: fmean(place[other] for other in neighbours.get(node, [node])) for node in layer}
            layer.sort(key=wanted.__getitem__)
            place |= {node: (n + 0.5) / len(layer) for n, node in enumerate(layer)}


def _folded(layer: list[int], count: int) -> list[list[int]]:
    rows = math.ceil(sum(node < count for node in layer) / MOST_IN_A_ROW) or 1
    length = math.ceil(len(layer) / rows)
    return [layer[start : start + length] for start in range(0, len(layer), length)]


def _spread(
    rows: list[list[list[int]]], sizes: Sequence[float], above: dict[int, list[int]], below: dict[int, list[int]]
) -> dict[int, float]:
    x: dict[int, float] = {}
    for row in itertools.chain.from_iterable(rows):
        x |= _packed(row, [0.0] * len(row), sizes)
    single = [folded[0] for folded in rows if len(folded) == 1]
    for sweep in range(2 * SWEEPS):
        for row in reversed(single) if sweep % 2 else single:
            near = ([*above.get(node, ()), *below.get(node, ())] or [node] for node in row)
            x |= _packed(row, [fmean(x[other] for other in others) for others in near], sizes)
    return x


def _packed(row: Sequence[int], wanted: Sequence[float], sizes: Sequence[float]) -> dict[int, float]:
    """The places nearest to those wanted that keep the order and the gaps: boxes that collide move as a block."""
    offsets = [0.0, *itertools.accumulate((sizes[a] + sizes[b]) / 2 + GAP for a, b in itertools.pairwise(row))]
    blocks: list[list[float]] = []
    for place, offset in zip(wanted, offsets, strict=True):
        blocks.append([place - offset])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    shifts = [shift for block in blocks for shift in [fmean(block)] * len(block)]
    return {node: shift + offset for node, shift, offset in zip(row, shifts, offsets, strict=True)}
