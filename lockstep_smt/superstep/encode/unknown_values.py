"""The tests of a value that is not known, as terms that are consistent with each other."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

from lockstep_smt.model.conditions import Test
from lockstep_smt.notation.formulas import is_plain
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term


def _is_finite(constant: Any) -> bool:
    return isinstance(constant, int) or (isinstance(constant, float) and math.isfinite(constant))


def _compared(number: Term, op: str, constant: Fraction) -> Term:
    whole = number.sort == "Int"
    low, high = (t.const(number.sort, near(constant) if whole else constant) for near in (math.floor, math.ceil))
    if op == "==":
        return t.FALSE if whole and constant.denominator > 1 else t.equal(number, low)
    return t.less(number, high) if op == "<" else t.less(low, number)


def _measured(subject: str) -> str | None:
    """The `x` of `len(x)`."""
    inner = subject.removeprefix("len(").removesuffix(")")
    balanced = all(inner.count("(", 0, end) >= inner.count(")", 0, end) for end in range(len(inner) + 1))
    return inner if subject == f"len({inner})" and balanced else None


class _Subject:
    """It equals at most one of the `labels`. Any other value has a number, which is 0 if the value is false.

    For a value that is no number at all, that is 0 or one that no test names.
    """

    def __init__(self, hint: str, number: Term, labels: list[Any], is_number: Term) -> None:
        self._hint, self._is_number = hint, is_number
        label = t.fresh(hint, "Int")
        self._labels = [(constant, t.equal(label, t.integer(place))) for place, constant in enumerate(labels)]
        self._plain = [(constant, term) for constant, term in self._labels if is_plain(constant)]
        self._number = self._by_label(
            lambda c: t.const(number.sort, Fraction(bool(c)) if number.sort == "Real" else int(bool(c))), number
        )
        self.truthy = self._by_label(lambda c: t.boolean(bool(c)), ~_compared(number, "==", Fraction(0)))

    def _by_label(self, known: Callable[[Any], Term | None], otherwise: Term) -> Term:
        for constant, term in self._plain:
            if (value := known(constant)) is not None:
                otherwise = t.ite(term, value, otherwise)
        return otherwise

    def length(self, follows_truth: bool) -> Term:
        size = t.fresh(f"{self._hint}_length", "Int")
        filled = self.truthy if follows_truth else t.fresh(f"{self._hint}_filled", "Bool")
        unknown = t.ite(filled, t.ite(t.less(size, t.ONE), t.ONE, size), t.integer(0))
        return self._by_label(lambda c: t.integer(len(c)) if hasattr(c, "__len__") else None, unknown)

    def answer(self, test: Test) -> Term:
        if test.op == "truthy":
            return self.truthy
        if test.op != "present" and _is_finite(test.constant):
            compared = _compared(self._number, test.op, Fraction(test.constant))
            if test.op != "==":
                return compared
            return (
                compared & ~t.any_of(term for _, term in self._plain) & (t.TRUE if test.constant else self._is_number)
            )
        if test.op == "==":
            return next(term for constant, term in self._labels if constant is test.constant)
        return t.fresh(f"{self._hint}_{test.op}", "Bool")


def unknown_tests(name: str, tests: Iterable[Test], integer: bool, built_in: bool) -> dict[Test, Term]:
    """If not `built_in`, the value's class may answer `bool` and `len` in unrelated ways."""
    own, subjects = list(tests), dict[str, _Subject]()

    def subject(text: str) -> _Subject:
        if text not in subjects:
            labels = [x.constant for x in own if (x.subject, x.op) == (text, "==") and not _is_finite(x.constant)]
            if (whole := _measured(text)) is not None:
                number, is_number = subject(whole).length(built_in), t.TRUE
            else:
                number = t.fresh(name, "Int" if integer and text == "{}" else "Real")
                is_number = t.fresh(f"{name}_is_number", "Bool")
            subjects[text] = _Subject(name, number, labels, is_number)
        return subjects[text]

    compared = {test.subject for test in own if test.op not in ("present", "truthy") or _measured(test.subject)}
    related = compared | {_measured(text) for text in compared}
    return {
        test: subject(test.subject).answer(test)
        if test.op != "present" and test.subject in related and (built_in or test.op != "truthy")
        else t.fresh(f"{name}_{test.op}", "Bool")
        for test in own
    }
