"""Stand-ins for what a missing package would have provided."""

import abc
import inspect
import linecache
import re
import sys
import types
from collections.abc import AsyncIterator, Generator, Iterator
from typing import Any, Union

from lockstep_smt.load.stubs.holdings import Holdings

_MARK = "__lockstep_smt_stub__"
# The name of the stub whose value steered each file and line.
Uses = dict[tuple[str, int], str]
CHAT_MODEL = "langchain_core.language_models.BaseChatModel"
ARGUMENT = "<the argument"


def is_named_like_a_model(name: str) -> bool:
    return bool(re.fullmatch(r"(\w+_)?(llm|chat_model)(_(?!name|config|provider|settings|type|factory)\w+)?", name))


def is_stub(obj: Any) -> bool:
    """Whether it came from a missing package: a module, or any attribute or result of one."""
    return type(obj) is Stub


def given_to(stub: Any) -> list[Any]:
    """The objects and functions that the real one might hold."""
    return stub._stub_holdings.things if is_stub(stub) and stub._stub_holdings else []


def stub_behind(schema: Any) -> "Stub | None":
    """The stub that a class is or inherits from."""
    if is_stub(schema):
        return schema  # type: ignore[no-any-return]
    mark = getattr(schema, _MARK, None) or getattr(schema, "__annotations__", {}).get(_MARK)
    return mark if is_stub(mark) else None


class Stub:
    """Survives whatever import-time code does to a client, a decorator, a base class or an annotation.

    `uses` is shared by the stubs of one load, and collects the lines whose course depended on one.
    """

    # LangGraph takes a callable for a reducer only if it has two parameters.
    __signature__ = inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in "ab"])

    def __init__(self, name: str, uses: Uses, holdings: Holdings | None = None) -> None:
        vars(self).update(_stub_name=name, _stub_uses=uses, __name__=name.rpartition(".")[2], __all__=())
        # A module, a class or a function has none.
        vars(self)["_stub_holdings"] = holdings

    def __repr__(self) -> str:
        return str(self._stub_name)

    def __getattr__(self, name: str) -> Any:
        # Libraries probe for protocols by private names, and must find none.
        if name.startswith(("_stub_", "_is_", "_langgraph")) or (name.startswith("__") and name != "__version__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, self._derived(f".{name}"))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        result = Stub(f"{self._stub_name}()", self._stub_uses, self._stub_holdings or Holdings())
        result._keep(*args, *kwargs.values())
        return args[0] if len(args) == 1 and _is_decorating(sys._getframe(1)) else result

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value
        self._keep(value)

    def _keep(self, *things: Any) -> None:
        if self._stub_holdings is not None:
            self._stub_holdings.add(each for each in things if not is_stub(each))
            for other in (each._stub_holdings for each in things if is_stub(each)):
                self._stub_holdings.share(other or self._stub_holdings)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        real = [base for base in bases if not is_stub(base)]
        if next(base for base in bases if is_stub(base)) is not self:
            return ()
        for base in real:
            if hasattr(base, "__total__") or getattr(base, "__name__", None) == "TypedDict":
                # A TypedDict inherits only from others, and only their annotations.
                fields = {"__annotations__": {_MARK: self}}
                return (types.new_class("Stubbed", (base,), exec_body=lambda body: body.update(fields)),)  # noqa: B023
        if any(isinstance(base, type) and type(base) not in (type, abc.ABCMeta, _BaseType) for base in real):
            return (type("Stubbed", (), {_MARK: self}),)
        return (_BaseType("Stubbed", (_Base,), {_MARK: self}),)

    def __get_pydantic_core_schema__(self, *_: Any) -> dict[str, str]:
        return {"type": "any"}

    def __or__(self, other: Any) -> Any:
        """Either a union of types or a chain of runnables."""
        return Union[self, other] if other is None or isinstance(other, type) else self  # noqa: UP007

    __ror__ = __or__

    def __bool__(self) -> bool:
        self._used()
        return True

    def __eq__(self, other: object) -> bool:
        self._used()
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def _compare(self, other: Any) -> bool:
        self._used()
        return False

    __lt__ = __le__ = __gt__ = __ge__ = __contains__ = __instancecheck__ = __subclasscheck__ = _compare

    def __index__(self) -> int:
        self._used()
        return 1

    __len__ = __index__

    def __format__(self, _: str) -> str:
        return repr(self)

    def __iter__(self) -> Iterator[Any]:
        """One item, so that a list of tools from a missing package does not pass for an empty one."""
        self._used()
        return iter([self._derived("[0]")])

    async def __aiter__(self) -> AsyncIterator[Any]:
        yield self._derived("[0]")

    def __await__(self) -> Generator[None, None, "Stub"]:
        yield from ()
        return self

    def _same(self, *_: Any) -> "Stub":
        return self

    __getitem__ = __enter__ = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _same
    __mod__ = __floordiv__ = __pow__ = __rshift__ = __lshift__ = __rand__ = __invert__ = _same
    __truediv__ = __rtruediv__ = __and__ = __neg__ = __deepcopy__ = __copy__ = __aenter__ = _same

    def _nothing(self, *_: Any) -> None:
        return None

    __setitem__, __exit__ = _keep, _nothing

    async def __aexit__(self, *_: Any) -> None:
        return None

    def _derived(self, suffix: str) -> "Stub":
        return Stub(self._stub_name + suffix, self._stub_uses, self._stub_holdings)

    def _used(self) -> None:
        frame = sys._getframe(2)
        self._stub_uses[frame.f_code.co_filename, frame.f_lineno] = self._stub_name


class _BaseType(abc.ABCMeta):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(getattr(cls, _MARK), name)


class _Base(metaclass=_BaseType):
    """What a user's class inherits in place of a stub. It keeps keyword arguments, as a model would."""

    __call__ = Stub("an inherited __call__", {})

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        vars(self).update(kwargs)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        pass

    def __class_getitem__(cls, item: Any) -> type:
        return cls

    def __getattr__(self, name: str) -> Any:
        return getattr(type(self), name) if name.startswith("__") else getattr(getattr(self, _MARK), name)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> dict[str, str]:
        return {"type": "any"}


def _is_decorating(frame: types.FrameType) -> bool:
    """Tells `@stub` from `@stub(function)`, and from `stub(function)`, whose result could be anything.

    Applying a decorator is the one call whose instruction counts no arguments although it passes one.
    """
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    return line.lstrip().startswith("@") and frame.f_code.co_code[frame.f_lasti + 1] == 0
