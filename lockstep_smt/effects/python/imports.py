"""Imports inside functions. Each is really done, as loading does those at the top of a file.

Whichever task first imports a module of the project's also runs that module's statements, so they are interpreted
too, as a function that may be called here. What they assign stays private, since Python's import lock hides it.
"""

from __future__ import annotations

import ast
import contextlib
import sys
import traceback
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.events import Log, record
from lockstep_smt.effects.domain.values import NONE, Value, reference
from lockstep_smt.effects.python import attributes, calls, changes, fallback, summaries, variables
from lockstep_smt.effects.python.code import Code, user_method
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import GATHERING
from lockstep_smt.load.python.modules import running
from lockstep_smt.load.repository.projects import is_users

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_FAILED_INSIDE = "<failed inside>"
_SUBCLASS_HOOKS = ("__init_subclass__", "__pydantic_init_subclass__")
Import = ast.Import | ast.ImportFrom
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def run_import(vm: Machine, node: Import) -> None:
    from lockstep_smt.load.python.attempts import import_late, imported_late

    code = vm.frame.code
    assert code is not None
    if node not in vm.imported:
        scope = {name: code.namespace.get(name) for name in ("__name__", "__package__", "__spec__")}
        before = set(scope) | {"__builtins__"}
        try:
            with running("cannot import"):
                import_late(lambda: exec(compile(ast.Module([node], []), code.file, "exec"), scope))
            vm.imported[node] = {name: found for name, found in scope.items() if name not in before}
        except Exception as error:
            vm.imported[node] = {_FAILED_INSIDE: error} if _arose_in_the_project(error.__cause__ or error) else {}
    if _FAILED_INSIDE in vm.imported[node]:
        vm.note("unknown", f"`{ast.unparse(node)[:60]}` fails while it runs code of the project's")
    for name in _modules_named(code.namespace, node):
        late = sys.modules.get(name)
        if type(late) is ModuleType and late in imported_late and vm.table.is_users(late) and not vm.is_skimming:
            _run_module(vm, late)
    module = getattr(node, "module", None)
    home = sys.modules.get(_home_of(code.namespace, node)) if isinstance(node, ast.ImportFrom) else None
    for alias in node.names:
        name = alias.asname or alias.name.partition(".")[0]
        if name not in vm.imported[node]:
            path = f"{module}.{alias.name}" if module else alias.name if alias.asname else name
            value = reference(vm.world.named(path))
        elif home and alias.name in vars(home):
            # Its globals are read anew by each import, and a task may have changed them.
            value = attributes.required(vm, vm.world.adopt(home), alias.name)
        else:
            value = vm.world.adopt(vm.imported[node][name], name)
        variables.assign(vm, name, value)


def _arose_in_the_project(error: BaseException) -> bool:
    """Whether a module of the project's was being run, besides the statement that imports it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if is_users(frame.f_code.co_filename)]
    return len(frames) > 1


def _home_of(namespace: dict[str, Any], node: ast.ImportFrom) -> str:
    package = str(namespace.get("__package__") or "").rsplit(".", max(node.level - 1, 0))[0]
    return ".".join(filter(None, [package if node.level else "", node.module]))


def _modules_named(namespace: dict[str, Any], node: Import) -> list[str]:
    start = f"{_home_of(namespace, node)}." if isinstance(node, ast.ImportFrom) else ""
    paths = [f"{start}{alias.name}".split(".") for alias in node.names]
    return list(dict.fromkeys(".".join(path[: end + 1]) for path in paths for end in range(len(path))))


class _Executed(ast.NodeTransformer):
    """Leaves of each definition only what is evaluated at once. Its name then stands for the loaded object."""

    def __init__(self, vm: Machine, namespace: dict[str, Any]) -> None:
        self._vm, self._namespace = vm, namespace

    def _statements(self, node: Definition) -> list[ast.stmt]:
        parts = [ast.Expr(part) for part in (*self._evaluated(node, node.name), ast.Constant(None))]
        return [ast.fix_missing_locations(ast.copy_location(part, node)) for part in parts]

    visit_FunctionDef = visit_AsyncFunctionDef = visit_ClassDef = _statements

    def _evaluated(self, node: Definition, path: str) -> Iterator[ast.expr]:
        if isinstance(node, ast.ClassDef):
            yield from self._in_class(node, path)
        else:
            yield from filter(None, (*node.args.defaults, *node.args.kw_defaults))
        for decorator in node.decorator_list:
            if self._is_of_a_library(decorator):
                yield from getattr(decorator, "args", ())
                yield from (keyword.value for keyword in getattr(decorator, "keywords", ()))
            else:
                defined = ast.parse(path, mode="eval").body
                yield ast.Call(decorator, [ast.increment_lineno(defined, node.lineno - 1)], [])

    def _in_class(self, node: ast.ClassDef, path: str) -> Iterator[ast.expr]:
        own: set[str] = set()
        for line in node.body:
            if isinstance(line, Definition):
                parts = list(self._evaluated(line, f"{path}.{line.name}"))
            elif isinstance(line, ast.Assign | ast.AnnAssign | ast.Expr | ast.Pass):
                parts = list(filter(None, [getattr(line, "value", None)]))
            else:
                raise NotUnderstood(f"the body of the class `{node.name}` is not understood")
            yield from (_Qualified(own, path).visit(part) for part in parts)
            stored = (each for each in ast.walk(line) if isinstance(each, ast.Name) and type(each.ctx) is ast.Store)
            own |= {line.name} if isinstance(line, Definition) else {each.id for each in stored}

    def _is_of_a_library(self, decorator: ast.expr) -> bool:
        """A name that the module lacks is a built-in, or a property of the class."""
        while isinstance(decorator, ast.Call | ast.Attribute):
            decorator = decorator.func if isinstance(decorator, ast.Call) else decorator.value
        if not isinstance(decorator, ast.Name):
            return False
        root = self._namespace.get(decorator.id, property)
        is_code = isinstance(root, FunctionType | type | ModuleType)
        return is_code and not self._vm.table.wraps_users(root)


class _Qualified(ast.NodeTransformer):
    """Reads the names that a class's body has assigned from the class."""

    def __init__(self, names: set[str], path: str) -> None:
        self._names, self._path = names, path

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self._names or type(node.ctx) is not ast.Load:
            return node
        return ast.increment_lineno(ast.parse(f"{self._path}.{node.id}", mode="eval").body, node.lineno - 1)


def _code_of(vm: Machine, module: ModuleType) -> Code:
    if module not in vm.codes:
        try:
            tree = ast.parse(module.__loader__.get_source(module.__name__) or "")  # type: ignore[union-attr]
        except (AttributeError, ImportError, SyntaxError):
            raise NotUnderstood("its source is missing") from None
        [function] = ast.parse("def module(): pass").body
        assert isinstance(function, ast.FunctionDef)
        function.body += _Executed(vm, vars(module)).visit(tree).body
        vm.codes[module] = Code(function, vars(module), str(module.__file__), frozenset(), True)
    return vm.codes[module]


def _derive_classes(vm: Machine, module: ModuleType) -> None:
    """A base class lists its subclasses, and may be told of each."""
    own = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__]
    for cls in own:
        bases = [base for base in cls.__mro__[1:] if vm.table.is_users(base)]
        if bases:
            changes.change(vm, reference(vm.world.state_of("builtins")), "changes")
        told = [base for base in bases if any(user_method(vm, base, hook) for hook in _SUBCLASS_HOOKS)]
        if told := [*told, *[type(cls)] * vm.table.is_users(type(cls))]:
            vm.fallback(f"defining `{cls.__name__}` runs code of the project's", list(map(vm.world.adopt, told)))


@contextlib.contextmanager
def _only_beside_others(vm: Machine, module: ModuleType) -> Iterator[None]:
    """What cannot be followed here has been run, so it matters only if another task can run beside it."""
    outer, marks, vm.log, vm.marks = vm.log, vm.marks, Log(), vm.marks - {GATHERING}
    try:
        yield
    finally:
        inner, vm.log, vm.marks = vm.log, outer, marks
        notes, inner.notes = inner.notes, {}
        for note, held in notes.items():
            unseen = note._replace(kind="changes unseen") if note.kind == "unknown" else note
            record(inner.notes, unseen, vm.guards, *held)
        outer.absorb(inner, vm.guards)
    # Any of the module's values may come of what it read. A logger depends on what was logged only in form.
    for event in (event for event in inner.events if not event.obj.path.startswith("<shown by")):
        vm.log.risks |= event.source
    sure = [event for event in inner.events if not event.doubt and event.obj.kind in ("live", "variable")]
    # What they held before the import can no longer be seen.
    if changed := dict.fromkeys(event.obj for event in sure if event.kind != "reads"):
        vm.fallback(f"importing `{module.__name__}` changes it", list(map(reference, changed)))
    if changing := next((event.obj for event in sure if event.obj not in changed), None):
        vm.note("unknown", f"importing `{module.__name__}` reads `{changing.name}`, which the program changes")


def _run_module(vm: Machine, module: ModuleType) -> None:

    if any(code is vm.codes.get(module) for code in vm.active):
        return

    def run() -> Value:
        try:
            _derive_classes(vm, module)
            return summaries.run(vm, _code_of(vm, module), {})
        except Exception:
            failed.append(True)
            raise

    failed: list[bool] = []
    with fallback.doubting(vm, f"it may be the first to import `{module.__name__}`"), _only_beside_others(vm, module):
        vm.sometimes(lambda: calls.guarded(vm, run, [NONE]))
    if failed:
        vm.note("changes unseen", f"what importing `{module.__name__}` does is not understood")
