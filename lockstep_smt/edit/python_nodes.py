"""The function of a node, and how it uses its state."""

from dataclasses import dataclass
from pathlib import Path

import libcst as cst

from lockstep_smt.edit.python_files import Unpatchable
from lockstep_smt.edit.python_source import Source, walk
from lockstep_smt.model.graph import Agent


def text_in(node: cst.CSTNode) -> str | None:
    return (
        node.evaluated_value if isinstance(node, cst.SimpleString) and isinstance(node.evaluated_value, str) else None
    )


def key_of(node: cst.CSTNode) -> str | None:
    """The "k" of `x["k"]`."""
    match node:
        case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=key))]):
            return text_in(key)
    return None


@dataclass(frozen=True)
class Node:
    source: Source
    function: cst.FunctionDef
    state: str

    def is_state(self, node: cst.CSTNode | None) -> bool:
        return isinstance(node, cst.Name) and node.value == self.state

    def uses(self) -> list[cst.CSTNode]:
        """What encloses each mention of the state."""
        return [self.source.parents[node] for node in walk(self.function.body) if self.is_state(node)]

    def returns(self) -> list[cst.Return]:
        return [node for node in walk(self.function.body, (cst.FunctionDef,)) if isinstance(node, cst.Return)]


class Nodes:
    """Reads each file once, so that edits to several of its functions add up."""

    def __init__(self) -> None:
        self._sources: dict[str, Source] = {}

    def of(self, agent: Agent) -> Node:
        """Raises Unpatchable unless only the graph calls the function, as another caller would see the edit too."""
        refusal = Unpatchable(f"`{agent.name}` is not a plain function that only the graph calls")
        if (site := agent.location) is None:
            raise refusal
        if site.file not in self._sources:
            self._sources[site.file] = Source(site.file)
        source = self._sources[site.file]
        function = source.starting_at(site.line, cst.FunctionDef)
        if function is None or function.decorators or source.calls_to(function.name.value):
            raise refusal
        names = [param.name.value for param in (*function.params.posonly_params, *function.params.params)]
        if (state := next((name for name in names if name not in ("self", "cls")), None)) is None:
            raise refusal
        return Node(source, function, state)

    def edited(self) -> dict[Path, bytes]:
        return {source.path: source.edited() for source in self._sources.values()}
