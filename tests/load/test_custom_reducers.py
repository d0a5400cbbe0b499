import json

import pytest

from lockstep_smt.load.python.objects import load_object
from lockstep_smt.load.spec import load_spec, spec_of
from lockstep_smt.model.results import Counterexample, Run, Step
from lockstep_smt.model.values import EMPTY
from lockstep_smt.stored.counterexample import counterexample_document, load_recording
from lockstep_smt.support.errors import InputError

SHAPES = """
import dataclasses, enum
class Level(enum.Enum):
    LOW = 1
@dataclasses.dataclass
class Note:
    level: Level
"""
REDUCERS = """
from __future__ import annotations
import shapes
print("loading")
def notes(held: list[shapes.Note], update: shapes.Note): return [*held, update]
def bare(held, update): return update
def unary(held): return held
"""


def load(folder, channel, *values):
    (folder / "shapes.py").write_text(SHAPES)
    (folder / "reducers.py").write_text(REDUCERS)
    agents = [{"name": f"a{i}", "writes": {"c": value}} for i, value in enumerate(values)]
    (folder / "spec.json").write_text(json.dumps({"channels": {"c": channel}, "agents": agents}))
    return load_spec(folder / "spec.json")


@pytest.mark.parametrize(
    ("channel", "type_", "initial"),
    [
        ({"reducer": "reducers.py:notes"}, "list[Note] | Note", []),
        ({"reducer": "reducers:bare"}, "Any", EMPTY),
        ({"reducer": "reducers.py:bare", "type": "shapes.Note | None"}, "Note | None", EMPTY),
        ({"reducer": "operator:or_", "type": "dict[str, int]"}, "dict[str, int]", {}),
    ],
)
def test_types_and_round_trip(tmp_path, capsys, channel, type_, initial):
    graph = load(tmp_path, channel, {"level": 1})
    assert (str(graph.channels["c"].type), graph.channels["c"].initial) == (type_, initial)
    (tmp_path / "again.json").write_text(json.dumps(spec_of(graph)))
    assert load_spec(tmp_path / "again.json") == graph
    assert capsys.readouterr().out == ""


def test_a_reducer_takes_two_arguments(tmp_path):
    with pytest.raises(InputError, match=r"channels\.c\.reducer: .* must take two arguments"):
        load(tmp_path, {"reducer": "reducers.py:unary"})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n1 / 0", r"broken\.py:2: .*ZeroDivisionError"),
        ("import sys\nsys.exit(0)", r"broken\.py:2: .*exit\(0\)"),
        ("\ndef (", r"broken\.py:2: .*SyntaxError"),
        ("merged = 1", "did you mean 'merged'"),
    ],
)
def test_import_failures(tmp_path, source, message):
    (tmp_path / "broken.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_object("broken.py:merge", tmp_path)


@pytest.mark.parametrize("stem", ["rules", "json", "odd-name"])
def test_files_with_one_stem_do_not_clash(tmp_path, stem):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "neighbour.py").write_text(f"value = {name!r}")
        (tmp_path / name / f"{stem}.py").write_text("import neighbour")
    assert [load_object(f"{name}/{stem}.py:neighbour.value", tmp_path) for name in "aba"] == ["a", "b", "a"]


def test_a_file_in_a_package_can_import_relatively(tmp_path):
    (package := tmp_path / "app").mkdir()
    (package / "__init__.py").write_text("value = 7")
    (package / "rules.py").write_text("from . import value")
    assert load_object("rules.py:value", package) == 7


@pytest.fixture
def exported(tmp_path):
    graph = load(tmp_path, {"reducer": "reducers:notes"}, {"level": 1}, [])
    steps = tuple(Step(agent.name, 1, {"c": EMPTY}, {"c": agent.writes[0].value}) for agent in graph.agents)
    cex = Counterexample(graph, {"c": []}, (Run(steps, {"c": {1}}), Run(steps[::-1], {"c": {2}}, finished=False)))
    (tmp_path / "out").mkdir()
    path = tmp_path / "out/cex.json"
    return steps, path, counterexample_document(cex, path)


def test_a_counterexample_loads_from_another_folder(exported):
    steps, path, document = exported
    path.write_text(json.dumps(document))
    recording = load_recording(path)
    assert document["spec"]["channels"]["c"]["reducer"] == "../reducers.py:notes"
    assert (recording.behaviour, recording.inputs) == (steps, {"c": []})
    assert [(run.end_state, run.finished) for run in recording.runs] == [({"c": [1]}, True), ({"c": [2]}, False)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format_version: 2 is newer"),
        ({"runs": []}, "runs: expected a list of 2 items"),
        ({"inputs": {"c": "print(1)"}}, "inputs.c: print is not"),
        ({"inputs": {"cc": "1"}}, "unknown channel 'cc'; did you mean 'c'"),
        ({"spec": {"agents": [{}]}}, "spec.agents[0]: the key 'name' is missing"),
        ({"behaviour": [{"agnt": "a"}]}, "behaviour[0]: unknown key 'agnt'; did you mean 'agent'"),
    ],
)
def test_a_bad_counterexample(exported, change, message):
    _, path, document = exported
    path.write_text(json.dumps(document | change))
    with pytest.raises(InputError) as raised:
        load_recording(path)
    assert message in str(raised.value)
