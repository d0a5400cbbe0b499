"""Random calls of the standard library that really race: by an order, or by changing a shared object."""

import collections
import contextlib
import functools
import importlib
import itertools
import random
import resource
import warnings

from lockstep_smt.support.errors import OutOfTime
from lockstep_smt.support.processes import isolated

# None of these touches a file, a process or the clock.
MODULES = "bisect collections copy difflib functools heapq itertools json math operator re statistics string textwrap"
_BUILTINS = (
    "all any bool dict enumerate filter format frozenset getattr len list map max min next repr reversed round set"
    " sorted str sum tuple vars zip"
)
_ENDLESS = ("itertools.count", "itertools.cycle", "itertools.repeat")
_IMPORTS = f"import {MODULES.replace(' ', ', ')}, types"
_NAMES = {}
exec(_IMPORTS, _NAMES)
_FUNCTIONS = [
    *_BUILTINS.split() * 4,
    *["dict.fromkeys", "itertools.chain.from_iterable", "string.Template('$a').substitute", "'{0} {a}'.format"],
    *(
        f"{name}.{each}"
        for name in MODULES.split()
        for each, real in sorted(vars(importlib.import_module(name)).items())
        if callable(real) and each[0] != "_" and f"{name}.{each}" not in _ENDLESS and each not in ("main", "dump")
    ),
]
_OTHERS = [
    "0",
    "1",
    "2",
    "-1",
    "'a'",
    "'b'",
    "'aa'",
    "None",
    "True",
    "[]",
    "['b']",
    "[1, 2]",
    "{'a': 1}",
    "{'b'}",
    "len",
]
_OTHERS += [
    "str",
    "max",
    "list",
    "operator.add",
    "operator.iadd",
    "list.pop",
    "lambda x: x",
    "lambda x, y: x",
    "lambda x: 0",
]
_KEYWORDS = ["key", "default", "reverse", "maxlen", "start", "initial", "last", "n", "a", "sort_keys", "fillvalue"]
_ORDERS = (["b", "aa", "cc"], ["cc", "b", "aa"])
_FROM_THE_LIST = ["xs", "tuple(xs)", "iter(xs)", "dict.fromkeys(xs, 1)", "[len(x) for x in xs]", "'-'.join(xs)"]
_FROM_THE_LIST += ["collections.Counter(xs)", "collections.deque(xs)", "[[x] for x in xs]", "[(len(x), x) for x in xs]"]
_FROM_THE_LIST += ["collections.OrderedDict.fromkeys(xs)", "{x: [x] for x in xs}"]
# What would hide the order of the list itself.
_DROPPING = [
    "set({})",
    "sorted({})",
    "len(list({}))",
    "dict({})",
    "max({})",
    "sum({})",
    "collections.Counter({})",
    "{}",
]
_SHARED = ["[2, 1]", "[[2], [1]]", "{'a': [1], 'b': [2]}", "{1, 2}", "[('a', [1])]", "collections.deque([[1], [2]], 2)"]
_SHARED += [
    "collections.defaultdict(list, b=[1])",
    "collections.OrderedDict(a=[1], b=[2])",
    "collections.Counter('ab')",
]
_SHARED += ["types.SimpleNamespace(a=[1])", "([1], [2])", "collections.ChainMap({'a': [1]})", "[{'a': 1}]"]
_CHANGING = ["{}", "list({})", "{}.clear()", "next(iter({})).clear()", "{}['a'].clear()", "list({})[-1][-1].clear()"]
_HEAD = f"""
{_IMPORTS}
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
class Out(TypedDict):
    out: object
class State(Out):
    xs: Annotated[list[str], operator.add]
"""
_MERGED = """
def last(state):
    xs = state["xs"]
    {}
    return {{"out": {}}}
builder = StateGraph(State, output_schema=Out).add_node(last)
builder.add_node("p", lambda _: {{"xs": ["b", "aa"]}}).add_node("q", lambda _: {{"xs": ["cc"]}})
graph = builder.add_edge(START, "p").add_edge(START, "q").add_edge(["p", "q"], "last").compile()
"""
_BESIDE = """
S = {}
def a(state):
    {}
def b(state): return {{"out": repr(S)}}
graph = StateGraph(State).add_node(a).add_node(b).add_edge(START, "a").add_edge(START, "b").compile()
"""
_FAILED = object()


def _run(setup, expression, **names):
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(setup, scope := _NAMES | names)
            return eval(expression, scope)
    except Exception:
        return _FAILED


def _plain(value):
    """Raises unless it is data. The order of a dict's keys is not compared, whatever its class."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | collections.deque):
        return list(map(_plain, value))
    assert value is None or isinstance(value, str | int | float | set | frozenset)
    return value


def _call(chance, subject, real):
    """A function that is given the subject, or one of its methods."""
    arguments = chance.choices(_OTHERS, k=chance.choice([0, 0, 1, 1, 2]))
    keywords = [f"{chance.choice(_KEYWORDS)}={chance.choice(_OTHERS)}"] * (chance.random() < 0.25)
    kind = chance.random()
    if kind < 0.3:
        method = chance.choice([name for name in dir(real) if name[0] != "_"] or ["none"])
        return f"{subject}.{method}({', '.join(arguments + keywords)})"
    arguments.insert(chance.randint(0, len(arguments)), chance.choice([subject] * 8 + [f"*{subject}"]))
    if kind < 0.45:
        holder = chance.choice(["['b']", "{'b'}", "{'b': 1}", "'-'", "collections.Counter('b')", "re.compile('a')"])
        return f"{holder}.{chance.choice(dir(eval(holder, _NAMES)))}({', '.join(arguments + keywords)})"
    return f"{chance.choice(_FUNCTIONS)}({', '.join(arguments + keywords)})"


def _working_call(chance, setup, subject, **names):
    for _ in range(chance.choice([1, 1, 2])):
        real = _run(setup, subject, **names)
        calls = (_call(chance, subject, real) for _ in range(40))
        subject = next((call for call in calls if _run(setup, call, **names) is not _FAILED), subject)
    return subject


def _by_order(chance):
    setup = f"S = {chance.choice(_FROM_THE_LIST)}"
    call = _working_call(chance, f"xs = list(xs); {setup}", "S", xs=_ORDERS[0])
    setup, call = (f"{setup}; {call}", "S") if chance.random() < 0.2 else (setup, call)
    use = chance.choice(_DROPPING).format(call)
    one, again, other = (_run(setup, f"plain({use})", xs=list(_ORDERS[n]), plain=_plain) for n in (0, 0, 1))
    is_shown = _FAILED not in (one, other) and one == again != other
    return _MERGED.format(setup, use) if is_shown else None


def _by_change(chance):
    made = chance.choice(_SHARED)
    change = chance.choice(_CHANGING).format(_working_call(chance, f"S = {made}", "S"))
    after = _run(f"S = {made}; {change}", "repr(S)")
    return _BESIDE.format(made, change) if after not in (_FAILED, _run(f"S = {made}", "repr(S)")) else None


def _bodies(seed, attempt):
    chance = random.Random(f"{seed} {attempt}")
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    yield next(filter(None, map((_by_order, _by_change)[seed % 2], itertools.repeat(chance))))


def racy_program(seed):
    """A random call may never end, or ask for any amount of memory, so a child makes them."""
    for attempt in itertools.count():
        with contextlib.suppress(OutOfTime):
            [body] = isolated(functools.partial(_bodies, seed, attempt), 2, quiet=True)
            return _HEAD + body
