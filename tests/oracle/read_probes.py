"""Rewrite a program so that it reports what it reads. Where a read is in doubt, none is reported."""

import ast
import copy
import json
import types
from collections import deque
from pathlib import Path

from langgraph.store.memory import InMemoryStore

from tests.oracle.shared_objects import FILES, WHOLE

PROBES = "__probes__"

_CONTAINERS = (list, dict, set, deque, tuple, frozenset)
_READ_ARGUMENTS = (len, sorted, sum, min, max, any, all, list, tuple, set, frozenset, dict, bool, copy.copy)
_READ_DEEPLY = (str, repr, json.dumps, copy.deepcopy)
_READ_BY_KEY = ("get", "pop", "setdefault")
_READ_ALL = ("items", "keys", "values", "copy", "index", "count", "popleft", "popitem", "most_common", "pop")


def with_probes(source, filename):
    tree = ast.parse(source)
    rebound = {name for node in ast.walk(tree) if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    return compile(ast.fix_missing_locations(_Rewriter(rebound).visit(tree)), filename, "exec", dont_inherit=True)


def _probe(name, value, *rest):
    """A call of `Probes.name`, which gives back `value`. It stays on the line where `value` starts."""
    function = ast.Attribute(ast.Name(PROBES, ast.Load()), name, ast.Load())
    call = ast.Call(function, [value, ast.Constant(value.lineno), *rest], [])
    call.lineno = call.end_lineno = value.lineno
    call.col_offset = call.end_col_offset = value.col_offset
    return call


class _Rewriter(ast.NodeTransformer):
    def __init__(self, rebound):
        self._rebound = rebound

    def visit_arg(self, node):
        return node

    def visit_AnnAssign(self, node):
        node.value = node.value and self.visit(node.value)
        return node

    def visit_match_case(self, node):
        node.body = [self.visit(statement) for statement in node.body]
        return node

    def visit_Name(self, node):
        read = isinstance(node.ctx, ast.Load) and node.id in self._rebound
        return _probe("variable", node, ast.Constant(node.id)) if read else node

    def visit_Attribute(self, node):
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = _probe("attribute", node.value, ast.Constant(node.attr))
        return node

    def visit_Subscript(self, node):
        self.generic_visit(node)
        return _probe("item", node.value, node.slice) if isinstance(node.ctx, ast.Load) else node

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        target = node.target
        if isinstance(target, ast.Attribute):
            target.value = _probe("attribute", target.value, ast.Constant(target.attr))
        elif isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Constant | ast.Name):
            target.value = _probe("part", target.value, target.slice)
        elif isinstance(target, ast.Name) and target.id in self._rebound:
            name = ast.copy_location(ast.Name(target.id, ast.Load()), target)
            return [ast.copy_location(ast.Expr(self.visit(name)), target), node]
        return node

    def visit_Call(self, node):
        self.generic_visit(node)
        node.func = _probe("callee", node.func)
        return node

    def visit_Compare(self, node):
        self.generic_visit(node)
        if isinstance(node.ops[-1], ast.In | ast.NotIn):
            node.comparators[-1] = _probe("whole", node.comparators[-1])
        return node

    def visit_FormattedValue(self, node):
        node.value = _probe("deep", self.visit(node.value))
        return node

    def visit_Dict(self, node):
        self.generic_visit(node)
        pairs = zip(node.keys, node.values, strict=True)
        node.values = [value if key else _probe("whole", value) for key, value in pairs]
        return node

    def _reading(*fields):
        def visit(self, node):
            self.generic_visit(node)
            for field in fields if isinstance(getattr(node, "ctx", ast.Load()), ast.Load) else ():
                setattr(node, field, _probe("whole", getattr(node, field)))
            return node

        return visit

    visit_For = visit_comprehension = _reading("iter")
    visit_If = visit_IfExp = _reading("test")
    visit_Starred = visit_YieldFrom = _reading("value")
    visit_BinOp = _reading("left", "right")


class Probes:
    """Calls `read(thing, part, line)` and `read_variable(name, value, line)` for the rewritten program."""

    def __init__(self, read, read_variable):
        self._read, self._read_variable = read, read_variable

    def variable(self, value, line, name):
        self._read_variable(name, value, line)
        return value

    def attribute(self, thing, line, name):
        if not isinstance(thing, _CONTAINERS):
            owners = thing.__mro__ if isinstance(thing, type) else (thing, *type(thing).__mro__)
            self._read(next((owner for owner in owners if name in getattr(owner, "__dict__", ())), thing), name, line)
        return thing

    def part(self, thing, line, key):
        if isinstance(thing, dict):
            self._read(thing, key, line)
        elif isinstance(thing, _CONTAINERS):
            self._read(thing, WHOLE, line)
        return thing

    def item(self, thing, line, key):
        return self.part(thing, line, key)[key]

    def whole(self, thing, line):
        if isinstance(thing, _CONTAINERS):
            self._read(thing, WHOLE, line)
        return thing

    def deep(self, thing, line, above=()):
        if type(thing) in _CONTAINERS and id(thing) not in above:
            for part in self.whole(thing, line).values() if isinstance(thing, dict) else self.whole(thing, line):
                self.deep(part, line, (*above, id(thing)))
        return thing

    def callee(self, function, line):
        note = self._note_for(function, line)
        if note is None:
            return function

        def noting(*args, **kwargs):
            note(args, kwargs)
            return function(*args, **kwargs)

        return noting

    def _note_for(self, function, line):
        is_method = isinstance(function, types.MethodType | types.BuiltinMethodType)
        owner, name = (function.__self__, function.__name__) if is_method else (None, None)
        if any(function is reader for reader in _READ_ARGUMENTS) or (isinstance(owner, str) and name == "join"):
            return lambda args, _: args and self.whole(args[0], line)
        if any(function is reader for reader in _READ_DEEPLY):
            return lambda args, _: args and self.deep(args[0], line)
        if function is next:
            return lambda args, _: self._read(args[0], WHOLE, line)
        if function is open:
            return lambda args, kwargs: self._open(*args[:2], line=line, **kwargs)
        if isinstance(owner, dict) and name in _READ_BY_KEY:
            return lambda args, _: self._read(owner, args[0], line)
        if isinstance(owner, _CONTAINERS) and name in _READ_ALL:
            return lambda *_: self._read(owner, WHOLE, line)
        if isinstance(owner, InMemoryStore) and name in ("get", "aget"):
            return lambda args, _: self._read(owner, args[:2], line)
        if isinstance(owner, InMemoryStore) and name in ("search", "asearch"):
            return lambda args, _: [self._read(owner, key, line) for key in _keys_under(owner, args[0])]
        if isinstance(owner, Path) and name in ("read_text", "read_bytes", "exists"):
            return lambda *_: self._open(owner, line=line)
        return None

    def _open(self, path, mode="r", *, line, **_):
        if "r" in mode and isinstance(path, str | Path):
            self._read(FILES, str(Path(path)), line)


def _keys_under(store, prefix):
    return [(space, key) for space, items in store._data.items() for key in items if space[: len(prefix)] == prefix]
