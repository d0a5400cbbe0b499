"""What goes with a target's graph: the requirements stated outside it, and the hashes that identify it."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

from lockstep_smt.load.references import split_reference
from lockstep_smt.load.requirements import requirement_of, requirements_of
from lockstep_smt.load.spec import SpecFile, spec_of
from lockstep_smt.load.targets import Target
from lockstep_smt.model.certificate import Stamp
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.requirements import Termination
from lockstep_smt.model.results import Result
from lockstep_smt.project.settings import Config
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.misfits import Misfit
from lockstep_smt.support.validation import in_file
from lockstep_smt.version import __version__


def with_requirements(graph: Graph, entries: Sequence[Mapping[str, Any]]) -> Graph:
    with in_file(""):
        if isinstance(entries, str | Mapping):
            raise Misfit("expected a list", "requirements")
        return (
            replace(graph, requirements=(*graph.requirements, *requirements_of(entries, graph))) if entries else graph
        )


def with_configured(graph: Graph, target: Target) -> Graph:
    """Adds what pyproject.toml requires of a Python target, which has been imported."""
    config, found = target.config, []
    for index, entry in enumerate(config.requirements):
        with in_file(config.file):
            try:
                if entry.target is None or _is_about(entry.target, config, target):
                    found.append(requirement_of(entry, graph))
            except Misfit as misfit:
                raise misfit.within("tool", "lockstep-smt", "requirements", index) from None
    return replace(graph, requirements=(*graph.requirements, *found))


def _file_of(source: str, folder: Path) -> Path | None:
    if source.endswith((".py", ".ipynb")):
        return Path(os.path.realpath(folder / source))
    file = getattr(sys.modules.get(source), "__file__", None)
    return Path(os.path.realpath(file)) if file else None


def _is_about(named: str, config: Config, target: Target) -> bool:
    """A misspelt target is an error, as it would otherwise switch its requirement off."""
    source, attributes, _ = split_reference(named)
    own_source, own_attributes = target.graphs()[0].source, target.graphs()[0].attributes
    file = _file_of(source, Path(config.file).parent) if source.endswith(".py") else None
    if file is None or not file.is_file():
        raise Misfit(f"expected file.py or file.py:graph, relative to this file; there is no {source!r}", "target")
    if attributes and attributes[0] not in file.read_text(errors="replace"):
        raise Misfit(f"{source} has no {attributes[0]!r}", "target")
    same_graph = not attributes or not own_attributes or attributes == own_attributes
    return same_graph and file == _file_of(own_source, Path.cwd())


def _content(source: object) -> bytes | None:
    if isinstance(source, SpecFile):
        path = source.file.path
        return path.read_bytes() if path and path.is_file() else source.file.text.encode(errors="surrogatepass")
    file = _file_of(source.graphs()[0].source, Path.cwd()) if isinstance(source, Target) else None
    return file.read_bytes() if file else None


def _digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _model(graph: Graph) -> bytes | None:
    try:
        return json.dumps(spec_of(graph), sort_keys=True).encode()
    except InputError:  # A reducer that a spec cannot name.
        return None


def stamped(results: Iterator[Result], graph: Graph, source: object) -> Iterator[Result]:
    """`source` is a spec's file or a Python target. Anything else has no file to hash."""
    for result in results:
        if result.certificate is None:
            yield result
            continue
        budgets = (
            f"`{name}` runs at most {budget} times, as declared"
            for rule in graph.requirements
            if isinstance(rule, Termination)
            for name, budget in rule.budgets.items()
        )
        assumptions = tuple(dict.fromkeys([*result.assumptions, *graph.assumptions, *budgets]))
        solver = f"z3 {metadata.version('z3-solver')}"
        stamp = Stamp(_digest(_content(source)), _digest(_model(graph)), __version__, solver, assumptions)
        yield replace(result, certificate=replace(result.certificate, provenance=stamp))
