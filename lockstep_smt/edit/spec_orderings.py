"""Add orderings to a spec file, leaving the rest of it as it was."""

import dataclasses
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lockstep_smt.edit.spec_text import splice_json, splice_yaml
from lockstep_smt.load.python.objects import reference_from
from lockstep_smt.load.spec.loading import SpecFile, graph_of, load_spec, read_spec
from lockstep_smt.model.graph import Ordering
from lockstep_smt.support.documents import SUFFIXES, Format, parse
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import folder_of
from lockstep_smt.support.validation import in_file


def repaired_spec(source: str | Path | SpecFile, orderings: Iterable[Ordering], output: str | Path) -> bytes:
    """The content for `output`: the source with the orderings added, converted if the suffix asks for that."""
    spec = source if isinstance(source, SpecFile) else read_spec(source)
    graph, folder = load_spec(spec), folder_of(output)
    present = set(graph.orderings)
    added = [list(ordering) for ordering in dict.fromkeys(orderings) if ordering not in present]
    moved = {
        name: reference
        for name, channel in graph.channels.items()
        if (reference := reference_from(folder, channel.reducer, channel.function)) != channel.reducer
    }
    # The copy also separates the values that YAML aliases share.
    expected = json.loads(json.dumps(spec.data))
    if added:
        expected.setdefault("orderings", []).extend(added)
    for name, reference in moved.items():
        expected["channels"][name]["reducer"] = reference
    with in_file(str(output)):
        graph_of(expected, folder, graph.name)

    format_ = SUFFIXES.get(Path(output).suffix.lower(), spec.format)
    if format_ != spec.format:
        text = _dump(expected, format_, str(output))
    elif format_ == "toml":
        text = _edit_toml(spec.file.text, added, moved)
    else:
        text = (splice_json if format_ == "json" else splice_yaml)(spec.file, added, moved)
    try:
        faithful = parse(dataclasses.replace(spec.file, text=text), format_) == expected
    except InputError:
        faithful = False
    if not faithful:
        raise InputError(
            f"{spec.file.name}: cannot add the orderings without changing something else in the file; "
            f"write to a .json file, or add these to 'orderings' yourself: {json.dumps(added, ensure_ascii=False)}"
        )
    return spec.file.encode(text) if format_ == spec.format else text.encode()


def _edit_toml(text: str, added: Sequence[list[str]], moved: Mapping[str, str]) -> str:
    import tomlkit

    if not added and not moved:
        return text
    windows = text.count("\r\n") == text.count("\n") > 0
    try:
        document: Any = tomlkit.parse(text.replace("\r\n", "\n") if windows else text)
    except tomlkit.exceptions.TOMLKitError:
        return text
    if added and "orderings" not in document and not moved and tomlkit.dumps(document).split() != text.split():
        # tomlkit would gather the tables of one array that stand apart.
        return tomlkit.dumps({"orderings": list(added)}).replace("\n", "\r\n" if windows else "\n") + text
    if added and "orderings" not in document:
        document["orderings"] = list(added)
    elif added:
        document["orderings"].extend(added)
    for name, reference in moved.items():
        document["channels"][name]["reducer"] = reference
    return tomlkit.dumps(document).replace("\n", "\r\n" if windows else "\n")


def _dump(data: dict[str, Any], format_: Format, name: str) -> str:
    if format_ == "json":
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    if format_ == "yaml":
        from ruamel.yaml import YAML

        stream, yaml = io.StringIO(), YAML()
        yaml.width = 2**30
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.dump(data, stream)
        return stream.getvalue()
    import tomlkit

    try:
        return tomlkit.dumps(data)
    except (TypeError, ValueError):
        raise InputError(f"{name}: the spec has a null, which TOML cannot hold; write JSON or YAML") from None
