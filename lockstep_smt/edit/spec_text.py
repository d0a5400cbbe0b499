"""Edit JSON and YAML as text, so that layout and comments survive. The caller checks the outcome."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lockstep_smt.support.documents import MAX_DEPTH
from lockstep_smt.support.files import TextFile
from lockstep_smt.support.misfits import Place

# Replace text[start:end].
_Edit = tuple[int, int, str]

_JSON_GAP = re.compile(r"[\s,:]*")
_LINE_END = re.compile(r"\r\n|\r|\n|\Z")


def splice_json(file: TextFile, added: Sequence[list[str]], moved: Mapping[str, str]) -> str:
    """`moved` gives the new reducer of each channel whose reference changes."""
    text = file.text
    top = _members(text, text.index("{"))
    edits: list[_Edit] = []
    channels = _members(text, top["channels"][1]) if moved else {}
    for name, reference in moved.items():
        _, start, end = _members(text, channels[name][1])["reducer"]
        edits.append((start, end, _inline(reference)))
    if added and "orderings" in top:
        _, start, end = top["orderings"]
        last = start + len(text[start : end - 1].rstrip())
        if last == start + 1:
            edits.append((start, end, _inline(added)))
        else:
            first = end - len(text[start + 1 : end].lstrip())
            edits.append(_after_item(text, first, last, [_inline(pair) for pair in added]))
    elif added:
        key, _, end = list(top.values())[-1]
        edits.append(_after_item(text, key, end, [f'"orderings": {_inline(added)}']))
    return _apply(text, edits)


def _members(text: str, opening: int) -> dict[str, tuple[int, int, int]]:
    """Where the key starts, and the value starts and ends, for each member of the JSON object at `opening`."""

    def skip(index: int) -> int:
        return gap.end() if (gap := _JSON_GAP.match(text, index)) else index

    decode, members, index = json.JSONDecoder().raw_decode, {}, skip(opening + 1)
    while text[index] != "}":
        key, key_end = decode(text, index)
        _, end = decode(text, start := skip(key_end))
        members[key] = index, start, end
        index = skip(end)
    return members


class _Span(NamedTuple):
    start: int
    end: int
    key_start: int


def _spans(text: str, node: Any, place: Place, key: Any) -> dict[Place, _Span]:
    """Where each value is. A block ends with its last scalar, before any comment that follows."""
    spans: dict[Place, _Span] = {}
    start, end = node.start_mark.index, node.end_mark.index
    if node.id != "scalar" and not re.fullmatch(r"\*\S+", text[start:end]):
        for number, item in enumerate(node.value):
            name, (first, child) = (item[0].value, item) if node.id == "mapping" else (number, (item, item))
            spans |= _spans(text, child, (*place, name), first)
            end = end if node.flow_style else spans[*place, name].end
    return spans | {place: _Span(start, end, key.start_mark.index)}


def splice_yaml(file: TextFile, added: Sequence[list[str]], moved: Mapping[str, str]) -> str:
    from lockstep_smt.support.yaml_reader import read_yaml

    text, newline = file.text, _newline(file.text)
    data, root = read_yaml(file, MAX_DEPTH)
    spans = _spans(text, root, (), root)
    edits: list[_Edit] = []
    for name, reference in moved.items():
        # A channel that is an alias has no text of its own, and changes with its anchor.
        if (span := spans.get(("channels", name, "reducer"))) and text[span.start] != "*":
            anchor = re.match(r"(&\S+\s+)?", text[span.start : span.end])
            edits.append((span.start + (anchor.end() if anchor else 0), span.end, _inline(reference)))
    if not added:
        return _apply(text, edits)
    pairs = [_inline(pair) for pair in added]
    if span := spans.get(("orderings",)):
        last = spans.get(("orderings", len(data["orderings"]) - 1))
        if last is None:
            edits.append((span.start, span.end, _inline([*data["orderings"], *added])))
        elif span.end > last.end:  # Only a list in brackets goes on after its last item.
            edits.append(_after_item(text, last.start, last.end, pairs))
        else:
            indent = re.findall(r"(?m)^( *)-", text[_line_start(text, span.start) : span.end].replace("\r", "\n"))[0]
            end = _line_end(text, last.end)
            edits.append((end, end, "".join(f"{newline}{indent}- {pair}" for pair in pairs)))
        return _apply(text, edits)
    members = [span for place, span in spans.items() if len(place) == 1]
    final = members[-1]
    if spans[()].end > final.end:
        edits.append(_after_item(text, final.key_start, final.end, [f'"orderings": {_inline(added)}']))
        return _apply(text, edits)
    start = _line_start(text, final.key_start)
    indent = " " * (final.key_start - start)
    block = newline.join([f"{indent}orderings:", *(f"{indent}  - {pair}" for pair in pairs)])
    if text[final.end - 1] in "\r\n":  # A block scalar owns its line ends.
        edits.append((final.end, final.end, block + newline))
    elif final.end == len(text) and re.search(r"[|>][\d+]*[ \t]*(#.*)?[\r\n]", text[final.key_start :]):
        edits.append((start, start, block + newline))  # Ending its last line would change a block scalar.
    else:
        end = _line_end(text, final.end)
        edits.append((end, end, newline + block))
    return _apply(text, edits)


def _after_item(text: str, sibling: int, end: int, items: Sequence[str]) -> _Edit:
    """Add items inside brackets, each on a line of its own if the one at `sibling` is."""
    lead = text[_line_start(text, sibling) : sibling]
    gap = " " if lead.strip() else _newline(text) + lead
    return end, end, "".join(f",{gap}{item}" for item in items)


def _inline(value: Any) -> str:
    """JSON that is YAML too, where unprintable characters must be escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() or ord(c) > 0xFFFF else f"\\u{ord(c):04x}" for c in text)


def _newline(text: str) -> str:
    return (found[0] if (found := _LINE_END.search(text)) else "") or "\n"


def _line_start(text: str, index: int) -> int:
    return max(text.rfind("\n", 0, index), text.rfind("\r", 0, index)) + 1


def _line_end(text: str, index: int) -> int:
    return found.start() if (found := _LINE_END.search(text, index)) else index


def _apply(text: str, edits: list[_Edit]) -> str:
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
