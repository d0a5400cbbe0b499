import collections
import dataclasses
import datetime
import enum
import functools
import json
import typing
from collections.abc import Mapping, Sequence

import pydantic
import pytest
import typing_extensions

from lockstep_smt.model.types import ANY, BOOL, FLOAT, INT, STR, Foreign, ListOf
from lockstep_smt.model.values import sample, to_json, to_source
from lockstep_smt.notation.annotations import from_annotation, parameter_types, parse_type
from lockstep_smt.notation.literals import conforms, from_json, from_source
from lockstep_smt.support.errors import InputError

T = typing.TypeVar("T")
Id = typing.NewType("Id", int)
Pair = tuple[T, T]
Names = typing_extensions.TypeAliasType("Names", list[str])
Nested = list[typing.Union[int, "Nested"]]


class Level(enum.Enum):
    LOW = 1
    HIGH = 2


class Bits(enum.Flag):
    ONE = 1


class Partial(typing_extensions.TypedDict, total=False):
    kept: "typing.Required[int]"
    spare: str


class Point(typing.NamedTuple):
    x: int
    level: "Level"


@dataclasses.dataclass
class Tree:
    children: list["Tree"]


class Model(pydantic.BaseModel):
    point: Point = pydantic.Field(alias="at")


SPELLINGS = {
    "typing.Optional[int]": "int | None",
    "typing.Union[int, 'str']": "int | str",
    "typing.Literal['a', -1, Level.LOW]": "Literal['a', -1, Level.LOW]",
    "typing.Annotated[Sequence[Id], max]": "list[int]",
    "Mapping[Level, frozenset[float]]": "dict[Level, frozenset[float]]",
    "dict[tuple[int, str], bool]": "dict[tuple[int, str], bool]",
    "collections.Counter[str]": "Counter[str]",
    "tuple[int, ...]": "tuple[int, ...]",
    "tuple[()]": "tuple[()]",
    "typing.Tuple": "tuple[Any, ...]",
    "dict": "dict[Any, Any]",
    "object": "Any",
    "T": "Any",
    "Pair[int]": "tuple[int, int]",
    "Names": "list[str]",
    "Partial": "Partial",
    "Model": "Model",
}
NAMES = {**globals(), "collections": collections, "Mapping": Mapping, "Sequence": Sequence}


@pytest.mark.parametrize(("text", "spelt"), SPELLINGS.items())
def test_text_and_objects_agree_and_values_round_trip(text, spelt):
    type_ = parse_type(text, NAMES)
    assert str(type_) == spelt
    assert from_annotation(eval(text, NAMES), NAMES) == type_ == parse_type(spelt, NAMES)
    if text != "Model":  # Its field has an alias, so it cannot be sampled by keyword.
        value = sample(type_, 1, "x")
        assert conforms(value, type_)
        assert from_source(to_source(value), [type_]) == value
        assert from_json(json.loads(json.dumps(to_json(value))), type_) == value


def test_records():
    assert from_annotation(Partial).optional == {"spare"}
    value = from_json({"point": [1, 2]}, type_ := from_annotation(Model))
    assert value == Model(at=Point(1, Level.HIGH)) == from_source(to_source(value), [type_])


def test_a_recursive_type_is_unrolled_twice():
    type_ = from_annotation(Tree)
    assert type_.fields[0][1].item.fields[0][1] == ListOf(Foreign("Tree"))
    deep = from_json({"children": [{"children": [{"children": [{"children": []}]}]}]}, type_)
    assert deep == Tree([Tree([Tree([Tree([])])])]) and conforms(deep, type_)
    assert str(parse_type("Nested", NAMES)) == "list[int | list[int | Nested]]"


def test_what_has_no_model_is_foreign():
    from langchain_core.messages import AIMessage

    for hint in (Bits, datetime.date, AIMessage, "Unresolved", typing.Callable[[int], int]):
        assert isinstance(type_ := from_annotation(hint), Foreign) and type_.hint == hint


def test_parameter_types():
    def scaled(scale: float, held: "list[Id]", update): ...

    class Reducer:
        def __call__(self, held: "Id", update: str): ...

    assert parameter_types(functools.partial(scaled, 1.0)) == (ListOf(INT), None)
    assert parameter_types(Reducer()) == (INT, STR)
    assert parameter_types(max) == (None, None)


@pytest.mark.parametrize("text", ["", "list[", "print(1)", "dict[int]", "int[str]", "Literal[1.5]", "3", "os.getcwd"])
def test_text_that_is_no_type(text):
    with pytest.raises(InputError):
        parse_type(text, {})


@pytest.mark.parametrize("text", ["", "1 + 1", "open('x')", "Level.LOW", "().__class__", "{[]}", "{**{}}", "-" * 9999])
def test_text_that_is_no_literal(text):
    with pytest.raises(InputError):
        from_source(text, [ANY])


def test_an_error_does_not_show_a_variables_value():
    with pytest.raises(InputError, match=r"^'TOKEN' is not a type$"):
        parse_type("list[TOKEN]", {"TOKEN": "hunter2"})


def test_conformance_is_exact():
    assert conforms(True, BOOL) and not conforms(True, INT)
    assert not conforms(1, FLOAT) and not conforms(float("inf"), FLOAT)
    assert from_source("[float('-inf'), set(), frozenset({-1})]", []) == [float("-inf"), set(), frozenset({-1})]
