import dataclasses
import enum
import json
from typing import TypedDict

import jsonschema
import pytest

from lockstep_smt.load.spec import load_spec, spec_of, spec_schema
from lockstep_smt.load.spec.conditions import parse_condition, spell_condition
from lockstep_smt.model import conditions as c
from lockstep_smt.model.graph import Access, Agent, Channel, Graph, Jump, Write
from lockstep_smt.model.templates import Hole, WriteBack
from lockstep_smt.model.types import ANY, INT, STR, DictOf, ListOf
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.support.errors import InputError

EVERYTHING = {
    "semantics": "superstep",
    "channels": {
        "n": {"reducer": "sum", "takes_input": True},
        "best": {"reducer": "operator:or_", "type": "int | None", "update_type": "int", "starts": "empty"},
        "log": {"reducer": "append", "starts": "unknown"},
        "flag": {"guarded": False, "ephemeral": True, "starts": "empty"},
        "meta": {"reducer": "merge"},
        "chat": {"reducer": "add_messages"},
    },
    "agents": [
        {"name": "__start__", "routes": {"x": "a", "y": ["a", "b"]}},
        {
            "name": "a",
            "reads": ["n"],
            "writes": [{"n": 1}, {"n": 2}, "flag"],
            "updates": [
                {"channel": "n", "value": "unknown(int, nonnegative=True)", "when": "state['n'] > 1 and not pick(1)"},
                {"channel": "log", "value": "[]", "overwrite": True},
                {"channel": "pair", "value": "(1, {2})"},
            ],
            "goto": ["b", {"to": "w", "send": "one", "when": "doubt(1, 'why')"}, "END"],
            "sends": ["w"],
            "completes": "pick(2, 0, of=3)",
        },
        {
            "name": "b",
            "updates": {
                "log": "held + [unknown()]",
                "meta": "{'owner': 'dana', 'domain': unknown(str)}",
                "chat": "[{'role': 'ai', 'content': unknown(str)}, {'role': 'remove', 'id': '1'}]",
            },
            "accesses": [{"channel": "meta", "kind": "adds", "path": ["k", 0], "lasting": False}],
        },
        {"name": "w", "inner": [{"agents": [{"name": "i", "writes": ["z"]}], "outputs": ["z"]}]},
        {"name": "j", "after": ["a", "b"], "barriers": [["w"]], "defer": True, "unordered_reads": ["log"]},
    ],
    "edges": [["START", "__start__"], ["__start__", "b"], ["j", "END"]],
    "outputs": ["n"],
}


def again(graph, folder=None):
    spec = json.loads(json.dumps(spec_of(graph, folder)))
    jsonschema.validate(spec, spec_schema())
    return load_spec(spec)


def test_every_key_loads_and_round_trips():
    graph = load_spec(EVERYTHING)
    _, a, b, w, j = graph.agents
    assert (graph.entry, graph.edges, graph.outputs) == (("__start__",), (("__start__", "b"),), ("n",))
    assert [graph.channels[name].initial for name in ("n", "best", "log")] == [0, EMPTY, OPAQUE]
    when = c.All((c.Test("n", ">", 1), c.Not(c.Pick(1))))
    assert a.writes[3:5] == (Write("n", shape=Hole(INT, True), when=when), Write("log", [], overwrite=True))
    assert a.jumps == (Jump("b"), Jump("w", c.Doubt(1, "why"), "one"), Jump("w", send="many"))
    assert [write.shape for write in b.writes[:2]] == [WriteBack([Hole()]), {"owner": "dana", "domain": Hole(STR)}]
    assert b.accesses == (Access("meta", "adds", ("k", 0), lasting=False),)
    assert (w.inner[0].semantics, j.reads, j.barriers) == ("superstep", ("log",), (("w",),))
    assert spec_of(again(graph)) == spec_of(graph)
    assert again(graph).agents == graph.agents


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        ("'x' not in state", c.Not(c.Test("x", "present"))),
        ("3 <= len(state['x'])", c.Not(c.Test("x", "<", 3, "len({})"))),
        ("state['x'] is None", c.Test("x", "==", None)),
        ("state['x'] in ('a', 'b')", c.any_of([c.Test("x", "==", "a"), c.Test("x", "==", "b")])),
        ("state['x'] >= {1}", c.Test("x", "truthy", None, "{} >= {1}")),
        ("state['x'] == []", c.Test("x", "truthy", None, "({}) == []")),
        ("'a' in state['x'] or False", c.Test("x", "truthy", None, "'a' in {}")),
        ("not (pick(1) and (pick(2) or pick(3)))", c.Not(c.All((c.Pick(1), c.any_of([c.Pick(2), c.Pick(3)]))))),
        ("test('x', 'truthy', None, '{} > 1')", c.Test("x", "truthy", None, "{} > 1")),
    ],
)
def test_conditions(text, condition):
    assert parse_condition(text) == condition
    assert parse_condition(spell_condition(condition)) == condition


def one(agent, **rest):
    return {"semantics": "superstep", "channels": {"n": {"reducer": "sum"}}, "agents": [{"name": "a", **agent}], **rest}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (one({"defer": True}, semantics="interleaving"), 'agents[0].defer: this key needs "semantics": "superstep"'),
        ({"agents": [], "entry": []}, "entry: this key needs"),
        ({"agents": [], "channels": {"x": {"guarded": False}}}, "channels.x.guarded: this key needs"),
        (one({"completes": "state['nn']"}), "completes: unknown channel 'nn'; did you mean 'n'"),
        (one({"completes": "state['n'] > state['m']"}), "looks at 2 channels"),
        (one({"completes": "n >"}), "is not a Python expression"),
        (one({"completes": "not " * 200 + "pick(1)"}), "nested"),
        (one({"completes": "pick(1, 3, of=3)"}), "expected pick(choice)"),
        (one({"completes": "pick(1) or pick(1, 0, of=3)"}), "choice 1 has 2 options elsewhere"),
        (one({"updates": {"n": "'x'"}}), "updates.n: does not fit the channel 'n' (sum)"),
        (one({"updates": {"x": "dana"}}), "put text in quotes"),
        (one({"updates": {"x": "print(1)"}}), "updates.x: print is not"),
        (one({"updates": {"x": "[held]"}}), "can only start a value"),
        (one({"updates": [{"channel": "x", "value": "unknown(lst)"}]}), "updates[0].value: unknown type 'lst'"),
        (one({"goto": [{"too": "a"}]}), "did you mean 'to'"),
        (one({"sends": ["aa"]}), "sends[0]: unknown agent 'aa'"),
        (one({"barriers": [[]]}), "at least one agent"),
        (one({"inner": [{"agents": [{"name": "i", "goto": ["a"]}]}]}), "inner[0].agents[0].goto[0]: unknown agent"),
        (one({}, outputs=["m"]), "outputs[0]: unknown channel 'm'"),
        (one({}, channels={"x": {"initial": 1, "starts": "empty"}}), "not both"),
    ],
)
def test_a_bad_spec_names_the_place_and_the_cause(spec, message):
    with pytest.raises(InputError) as raised:
        load_spec(spec)
    assert message in str(raised.value)


class Colour(enum.Enum):
    RED = 1


class Row(TypedDict):
    k: int


@dataclasses.dataclass
class Point:
    x: int


def test_classes_that_a_spec_cannot_name_are_widened():
    channels = {
        "rows": Channel("rows", "append", from_annotation(list[Row]), []),
        "point": Channel("point", type=from_annotation(Point | None), initial=Point(1)),
    }
    writes = (Write("point", [1, Point(2)], when=c.Test("point", "==", Colour.RED)),)
    loaded = again(Graph((Agent("a", writes=writes),), channels, semantics="superstep"))
    assert loaded.channels["rows"].type == ListOf(DictOf(STR, ANY))
    assert (loaded.channels["point"].type, loaded.channels["point"].initial) == (ANY, OPAQUE)
    [write] = loaded.agents[0].writes
    assert (write.shape, write.when.subject) == ([1, Hole()], "repr({})")
