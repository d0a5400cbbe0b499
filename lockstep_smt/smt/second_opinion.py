"""Solve an SMT-LIB 2 script with cvc5, which shares no code with Z3."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from lockstep_smt.support.errors import InputError, OutOfTime
from lockstep_smt.support.processes import ChildFailed, isolated

# Options, each with its share of the time. The later ones help with quantifiers.
_ATTEMPTS: tuple[tuple[dict[str, str], float], ...] = (({}, 0.6), ({"enum-inst": "true"}, 0.2), ({"mbqi": "true"}, 0.2))
_STATEMENTS = ("set-logic", "declare-fun", "define-fun", "assert")
_GRACE_SECONDS = 1


class Answer(NamedTuple):
    status: Literal["sat", "unsat", "unknown", "unparsable"]
    reason: str | None = None


def load_cvc5() -> Any:
    try:
        import cvc5
    except ImportError:
        raise InputError("checking needs cvc5; install it with: pip install 'lockstep-smt[cvc5]'") from None
    return cvc5


def ask_cvc5(script: str, seconds: float) -> Answer:
    """It runs in a child process, as cvc5 can abort, and does not always notice its own time limit."""
    load_cvc5()

    def attempts() -> Iterator[Answer]:
        chosen = _ATTEMPTS if "(forall " in script else (({}, 1.0),)
        for options, share in chosen:
            yield (answer := ask_in_process(script, {**options, "tlimit-per": str(_milliseconds(seconds * share))}))
            if answer.status != "unknown":
                return

    try:
        return list(isolated(attempts, seconds + _GRACE_SECONDS, quiet=True))[-1]
    except OutOfTime:
        return Answer("unknown", "timeout")
    except ChildFailed as failure:
        return Answer("unknown", f"cvc5 failed: {failure}")


def _milliseconds(seconds: float) -> int:
    return max(int(min(seconds, 1e6) * 1000), 1)


def ask_in_process(script: str, options: dict[str, str]) -> Answer:
    """One attempt, with these cvc5 options."""
    cvc5 = load_cvc5()
    manager = cvc5.TermManager()
    solver, symbols = cvc5.Solver(manager), cvc5.SymbolManager(manager)
    for option, value in options.items():
        solver.setOption(option, value)
    parser = cvc5.InputParser(solver, symbols)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "query")
    asked = False
    try:
        while not (command := parser.nextCommand()).isNull():
            name = command.getCommandName()
            if asked or name not in (*_STATEMENTS, "set-info", "check-sat"):
                return Answer("unparsable", f"unexpected command {name}")
            asked = name == "check-sat"
            # `set-info` is left out, so that cvc5 is not told which answer is expected.
            if name in _STATEMENTS and (complaint := command.invoke(solver, symbols).strip()):
                return Answer("unparsable", complaint)
    except RuntimeError as error:
        return Answer("unparsable", _first_line(error))
    if not asked:
        return Answer("unparsable", "it has no check-sat")
    try:
        result = solver.checkSat()
    except RuntimeError as error:
        return Answer("unknown", _first_line(error))
    if result.isUnknown():
        return Answer("unknown", result.getUnknownExplanation().name.lower().replace("_", " "))
    return Answer("sat" if result.isSat() else "unsat")


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
