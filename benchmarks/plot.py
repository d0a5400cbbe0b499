"""Draw time against size as an SVG, on logarithmic axes, with a panel for each kind of workload."""

import math
from collections.abc import Iterator

from benchmarks.speed import CURVES
from benchmarks.tables import NAMES, Results, units

_COLOURS = {"speed": "#0072b2", "lockstep-agents": "#d55e00", "spin": "#009e73"}
_SIZES, _UNITS = (1, 10, 100, 1_000), (0.1, 1, 10, 100)
_LEFT, _TOP, _WIDTH, _HEIGHT, _GAP = 60, 60, 240, 200, 50


def _x(size: float) -> float:
    return round(_WIDTH * math.log(size) / math.log(_SIZES[-1]), 1)


def _y(spent: float) -> float:
    return round(_HEIGHT * (1 - math.log(spent / _UNITS[0]) / math.log(_UNITS[-1] / _UNITS[0])), 1)


def _text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def _panel(title: str, results: Results) -> Iterator[str]:
    yield _text(_WIDTH / 2, -12, title)
    for size in _SIZES:
        yield f'<path d="M{_x(size)} 0V{_HEIGHT}" stroke="#ddd"/>' + _text(_x(size), _HEIGHT + 18, f"{size:,}")
    for spent in _UNITS:
        yield f'<path d="M0 {_y(spent)}H{_WIDTH}" stroke="#ddd"/>' + _text(-6, _y(spent) + 4, f"{spent:g}", "end")
    for name, colour in _COLOURS.items():
        curve = results[name]["curves"][title] if name in results else {}
        points = [(_x(int(size)), _y(units(at, results[name])), at["problem"]) for size, at in curve.items()]
        line = " ".join(f"{x},{y}" for x, y, _ in points)
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        for x, y, problem in points:
            cross = f'<path d="M{x} {y}m-5 -5l10 10m0 -10l-10 10" stroke="{colour}" stroke-width="2"/>'
            yield cross if problem else f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>'


def svg(results: Results) -> str:
    width, height = _LEFT + len(CURVES) * (_WIDTH + _GAP) - _GAP // 2, _TOP + _HEIGHT + 50
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" '
        'font-size="13">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        *(_text(_LEFT + 130 * i, 20, NAMES[name], "start", _COLOURS[name]) for i, name in enumerate(_COLOURS)),
        _text(width - _GAP // 2, 20, "a cross marks the first size with no answer", "end"),
        _text(width / 2, height - 10, "writers or races"),
        f'<g transform="rotate(-90)">{_text(-_TOP - _HEIGHT / 2, 18, "units of CPU time")}</g>',
    ]
    for index, title in enumerate(CURVES):
        lines += [
            f'<g transform="translate({_LEFT + index * (_WIDTH + _GAP)} {_TOP})">',
            *_panel(title, results),
            "</g>",
        ]
    return "\n".join([*lines, "</svg>\n"])
