"""Compile a project's file with some statements left out or guarded, for loading only.

Afterwards every function gets its real code back, so the analysis reads what the project would run.
"""

import ast
import builtins
import contextlib
import copy
import gc
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any

from lockstep_smt.load.discovery.scopes import is_main_guard
from lockstep_smt.load.repository.notebooks import source_of
from lockstep_smt.support.monkeypatch import patched

Position = tuple[int, int]
_STAND_IN, _FAILURE = "__lockstep_smt_stand_in__", "__lockstep_smt_failure__"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass
class Detours:
    """By file and position: statements that are `guarded` may fail, and those `left_out` do not run. What either
    would have assigned or returned is made by `stand_in`, from its name and place. By real path: a file `ends`
    after a line, and those of `scripts` do what they would as `__main__`.
    """

    stand_in: Callable[[str, str, int], Any]
    guarded: dict[str, set[Position]] = field(default_factory=dict)
    left_out: dict[str, set[Position]] = field(default_factory=dict)
    ends: dict[str, int] = field(default_factory=dict)
    scripts: set[str] = field(default_factory=set)
    _real: dict[int, tuple[CodeType, CodeType]] = field(default_factory=dict)

    @property
    def is_used(self) -> bool:
        return bool(self.guarded or self.left_out or self.ends or self.scripts)

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        get_code = SourceFileLoader.get_code

        def code(loader: SourceFileLoader, name: str) -> Any:
            path = loader.path
            return self._code(path, source_of(path)) if self._affects(path) else get_code(loader, name)

        _installed.append(self)
        try:
            with (
                patched(SourceFileLoader, "get_code", code),
                patched(builtins, _STAND_IN, self.stand_in),
                patched(builtins, _FAILURE, _is_a_failure),
            ):
                yield
        finally:
            _installed.pop()
            self._restore()

    def _affects(self, file: str) -> bool:
        whole = os.path.realpath(file) if self.ends or self.scripts else file
        return file in self.guarded or file in self.left_out or whole in self.ends or whole in self.scripts

    def _code(self, file: str, source: bytes) -> CodeType | None:
        if not self._affects(file):
            return None
        tree = ast.parse(source, file)
        real = {_identity(code): code for code in _codes(_compiled(tree, file))}
        if end := self.ends.get(os.path.realpath(file)):
            tree.body = [statement for statement in tree.body if statement.lineno <= end]
        for guard in filter(is_main_guard, tree.body if os.path.realpath(file) in self.scripts else ()):
            guard.test = ast.Constant(True)  # type: ignore[attr-defined]
        changed = _Rewriter(file, self.guarded.get(file, set()), self.left_out.get(file, set())).visit(tree)
        module = _compiled(ast.fix_missing_locations(changed), file)
        for code in _codes(module):
            if (own := real.get(_identity(code))) is not None and own.co_freevars == code.co_freevars:
                self._real[id(code)] = code, own if code.co_name != "<lambda>" else code
        return module

    def _restore(self) -> None:
        for each in gc.get_objects() if self._real else ():
            if type(each) is FunctionType and id(each.__code__) in self._real:
                each.__code__ = self._real[id(each.__code__)][1]


_installed: list[Detours] = []


def code_for(file: str, source: bytes) -> CodeType:
    """For a file that is run without being imported. A notebook may `await` outside a function."""
    return (_installed and _installed[-1]._code(file, source)) or _compiled(source, file)


def _compiled(source: bytes | ast.Module, file: str) -> CodeType:
    flags = 0 if file.endswith(".py") else ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code: CodeType = compile(source, file, "exec", flags, dont_inherit=True)
    return code


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in (constant for constant in code.co_consts if isinstance(constant, CodeType)):
        yield from _codes(inner)


def _identity(code: CodeType) -> tuple[str, int]:
    return code.co_qualname, code.co_firstlineno


def _is_a_failure() -> Any:
    """What a guard catches. Stopping where a graph would start is a subclass of SystemExit, and no failure."""
    return SystemExit if type(sys.exception()) is SystemExit else Exception


def targets_of(node: ast.AST) -> Iterator[ast.Name | ast.Attribute]:
    """What a statement assigns, in the scope that it is in."""
    if isinstance(node, _SCOPES):
        yield ast.Name(node.name, ast.Store())
    elif isinstance(node, ast.alias) and node.name != "*":
        yield ast.Name(node.asname or node.name.partition(".")[0], ast.Store())
    elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
        yield from [node] if isinstance(node, ast.Name) or isinstance(node.value, ast.Name) else ()
    elif not isinstance(node, ast.Lambda | ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from targets_of(child)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: str, guarded: set[Position], left_out: set[Position]) -> None:
        self._file, self._guarded, self._left_out = file, guarded, left_out

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.stmt | ast.Module | ast.excepthandler | ast.match_case):
            return node
        position = getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
        if not isinstance(node, ast.stmt) or position not in self._guarded | self._left_out:
            return self.generic_visit(node)
        instead = self._instead_of(node)
        if position in self._left_out:
            return instead
        handler = ast.ExceptHandler(ast.Call(ast.Name(_FAILURE, ast.Load()), [], []), None, instead)
        body = self.generic_visit(node)
        return ast.copy_location(ast.Try([body], [handler], [], []), node)  # type: ignore[list-item]

    def _instead_of(self, node: ast.stmt) -> list[ast.stmt]:
        def stand_in(name: str) -> ast.expr:
            parts = (ast.Constant(part) for part in (name, self._file, node.lineno))
            return ast.Call(ast.Name(_STAND_IN, ast.Load()), list(parts), [])

        made: list[ast.stmt] = [ast.Expr(stand_in(""))]
        made += [ast.Assign([copy.deepcopy(each)], stand_in(ast.unparse(each))) for each in targets_of(node)]
        if not isinstance(node, _SCOPES) and _returns(node):
            made.append(ast.Return(stand_in("the result")))
        return [ast.copy_location(statement, node) for statement in made]


def _returns(node: ast.AST) -> bool:
    if isinstance(node, ast.Return):
        return node.value is not None
    return any(_returns(child) for child in ast.iter_child_nodes(node) if not isinstance(child, _SCOPES))
