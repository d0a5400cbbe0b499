"""Get at a graph that a function or a script only uses: run it as far as the line that finishes the graph."""

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any

from langgraph.graph import StateGraph

from lockstep_smt.load.discovery.scopes import MAIN, Source, last_name
from lockstep_smt.load.langgraph.call_sites import caller
from lockstep_smt.load.repository.notebooks import SUFFIX, read_notebook
from lockstep_smt.load.stopping.starts import stop_before
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.monkeypatch import patched


class Place:
    """Where in its file a target's graph is. A name may end in `@` and a line, or a notebook's cell.

    It `is_local` if nothing hands it on. `end` is the last line of the module to run, and it `is_rebound` if
    earlier graphs of its name are passed over. `compiled` has the graphs that were compiled while it was watched.
    """

    def __init__(self, file: str, attributes: str) -> None:
        self.name, _, at = attributes.partition("@")
        self.file, self.compiled = os.path.realpath(file), list[Any]()
        self.is_local = self.is_rebound = self.is_final = False
        self.end: int | None = None
        self.last_binding = 0
        self._lines: range = range(0)
        if at and not at.isdecimal():
            raise InputError(f"{file}:{attributes}: expected the number of a line or a cell after `@`")
        if self.name and file.endswith((".py", SUFFIX)):
            with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError):
                self._locate(Source.read(self.file), int(at or 0))
        if at and not (self.end or self._lines):
            raise InputError(f"{file} builds no graph {self.name!r} at {at}; `prove` on its folder lists the names")

    def _locate(self, source: Source, at: int) -> None:
        if (scope := source.scope_named(self.name)) is not None:
            self.is_local = self.name == MAIN or (bool(scope.makers or scope.compiles) and not scope.hands_on_a_graph())
            self.is_local |= not (scope.makers or scope.compiles) and scope.runs_a_graph()
            ends = [call for call in scope.last_graphs() if call.lineno == at or not at]
            for call in ends[-1:] if self.is_local else ():
                self._lines = range(call.lineno, (call.end_lineno or call.lineno) + 1)
            return
        lines = [target.lineno for target, _ in source.scopes[0].assignments if last_name(target) == self.name]
        self.is_rebound = bool(at) or (len(lines) > 1 and self.file.endswith(SUFFIX))
        cells = read_notebook(self.file) if self.file.endswith(SUFFIX) else None
        self.end = max((line for line in lines if (cells.place_of(line)[0] if cells else line) == at), default=None)
        self.last_binding = self.end or max(lines, default=0)

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        compile_graph = StateGraph.compile

        @functools.wraps(compile_graph)
        def noting(*args: Any, **kwargs: Any) -> Any:
            self.compiled.append(graph := compile_graph(*args, **kwargs))
            site = caller() if self._lines else None
            if site and site.line in self._lines and os.path.realpath(site.file) == self.file:
                self.is_final = True
                stop_before(graph)
            return graph

        self.compiled.clear()
        self.is_final = False
        with patched(StateGraph, "compile", noting):
            yield

    def accepts_any_start(self) -> bool:
        """Other frameworks compile nothing, so their local graph is the one that the function starts."""
        return self.is_final or (self.is_local and not self._lines)
