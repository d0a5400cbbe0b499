"""What one file's modules, functions and methods do with graphs, as far as its syntax shows."""

import ast
import importlib.util
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lockstep_smt.load.frameworks import FRAMEWORKS, LANGGRAPH, Framework
from lockstep_smt.load.repository.notebooks import source_of
from lockstep_smt.notation.source import name_of, own_nodes, statements_in, tree_of

MAIN = "__main__"
MENTIONS_A_MAKER = re.compile("|".join(rf"\b{name}\b" for row in FRAMEWORKS for name in row.makers).encode())
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_WIRING = ("add_node", "add_edge", "add_conditional_edges", "add_sequence", "set_entry_point")
# What gives a graph back from a graph.
_KEEPING = ("compile", "with_config", "with_retry", *_WIRING, "set_finish_point", "set_conditional_entry_point")


def root_of(value: ast.AST | None) -> ast.AST | None:
    """The `builder` of `await builder.compile().with_config(...)`."""
    while True:
        match value:
            case ast.Await(inner) | ast.IfExp(_, inner):
                value = inner
            case ast.Call(ast.Attribute(inner, name)) if name in _KEEPING:
                value = inner
            case _:
                return value


def last_name(node: ast.AST | None) -> str:
    return name_of(node.value if isinstance(node, ast.Subscript) else node)


@dataclass(eq=False)
class Scope:
    """`path` is empty for the module, and MAIN for what it does as a script."""

    source: "Source"
    path: tuple[str, ...]
    node: ast.AST
    owner: ast.ClassDef | None = None

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """With those of the functions inside a function, which cannot be named."""
        if self.path:
            return list(ast.walk(self.node))
        statements = (each for each in self.node.body if not is_main_guard(each))  # type: ignore[attr-defined]
        return list(own_nodes(ast.Module(list(statements), [])))

    @cached_property
    def own(self) -> list[ast.AST]:
        return list(own_nodes(self.node)) if self.path else self.nodes

    @cached_property
    def calls(self) -> list[ast.Call]:
        return sorted((node for node in self.own if isinstance(node, ast.Call)), key=lambda call: call.lineno)

    @cached_property
    def makers(self) -> list[ast.Call]:
        return [call for call in self.calls if self.source.maker_of(call.func)]

    @cached_property
    def compiles(self) -> list[ast.Call]:
        """Its calls of `compile` that may be LangGraph's."""
        calls = (call for call in self.calls if isinstance(call.func, ast.Attribute) and call.func.attr == "compile")
        others = ("re", "regex", "torch", "model", "self", "super")
        return [call for call in calls if len(call.args) < 2 and last_name(root_of(call)) not in others]

    @cached_property
    def wiring_lines(self) -> frozenset[int]:
        calls = [*self.makers, *(call for call in self.calls if last_name(call.func) in _WIRING)]
        return frozenset(line for call in calls for line in range(call.lineno, (call.end_lineno or call.lineno) + 1))

    @cached_property
    def mentions(self) -> frozenset[str]:
        names = (node for node in self.nodes if isinstance(node, ast.Name | ast.Attribute))
        return frozenset(self.source.original(last_name(node)) for node in names if isinstance(node.ctx, ast.Load))

    @cached_property
    def task_arguments(self) -> list[ast.AST]:
        """What it gives to a graph as nodes, routers or tools, with the local values that those name."""
        calls = [*self.makers, *(call for call in self.calls if last_name(call.func) in _WIRING)]
        given: list[ast.AST] = [part for call in calls for part in (*call.args, *(k.value for k in call.keywords))]
        local: list[tuple[str, ast.AST]] = [(last_name(target), value) for target, value in self.assignments]
        local += [(node.name, node) for node in self.own if isinstance(node, _FUNCTIONS)]
        for part in given if self.path else ():
            names = {last_name(node) for node in ast.walk(part)}
            given += [value for name, value in local if name in names and value not in given]
        return given

    @cached_property
    def tasks(self) -> frozenset[str]:
        """The names that it gives to a graph as nodes or routers."""
        given = (part for call in self.calls if last_name(call.func) in _WIRING for part in call.args)
        return frozenset(self.source.original(last_name(part)) for part in given)

    @cached_property
    def assignments(self) -> list[tuple[ast.expr, ast.expr]]:
        found: list[tuple[ast.expr, ast.expr]] = []
        for node in self.own:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
                found += [(target, node.value) for target in getattr(node, "targets", None) or [node.target]]  # type: ignore[union-attr]
        return sorted(found, key=lambda pair: pair[0].lineno)

    def holders(self, is_graph: Callable[[ast.AST], bool]) -> set[str]:
        """The variables and attributes that come to hold a graph."""
        found: set[str] = set()
        for target, value in self.assignments:
            if (root := root_of(value)) is not None and (is_graph(root) or _text(root) in found):
                found.add(_text(target))
        return found

    def hands_on_a_graph(self) -> bool:
        """Whether it returns or keeps the graph that it builds, rather than only using it."""

        def is_graph(root: ast.AST) -> bool:
            return root in self.makers or any(root_of(call) is root for call in self.compiles)

        held = self.holders(is_graph)
        shared = {name for node in self.own if isinstance(node, ast.Global) for name in node.names}
        if any("." in name or "[" in name or name in shared for name in held):
            return True
        for result in (node.value for node in self.own if isinstance(node, ast.Return | ast.Yield) and node.value):
            parts = [result, *getattr(result, "elts", ()), *getattr(result, "values", ())]
            parts += [part for call in ast.walk(result) if isinstance(call, ast.Call) for part in call.args]
            parts += [node.value for node in ast.walk(result) if isinstance(node, ast.keyword)]
            if any((root := root_of(part)) and (is_graph(root) or _text(root) in held) for part in parts):
                return True
        return False

    def runs_a_graph(self) -> bool:
        """Whether it starts what a call gave to one of its variables, and returns something else."""
        made = {last_name(target) for target, value in self.assignments if isinstance(root_of(value), ast.Call)}
        made -= {last_name(root_of(node.value)) for node in self.own if isinstance(node, ast.Return)}
        starts = (
            call.func for call in self.calls if last_name(call.func) in ("invoke", "ainvoke", "stream", "astream")
        )
        return any(last_name(getattr(start, "value", None)) in made for start in starts)

    def last_graphs(self) -> list[ast.Call]:
        """The calls that finish a graph which is no node of another."""
        ends = [*self.compiles, *(c for c in self.makers if last_name(c.func) in LANGGRAPH.makers[1:])]
        named = {id(value): last_name(target) for target, value in self.assignments}
        inside = {id(part) for call in self.calls if last_name(call.func) in _WIRING for part in call.args}
        free = (call for call in ends if id(call) not in inside and named.get(id(call)) not in self.tasks)
        return sorted(free, key=lambda call: call.lineno)


def _text(node: ast.AST) -> str:
    return ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) else ""


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) in (f"__name__ == '{MAIN}'", f"'{MAIN}' == __name__")


@dataclass(eq=False)
class Source:
    tree: ast.Module
    _imports: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, file: str | Path) -> "Source":
        """Raises SyntaxError."""
        return cls(tree_of(str(file), importlib.util.decode_source(source_of(file))))

    def __post_init__(self) -> None:
        for node in statements_in(self.tree):
            if isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                self._imports |= {a.asname or a.name: f"{module}.{a.name}" for a in node.names if a.name != "*"}
                self._imports |= {f"*{module}": module for alias in node.names if alias.name == "*"}
            elif isinstance(node, ast.Import):
                self._imports |= {
                    a.asname or a.name.split(".")[0]: a.name if a.asname else a.name.split(".")[0] for a in node.names
                }

    def original(self, name: str) -> str:
        """What an imported name is called where it comes from."""
        return self._imports.get(name, name).rpartition(".")[2]

    def imported(self, name: str) -> str | None:
        return self._imports.get(name)

    def imports(self, name: str) -> bool:
        return any(path.rpartition(".")[2] == name for path in self._imports.values())

    def maker_of(self, callee: ast.AST) -> Framework | None:
        """The framework, if calling or subclassing this makes one of its graphs."""
        callee = callee.value if isinstance(callee, ast.Subscript) else callee
        first, _, rest = _text(callee).partition(".")
        starred = [f"{module}.{first}" for name, module in self._imports.items() if name.startswith("*")]
        for path in [".".join(filter(None, (self._imports[first], rest)))] if first in self._imports else starred:
            name = path.rpartition(".")[2]
            for row in FRAMEWORKS:
                # A project may hand LangGraph's class on through a module of its own.
                if name in row.makers and (name == "StateGraph" or path.startswith(row.homes or f"{row.package}.")):
                    return row
        return None

    @cached_property
    def scopes(self) -> list[Scope]:
        guards = (Scope(self, (MAIN,), node) for node in self.tree.body if is_main_guard(node))
        return [Scope(self, (), self.tree), *self._functions(self.tree, (), None), *guards]

    def _functions(self, node: ast.AST, path: tuple[str, ...], owner: ast.ClassDef | None) -> Iterator[Scope]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, _FUNCTIONS):
                yield Scope(self, (*path, child.name), child, owner)
            elif isinstance(child, ast.ClassDef):
                yield from self._functions(child, (*path, child.name), child)
            elif isinstance(child, ast.stmt | ast.excepthandler) and not is_main_guard(child):
                yield from self._functions(child, path, owner)

    def scope_named(self, name: str) -> Scope | None:
        return next((scope for scope in reversed(self.scopes) if scope.name == name), None)
