"""The syntax trees of files and of loaded functions. Each text is parsed once, and no caller changes its tree."""

import ast
import copy
import functools
import itertools
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_texts: dict[str, tuple[list[str], str]] = {}
_found: dict[tuple[str, CodeType], FunctionNode] = {}


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


@functools.lru_cache(maxsize=4096)
def tree_of(file: str, text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text, file)


def syntax_tree(file: str) -> ast.Module:
    """Empty if the file is not Python."""
    linecache.checkcache(file)
    try:
        return tree_of(file, _text_of(file))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _text_of(file: str, namespace: dict[str, Any] | None = None) -> str:
    """The same object while the file is unchanged, so that a cache need not hash or compare it again."""
    lines = linecache.getlines(file, namespace)
    if file not in _texts or _texts[file][0] is not lines:
        _texts[file] = lines, "".join(lines)
    return _texts[file][1]


@functools.lru_cache(maxsize=256)
def _parsed(file: str, text: str) -> tuple[dict[int, list[FunctionNode]], dict[int, list[CodeType]]]:
    """A file's functions and their compiled code, by first line."""
    tree = tree_of(file, text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = compile(text, file, "exec", dont_inherit=True, flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    nodes: dict[int, list[FunctionNode]] = {}
    codes: dict[int, list[CodeType]] = {}
    for node in ast.walk(tree) if "lambda" in text else statements_in(tree):
        if isinstance(node, FunctionNode):
            nodes.setdefault(first_line(node), []).append(node)
    for code in _codes(module):
        codes.setdefault(code.co_firstlineno, []).append(code)
    return nodes, codes


def _behaviour(code: CodeType) -> tuple[object, ...]:
    constants = tuple(_behaviour(c) if isinstance(c, CodeType) else (type(c), c) for c in code.co_consts)
    signature = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_varnames)
    return code.co_code, constants, code.co_names, code.co_freevars, signature, tuple(code.co_positions())


def definition(function: FunctionType) -> FunctionNode | None:
    """None if the source is missing, or compiles to other code than is running, as after an edit since import."""
    code = function.__code__
    key = (code.co_filename, code)
    if key not in _found:
        for _ in range(2):
            if (node := _locate(code, _text_of(code.co_filename, function.__globals__))) is not None:
                _found[key] = _mangled(node, code)
                break
            linecache.checkcache(code.co_filename)
    return _found.get(key)


def parse_ahead(function: object) -> None:
    """So that the children which check the reducers of one file do not each parse it."""
    if isinstance(function, FunctionType):
        definition(function)


def _mangled(function: FunctionNode, code: CodeType) -> FunctionNode:
    """Inside a class Python renames `__x` to `_Class__x`, so the tree must use the names that the code does."""
    parts = code.co_qualname.split(".")
    owners = [part for part, following in itertools.pairwise(parts) if "<locals>" not in (part, following)]
    prefix = f"_{owners[-1].lstrip('_')}" if owners and owners[-1].strip("_") else ""
    if not prefix or not any(name.startswith(f"{prefix}__") for each in _codes(code) for name in _names(each)):
        return function
    for node in ast.walk(function := copy.deepcopy(function)):
        for field in (
            ("id", "attr") if isinstance(node, ast.Name | ast.Attribute) else ("arg",) * isinstance(node, ast.arg)
        ):
            name = getattr(node, field, "")
            if name.startswith("__") and not name.endswith("__"):
                setattr(node, field, prefix + name)
    return function


def _names(code: CodeType) -> tuple[str, ...]:
    return (*code.co_names, *code.co_varnames, *code.co_freevars, *code.co_cellvars)


def _locate(code: CodeType, text: str) -> FunctionNode | None:
    try:
        nodes, codes = _parsed(code.co_filename, text)
    except (SyntaxError, ValueError):
        return None
    if not any(other == code or _behaviour(other) == _behaviour(code) for other in codes.get(code.co_firstlineno, ())):
        return None
    named = [n for n in nodes.get(code.co_firstlineno, ()) if getattr(n, "name", "<lambda>") == code.co_name]
    if len(named) < 2:
        return next(iter(named), None)
    # Several lambdas start on this line: take the innermost whose body holds all of the code's instructions.
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if a and b and d and c is not None]
    holding = [
        node
        for node in named
        if isinstance(node, ast.Lambda)
        and spans
        and all(
            (node.body.lineno, node.body.col_offset) <= start
            and end <= (node.body.end_lineno, node.body.end_col_offset)
            for start, end in spans
        )
    ]
    return max(holding, key=lambda node: node.col_offset, default=None)


def statements_in(node: ast.AST) -> Iterator[ast.AST]:
    """At any depth. Expressions are most of a tree, and hold no statement."""
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        for child in getattr(node, field, ()):
            yield child
            yield from statements_in(child)


@functools.lru_cache(maxsize=1 << 14)
def own_nodes(node: ast.AST, into_comprehensions: bool = True) -> tuple[ast.AST, ...]:
    """The nodes of a function's body, without the bodies of functions and classes inside it."""
    found: list[ast.AST] = []
    _add_children(node, _SCOPES if into_comprehensions else (*_SCOPES, *_COMPREHENSIONS), found)
    return tuple(found)


def all_nodes(node: ast.AST) -> list[ast.AST]:
    found = [node]
    _add_children(node, (), found)
    return found


def _add_children(parent: ast.AST, closed: tuple[type, ...], found: list[ast.AST]) -> None:
    """`ast.iter_child_nodes` is too slow for a module with thousands of statements."""
    for field in parent._fields:
        held = getattr(parent, field, None)
        for child in held if type(held) is list else (held,):
            if isinstance(child, ast.AST):
                found.append(child)
                if child._fields and not isinstance(child, closed):
                    _add_children(child, closed, found)


@functools.cache
def local_names(function: FunctionNode) -> tuple[str, ...]:
    names: dict[str, None] = {}
    foreign: set[str] = set()
    for node in own_nodes(function, into_comprehensions=False):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
                names[name] = None
            case ast.alias(name, alias):
                names[alias or name.partition(".")[0]] = None
            case ast.Nonlocal(declared) | ast.Global(declared):
                foreign.update(declared)
            case ast.MatchMapping(rest=str(name)):
                names[name] = None
            case _ if isinstance(getattr(node, "name", None), str):
                names[node.name] = None  # type: ignore[attr-defined]
    names.update({node.target.id: None for node in own_nodes(function) if isinstance(node, ast.NamedExpr)})
    return tuple(name for name in names if name not in foreign)


@functools.cache
def is_generator(function: FunctionNode) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(function))


def statements_around(file: str, line: int) -> list[ast.stmt]:
    """The statements that span the line, outermost first."""
    statements = (node for node in statements_in(syntax_tree(file)) if isinstance(node, ast.stmt))
    return [node for node in statements if node.lineno <= line <= (node.end_lineno or node.lineno)]


def name_of(node: ast.AST | None) -> str:
    """That of a variable or an attribute, and otherwise empty."""
    return getattr(node, "attr", None) or getattr(node, "id", "")


def first_line(node: ast.AST) -> int:
    """As a code object counts it: that of the first decorator."""
    return min(getattr(each, "lineno", 1) for each in (node, *getattr(node, "decorator_list", ())))
