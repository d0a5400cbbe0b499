"""Witnesses that rest on the order of a set of strings, which another hash seed would change.

Two orders of insertion give different iteration orders only if two strings collide in the table. Among a few strings
that is luck, and among hundreds it is all but certain.
"""

from collections.abc import Sequence
from typing import Any

from lockstep_smt.algebra.laws import refuting
from lockstep_smt.algebra.laws.claims import Claim
from lockstep_smt.algebra.laws.clues import Clues
from lockstep_smt.model import types
from lockstep_smt.model.types import Type

_SET_MAKERS = {"set", "frozenset", "BUILD_SET", "keys", "union"}
_RENAMINGS = 16
_WIDTH = 100


def uses_sets(clues: Clues) -> bool:
    return bool(clues.names & _SET_MAKERS)


def is_luck(claim: Claim, values: Sequence[Any], clues: Clues) -> bool:
    """Renaming the strings changes their hashes as a new seed would, and keeps their order."""
    kept = {"", *clues.of_class(str)}
    return uses_sets(clues) and not all(
        refuting.run(claim, _renamed(list(values), f" {number}", kept)).differs for number in range(_RENAMINGS)
    )


def _renamed(value: Any, suffix: str, kept: set[str]) -> Any:
    if type(value) is str:
        return value if value in kept else value + suffix
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(_renamed(item, suffix, kept) for item in value)
    if type(value) is dict:
        return {key: _renamed(item, suffix, kept) for key, item in value.items()}
    return value


def wide_witness(claim: Claim) -> tuple[tuple[str, ...], list[Any]] | None:
    """Expressions for many distinct strings, and their values, if they break the claim."""
    found = [_wide(hole.type, prefix) for hole, prefix in zip(refuting.holes_of(claim), "abc", strict=False)]
    if not all(found):
        return None
    expressions, values = zip(*filter(None, found), strict=True)
    return (expressions, list(values)) if refuting.breaks(claim, values) else None


def _wide(type_: Type, prefix: str) -> tuple[str, Any] | None:
    for member in types.members_of(type_):
        if member == types.ListOf(types.STR):
            return f"[f'{prefix}{{n}}' for n in range({_WIDTH})]", [f"{prefix}{n}" for n in range(_WIDTH)]
        plain = isinstance(member, types.DictOf) and member == types.DictOf(types.STR, member.value)
        if plain and (inner := _wide(member.value, prefix)):  # type: ignore[union-attr]
            return f"{{'k': {inner[0]}}}", {"k": inner[1]}
    return None
