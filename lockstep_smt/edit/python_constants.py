"""Whether an expression has the same values in every run of the program, through loops and helpers."""

from collections.abc import Callable, Sequence

import libcst as cst
from libcst import metadata

from lockstep_smt.edit.python_source import Source

_PURE = {"enumerate", "zip", "range", "len", "list", "tuple", "sorted", "reversed", "str", "dict"}
_READS = {"items", "keys", "values", "lower", "upper", "format", "__name__"}
_MOST_STEPS = 12


def passed(param: cst.Param, source: Source, sources: Sequence[Source]) -> list[tuple[Source, cst.CSTNode]] | None:
    """What the calls in `sources` give the parameter, if they can all be read."""
    parameters = cst.ensure_type(source.parents[param], cst.Parameters)
    if not isinstance(function := source.parents[parameters], cst.FunctionDef):
        return None
    named = [each for each in (*parameters.posonly_params, *parameters.params) if each.name.value != "self"]
    found: list[tuple[Source, cst.CSTNode]] = []
    for caller in sources:
        for call in caller.calls_to(function.name.value):
            if any(arg.star for arg in call.args):
                return None
            plain = [arg for arg in call.args if not arg.keyword]
            given = [arg for arg in call.args if arg.keyword and arg.keyword.value == param.name.value]
            if param is parameters.star_arg:
                given = plain[len(named) :]
            elif param in named:
                given += plain[named.index(param) :][:1]
            found += [(caller, arg.value) for arg in given]
            found += [(source, param.default)] if not given and param.default else []
    return found or None


def is_constant(node: cst.CSTNode, source: Source, sources: Callable[[], Sequence[Source]], steps: int = 0) -> bool:
    def inner(part: cst.CSTNode) -> bool:
        return is_constant(part, source, sources, steps)

    match node:
        case cst.Call(func=cst.Name(value=name)):
            return name in _PURE and all(inner(arg.value) for arg in node.args)
        case cst.Call(func=cst.Attribute() as method):
            return inner(method) and all(inner(arg.value) for arg in node.args)
        case cst.Attribute():
            return node.attr.value in ("START", "END") or (node.attr.value in _READS and inner(node.value))
        case cst.Call() | cst.Set() | cst.SetComp():
            return False
        case cst.Lambda():
            return True
        case cst.Name():
            if node.value in ("True", "False", "None") or source.imported_name(node) in ("START", "END"):
                return True
            bindings = source.bindings_of(node)
            return (
                steps < _MOST_STEPS and bool(bindings) and all(_binds(b, source, sources, steps + 1) for b in bindings)
            )
    return all(map(inner, node.children))


def _binds(binding: metadata.Assignment, source: Source, sources: Callable[[], Sequence[Source]], steps: int) -> bool:
    for use in (source.parents[access.node] for access in binding.references):
        stored = isinstance(source.parents[use], cst.AssignTarget | cst.AugAssign | cst.Del)
        if (isinstance(use, cst.Attribute) and use.attr.value not in _READS) or stored:
            return False
    if isinstance(node := binding.node, cst.FunctionDef):
        return True
    if isinstance(node, cst.Param):
        given = passed(node, source, sources())
        return given is not None and all(is_constant(value, caller, sources, steps) for caller, value in given)
    while isinstance(node, cst.Name | cst.Element | cst.Tuple | cst.List | cst.AssignTarget):
        node = source.parents[node]
    match node:
        case cst.For(iter=value) | cst.CompFor(iter=value) | cst.Assign(value=value):
            return is_constant(value, source, sources, steps)
        case cst.AnnAssign() if node.value:
            return is_constant(node.value, source, sources, steps)
    return False
