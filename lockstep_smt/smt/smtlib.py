"""Write terms as SMT-LIB 2. Every symbol is generated, so users' names never become syntax."""

import re
import struct
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from lockstep_smt.smt.terms import Symbol, Term, free_variables, subterms

_LONGEST_INLINE = 100
_NOT_IN_SYMBOLS = re.compile(r"[^A-Za-z0-9_]+")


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
            if term.args and uses[term] and len(text) > _LONGEST_INLINE // min(uses[term], 2):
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


def script(question: str, assertions: Sequence[Term], status: str) -> str:
    """A complete query that any SMT-LIB 2 solver can read."""
    preamble, texts = Printer().print(assertions)
    comment = "".join(c if c.isascii() and c.isprintable() else ascii(c)[1:-1] for c in question)
    header = [f"; {comment}", "(set-info :smt-lib-version 2.6)", "(set-logic ALL)", f"(set-info :status {status})"]
    return "\n".join([*header, *preamble, *(f"(assert {text})" for text in texts), "(check-sat)", ""])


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
