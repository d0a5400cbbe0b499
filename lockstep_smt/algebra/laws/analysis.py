"""Decide each law of one reducer."""

import contextlib
import copy
import inspect
import itertools
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lockstep_smt.algebra.executor import stand_ins
from lockstep_smt.algebra.laws import (
    conditions,
    evidence,
    guessing,
    hash_order,
    induction,
    message_laws,
    proving,
    refuting,
)
from lockstep_smt.algebra.laws.behaviour import Behaviour
from lockstep_smt.algebra.laws.claims import Claim, law_claim
from lockstep_smt.algebra.laws.clues import clues_in
from lockstep_smt.algebra.laws.preconditions import Precondition, assuming
from lockstep_smt.algebra.laws.sampling import Sampler
from lockstep_smt.model.graph import Location
from lockstep_smt.model.laws import STATEMENTS, USUAL_LAWS, Law, Misbehaviour, ReducerReport
from lockstep_smt.model.replacements import replacement_for
from lockstep_smt.model.types import ANY, FLOAT, INT, NONE, DictOf, ListOf, Type, members_of
from lockstep_smt.model.values import fields_of, sample, to_source
from lockstep_smt.notation.literals import conforms
from lockstep_smt.replay.folds import ReducerFailed
from lockstep_smt.smt.solver import Query, logged
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.wording import listed

QUICK_SAMPLES, THOROUGH_SAMPLES = 24, 1_500
_MOST_GUESSES, _MOST_PROVED_GUESSES = 40, 6
_STAND_INS = stand_ins.__file__
_LUCKY = "if the order of a set of strings is the cause, the witness depends on PYTHONHASHSEED; the command uses 0"
_WIDE = "the order of a set of strings depends on PYTHONHASHSEED; this many strings show it under nearly every seed"
_AS_BUILT = "its class changes its fields when it is built, so these are the fields afterwards and not the arguments"
_ADVICE = {
    "impure": "make the result depend on the two arguments alone; set ids and times in the node that writes",
    "unmodelled": "give precise types with annotations or --type, or rewrite this with the supported subset",
    "raises": "handle that input, or narrow the types so that it cannot occur",
    "open": "the law may well hold; simplify the code, or use a reducer of lockstep_smt.reducers",
}


def location_of(function: Any) -> Location | None:
    code = getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)
    return _nearby(code and Location(code.co_filename, code.co_firstlineno))


def _nearby(location: Location | None) -> Location | None:
    """Relative to the current folder if it is inside it, so that reports are the same in every checkout."""
    return location and replace(location, file=location.file.removeprefix(os.path.join(os.getcwd(), "")))


def spelling(namespace: Mapping[str, Any]) -> Callable[[Any], str]:
    """Writes values as expressions that evaluate in the namespace."""

    def name_of(cls: type) -> str:
        if (name := next((name for name, thing in namespace.items() if thing is cls), None)) is not None:
            return name
        if (source := getattr(cls, guessing.SOURCE_ATTRIBUTE, None)) is not None:
            return str(source)
        if cls.__module__ == namespace.get("__name__") or "<locals>" in cls.__qualname__:
            return cls.__qualname__.rpartition("<locals>.")[2]
        return f"__import__('importlib').import_module({_public_module(cls)!r}).{cls.__qualname__}"

    return lambda value: to_source(value, name_of)


def _public_module(cls: type) -> str:
    """The outermost package that has it."""
    packages = itertools.accumulate(cls.__module__.split("."), "{}.{}".format)
    loaded = (name for name in packages if name in sys.modules)
    return next((name for name in loaded if vars(sys.modules[name]).get(cls.__qualname__) is cls), cls.__module__)


def reports(
    function: Callable[[Any, Any], Any],
    start: ReducerReport,
    declared: tuple[Type, Type],
    namespace: Mapping[str, Any] | None = None,
    laws: Sequence[str] = USUAL_LAWS,
    obligations: bool = False,
    with_conditions: bool = True,
    given: Sequence[Precondition] = (),
) -> Iterator[ReducerReport]:
    """`start` with ever more filled in, so that what was decided survives if the reducer later hangs or exits."""
    analysis = _Analysis(function, declared, namespace, given)
    analysis.require_satisfiable()
    report = replace(start, misbehaviours=tuple(analysis.behaviour.sampled(Sampler(analysis.clues))))
    if hang := next((problem for problem in report.misbehaviours if problem.kind == "hangs"), None):
        yield replace(report, laws=dict.fromkeys(laws, Law("unknown", reason=hang.message, help="make it terminate")))
        return

    def supported(statement: str, claim: Claim | None, queries: Sequence[Query]) -> ReducerReport:
        found = evidence.proof_of(statement, claim, queries) if obligations else ()
        return replace(report, obligations=(*report.obligations, *found))

    for law in laws:
        with logged() as queries:
            decided = analysis.decide(law)
        if decided.status == "proved":
            report = supported(f"{law}: {STATEMENTS[law]}", analysis.claim(law, declared), queries)
        elif decided.proved_for:
            report = supported(f"{law} for some types: {'; '.join(decided.proved_for)}", None, queries)
        elif decided.holds_if:
            report = supported(f"{law} weakened: {'; '.join(decided.holds_if)}", None, queries)
        yield (report := replace(report, laws={**report.laws, law: decided}))
    if analysis.may_raise and not any(problem.kind == "raises" for problem in report.misbehaviours):
        found: list[Misbehaviour] = list(filter(None, [analysis.behaviour.raising()]))
        yield (report := replace(report, misbehaviours=(*report.misbehaviours, *found)))
    for law, (claim, pair, witness) in analysis.refuted.items():
        if law == "order_independent":
            report = replace(report, replacement=replacement_for(*pair, adds=bool(analysis.clues.names & {"+", "add"})))
        if with_conditions and law != "lossless":
            with logged() as queries:
                holds_if = conditions.weakenings(law, claim, pair[1], analysis.clues, witness)
            report = supported(f"{law} weakened: {'; '.join(holds_if)}", None, queries if holds_if else ())
            report = replace(report, laws={**report.laws, law: replace(report.laws[law], holds_if=holds_if)})
        yield report


class _Analysis:
    def __init__(
        self,
        function: Callable[..., Any],
        declared: tuple[Type, Type],
        namespace: Mapping[str, Any] | None,
        given: Sequence[Precondition],
    ) -> None:
        self.given = given
        self.function, self.declared, self.clues = function, declared, clues_in(function)
        self.spell = spelling(self.clues.namespace if namespace is None else namespace)
        self.guesses: list[tuple[Type, Type]] = []
        if any(map(guessing.has_any, declared)):
            self.guesses = guessing.candidate_types(function, *declared, self.clues)[:_MOST_GUESSES]
        self.behaviour = Behaviour(function, *(self.guesses or [declared])[0], self.spell)
        self.refuted: dict[str, tuple[Claim, tuple[Type, Type], Sequence[Any]]] = {}
        self.may_raise = self.noted_key_order = False

    def claim(self, law: str, pair: tuple[Type, Type]) -> Claim | None:
        claim = law_claim(law, self.function, *pair)
        return claim and assuming(claim, law, self.given)

    def require_satisfiable(self) -> None:
        """Everything would follow from what no inputs satisfy."""
        if not self.given:
            return
        pairs = self.guesses or [self.declared]
        law = "associative" if pairs[0][0] == pairs[0][1] else "order_independent"
        for own in dict.fromkeys(["order_independent", law]):
            claims = [replace(claim, sides=_unequal) for pair in pairs if (claim := self.claim(own, pair))]
            if not any(refuting.search(claim, Sampler(self.clues), 200) for claim in claims):
                texts = listed([each.text for each in self.given])
                raise InputError(f"no inputs were found that satisfy {texts}; check it, and the names in it")

    def _combines_numbers(self, pair: tuple[Type, Type]) -> bool:
        """A counter or a clock merges the numbers under each key or index, so no entry is there to be kept."""
        inner = kind = next(member for member in members_of(pair[0]) if member != NONE)
        while isinstance(inner, DictOf | ListOf):
            inner = inner.value if isinstance(inner, DictOf) else inner.item
        if inner not in (INT, FLOAT) or inner is kind or (claim := self.claim("order_independent", pair)) is None:
            return False
        with contextlib.suppress(ReducerFailed, TypeError):
            merged = refuting.call(self.function, sample(kind, 1, "a"), sample(kind, 2, "a"))
            if not conforms(merged, kind) or (isinstance(kind, ListOf) and len(merged) != 1):
                return False
            return refuting.first_witness(claim, refuting.samples(claim, Sampler(self.clues), QUICK_SAMPLES)) is None
        return False

    def _by_induction(self, law: str, claim: Claim) -> bool:
        held, update = self.declared
        level = induction.one_level(held, self.clues.namespace) if held == update else None
        return level is not None and induction.proves(law, self.function, level, claim.question)

    def decide(self, law: str) -> Law:
        decided = self._decide(law)
        if law == "lossless" and decided.status == "refuted" and self._combines_numbers(self.refuted[law][1]):
            del self.refuted[law]
            return Law("not_applicable", reason="it combines numbers, as a counter or a clock does")
        return decided

    def _decide(self, law: str) -> Law:
        general = self.claim(law, self.declared)
        pairs = self.guesses or [self.declared]
        claims = [(claim, pair) for pair in pairs if (claim := self.claim(law, pair)) is not None]
        if general is None and (ANY not in self.declared or not claims):
            cause = "it holds no container" if law == "lossless" else "the types of its two parameters differ"
            return Law("not_applicable", reason=cause)
        sampler = Sampler(self.clues)
        if refuted := self._refute(law, claims, lambda c: refuting.samples(c, sampler, QUICK_SAMPLES)):
            return refuted
        obstacle = proving.prove(general) if general else proving.Obstacle("unmodelled", "its types are not declared")
        if obstacle is None or (general and self._by_induction(law, general)):
            return Law("proved", notes=self._key_order_note(law, claims[:1], sampler))
        self.may_raise |= obstacle.kind == "raises"
        count = max(THOROUGH_SAMPLES // max(len(claims), 1), 100)
        if refuted := self._refute(law, claims, lambda c: refuting.samples(c, sampler, count)):
            return refuted
        tried = claims[:_MOST_PROVED_GUESSES]
        for claim, pair in tried if hash_order.uses_sets(self.clues) else ():
            if refuted := self._refute_widely(law, claim, pair):
                return refuted
        proved = [
            entry for entry in tried if self.guesses and obstacle.kind != "impure" and not proving.prove(entry[0])
        ]
        if refuted := self._refute(law, [entry for entry in tried if entry not in proved], proving.candidates):
            return refuted
        searched = f"no witness in {count * len(claims)} samples, or by solving up to size {proving.SEARCHED_SIZES[-1]}"
        proved_for = tuple(str(held) if held == update else f"{held}, {update}" for _, (held, update) in proved)
        advice = "declare one of these types with annotations or --type" if proved else _ADVICE[obstacle.kind]
        return Law(
            "unknown",
            proved_for=proved_for,
            holds_if=message_laws.conditions_of(law, self.function),
            reason=obstacle.reason,
            location=None if obstacle.location and obstacle.location.file == _STAND_INS else _nearby(obstacle.location),
            help=advice,
            notes=(searched,),
        )

    def _refute(
        self, law: str, claims: Sequence[tuple[Claim, tuple[Type, Type]]], fillings: Callable[[Claim], Iterator[Any]]
    ) -> Law | None:
        for claim, pair in claims:
            trial = refuting.first_witness(claim, fillings(claim))
            if trial is not None and trial.sides is not None:
                lucky = hash_order.is_luck(claim, trial.values, self.clues)
                if lucky and (refuted := self._refute_widely(law, claim, pair)):
                    return refuted
                self.refuted[law] = (claim, pair, trial.values)
                sides = (refuting.call(self.function, *trial.values),) if law == "lossless" else trial.sides
                notes = self._guess_note(pair) + (_LUCKY,) * lucky + (_AS_BUILT,) * _changes_when_built(trial.values)
                return Law("refuted", tuple(map(self.spell, trial.values)), tuple(map(self.spell, sides)), notes=notes)
        return None

    def _refute_widely(self, law: str, claim: Claim, pair: tuple[Type, Type]) -> Law | None:
        if (found := hash_order.wide_witness(claim)) is None:
            return None
        self.refuted[law] = (claim, pair, found[1])
        return Law("refuted", found[0], notes=(*self._guess_note(pair), _WIDE))

    def _guess_note(self, pair: tuple[Type, Type]) -> tuple[str, ...]:
        return (f"found with the guessed type {pair[1]}",) if ANY in self.declared else ()

    def _key_order_note(self, law: str, claims: Sequence[tuple[Claim, Any]], sampler: Sampler) -> tuple[str, ...]:
        for claim, _ in claims if law in ("order_independent", "commutative") and not self.noted_key_order else ():
            trials = (refuting.run(claim, values) for values in refuting.samples(claim, sampler, QUICK_SAMPLES))
            for sides in sorted(
                (trial.sides for trial in trials if trial.sides), key=lambda sides: len(to_source(sides))
            ):
                if list(_keys_in(sides[0])) != list(_keys_in(sides[1])):
                    self.noted_key_order = True
                    shown = " and ".join(map(self.spell, sides))
                    return (f"the results are equal, but their keys can be in another order, as in {shown}",)
        return ()


def _yes() -> bool:
    return True


def _no() -> bool:
    return False


def _unequal(call: Any, *_: Any) -> tuple[Any, Any]:
    return call(_yes), call(_no)


def _changes_when_built(value: Any) -> bool:
    if (fields := fields_of(value)) is not None:
        with contextlib.suppress(Exception):
            if type(value)(**copy.deepcopy(fields)) != value:
                return True
    parts = fields or value
    parts = parts.values() if isinstance(parts, dict) else parts if isinstance(parts, list | tuple) else ()
    return any(map(_changes_when_built, parts))


def _keys_in(value: Any) -> Iterator[Any]:
    with contextlib.suppress(TypeError):
        value = vars(value)
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list | tuple):
        yield from itertools.chain.from_iterable(map(_keys_in, value.values() if isinstance(value, dict) else value))
