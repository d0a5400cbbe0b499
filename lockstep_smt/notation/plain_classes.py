"""Classes that are records in all but name: `__init__` only keeps its arguments, and they define `==`."""

import ast
import functools
import inspect
from types import FunctionType

from lockstep_smt.notation import source
from lockstep_smt.notation.classes import is_record, own_method
from lockstep_smt.support.signatures import signature_of

_CONTAINERS = ("set", "frozenset", "list", "tuple", "dict")
_EMPTY = ("[]", "{}", "()", *(f"{name}()" for name in _CONTAINERS))


def _assigned(statement: ast.stmt) -> list[tuple[ast.expr, ast.expr | None]] | None:
    match statement:
        case ast.Expr(ast.Constant()) | ast.Pass():
            return []
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            return list(zip(targets, values, strict=True))
        case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
            return [(target, value)]
    return None


def _source_of(value: ast.expr | None) -> str | None:
    """The name that an attribute gets as it is, as a copy, or with an empty container in place of None."""
    match value:
        case ast.Name(name):
            return name
        case ast.Call(ast.Name(maker), [given], []) if maker in _CONTAINERS:
            return _source_of(given)
        case ast.Call(ast.Attribute(given, "copy"), [], []):
            return _source_of(given)
        case ast.BoolOp(ast.Or(), [given, empty]) if ast.unparse(empty) in _EMPTY:
            return _source_of(given)
        case ast.IfExp(test, one, other):
            kept = _source_of(one) or _source_of(other)
            default = {kept: other, f"{kept} is not None": other, f"{kept} is None": one}.get(ast.unparse(test))
            return kept if default and ast.unparse(default) in _EMPTY else None
    return None


@functools.cache
def conversions(cls: type) -> dict[str, set[str]]:
    """For each attribute of a plain class that is not just its argument, the classes of container that it is made."""
    node = source.definition(own_method(cls, "__init__"))
    pairs = (pair for statement in getattr(node, "body", ()) for pair in _assigned(statement) or ())
    return {str(_source_of(value)): set(_made_by(value)) for _, value in pairs if not isinstance(value, ast.Name)}


def _made_by(value: ast.expr | None) -> list[str]:
    """ "" stands for the argument's own class."""
    match value:
        case ast.Call(ast.Name(maker)):
            return [maker]
        case ast.List() | ast.Dict() | ast.Tuple():
            return [type(value).__name__.lower()]
        case ast.BoolOp(_, [one, other]) | ast.IfExp(_, one, other):
            return _made_by(one) + _made_by(other)
    return [""]


@functools.cache
def plain_parameters(cls: type) -> dict[str, inspect.Parameter] | None:
    """The parameters of `__init__`, if it only keeps each, or a copy of it, as the attribute of its name."""
    initialiser = own_method(cls, "__init__")
    hooks = ("__new__", "__setattr__", "__getattr__", "__getattribute__", "__del__")
    if (
        is_record(cls)
        or type(cls) is not type
        or not own_method(cls, "__eq__")
        or any(own_method(cls, n) for n in hooks)
    ):
        return None
    node = source.definition(initialiser) if isinstance(initialiser, FunctionType) else None
    if not isinstance(node, ast.FunctionDef) or node.decorator_list or cls.__bases__ != (object,):
        return None
    this, *parameters = signature_of(initialiser).parameters.values()
    pairs = [_assigned(statement) for statement in node.body]
    made = sorted(f"{ast.unparse(target)}={_source_of(value)}" for own in pairs for target, value in own or ())
    members = (vars(cls).get(each.name) for each in parameters)
    if None in pairs or made != sorted(f"{this.name}.{each.name}={each.name}" for each in parameters):
        return None
    if any(hasattr(type(each), "__set__") and not inspect.ismemberdescriptor(each) for each in members):
        return None
    return (
        {each.name: each for each in parameters}
        if all(each.kind is each.POSITIONAL_OR_KEYWORD for each in parameters)
        else None
    )
