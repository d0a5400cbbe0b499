"""Write terms as SMT-LIB 2. Every symbol is generated, so users' names never become syntax."""

import re
import struct
import textwrap
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from lockstep_smt.model.certificate import Obligation
from lockstep_smt.smt.terms import FALSE, TRUE, Symbol, Term, free_variables, node, subterms

if TYPE_CHECKING:
    from lockstep_smt.smt.solver import Query

_LONGEST_INLINE = 100
_WIDTH = 118
_AT_MOST = re.compile(r"\(_ at-most (\d+)\)")
_NOT_IN_SYMBOLS = re.compile(r"[^A-Za-z0-9_]+")


def verbatim(term: Term, mark: Hashable = None) -> Term:
    """A term that prints as this one, but that constant folding cannot see through. Unlike marks keep two apart."""
    return node("verbatim", term.sort, (term,), mark)


class Printer:
    """Prints terms one batch after another, declaring each symbol and defining each long subterm once."""

    def __init__(self) -> None:
        self._seen: set[Term] = set()
        self._text: dict[Term, str] = {}
        self._symbols: dict[Symbol, str] = {}
        self._uses: Counter[str] = Counter()

    def print(self, terms: Sequence[Term]) -> tuple[list[str], list[str]]:
        """The new declarations and definitions that the terms need, and the text of each term."""
        preamble: list[str] = []
        new = subterms(terms, self._seen)
        uses = Counter(arg for term in new for arg in term.args)
        for term in new:
            text = self._spell(term, preamble)
            if term.args and term.op != "verbatim" and uses[term] and len(text) > _LONGEST_INLINE // min(uses[term], 2):
                text = self._define(term, text, preamble)
            self._text[term] = text
        return preamble, [self._text[term] for term in terms]

    def _name(self, hint: str) -> str:
        stem = _NOT_IN_SYMBOLS.sub("_", hint)[:40].lstrip("0123456789") or "x"
        self._uses[stem] += 1
        return f"{stem}!{self._uses[stem]}"

    def _spell(self, term: Term, preamble: list[str]) -> str:
        if term.op == "const":
            return _constant(term)
        if term.op == "var":
            return self._name(term.payload[1])
        args = " ".join(self._text[arg] for arg in term.args)
        if term.op == "verbatim":
            return args
        if term.op == "forall":
            return f"(forall ({self._parameters(term.payload)}) {args})"
        head = term.op
        if head == "apply":
            if term.payload not in self._symbols:
                name = self._symbols[term.payload] = self._name(term.payload.hint)
                preamble.append(f"(declare-fun {name} ({' '.join(arg.sort for arg in term.args)}) {term.sort})")
            head = self._symbols[term.payload]
        return f"({head} {args})" if args else head

    def _parameters(self, variables: Sequence[Term]) -> str:
        return " ".join(f"({self._text[variable]} {variable.sort})" for variable in variables)

    def _define(self, term: Term, text: str, preamble: list[str]) -> str:
        name = self._name("t")
        free = free_variables(term)
        preamble.append(f"(define-fun {name} ({self._parameters(free)}) {term.sort} {text})")
        return f"({name} {' '.join(self._text[variable] for variable in free)})" if free else name


class _StandardPrinter(Printer):
    """For other solvers and for people: cardinalities are sums, and a long term has an argument a line."""

    def _spell(self, term: Term, preamble: list[str]) -> str:
        parts = [self._text[arg] for arg in term.args]
        if bound := _AT_MOST.fullmatch(term.op):
            ones = [f"(ite {part} 1 0)" for part in parts]
            return f"(<= {_listed('+', ones) if len(ones) > 1 else ones[0]} {bound[1]})"
        return _listed(term.op, parts) if term.op in ("and", "or", "+", "ite") else super()._spell(term, preamble)


def _listed(head: str, parts: Sequence[str]) -> str:
    gap = "\n  " if sum(map(len, parts)) > _LONGEST_INLINE else " "
    return f"({gap.join([head, *parts])})"


def script(question: str, assertions: Sequence[Term], status: str) -> str:
    """A complete query that any SMT-LIB 2 solver can read."""
    preamble, texts = _StandardPrinter().print([term for term in dict.fromkeys(assertions) if term is not TRUE])
    preamble.sort(key=lambda line: not line.startswith("(declare-fun"))
    asked = "".join(c if c.isascii() and c.isprintable() else ascii(c)[1:-1] for c in question)
    comment = textwrap.wrap(f"{asked} {'Yes' if status == 'sat' else 'No'}: the query is {status}.", _WIDTH)
    header = ["(set-info :smt-lib-version 2.6)", "(set-logic ALL)", f"(set-info :status {status})"]
    blocks = [[*(f"; {line}" for line in comment), *header], preamble, [f"(assert {text})" for text in texts]]
    return "".join("\n".join(block) + "\n\n" for block in blocks if block) + "(check-sat)\n"


def is_folded(query: "Query") -> bool:
    """Whether building the query answered it, which leaves a solver nothing to confirm."""
    return any(term is FALSE for term in query.assertions) or all(term is TRUE for term in query.assertions)


def obligations_of(claim: str, queries: Iterable["Query"], folded_too: bool = False) -> tuple[Obligation, ...]:
    """Each distinct query as a script. One with no question was only part of a search."""
    kept = (query for query in dict.fromkeys(queries) if query.question and (folded_too or not is_folded(query)))
    answered = ((query, "sat" if query.satisfiable else "unsat") for query in kept)
    found = (Obligation(q.question, status, script(q.question, q.assertions, status), claim) for q, status in answered)
    return tuple(dict.fromkeys(found))


def _constant(term: Term) -> str:
    value = term.payload
    if term.sort == "Bool":
        return "true" if value else "false"
    if term.sort == "String":
        plain = (c if " " <= c <= "~" and c not in '"\\' else f"\\u{{{ord(c):x}}}" for c in value)
        return f'"{"".join(plain)}"'
    if term.sort == "Float64":
        bits = f"{struct.unpack('>Q', struct.pack('>d', value))[0]:064b}"
        return f"(fp #b{bits[0]} #b{bits[1:12]} #b{bits[12:]})"
    size = abs(Fraction(value))
    if term.sort == "Int":
        text = str(size.numerator)
    else:
        text = f"{size.numerator}.0" if size.denominator == 1 else f"(/ {size.numerator}.0 {size.denominator}.0)"
    return f"(- {text})" if value < 0 else text
