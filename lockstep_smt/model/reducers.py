"""The built-in reducers. Each row is all that the loader, the solver, the replay and the reports know of one."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from lockstep_smt.model import messages
from lockstep_smt.model.types import ANY, BOOL, FLOAT, INT, STR, DictOf, ListOf, SetOf, Type, is_ordered
from lockstep_smt.model.values import EMPTY, OPAQUE, to_source


class Laws(NamedTuple):
    """None where it depends on values that the type does not pin down."""

    order_independent: bool | None = None
    commutative: bool | None = None
    associative: bool | None = None
    idempotent: bool | None = None


class Need(NamedTuple):
    """What a reducer needs of its channel's type."""

    words: str
    is_met_by: Callable[[Type], bool]


class Step(NamedTuple):
    """One merge as an SMT term of the `sort`, from which Z3 proves the reducer's lemmas. `term` is given the module of
    terms. A set or a dict is modelled at one arbitrary key, where a negative code means that it is absent.
    """

    sort: Literal["Int", "Real", "Bool"]
    term: Callable[[Any, Any, Any], Any]


# How a value relates to the writes that made it: it is one of them, their total, their greatest or least, a set or a
# dict with the keys of all, or all of them in a row.
Theory = Literal["register", "sum", "extreme", "keyed", "word"]


@dataclass(frozen=True)
class Reducer:
    """`fold` may update its left argument. With no `type`, the written values decide it; with `initial` None, a channel
    starts from its type's empty value. `neutral` is the truth of a write that changes nothing, if there is one.
    `parts` gives the smallest writes that one is made of, if writing those twice is the same as once.
    """

    name: str
    fold: Callable[[Any, Any], Any]
    theory: Theory | None = None
    type: Type | None = None
    initial: Any = None
    need: Need | None = None
    step: Step | None = None
    laws: Callable[[Type], Laws] = lambda _: Laws()
    neutral: bool | None = None
    parts: Callable[[Any], list[Any]] = lambda _: []
    # The value keeps something of every write.
    lossless: bool = False
    # Of an "extreme": a greater write wins.
    rises: bool = False
    # Of a "keyed" reducer: a later write replaces what is under its keys.
    by_key: bool = False
    # Of a "word": an item replaces the one that has its id.
    by_id: bool = False

    @property
    def is_word(self) -> bool:
        return self.theory == "word"

    @property
    def adds_up(self) -> bool:
        return self.theory in ("word", "sum")

    @property
    def sums(self) -> bool:
        return self.theory == "sum"

    @property
    def appends(self) -> bool:
        """It makes a list of all the items, and changes none."""
        return self.is_word and self.lossless and not self.joins_text

    @property
    def joins_text(self) -> bool:
        return self.is_word and self.type == STR

    @property
    def selects(self) -> bool:
        """The value is the best write, and the others are lost."""
        return self.theory == "extreme" and not self.lossless

    @property
    def is_flag(self) -> bool:
        return self.theory == "extreme" and self.lossless

    @property
    def unites(self) -> bool:
        return self.theory == "keyed" and not self.by_key

    @property
    def only_grows(self) -> bool:
        return self.theory == "extreme" or self.unites


def _always(*laws: bool | None) -> Callable[[Type], Laws]:
    return lambda _: Laws(*laws)


def _whole(value: Any) -> list[Any]:
    return [value]


def _exactly(type_: Type) -> Need:
    return Need(str(type_), lambda given: given == type_)


def _extreme(name: str, fold: Callable[[Any, Any], Any], rises: bool) -> Reducer:
    return Reducer(
        name,
        fold,
        "extreme",
        initial=EMPTY,
        need=Need("a type whose values can all be compared", is_ordered),
        step=Step("Real", lambda t, held, new: t.ite(t.less(held, new) if rises else t.less(new, held), new, held)),
        laws=lambda held: _JOIN(held) if held in (INT, FLOAT, STR) else Laws(),
        parts=_whole,
        rises=rises,
    )


def _flag(name: str, fold: Callable[[Any, Any], Any], rises: bool) -> Reducer:
    return Reducer(
        name,
        fold,
        "extreme",
        BOOL,
        initial=not rises,
        need=_exactly(BOOL),
        step=Step("Bool", lambda _, held, new: held | new if rises else held & new),
        laws=_JOIN,
        neutral=not rises,
        parts=_whole,
        lossless=True,
        rises=rises,
    )


_JOIN, _LATEST, _IN_A_ROW = _always(*[True] * 4), _always(False, False, True, True), _always(False, False, True, False)
_A_LIST = Need("a list type", lambda given: isinstance(given, ListOf) and given.cls is list)

LAST = Reducer(
    "last",
    lambda _, new: new,
    "register",
    ANY,
    initial=OPAQUE,
    step=Step("Int", lambda _, held, new: new),
    laws=_LATEST,
    parts=_whole,
)
_ROWS = (
    LAST,
    Reducer("append", operator.iadd, "word", ListOf(ANY), need=_A_LIST, laws=_IN_A_ROW, neutral=False, lossless=True),
    Reducer("concat", operator.add, "word", STR, need=_exactly(STR), laws=_IN_A_ROW, neutral=False, lossless=True),
    Reducer(
        "sum",
        operator.add,
        "sum",
        need=Need("int or float", lambda given: given in (INT, FLOAT)),
        step=Step("Int", lambda t, held, new: t.plus(held, new)),
        laws=lambda held: Laws(held == INT, True, held == INT, False) if held in (INT, FLOAT) else Laws(),
        neutral=False,
        lossless=True,
    ),
    _extreme("max", max, rises=True),
    _extreme("min", min, rises=False),
    Reducer(
        "union",
        operator.ior,
        "keyed",
        SetOf(ANY),
        need=Need("a set type", lambda given: isinstance(given, SetOf)),
        step=Step("Bool", lambda _, held, new: held | new),
        laws=_JOIN,
        neutral=False,
        parts=lambda value: [{item} for item in sorted(value, key=to_source)],
        lossless=True,
    ),
    Reducer(
        "merge",
        operator.ior,
        "keyed",
        DictOf(STR, ANY),
        need=Need("a dict type", lambda given: isinstance(given, DictOf) and given.cls is dict),
        step=Step("Int", lambda t, held, new: t.ite(t.less(new, t.ZERO), held, new)),
        laws=_LATEST,
        neutral=False,
        parts=lambda value: [{key: item} for key, item in value.items()],
        by_key=True,
    ),
    _flag("any", lambda held, new: held or new, rises=True),
    _flag("all", lambda held, new: held and new, rises=False),
    Reducer(
        "add_messages",
        messages.added,
        "word",
        ListOf(ANY),
        need=_A_LIST,
        laws=_always(False, False, None, False),
        neutral=False,
        parts=lambda value: [[message] for message in value if messages.has_id(message)],
        by_id=True,
    ),
)
BUILT_IN = {row.name: row for row in _ROWS}
# Stands for any reducer of the user's, whose own function folds.
CUSTOM = Reducer("custom", LAST.fold)
