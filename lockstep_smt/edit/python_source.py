"""A Python file as syntax and text together, with edits that leave every other byte alone."""

import ast
import io
import itertools
import os
import re
import tokenize
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

_Placed = ast.expr | ast.stmt | ast.keyword


class Unpatchable(Exception):
    """The message says why no patch can be written."""


class Source:
    def __init__(self, name: str) -> None:
        self.name, self.path = name, Path(os.path.realpath(name))
        try:
            data = self.path.read_bytes()
            self._encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
            text = data.decode(self._encoding)
            self.tree = ast.parse(text)
        except (OSError, SyntaxError, ValueError) as error:
            raise Unpatchable(f"cannot read {name}: {error}") from None
        self._newline = "\r\n" if "\r\n" in text else "\n"
        # With a final line end, the last line needs no care of its own.
        self._unterminated = not text.endswith(("\n", "\r"))
        self._text = text + self._newline * self._unterminated
        self._lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)", self._text)
        self._offsets = [0, *itertools.accumulate(map(len, self._lines))]
        self._edits: list[tuple[int, int, str]] = []
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        self._bindings = Counter(name for node in self.parents for name in _bound_by(node))

    def _offset(self, line: int, column: int) -> int:
        return self._offsets[line - 1] + len(self._lines[line - 1].encode()[:column].decode())

    def start(self, node: _Placed) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: _Placed) -> int:
        return self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def text_of(self, node: _Placed) -> str:
        return self._text[self.start(node) : self.end(node)]

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return node if isinstance(node, ast.stmt) else self.statement_of(self.parents[node])

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        blocks = (value for _, value in ast.iter_fields(self.parents[statement]) if isinstance(value, list))
        return next(block for block in blocks if statement in block)

    def own_nodes(self, node: ast.AST) -> Iterator[ast.AST]:
        """What is inside it, apart from the functions that it defines."""
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
                yield from (child, *self.own_nodes(child))

    def _binding(self, name: str) -> ast.AST | None:
        """The only place in the file that binds the name."""
        return next(node for node in self.parents if name in _bound_by(node)) if self._bindings[name] == 1 else None

    def is_function(self, name: str) -> bool:
        return isinstance(self._binding(name), ast.FunctionDef | ast.AsyncFunctionDef)

    def is_global(self, node: ast.expr) -> bool:
        """Whether it is a name that the module binds before it adds any edge."""
        binding = self._binding(node.id) if isinstance(node, ast.Name) else None
        if binding is None or (statement := self.statement_of(binding)) not in self.tree.body:
            return False
        return "add_edge" not in self._text[: self.start(statement)]

    def imported_name(self, node: ast.expr) -> str | None:
        if not isinstance(node, ast.Name):
            return None
        return binding.name if isinstance(binding := self._binding(node.id), ast.alias) else node.id

    def resolved(self, node: ast.expr) -> ast.expr:
        """The value of a name that is assigned once and never changed through a method or an index."""
        if not isinstance(node, ast.Name) or (binding := self._binding(node.id)) is None:
            return node
        assignment = self.parents[binding]
        uses = (self.parents[use] for use in self.parents if isinstance(use, ast.Name) and use.id == node.id)
        changed = any(
            (isinstance(use, ast.Attribute) and use.attr not in ("items", "keys", "values"))
            or (isinstance(use, ast.Subscript) and getattr(use.value, "id", None) == node.id)
            for use in uses
        )
        if isinstance(assignment, ast.Assign | ast.AnnAssign) and assignment.value and not changed:
            return assignment.value
        return node

    def quote_near(self, call: ast.Call) -> str:
        strings = [node for node in self.parents if isinstance(node, ast.Constant) and isinstance(node.value, str)]
        nearest = min(strings, key=lambda node: abs(node.lineno - (call.end_lineno or 0)), default=None)
        return "'" if nearest and self.text_of(nearest).endswith("'") else '"'

    def replace(self, start: int, end: int, text: str) -> None:
        self._edits.append((start, end, text))

    def _whole_lines(self, start: int, end: int) -> tuple[int, int] | None:
        """The span's lines, if they hold nothing else but a comment."""
        first = max(offset for offset in self._offsets if offset <= start)
        last = min(offset for offset in self._offsets if offset > end)
        alone = not self._text[first:start].strip() and re.fullmatch(r"\s*(#.*\s*)?", self._text[end:last])
        return (first, last) if alone else None

    def drop(self, statement: ast.stmt, keep_place: bool) -> None:
        start, end = self.start(statement), self.end(statement)
        if not keep_place and (lines := self._whole_lines(start, end)):
            self.replace(*lines, "")
        else:
            self.replace(start, end, "pass")

    def drop_link(self, call: ast.Call, method: ast.Attribute) -> None:
        """Take one call out of a chain."""
        dot, end = self._text.rindex(".", 0, self.end(method)), self.end(call)
        gap = self._text[self.end(method.value) : dot]
        if "\\" in gap and not gap.replace("\\", "").strip():
            self.replace(self.end(method.value), end, "")
        else:
            self.replace(*self._whole_lines(dot, end) or (dot, end), "")

    def append(self, statement: ast.stmt, lines: Sequence[str]) -> None:
        indent = self._text[self._offsets[statement.lineno - 1] : self.start(statement)]
        if indent.strip():
            raise Unpatchable(f"{self.name}:{statement.lineno} has several statements on one line")
        place = self._offsets[statement.end_lineno or 0]
        self.replace(place, place, "".join(indent + line + self._newline for line in lines))

    def edited(self) -> bytes:
        pieces, done = [], 0
        for start, end, new in sorted(self._edits, key=lambda edit: edit[:2]):
            if start < done:
                raise Unpatchable(f"the edits to {self.name} overlap")
            pieces += [self._text[done:start], new]
            done = end
        text = "".join(pieces) + self._text[done:]
        return (text.removesuffix(self._newline) if self._unterminated else text).encode(self._encoding)


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
            return [name]
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.alias(name, other):
            return [other or name]
    return []
