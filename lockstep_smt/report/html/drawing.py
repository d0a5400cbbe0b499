"""A diagram as inline SVG, with its controls and legend."""

import itertools
import math
from collections.abc import Sequence

from lockstep_smt.report import text
from lockstep_smt.report.diagram import Arrow, Box, Diagram, title_of
from lockstep_smt.report.html.layout import GAP, Layout, Point, layout
from lockstep_smt.report.html.markup import Html, card, tag

MOST_BOXES = 600
MOST_LABELS = 60
# Labels are monospaced, so their width is known without a browser.
CELL = 7.9
HEIGHT = 32.0
HUB = 10.0

_LEGEND = {
    "edge": "runs before",
    "route": "route",
    "derived": "waits for a writer",
    "race": "races on",
    "added": "fix adds",
    "removed": "fix removes",
}


def graph_card(whole: Diagram) -> Html:
    diagram = whole.around_races(MOST_BOXES) if len(whole.boxes) > MOST_BOXES else whole
    kinds = {arrow.kind for arrow in diagram.arrows}
    fixed = "added" in kinds or "removed" in kinds
    tools = tag(
        "div.tools",
        tag("label", tag("input.show-fix", type="checkbox", checked=""), " Show the fix") if fixed else None,
        tag("input.find", type="search", placeholder="Find a node", aria_label="Find a node"),
        tag("button", "\N{MINUS SIGN}", data_zoom="out", aria_label="Zoom out"),
        tag("button", "+", data_zoom="in", aria_label="Zoom in"),
        tag("button", "Fit", data_zoom="fit"),
    )
    legend = [tag("li", tag(f"i.{kind}"), meaning) for kind, meaning in _LEGEND.items() if kind in kinds]
    if diagram is not whole:
        legend.append(tag("li", f"{MOST_BOXES} of {len(whole.boxes):,} nodes are drawn; `export` draws them all"))
    canvas = tag("div.canvas", _svg(diagram), tabindex=0)
    return card("Graph", canvas, tag("ul.legend", legend), classes="graph", tools=tools)


def _label(box: Box) -> str:
    return text.name(title_of(box), 26)


def _svg(diagram: Diagram) -> Html:
    widths = [HUB if box.shape == "hub" else max(text.width_of(_label(box)) * CELL + 26, 56.0) for box in diagram.boxes]
    # The fix is laid over the graph as it is, so that the agents which race stay side by side.
    placed = layout(widths, [(arrow.source, arrow.target) for arrow in diagram.arrows if arrow.kind != "added"])
    labelled = sum(bool(arrow.label) for arrow in diagram.arrows) <= MOST_LABELS
    return tag(
        f"svg.{'crowded' * (len(diagram.arrows) > 150)}",
        (_arrow(arrow, _curve(arrow, placed, widths), labelled) for arrow in diagram.arrows),
        (_box(*parts) for parts in zip(diagram.boxes, placed.centres, widths, strict=True)),
        viewBox=f"0 0 {placed.width:.0f} {placed.height:.0f}",
        width=round(placed.width),
        height=round(placed.height),
        role="img",
        aria_label=f"A graph of {text.count(sum(box.shape == 'agent' for box in diagram.boxes), 'agent')}",
    )


def _box(box: Box, centre: Point, width: float) -> Html:
    height = HUB if box.shape == "hub" else HEIGHT
    radius = 6 if box.shape == "agent" else height / 2
    return tag(
        f"g.box.{box.shape}.{'racing' * box.racing}",
        tag("title", f"{'channel ' * (box.shape == 'channel')}{title_of(box)}{' (in a finding)' * box.racing}"),
        tag("rect", x=-width / 2, y=-height / 2, width=width, height=height, rx=radius),
        tag("text", _label(box)),
        transform=f"translate({centre[0]:.1f} {centre[1]:.1f})",
        data_name=box.name,
    )


def _curve(arrow: Arrow, placed: Layout, widths: Sequence[float]) -> list[Point]:
    """A start, then three points for each cubic piece."""
    (x1, y1), (x2, y2) = placed.centres[arrow.source], placed.centres[arrow.target]
    half1, half2 = widths[arrow.source] / 2, widths[arrow.target] / 2
    if arrow.source == arrow.target:
        side = x1 + half1
        return [(side, y1 - 8), (side + 34, y1 - 24), (side + 34, y1 + 24), (side, y1 + 8)]
    if y1 == y2:
        way = math.copysign(1, x2 - x1)
        if abs(x2 - x1) - half1 - half2 < 2 * GAP:
            start, end = (x1 + way * half1, y1), (x2 - way * half2, y2)
            return [start, start, start, end]
        x1, x2, top = x1 + way * half1 / 2, x2 - way * half2 / 2, y1 - HEIGHT / 2
        return [(x1, top), (x1 + way * 16, top - 32), (x2 - way * 16, top - 32), (x2, top)]
    way = math.copysign(1, y2 - y1)
    # Arrows leave towards where they go; one that leads back up keeps clear of the one that leads down.
    lean = max(-0.5, min(0.5, (x2 - x1) / 400))
    aside = 0.4 if way < 0 else -0.3 if arrow.kind == "added" else 0
    start = (x1 + half1 * (lean + aside), y1 + way * min(HEIGHT / 2, half1))
    end = (x2 + half2 * (aside - lean), y2 - way * min(HEIGHT / 2, half2))
    bends = placed.bends.get((arrow.source, arrow.target), [])[:: int(way)]
    passes = [(x + 20 * aside, y + way * reach) for x, y in bends for reach in (-HEIGHT / 2, HEIGHT / 2)]
    points = [start]
    for (ax, ay), (bx, by) in itertools.pairwise([start, *passes, end]):
        points += [(ax, (ay + by) / 2), (bx, (ay + by) / 2), (bx, by)]
    return points


def _arrow(arrow: Arrow, points: Sequence[Point], labelled: bool) -> Html:
    first, *rest = (f"{x:.1f},{y:.1f}" for x, y in points)
    parts = [tag("path.line", d=f"M{first}C{' '.join(rest)}")]
    if arrow.kind != "race":
        (ax, ay), (bx, by) = points[-2:]
        turn = math.degrees(math.atan2(by - ay, bx - ax))
        parts.append(tag("path.head", d="M0,0L-8,-4V4Z", transform=f"translate({bx:.1f} {by:.1f}) rotate({turn:.0f})"))
    if arrow.label:
        parts.append(tag("title", arrow.label))
    if arrow.label and labelled:
        middle = points[(len(points) - 1) // 6 * 3 :]
        x, y = (sum(w * p[axis] for w, p in zip((1, 3, 3, 1), middle, strict=False)) / 8 for axis in (0, 1))
        parts.append(tag("text", text.name(arrow.label, 16), x=x, y=y))
    return tag(f"g.arrow.{arrow.kind}", parts)
