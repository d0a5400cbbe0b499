"""Model-written programs that a careless reading of Python would prove. Each is run, to show that it is false."""

import asyncio
import copy
import importlib.util
import itertools
import re
import sys
from pathlib import Path

import pytest
from langgraph.errors import InvalidUpdateError

import lockstep_smt

TRAPS = Path(__file__).parents[1] / "cases" / "traps"


def cases(file):
    parts = re.split(r"^## (\w+)\n", (TRAPS / file).read_text(), flags=re.MULTILINE)[1:]
    return [pytest.param(source, id=name) for name, source in zip(parts[::2], parts[1::2], strict=True)]


@pytest.fixture
def load(tmp_path, monkeypatch):
    def module_of(source, flip=False):
        """`flip` swaps the names of the two parallel nodes, and so their merge order and timing."""
        path = tmp_path / f"trap_{flip}.py"
        path.write_text(f"FLIP = [{flip}]\n{(TRAPS / 'prelude.txt').read_text()}{source}")
        spec = importlib.util.spec_from_file_location(path.stem, path)
        monkeypatch.setitem(sys.modules, path.stem, module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module

    return module_of


def end_of(module):
    given, config = copy.deepcopy(module.INPUT), {"max_concurrency": 1}
    graph = module.graph
    state = asyncio.run(graph.ainvoke(given, config)) if hasattr(module, "ASYNC") else graph.invoke(given, config)
    return repr(sorted((key, [m.content for m in held] if key == "messages" else held) for key, held in state.items()))


@pytest.mark.parametrize("source", cases("graphs.txt"))
@pytest.mark.sampled(9)
def test_a_graph_that_varies_or_raises_is_not_proved(load, source):
    module = load(source)
    assert lockstep_smt.prove(module.graph, fix=False).verdict != "confluent"
    try:
        ends = {end_of(module), end_of(load(source, flip=True))}
    except InvalidUpdateError:
        return
    assert len(ends) == 2


@pytest.mark.parametrize("source", cases("reducers.txt"))
@pytest.mark.sampled(3)
def test_a_reducer_that_breaks_the_law_is_not_proved(load, source):
    module = load(source)

    def breaks(s, a, b):
        try:
            return module.f(module.f(s, a), b) != module.f(module.f(s, b), a)
        except Exception:
            return True

    assert any(itertools.starmap(breaks, itertools.product(module.V, repeat=3)))
    law = "order_independent"
    assert lockstep_smt.prove_reducer(module.f, laws=[law], timeout=1.5).laws[law].status != "proved"
