"""Closed forms for loops that carry state. Each rule returns None unless it has checked its side condition."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

from lockstep_smt.algebra.executor import keys, lists, mappings, scalars, sequences
from lockstep_smt.algebra.executor.equality import Equality
from lockstep_smt.algebra.executor.loop_steps import Loop, State, Step, added_to, single_item
from lockstep_smt.algebra.executor.merging import choose
from lockstep_smt.algebra.executor.values import (
    Const,
    Items,
    Map,
    Part,
    Ref,
    Seq,
    Sym,
    Value,
    boolean,
    integer,
    is_set,
    options_of,
    substitute,
)
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Substitution, Term


def _moving(old: Sequence[Term], new: Sequence[Term]) -> Substitution:
    return Substitution(dict(zip(old, new, strict=True)))


def _all_equal(left: Sequence[Term], right: Sequence[Term]) -> Term:
    return t.all_of(t.equal(one, other) for one, other in zip(left, right, strict=True))


def _before(first: Part, second: Part) -> Term:
    return scalars.ranks_before(first.rank, second.rank)


def only_key(loop: Loop, step: Step) -> list[Term] | None:
    """The one key at which the step touches the carried state. Variables count as one cell, with no key."""
    if all(ref.is_variable for ref in loop.start):
        return []
    found = set()
    for ref, start in loop.start.items():
        if ref.is_variable or not isinstance(start, Map):
            return None
        for key in step.accesses.keys.get(ref, [None]):
            if key is None or mappings.key_type_of(start, mappings.probe(key)) != start.key_type:
                return None
            found.add((start.key_type, tuple(keys.encode(start.key_type, key, loop.vm.text))))
    if len(found) != 1:
        return None
    terms = list(found.pop()[1])
    return terms if all(term.free <= {*loop.vm.bound, *step.slot.variables} for term in terms) else None


def _either(condition: Term, new: Part, old: Part, rank: Sequence[Term] | None) -> Part:
    """The entry `new` if the condition holds, else `old`. `rank` places a key that was not there before."""
    item = new.item if old.present is t.FALSE else choose(condition, new.item, old.item)
    ranked = mappings.UNORDERED if rank is None else mappings.appended_rank(old, tuple(rank))
    return Part(mappings.KEYS, old.variables, t.ite(condition, new.present, old.present), item, ranked)


def pointwise(loop: Loop) -> State | None:
    """Each iteration touches only its own key, so each key is changed once, from its starting value."""
    slot = loop.first.slot
    if only_key(loop, loop.first) != list(slot.variables):
        return None
    state = {}
    for ref, start in loop.start.items():
        after = loop.after_one[ref]
        assert isinstance(start, Map) and isinstance(after, Map)
        rank = None if ref in loop.first.accesses.removed_from else slot.rank
        part = _either(slot.present, after.part.at(slot.variables), start.part.at(slot.variables), rank)
        state[ref] = replace(start, part=part, wide=None)
    return state


def _integer_at(data: Value, index: Term) -> tuple[Term, Term] | None:
    """The length of an indexed list of integers, and its item here."""
    length = item = t.ZERO
    for guard, option in options_of(data):
        if not isinstance(option, Seq) or option.indexed is None or option.length is None:
            return None
        if (amount := _amount(sequences.item_at(option, index), ())) is None:
            return None
        if any(
            isinstance(each, Const) and type(each.value) is not int
            for _, each in options_of(sequences.item_at(option, index))
        ):
            return None
        length, item = t.ite(guard, option.length, length), t.ite(guard, amount[1], item)
    return length, item


def by_position(loop: Loop) -> State | None:
    """Whatever the other items are, an iteration changes only the integer at its own index, and in the same way."""
    vm, x, index = loop.vm, loop.first.slot, t.variable("index", "Int")
    if [each.sort for each in x.variables] != ["Int"] or any(ref.is_variable for ref in loop.start):
        return None
    [own], anything, facts = x.variables, dict[Ref, Value](), {}
    for ref, start in loop.start.items():
        old, new = _integer_at(start, index), _integer_at(loop.after_one[ref], own)
        if old is None or new is None:
            return None
        item = t.ite(t.equal(index, own), old[1], vm.unknown("other_item", "Int", index))
        facts[ref] = old[0], old[1], item, new[1]
        anything[ref] = sequences.by_index(old[0], lambda i: Sym(int, _moving([index], [i])(item)))  # noqa: B023
    if (result := loop.run_from(anything, x)) is None:
        return None
    claims, state = [], dict[Ref, Value]()
    for ref, (length, before, item, changed) in facts.items():
        if (after := _integer_at(result.carried[ref], index)) is None:
            return None
        inside = t.at_most(t.ZERO, index) & t.less(index, length)
        claims += [
            t.equal(after[0], length),
            t.implies(inside, t.equal(after[1], t.ite(t.equal(index, own), changed, item))),
        ]
        final = _moving([own], [index])(t.ite(x.present, changed, before))
        state[ref] = sequences.by_index(length, lambda i: Sym(int, _moving([index], [i])(final)))  # noqa: B023
    question = "Can an iteration of the loop depend on, or change, another item than its own?"
    return state if vm.proves(question, t.implies(x.present, t.all_of(claims))) else None


def selection(loop: Loop) -> State | None:
    """Of the items with one key, one decides the result: the last, the first or the best.

    Running two items must equal running one of them, and an item that beats the winner must beat all that it beat.
    By induction some item absorbs all the others, and the loop leaves what that item alone would.
    """
    vm, x, y = loop.vm, loop.first.slot, loop.part.opened()
    if (key := only_key(loop, loop.first)) is None:
        return None

    def key_of(slot: Part) -> list[Term]:
        return list(map(_moving(x.variables, slot.variables), key))

    given = x.present & _before(x, y) & _all_equal(key, key_of(y))
    second = loop.run_from(loop.after_one, y, given, x.variables)
    if second is None or (second_key := only_key(loop, second)) is None or len(second_key) != len(key):
        return None
    identical = Equality(vm.text, "identical")

    def same_cell(one: State, other: State) -> Term:
        facts = []
        for ref, value in one.items():
            if key and isinstance(value, Map) and isinstance(theirs := other[ref], Map):
                a, b = value.part.at(key), theirs.part.at(key)
                facts += [t.equal(a.present, b.present), t.implies(a.present, identical(a.item, b.item))]
            else:
                facts.append(identical(value, other[ref]))
        return t.all_of(facts)

    only_y = {ref: substitute(value, _moving(x.variables, y.variables)) for ref, value in loop.after_one.items()}
    first_stays, second_wins = same_cell(second.carried, loop.after_one), same_cell(second.carried, only_y)

    def of_pair(fact: Term, earlier: Part, later: Part) -> Term:
        return _moving(x.variables + y.variables, earlier.variables + later.variables)(fact)

    def absorbs(winner: Part, other: Part) -> Term:
        beaten = t.implies(_before(other, winner), of_pair(second_wins, other, winner))
        return beaten & t.implies(_before(winner, other), of_pair(first_stays, winner, other))

    z = loop.part.opened()
    rival = z.present & _all_equal(key, key_of(z)) & _before(z, y) & (_before(z, x) | _before(x, z)) & absorbs(x, z)
    claim = (first_stays | second_wins) & t.implies(rival & ~first_stays, of_pair(second_wins, z, y))
    claim = t.implies(given & y.present, claim & _all_equal(second_key, key_of(y)))
    if not vm.proves("Can two iterations of the loop give a result that neither gives alone?", claim):
        return None
    at = tuple(t.variable("key", term.sort) for term in key)
    either_way = t.equal(second_wins, of_pair(first_stays, y, x)) & of_pair(first_stays, x, x)
    in_any_order = vm.proves("Can the order of two items decide which wins?", t.implies(given & y.present, either_way))
    one_key = Substitution(_spelt_as(at, key, x) | _spelt_as(at, key_of(y), y))
    first_stays, second_wins = one_key(first_stays), one_key(second_wins)
    # The same fact without the slots' ranks, which are large terms after a sort.
    wins = functools.partial(of_pair, first_stays) if in_any_order else absorbs

    def has_key(slot: Part) -> Term:
        return slot.present & _all_equal(key_of(slot), at)

    winner = sequences.chosen_slot(
        vm, loop.part, at, lambda w: t.for_all(z.variables, t.implies(has_key(z), has_key(w) & wins(w, z)))
    )
    keeps_order = len(loop.start) == 1 and not (loop.first.accesses.removed_from or second.accesses.removed_from)
    return _won_by(loop, winner, dict(zip(at, key, strict=True)), keeps_order)


def _at_slot(fact: Term, old: Part, new: Part) -> Term:
    return _moving(old.variables, new.variables)(fact)


def _spelt_as(at: Sequence[Term], key: Sequence[Term], slot: Part) -> dict[Term, Term]:
    """Where the slot is known to have the key. Each term that looks up the slot's own would beget more instances."""
    return {own: name for name, own in zip(at, key, strict=True) if not own.free.isdisjoint(slot.variables)}


def _won_by(loop: Loop, winner: Part, key: dict[Term, Term], keeps_order: bool) -> State:
    """`key` has, for each variable of an entry's key, the term that the first slot gives it."""
    x, at, own = loop.first.slot, tuple(key), list(key.values())
    to_winner, has_key = _moving(x.variables, winner.variables), x.present & _all_equal(own, at)
    at_its_key = Substitution(dict(zip(x.variables, winner.variables, strict=True)) | _spelt_as(at, own, x))
    state: dict[Ref, Value] = {}
    for ref, start in loop.start.items():
        after = loop.after_one[ref]
        if not (key and isinstance(start, Map) and isinstance(after, Map)):
            state[ref] = choose(to_winner(has_key), substitute(after, to_winner), start)
            continue
        entry, rank = after.part.at(own), None
        inserts = has_key & entry.present
        if keeps_order:
            rank = sequences.first_slot(loop.vm, loop.part, functools.partial(_at_slot, inserts, x), at).rank
        won = replace(entry, present=at_its_key(entry.present), item=substitute(entry.item, at_its_key))
        state[ref] = replace(start, part=_either(to_winner(has_key), won, start.part.at(at), rank), wide=None)
    return state


def _amount(value: Value, at: Sequence[Term]) -> tuple[Term, Term] | None:
    """Whether there is an integer here, and that integer or 0."""
    slot = value.part.at(at) if isinstance(value, Map) else Part(None, (), t.TRUE, value, ())
    options = options_of(slot.item) if slot.present is not t.FALSE else ()
    if any(scalars.class_of(option) is not int for _, option in options):
        return None
    amount = t.total(t.ite(guard, scalars.lift(option, "Int"), t.ZERO) for guard, option in options)
    return slot.present, t.ite(slot.present, amount, t.ZERO)


def summation(loop: Loop) -> State | None:
    """From any state, an item adds an amount that depends on the item alone, to integers or to a dict of them."""
    vm, x = loop.vm, loop.first.slot
    nothing: dict[Ref, Value] = {}
    anything: dict[Ref, Value] = {}
    places: dict[Ref, tuple[Term, ...]] = {}
    for ref, start in loop.start.items():
        at = places[ref] = start.part.opened().variables if isinstance(start, Map) else ()
        if _amount(start, at) is None or _amount(loop.after_one[ref], at) is None:
            return None
        nothing[ref], anything[ref] = integer(t.ZERO), Sym(int, vm.unknown("total", "Int", *at))
        if isinstance(start, Map):
            part = Part(mappings.KEYS, at, vm.unknown("counted", "Bool", *at), anything[ref], mappings.UNORDERED)
            nothing[ref] = replace(start, part=replace(part, present=t.FALSE), wide=None)
            anything[ref] = replace(start, part=part, wide=None)
    # The amount is read off a run from zero, so that it names the same sum whatever came before the loop.
    alone, result = loop.run_from(nothing, x), loop.run_from(anything, x)
    if alone is None or result is None:
        return None
    claims, state = [], {}
    for ref, at in places.items():
        start = loop.start[ref]
        before, own, old, new = (
            _amount(v, at) for v in (start, alone.carried[ref], anything[ref], result.carried[ref])
        )
        if before is None or own is None or old is None or new is None:
            return None
        claims += [t.equal(new[0], old[0] | own[0]), t.equal(new[1], t.plus(old[1], own[1]))]
        state[ref] = integer(t.plus(before[1], vm.sums.over(x, own[1])))
        if isinstance(start, Map):
            present = before[0] | t.exists(x.variables, x.present & own[0])
            state[ref] = replace(
                start, part=Part(mappings.KEYS, at, present, state[ref], mappings.UNORDERED), wide=None
            )
    question = "Can an iteration of the loop add an amount that depends on the state?"
    return state if vm.proves(question, t.implies(x.present, t.all_of(claims))) else None


def _grown(loop: Loop, among: Callable[[Part], Term], emitted: dict[Ref, Part]) -> dict[Ref, Value]:
    """The state after the slots that are `among` those done."""
    vm, x = loop.vm, loop.first.slot
    state: dict[Ref, Value] = {}
    slot = loop.part.opened()
    to_slot, included = _moving(x.variables, slot.variables), slot.present & among(slot)

    def flipped(old: Term, new: Term) -> Term:
        somewhere = t.exists(slot.variables, included & ~t.equal(to_slot(new), old))
        return t.ite(somewhere, ~old, old)

    for ref, start in loop.start.items():
        after = loop.after_one[ref]
        if ref in emitted:
            one = emitted[ref].at(slot.variables)
            state[ref] = lists.joined(vm, start, Seq((replace(one, present=one.present & among(slot)),)))
        elif isinstance(start, Map) and isinstance(after, Map):
            state[ref] = mappings.combined(start, after, lambda a, b: replace(a, present=flipped(a.present, b.present)))
        else:
            state[ref] = boolean(flipped(vm.truth(start), vm.truth(after)))
    return state


def _has_a_first(slot: Part, holds: Term) -> Term:
    """If it holds of some slot of a finite list, it holds of an earliest one."""
    first = slot.opened()
    earliest = _moving(slot.variables, first.variables)(holds) & ~_before(slot, first)
    return t.exists(first.variables, t.for_all(slot.variables, t.implies(holds, earliest)))


def growth(loop: Loop) -> State | None:
    """Flags and set members change at most once, and an item is appended unless an earlier one rules it out.

    The closed form for the slots before any slot is the induction hypothesis: the body must extend it by that slot.
    """
    vm, x, y = loop.vm, loop.first.slot, loop.part.opened()
    appended: dict[Ref, Part] = {}
    for ref, start in loop.start.items():
        if isinstance(start, Items | Seq) and not ref.is_variable:
            if (single := single_item(added_to(vm, start, loop.after_one[ref]) or [])) is None:
                return None
            appended[ref] = single
        elif not (is_set(start) or scalars.class_of(start) is scalars.class_of(loop.after_one[ref]) is bool):
            return None

    def emits(result: Step, state: State, ref: Ref) -> Part | None:
        suffixes = added_to(vm, state[ref], result.carried[ref])
        return replace(appended[ref], present=t.FALSE) if suffixes == [] else single_item(suffixes or [])

    emitted = {ref: replace(x, present=x.present & one.present, item=one.item) for ref, one in appended.items()}
    finite = t.TRUE
    if appended:
        recorded = len(vm.failures)
        just_x = {ref: lists.joined(vm, loop.start[ref], Seq((one,))) for ref, one in appended.items()}
        second = loop.run_from({**loop.after_one, **just_x}, y, x.present & _before(x, y), x.variables)
        del vm.failures[recorded:]
        for ref, one in emitted.items():
            if second is None or (still := emits(second, just_x, ref)) is None:
                return None
            own = one.at(y.variables)
            never_ruled_out = t.for_all(x.variables, t.implies(x.present & _before(x, y), still.present))
            emitted[ref] = replace(own, present=own.present & never_ruled_out)
            finite &= _has_a_first(x, x.present & _before(x, y) & ~still.present)
    so_far, with_y = (
        _grown(loop, lambda slot: _before(slot, y), emitted),
        _grown(loop, lambda slot: ~_before(y, slot), emitted),
    )
    if (result := loop.run_from(so_far, y)) is None:
        return None
    identical, claims = Equality(vm.text, "identical"), []
    for ref in loop.start:
        if ref not in emitted:
            claims.append(identical(result.carried[ref], with_y[ref]))
        elif (actual := emits(result, so_far, ref)) is None:
            return None
        else:
            expected = emitted[ref].at(y.variables)
            claims += [
                t.equal(actual.present, expected.present),
                t.implies(actual.present, identical(actual.item, expected.item)),
            ]
    question = "Can an iteration of the loop leave the closed form of the iterations before it?"
    return (
        _grown(loop, lambda _: t.TRUE, emitted)
        if vm.proves(question, t.implies(y.present & finite, t.all_of(claims)))
        else None
    )
