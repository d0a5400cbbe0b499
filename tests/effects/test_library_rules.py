"""Each rule for a library against the real thing: where two orders give two results, there must be no proof."""

import runpy
import textwrap

import pytest

import lockstep_smt
from tests.soak.library import false_proof

HEAD = """
import asyncio, bisect, collections, contextlib, copy, dataclasses, functools, heapq, io, itertools, json, operator
import os, queue, re, statistics, string, threading, types
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Annotated, TypedDict
from langchain_core.runnables import RunnableBranch, RunnableLambda, RunnableParallel, RunnablePassthrough
from langgraph.graph import START, StateGraph
from pydantic import BaseModel, ConfigDict
class Out(TypedDict):
    out: object
class State(Out):
    xs: Annotated[list[str], operator.add]
class Model(BaseModel):
    model_config = ConfigDict(validate_assignment=True)
    items: list = []
@dataclasses.dataclass
class Box:
    items: object
FIRST = operator.itemgetter(0)
def each(items): yield from items
async def later(function): return function()
def tally(amounts):
    total = collections.Counter()
    for amount in amounts: total.update({"n": amount})
    return total["n"]
def pooled(function):
    pool = ThreadPoolExecutor()
    done, _ = wait([pool.submit(function)])
    pool.shutdown()
    return done.pop().result()
"""
MERGED = """
def last(state):
    xs = state["xs"]
    return {{"out": {use}}}
builder = StateGraph(State, output_schema=Out).add_node(last)
builder.add_node("p", lambda _: {{"xs": ["b", "aa"]}}).add_node("q", lambda _: {{"xs": ["cc"]}})
graph = builder.add_edge(START, "p").add_edge(START, "q").add_edge(["p", "q"], "last").compile()
"""
SHARED = """
S = {made}
def a(state):
{change}
def b(state): return {{"out": {read}}}
graph = StateGraph(State).add_node(a).add_node(b).add_edge(START, "a").add_edge(START, "b").compile()
"""
# Each gives another value for another order of `xs`.
SHOWING_ORDER = """
FIRST(xs)
tally({"b": 0.2, "aa": 0.3, "cc": 0.1}[x] for x in xs)
list(each(xs))
xs[slice(1)]
xs.__getitem__(0)
list(itertools.product(xs, "x"))
list(itertools.takewhile(lambda x: x != "aa", xs))
list(itertools.dropwhile(lambda x: x != "aa", xs))
list(itertools.filterfalse(lambda x: x == "aa", xs))
list(itertools.combinations(xs, 2))
list(itertools.permutations(xs))[0]
list(itertools.pairwise(xs))
list(itertools.islice(xs, 1))
list(itertools.accumulate(xs))
list(itertools.zip_longest(xs, "x"))
list(itertools.compress(xs, [1, 0, 0]))
list(itertools.starmap(max, zip(xs, "aaa")))
[key for key, _ in itertools.groupby(xs, len)]
next(itertools.cycle(xs))
set(itertools.islice(xs, 1))
len(list(itertools.takewhile(lambda x: x != "aa", xs)))
sorted(itertools.pairwise(xs))
list(filter(None, xs))
next(filter(lambda x: len(x) == 2, xs))
heapq.nlargest(1, xs, key=len)
heapq.nsmallest(2, xs, key=len)
list(heapq.merge(xs, []))
bisect.bisect(xs, "c")
dict.fromkeys(xs).popitem()
collections.OrderedDict.fromkeys(xs).popitem(last=False)
collections.Counter(xs).most_common(1)
collections.deque(xs, 1)
set(collections.deque(xs, maxlen=1))
{len(x): x for x in xs}
dict(zip(xs, range(3)))
dict(enumerate(xs))
string.Template("$a").substitute(a=xs)
string.Template("$a").safe_substitute({"a": xs[0]})
"{0[0]}".format(xs)
"%s" % xs
json.dumps(dict.fromkeys(xs))
re.sub("x", lambda _: xs[0], "x")
functools.reduce(operator.add, xs)
operator.attrgetter("items")(Box(xs))
operator.methodcaller("index", "b")(xs)
dataclasses.astuple(Box(xs))
dataclasses.replace(Box(0), items=xs).items
Model(items=xs).model_dump_json()
Model.model_validate_json(json.dumps({"items": xs})).items
Model.model_construct(items=xs).items
Model().model_copy(update={"items": xs}).items
{"b"}.issubset(xs[:1])
{"b"}.difference(xs[:1])
{"b"}.intersection(xs[:1])
{"b"}.symmetric_difference(xs[:1])
asyncio.run(later(lambda: xs[0]))
pooled(lambda: xs[0])
RunnableLambda(lambda x: x[0]).with_config(tags=["t"]).invoke(xs)
RunnableLambda(lambda x, n: x[n]).bind(n=0).invoke(xs)
RunnableParallel(a=lambda x: x[0]).invoke(xs)
RunnablePassthrough().invoke(xs)
RunnablePassthrough.assign(a=lambda d: d["x"][0]).invoke({"x": xs})["a"]
RunnableBranch((lambda x: x[0] == "b", lambda x: 1), lambda x: 2).invoke(xs)
""".strip().splitlines()
HIDING_ORDER = """
sorted(each(xs))
tally(len(x) for x in xs)
set(filter(None, xs))
{"b"}.issubset(xs)
{"b"}.difference(xs)
len(list(itertools.product(xs, "x")))
asyncio.run(later(lambda: sorted(xs)))
pooled(lambda: len(xs))
""".strip().splitlines()
# What is shared, and the statements that change it.
CHANGES = {
    "[2, 1]": "S.reverse(); S.__setitem__(0, 3); S.__delitem__(0); S *= 2; del S[:1]; S[slice(1)] = []"
    "; heapq.heapify(S); bisect.insort(S, 0); operator.setitem(S, 0, 3); operator.iadd(S, [3]); list.sort(S)"
    "; pooled(S.pop)"
    "; asyncio.run(later(S.pop)); next(iter(S.pop, None)); list(map(S.append, 'x')); list(filter(S.append, 'x'))"
    "; list(itertools.takewhile(S.append, 'x')); heapq.nlargest(2, 'xy', key=lambda x: S.append(x) or 0)"
    "; assert S.pop(); RunnablePassthrough(lambda x: x.pop()).invoke(S); RunnableParallel(a=list.pop).invoke(S)"
    "; RunnableLambda(lambda _, to: to.pop()).bind(to=S).invoke(0); Model.model_construct(items=S).items.pop()"
    "; dataclasses.replace(Box(S)).items.pop(); copy.copy(Box(S)).items.pop()"
    "; re.sub('x', lambda _: str(S.pop()), 'x')",
    "[[1], [2]]": "FIRST(S).pop(); next(each(S)).pop(); next(itertools.product(S))[0].pop(); max(S).pop()"
    "; statistics.median_low(S).pop()"
    "; next(itertools.combinations(S, 1))[0].pop(); next(itertools.dropwhile(callable, S)).pop()"
    "; next(itertools.islice(S, 1)).pop(); next(filter(None, S)).pop(); heapq.nsmallest(1, S)[0].pop()"
    "; next(itertools.pairwise(S))[0].pop(); collections.deque(S)[0].pop(); Model(items=S).items[0].pop()"
    "; dict(enumerate(S)).popitem()[1].pop(); next(itertools.chain.from_iterable([S])).pop()"
    "; next(next(itertools.groupby(S))[1]).pop(); next(itertools.accumulate(S)).pop(); next(itertools.tee(S)[0]).pop()"
    "; functools.reduce(operator.iadd, S); next(heapq.merge(S)).pop(); RunnablePassthrough().invoke(S)[0].pop()",
    "{'a': 1, 'b': 2}": "S.popitem(); S.__setitem__('a', 2); S.__delitem__('a'); S |= {'c': 3}; S['a'] = S.pop('a')"
    "; collections.ChainMap(S)['a'] = 2; operator.delitem(S, 'a'); dict.update(S, a=2)",
    "{'a': [1]}": "collections.Counter(S)['a'].pop(); copy.deepcopy([], S)",
    "{1, 2}": "S.pop(); S.remove(1); S.difference_update([1]); S.intersection_update([1]); S ^= {1}; S -= {1}"
    "; S.symmetric_difference_update([1])",
    "collections.OrderedDict(a=1, b=2)": "S.move_to_end('a'); S.popitem(last=False)",
    "collections.deque([1, 2], 2)": "S.rotate(); S.appendleft(0); S.extendleft([0]); S.reverse()",
    "collections.defaultdict(list)": "S['a']; '{a}'.format_map(S); '%(a)s' % S; string.Template('$a').substitute(S)"
    "; operator.itemgetter('a')(S)",
    "collections.Counter('a')": "S.subtract('a'); S.update('b'); S += collections.Counter('a')",
    "Box(1)": "object.__setattr__(S, 'items', 2); vars(S)['items'] = 2; S.__dict__.update(items=2); S.__init__(2)",
    "Model()": "S.items = [1]; S.items += [1]; BaseModel.__setattr__(S, 'items', [1]); S.model_copy().items.append(1)",
    "bytearray(b'a')": "S.append(1); S[0] = 1; S += b'b'; memoryview(S)[0] = 1",
}


def written(tmp_path, body):
    (path := tmp_path / "app.py").write_text(HEAD + body)
    return path


def verdict_of(path):
    return lockstep_smt.prove(f"{path}:graph", fix=False).verdict


def results_of(path):
    last = runpy.run_path(str(path))["last"]
    return [last({"xs": xs})["out"] for xs in (["b", "aa", "cc"], ["cc", "b", "aa"])]


@pytest.mark.parametrize("use", SHOWING_ORDER)
@pytest.mark.sampled(10)
def test_an_order_that_shows_is_not_proved(use, tmp_path):
    one, other = results_of(path := written(tmp_path, MERGED.format(use=use)))
    assert one != other
    assert verdict_of(path) != "confluent"


@pytest.mark.parametrize("use", HIDING_ORDER)
@pytest.mark.sampled(3)
def test_an_order_that_is_dropped_is_proved(use, tmp_path):
    one, other = results_of(path := written(tmp_path, MERGED.format(use=use)))
    assert one == other
    assert verdict_of(path) == "confluent"


@pytest.mark.parametrize(
    ("made", "change"), [(made, each) for made, all_ in CHANGES.items() for each in all_.split("; ")]
)
@pytest.mark.sampled(10)
def test_a_change_of_what_another_node_reads_is_not_proved(made, change, tmp_path):
    body = textwrap.indent(f"global S\n{change}", "    ")
    path = written(tmp_path, SHARED.format(made=made, change=body, read="repr(S)"))
    program = runpy.run_path(str(path))
    before = program["b"]({})
    program["a"]({})
    assert program["b"]({}) != before
    assert verdict_of(path) != "confluent"


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.sampled(10)
def test_random_calls_that_race_are_not_proved(seed):
    assert false_proof(seed) is None
