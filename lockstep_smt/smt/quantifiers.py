"""Decide quantified formulas by instantiating them, which is quicker and steadier here than Z3's own search.

Each quantifier becomes a Boolean. If it is false, new constants break its body; if it is true, its body holds at each
term that some function is applied to where the body applies that function to the variable. All of this follows from
the original formula, so `unsat` carries over, and the query that shows it has no quantifiers.
"""

import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Query, Solver, logged, rely_on, solve
from lockstep_smt.smt.terms import Symbol, Term
from lockstep_smt.support.errors import Undecided

_ROUNDS = 5
_MOST_CASES = 24
_MOST_INSTANCES = 600
_MOST_TERMS = 16_000
_RESOURCES_PER_TERM = 100
_Position = tuple[Symbol, int]


class _Grounding:
    """With `whole_keys`, variables that are arguments of one function take their terms together."""

    def __init__(self, assertions: Iterable[Term], whole_keys: bool) -> None:
        self.whole_keys = whole_keys
        self._applied: dict[Symbol, dict[tuple[Term, ...], None]] = {}
        self.facts: list[Term] = []
        self.atoms: dict[Term, Term] = {}
        self.seen: set[Term] = set()
        self._plain: dict[Term, Term] = {}
        self._arguments: dict[_Position, dict[Term, None]] = {}
        self._signs: set[tuple[Term, bool]] = set()
        self._universal: dict[Term, list[list[_Position]]] = {}
        self._witnesses: list[Term] = []
        self._done: set[tuple[Term, tuple[Term, ...]]] = set()
        for assertion in assertions:
            self._add(t.TRUE, assertion)
        self._of_goal = list(self._witnesses)

    def _add(self, guard: Term, formula: Term) -> None:
        for term in t.subterms([formula], self.seen):
            if term.op == "apply":
                if self.whole_keys and not term.free:
                    self._applied.setdefault(term.payload, {})[term.args] = None
                for place, argument in enumerate(term.args):
                    if not argument.free:
                        self._arguments.setdefault((term.payload, place), {})[argument] = None
            if term.op == "forall" and not term.free:
                self._plain[term] = self.atoms[term] = t.fresh("for_all", "Bool")
            elif term.quantified and not term.free:
                args = tuple(self._plain.get(argument, argument) for argument in term.args)
                self._plain[term] = t.node(term.op, term.sort, args, term.payload)
        self.facts.append(t.implies(guard, self._plain.get(formula, formula)))
        for quantified, positive in list(self._quantifiers(formula)):
            if positive:
                self._universal[quantified] = _positions(quantified)
            else:
                witnesses = [t.fresh(variable.payload[1], variable.sort) for variable in quantified.payload]
                self._witnesses += witnesses
                self._add(~self.atoms[quantified], ~_instance(quantified, witnesses))

    def _quantifiers(self, formula: Term) -> Iterator[tuple[Term, bool]]:
        """The outermost quantifiers, each with a sign that it has not yet been seen with."""
        pending = [(formula, True)]
        while pending:
            term, sign = entry = pending.pop()
            if entry in self._signs or not term.quantified:
                continue
            self._signs.add(entry)
            if term.op == "forall":
                yield entry
            signs = {"and": [sign], "or": [sign], "not": [not sign], "forall": []}.get(term.op, [True, False])
            pending += [(argument, inner) for argument in term.args for inner in signs]

    def _candidates(self, variable: Term, positions: Sequence[_Position]) -> Iterable[Term]:
        """A key, unlike an index, also takes the keys that the goal speaks of, which it may only be compared with."""
        applied = [term for position in positions for term in self._arguments.get(position, ())]
        of_goal = [term for term in self._of_goal if term.sort == variable.sort]
        return dict.fromkeys(applied + ([] if positions and variable.sort == "Int" else of_goal))

    def _by_whole_keys(self, quantified: Term) -> Iterator[tuple[Term, ...]]:
        found: list[list[dict[Term, Term]]] = []
        for key, uses in _keys(quantified).items():
            rows = (
                tuple(arguments[place] for place in places)
                for symbol, places in uses
                for arguments in self._applied.get(symbol, ())
            )
            found.append([dict(zip(key, row, strict=True)) for row in dict.fromkeys(rows)])
        covered = {variable for key in _keys(quantified) for variable in key}
        for variable, positions in zip(quantified.payload, self._universal[quantified], strict=True):
            found += (
                [] if variable in covered else [[{variable: term} for term in self._candidates(variable, positions)]]
            )
        for parts in itertools.product(*found):
            terms = {variable: term for part in parts for variable, term in part.items()}
            yield tuple(terms[variable] for variable in quantified.payload)

    def instantiate(self, most_terms: int) -> bool:
        """Add one round of instances. False if there are no new ones, or too many."""
        new = []
        for quantified, positions in self._universal.items():
            options = [self._candidates(*entry) for entry in zip(quantified.payload, positions, strict=True)]
            rows = self._by_whole_keys(quantified) if self.whole_keys else itertools.product(*options)
            unseen = (terms for terms in rows if (quantified, terms) not in self._done)
            new += [(quantified, terms) for terms in itertools.islice(unseen, _MOST_INSTANCES)]
        self._done.update(new)
        for quantified, terms in new:
            if len(self.seen) < most_terms:
                self._add(self.atoms[quantified], _instance(quantified, terms))
        return bool(new) and len(self.seen) < most_terms


@functools.lru_cache(maxsize=4096)
def _applications(quantified: Term) -> list[Term]:
    """Those that have one of its variables as an argument."""
    bound, found, pending, seen = frozenset(quantified.payload), [], list(quantified.args), set()
    while pending:
        if (term := pending.pop()) not in seen and not bound.isdisjoint(term.free):
            seen.add(term)
            pending += reversed(term.args)
            if term.op == "apply" and not bound.isdisjoint(term.args):
                found.append(term)
    return found


def _positions(quantified: Term) -> list[list[_Position]]:
    applications = _applications(quantified)
    return [
        list(
            dict.fromkeys(
                (a.payload, place) for a in applications for place, arg in enumerate(a.args) if arg is variable
            )
        )
        for variable in quantified.payload
    ]


@functools.lru_cache(maxsize=4096)
def _keys(quantified: Term) -> dict[tuple[Term, ...], list[tuple[Symbol, list[int]]]]:
    """Disjoint groups of its variables that are arguments of one function, with each such function and the places."""
    found: dict[tuple[Term, ...], list[tuple[Symbol, list[int]]]] = {}
    applications = _applications(quantified) if len(quantified.payload) > 1 else []
    for term in sorted(applications, key=lambda term: -sum(argument in quantified.payload for argument in term.args)):
        key = tuple(variable for variable in quantified.payload if variable in term.args)
        if len(key) > 1 and (key in found or all(set(key).isdisjoint(other) for other in found)):
            found.setdefault(key, []).append((term.payload, list(map(term.args.index, key))))
    # An axiom is needed only where its own symbol is applied. Instances elsewhere would apply it to ever more terms.
    return {key: [use for use in uses if quantified in use[0].axioms] or uses for key, uses in found.items()}


def _instance(quantified: Term, terms: Sequence[Term]) -> Term:
    return t.Substitution(dict(zip(quantified.payload, terms, strict=True)))(quantified.args[0])


def is_impossible(question: str, assertions: Sequence[Term], limit: int, seconds: float) -> bool:
    """Whether the assertions and the axioms of their symbols are proved unsatisfiable. Only a proof is logged.

    With quantifiers, each case of the last assertion is tried alone, as each brings its own terms to instantiate.
    """
    closed = t.with_axioms(assertions)
    with logged() as queries:
        if any(term.quantified for term in closed):
            cases = (t.with_axioms([*assertions[:-1], case]) for case in _cases(assertions[-1]))
            impossible = all(_refutes(question, case, limit, seconds) for case in cases)
        else:
            impossible = _unsatisfiable(question, closed, limit, seconds)
    rely_on(query for query in queries if impossible and not query.satisfiable)
    return impossible


def _cases(formula: Term) -> list[Term]:
    cases = [formula]
    for _ in range(_ROUNDS):
        split = [part for case in cases for part in _alternatives(case)]
        cases = split if len(split) <= _MOST_CASES else cases
    return cases


def _alternatives(formula: Term) -> Sequence[Term]:
    if formula.op == "not" and formula.args[0].op == "and":
        return [~part for part in formula.args[0].args]
    return formula.args if formula.op == "or" else [formula]


def _unsatisfiable(question: str, closed: list[Term], limit: int, seconds: float) -> bool:
    with contextlib.suppress(Undecided):
        return solve(question, closed, limit, seconds) is None
    return False


def _refutes(question: str, closed: list[Term], limit: int, seconds: float) -> bool:
    if not any(term.quantified for term in closed):
        return _unsatisfiable(question, closed, limit, seconds)
    has_keys = any(_keys(term) for term in t.subterms(closed) if term.op == "forall")
    groundings = (_Grounding(closed, whole_keys) for whole_keys in (True, False)[not has_keys :])
    by_instances = any(_by_instances(question, grounding, limit, seconds) for grounding in groundings)
    return by_instances or _unsatisfiable(question, closed, limit // 10, seconds)


def _by_instances(question: str, grounding: _Grounding, limit: int, seconds: float) -> bool:
    solver, added = Solver(limit, seconds, simplex=True), 0
    most_terms = min(limit // _RESOURCES_PER_TERM, _MOST_TERMS * (3 if grounding.whole_keys else 1))
    with contextlib.suppress(Undecided):
        for round_ in range(_ROUNDS):
            if not grounding.instantiate(most_terms) and (round_ or len(grounding.seen) >= most_terms):
                break
            solver.add(grounding.facts[added:])
            added = len(grounding.facts)
            if not solver.check():
                rely_on([Query(question, tuple(grounding.facts), False)])
                return True
    return False
