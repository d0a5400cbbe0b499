"""The executor's primitive operations, through which its modules reach each other."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from lockstep_smt.algebra.executor import access, calls, iteration, operators
from lockstep_smt.algebra.executor.callables import Iterator, Keywords, Visitor
from lockstep_smt.algebra.executor.commuting_loops import Fold
from lockstep_smt.algebra.executor.equality import Equality
from lockstep_smt.algebra.executor.heap import OUTLIVES_CALL, Heap, is_mutable
from lockstep_smt.algebra.executor.inputs import as_list
from lockstep_smt.algebra.executor.recursion import Hypothesis
from lockstep_smt.algebra.executor.sequences import Sums
from lockstep_smt.algebra.executor.signals import Raised, Unsupported
from lockstep_smt.algebra.executor.values import NONE, Const, Entry, Items, Obj, Opaque, Table, Value
from lockstep_smt.model.values import fields_of
from lockstep_smt.notation.classes import is_named_tuple, is_record
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.quantifiers import is_impossible
from lockstep_smt.smt.solver import Query, logged
from lockstep_smt.smt.terms import Sort, Term

LARGEST_CONSTANT = 2_000
_SIDE_CONDITION_LIMIT = 800_000
_SIDE_CONDITION_SECONDS = 5


class Machine(Heap):
    """`text` is the sort of strings. If `bounded`, all containers have known shapes and nothing is being proved.

    With `lists`, sorting keeps a list's parts apart even when its length is known, to match lists of any length.
    """

    def __init__(self, text: Sort = "Real", bounded: bool = False) -> None:
        super().__init__()
        self.text, self.bounded = text, bounded
        self.lists = False
        self.equal = Equality(text)
        self.sums = Sums()
        self.depth = 0
        self.rounding = True
        self.hypothesis: Hypothesis | None = None
        self.side_conditions: list[Query] = []
        self.standard_items: dict[object, Value] = {}
        self.standard_loops: dict[object, tuple[list[Value], list[Value]]] = {}
        self.folds: dict[object, list[Fold]] = {}
        self.standard_tests: dict[object, t.Symbol] = {}
        self._adopted: dict[int, tuple[Any, Value | None]] = {}

    def proves(self, question: str, claim: Term, anywhere: bool = False) -> bool:
        """Whether the claim holds on the present path, or `anywhere`, for all values of its free variables."""
        assertions = [*(() if anywhere else self.path), ~claim]

        def ask() -> bool:
            with logged() as queries:
                holds = is_impossible(question, assertions, _SIDE_CONDITION_LIMIT, _SIDE_CONDITION_SECONDS)
            self.side_conditions += queries
            return holds

        return self.once(ask)

    def peek(self, value: Value) -> Value:
        """Where `isinstance` has shown a value of any type to be a list, it can be read as one."""
        data = super().peek(value)
        # Under a hypothesis each such value must be a subtree, which an item of one need not be.
        is_list = self.standard_tests.get(list) if self.hypothesis is None else None
        return as_list(data) if isinstance(data, Opaque) and is_list and self.evident(is_list(data.identity)) else data

    def adopt(self, thing: Any) -> Value:
        """A real object that the code refers to. It is taken as it is now, and must not be changed."""
        if type(thing) in (int, str, bool, float) or thing is None or isinstance(thing, type):
            return Const(thing)
        if id(thing) not in self._adopted:
            self._adopted[id(thing)] = (thing, None)
            try:
                data = self._adopt_data(thing)
            finally:
                del self._adopted[id(thing)]
            if is_mutable(data):
                data = self.new(data)
                data.read_only, data.born = OUTLIVES_CALL, 0
            self._adopted[id(thing)] = (thing, data)
        adopted = self._adopted[id(thing)][1]
        return Const(thing) if adopted is None else adopted

    def _adopt_data(self, thing: Any) -> Value:
        cls = type(thing)
        if cls in (list, tuple, set, frozenset, dict, Counter, OrderedDict) and len(thing) > LARGEST_CONSTANT:
            raise Unsupported(f"a constant with more than {LARGEST_CONSTANT} items")
        if cls in (list, tuple) or is_named_tuple(cls):
            return Items(tuple(map(self.adopt, thing)), cls)
        if cls in (set, frozenset):
            return Table(tuple(Entry(t.TRUE, self.adopt(key)) for key in sorted(thing, key=repr)), cls, ordered=False)
        if cls in (dict, Counter, OrderedDict, defaultdict):
            entries = tuple(Entry(t.TRUE, self.adopt(key), self.adopt(item)) for key, item in thing.items())
            return Table(entries, cls, default=self.adopt(thing.default_factory) if cls is defaultdict else None)
        if is_record(cls) and (fields := fields_of(thing)) is not None:
            return Obj(cls, tuple((name, self.adopt(item)) for name, item in fields.items()))
        return Const(thing)

    def iterator(self, each: Callable[[Visitor], object], sources: Sequence[Value] = ()) -> Value:
        def watched(visit: Visitor) -> object:
            try:
                return each(visit)
            except Raised as raised:
                if raised.kind is StopIteration:
                    raise Unsupported("StopIteration inside an iterator, which may end it or become an error") from None
                raise

        return Iterator(iteration.guarded(watched, sources), self.new(NONE, is_variable=True))

    def call(self, function: Value, arguments: Sequence[Value], keywords: Keywords | None = None) -> Value:
        return calls.call(self, self.pick(function), arguments, keywords or {})

    def call_spread(self, function: Value, leading: Sequence[Value], items: Value) -> Value:
        return calls.call_spread(self, self.pick(function), leading, items)

    def attribute(self, owner: Value, name: str) -> Value:
        return access.attribute(self, self.pick(owner), name)

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        access.set_attribute(self, self.pick(owner), name, value)

    def item(self, container: Value, key: Value) -> Value:
        return access.item(self, self.pick(container), key)

    def slice(self, container: Value, bounds: Sequence[Value]) -> Value:
        return access.sliced(self, self.pick(container), bounds)

    def set_item(self, container: Value, key: Value, value: Value) -> None:
        access.set_item(self, self.pick(container), key, value)

    def delete_item(self, container: Value, key: Value) -> None:
        access.delete_item(self, self.pick(container), key)

    def truth(self, value: Value) -> Term:
        return operators.truth(self, value)

    def holds(self, value: Value) -> bool:
        return self.branch(self.truth(value))

    def binary(self, name: str, left: Value, right: Value, in_place: bool = False) -> Value:
        return operators.binary(self, name, self.pick(left), self.pick(right), in_place)

    def unary(self, name: str, operand: Value) -> Value:
        return operators.unary(self, name, self.pick(operand))

    def compare(self, name: str, left: Value, right: Value) -> Value:
        return operators.compare(self, name, left, right)

    def text_of(self, value: Value, conversion: str = "") -> Value:
        return operators.text_of(self, self.pick(value), conversion)

    def for_each(self, iterable: Value, visit: Visitor) -> None:
        iteration.for_each(self, self.pick(iterable), visit)

    def listing(self, iterable: Value) -> Value:
        """The items as the data of a list."""
        return iteration.listing(self, self.pick(iterable))

    def unpack(self, iterable: Value, count: int | None = None) -> Sequence[Value]:
        return iteration.unpack(self, iterable, count)
