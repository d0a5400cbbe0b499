"""Where in users' files the parts of a graph are declared."""

import ast
import functools
import linecache
import sys
from dataclasses import replace
from types import CodeType, FrameType

from lockstep_smt.load.repository.projects import shown_path
from lockstep_smt.model.graph import Location
from lockstep_smt.notation.source import statements_in, syntax_tree
from lockstep_smt.support.signatures import annotations_of

_LIBRARIES = ("langgraph", "langchain", "deepagents", "lockstep_smt", "typing", "typing_extensions", "functools")
_positions: dict[int, tuple[CodeType, list[tuple[int | None, ...]]]] = {}


def _is_a_librarys(module: str) -> bool:
    package = module.partition(".")[0]
    return package in _LIBRARIES or package in ("langchain_core", "langgraph_supervisor", "langgraph_swarm")


def caller() -> Location | None:
    """The call in progress in the nearest frame that is neither a framework's nor ours."""
    frame: FrameType | None = sys._getframe()
    while frame and _is_a_librarys(str(frame.f_globals.get("__name__"))):
        frame = frame.f_back
    if frame is None:
        return None
    # A module that adds thousands of edges would otherwise scan its code once for each. Hashing code scans it too.
    if id(code := frame.f_code) not in _positions:
        _positions[id(code)] = code, list(code.co_positions())
    line, _, offset, _ = _positions[id(code)][1][frame.f_lasti // 2]
    return _location(frame.f_code.co_filename, line or frame.f_lineno, offset or 0)


def field_location(schema: type, name: str) -> Location | None:
    """Where the schema, or a class of the user's that it inherits from, declares the field."""
    module = sys.modules.get(schema.__module__)
    file = getattr(module, "__file__", None)
    if file is None or _is_a_librarys(schema.__module__):
        return None
    definitions = _definitions(syntax_tree(file), schema)
    for node in (fields[name] for fields in map(_fields, definitions) if name in fields):
        return _location(file, node.lineno, node.col_offset)
    for base in _bases(schema, definitions):
        if name in annotations_of(base) and (found := field_location(base, name)):
            return found
    return _location(file, definitions[0].lineno, definitions[0].col_offset) if definitions else None


def shown(location: Location | None) -> Location | None:
    """Kept apart from finding it, since the current folder can be another while the graph is built."""
    return location and replace(location, file=shown_path(location.file))


@functools.lru_cache(maxsize=16)
def _definitions(tree: ast.Module, schema: type) -> list[ast.ClassDef | ast.Call]:
    """A name can be defined twice in a file, so the one whose annotations the class has is taken."""
    named = [node for node in statements_in(tree) if isinstance(node, ast.ClassDef) and node.name == schema.__name__]
    is_latest = getattr(sys.modules.get(schema.__module__), schema.__name__, schema) is schema

    def distance(node: ast.ClassDef) -> tuple[int, int]:
        return len(_fields(node).keys() ^ annotations_of(schema)), -node.lineno if is_latest else node.lineno

    found: list[ast.ClassDef | ast.Call] = [min(named, key=distance)] if named else []
    for node in () if named else ast.walk(tree):
        match node:
            case ast.Call(_, [ast.Constant(name), ast.Dict(), *_]) if name == schema.__name__:
                found.append(node)
    return found


@functools.lru_cache(maxsize=16)
def _fields(definition: ast.ClassDef | ast.Call) -> dict[object, ast.expr]:
    if isinstance(definition, ast.ClassDef):
        targets = (line.target for line in definition.body[::-1] if isinstance(line, ast.AnnAssign))
        return {ast.unparse(target): target for target in targets}
    return {key.value: key for key in getattr(definition.args[1], "keys", ()) if isinstance(key, ast.Constant)}


def _bases(schema: type, definitions: list[ast.ClassDef | ast.Call]) -> list[type]:
    """Before Python 3.12 a TypedDict forgets its bases, so they are looked up by the names in its source."""
    names = vars(sys.modules[schema.__module__])
    written = [names.get(ast.unparse(base)) for node in definitions for base in getattr(node, "bases", ())]
    bases = [*schema.__bases__, *vars(schema).get("__orig_bases__", ()), *written]
    return [base for base in bases if isinstance(base, type) and base.__qualname__ != schema.__qualname__]


def _location(file: str, line: int, offset: int) -> Location:
    """Python counts columns in bytes, and editors in characters."""
    before = linecache.getline(file, line).encode()[:offset].decode(errors="ignore")
    return Location(file, line, len(before) + 1)
