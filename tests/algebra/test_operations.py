"""Each modelled operation against real Python, on containers of known shape and in the form for any size.

The arguments are unknowns that are pinned to random values. The model must allow what Python does, and unless it
forgets things on purpose, nothing else.
"""

import contextlib
import copy
import functools
import itertools
import random
import re
from collections import Counter
from dataclasses import replace

import pytest

from lockstep_smt.algebra.executor import keys, mappings, scalars, sequences
from lockstep_smt.algebra.executor.machine import Machine
from lockstep_smt.algebra.executor.signals import DeadPath, Raised
from lockstep_smt.algebra.executor.values import Const, Items, Map, Seq, Sym, Table, options_of, rebuilt
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import solve
from lockstep_smt.support.errors import Undecided
from tests.soak.concrete import module_of, value_of

SAMPLES = 2
LIMIT = 150_000
VARIABLES = {
    **dict.fromkeys(["i", "j"], int),
    **dict.fromkeys(["s", "u"], str),
    **dict.fromkeys(["x", "y"], float),
    **dict.fromkeys(["xs", "ys"], list[int]),
    **dict.fromkeys(["p", "q"], set[int]),
    **dict.fromkeys(["d", "e"], dict[str, int]),
    **dict.fromkeys(["c", "m"], Counter[str]),
    "flag": bool,
    "maybe": int | None,
    "pairs": list[tuple[int, int]],
    "groups": dict[str, list[int]],
}
PRELUDE = """
import copy, functools, heapq, itertools, math, operator
from collections import Counter, defaultdict, deque
"""
# Statements are separated by " ; ", and the last is the result.
EXACT = [
    "i + j, i - j, i * j, -i, abs(i), i + flag",
    "i // j, i % j",
    "i ** 3, i << 2, i >> 1, divmod(i, j)",
    "int(x), math.floor(x), math.ceil(y), [0] * i",
    "i < j <= 2, i == flag, s < u, s == u, x <= y, x == i, -x",
    "maybe or i, maybe and j, not s, maybe is None, flag ^ (i > j), isinstance(maybe, int)",
    "max(i, j), min(s, u), max(i, j, key=abs), (i, s) < (j, u)",
    "maybe + 1",
    "xs + ys, [*xs, i], tuple(xs), len(xs), i in xs, xs == ys",
    "xs[i]",
    "xs[i:j], xs[-2:], xs[::-1]",
    "xs[i] = j ; xs",
    "xs.append(i) ; xs.extend(ys) ; xs.insert(0, j) ; xs.reverse() ; xs",
    "del xs[i:] ; del ys[:j] ; xs, ys",
    "ys = xs ; ys += [i] ; xs",
    "sorted(xs + ys)",
    "sorted(pairs, key=operator.itemgetter(0), reverse=True)",
    "xs.sort(key=abs) ; xs",
    "max(pairs, key=lambda pair: pair[0]), min(xs, default=None)",
    "[n + 1 for n in xs if n > 0]",
    "[(n, k) for n in xs for k in ys]",
    "list(zip(xs, ys)), list(enumerate(xs, 1))",
    "list(itertools.zip_longest(xs, ys, fillvalue=0))",
    "list(map(abs, filter(None, itertools.chain(xs, reversed(ys)))))",
    "any(n > i for n in xs), all(xs), next((n for n in xs if n), None), i in iter(xs)",
    "list(range(i, j))",
    "list(deque(xs + ys, maxlen=2))",
    "list(dict.fromkeys(xs))",
    "functools.reduce(max, xs, i)",
    "out = [] ; for n in xs: n in out or out.append(n) ; out",
    "def both(): yield i; yield from xs ; list(both())",
    "def odd(): yield from (n for n in xs if n % 2) ; any(n > i for n in odd()), next(odd(), None)",
    "max(i, j, *xs), list(itertools.chain(ys, *pairs))",
    "p.union(*pairs), p.difference(*pairs)",
    "best = {} ; for k, n in pairs: best[k] = max(best.get(k, (k, n)), (k, n)) ; sorted(best.values())",
    "p | q, p & q, p - q, p ^ q, p <= q, p < q, p.isdisjoint(xs), i in p",
    "p.add(i) ; p.discard(j) ; p.update(xs) ; p",
    "p.remove(i) ; p",
    "sorted(p), {n + 1 for n in p}, frozenset(xs) == p",
    "d | e, {**e, s: i}, d == e, d.keys() & e.keys()",
    "d[s]",
    "d.get(s), d.pop(u, None), d.setdefault(s, i), d",
    "del d[s] ; d",
    "d.update(e) ; list(d.items())",
    "d[s] = i ; list(d), list(d.values())",
    "{k: n for k, n in d.items() if n}",
    "list(dict(pairs).items())",
    "for k, n in e.items(): d[k] = max(d.get(k, n), n) ; list(d.items())",
    "c + m, c - m, c | m, c & m, +c, c == m, c[s]",
    "c.update(m) ; c.subtract(d) ; dict(c)",
    "groups.setdefault(s, []).append(i) ; groups",
    "out = dict(groups) ; out.get(s, []).append(i) ; out",
    "out = copy.deepcopy(groups) ; out.get(s, []).append(i) ; out, groups",
    "out = defaultdict(set) ; for k, n in d.items(): out[k].add(n) ; dict(out)",
]
LOOSE = [
    "x + y, x - y, x * 2, sum([x, y])",
    "x / y",
    "i | j, i & j, i ^ j",
    "s + u, len(s), s.lower(), s.strip(), s.startswith(u), u in s, s[:i], f'{s}-{i}'",
    "sum(xs), len(d), len(p), xs.count(i), dict(Counter(xs))",
    "sorted(xs)[:2], heapq.nlargest(1, ys)",
    "xs.sort() ; if len(xs) > 1: xs = xs[:1] ; xs",
    "list(p)",
    "math.gcd(i, *xs), math.lcm(*xs)",
    "s.startswith(('a', u)), round(x), pow(i, 2, 7), (i + j) % 5",
    "out = defaultdict(set) ; for k, n in pairs: out[k].add(n) ; dict(out)",
    "math.prod(xs), functools.reduce(min, [i, *xs])",
]
KNOWN_SHAPE_ONLY = ["xs.pop(i), xs", "xs.remove(i) ; xs", "xs.index(i)", "first, *rest = xs ; first, rest", "xs * 2"]


@functools.cache
def compiled(code):
    names = [name for name in VARIABLES if re.search(rf"\b{name}\b", code)]
    *statements, result = code.split(" ; ")
    body = "".join(f"    {line}\n" for line in [*statements, f"return {result}"])
    return module_of(f"{PRELUDE}\ndef f({', '.join(names)}):\n{body}").f, names


def pinned(vm, value, any_size):
    """The constant with unknowns for its scalars, and if `any_size` with its containers in their general form."""
    if isinstance(value, Const) and (cls := scalars.class_of(value)):
        unknown = t.fresh("pinned", keys.sort_of(cls, vm.text))
        vm.assume(t.equal(unknown, scalars.lift(value, unknown.sort)))
        return Sym(cls, unknown)
    value = rebuilt(value, lambda item: pinned(vm, item, any_size))
    if isinstance(value, Table):
        value = replace(value, entries=tuple(replace(e, key=pinned(vm, e.key, any_size)) for e in value.entries))
        return mappings.as_map(value, mappings.key_type_of(value), vm.text) if any_size and value.entries else value
    if isinstance(value, Items) and value.cls is list and value.items and any_size:
        general = sequences.as_seq(value)
        return replace(general, parts=(general.indexed,))
    return value


def is_exactly(vm, value, real):
    return t.any_of(guard & _option_is(vm, option, real) for guard, option in options_of(value))


def _option_is(vm, value, real):
    if (type(value.value) if isinstance(value, Const) else value.cls) is not type(real):
        return t.FALSE
    if isinstance(value, Items):
        same = (is_exactly(vm, *pair) for pair in zip(value.items, real, strict=True))
        return t.all_of(same) if len(value.items) == len(real) else t.FALSE
    if not isinstance(value, Seq):
        expected = vm.freeze(vm.adopt(real))
        return vm.equal(
            replace(value, cls=dict) if isinstance(value, Map) and value.cls is Counter else value, expected
        )
    if not value.parts:
        return t.boolean(not real)
    part = sequences.as_one_part(value.parts)
    slots, other = [part.opened() for _ in real], part.opened()
    facts = [slot.present & is_exactly(vm, slot.item, item) for slot, item in zip(slots, real, strict=True)]
    facts += [scalars.ranks_before(one.rank, two.rank) for one, two in itertools.pairwise(slots)]
    listed = t.any_of(t.all_of(map(t.equal, other.variables, slot.variables)) for slot in slots)
    facts.append(t.for_all(other.variables, t.implies(other.present, listed)))
    return t.exists([variable for slot in slots for variable in slot.variables], t.all_of(facts))


def possible(vm, fact):
    """None if Z3 gives up."""
    with contextlib.suppress(Undecided):
        return solve("", t.with_axioms([*vm.path, fact]), LIMIT, 1) is not None
    return None


def check(code, any_size, seed):
    function, names = compiled(code)
    rng = random.Random(f"{code} {seed}")
    arguments = [value_of(VARIABLES[name], rng, 3) for name in names]
    vm, result = Machine(), None
    values = [pinned(vm, vm.freeze(vm.adopt(argument)), any_size) for argument in arguments]
    with contextlib.suppress(DeadPath):
        result = vm.merged(lambda: vm.result(vm.call(Const(function), [vm.argument(value) for value in values])))
    assert not vm.aliased & vm.written_inside
    try:
        real = function(*copy.deepcopy(arguments))
    except Exception as error:
        raising = (f for f in vm.failures if isinstance(f.error, Raised) and f.error.kind is type(error))
        agrees = t.any_of(failure.condition for failure in raising)
    else:
        agrees = ~t.any_of(failure.condition for failure in vm.failures)
        agrees &= t.FALSE if result is None else is_exactly(vm, result, real)
    assert possible(vm, agrees) is not False, arguments
    assert code in LOOSE or possible(vm, ~agrees) is not True, arguments


@pytest.mark.parametrize("code", EXACT + LOOSE + KNOWN_SHAPE_ONLY)
def test_on_known_shapes(code):
    for seed in range(SAMPLES):
        check(code, False, seed)


@pytest.mark.parametrize("code", [c for c in EXACT + LOOSE if re.search(r"\b(xs|p|d|c|pairs|groups)\b", c)])
@pytest.mark.sampled(2)
def test_in_the_form_for_any_size(code):
    for seed in range(SAMPLES):
        check(code, True, seed)
