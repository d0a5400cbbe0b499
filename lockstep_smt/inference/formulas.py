"""Turn the executor's terms into the model's conditions, and its values into templates."""

import itertools
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

from lockstep_smt.inference.unknowns import Made, Many, Unknown, is_plain, part_type
from lockstep_smt.model import conditions as c
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Atom, Condition, Doubt, Pick
from lockstep_smt.model.templates import Hole
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic.values import Alt, Const, Items, Ref, Sym, Table, Value, is_set

_LARGEST_FORMULA = 80
_DEEPEST = 4


class Formulas:
    """A formula that is too large becomes a free choice, which allows more but never less."""

    def __init__(self, atoms: Mapping[Term, Atom]) -> None:
        self._atoms = atoms
        self._choices = itertools.count(1)
        self._known: dict[Term, tuple[Condition, int]] = {}
        self._doubts: dict[Term, Doubt] = {}
        self._cases: dict[int, tuple[Alt, list[Condition]]] = {}

    def choice(self, options: int = 2) -> list[Condition]:
        number = next(self._choices)
        return [True] if options == 1 else [Pick(number, option, options) for option in range(options)]

    def maybe(self) -> Condition:
        return self.choice()[1]

    def _sized(self, root: Term) -> tuple[Condition, int]:
        for term in t.subterms([root], set(self._known)):
            parts = [self._known.get(argument, (True, 0)) for argument in term.args]
            size, args = 1 + sum(size for _, size in parts), [part for part, _ in parts]
            if term.sort != "Bool":
                continue
            doubts = (self._doubts.get(part, self._atoms.get(part)) for part in (term, *term.args))
            if doubt := next((doubt for doubt in doubts if isinstance(doubt, Doubt)), None):
                self._doubts[term] = doubt
            result: Condition
            if size > _LARGEST_FORMULA:
                result = True  # Never used: building it could take exponential time.
            elif term.constant or term.op == "not":
                result = term is t.TRUE if term.constant else c.negation(args[0])
            elif term.op in ("and", "or"):
                result = (c.all_of if term.op == "and" else c.any_of)(args)
            elif term.op == "ite":
                result = c.any_of([c.all_of(args[:2]), c.all_of([c.negation(args[0]), args[2]])])
            else:
                result, size = self._atoms.get(term) or self.maybe(), 1
            self._known[term] = (result, size)
        return self._known[root]

    def condition(self, term: Term) -> Condition:
        result, size = self._sized(term)
        if size > _LARGEST_FORMULA:
            result = c.all_of([self.maybe(), self._doubts.get(term, True)])
            self._known[term] = result, 1
        return result

    def cases(self, value: Value, when: Condition = True) -> Iterator[tuple[Condition, Value]]:
        """Each thing that the value can be, with its condition. The conditions exclude each other."""
        if isinstance(value, Ref):
            yield from self.cases(value.data, when)
        elif not isinstance(value, Alt):
            yield when, value
        else:
            if id(value) not in self._cases:
                sized = [self._sized(guard) for guard, _ in value.options]
                small = all(size <= _LARGEST_FORMULA for _, size in sized)
                self._cases[id(value)] = value, [guard for guard, _ in sized] if small else self.choice(len(sized))
            for guard, (_, option) in zip(self._cases[id(value)][1], value.options, strict=True):
                if (both := c.all_of([when, guard])) is not False:
                    yield from self.cases(option, both)


def _member(expected: types.Type, *kinds: type) -> types.Type:
    return next((member for member in types.members_of(expected) if isinstance(member, kinds)), expected)


def template(value: Value, expected: types.Type, depth: int = 0) -> Any:
    """What is known of a written value. Whatever is not is taken to be of the type that the channel declares."""
    match value:
        case Ref():
            return template(value.data, expected, depth)
        case Const(raw) if raw is None or type(raw) in (bool, int, str) or isinstance(raw, Enum):
            return raw
        case Const(float(raw)) if abs(raw) < float("inf"):
            return raw
        case Sym(cls):
            return Hole(types.Scalar(cls))
        case Unknown(type_) if is_plain(type_) or (expected == types.ANY and not isinstance(type_, types.Foreign)):
            return Hole(type_, value.nonnegative)
        case Unknown(types.ListOf() | types.SetOf() | types.DictOf() as type_):
            return Hole(_member(expected, type(type_)))
        case Many(_, cls):
            listed = _member(expected, types.SetOf if cls is set else types.ListOf)
            return Hole(types.ListOf(types.ANY) if expected == types.ANY else listed)
        case Items(items, cls) if cls in (list, tuple) and depth < _DEEPEST:
            kind = _member(expected, types.ListOf, types.TupleOf)
            return cls(template(item, part_type(kind, place), depth + 1) for place, item in enumerate(items))
        case Table(entries) if (
            all(e.guard is t.TRUE and isinstance(e.key, Const) for e in entries) and depth < _DEEPEST
        ):
            keys = [getattr(entry.key, "value", None) for entry in entries]
            if is_set(value):
                return value.cls(keys)
            kind = _member(expected, types.DictOf, types.Record)
            return {
                key: template(e.value, part_type(kind, key), depth + 1) for key, e in zip(keys, entries, strict=True)
            }
        case Alt(options) if expected == types.ANY:
            kinds = [template(option, expected, _DEEPEST) for _, option in options]
            scalars = [
                getattr(kind, "type", None) or types.Choice((kind,))
                for kind in kinds
                if isinstance(kind, Hole | str | int | None)
            ]
            return Hole(types.one_of(*scalars) if len(scalars) == len(kinds) else expected)
    return Hole(expected)


def message_templates(value: Value) -> list[Any]:
    """A message that comes from a library is taken to be new. One that comes from the state may be an edit."""
    match value:
        case Ref():
            return message_templates(value.data)
        case Items(items, cls) if cls is list:
            return [message for item in items for message in message_templates(item)]
        case Many(entries) | Alt(entries):
            found = [message for _, item in entries for message in message_templates(item)]
            return [
                {**m, "content": Hole(types.STR)} if isinstance(m, dict) and m["role"] != "remove" else m for m in found
            ]
        case Items((role, content), _):
            return message_templates(Made("message", {"role": role, "content": content}))
        case Table(entries):
            return message_templates(
                Made("message", {getattr(entry.key, "value", ""): entry.value for entry in entries})
            )
        case Made("message", fields):
            role, content, id_ = (
                template(fields.get(name, Const(None)), types.STR) for name in ("role", "content", "id")
            )
            simple = isinstance(content, str) and fields.keys() <= {"role", "content", "id"}
            message = {"role": role if role in ("human", "user", "system", "remove") else "ai"}
            message |= {"content": content if simple else Hole(types.STR)} if role != "remove" else {}
            return [message if id_ is None else {**message, "id": id_ if isinstance(id_, str) else Hole(types.STR)}]
        case Const(str(text)):
            return [{"role": "human", "content": text}]
        case Unknown(type_) if not value.lost and not value.echo and (value.fresh or type_ == types.STR):
            return [{"role": "ai", "content": Hole(types.STR)}]
    return [Hole()]
