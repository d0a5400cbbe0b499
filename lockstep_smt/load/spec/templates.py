"""Partly known values as Python-like text. The text is walked as a syntax tree and never evaluated."""

import ast
import contextlib
from collections.abc import Mapping
from enum import Enum
from typing import Any

from lockstep_smt.load.spec.conditions import syntax_tree
from lockstep_smt.load.spec.widening import nameable
from lockstep_smt.model.templates import Hole, WriteBack
from lockstep_smt.model.types import ANY, FLOAT, INT, DictOf, Type
from lockstep_smt.model.values import to_source
from lockstep_smt.notation.annotations import from_annotation, parse_type
from lockstep_smt.notation.literals import from_source
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.misfits import Misfit, describe


class Templates:
    """Reads and spells the writes to one channel. Classes come from its `types`, and other types from `names`."""

    def __init__(self, types: list[Type], names: Mapping[str, Any]) -> None:
        self._types, self._names = types, names

    def parse(self, text: str) -> Any:
        match tree := syntax_tree(text):
            case ast.Name("held"):
                return WriteBack()
            case ast.BinOp(ast.Name("held"), ast.Add() | ast.BitOr(), extra):
                return WriteBack(self._template(extra))
        return self._template(tree)

    def _template(self, node: ast.expr) -> Any:
        match node:
            case ast.Call(ast.Name("unknown"), arguments, keywords):
                return self._hole(arguments, keywords)
            case ast.List(parts):
                return [self._template(part) for part in parts]
            case ast.Tuple(parts):
                return tuple(self._template(part) for part in parts)
            case ast.Dict(keys, parts):
                return {self._key(key): self._template(part) for key, part in zip(keys, parts, strict=True)}
            case ast.Name("held"):
                raise Misfit("'held' can only start a value: held, held + [...] or held | {...}")
            case ast.Name(name):
                raise Misfit(f"{describe(name)} is not a value; put text in quotes, or write unknown()")
        return from_source(ast.unparse(node), self._types)

    def _key(self, node: ast.expr | None) -> Any:
        with contextlib.suppress(Misfit, TypeError):
            if node is not None:
                hash(key := from_source(ast.unparse(node), self._types))
                return key
        raise Misfit("the keys of a dict must be constants; for others write unknown(dict[str, int])")

    def _hole(self, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Hole:
        try:
            type_ = parse_type(ast.unparse(arguments[0]), self._names) if arguments else ANY
        except InputError as error:
            raise Misfit(str(error)) from None
        match arguments[1:], keywords:
            case [], []:
                return Hole(type_)
            case [], [ast.keyword("nonnegative", ast.Constant(bool(flag)))] if type_ in (INT, FLOAT, ANY):
                return Hole(type_, flag)
        raise Misfit("expected unknown(), unknown(type) or unknown(int, nonnegative=True)")

    def spell(self, template: Any) -> str:
        """A part that could not be read back becomes a hole, which allows for it and more."""
        if isinstance(template, WriteBack):
            extra = template.extra
            merged = isinstance(extra, dict) or (isinstance(extra, Hole) and isinstance(extra.type, DictOf))
            return "held" if extra is None else f"held {'|' if merged else '+'} {self.spell(extra)}"
        if isinstance(template, Hole):
            type_ = nameable(template.type, self._names)
            signed = template.nonnegative and type_ in (INT, FLOAT, ANY)
            return f"unknown({', '.join([str(type_)] * (type_ != ANY) + ['nonnegative=True'] * signed)})"
        if type(template) is list:
            return f"[{', '.join(map(self.spell, template))}]"
        if type(template) is tuple:
            return f"({', '.join(map(self.spell, template))}{',' * (len(template) == 1)})"
        if type(template) is dict and None not in (keys := [self._literal(key) for key in template]):
            pairs = zip(keys, template.values(), strict=True)
            return "{" + ", ".join(f"{key}: {self.spell(part)}" for key, part in pairs) + "}"
        return self._literal(template) or self.spell(Hole(from_annotation(type(template))))

    def _literal(self, value: Any) -> str | None:
        with contextlib.suppress(Misfit):
            if from_source(text := to_source(value), self._types) == value:
                return text
        return self._literal(value.value) if isinstance(value, Enum) and value == value.value else None
