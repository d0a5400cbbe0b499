"""Classes that are records in all but name: `__init__` only keeps its arguments, and they define `==`."""

import ast
import functools
import inspect
from types import FunctionType

from lockstep_smt.notation import source
from lockstep_smt.notation.classes import is_record, own_method
from lockstep_smt.support.signatures import signature_of


def _assigned(statement: ast.stmt) -> list[tuple[ast.expr, ast.expr | None]] | None:
    match statement:
        case ast.Expr(ast.Constant()) | ast.Pass():
            return []
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            return list(zip(targets, values, strict=True))
        case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
            return [(target, value)]
    return None


@functools.cache
def plain_parameters(cls: type) -> dict[str, inspect.Parameter] | None:
    """The parameters of `__init__`, if each becomes the attribute of its name and nothing else happens."""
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
    made = sorted(
        f"{ast.unparse(target)}={value and ast.unparse(value)}" for own in pairs for target, value in own or ()
    )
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
