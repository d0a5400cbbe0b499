"""Merged dicts that are equal but differ in key order. Each verdict is compared with runs on LangGraph."""

import importlib.util
import json
import sys

import pytest

import lockstep_smt
from lockstep_smt.load.spec.superstep_export import superstep_spec

PROGRAM = """
import json, operator
from typing import Annotated, Any, TypedDict
from langgraph.graph import START, StateGraph
from lockstep_smt.reducers import max_per_key

def merge(held, update):
    return {{**held, **update}}

class State(TypedDict, total=False):
    scores: Annotated[dict[str, int], {reducer}]
    n: int
    out: Any

def join(state):
    d = state["scores"]
    {body}

builder = StateGraph(State)
builder.add_node("{first}", lambda state: {{"scores": {{"x": {score}}}}})
builder.add_node("{second}", lambda state: {{"scores": {{"y": 2}}}})
builder.add_node("join", join)
builder.add_edge(START, "a")
builder.add_edge(START, "b")
builder.add_edge({sources}, "join")
graph = builder.compile()
"""
SHOWN = [
    'return {"out": ", ".join(d)}',
    'return {"out": "\\n".join(f"{k}: {v}" for k, v in d.items())}',
    'return {"out": " ".join(map(str, d.values()))}',
    'return {"out": f"Scores: {d}"}',
    'return {"out": "Scores: " + str(d)}',
    'return {"out": "Scores: %s" % d}',
    'return {"out": "Scores: {}".format(d)}',
    'return {"out": json.dumps(d)}',
    'return {"out": json.dumps({"scores": {**d, "z": 0}})}',
    'return {"out": list(d)}',
    'return {"out": [*d.values()]}',
    'return {"out": tuple(d.items())}',
    'return {"out": ["all"] + list(d)}',
    'return {"out": [k for k, v in d.items() if v]}',
    'return {"out": {"rows": [{"name": k} for k in d]}}',
    'return {"out": next(iter(d))}',
    'return {"out": [(n, k) for n, k in enumerate(d)]}',
    'return {"out": str({k: v + 1 for k, v in d.items()})}',
    'return {"out": list(d.values())[0]}',
    'return {"out": d[next(iter(d))]}',
    'return {"out": sorted(list(d)[:1])}',
    'return {"out": {k: n for n, k in enumerate(d)}}',
    'return {"out": json.dumps(list(d), sort_keys=True)}',
    'return {"out": 1 if next(iter(d)) == "x" else 2}',
    'text = ""\n    for k in d:\n        text = f"{text} {k}"\n    return {"out": text}',
    'text = ""\n    for k in d:\n        text += k\n    return {"out": text.upper()}',
    'lines = []\n    for k, v in d.items():\n        lines.append(f"{k}={v}")\n    return {"out": ";".join(lines)}',
]
HIDDEN = [
    'return {"out": ", ".join(sorted(d))}',
    'return {"out": [f"{k}: {v}" for k, v in sorted(d.items())]}',
    'return {"out": sorted(f"{k}: {v}" for k, v in d.items())}',
    'return {"out": " ".join(sorted([k for k, v in d.items() if v]))}',
    'return {"out": " ".join(sorted(map(str, d.values())))}',
    'return {"out": json.dumps(d, sort_keys=True)}',
    'return {"out": sum(d.values())}',
    'return {"out": f"{sum(v for v in d.values())} in {len(d)}"}',
    'return {"out": max(list(d.values()))}',
    "return {\"out\": f\"{d['x']} and {d.get('y')}\"}",
    'return {"out": d}',
    'return {"out": "%(x)s and %(y)s" % d}',
    'return {"out": dict(zip(d.keys(), d.values()))}',
    'r = []\n    for k in d:\n        t = "-"\n        t += k\n        r.append(t)\n    return {"out": sorted(r)}',
    'return {"out": {k: f"{v}" for k, v in d.items()}}',
    'return {"out": {k for k in d}}',
    'return {"out": all(v > 0 for v in d.values())}',
    'print(f"{d}")\n    return {"out": len(d)}',
    'keys = list(d)\n    keys.sort()\n    return {"out": keys}',
    'total = 0\n    for v in d.values():\n        total += v\n    return {"out": f"{total}"}',
    'lines = []\n    for k in sorted(d):\n        lines.append(f"{k}={d[k]}")\n    return {"out": ";".join(lines)}',
]


@pytest.fixture
def graphs(tmp_path, monkeypatch):
    def load(first, second, **parts):
        path = tmp_path / f"key_order_{first}.py"
        path.write_text(PROGRAM.format(first=first, second=second, **parts))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        monkeypatch.setitem(sys.modules, path.stem, module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.graph

    def both(body, reducer="operator.or_", sources='["a", "b"]', score='state["n"]', given=1):
        """The graph, and whether swapping the names of its writers changes its result."""
        one, other = (load(*names, body=body, reducer=reducer, sources=sources, score=score) for names in ("ab", "ba"))
        return one, one.invoke({"n": given}) != other.invoke({"n": given})

    return both


@pytest.mark.parametrize("body", SHOWN + HIDDEN)
@pytest.mark.sampled(5)
def test_a_merge_diverges_where_its_key_order_shows(graphs, body):
    graph, varies = graphs(body)
    assert varies == (body in SHOWN)
    assert lockstep_smt.prove(graph, fix=False).verdict == ("divergent" if varies else "confluent")


@pytest.mark.parametrize(("reducer", "verdict"), [("merge", "divergent"), ("max_per_key", "confluent")])
def test_a_custom_reducer_is_asked_about_key_order(graphs, reducer, verdict):
    graph, varies = graphs(SHOWN[0], reducer)
    assert varies == (verdict == "divergent")
    assert lockstep_smt.prove(graph, fix=False).verdict == verdict


def test_a_reader_beside_the_writers_sees_no_order(graphs):
    graph, varies = graphs(SHOWN[0], sources="START")
    assert not varies
    assert lockstep_smt.prove(graph).verdict == "confluent"


def test_the_finding_names_the_line_and_survives_export(graphs):
    result = lockstep_smt.prove(graphs(SHOWN[0])[0])
    [finding] = result.findings
    assert (finding.kind, finding.channel, finding.agents) == ("reducer-order", "scores", ("a", "b"))
    assert [site.line for site, label in finding.locations if "goes through" in label] == [17]
    assert result.fix.orderings == (("a", "b"),)
    exported = json.loads(json.dumps(superstep_spec(result.graph, None)))
    assert lockstep_smt.prove(exported).verdict == "divergent"


@pytest.mark.parametrize(
    ("ranked", "verdict"),
    [
        ("max(d, key=d.get)", "divergent"),
        ("min(d, key=lambda k: d[k])", "divergent"),
        ("sorted(d.items(), key=lambda pair: -pair[1])[0][0]", "divergent"),
        ("max(d, key=lambda k: (d[k], k))", "confluent"),
        ("sorted(d.items(), key=lambda pair: pair[0])", "confluent"),
        ("max(sorted(d), key=d.get)", "confluent"),
    ],
)
def test_ties_are_broken_in_key_order(graphs, ranked, verdict):
    graph, varies = graphs(f'return {{"out": {ranked}}}', given=2)
    assert varies == (verdict == "divergent")
    assert lockstep_smt.prove(graph, fix=False).verdict == verdict


@pytest.mark.parametrize(("score", "verdict"), [("1", "confluent"), ("2", "divergent")])
def test_known_values_that_differ_never_tie(graphs, score, verdict):
    graph, varies = graphs('return {"out": max(d, key=d.get)}', score=score)
    assert varies == (verdict == "divergent")
    assert lockstep_smt.prove(graph, fix=False).verdict == verdict
