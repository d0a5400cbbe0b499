"""Find out whether a factory kept something that it worked out from the stand-in for an argument.

The analysis takes a stub for any value, but would take `wide = stub is True` for the constant False.
"""

import ast
import contextlib
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType
from typing import Any, NamedTuple

from lockstep_smt.load.choices.wiring import Choice, condition_of, node_of, value_in
from lockstep_smt.load.repository.projects import is_users, shown_path
from lockstep_smt.load.stopping.detours import targets_of
from lockstep_smt.load.stubs.stand_ins import ARGUMENT, CHAT_MODEL, Uses, is_stub
from lockstep_smt.notation.source import own_nodes

_LOGGING = ("print", "debug", "info", "warning", "warn", "error", "exception", "critical")
_INSPECTING = ("isinstance", "issubclass", "callable", "hasattr", "type", "id", "hash", "str", "repr", "format")
_STATEMENT_LISTS = ("body", "orelse", "finalbody", "handlers", "cases")


class _Call(NamedTuple):
    code: CodeType
    given: dict[str, Any]
    names: dict[str, Any]
    result: Any
    building: str


class ArgumentChoices:
    """`arguments` has the stubs that stand for arguments, and `uses` the lines at which a stub was tested."""

    def __init__(self, arguments: Mapping[str, str], uses: Uses) -> None:
        self._arguments, self._uses = arguments, uses
        self._calls: list[_Call] = []
        # The classes of the project's that get a stub, as their constructors made such a choice.
        self.unbuilt: set[str] = set()

    def clear(self) -> None:
        self._calls.clear()

    @contextlib.contextmanager
    def watching(self, building: str = "") -> Iterator[None]:
        """Keep the variables of each function of the project's that runs. `building` names an argument's class."""

        def on_call(frame: FrameType, *_: Any) -> Any:
            if not is_users(frame.f_code.co_filename) or frame.f_code.co_name == "<module>":
                return None
            given, frame.f_trace_lines = dict(frame.f_locals), False

            def on_return(frame: FrameType, event: str, result: Any) -> Any:
                if event == "return":
                    names = {**frame.f_globals, **frame.f_locals}
                    self._calls.append(_Call(frame.f_code, given, names, result, building))
                return on_return

            return on_return

        before = sys.gettrace()
        sys.settrace(on_call if self._arguments else before)
        try:
            yield
        finally:
            # Stopping where a graph would start installs a trace function of its own.
            if sys.gettrace() is on_call:
                sys.settrace(before)

    def gives_up_a_class(self) -> bool:
        """Whether loading again, with a stub in place of one more class, may avoid the choice."""
        call, _ = next(self._choices(), (None, None))
        self.unbuilt.update([call.building] if call and call.building else ())
        return bool(call and call.building)

    def first(self) -> Choice | None:
        return next((choice for _, choice in self._choices()), None)

    def _choices(self) -> Iterator[tuple[_Call, Choice]]:
        stubs = tuple(stub for stub in self._arguments if not stub.startswith(CHAT_MODEL))
        for call in self._calls if stubs else ():
            file = call.code.co_filename
            used = {line: name for (at, line), name in self._uses.items() if at == file and name.startswith(stubs)}
            if (node := node_of(call.code)) is not None:
                for line, cause in _Reading(call, stubs, used).kept(node):
                    yield call, Choice(f"{shown_path(file)}:{line}", cause)


class _Reading:
    """One call. `chosen` has the local variables whose values a stand-in chose, each with that stand-in."""

    def __init__(self, call: _Call, stubs: tuple[str, ...], used: Mapping[int, str]) -> None:
        self._call, self._stubs, self._used = call, stubs, used
        self._chosen = {
            name: cause
            for name, value in call.given.items()
            if (cause := self._stand_in(value)) and not _is_unknown(call.names.get(name))
        }

    def kept(self, function: ast.AST) -> Iterator[tuple[int, str]]:
        body: Any = function.body  # type: ignore[attr-defined]
        body = body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]
        known = -1
        while known < len(self._chosen):
            known = len(self._chosen)
            yield from self._in_block(body, None)
        for name in self._chosen.keys() & set(self._call.code.co_cellvars):
            yield self._call.code.co_firstlineno, self._chosen[name]

    def _in_block(self, block: list[ast.stmt], steered: str | None) -> Iterator[tuple[int, str]]:
        for statement in block:
            inner = [each for field in _STATEMENT_LISTS for each in getattr(statement, field, ())]
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                inner, cause = [], steered
            elif inner:
                test = condition_of(statement)
                cause = steered or (test and self._mentioned(test)) or self._used.get(statement.lineno)
                yield from self._in_block([each for part in inner for each in _statements(part)], cause)
                continue
            else:
                cause = steered or self._decided_by(statement)
            if cause and not self._is_harmless(statement, cause):
                yield statement.lineno, cause

    def _stand_in(self, value: Any) -> str | None:
        if is_stub(value):
            return repr(value) if repr(value).startswith(self._stubs) else None
        return value[value.index(ARGUMENT) :] if type(value) is str and ARGUMENT in value else None

    def _mentioned(self, expression: ast.AST) -> str | None:
        causes = (
            self._chosen.get(getattr(node, "id", "")) or self._stand_in(value_in(node, self._call.names))
            for node in ast.walk(expression)
        )
        return next(filter(None, causes), None)

    def _decided_by(self, statement: ast.stmt) -> str | None:
        for node in own_nodes(statement):
            cause = self._used.get(getattr(node, "lineno", 0))
            match node:
                case ast.Name(name, ast.Load()) if name in self._chosen:
                    cause = self._chosen[name]
                case ast.IfExp(part) | ast.comprehension(_, part) | ast.BoolOp(_, [part, _]):
                    cause = cause or self._mentioned(node if isinstance(node, ast.comprehension) else part)
                case ast.Compare() | ast.UnaryOp() | ast.BoolOp():
                    cause = cause or self._mentioned(node)
                case ast.Call(ast.Name(name)) if name in _INSPECTING:
                    cause = cause or self._mentioned(node)
                case ast.Call(ast.Attribute(part)) | ast.Subscript(part) | ast.Call(ast.Name("len" | "list"), [part]):
                    if isinstance(part, ast.JoinedStr) or type(value_in(part, self._call.names)) is str:
                        cause = cause or self._mentioned(part)
            if cause:
                return cause
        return None

    def _is_harmless(self, statement: ast.stmt, cause: str) -> bool:
        """Whether all that it leaves behind is unknown to the analysis anyway, or in a local variable."""
        match statement:
            case ast.Raise() | ast.Assert() | ast.Pass() | ast.Import() | ast.ImportFrom():
                return True
            case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(_, name) as function)):
                return name in _LOGGING or is_stub(value_in(function, self._call.names))
            case ast.Return():
                return _is_unknown(self._call.result)
            case ast.Assign([*targets]) | ast.AnnAssign(targets) | ast.AugAssign(targets):
                stored = [n for t in (targets if isinstance(targets, list) else [targets]) for n in ast.walk(t)]
                if any(isinstance(n, ast.Subscript) for n in stored):
                    return False
                known = [each for each in targets_of(statement) if not _is_unknown(value_in(each, self._call.names))]
                local = (*self._call.code.co_varnames, *self._call.code.co_cellvars)
                self._chosen |= {each.id: cause for each in known if isinstance(each, ast.Name)}
                return bool([*targets_of(statement)]) and all(getattr(each, "id", None) in local for each in known)
        return False


def _statements(part: ast.AST) -> list[ast.stmt]:
    return [part] if isinstance(part, ast.stmt) else part.body  # type: ignore[attr-defined]


def _is_unknown(value: Any) -> bool:
    return is_stub(value) or (type(value) is str and ARGUMENT in value)
