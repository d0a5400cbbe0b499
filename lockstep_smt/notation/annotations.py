"""Read Python annotations as types. Text is walked as a syntax tree and never evaluated."""

import ast
import builtins
import collections
import dataclasses
import functools
import inspect
import sys
import types
import typing
from collections import abc
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, Flag
from typing import Any

from lockstep_smt.model.types import (
    ANY,
    INT,
    NONE,
    Choice,
    DictOf,
    Foreign,
    ListOf,
    Record,
    Scalar,
    SetOf,
    TupleOf,
    Type,
    members_of,
    one_of,
)
from lockstep_smt.notation.plain_classes import conversions, plain_parameters
from lockstep_smt.support.errors import InputError, did_you_mean
from lockstep_smt.support.signatures import annotations_of, signature_of

UNROLLINGS = 2
_MAX_NESTED_DEFINITIONS = 6
_MISSING = inspect.Parameter.empty
_COMMON_NAMES = {name: getattr(typing, name) for name in typing.__all__} | {
    name: value for name, value in vars(builtins).items() if isinstance(value, type)
}
_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
_SETS = (set, abc.Set, abc.MutableSet)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_WRAPPERS = ("Annotated", "Required", "NotRequired", "ReadOnly", "Final")


def from_annotation(hint: Any, namespace: Mapping[str, Any] | None = None) -> Type:
    """The type that an annotation describes. What has no model, or does not resolve in `namespace`, is Foreign."""
    return _Reader(namespace or {}).read(hint)


def parse_type(text: str, namespace: Mapping[str, Any] | None = None) -> Type:
    """The type that a user spelt. Raises InputError, with the cause but no place, if it is not one."""
    try:
        return _Reader(namespace or {}, strict=True).read(text)
    except RecursionError:
        raise InputError("the type is nested too deeply") from None


def parameter_types(function: Callable[..., Any]) -> tuple[Type | None, Type | None]:
    """The types of the first two positional arguments, None where there is no annotation."""
    try:
        parameters = signature_of(function).parameters.values()
    except (TypeError, ValueError, NameError):
        return None, None
    hints = []
    for parameter in parameters:
        if parameter.kind <= parameter.VAR_POSITIONAL:
            hints += [parameter.annotation] * (2 if parameter.kind is parameter.VAR_POSITIONAL else 1)
    reader = _Reader(_globals_of(function))
    held, update = (None if hint is _MISSING else reader.read(hint) for hint in [*hints, _MISSING, _MISSING][:2])
    return held, update


def _as_kept(given: Type, makers: set[str]) -> Type | None:
    """The type of an attribute that is made of an argument in these ways. None unless they give one container."""
    members = [each for each in members_of(given) if each != NONE]
    if len(members) != 1 or not isinstance(held := members[0], ListOf | SetOf | DictOf):
        return None
    match [*{maker or held.cls.__name__ for maker in makers}], held:
        case ["dict"], DictOf():
            return dataclasses.replace(held, cls=dict)
        case [("set" | "frozenset" | "list" | "tuple") as name], ListOf(item) | SetOf(item):
            return (SetOf if "set" in name else ListOf)(item, getattr(builtins, name))
    return None


def plain_record(cls: Any) -> Record | None:
    """A plain class as the reducer prover reads it. Everywhere else it is Foreign."""
    if not isinstance(cls, type) or (parameters := plain_parameters(cls)) is None:
        return None
    reader = _Reader(_module_names(cls.__module__))
    types_ = {name: reader.read(each.annotation) for name, each in parameters.items()}
    for name, makers in conversions(cls).items():
        if makers & _module_names(cls.__module__).keys() or (kept := _as_kept(types_[name], makers)) is None:
            return None
        types_[name] = kept
    fields = tuple(types_.items())
    # A class that holds itself would be expanded without end.
    return None if any(cls.__name__ in str(type_) for _, type_ in fields) else Record(cls, "dataclass", fields)


def _globals_of(function: Any) -> Mapping[str, Any]:
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    return getattr(function, "__globals__", None) or _module_names(getattr(function, "__module__", ""))


def _module_names(module: str | None) -> Mapping[str, Any]:
    return getattr(sys.modules.get(module or ""), "__dict__", {})


def _special_form(origin: Any) -> str | None:
    """Compares by name, because typing_extensions has its own copy of some forms."""
    if origin is types.UnionType:
        return "Union"
    if getattr(origin, "__module__", None) in ("typing", "typing_extensions"):
        return getattr(origin, "_name", None) or getattr(origin, "__name__", None)
    return None


@dataclasses.dataclass(frozen=True)
class _Reader:
    """Reads hints and syntax trees alike. `inside` lists the definitions being expanded, to stop recursion."""

    names: Mapping[str, Any]
    strict: bool = False
    inside: tuple[Any, ...] = ()
    variables: Mapping[Any, Type] = dataclasses.field(default_factory=dict)

    def read(self, hint: Any) -> Type:
        if isinstance(hint, typing.ForwardRef):
            names = _module_names(hint.__forward_module__) or self.names
            return dataclasses.replace(self, names=names).read(hint.__forward_arg__)
        if isinstance(hint, str):
            tree = _syntax_tree(hint)
            return self._unknown(hint, f"{hint!r} is not a type expression") if tree is None else self.read(tree)
        if isinstance(hint, ast.expr):
            try:
                return self._read_syntax(hint)
            except InputError as error:
                return self._unknown(ast.unparse(hint), str(error))
        if hint is None or hint is types.NoneType:
            return NONE
        if hint is Any or hint is object or hint is _MISSING:
            return ANY
        if isinstance(hint, typing.TypeVar):
            return self.variables.get(hint, ANY)
        if hasattr(hint, "__supertype__"):
            return self.read(hint.__supertype__)
        origin = typing.get_origin(hint)
        bare = origin is None or not hasattr(hint, "__args__")
        return self._apply(origin or hint, None if bare else typing.get_args(hint), hint)

    def _unknown(self, text: str, cause: str) -> Type:
        if self.strict:
            raise InputError(cause)
        return Foreign(text, text)

    def _read_syntax(self, node: ast.expr) -> Type:
        match node:
            case ast.Constant(value) if value is None or isinstance(value, str):
                return self.read(value)
            case ast.BinOp(left, ast.BitOr(), right):
                return one_of(self.read(left), self.read(right))
            case ast.Subscript(base, index):
                generic = self._look_up(base)
                arguments = index.elts if isinstance(index, ast.Tuple) else [index]
                if typing.get_args(generic) and (variables := getattr(generic, "__parameters__", ())):
                    bound = dict(zip(variables, map(self.read, arguments), strict=False))
                    return dataclasses.replace(self, variables=bound).read(generic)
                return self._apply(typing.get_origin(generic) or generic, arguments, generic, ast.unparse(node))
        hint, name = self._look_up(node), ast.unparse(node)
        if isinstance(hint, type) or type(hint).__name__ == "TypeAliasType":
            return self.read(hint)
        # Any other name is a plain alias, which can mention itself in a string.
        if self._unrolled(name):
            return Foreign(name, hint)
        strict = self.strict and typing.get_origin(hint) is None
        try:
            return dataclasses.replace(self, inside=(*self.inside, name), strict=strict).read(hint)
        except InputError:
            # The inner message would show the variable's value, which may be a secret.
            raise InputError(f"{name!r} is not a type") from None

    def _look_up(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            for scope in (self.names, _COMMON_NAMES, sys.modules):
                if node.id in scope:
                    return scope[node.id]
            raise InputError(f"unknown type {node.id!r}{did_you_mean(node.id, [*self.names, *_COMMON_NAMES])}")
        if isinstance(node, ast.Attribute):
            found = getattr(self._look_up(node.value), node.attr, _MISSING)
            if found is not _MISSING:
                return found
        raise InputError(f"{ast.unparse(node)!r} is not a type")

    def _unrolled(self, definition: Any) -> bool:
        # Many mutually recursive classes are cut sooner, or their expansion would be enormous.
        allowed = UNROLLINGS if len(self.inside) <= _MAX_NESTED_DEFINITIONS else 1
        return self.inside.count(definition) >= allowed

    def _apply(self, origin: Any, arguments: Sequence[Any] | None, hint: Any, name: str | None = None) -> Type:
        """`arguments` is None for a bare name, and empty for `tuple[()]`."""
        form = _special_form(origin)
        name = name or (hint.__name__ if isinstance(hint, type) else str(hint).replace("typing.", ""))
        if arguments and form in ("Union", "Optional"):
            return one_of(*map(self.read, arguments), *([NONE] if form == "Optional" else []))
        if arguments and form in _WRAPPERS:
            return self.read(arguments[0])
        if arguments and form == "Literal":
            values = {(type(value), value): value for value in map(self._literal, arguments)}
            return Choice(tuple(values.values()))
        if type(origin).__name__ == "TypeAliasType":
            inner = self._enter(origin, origin.__type_params__, arguments)
            return Foreign(name, hint) if inner is None else inner.read(origin.__value__)
        if not isinstance(origin, type):
            if self.strict:
                raise InputError(f"{name!r} is not a type")
            return Foreign(name, hint)
        if origin in (int, bool, str, float) and arguments is None:
            return Scalar(origin)
        if issubclass(origin, Enum):
            return Foreign(name, hint) if issubclass(origin, Flag) or not len(origin) else Choice(tuple(origin))
        return self._container(origin, arguments, name) or self._record(origin, arguments) or Foreign(name, hint)

    def _literal(self, argument: Any) -> Any:
        match argument:
            case ast.Constant(value) if value is None or isinstance(value, int | str | bytes):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value))):
                return -value
            case ast.Attribute() if isinstance(member := self._look_up(argument), Enum):
                return member
            case ast.expr():
                raise InputError(f"{ast.unparse(argument)} cannot be the value of a Literal")
        return argument

    def _container(self, origin: type, arguments: Sequence[Any] | None, name: str) -> Type | None:
        def items(count: int) -> list[Type]:
            if arguments is not None and len(arguments) != count and self.strict:
                raise InputError(f"{name!r} needs {count} type argument{'s' * (count > 1)}")
            return [*map(self.read, arguments or ()), ANY, ANY][:count]

        if origin is tuple:
            if arguments is None:
                return ListOf(ANY, tuple)
            if len(arguments) == 2 and getattr(arguments[1], "value", arguments[1]) is Ellipsis:
                return ListOf(self.read(arguments[0]), tuple)
            return TupleOf(tuple(map(self.read, arguments)))
        if origin in _LISTS:
            return ListOf(items(1)[0])
        if origin in _SETS or origin is frozenset:
            return SetOf(items(1)[0], frozenset if origin is frozenset else set)
        if origin in _DICTS:
            key, value = items(2)
            return DictOf(key, value)
        if origin is collections.Counter:
            return DictOf(items(1)[0], INT, collections.Counter)
        if origin in (int, bool, str, float) and self.strict:
            raise InputError(f"{origin.__name__} takes no type arguments")
        return None

    def _enter(self, definition: Any, variables: Sequence[Any], arguments: Sequence[Any] | None) -> "_Reader | None":
        if self._unrolled(definition):
            return None
        # The class names itself even if it was defined in a function.
        own = {definition.__name__: definition}
        names = {**self.names, **_module_names(definition.__module__), **own}
        bound = dict(zip(variables, map(self.read, arguments or ()), strict=False))
        return _Reader(names, inside=(*self.inside, definition), variables=bound)

    def _record(self, cls: Any, arguments: Sequence[Any] | None) -> Type | None:
        inner = self._enter(
            cls, variables if isinstance(variables := getattr(cls, "__parameters__", ()), tuple) else (), arguments
        )
        if inner is None or any(base.__module__.startswith("langchain") for base in cls.__mro__):
            return None
        if issubclass(cls, dict) and hasattr(cls, "__optional_keys__"):
            hints = annotations_of(cls)
            optional = frozenset(key for key in hints if inner._is_optional(hints[key], key in cls.__optional_keys__))
            return Record(cls, "typeddict", tuple((key, inner.read(hints[key])) for key in hints), optional)
        if issubclass(cls, tuple) and hasattr(cls, "_fields"):
            return Record(cls, "namedtuple", inner._fields(cls, getattr(cls, "_fields")))  # noqa: B009
        if dataclasses.is_dataclass(cls) and isinstance(cls, type):
            names = [field.name for field in dataclasses.fields(cls)]
            # A record is built from its fields and compared by them.
            plain = set(signature_of(cls).parameters) == set(names) and cls.__eq__ is not object.__eq__
            return Record(cls, "dataclass", inner._fields(cls, names)) if plain else None
        if any(base.__name__ == "BaseModel" and base.__module__ == "pydantic.main" for base in cls.__mro__[1:]):
            fields = tuple((name, inner.read(field.annotation)) for name, field in cls.model_fields.items())
            return Record(cls, "pydantic", fields)
        return None

    def _fields(self, cls: type, names: Sequence[str]) -> tuple[tuple[str, Type], ...]:
        """An inherited field resolves in the module of the class that declares it."""
        found: dict[str, Type] = {}
        for base in cls.__mro__:
            reader = self
            if base.__module__ != cls.__module__:
                reader = dataclasses.replace(self, names={**self.names, **_module_names(base.__module__)})
            for name, hint in annotations_of(base).items():
                if name in names and name not in found:
                    found[name] = reader.read(hint)
        return tuple((name, found.get(name, ANY)) for name in names)

    def _is_optional(self, hint: Any, default: bool) -> bool:
        """`__optional_keys__` misses a Required or NotRequired that is inside a string."""
        node = _syntax_tree(hint.__forward_arg__) if isinstance(hint, typing.ForwardRef) else None
        while isinstance(node, ast.Subscript) and (form := ast.unparse(node.value).rpartition(".")[2]) in _WRAPPERS:
            if form in ("Required", "NotRequired"):
                return form == "NotRequired"
            node = node.slice.elts[0] if isinstance(node.slice, ast.Tuple) and node.slice.elts else node.slice
        return default


def _syntax_tree(text: str) -> ast.expr | None:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return None
