import io
import json
import random
from pathlib import Path

import jsonschema
import pytest

from lockstep_smt.load.spec import Spec, load_spec, spec_of, spec_schema
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.support.errors import InputError

ROOT = Path(__file__).parents[2]
CASES = [json.loads(line)["spec"] for line in (ROOT / "tests/cases/specs.jsonl").read_text().splitlines()]
SAMPLES = {
    "json": """{
  "channels": {"tags": {"reducer": "union", "type": "set[str]", "initial": ["no"]}},
  "agents": [
    {"name": "tri\u00e9", "writes": {"day": "2024-01-02"}, "routes": {"1": ["b", "END"], "true": "END"}},
    {"name": "b", "reads": ["day"], "writes": ["reply", {"tags": ["x"]}], "cost": 2.5}
  ],
  "edges": [["tri\u00e9", "b"]]
}
""",
    "yaml": """channels:
  tags: {reducer: union, type: "set[str]", initial: [no]}
agents:
  - name: &first tri\u00e9
    writes: {day: 2024-01-02}
    routes: {1: [b, END], true: END}
  - <<: {cost: 2.5, name: overridden}
    name: b
    reads: [day]
    writes: [reply, tags: [x]]
edges:
  - [*first, b]
""",
    "toml": """edges = [["tri\u00e9", "b"]]
[channels]
tags = {reducer = "union", type = "set[str]", initial = ["no"]}
[[agents]]
name = "tri\u00e9"
writes = {day = "2024-01-02"}
routes = {1 = ["b", "END"], true = "END"}
[[agents]]
name = "b"
reads = ["day"]
writes = ["reply", {tags = ["x"]}]
cost = 2.5
""",
}


def writing(channel, *values):
    return {"channels": {"c": channel}, "agents": [{"name": f"a{i}", "writes": {"c": v}} for i, v in enumerate(values)]}


def agent(**keys):
    return {"agents": [{"name": "alpha", **keys}]}


def test_every_case_loads_round_trips_and_fits_the_schema():
    validator = jsonschema.Draft202012Validator(spec_schema())
    for spec in CASES:
        graph = load_spec(spec)
        assert load_spec(json.loads(json.dumps(spec_of(graph)))) == graph == load_spec(Spec.model_validate(spec))
        validator.validate(spec)
        validator.validate(spec_of(graph))


@pytest.mark.latest
def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/spec.schema.json").read_text())
    assert published == spec_schema(), "run: lockstep-smt schema > docs/spec.schema.json"


@pytest.mark.parametrize("suffix", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_formats_and_encodings_load_alike(tmp_path, monkeypatch, suffix, encoding):
    data = SAMPLES[suffix].replace("\n", "\r\n").encode(encoding)
    (path := tmp_path / f"stdin.{suffix}").write_bytes(data)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert load_spec(path) == load_spec("-") == load_spec(json.loads(SAMPLES["json"]) | {"name": "stdin"})


def test_markers_are_dropped_unless_an_agent_has_that_name():
    edges = [["START", "a"], ["a", "b"], ["b", "__end__"], ["b", "END"]]
    assert load_spec({"nodes": [{"id": "a"}, {"id": "b"}], "edges": edges}).edges == (("a", "b"),)
    routed = load_spec({"agents": [{"name": "a", "routes": {"x": "END", "y": "__end__"}}, {"name": "END"}]})
    assert routed.agents[0].routes == {"x": ("END",), "y": ()}


def test_repeats_are_merged():
    (loaded,) = load_spec(agent(reads=["x", "x"], writes=[{"y": 1}, ["y", 1], "z", "z"])).agents
    assert (loaded.reads, [write.value for write in loaded.writes]) == (("x",), [1, OPAQUE])


@pytest.mark.parametrize(
    ("channel", "written", "type_", "initial", "values"),
    [
        ({}, [None], "Any", OPAQUE, [None]),
        ({"initial": None}, [], "Any", None, []),
        ({"reducer": "sum"}, [1], "int", 0, [1]),
        ({"reducer": "sum"}, [1, 0.5], "float", 0.0, [1.0, 0.5]),
        ({"reducer": "max"}, ["a"], "str", EMPTY, ["a"]),
        ({"reducer": "min"}, [[1, "a"], [2, "b"]], "tuple[int, str]", EMPTY, [(1, "a"), (2, "b")]),
        ({"reducer": "min"}, [[1], []], "list[int]", EMPTY, [[1], []]),
        ({"reducer": "union"}, [[[1, [2]]]], "set[Any]", set(), [{(1, (2,))}]),
        ({"reducer": "merge", "type": "dict[int, float]"}, [{"1": 2}], "dict[int, float]", {}, [{1: 2.0}]),
        ({"reducer": "all"}, [False], "bool", True, [False]),
        ({"reducer": "add_messages"}, ["hi", [{"id": 1}]], "list[Any]", [], [["hi"], [{"id": 1}]]),
    ],
)
def test_channel_types_and_literals(channel, written, type_, initial, values):
    graph = load_spec(writing(channel, *written))
    found = graph.channels["c"]
    assert repr((str(found.type), found.initial)) == repr((type_, initial))
    assert repr([agent.writes[0].value for agent in graph.agents]) == repr(values)
    assert load_spec(json.loads(json.dumps(spec_of(graph)))) == graph


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({}, "the key 'agents' is missing"),
        ({"version": 2, "novel": 1}, "version: 2 is newer"),
        ({"agents": [], "semantics": "superstp"}, "did you mean 'superstep'"),
        ({"agents": [{"nme": "a"}]}, "agents[0]: unknown key 'nme'; did you mean 'name'"),
        ({"agents": [{"name": "a"}] * 2}, "agents[1].name: duplicate agent 'a'"),
        ({"agents": [{"name": "\ud800"}]}, "agents[0].name: expected valid Unicode"),
        ({"agents": [], "edges": [["a"]]}, "edges[0]: expected a list of 2 items"),
        (agent(reads="x"), "agents[0].reads: expected a list, found 'x'"),
        (agent(writes="x"), "agents[0].writes: expected an object or a list"),
        (agent(writes=["x", 3]), "agents[0].writes[1]: expected text or an object"),
        (agent(writes=[{"x": 1}, {"x": True}]), "writes 'x' twice"),
        (agent(after=["alpah"]), "agents[0].after[0]: unknown agent 'alpah'; did you mean 'alpha'"),
        ({"agents": [{"name": "\u00e9", "after": ["e\u0301"]}]}, "its code points differ"),
        (agent(cost=-1), "agents[0].cost: expected 0 or more"),
        (agent(cost=True), "agents[0].cost: expected a number"),
        (writing({"reducer": "apend"}), "channels.c.reducer: unknown reducer 'apend'; did you mean 'append'"),
        (writing({"inital": 1}), "did you mean 'initial'"),
        (writing({"type": "lst[int]"}), "channels.c.type: unknown type 'lst'; did you mean 'list'"),
        (writing({"reducer": "sum", "type": "str"}), "needs int or float"),
        (writing({"reducer": "max", "type": "int | None"}), "can all be compared"),
        (writing({"reducer": "max"}, 1, 2, "x", 3), "agents[2].writes.c: does not fit the channel 'c' (max)"),
        (writing({"reducer": "sum"}, True), "expected int, found true"),
        (writing({"reducer": "union"}, [{}]), "agents[0].writes.c[0]"),
        (writing({}, [float("nan")]), "must be finite"),
    ],
)
def test_a_bad_spec_names_the_place_and_the_cause(spec, message):
    with pytest.raises(InputError) as raised:
        load_spec(spec)
    assert message in str(raised.value)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
BAD_FILES = [
    ("s.json", b" \n", "s.json: the file is empty"),
    ("s.json", b'{"agents": [\n{"na', "s.json:2:2: not valid JSON: the file ends too early"),
    ("s.json", b'{"agents": [],\n "agents": []}', "s.json:2:2: duplicate key 'agents'"),
    ("s.json", b'{"name": "\xe9"}', "s.json:1:11: not valid UTF-8"),
    ("s.json", b"[" * 100_000, "nested deeper than the limit"),
    ("s.json", b"[" * 65 + b"]" * 65, "nested deeper than the limit"),
    ("s.json", b"9" * 5000, "digits"),
    ("s.yaml", b"agents: []\nagents: []", "s.yaml:2:1: duplicate key"),
    ("s.yaml", b"agents: []\n---\nagents: []", "second YAML document"),
    ("s.yaml", b"agents: !!python/name:os.getcwd ''", "tag"),
    ("s.yaml", b"agents: &a [*a]", "alias"),
    ("s.yaml", b"- " * 10_000, "nested deeper than the limit"),
    ("s.yaml", BOMB.encode(), "aliases expand"),
    ("s.yaml", "name: a\nagents:\xa0[]\nedges: []".encode(), "no-break space"),
    ("s.toml", b"```toml", "Markdown fence"),
    ("s.toml", b"a = 1\nb = = 2", "s.toml:2:5: not valid TOML"),
    ("s.toml", b"a." * 100_000 + b"a = 1", "nested deeper than the limit"),
    ("s.json", None, "s.json: cannot read it: no such file"),
]


@pytest.mark.parametrize(("name", "data", "message"), BAD_FILES, ids=[message for _, _, message in BAD_FILES])
def test_a_bad_file_names_the_place_and_the_cause(tmp_path, name, data, message):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError) as raised:
        load_spec(tmp_path / name)
    assert message in str(raised.value)


def test_a_mapping_that_holds_itself_is_refused():
    spec = agent()
    spec["agents"][0]["writes"] = {"x": spec}
    with pytest.raises(InputError, match="nested deeper"):
        load_spec(spec)


@pytest.mark.parametrize("suffix", SAMPLES)
def test_damaged_text_gives_a_graph_or_an_input_error(tmp_path, suffix):
    rng, path = random.Random(1), tmp_path / f"spec.{suffix}"
    for _ in range(300):
        data = bytearray(SAMPLES[suffix].encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([0, 1, 8])] = rng.choices(
                b"[]{}\"':,\n\\&*!|>?%#-=. 1e\0\xff", k=rng.randrange(3)
            )
        path.write_bytes(data)
        try:
            load_spec(path)
        except InputError as error:
            assert str(error).startswith(str(path))


def test_damaged_data_gives_a_graph_or_an_input_error():
    rng = random.Random(2)
    junk = [None, True, -1, 10**400, 1e999, "", "max", "\ud800", "a:b", [], [[]], [1, "a"], {}, {"": 1}, {"a": None}]
    for _ in range(2000):
        spec = holder = json.loads(json.dumps(spec_of(load_spec(rng.choice(CASES)))))
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.85):
                break
            holder = holder[key]
        holder[key] = rng.choice(junk)
        try:
            graph = load_spec(spec)
        except InputError as error:
            str(error).encode()
        else:
            assert load_spec(json.loads(json.dumps(spec_of(graph), ensure_ascii=False).encode())) == graph
