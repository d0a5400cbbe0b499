"""Reducers over dicts."""

import copy
import operator
from collections import Counter, defaultdict
from functools import partial
from itertools import chain
from typing import Any, Callable, Optional


def count_votes(left: dict[str, int], right: dict[str, int]) -> dict[str, int]:
    tally = Counter(left)
    tally.update(right)
    return dict(tally)


def add_counters(left: Counter[str], right: Counter[str]) -> Counter[str]:
    return left + right


def peak_counters(left: Counter[str], right: Counter[str]) -> Counter[str]:
    return left | right


def total_tokens(left: dict[str, int], right: dict[str, int]) -> dict[str, int]:
    totals = defaultdict(int)
    for model, n in chain(left.items(), right.items()):
        totals[model] += n
    return dict(totals)


def group_tags(left: dict[str, set[str]], right: dict[str, set[str]]) -> dict[str, set[str]]:
    grouped = defaultdict(set)
    for source in (left, right):
        for name, tags in source.items():
            grouped[name] |= tags
    return dict(grouped)


def merge_context(left: Optional[dict[str, Any]], right: Optional[dict[str, Any]]) -> dict[str, Any]:
    return (left or {}) | (right or {})


def update_in_place(left: dict[str, Any], right: dict[str, Any]) -> dict[str, Any]:
    left.update((k, v) for k, v in right.items() if v is not None)
    return left


def best_scores(left: dict[str, int], right: dict[str, int]) -> dict[str, int]:
    best = left.copy()
    for name, score in right.items():
        if (held := best.get(name)) is None or score > held:
            best[name] = score
    return best


def gather_notes(left: dict[str, list[str]], right: dict[str, list[str]]) -> dict[str, list[str]]:
    merged = copy.deepcopy(left)
    for topic in right:
        merged.setdefault(topic, []).extend(right[topic])
    return merged


def _merge_with(combine: Callable[[int, int], int], left: dict[str, int], right: dict[str, int]) -> dict[str, int]:
    return left | right | {k: combine(left[k], right[k]) for k in left.keys() & right.keys()}


sum_shared = partial(_merge_with, operator.add)


def count_calls(left: dict[str, int], right: dict[str, int]) -> dict[str, int]:
    out = dict(left)
    for tool, n in right.items():
        try:
            out[tool] += n
        except KeyError:
            out[tool] = n
    return out


def apply_patch(left: dict[str, str], right: dict[str, str | None]) -> dict[str, str]:
    return {path: text for path, text in (left | right).items() if text is not None}
