"""Reducers with no closed form: ask the reducer prover about the values and states that the graph can produce."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lockstep_smt.algebra.laws import proving, refuting
from lockstep_smt.algebra.laws.claims import Call, Claim
from lockstep_smt.algebra.laws.clues import clues_in
from lockstep_smt.algebra.laws.merges import deep_merge_claim, shallow_merge_claim
from lockstep_smt.algebra.laws.sampling import Sampler
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.templates import Hole, holes_in, template_of
from lockstep_smt.model.values import EMPTY, OPAQUE, to_source
from lockstep_smt.notation.literals import conforms
from lockstep_smt.replay.folds import fold
from lockstep_smt.smt.solver import Query, logged, rely_on

_MOST_CLASSES = 24
_MOST_EARLIER_WRITES = 3
_MOST_STATES = 2_000
_QUICK_SAMPLES, _SAMPLES = 12, 300


def start_of(channel: Channel) -> list[Any]:
    """The templates to fold first. An empty channel has none, so its first write skips the reducer."""
    return [] if channel.initial is EMPTY else [Hole(channel.held) if channel.initial is OPAQUE else channel.initial]


def reducer_of(channel: Channel) -> Callable[[Any, Any], Any]:
    return channel.function or (operator.add if channel.builtin.sums else lambda s, a: fold(channel, s, [a]))


def _folding(channel: Channel, templates: Sequence[Any], *orders: Sequence[int], closed: bool = False) -> Claim:
    """The claim that folding the templates in two orders gives one result."""
    function = reducer_of(channel)

    def sides(call: Call, *values: Any) -> tuple[Any, Any]:
        one, other = (
            functools.reduce(lambda s, a: call(function, s, a), (values[n] for n in order)) for order in orders
        )
        return one, other

    question = f"Can swapping two writes to `{channel.name}` change its value?"
    return Claim(question, tuple(templates), sides, within=channel.held if closed else None)


@functools.lru_cache(maxsize=64)
def _proofs_about(function: "_ByIdentity") -> dict[tuple[Any, ...], tuple[proving.Obstacle | None, list[Query]]]:
    """The search for a fix asks the same questions many times."""
    return {}


@dataclass(frozen=True)
class _ByIdentity:
    identity: int
    # Held so that its id is not reused.
    thing: Any = field(compare=False)


def _obstacle(claim: Claim) -> proving.Obstacle | None:
    """A few samples spare the solver most false claims."""
    if any(refuting.run(claim, v).differs for v in refuting.samples(claim, Sampler(clues_in(None)), _QUICK_SAMPLES)):
        return proving.Obstacle("open", "it is sensitive to order for some values of its type")
    return proving.prove(claim, proving.LIMIT // 5)


def _provable_order(value: Any) -> list[Any]:
    if isinstance(value, (set, frozenset)):
        raise TypeError("the order of a set's items depends on its history")
    return list(value) if isinstance(value, dict) else []


def _listed(first: Any, more: Any, *last: Any) -> list[Any]:
    return [first, *more, *last]


def _itself(value: Any) -> Any:
    return value


def _loosened(type_: types.Type) -> types.Type:
    """The same containers, with any items."""
    match type_:
        case types.OneOf(members):
            return types.one_of(*map(_loosened, members))
        case types.ListOf():
            return replace(type_, item=types.ANY)
        case types.DictOf(cls=cls) if cls is dict:
            return types.DictOf(types.ANY, types.ANY)
        case types.Record(kind="typeddict"):
            return types.DictOf(types.ANY, types.ANY)
    return type_


class Commutation:
    """`writes` are all that the channel can receive. Unless `from_start`, each may also have happened before.

    If the reducer can be `bypassed`, by Overwrite or by a change in place, it meets values that it did not return.
    """

    def __init__(self, channel: Channel, writes: Mapping[int, Write], from_start: bool, bypassed: bool = False) -> None:
        self.channel, self.from_start, self.bypassed = channel, from_start, bypassed
        self._writes = writes
        self._replacements = [template_of(channel, write) for write in writes.values() if write.overwrite]
        self.templates = {number: template_of(channel, write) for number, write in writes.items()}
        self.obstacle: proving.Obstacle | None = None

    def _proved(self, kind: str, templates: Sequence[Any], claim: Callable[[], Claim], telling: bool = True) -> bool:
        """A failure that is `telling` may be given as the reason for having no proof."""
        channel = self.channel
        if kind != "batches" and channel.batch is not None and not self._batches_alike:
            self.obstacle = proving.Obstacle("open", "its result may depend on how the writes are batched")
            return False
        proofs = _proofs_about(_ByIdentity(id(channel), channel))
        if (key := (kind, repr(templates))) not in proofs:
            with logged() as queries:
                proofs[key] = _obstacle(claim()), queries
        obstacle, queries = proofs[key]
        rely_on(queries if obstacle is None else ())
        if telling and obstacle is not None and (self.obstacle is None or self.obstacle.kind == "open"):
            self.obstacle = obstacle
        return obstacle is None

    @functools.cached_property
    def _batches_alike(self) -> bool:
        """Whether a batch of any length is the same as its writes one at a time. Every other proof is about those."""
        channel, written = self.channel, Hole(self.channel.written)
        templates = (Hole(channel.held), written, Hole(types.ListOf(channel.written)), written)

        def sides(call: Call, held: Any, first: Any, more: Any, last: Any) -> tuple[Any, Any]:
            earlier, whole = call(_listed, first, more), call(_listed, first, more, last)
            return call(channel.batch, held, whole), call(reducer_of(channel), call(channel.batch, held, earlier), last)

        claim = Claim(f"Can batching the writes to `{channel.name}` change its value?", templates, sides)
        return self._proved("batches", templates, lambda: claim) and self._all_fit()

    def _swap_after(self, earlier: Sequence[Any], first: Any, second: Any) -> bool:
        size, templates = len(earlier), [*earlier, first, second]
        orders = range(size + 2), [*range(size), size + 1, size]
        return self._proved("swap", templates, lambda: _folding(self.channel, templates, *orders))

    @functools.cached_property
    def stays_in_its_type(self) -> bool:
        """Whether "any value of the held type" covers every state."""
        channel = self.channel
        distinct = {repr(template): template for template in self.templates.values()}
        updates = list(distinct.values()) if len(distinct) <= _MOST_CLASSES else [Hole(channel.written)]
        starts = [[Hole(channel.held)], *([[update] for update in updates] if channel.initial is EMPTY else [])]
        if channel.initial not in (EMPTY, OPAQUE) and not conforms(channel.initial, channel.held):
            starts.append([channel.initial])
        if not all(_fits(template, channel.held) for template in self._replacements):
            return False
        return all(
            self._proved("closed", pair, functools.partial(_folding, channel, pair, (0, 1), (0, 1), closed=True))
            for pair in ([*start, update] for start in starts for update in updates)
        )

    @functools.cached_property
    def _respects_equality(self) -> bool:
        """Results that are `==` may differ in key order or in `1` against `True`. Later writes must not care."""
        channel, function = self.channel, reducer_of(self.channel)
        if self.from_start and len(self.templates) <= 2:
            return True
        templates = (Hole(channel.held), Hole(channel.written))
        claim = Claim(
            f"Can equal values of `{channel.name}` become unequal after one more write?",
            templates,
            lambda call, s, a: (call(function, s, a), call(function, call(proving.respelt, s), a)),
        )
        plain = channel.held in (types.INT, types.FLOAT, types.STR, types.BOOL)
        return plain or (
            self._proved("congruent", templates, lambda: claim) and self._all_fit() and self.stays_in_its_type
        )

    def _from_any_state(self, first: Any, second: Any) -> bool:
        channel = self.channel
        held, written = Hole(channel.held), Hole(channel.written)
        starts = [start_of(channel), [written] if channel.initial is EMPTY else [*start_of(channel), written]]
        # If the reducer is not order-independent from every value, it may still be from every value that it returns.
        states = [[held]] if self.bypassed else [[held], [held, written]]
        return (
            any(self._swap_after(state, first, second) for state in states)
            and all(self._swap_after(start, first, second) for start in starts)
            and self._all_fit()
            and self.stays_in_its_type
        )

    def _from_each_history(self, first: int, second: int) -> bool:
        others = [template for number, template in self.templates.items() if number not in (first, second)]
        if not self.from_start or len(others) > _MOST_EARLIER_WRITES:
            return False
        histories = (h for size in range(len(others) + 1) for h in itertools.permutations(others, size))
        pair = self.templates[first], self.templates[second]
        return all(self._swap_after([*start_of(self.channel), *history], *pair) for history in histories)

    def commute(self, first: int, second: int) -> bool:
        if self.channel.builtin.by_id:
            return False
        pair = self.templates[first], self.templates[second]
        by_history = self.from_start and len(self.templates) == 2
        swappable = (not by_history and self._from_any_state(*pair)) or self._from_each_history(first, second)
        return swappable and self._respects_equality

    def forgets(self, write: Write) -> bool:
        """Whether the result of this write is the same whatever the channel held."""
        held, function = Hole(self.channel.held), reducer_of(self.channel)
        templates = (held, held, template_of(self.channel, write))
        question = f"Can the old value of `{self.channel.name}` affect its value after this write?"
        claim = Claim(question, templates, lambda call, s, r, a: (call(function, s, a), call(function, r, a)))
        return self._proved("forgets", templates, lambda: claim) and self.stays_in_its_type

    def merges_shallowly(self, optional: bool) -> bool:
        """Whether the reducer is `{**held, **update}`, keys in that order. If `optional`, None must count as `{}`."""
        channel, function, anything = self.channel, reducer_of(self.channel), types.DictOf(types.ANY, types.ANY)
        if set(types.members_of(_loosened(channel.held))) - {types.NONE} != {anything}:
            return False

        def holds(type_: types.Type) -> bool:
            claim = shallow_merge_claim(channel.name, function, types.one_of(type_, types.NONE) if optional else type_)
            return self._proved("shallow", claim.templates, lambda: claim, telling=False)

        fitting = (_fits(template, channel.held) for template in self.templates.values())
        declared = isinstance(channel.held, types.DictOf) and channel.held != anything
        return holds(anything) or (declared and all(fitting) and holds(channel.held))

    def merges_deeply(self) -> bool:
        """Whether the reducer is the same, but merges in turn two dicts that meet under one key."""
        if _loosened(self.channel.held) != types.DictOf(types.ANY, types.ANY):
            return False
        claim = deep_merge_claim(self.channel.name, reducer_of(self.channel))
        return claim is not None and self._proved("deep", (), lambda: claim, telling=False)

    def always_gives(self, held: Any, update: Any, result: Any) -> bool:
        """Whether the call is pure, and its result does not depend on the hash seed."""
        function, templates = reducer_of(self.channel), (held, update, result)
        question = f"Can the reducer of `{self.channel.name}` give another result for the same values?"
        claim = Claim(question, templates, lambda call, s, a, r: (call(function, s, a), call(_itself, r)))
        return self._proved("gives", templates, lambda: claim, telling=False)

    def never_raises(self) -> bool:
        """On any value that the channel can come to hold. What lies in its containers may be of any type."""
        if self.stays_in_its_type:
            return True
        loose = replace(self.channel, held_type=_loosened(self.channel.held))
        return loose != self.channel and Commutation(loose, self._writes, self.from_start).stays_in_its_type

    def only_reorders(self) -> bool:
        """Whether reordering the held list, or two writes, only ever reorders the result."""
        held, written, function = Hole(self.channel.held), Hole(self.channel.written), reducer_of(self.channel)
        question = f"Can the reducer of `{self.channel.name}` do anything but concatenate?"
        claim = Claim(question, (held, written), lambda call, s, a: (call(function, s, a), call(operator.add, s, a)))
        return (
            isinstance(self.channel.held, types.ListOf)
            and self._proved("appends", (), lambda: claim)
            and self._all_fit()
        )

    def orders_keys(self, first: int, second: int) -> bool:
        """Whether a dict's keys come in one order whichever of the writes is first, as when they are sorted."""
        channel, anything = self.channel, Hole(self.channel.written)
        question = f"Can swapping two writes to `{channel.name}` change the order of its keys?"

        def holds(*templates: Any) -> bool:
            earlier = range(size := len(templates) - 2)
            swap = _folding(channel, templates, range(size + 2), [*earlier, size + 1, size])
            claim = Claim(
                question, templates, lambda call, *v: tuple(call(_provable_order, s) for s in swap.sides(call, *v))
            )
            return self._proved("key order", templates, lambda: claim)

        starts = [[Hole(channel.held)], start_of(channel)]
        pairs = (anything, anything), (self.templates[first], self.templates[second])
        ordered = any(all(holds(*start, *pair) for start in starts) for pair in pairs)
        return ordered and self._all_fit() and self.stays_in_its_type

    def clashes(self, wanted: Callable[[int, int], bool] = lambda *_: True) -> dict[int, int]:
        """For each write, the mask of those not proved to commute with it. Only `wanted` pairs are tried one by one."""
        classes: dict[str, list[int]] = {}
        for number, template in self.templates.items():
            classes.setdefault(repr(template), []).append(number)
        everything = sum(1 << number for number in self.templates)
        masks = {number: everything & ~(1 << number) for number in self.templates}
        anything = Hole(self.channel.written)
        general = len(classes) > 2 and not self.channel.builtin.by_id
        if general and self._from_any_state(anything, anything) and self._respects_equality:
            return dict.fromkeys(masks, 0)
        pairs = itertools.combinations_with_replacement(classes.values(), 2)
        for one, other in pairs if len(classes) <= _MOST_CLASSES else ():
            if (
                one[0] != other[-1]
                and any(wanted(a, b) for a in one for b in other)
                and self.commute(one[0], other[-1])
            ):
                for these, those in ((one, other), (other, one)):
                    rivals = sum(1 << rival for rival in those)
                    for number in these:
                        masks[number] &= ~rivals
        return masks

    def _all_fit(self) -> bool:
        return all(_fits(template, self.channel.written) for template in self.templates.values())

    def can_be_run(self) -> bool:
        """Whether every write is known, and the reducer is a pure function on the few states that they lead to."""
        start = start_of(self.channel)
        if not self.from_start or any(holes_in([*start, *self.templates.values()])):
            return False
        steps = list(itertools.islice(self._steps(), _MOST_STATES))
        trusted = self.channel.function is None
        return len(steps) < _MOST_STATES and all(
            step is not None
            and (trusted or self._proved("pure", step, functools.partial(_folding, self.channel, step, (0, 1), (0, 1))))
            for step in steps
        )

    def _steps(self) -> Iterator[tuple[Any, Any] | None]:
        """Each (state, write) that the reducer can be called with. None if a call fails."""
        pending, seen = [(frozenset(self.templates), self.channel.initial)], set()
        while pending:
            left, state = pending.pop()
            for number in sorted(left):
                try:
                    after = fold(self.channel, state, [self.templates[number]])
                except Exception:
                    yield None
                    return
                if state is not EMPTY:
                    yield state, self.templates[number]
                if (key := (left - {number}, to_source(after))) not in seen:
                    seen.add(key)
                    pending.append((key[0], after))


def _fits(template: Any, type_: types.Type) -> bool:
    if isinstance(template, Hole):
        return type_ == types.ANY or set(types.members_of(template.type)) <= set(types.members_of(type_))
    if not any(holes_in(template)):
        return conforms(template, type_)
    for member in types.members_of(type_):
        if isinstance(member, types.ListOf) and type(template) is member.cls:
            fitting = all(_fits(item, member.item) for item in template)  # type: ignore[attr-defined]
        elif isinstance(member, types.DictOf) and isinstance(template, dict) and member.cls is dict:
            fitting = all(conforms(key, member.key) and _fits(item, member.value) for key, item in template.items())
        elif isinstance(member, types.TupleOf) and type(template) is tuple:
            fitting = len(template) == len(member.items) and all(map(_fits, template, member.items))
        elif isinstance(member, types.Record) and member.kind == "typeddict" and type(template) is dict:
            fields = dict(member.fields)
            complete = fields.keys() - member.optional <= template.keys() <= fields.keys()
            fitting = complete and all(_fits(item, fields[key]) for key, item in template.items())
        else:
            fitting = member == types.ANY
        if fitting:
            return True
    return False


def telling_values(
    channel: Channel, start: Sequence[Any], templates: Mapping[int, Any], one: Sequence[int], other: Sequence[int]
) -> tuple[list[Any], dict[int, Any]] | None:
    """Values for the start and the writes with which the two orders, which were run, give different results."""
    place = {number: len(start) + place for place, number in enumerate(templates)}
    orders = [[*range(len(start)), *(place[number] for number in order)] for order in (one, other)]
    if not all(orders):
        return None
    claim = _folding(channel, [*start, *templates.values()], *orders)
    trial = refuting.search(claim, Sampler(clues_in(channel.function)), _SAMPLES)
    if trial is None:
        return None
    return (list(trial.values[: len(start)]), {number: trial.values[place[number]] for number in templates})
