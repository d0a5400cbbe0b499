"""Whether a program relies on where the items of a list channel are, so that sorting it would be bad advice."""

import ast
import contextlib
import re
import tokenize

from lockstep_smt.flow.scopes import files_of
from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.model.graph import Graph

# A model reads a conversation in order, which no line of the program shows.
_SEQUENCES = re.compile(r"(^|_)(messages?|msgs|history|chat|conversation|dialog(ue)?|transcript|stack|queue)($|_)")


def is_a_sequence(graph: Graph, channel: str) -> bool:
    if _SEQUENCES.search(channel.lower()):
        return True
    for file in filter(is_users, files_of(graph)):
        with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError), tokenize.open(file) as source:
            if _used_by_position(ast.parse(source.read()), channel):
                return True
    return False


def _used_by_position(tree: ast.AST, channel: str) -> bool:
    aliases: set[str] = set()

    def is_it(node: ast.AST) -> bool:
        match node:
            case ast.Subscript(slice=ast.Constant(name)) | ast.Attribute(attr=name):
                return name == channel
            case ast.Call(ast.Attribute(attr="get"), [ast.Constant(name), *_]):
                return name == channel
            case ast.Call(ast.Name("list" | "tuple"), [inner]) | ast.BoolOp(values=[inner, *_]):
                return is_it(inner)
        return isinstance(node, ast.Name) and node.id in aliases

    def by_position(node: ast.AST) -> bool:
        match node:
            case ast.Subscript(value) | ast.Attribute(value, "pop" | "index"):
                return is_it(value)
            case ast.Assign([ast.Tuple() | ast.List()], value):
                return is_it(value)
            case ast.Call(ast.Name("zip" | "reversed"), arguments):
                return any(map(is_it, arguments))
        return False

    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value and is_it(
                value
            ):
                aliases.add(name)
    return any(map(by_position, ast.walk(tree)))
