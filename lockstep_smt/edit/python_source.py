"""A Python file as a libcst tree, with edits that leave every other byte alone."""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import libcst as cst
from libcst import metadata

from lockstep_smt.edit.python_files import Unpatchable
from lockstep_smt.load.repository.projects import is_users

Statement = cst.BaseSmallStatement | cst.BaseCompoundStatement
N = TypeVar("N", bound=cst.CSTNode)


def walk(node: cst.CSTNode, skip: tuple[type, ...] = ()) -> Iterator[cst.CSTNode]:
    yield node
    for child in node.children:
        if not isinstance(child, skip):
            yield from walk(child, skip)


def statements_in(node: Any) -> list[Statement]:
    """Those of a block or a line, whether or not they share lines."""
    return [node] if isinstance(node, Statement) else [part for child in node.body for part in statements_in(child)]


class Source(cst.CSTTransformer):
    """Questions and edits both name nodes of the original tree. `edited` applies all the edits in one pass."""

    def __init__(self, name: str) -> None:
        self.name, self.path = name, Path(os.path.realpath(name))
        if not is_users(os.path.abspath(name)):
            raise Unpatchable(f"{name} is not the project's own code")
        try:
            wrapper = metadata.MetadataWrapper(cst.parse_module(data := self.path.read_bytes()))
        except (OSError, SyntaxError, ValueError, cst.ParserSyntaxError) as error:
            raise Unpatchable(f"cannot read {name}: {error}") from None
        self.tree = wrapper.module
        if self.tree.bytes != data:
            raise Unpatchable(f"editing {name} would change the layout of other lines")
        self.parents = wrapper.resolve(metadata.ParentNodeProvider)
        self.ranges = wrapper.resolve(metadata.PositionProvider)
        self.dropped: set[Statement] = set()
        self._edits: dict[cst.CSTNode, list[Callable[[Any], cst.CSTNode]]] = defaultdict(list)
        self._appended: dict[cst.CSTNode, list[cst.BaseStatement]] = defaultdict(list)
        self._prepended: dict[cst.CSTNode, list[cst.BaseStatement]] = defaultdict(list)
        self._imports: set[str] = set()
        self._scopes = wrapper.resolve(metadata.ScopeProvider)
        found = defaultdict(list)
        for scope in filter(None, set(self._scopes.values())):
            for binding in scope.assignments:
                if isinstance(binding, metadata.Assignment):
                    found[binding.name].append(binding)
        # Only a name that is bound once in the file means the same wherever it is written.
        self._bindings = {name: bindings[0] for name, bindings in found.items() if len(bindings) == 1}

    def text_of(self, node: cst.BaseExpression) -> str:
        return self.tree.code_for_node(node.with_changes(lpar=(), rpar=()))

    def statement_of(self, node: cst.CSTNode) -> Statement:
        return node if isinstance(node, Statement) else self.statement_of(self.parents[node])

    def _line_of(self, statement: Statement) -> cst.CSTNode:
        return line if isinstance(line := self.parents[statement], cst.SimpleStatementLine) else statement

    def block_of(self, statement: Statement) -> cst.CSTNode:
        return self.parents[self._line_of(statement)]

    def _binding(self, node: cst.CSTNode) -> metadata.Assignment | None:
        return self._bindings.get(node.value) if isinstance(node, cst.Name) else None

    def bindings_of(self, name: cst.Name) -> list[metadata.Assignment]:
        scope = self._scopes.get(name)
        return [each for each in (scope[name.value] if scope else ()) if isinstance(each, metadata.Assignment)]

    def definition_of(self, node: cst.CSTNode) -> cst.CSTNode | None:
        return binding.node if (binding := self._binding(node)) else None

    def assigned_in(self, function: cst.FunctionDef, node: cst.BaseExpression) -> cst.BaseExpression:
        """What a local name that is assigned once stands for, even if that object is then changed."""
        bindings = self.bindings_of(node) if isinstance(node, cst.Name) else []
        if len(bindings) == 1 and isinstance(target := self.parents[bindings[0].node], cst.AssignTarget):
            assignment = cst.ensure_type(self.parents[target], cst.Assign)
            return assignment.value if assignment in statements_in(function.body) else node
        return node

    def starting_at(self, line: int, kind: type[N]) -> N | None:
        return next((n for n, span in self.ranges.items() if isinstance(n, kind) and span.start.line == line), None)

    def calls_to(self, name: str) -> list[cst.Call]:
        calls = (node for node in self.ranges if isinstance(node, cst.Call))
        return [call for call in calls if self.text_of(getattr(call.func, "attr", call.func)) == name]

    def unused(self, name: str) -> str:
        taken = {node.value for node in self.ranges if isinstance(node, cst.Name)}
        return next(new for n in itertools.count(1) if (new := name if n == 1 else f"{name}_{n}") not in taken)

    def is_function(self, node: cst.CSTNode) -> bool:
        return (binding := self._binding(node)) is not None and isinstance(binding.node, cst.FunctionDef)

    def global_line(self, node: cst.CSTNode) -> int | None:
        """Where a statement at the top level of the module binds the name."""
        if (binding := self._binding(node)) and self.block_of(self.statement_of(binding.node)) is self.tree:
            return self.ranges[binding.node].start.line
        return None

    def imported_name(self, node: cst.Name) -> str:
        if isinstance(binding := self._binding(node), metadata.ImportAssignment):
            for qualified in binding.get_qualified_names_for(node.value):
                return qualified.name.rpartition(".")[2]
        return node.value

    def resolved(self, node: cst.BaseExpression) -> cst.BaseExpression:
        """The value of a name that is assigned once and never changed through a method or an index."""
        if (binding := self._binding(node)) is None:
            return node
        for use in (self.parents[access.node] for access in binding.references):
            is_method = isinstance(use, cst.Attribute) and use.attr.value not in ("items", "keys", "values")
            if is_method or isinstance(use, cst.Subscript):
                return node
        holder = self.parents[binding.node]
        holder = self.parents[holder] if isinstance(holder, cst.AssignTarget) else holder
        return holder.value if isinstance(holder, cst.Assign | cst.AnnAssign) and holder.value else node

    def quote_near(self, call: cst.CSTNode) -> str:
        line = self.ranges[call].end.line
        strings = (node for node in self.ranges if isinstance(node, cst.SimpleString))
        nearest = min(strings, key=lambda node: abs(self.ranges[node].start.line - line), default=None)
        return nearest.quote[0] if nearest else '"'

    def edit(self, node: cst.CSTNode, change: Callable[[Any], cst.CSTNode]) -> None:
        """`change` is given the node with the edits inside it already made."""
        self._edits[node].append(change)

    def replace(self, node: cst.CSTNode, new: cst.CSTNode) -> None:
        self.edit(node, lambda _: new)

    def spelt(self, text: str, near: cst.CSTNode) -> str:
        return f"{(quote := self.quote_near(near))}{text}{quote}" if text.isidentifier() else ascii(text)

    def _outermost(self, node: cst.CSTNode) -> cst.CSTNode:
        return node if self.parents[node] is self.tree else self._outermost(self.parents[node])

    def imported(self, module: str, name: str, user: cst.CSTNode) -> str:
        """The name, which is imported above its `user` if the file does not do so yet."""
        top, line = self._outermost(user), f"from {module} import {name}"
        binding = self._bindings.get(name)
        if isinstance(binding, metadata.ImportAssignment) and self.global_line(cst.Name(name)):
            return name
        if (alias := self.unused(name)) != name:
            line += f" as {alias}"
        if line not in self._imports:
            self._imports.add(line)
            above = self.tree.body[: self.tree.body.index(top)]
            imports = [each for each in above if isinstance(statements_in(each)[0], cst.Import | cst.ImportFrom)]
            (self._appended[imports[-1]] if imports else self._prepended[top]).append(cst.parse_statement(line))
        return alias

    def define_before(self, user: cst.CSTNode, text: str) -> None:
        top, gap = self._outermost(user), [cst.EmptyLine(), cst.EmptyLine()]
        self._prepended[top].append(cst.parse_statement(text).with_changes(leading_lines=gap))

    def begin_with(self, function: cst.FunctionDef, line: str) -> None:
        if not isinstance(function.body, cst.IndentedBlock):
            raise Unpatchable(f"`{function.name.value}` is written on one line")
        has_docstring = function.get_docstring() is not None
        (self._appended if has_docstring else self._prepended)[function.body.body[0]].append(cst.parse_statement(line))

    def drop_link(self, call: cst.Call) -> None:
        """Take one call out of a chain."""
        if isinstance(following := self.parents[call], cst.Attribute) and not call.rpar:
            self.edit(
                following, lambda new: new.with_changes(value=new.value.func.value, dot=_moved(new.dot, new.value))
            )
        else:
            self.edit(call, _receiver)

    def append(self, statement: Statement, lines: Sequence[str]) -> None:
        if isinstance(self.block_of(statement), cst.SimpleStatementSuite):
            raise Unpatchable(f"{self.name}:{self.ranges[statement].start.line} has several statements on one line")
        self._appended[self._line_of(statement)] += map(cst.parse_statement, lines)

    def edited(self) -> bytes:
        return self.tree.visit(self).bytes

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        for change in self._edits.get(original_node, ()):
            updated_node = change(updated_node)
        if original_node in self.dropped and isinstance(original_node, cst.BaseSmallStatement):
            return cst.Pass(semicolon=updated_node.semicolon)  # It stays only on a line shared with others.
        if not isinstance(original_node, cst.Module | cst.IndentedBlock):
            return updated_node
        # The comments and blank lines above a dropped statement pass to whatever comes next.
        body: list[cst.BaseStatement] = []
        above: list[cst.EmptyLine] = []
        for old, new in zip(original_node.body, updated_node.body, strict=True):
            body += self._prepended.get(old, ())
            above += new.leading_lines
            kept = [] if self.dropped.issuperset(statements_in(old)) else [new]
            for line in (*kept, *self._appended.get(old, ())):
                body.append(line.with_changes(leading_lines=above))
                above = []
        return updated_node.with_changes(body=body, footer=[*above, *updated_node.footer])


def _receiver(link: Any) -> Any:
    inner, closing = link.func.value, [*(_moved(first, link) for first in link.rpar[:1]), *link.rpar[1:]]
    return inner.with_changes(lpar=[*link.lpar, *inner.lpar], rpar=[*inner.rpar, *closing])


def _moved(token: Any, link: Any) -> Any:
    """The dot or bracket after a dropped link, with the line break and comments that came before the link."""
    before, after = link.func.dot.whitespace_before, token.whitespace_before
    if not isinstance(before, cst.ParenthesizedWhitespace):
        return token
    if isinstance(after, cst.ParenthesizedWhitespace):
        before = after.with_changes(first_line=before.first_line, empty_lines=[*before.empty_lines, *after.empty_lines])
    return token.with_changes(whitespace_before=before)
