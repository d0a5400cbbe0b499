"""A diagram as Mermaid or DOT. Boxes are identified by number, so that a name is only ever a label."""

import re

from lockstep_smt.report import text
from lockstep_smt.report.diagram import Arrow, Diagram, title_of

_RED, _GREEN, _GREY = "#cf222e", "#1a7f37", "#8c959f"
_COLOURS = {"race": _RED, "added": _GREEN, "removed": _GREY, "derived": _GREY}
_WORDS = {"added": "fix: add", "removed": "fix: remove"}

_MERMAID_SHAPES = {"agent": '["{}"]', "start": '(["{}"])', "channel": '[("{}")]', "hub": '(("{}"))'}
_MERMAID_ARROWS = {"edge": "-->", "route": "-.->", "derived": "-.->", "race": "-.-", "added": "==>", "removed": "--x"}
_DOT_SHAPES = {"agent": "box", "start": "oval", "channel": "cylinder", "hub": "point"}
_DOT_STYLES = {"route": "dashed", "derived": "dotted", "race": "dashed", "added": "bold", "removed": "dashed"}


def _label(arrow: Arrow) -> str:
    return _WORDS.get(arrow.kind, arrow.label)


def _for_mermaid(name: str) -> str:
    """Mermaid reads HTML, Markdown and its own directives inside quotes, so all but plain characters are entities."""
    return re.sub(r"[^A-Za-z0-9 .,]", _entity, text.escape(name)) or " "


def _entity(match: re.Match[str]) -> str:
    around = match.string[max(match.start() - 1, 0) : match.end() + 1]
    inside_word = len(around) == 3 and around[::2].isalnum()
    return match[0] if match[0].isalnum() or (match[0] in "_-" and inside_word) else f"#{ord(match[0])};"


def mermaid(diagram: Diagram) -> str:
    lines = [
        f"n{number}{_MERMAID_SHAPES[box.shape].format(_for_mermaid(title_of(box)))}{':::racing' * box.racing}"
        for number, box in enumerate(diagram.boxes)
    ]
    for arrow in diagram.arrows:
        label = f'|"{_for_mermaid(_label(arrow))}"|' if _label(arrow) else ""
        lines.append(f"n{arrow.source} {_MERMAID_ARROWS[arrow.kind]}{label} n{arrow.target}")
    if any(box.racing for box in diagram.boxes):
        lines.append(f"classDef racing stroke:{_RED},stroke-width:2px")
    for kind, colour in _COLOURS.items():
        if numbers := [str(number) for number, arrow in enumerate(diagram.arrows) if arrow.kind == kind]:
            lines.append(f"linkStyle {','.join(numbers)} stroke:{colour}")
    return "flowchart TD\n" + "".join(f"    {line}\n" for line in lines)


def _for_dot(name: str) -> str:
    """Graphviz expands backslash sequences and HTML entities in a label."""
    return '"' + text.escape(name).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def dot(diagram: Diagram) -> str:
    lines = ['node [fontname="Helvetica", style=rounded]', 'edge [fontname="Helvetica", fontsize=10]']
    for number, box in enumerate(diagram.boxes):
        marked = f', color="{_RED}", penwidth=2' * box.racing
        lines.append(f"n{number} [label={_for_dot(title_of(box))}, shape={_DOT_SHAPES[box.shape]}{marked}]")
    for arrow in diagram.arrows:
        attributes = [f"style={_DOT_STYLES.get(arrow.kind, 'solid')}"]
        attributes += [f"label={_for_dot(_label(arrow))}"] if _label(arrow) else []
        attributes += [f'color="{_COLOURS[arrow.kind]}"'] if arrow.kind in _COLOURS else []
        attributes += {"race": ["dir=none"], "added": ["constraint=false"]}.get(arrow.kind, [])
        lines.append(f"n{arrow.source} -> n{arrow.target} [{', '.join(attributes)}]")
    return "digraph {\n" + "".join(f"    {line};\n" for line in lines) + "}\n"
