"""Get past the statements that fail for want of a package, a variable, a file or the network.

What such a statement assigns becomes a stub. One that might have changed more than that rules out a proof.
"""

import ast
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

from langgraph.graph import StateGraph

from lockstep_smt.load.langgraph.wiring import WIRING_METHODS
from lockstep_smt.load.reach import is_own_function
from lockstep_smt.load.repository.projects import is_users, own_modules, shown_path
from lockstep_smt.load.stopping.detours import Detours
from lockstep_smt.load.stopping.starts import Start
from lockstep_smt.load.stubs.stand_ins import CHAT_MODEL, Stub, Uses, is_named_like_a_model
from lockstep_smt.model.graph import Location
from lockstep_smt.notation.source import statements_around

# A loop that would never end without its failure fails after all.
_MOST_FAILURES = 1_000
_CHANGING = ("append", "extend", "add", "update", "insert", "setdefault", "pop", "remove", "clear", "discard")


class Skips:
    """`doubts` has the skipped statements that would have changed an object of the project's."""

    def __init__(self, uses: Uses) -> None:
        self.detours = Detours(self._stand_in)
        self.doubts: dict[Location, str] = {}
        # How often a function was given up that was building a graph.
        self.abandoned = 0
        self._uses, self._failures = uses, Counter[tuple[str, int]]()

    @property
    def places(self) -> list[str]:
        return [f"{shown_path(file)}:{line}" for file, line in sorted(self._failures)]

    def start_over(self) -> None:
        self._failures = Counter(dict.fromkeys(self._failures, 0))

    def _stand_in(self, name: str, file: str, line: int) -> Any:
        self._failures[file, line] += not name
        if self._failures[file, line] > _MOST_FAILURES:
            raise RuntimeError("it fails again and again")
        if is_named_like_a_model(name.rpartition(".")[2]) and not _defines_a_runnable():
            return Stub(f"{CHAT_MODEL}()", self._uses)
        return Stub(f"<{name} at {shown_path(file)}:{line}>", self._uses)

    def add_failure(self, error: BaseException) -> bool:
        """Guard the innermost statement that may be. False if there is none."""
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        builds = False
        for frame, summary in reversed(list(zip(frames, traceback.extract_tb(error.__traceback__), strict=True))):
            file, name = summary.filename, summary.name
            if not is_users(file) or (name.startswith("<") and name != "<module>"):
                continue
            for statement in reversed(list(_around(file, summary.lineno or 0, summary.colno, name))):
                # A circle of imports that works from the project's own entry point is broken with a stub.
                is_import = isinstance(statement, ast.Import | ast.ImportFrom) and isinstance(error, ImportError)
                if is_import and "partially initialized" not in str(error):
                    return False
                # What the other branches would have assigned is needed further on.
                if isinstance(statement, ast.Raise) and name == "<module>" and statement.col_offset:
                    continue
                if builds := _wires(statement, {**frame.f_globals, **frame.f_locals}):
                    break
                if self._add(self.detours.guarded, file, statement, frame):
                    return True
            # A function that gives up on a builder of its own leaves no graph half wired.
            if builds and not ("StateGraph" in frame.f_code.co_names and name != "<module>"):
                return False
            self.abandoned += builds
        return False

    def add_start(self, start: Start) -> bool:
        """Leave out the statement of a script or a notebook that would have run a graph."""
        for call in [call for call in start.calls if call.code.co_name == "<module>"][-1:]:
            for statement in reversed(statements_around(call.code.co_filename, call.line)):
                if not _wires(statement, call.globals):
                    return self._add(self.detours.left_out, call.code.co_filename, statement, None, call.globals)
        return False

    def _add(
        self,
        positions: dict[str, set[tuple[int, int]]],
        file: str,
        statement: ast.stmt,
        frame: FrameType | None,
        names: Mapping[str, Any] | None = None,
    ) -> bool:
        if (position := (statement.lineno, statement.col_offset)) in positions.setdefault(file, set()):
            return False
        positions[file].add(position)
        if changed := _changed_by(statement, {**frame.f_globals, **frame.f_locals} if frame else names or {}, frame):
            self.doubts[Location(shown_path(file), statement.lineno)] = changed
        return True


def _defines_a_runnable() -> bool:
    """Whether the project has a class of its own that a variable named like a model could hold."""
    held = (each for name in own_modules() for each in vars(sys.modules[name]).values())
    own = (cls for cls in held if type(cls) is not Stub and isinstance(cls, type))
    names = ("invoke", "ainvoke", "generate", "_generate", "_call", "__call__", "chat", "complete")
    return any(is_own_function(vars(cls).get(name)) for cls in own for name in names)


def _around(file: str, line: int, column: int | None, function: str) -> Iterator[ast.stmt]:
    """The statements in progress in one frame, outermost first."""
    found: list[ast.stmt] = []
    for each in statements_around(file, line):
        first, last = (each.lineno, each.col_offset), (each.end_lineno or line, each.end_col_offset or 0)
        if column is None or first <= (line, column) < last:
            found = [] if getattr(each, "name", None) == function and each.lineno < line else [*found, each]
    return iter(found)


def _wires(statement: ast.stmt, names: Mapping[str, Any]) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return False
    return any(
        (isinstance(node, ast.Attribute) and node.attr in WIRING_METHODS)
        or (isinstance(node, ast.Name) and (node.id == "StateGraph" or type(names.get(node.id)) is StateGraph))
        for node in ast.walk(statement)
    )


def _changed_by(statement: ast.stmt, names: Mapping[str, Any], frame: FrameType | None) -> str | None:
    """A container that it would have filled, or a function of the project's that it would have run for its effects."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return None

    def held(node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute):
            return getattr(held(node.value), "__dict__", {}).get(node.attr)
        return names.get(node.id) if isinstance(node, ast.Name) else None

    for node in ast.walk(statement):
        match node:
            case ast.Subscript(holder, ctx=ast.Store() | ast.Del()) if isinstance(held(holder), list | dict):
                return ast.unparse(holder)
            case ast.Call(ast.Attribute(holder, name)) if name in _CHANGING:
                if isinstance(held(holder), list | dict | set):
                    return ast.unparse(holder)
            case ast.Expr(ast.Call(function)) if frame is not None and is_own_function(held(function)):
                return ast.unparse(function)
    return None
