"""Conditions as Python-like text. The text is walked as a syntax tree and never evaluated."""

import ast
import contextlib
import copy
from enum import Enum
from typing import Any

from lockstep_smt.model.conditions import All, Condition, Doubt, Not, Pick, Test, all_of, any_of, negation
from lockstep_smt.model.values import to_source
from lockstep_smt.notation.literals import from_source
from lockstep_smt.support.misfits import Misfit, describe

MAX_NESTING = 100

_OPERATORS: dict[type[ast.cmpop], tuple[Any, bool]] = {
    ast.Eq: ("==", True),
    ast.NotEq: ("==", False),
    ast.Lt: ("<", True),
    ast.GtE: ("<", False),
    ast.Gt: (">", True),
    ast.LtE: (">", False),
}
_MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
_USAGE = {
    "pick": "pick(choice), or pick(choice, option, of=count) with options counted from 0",
    "doubt": "doubt(number, 'reason')",
    "test": "test('channel', 'truthy', None, 'subject'), where '==', '<' or '>' may take the place of 'truthy'",
}


def syntax_tree(text: str) -> ast.expr:
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        raise Misfit(f"{describe(text)} is not a Python expression") from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_NESTING):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    raise Misfit(f"the expression is nested more than {MAX_NESTING} levels deep")


def parse_condition(text: str | bool) -> Condition:
    return text if isinstance(text, bool) else _condition(syntax_tree(text))


def _condition(node: ast.expr) -> Condition:
    match node:
        case ast.Constant(bool(value)):
            return value
        case ast.UnaryOp(ast.Not(), part):
            return negation(_condition(part))
        case ast.BoolOp(operator, parts):
            return (all_of if isinstance(operator, ast.And) else any_of)([_condition(part) for part in parts])
        case ast.Call(ast.Name(name), arguments, keywords) if name in _USAGE:
            return _call(name, [*map(_constant, arguments)], {word.arg: _constant(word.value) for word in keywords})
        case ast.Compare(ast.Constant(str(channel)), [ast.In() | ast.NotIn() as operator], [ast.Name("state")]):
            return _signed(Test(channel, "present"), isinstance(operator, ast.In))
        case ast.Compare(first, operators, rest):
            return all_of([*map(_comparison, [first, *rest], operators, rest)])
    return _test(node, "truthy")


def _call(name: str, arguments: list[Any], keywords: dict[str | None, Any]) -> Condition:
    options = keywords.pop("of", 2) if name == "pick" else 2
    match name, [] if keywords else arguments:
        case "pick", [int(choice)] if choice >= 0 and options == 2:
            return Pick(choice)
        case "pick", [int(choice), int(option)] if choice >= 0 and type(options) is int and 0 <= option < options:
            return Pick(choice, option, options)
        case "doubt", [int(number), str(reason)]:
            return Doubt(number, reason)
        case "test", [str(channel), "present" | "truthy" | "==" | "<" | ">", constant, str(subject)] if channel:
            return _hashable(Test(channel, arguments[1], constant, subject))
    raise Misfit(f"expected {_USAGE[name]}")


def _comparison(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Condition:
    whole, kind = ast.Compare(left, [operator], [right]), type(operator)
    if kind in _OPERATORS and not _channels_in(left):
        left, kind, right = right, _MIRRORED.get(kind, kind), left
    try:
        constant = _constant(right)
    except Misfit:
        return _test(whole, "truthy")
    if kind in (ast.Is, ast.IsNot) and constant is None:
        return _signed(_test(left, "=="), kind is ast.Is)
    if kind in (ast.In, ast.NotIn) and isinstance(right, ast.List | ast.Tuple | ast.Set) and right.elts:
        return _signed(any_of([_test(left, "==", _constant(part)) for part in right.elts]), kind is ast.In)
    # `a >= b` is `not a < b` only where the order is total, which it is not for sets.
    if kind in (ast.Eq, ast.NotEq) or (kind in _OPERATORS and isinstance(constant, int | float | str)):
        op, positive = _OPERATORS[kind]
        return _signed(_test(left, op, constant), positive)
    return _test(whole, "truthy")


def _signed(condition: Condition, positive: bool) -> Condition:
    return condition if positive else negation(condition)


def _constant(node: ast.expr) -> Any:
    return from_source(ast.unparse(node), ())


def _channel_of(node: ast.AST) -> str | None:
    match node:
        case ast.Subscript(ast.Name("state"), ast.Constant(str(channel))) if channel:
            return channel
    return None


def _channels_in(node: ast.expr) -> set[str]:
    return {channel for part in ast.walk(node) if (channel := _channel_of(part))}


class _Blanking(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        return ast.Dict([], []) if _channel_of(node) else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in ("state", *_USAGE):
            raise Misfit(f"{node.id!r} cannot be used inside a test; a channel's value is state['name']")
        return node


def _test(subject: ast.expr, op: Any, constant: Any = None) -> Test:
    channels = _channels_in(subject)
    if len(channels) != 1:
        found = f"{describe(ast.unparse(subject))} looks at {len(channels) or 'no'} channels"
        raise Misfit(f"{found}; a test looks at one, as in state['n'] > 1, and pick(1) stands for any other choice")
    return _hashable(Test(channels.pop(), op, constant, ast.unparse(_Blanking().visit(copy.deepcopy(subject)))))


def _hashable(test: Test) -> Test:
    try:
        hash(test)
    except TypeError:
        return _all_in_subject(test)
    return test


def _all_in_subject(test: Test) -> Test:
    constant = to_source(test.constant).replace("{}", "dict()")
    return Test(test.channel, "truthy", None, f"({test.subject}) {test.op} {constant}")


def spell_condition(condition: Condition) -> str | bool:
    return condition if isinstance(condition, bool) else _spell(condition, "or")


def _spell(condition: Condition, inside: str) -> str:
    match condition:
        case Not(All(parts)):
            text = " or ".join(_spell(negation(part), "or") for part in parts)
            return text if inside == "or" else f"({text})"
        case Not(part):
            return f"not {_spell(part, 'not')}"
        case All(parts):
            return " and ".join(_spell(part, "and") for part in parts)
        case Pick(choice, option, options):
            return f"pick({choice})" if (option, options) == (1, 2) else f"pick({choice}, {option}, of={options})"
        case Doubt(number, reason):
            return f"doubt({number}, {reason!r})"
        case Test():
            return _spell_test(_with_plain_constant(condition))
    return str(condition)


def _with_plain_constant(test: Test) -> Test:
    """A spec cannot name the constant's class, so what depends on it moves into the subject, which is only text."""
    channel, op, constant, subject = test.channel, test.op, test.constant, test.subject
    if isinstance(constant, Enum) and constant == constant.value:
        return Test(channel, op, constant.value, subject)
    with contextlib.suppress(Misfit):
        if from_source(to_source(constant), ()) == constant:
            return test
    if isinstance(constant, Enum) and op == "==":
        return Test(channel, op, repr(constant), f"repr({subject})")
    return _all_in_subject(test)


def _spell_test(test: Test) -> str:
    text = test.subject.replace("{}", f"state[{test.channel!r}]")
    if test.op == "present":
        text = f"{test.channel!r} in state"
    elif test.op != "truthy":
        text = f"{text} {test.op} {to_source(test.constant)}"
    with contextlib.suppress(Misfit):
        if parse_condition(f"not {text}") == Not(test) and parse_condition(text) == test:
            return text
    return f"test({test.channel!r}, {test.op!r}, {to_source(test.constant)}, {test.subject!r})"
