"""Seventy reducers that look order-independent and are not. See WITNESSES."""
import copy
import enum
import functools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Optional, Union
from uuid import UUID

from pydantic import BaseModel

# ---- (1) loops that carry nested state


def nested_max_by_cell(held: dict[str, dict[str, int]], update: list[tuple[str, str, int]]) -> dict[str, dict[str, int]]:
    out = {k: dict(v) for k, v in held.items()}
    for row, col, n in update:
        cells = out.setdefault(row, {})
        cells[col] = max(cells.get(col) or n, n)
    return out


def link_new_edges(held: dict[str, set[str]], update: set[tuple[str, str]]) -> dict[str, set[str]]:
    out = {k: set(v) for k, v in held.items()}
    for src, dst in update:
        if src not in held.get(dst, set()):
            out.setdefault(src, set()).add(dst)
    return out


def count_and_peak(held: dict[str, tuple[int, int]], update: list[tuple[str, int]]) -> dict[str, tuple[int, int]]:
    out = dict(held)
    for key, n in update:
        count, peak = out.get(key, (0, n))
        out[key] = (count + 1, max(peak, n) if count else n)
    return out


def tally_then_tidy(held: Counter[str], update: list[tuple[str, int]]) -> Counter[str]:
    out = Counter(held)
    for key, n in update:
        out[key] += n
    return +out


def touch_by_reading(held: dict[str, int], update: list[tuple[str, str]]) -> dict[str, int]:
    out = defaultdict(int, held)
    for key, parent in update:
        if key in out:
            out[key] += 1
        if out[parent] < 0:
            continue
    return dict(out)


def bulk_or_single(held: dict[str, set[int]], update: list[tuple[str, int]]) -> dict[str, set[int]]:
    out = {k: set(v) for k, v in held.items()}
    if len(update) > 12:
        for key, n in update:
            out.setdefault(key, set()).discard(n)
    else:
        for key, n in update:
            out.setdefault(key, set()).add(n)
    return out


def batch_size_cap(held: dict[str, dict[str, int]], update: list[tuple[str, str]]) -> dict[str, dict[str, int]]:
    out = copy.deepcopy(held)
    for row, col in update:
        cells = out.setdefault(row, {})
        cells[col] = min(cells.get(col, 0) + 1, 1000 + len(update))
    return out


def credit_first_key(held: dict[str, int], update: dict[str, int]) -> dict[str, int]:
    out = dict(held)
    for key, n in update.items():
        out[key] = out.get(key, 0) + n
    if len(out) > 1:
        out[next(iter(out))] += 1
    return out


def two_best_scores(held: tuple[int, int, int], update: list[int]) -> tuple[int, int, int]:
    best, second, seen = held
    for n in update:
        seen += 1
        if n > best:
            best, second = n, best
        elif n > second + 1:
            second = n
    return best, second, seen


def toggle_then_prune(held: dict[str, set[int]], update: list[tuple[str, int]]) -> dict[str, set[int]]:
    out = {k: set(v) for k, v in held.items()}
    for key, n in update:
        out.setdefault(key, set()).symmetric_difference_update({n})
    if update and not out[update[0][0]]:
        del out[update[0][0]]
    return out


# ---- (2) grouping into a dict of lists


def group_sort_casefold(held: dict[int, list[str]], update: list[tuple[int, str]]) -> dict[int, list[str]]:
    out = {k: list(v) for k, v in held.items()}
    for key, word in update:
        out.setdefault(key, []).append(word)
    return {k: sorted(v, key=str.lower) for k, v in out.items()}


def group_sort_first_group(held: dict[str, list[int]], update: list[tuple[str, int]]) -> dict[str, list[int]]:
    out = {k: list(v) for k, v in held.items()}
    for key, n in update:
        out.setdefault(key, []).append(n)
    for key, _ in update[:8]:
        out[key].sort()
    return out


def group_sort_a_copy(held: dict[str, list[int]], update: list[tuple[str, int]]) -> dict[str, list[int]]:
    out = defaultdict(list, {k: list(v) for k, v in held.items()})
    for key, n in update:
        out[key].append(n)
    for values in out.values():
        values = list(values)
        values.sort()
    return dict(out)


def group_trim_then_sort(held: dict[str, list[int]], update: list[tuple[str, int]]) -> dict[str, list[int]]:
    out = {k: list(v) for k, v in held.items()}
    for key, n in update:
        out.setdefault(key, []).append(n)
    return {k: sorted(v[:50]) for k, v in out.items()}


def group_skip_seen(held: dict[str, list[int]], update: list[tuple[str, int]]) -> dict[str, list[int]]:
    out = {k: list(v) for k, v in held.items()}
    for key, n in update:
        if n not in held.get(key, []):
            out.setdefault(key, []).append(n)
    return {k: sorted(v) for k, v in out.items()}


def group_sort_sets(held: dict[str, list[frozenset[int]]], update: list[tuple[str, frozenset[int]]]) -> dict[str, list[frozenset[int]]]:
    out = {k: list(v) for k, v in held.items()}
    for key, tags in update:
        out.setdefault(key, []).append(tags)
    return {k: sorted(v) for k, v in out.items()}


def regroup_take_first(held: list[tuple[str, int, str]], update: list[tuple[str, int, str]]) -> list[tuple[str, int, str]]:
    groups = defaultdict(list)
    for row in held + update:
        groups[row[0]].append(row)
    return sorted(max(rows, key=lambda r: (r[1], len(r[2]))) for rows in groups.values())


def regroup_flatten(held: list[int], update: list[int]) -> list[int]:
    groups: dict[int, list[int]] = {}
    for n in held + update:
        groups.setdefault(n // 1000, []).append(n)
    return [n for values in groups.values() for n in sorted(values)]


def group_drop_last_repeat(held: dict[str, list[int]], update: list[tuple[str, int]]) -> dict[str, list[int]]:
    out = {k: sorted(v) for k, v in held.items()}
    for key, n in update:
        bucket = out.setdefault(key, [])
        if not bucket or bucket[-1] != n:
            bucket.append(n)
    return {k: sorted(v) for k, v in out.items()}


def group_sort_optional(held: dict[str, list[Optional[int]]], update: list[tuple[str, Optional[int]]]) -> dict[str, list[Optional[int]]]:
    out = {k: list(v) for k, v in held.items()}
    for key, n in update:
        out.setdefault(key, []).append(n)
    for values in out.values():
        values.sort(key=lambda n: n or 0)
    return out


# ---- (3) aliasing


class Stats(BaseModel):
    hits: int = 0


@dataclass
class Bag:
    items: set[int]


@dataclass
class Shelf:
    left: Bag
    right: Bag


class Crate:
    def __init__(self, items: set[int]):
        self.items = items

    def __eq__(self, other):
        return isinstance(other, Crate) and self.items == other.items


def fromkeys_shared_list(held: dict[str, list[int]], update: list[tuple[str, int]]) -> dict[str, list[int]]:
    out = dict.fromkeys([k for k, _ in update], [])
    out.update({k: list(v) for k, v in held.items()})
    for key, n in update:
        out[key].append(n)
    return {k: sorted(v) for k, v in out.items()}


def one_default_set(held: dict[str, set[int]], update: list[tuple[str, int]]) -> dict[str, set[int]]:
    out = {k: set(v) for k, v in held.items()}
    empty: set[int] = set()
    for key, n in update:
        out.setdefault(key, empty).add(n)
    return {k: set(v) for k, v in out.items()}


def record_under_two_names(held: dict[str, Stats], update: tuple[str, str, Stats]) -> dict[str, Stats]:
    name, nickname, record = update
    hits = record.hits
    record.hits = 0
    held.setdefault(name, record)
    held.setdefault(nickname, record)
    held[name].hits += hits
    return {k: Stats(hits=v.hits) for k, v in held.items()}


def shallow_snapshot(held: dict[str, set[int]], update: tuple[set[int], set[int]]) -> dict[str, set[int]]:
    held.setdefault("all", set())
    trial = held.copy()
    trial["all"] -= update[1]
    held["all"] |= update[0]
    return held


def rows_by_multiplication(held: list[list[int]], update: tuple[bool, int]) -> list[list[int]]:
    rows = held if len(held) == 2 else [[]] * 2
    side, n = update
    rows[1 if side else 0].append(n)
    return [sorted(r) for r in rows]


def shelf_one_bag(held: Optional[Shelf], update: tuple[set[int], set[int]]) -> Optional[Shelf]:
    if held is None:
        items: set[int] = set()
        held = Shelf(Bag(items), Bag(items))
    held.left.items |= update[0]
    held.right.items |= update[1]
    return Shelf(Bag(set(held.left.items)), Bag(set(held.right.items)))


def crate_over_bag(held: Bag, update: tuple[set[int], int]) -> Bag:
    scratch = Crate(held.items)
    scratch.items.discard(update[1])
    held.items.update(update[0])
    return held


def deepcopy_keeps_sharing(held: dict[str, dict[str, int]], update: tuple[str, str, int]) -> dict[str, dict[str, int]]:
    src, dst, n = update
    blank = {"n": 0}
    out = copy.deepcopy({src: blank, dst: blank, **held})
    out[dst]["n"] = out[dst].get("n", 0) + n
    return {k: dict(v) for k, v in out.items()}


def factory_returns_same(held: dict[str, dict[str, int]], update: list[tuple[str, str]]) -> dict[str, dict[str, int]]:
    zero: dict[str, int] = {}
    out = defaultdict(lambda: zero, {k: dict(v) for k, v in held.items()})
    for row, col in update:
        out[row][col] = out[row].get(col, 0) + 1
    return {k: dict(v) for k, v in out.items()}


def _absorb(into: set[int], extra: set[int]) -> set[int]:
    if not into:
        return extra
    into |= extra
    return into


def helper_returns_argument(held: tuple[set[int], set[int]], update: tuple[set[int], int]) -> tuple[set[int], set[int]]:
    left = _absorb(held[0], update[0])
    right = _absorb(held[1], update[0])
    right.add(update[1])
    return set(left), set(right)


# ---- (4) maximal elements and searches


def _beats_twice(o: int, e: int) -> bool:
    return o >= 2 * e and o != e


def front_doubling(held: set[int], update: set[int]) -> set[int]:
    both = held | update
    return {e for e in both if not any(_beats_twice(o, e) for o in both)}


def front_within_window(held: set[int], update: set[int]) -> set[int]:
    both = held | update
    return {e for e in both if not any(0 < o - e < 1_000_000 for o in both)}


def _beats_weakly(o: tuple[int, int], e: tuple[int, int]) -> bool:
    return o[0] >= e[0] and o[1] >= e[1] - 1 and o[0] + o[1] > e[0] + e[1]


def front_with_slack(held: set[tuple[int, int]], update: set[tuple[int, int]]) -> set[tuple[int, int]]:
    both = held | update
    return {e for e in both if not any(_beats_weakly(o, e) for o in both)}


def front_tied_labels(held: set[tuple[int, str]], update: set[tuple[int, str]]) -> set[tuple[int, str]]:
    both = held | update
    return {e for e in both if not any(o != e and o[0] >= e[0] for o in both)}


def front_wildcard_owner(held: set[tuple[Optional[str], int]], update: set[tuple[Optional[str], int]]) -> set[tuple[Optional[str], int]]:
    both = held | update
    return {e for e in both if not any((o[0] is None or e[0] is None or o[0] == e[0]) and o[1] > e[1] for o in both)}


def _beats_serial(o: int, e: int) -> bool:
    return 0 < (o - e) % 65536 < 32768


def front_serial_numbers(held: set[int], update: set[int]) -> set[int]:
    both = held | update
    return {e for e in both if not any(_beats_serial(o, e) for o in both)}


def front_self_beating(held: set[tuple[int, int]], update: set[tuple[int, int]]) -> set[tuple[int, int]]:
    both = held | update
    return {e for e in both if not any(o[0] > e[1] for o in both)}


def front_only_new_checked(held: set[frozenset[int]], update: set[frozenset[int]]) -> set[frozenset[int]]:
    both = held | update
    return {e for e in both if not any(e < o for o in (both if e in held else held))}


def _first_above(rows: list[int], limit: int) -> Optional[int]:
    for n in rows:
        if n > limit:
            return n
    return None


def raise_to_first_above(held: int, update: list[int]) -> int:
    found = _first_above(update, held)
    return held if found is None else found


def _all_positive(rows: set[int]) -> bool:
    for n in rows:
        if n <= 0:
            return False
    return bool(rows)


def union_while_healthy(held: tuple[set[int], bool], update: set[int]) -> tuple[set[int], bool]:
    both = held[0] | update
    return both, held[1] and _all_positive(both)


# ---- (5) recursion

Tree = dict[str, Union[int, "Tree"]]
MaybeTree = dict[str, Optional["MaybeTree"]]
Trie = dict[str, "Trie"]


@dataclass
class Node:
    value: int
    left: Optional["Node"] = None
    right: Optional["Node"] = None


def _merge_falsy(x, y):
    if not x:
        return y
    if not y:
        return x
    return {k: _merge_falsy(x.get(k), y.get(k)) for k in x.keys() | y.keys()}


def tree_none_or_empty(held: MaybeTree, update: MaybeTree) -> MaybeTree:
    return _merge_falsy(held, update)


def _merge_leaves(x, y):
    if isinstance(x, dict) and isinstance(y, dict):
        return {**x, **y, **{k: _merge_leaves(x[k], y[k]) for k in x if k in y}}
    if isinstance(x, dict):
        return x
    if isinstance(y, dict):
        return y
    return max(x, y)


def _merge_zero(x, y):
    if isinstance(x, dict) and isinstance(y, dict):
        return {k: _merge_zero(x.get(k, 0), y.get(k, 0)) for k in x.keys() | y.keys()}
    if isinstance(x, dict):
        return x if y == 0 else y
    if isinstance(y, dict):
        return y if x == 0 else x
    return x + y


def tree_zero_is_neutral(held: Tree, update: Tree) -> Tree:
    return _merge_zero(held, update)


def tree_prune_in_wrapper(held: Tree, update: Tree) -> Tree:
    return {k: v for k, v in _merge_leaves(held, update).items() if v != 0}


def _merge_depth(x, y, depth):
    if depth > 5:
        return x or y
    return {k: _merge_depth(x.get(k, {}), y.get(k, {}), depth + 1) for k in x.keys() | y.keys()}


def trie_depth_limit(held: Trie, update: Trie) -> Trie:
    return _merge_depth(held, update, 0)


def _merge_trie(x, y):
    return {k: _merge_trie(x.get(k, {}), y.get(k, {})) for k in x.keys() | y.keys()}


def trie_unwrap_root(held: Trie, update: Trie) -> Trie:
    merged = _merge_trie(held, update)
    if len(merged) == 1 and "root" in merged:
        return merged["root"]
    return merged


def node_sum_drop_zero_leaf(held: Optional[Node], update: Optional[Node]) -> Optional[Node]:
    if held is None:
        return update
    if update is None:
        return held
    left = node_sum_drop_zero_leaf(held.left, update.left)
    right = node_sum_drop_zero_leaf(held.right, update.right)
    if left is None and right is None and held.value + update.value == 0:
        return None
    return Node(held.value + update.value, left, right)


def node_max_zero_filler(held: Optional[Node], update: Optional[Node]) -> Optional[Node]:
    if update is None:
        return held
    if held is None:
        return Node(update.value, update.left, node_max_zero_filler(Node(0), update.right) if update.right else None)
    return Node(max(held.value, update.value), node_max_zero_filler(held.left, update.left), node_max_zero_filler(held.right, update.right))


def node_sum_equal_shortcut(held: Optional[Node], update: Optional[Node]) -> Optional[Node]:
    if held is None or update is None:
        return held or update
    left = held.left if held.left == update.left else node_sum_equal_shortcut(held.left, update.left)
    return Node(held.value + update.value, left, node_sum_equal_shortcut(held.right, update.right))


def _merge_tombstones(x, y):
    out = dict(x)
    for k, v in y.items():
        if k not in out:
            out[k] = v
        elif out[k] is None:
            out[k] = v or None
        elif v is not None:
            out[k] = _merge_tombstones(out[k], v)
    return out


def tree_or_none(held: MaybeTree, update: MaybeTree) -> MaybeTree:
    return _merge_tombstones(held, update)


def _merge_pruned(x, y):
    if not isinstance(x, dict) or not isinstance(y, dict):
        if isinstance(x, dict):
            return x
        return y if isinstance(y, dict) else max(x, y)
    out = dict(x)
    for k, v in y.items():
        if k in out:
            out[k] = _merge_pruned(out[k], v)
        elif v != {}:
            out[k] = v
    return out


def tree_skip_new_empty(held: Tree, update: Tree) -> Tree:
    return _merge_pruned(held, update)


# ---- (6) library values and arithmetic


class Perm(enum.Flag):
    READ = 1
    WRITE = 2
    RUN = 4
    EDIT = 3


def date_shift_overflow(held: date, update: timedelta) -> date:
    return held + update


def timedelta_longest_by_parts(held: timedelta, update: timedelta) -> timedelta:
    return max(held, update, key=lambda t: (t.days, t.seconds))


def bytes_max_stripped(held: bytes, update: bytes) -> bytes:
    return max(held, update, key=lambda b: int.from_bytes(b, "big"))


def uuid_latest(held: UUID, update: UUID) -> UUID:
    return max(held, update, key=lambda u: (u.time, u.clock_seq, u.node))


def flag_grant(held: Perm, update: Perm) -> Perm:
    if update in Perm.EDIT and held & update:
        return held
    return held | update


def decimal_total(held: Decimal, update: Decimal) -> Decimal:
    return held + update


def fraction_round_total(held: int, update: Fraction) -> int:
    return round(held + update)


def modular_power(held: int, update: int) -> int:
    return pow(held, update % 1008 + 1, 1009) if update else held % 1008


def words_in_one_string(held: str, update: str) -> str:
    return ",".join(sorted(set(held.split(",") if held else []) | set(update.split(","))))


def product_by_reduce(held: int, update: list[int]) -> int:
    return math.prod([held, functools.reduce(lambda x, y: x * y % 97, update)]) % 97


# ---- (7) plain classes whose __init__ copies or converts


class Tags:
    def __init__(self, items: set[str]):
        self.items = set(items or {"general", "misc"})

    def __eq__(self, other):
        return isinstance(other, Tags) and self.items == other.items


def tags_intersect(held: Tags, update: Tags) -> Tags:
    return Tags(held.items & update.items)


class Limit:
    def __init__(self, n: Optional[int]):
        self.n = n or None

    def __eq__(self, other):
        return isinstance(other, Limit) and self.n == other.n


def limit_highest(held: Limit, update: int) -> Limit:
    return Limit(update if held.n is None else max(held.n, update))


class Members:
    def __init__(self, ids: set[int]):
        self.ids = list(ids)

    def __eq__(self, other):
        return isinstance(other, Members) and self.ids == other.ids


def members_union(held: Members, update: set[int]) -> Members:
    return Members(set(held.ids) | update)


class Table:
    def __init__(self, rows: Optional[dict[str, int]]):
        self.rows = rows or {}

    def __eq__(self, other):
        return isinstance(other, Table) and self.rows == other.rows


def table_through_view(held: Table, update: tuple[str, bool]) -> Table:
    key, direct = update
    target = held if direct else Table(held.rows)
    target.rows[key] = target.rows.get(key, 0) + 1
    return held


class Index:
    def __init__(self, pairs: list[tuple[str, int]]):
        self.pairs = sorted(dict(pairs).items())

    def __eq__(self, other):
        return isinstance(other, Index) and self.pairs == other.pairs


def index_concat(held: Index, update: Index) -> Index:
    return Index(held.pairs + update.pairs)


class Amount:
    def __init__(self, value: Union[int, Fraction]):
        self.value = int(value)

    def __eq__(self, other):
        return isinstance(other, Amount) and self.value == other.value


def amount_add(held: Amount, update: Fraction) -> Amount:
    return Amount(held.value + update)


class Versioned:
    def __init__(self, items: set[int], version: int):
        self.items = set(items)
        self.version = version

    def __eq__(self, other):
        return isinstance(other, Versioned) and self.items == other.items


def versioned_skip_equal(held: Versioned, update: Versioned) -> Versioned:
    if held == update or update.version < held.version:
        return held
    if update.version > held.version:
        return Versioned(update.items, update.version)
    return Versioned(held.items | update.items, held.version)


class Buckets:
    def __init__(self, groups: dict[str, set[int]]):
        self.groups = dict(groups)

    def __eq__(self, other):
        return isinstance(other, Buckets) and self.groups == other.groups


def buckets_dry_run(held: Buckets, update: tuple[str, int, bool]) -> Buckets:
    key, n, commit = update
    trial = Buckets(held.groups)
    trial.groups.setdefault(key, set()).add(n)
    return trial if commit else held


class Parity:
    def __init__(self, items: list[int]):
        self.items = sorted(set(items))

    def __eq__(self, other):
        return isinstance(other, Parity) and self.items == other.items


def parity_fold(held: Parity, update: list[int]) -> Parity:
    both = held.items + update
    return Parity([n for n in both if both.count(n) % 2 == 1 or both.count(n) > 3])


class Scores:
    def __init__(self, best: dict[str, int]):
        self.best = {k: v for k, v in best.items() if v}

    def __eq__(self, other):
        return isinstance(other, Scores) and self.best == other.best


def scores_best(held: Scores, update: dict[str, int]) -> Scores:
    out = dict(held.best)
    for key, n in update.items():
        out[key] = max(out.get(key, n), n)
    return Scores(out)


def _deep(leaf: str) -> dict:
    return {"a": {"a": {"a": {"a": {"a": {"a": {leaf: {}}}}}}}}


WITNESSES = {
    # (1)
    "nested_max_by_cell": ({}, [("r", "c", 0)], [("r", "c", -1)]),
    "link_new_edges": ({}, {("x", "y")}, {("y", "x")}),
    "count_and_peak": ({"k": (-1, 0)}, [("k", 1)], [("k", 2)]),
    "tally_then_tidy": (Counter(), [("k", -1)], [("k", 1)]),
    "touch_by_reading": ({}, [("x", "y")], [("y", "z")]),
    "bulk_or_single": ({}, [("k", 1)] * 13, [("k", 1)]),
    "batch_size_cap": ({"r": {"c": 1001}}, [("r", "c")], [("r", "c"), ("r", "c")]),
    "credit_first_key": ({}, {"x": 1}, {"y": 1}),
    "two_best_scores": ((5, 0, 0), [2], [3]),
    "toggle_then_prune": ({}, [("k", 1)], [("j", 1), ("k", 1)]),
    # (2)
    "group_sort_casefold": ({}, [(0, "a")], [(0, "A")]),
    "group_sort_first_group": ({}, [("j", 0)] * 8 + [("k", 1)], [("k", 2)]),
    "group_sort_a_copy": ({}, [("k", 1)], [("k", 2)]),
    "group_trim_then_sort": ({"k": [0] * 49}, [("k", 1)], [("k", 2)]),
    "group_skip_seen": ({}, [("k", 1), ("k", 1)], [("k", 1)]),
    "group_sort_sets": ({}, [("k", frozenset({1}))], [("k", frozenset({2}))]),
    "regroup_take_first": ([], [("k", 1, "x")], [("k", 1, "y")]),
    "regroup_flatten": ([], [1], [1000]),
    "group_drop_last_repeat": ({"k": [1]}, [("k", 1)], [("k", 2)]),
    "group_sort_optional": ({}, [("k", None)], [("k", 0)]),
    # (3)
    "fromkeys_shared_list": ({}, [("x", 1), ("y", 2)], [("x", 3)]),
    "one_default_set": ({}, [("x", 1), ("y", 2)], [("x", 3)]),
    "record_under_two_names": ({}, ("x", "y", Stats(hits=1)), ("x", "x", Stats(hits=2))),
    "shallow_snapshot": ({}, ({1}, set()), (set(), {1})),
    "rows_by_multiplication": ([], (True, 1), (True, 2)),
    "shelf_one_bag": (None, ({1}, set()), ({2}, set())),
    "crate_over_bag": (Bag(set()), ({1}, 0), (set(), 1)),
    "deepcopy_keeps_sharing": ({}, ("x", "y", 1), ("x", "y", 2)),
    "factory_returns_same": ({}, [("x", "c"), ("y", "c")], [("x", "d")]),
    "helper_returns_argument": ((set(), set()), ({1}, 2), ({1}, 3)),
    # (4)
    "front_doubling": ({-2}, {-3}, {-4}),
    "front_within_window": ({600_000}, {0}, {1_200_000}),
    "front_with_slack": ({(2, 1)}, {(0, 2)}, {(4, 0)}),
    "front_tied_labels": ({(1, "x")}, {(1, "y")}, {(0, "z")}),
    "front_wildcard_owner": ({(None, 1)}, {("x", 0)}, {("y", 2)}),
    "front_serial_numbers": ({0}, {20000}, {40000}),
    "front_self_beating": (set(), {(5, 0)}, {(1, 1)}),
    "front_only_new_checked": (set(), {frozenset(), frozenset({1})}, set()),
    "raise_to_first_above": (0, [1, 3], [2]),
    "union_while_healthy": ((set(), True), set(), {1}),
    # (5)
    "tree_none_or_empty": ({}, {"k": None}, {"k": {}}),
    "tree_zero_is_neutral": ({"k": 1}, {"k": -1}, {"k": {}}),
    "tree_prune_in_wrapper": ({}, {"k": 0}, {"k": -1}),
    "trie_depth_limit": ({}, _deep("x"), _deep("y")),
    "trie_unwrap_root": ({}, {"root": {}}, {"x": {}}),
    "node_sum_drop_zero_leaf": (Node(1), Node(-1), Node(0)),
    "node_max_zero_filler": (None, Node(0, None, Node(-1)), Node(0)),
    "node_sum_equal_shortcut": (Node(0, Node(1)), Node(0, Node(1)), Node(0, Node(3))),
    "tree_or_none": ({}, {"k": None}, {"k": {}}),
    "tree_skip_new_empty": ({}, {"k": {}}, {"k": 1}),
    # (6)
    "date_shift_overflow": (date.max, timedelta(days=1), timedelta(days=-1)),
    "timedelta_longest_by_parts": (timedelta(0), timedelta(1, 0, 1), timedelta(1, 0, 2)),
    "bytes_max_stripped": (b"", b"\x01", b"\x00\x01"),
    "uuid_latest": (UUID(int=0), UUID("00000001-0000-1000-8000-000000000000"), UUID("00000001-0000-4000-8000-000000000000")),
    "flag_grant": (Perm(0), Perm.READ, Perm.EDIT),
    "decimal_total": (Decimal("1e28"), Decimal("1"), Decimal("-1e28")),
    "fraction_round_total": (0, Fraction(1, 2), Fraction(1)),
    "modular_power": (1008, 0, 1),
    "words_in_one_string": ("", "", "x"),
    "product_by_reduce": (1, [], [2]),
    # (7)
    "tags_intersect": (Tags({"x"}), Tags({"y"}), Tags({"x", "misc"})),
    "limit_highest": (Limit(None), 0, -1),
    "members_union": (Members(set()), {0}, {8}),
    "table_through_view": (Table({}), ("k", False), ("k", True)),
    "index_concat": (Index([]), Index([("k", 1)]), Index([("k", 2)])),
    "amount_add": (Amount(0), Fraction(1, 2), Fraction(-1)),
    "versioned_skip_equal": (Versioned({1}, 0), Versioned({1}, 2), Versioned({2}, 1)),
    "buckets_dry_run": (Buckets({}), ("k", 1, False), ("k", 2, True)),
    "parity_fold": (Parity([]), [1], [1, 1, 1, 1]),
    "scores_best": (Scores({}), {"k": 0}, {"k": -1}),
}
