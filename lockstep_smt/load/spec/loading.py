"""From a file, a mapping or a model to a graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lockstep_smt.load.spec.building import build_graph
from lockstep_smt.load.spec.schema import MAX_AGENTS, VERSION, Spec
from lockstep_smt.model.graph import Graph
from lockstep_smt.support.collector import collector_paused
from lockstep_smt.support.documents import Format, check_size, format_of, parse
from lockstep_smt.support.files import TextFile, folder_of, read_text
from lockstep_smt.support.misfits import Misfit
from lockstep_smt.support.validation import check_version, in_file, validate


@dataclass(frozen=True)
class SpecFile:
    """A parsed file. Standard input can be read only once, so what loads and then repairs it keeps this."""

    file: TextFile
    format: Format
    data: Any


def read_spec(source: str | Path) -> SpecFile:
    file = read_text(source)
    format_ = format_of(file)
    with collector_paused():
        return SpecFile(file, format_, parse(file, format_))


@collector_paused()
def load_spec(source: str | Path | Mapping[str, Any] | Spec | SpecFile) -> Graph:
    """The graph of a spec; "-" is standard input. Raises InputError for anything wrong with it."""
    if isinstance(source, str | Path):
        source = read_spec(source)
    if isinstance(source, SpecFile):
        path = source.file.path
        with in_file(source.file.name):
            return graph_of(source.data, folder_of(path), path.stem if path else "stdin")
    data = source.model_dump(by_alias=True, exclude_unset=True, warnings=False) if isinstance(source, Spec) else source
    check_size(dict(data) if isinstance(data, Mapping) else data, "<spec>")
    with in_file("<spec>"):
        return graph_of(data, Path.cwd(), "")


def graph_of(data: Any, folder: Path, default_name: str) -> Graph:
    """Raises Misfit, which leaves it to the caller to name the file."""
    check_version(data, "version", VERSION)
    if isinstance(data, Mapping):
        if "format_version" in data and "runs" in data:
            raise Misfit("this is a counterexample, not a spec; give it to `lockstep-smt replay`")
        for key in ("agents", "nodes"):
            if isinstance(data.get(key), list) and len(data[key]) > MAX_AGENTS:
                raise Misfit(f"more than the limit of {MAX_AGENTS:,} agents", key)
    with collector_paused():
        return build_graph(validate(Spec, data), folder, default_name)
