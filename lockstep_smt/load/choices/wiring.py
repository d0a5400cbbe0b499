"""Find out whether a stand-in had a say in how a graph was wired."""

import ast
import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FrameType
from typing import Any, NamedTuple

from langgraph.graph import StateGraph

from lockstep_smt.load.langgraph.wiring import WIRING_METHODS
from lockstep_smt.load.repository.projects import is_users, shown_path
from lockstep_smt.load.stopping.detours import targets_of
from lockstep_smt.load.stubs.stand_ins import Uses, is_stub
from lockstep_smt.notation.source import first_line, own_nodes, statements_around, syntax_tree
from lockstep_smt.support.monkeypatch import patched

_DECIDING = (ast.Compare, ast.BoolOp, ast.IfExp, ast.UnaryOp, ast.comprehension, ast.JoinedStr)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Choice(NamedTuple):
    place: str
    stand_in: str


class WiringChoices:
    """Watches the project's frames that wire a graph. `uses` has the lines at which a stub was tested or iterated."""

    def __init__(self, uses: Uses) -> None:
        self._uses = uses
        self._frames: dict[CodeType, FrameType] = {}
        self._called: dict[CodeType, Mapping[str, Any]] = {}

    def note_call(self, code: CodeType, arguments: Mapping[str, Any]) -> None:
        """A constructor may have returned by the time that a method wires the graph."""
        self._called[code] = arguments

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        noted: set[FrameType] = set()

        def noting(method: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(method)
            def note(*args: Any, **kwargs: Any) -> Any:
                # Asking for a frame's line, or hashing its code, scans all of a long module.
                frame: FrameType | None = sys._getframe(1)
                while frame is not None and frame not in noted:
                    if is_users(frame.f_code.co_filename):
                        self._frames[frame.f_code] = frame
                        noted.add(frame)
                    frame = frame.f_back
                return method(*args, **kwargs)

            return note

        self._frames.clear()
        self._uses.clear()
        with contextlib.ExitStack() as stack:
            for name in ("__init__", *WIRING_METHODS[:3]):
                stack.enter_context(patched(StateGraph, name, noting(getattr(StateGraph, name))))
            yield

    def first(self) -> Choice | None:
        scopes = [(code, dict(names)) for code, names in self._called.items() if code not in self._frames]
        scopes += [(code, {**frame.f_globals, **frame.f_locals}) for code, frame in reversed(self._frames.items())]
        wiring = {code.co_name for code in self._frames} - {"__init__"}
        # What one method decided may steer another.
        attributes: dict[str, str] = {}
        for code, names in scopes:
            if (node := node_of(code)) is not None:
                scope = _Scope(node, names, wiring, attributes)
                scope.spread({line: name for (file, line), name in self._uses.items() if file == code.co_filename})
                attributes |= {name: cause for name, cause in scope.decided.items() if name.startswith("self.")}
                for line, cause in scope.choices():
                    return Choice(f"{shown_path(code.co_filename)}:{line}", cause)
        for (file, line), name in sorted(self._uses.items()):
            for statement in statements_around(file, line)[-1:] if is_users(file) else ():
                if condition_of(statement) is not None and any(map(_is_wiring_call, ast.walk(statement))):
                    return Choice(f"{shown_path(file)}:{line}", name)
        return None


def node_of(code: CodeType) -> ast.AST | None:
    tree = syntax_tree(code.co_filename)
    if code.co_name == "<module>":
        return tree
    if code.co_name == "<lambda>":
        return next((n for n in ast.walk(tree) if isinstance(n, ast.Lambda) and n.lineno == code.co_firstlineno), None)
    named = (node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS) and node.name == code.co_name)
    return next((n for n in named if first_line(n) == code.co_firstlineno), None)


def _is_wiring_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in WIRING_METHODS


def condition_of(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.If | ast.While | ast.IfExp):
        return node.test
    return (
        node.iter if isinstance(node, ast.For | ast.AsyncFor) else node.subject if isinstance(node, ast.Match) else None
    )


def value_in(node: ast.AST, names: Mapping[str, Any]) -> Any:
    """What a variable, an attribute or an entry holds, found without running any code."""
    if isinstance(node, ast.Name):
        return names.get(node.id)
    holder = value_in(node.value, names) if isinstance(node, ast.Attribute | ast.Subscript) else None
    if is_stub(holder):
        return getattr(holder, getattr(node, "attr", "__none__"), holder)
    if isinstance(node, ast.Attribute):
        return inspect.getattr_static(holder, node.attr, None)
    key = getattr(getattr(node, "slice", None), "value", None)
    return holder.get(key) if type(holder) is dict and isinstance(key, str) else None


class _Scope:
    """One function or module. `decided` has the variables whose values a stand-in chose, each with that stand-in."""

    def __init__(self, node: ast.AST, names: Mapping[str, Any], wiring: set[str], decided: Mapping[str, str]) -> None:
        self._node, self._nodes, self._names, self._wiring = node, list(own_nodes(node)), names, wiring
        self.decided = dict(decided)

    def _cause(self, expression: ast.AST, of_stubs: bool = True) -> str | None:
        for node in ast.walk(expression):
            if isinstance(node, ast.Name | ast.Attribute) and (cause := self.decided.get(_dotted(node))):
                return cause
            if of_stubs and is_stub(value := value_in(node, self._names)):
                return repr(value)
        return None

    def spread(self, used: Mapping[int, str]) -> None:
        known = -1
        while known < len(self.decided):
            known = len(self.decided)
            for node in (node for node in self._nodes if isinstance(node, ast.stmt)):
                if (test := condition_of(node)) is not None:
                    cause = self._cause(test) or used.get(node.lineno)
                elif (value := getattr(node, "value", None)) is not None and not _is_wiring_call(value):
                    tests = (self._cause(part) for part in ast.walk(value) if isinstance(part, _DECIDING))
                    copied = isinstance(value, ast.Name | ast.Attribute | ast.List | ast.BinOp | ast.Subscript)
                    cause = self._cause(value, of_stubs=False) if copied else None
                    cause = cause or next(filter(None, tests), None) or used.get(node.lineno)
                else:
                    continue
                for name in _changed_in(node) if cause else ():
                    self.decided.setdefault(name, str(cause))

    def _wires(self, whole: ast.AST) -> bool:
        for call in (node for node in own_nodes(whole) if isinstance(node, ast.Call)):
            name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
            builders = (type(value_in(argument, self._names)) is StateGraph for argument in call.args)
            if _is_wiring_call(call) or name in self._wiring or any(builders):
                return True
        return False

    def _is_left_early(self, node: ast.AST) -> bool:
        """Whether it can skip wiring that comes later. A factory that returns nothing has built no other graph."""
        later = [each for each in self._nodes if _is_wiring_call(each) and each.lineno > node.lineno]  # type: ignore[attr-defined]
        makes = any(isinstance(each, ast.Name) and each.id == "StateGraph" for each in self._nodes)
        for each in own_nodes(node) if later else ():
            if isinstance(each, ast.Return) and not (makes and isinstance(each.value, ast.Constant | None)):
                return True
        loops = (each for each in self._nodes if isinstance(each, ast.For | ast.While) and self._wires(each))
        inside = any(node in ast.walk(loop) for loop in loops if loop is not node)
        return inside and any(isinstance(each, ast.Break | ast.Continue) for each in own_nodes(node))

    def choices(self) -> Iterator[tuple[int, str]]:
        for node in self._nodes:
            if (test := condition_of(node)) is not None and (cause := self._cause(test)):
                if self._wires(node) or self._is_left_early(node):
                    yield test.lineno, cause
            elif isinstance(node, ast.Call) and _is_wiring_call(node):
                yield from ((node.lineno, cause) for part in _names_in(node) if (cause := self._cause(part)))


def _names_in(call: ast.Call) -> list[ast.expr]:
    """The arguments of a wiring call that name nodes."""
    method = call.func.attr  # type: ignore[attr-defined]
    if method == "add_node":
        return call.args[:1] if len(call.args) > 1 else []
    if method == "add_conditional_edges":
        return [*call.args[:1], *call.args[2:]]
    return [] if method == "add_sequence" else call.args


def _dotted(node: ast.AST) -> str:
    return f"{_dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "?")


def _changed_in(statement: ast.stmt) -> Iterator[str]:
    yield from map(_dotted, targets_of(statement))
    for node in own_nodes(statement):
        match node:
            case ast.Subscript(holder, ctx=ast.Store()):
                yield _dotted(holder)
            case ast.Call(ast.Attribute(holder, "append" | "extend" | "add" | "update" | "insert" | "remove")):
                yield _dotted(holder)
