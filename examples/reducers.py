"""Reducers to try with `lockstep-smt reducer examples/reducers.py`."""

from typing import NamedTuple


class Answer(NamedTuple):
    score: int
    text: str


def keep_best(held: Answer, update: Answer) -> Answer:
    return update if update.score > held.score else held


def add_tokens(held: dict[str, int], update: dict[str, int]) -> dict[str, int]:
    totals = dict(held)
    for model, tokens in update.items():
        totals[model] = totals.get(model, 0) + tokens
    return totals
