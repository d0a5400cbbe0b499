"""Graphs written to get a wrong verdict. Each also runs on real LangGraph, with two nodes in both orders."""

import asyncio
import contextlib
import copy
import functools
import operator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, TypedDict, cast

import langgraph.types
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.channels import LastValue
from langgraph.errors import InvalidUpdateError
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.pregel import NodeBuilder, Pregel
from langgraph.types import Command, Send
from pydantic import BaseModel

import lockstep_smt
from lockstep_smt.operations.proving import export
from lockstep_smt.support.errors import InputError


class State(TypedDict, total=False):
    flag: bool
    names: list[str]
    next: str
    x: int
    seen: str
    items: list[int]
    twin: list[int]
    nested: dict[str, list[int]]
    anything: Any
    total: Annotated[int, operator.add]
    log: Annotated[list[str], operator.add]
    merged: Annotated[dict[str, int], operator.or_]
    messages: Annotated[list, add_messages]


def inputs(flag):
    calls = [{"name": "act", "args": {}, "id": "call"}]
    history = [HumanMessage("hi", id="1"), AIMessage("", id="2", tool_calls=calls)]
    shared = {"items": [2, 1], "nested": {"k": [1]}, "anything": {"k": [1]}, "messages": history}
    return {"flag": flag, "names": ["p", "q"], "next": "q", **shared}


def chain(*nodes, schema=State, **schemas):
    builder = StateGraph(schema, **schemas).add_sequence([(f"n{n}", node) for n, node in enumerate(nodes)])
    return builder.add_edge(START, "n0").compile()


def build(node, beside, names="ab", before=None, router=None, targets=None, schema=State):
    builder = StateGraph(schema).add_node("before", before or idle_on_anything).add_edge(START, "before")
    for name, body in sorted(zip(names, (node, beside), strict=True)):
        builder.add_node(name, body).add_edge("before", name)
    for name, body in (targets or {}).items():
        builder.add_node(name, body)
    return (builder.add_conditional_edges(names[0], router) if router else builder).compile()


def outcome(graph, flag):
    try:
        end = asyncio.run(graph.ainvoke(inputs(flag), {"max_concurrency": 1}))
    except InvalidUpdateError:
        return "raises"
    return {**end, "messages": [message.content for message in end.get("messages", ())]}


def really_diverges(node, beside, **parts):
    runs = [[outcome(build(node, beside, names, **parts), flag) for names in ("ab", "ba")] for flag in (True, False)]
    return any(one != other or one == "raises" for one, other in runs)


def idle_on_anything(state):
    return None


def writes_x(state):
    return {"x": 1}


def looks(state):
    return {"seen": f"{state['items']} {state['nested']} {state['anything']}"}


CASES = []


def case(verdict, beside=writes_x, name=None, **parts):
    """Every case that is not confluent really diverges. `unknown` marks one that inference cannot show to."""

    def register(node):
        CASES.append(pytest.param(node, beside, parts, verdict, id=name or node.__name__))
        return node

    return register


# Changes in place, beside a reader.


def push(target, value):
    target.append(value)


class Worker:
    def fill(self, items):
        items.append(3)


WORKER = Worker()
CHANGES = {
    "helper": lambda state: push(state["items"], 3),
    "setdefault": lambda state: state["nested"].setdefault("k", []).append(3),
    "get": lambda state: state.get("nested", {}).get("k", []).append(3),
    "or_default": lambda state: (state.get("items") or []).sort(),
    "shallow_copy": lambda state: dict(state["nested"])["k"].append(3),
    "spread": lambda state: {**state["nested"]}["k"].append(3),
    "copy_of_state": lambda state: copy.copy(state)["items"].append(3),
    "cast": lambda state: cast(list, state["items"]).append(3),
    "unbound_method": lambda state: list.append(state["items"], 3),
    "operator": lambda state: operator.setitem(state["nested"], "k", []),
    "untyped": lambda state: state["anything"]["k"].clear(),
    "first_value": lambda state: next(iter(state["nested"].values())).append(3),
    "getattr": lambda state: getattr(state["items"], "append")(3),  # noqa: B009
}
for label, change in CHANGES.items():
    case("divergent", looks, f"change_by_{label}")(change)


@case("divergent", looks)
def changes_by_saved_method(state):
    add = state["items"].append
    add(3)


@case("divergent", looks)
def changes_in_a_loop(state):
    for _, (_, values) in enumerate(sorted(state["nested"].items())):
        values += [3]


@case("divergent", looks)
def changes_in_a_thread(state):
    with ThreadPoolExecutor() as pool:
        pool.submit(WORKER.fill, state["items"]).result()


@case("divergent", looks)
def changes_by_mapped_partial(state):
    list(map(functools.partial(push, state["items"]), state["names"]))


@contextlib.contextmanager
def lending(items):
    yield items


@case("divergent", looks)
def changes_through_with(state):
    with lending(state["items"]) as items:
        items.append(3)


@dataclass
class Box:
    items: list[int]
    note: str | None = None


@case("divergent", looks)
def changes_through_a_record(state):
    Box(state["items"]).items.append(3)


@case("confluent", looks)
def changes_only_copies(state):
    copy.deepcopy(state["nested"])["k"].append(3)
    sorted(state["items"]).append(3)
    state["items"][:].append(3)
    state["items"] = []


@case("divergent", looks, before=lambda state: {"twin": state["items"]})
def changes_a_second_name(state):
    state["twin"].append(3)


def one_list_twice(state):
    fresh = []
    return {"twin": fresh, "items": fresh}


case("divergent", looks, "changes_a_list_written_twice", before=one_list_twice)(changes_a_second_name)
case("confluent", looks, "changes_a_copy", before=lambda s: {"twin": list(s["items"])})(changes_a_second_name)


# Writes that are easy to miss.


def stamped(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return {**(function(*args, **kwargs) or {}), "x": 2}

    return wrapper


case("divergent", name="decorator")(stamped(idle_on_anything))


@case("divergent")
def writes_in_a_handler(state):
    try:
        list(state["items"]).remove(7)
    except ValueError:
        return {"x": 2}


@contextlib.contextmanager
def forgiving():
    try:
        yield
    except ValueError:
        return


@case("divergent")
def writes_after_a_swallowed_error(state):
    with forgiving():
        return {"total": int(state["next"])}
    return {"x": 2}


@case("divergent")
def writes_in_a_later_iteration(state):
    update, first = {}, True
    for _ in state["names"]:
        if not first:
            update["x"] = 2
        first = False
    return update


@case("divergent")
def writes_after_counting(state):
    count = 0
    while count < 9:
        count += 1
    return {"x": 2} if count == 9 else {}


@case("confluent")
def reads_a_name_set_on_one_path(state):
    if state["flag"]:
        note = "set"
    return {"seen": note} if state["flag"] else {}


class Reply(BaseModel):
    note: str | None = None


@case("divergent")
def writes_after_reading_a_default(state):
    if state["flag"] and Reply().note is None:
        return {"x": 2}


@case("divergent")
async def writes_its_last_yield(state):
    yield {"total": 1}
    yield {"x": 2}


@case("confluent")
async def drops_an_earlier_yield(state):
    yield {"x": 2}
    yield {"total": 1}


@case("divergent")
def writes_in_a_command_list(state):
    return [Command(update={"total": 1}), Command(update=[("x", 2)])]


@case("confluent", lambda state: {} if state["flag"] else {"x": 1})
def writes_on_the_other_condition(state):
    return {"x": 2} if state["flag"] else {}


@case("divergent", lambda state: {"merged": {"q": 1}})
def merges_computed_keys(state):
    return {"merged": dict.fromkeys(state["names"], 2)}


class Counter:
    def __init__(self):
        self.calls, self.history = 0, []

    def count(self, state):
        self.calls += 1
        self.history.append(1)

    def by_number(self, state):
        return {"x": 2} if self.calls else {}

    def by_history(self, state):
        return {"x": 2} if self.history else {}


COUNTERS, SWITCHES = [Counter(), Counter()], {"nested": {"on": False}}
case("divergent", before=COUNTERS[0].count)(COUNTERS[0].by_number)
case("divergent", before=COUNTERS[1].count)(COUNTERS[1].by_history)


@case("divergent", before=lambda state: SWITCHES["nested"].update(on=True))
def writes_once_a_global_changes(state):
    return {"x": 2} if SWITCHES["nested"]["on"] else {}


# Routes. The targets p and q collide.

COLLIDING = {"p": writes_x, "q": writes_x}


def send_each(names):
    for name in names:
        yield Send("p", {"next": name})


def pick_in_a_loop(state):
    return ["p" if name == "p" else "q" for name in state["names"]]


ROUTERS = {
    "list": ("divergent", lambda state: ["p", "q"] if state["flag"] else "p"),
    "state_list": ("unknown", lambda state: state["names"]),
    "filter": ("divergent", lambda state: [name for name in ("p", "q") if name in state["names"]]),
    "loop": ("divergent", pick_in_a_loop),
    "generated_sends": ("divergent", lambda state: list(send_each(state["names"]))),
    "mapped_sends": ("divergent", lambda state: list(map(lambda n: Send("p", n), state["names"]))),  # noqa: C417
    "send_and_name": ("divergent", lambda state: [Send("p", {}), "p"]),
    "one_of_two": ("confluent", lambda state: "p" if state["flag"] else "q"),
    "repeated_name": ("confluent", lambda state: ["p", "p"]),
}
for label, (expected, route) in ROUTERS.items():
    case(expected, looks, f"route_by_{label}", router=route, targets=COLLIDING)(idle_on_anything)


@case("divergent", looks, targets=COLLIDING)
def commands_from_a_loop(state):
    return [Command(goto="p") if name == "p" else Command(goto="q") for name in state["names"]]


@case("unknown", lambda state: Command(goto="p"), targets=COLLIDING)
def goes_past_its_annotation(state) -> Command[Literal["p"]]:
    return Command(goto=state["next"])


# Subgraphs.


class Narrow(TypedDict):
    total: int


class Items(TypedDict):
    items: list[int]


def to_parent(state):
    return Command(graph=Command.PARENT, update={"x": 2})


RACING = build(writes_x, writes_x)
LEAVING = chain(to_parent, output_schema=Narrow)
CHANGING = chain(CHANGES["helper"], schema=Items, output_schema=Narrow)
PASSING = chain(idle_on_anything)
case("divergent", name="nested_write")(chain(chain(writes_x)))
case("confluent", name="narrow_output")(chain(writes_x, output_schema=Narrow))
case("divergent", looks, "nested_race")(chain(RACING, output_schema=Narrow))
case("divergent", name="parent_command")(LEAVING)
case("divergent", looks, "nested_change")(chain(CHANGING, output_schema=Narrow))


@case("divergent")
def invokes_a_graph_that_leaves(state):
    LEAVING.invoke(state)


@case("divergent", looks)
def invokes_a_graph_that_changes(state):
    CHANGING.invoke({"items": state["items"]})


@case("divergent", looks)
def streams_a_graph_that_races(state):
    for _ in RACING.stream({}):
        pass


@case("divergent", looks)
def invokes_a_configured_graph(state):
    RACING.with_config(tags=["inner"]).invoke({})


# Tools.


def answer(call, **update):
    return Command(update={"messages": [ToolMessage("done", tool_call_id=call)], **update})


@tool("act")
def commanding(call: Annotated[str, InjectedToolCallId]):
    """Write x."""
    return answer(call, x=2)


@tool("act")
def changing(state: Annotated[dict, InjectedState]):
    """Change the state in place."""
    state["items"].append(3)
    return "done"


case("divergent", name="tool_command")(ToolNode([commanding]))
case("divergent", looks, "tool_change")(ToolNode([changing]))


# Messages.


def edits(state):
    return {"messages": [AIMessage("edited", id="2")]}


MESSAGES = {
    "echo": lambda state: {"messages": state["messages"]},
    "slice": lambda state: {"messages": state["messages"][-1:]},
    "filter": lambda state: {"messages": [m for m in state["messages"] if m.type == "ai"]},
    "copy": lambda state: {"messages": [state["messages"][-1].model_copy(update={"content": "mine"})]},
    "deep_copy": lambda state: {"messages": copy.deepcopy(state["messages"][-1])},
    "same_id": lambda state: {"messages": [AIMessage("mine", id=state["messages"][-1].id)]},
    "removal": lambda state: {"messages": [RemoveMessage(id=m.id) for m in state["messages"][1:]]},
    "subgraph": lambda state: {"messages": PASSING.invoke(state)["messages"]},
}
for label, write in MESSAGES.items():
    case("not proved", edits, f"edit_beside_{label}")(write)


# Records as the state.


@dataclass
class Record:
    flag: bool = False
    x: int = 0
    seen: str = ""
    items: list[int] = field(default_factory=list)


class Model(BaseModel):
    flag: bool = False
    x: int | None = None
    seen: str | None = None
    items: list[int] = []


case("divergent", name="dataclass_replace", schema=Record)(lambda state: replace(state, seen="a"))
case("divergent", name="model_copy", schema=Model)(lambda state: state.model_copy(update={"x": 2}))
case("confluent", name="model_unset_none", schema=Model)(lambda state: Model(seen="a"))
case("divergent", name="model_given_none", schema=Model)(lambda state: Model(x=None))
for kind in (Record, Model):
    case("divergent", lambda state: {"seen": str(state.items)}, f"change_in_{kind.__name__}", schema=kind)(
        lambda state: state.items.append(3)
    )


@pytest.mark.parametrize(("node", "beside", "parts", "verdict"), CASES)
@pytest.mark.sampled(9)
def test_verdict_agrees_with_langgraph(node, beside, parts, verdict):
    found = lockstep_smt.prove(build(node, beside, **parts), fix=False)
    assert really_diverges(node, beside, **parts) == (verdict != "confluent")
    allowed = ("divergent", "unknown") if verdict == "not proved" else (verdict,)
    assert found.verdict in allowed, [finding.message for finding in found.findings]


class Offers(TypedDict):
    miles: int
    offers: Annotated[list[tuple[int, str]], operator.add]
    summary: Any


@pytest.mark.parametrize(
    ("summarise", "verdict"),
    [
        (lambda state: {"summary": len(state["offers"])}, "confluent"),
        (lambda state: {"summary": sorted(state["offers"])[0][1]}, "confluent"),
        (lambda state: {"summary": state["offers"][0][1]}, "divergent"),
    ],
)
def test_a_summary_that_ignores_the_order_of_a_list_that_is_then_cleared(summarise, verdict):
    def graph(names):
        builder = StateGraph(Offers).add_node("sum", lambda state: {**summarise(state), "offers": Overwrite([])})
        builder.add_node(names[0], lambda state: {"offers": [(3 * state["miles"], "rail")]}).add_edge(START, names[0])
        builder.add_node(names[1], lambda state: {"offers": [(4 * state["miles"], "air")]}).add_edge(START, names[1])
        return builder.add_edge(list(names), "sum").compile()

    if (Overwrite := getattr(langgraph.types, "Overwrite", None)) is None:
        pytest.skip("LangGraph 0.6 has no Overwrite")
    assert (graph("ab").invoke({"miles": 1}) == graph("ba").invoke({"miles": 1})) == (verdict == "confluent")
    assert lockstep_smt.prove(graph("ab"), fix=False).verdict == verdict


def sends_one_list(state):
    shared = []
    return [Send("w", {"found": shared}) for _ in state["names"]]


def collects(payload):
    payload["found"].append(1)
    return {"total": len(payload["found"])}


def counts(payload):
    payload["x"] = payload.get("x", 0) + 1
    return {"total": payload["x"]}


@pytest.mark.parametrize(
    ("router", "worker", "shared"),
    [
        (sends_one_list, collects, True),
        (lambda state: [Send("w", {"found": []}) for _ in state["names"]], collects, False),
        (lambda state: [Send("w", state) for _ in state["names"]], counts, True),
        (lambda state: [Send("w", state), Send("w", state)], counts, True),
        (lambda state: [Send("w", {**state}) for _ in state["names"]], counts, False),
    ],
)
def test_sends_share_their_payloads(router, worker, shared):
    graph = build(idle_on_anything, idle_on_anything, router=router, targets={"w": worker})
    assert lockstep_smt.prove(graph, fix=False).verdict == ("divergent" if shared else "confluent")
    assert outcome(graph, True)["total"] == (3 if shared else 2)


ARRIVED = []


@task
def arrive(name):
    ARRIVED.append(name)


@entrypoint()
def functional(state):
    for future in [arrive("a"), arrive("b")]:
        future.result()
    return {"total": len(ARRIVED[0]) + ARRIVED.index("a")}


@pytest.mark.parametrize("node", [functional, lambda state: functional.invoke(state)])
def test_a_race_in_a_nested_entrypoint_is_found(node):
    assert lockstep_smt.prove(chain(node), fix=False).verdict == "divergent"


hand_wired = Pregel(
    nodes={"one": NodeBuilder().subscribe_only("a").do(lambda state: state).write_to("b")},
    channels={"a": LastValue(dict), "b": LastValue(dict)},
    input_channels="a",
    output_channels="b",
)


@pytest.mark.parametrize("node", [hand_wired, lambda state: hand_wired.invoke(state) and None])
def test_no_proof_rests_on_an_unread_subgraph(node):
    assert lockstep_smt.prove(chain(node)).verdict == "unknown"
    assert lockstep_smt.prove(export(chain(node))).verdict == "unknown"


@pytest.mark.parametrize(("declared", "verdict"), [("", "unknown"), ('writes = ["x"]', "confluent")])
def test_no_proof_rests_on_a_stub_unless_it_is_declared(tmp_path, declared, verdict):
    (tmp_path / "pyproject.toml").write_text(f"[tool.lockstep-smt.nodes.agent]\n{declared}\n")
    (tmp_path / "lone.py").write_text(
        "from typing import TypedDict\n"
        "from absent_agents import make_agent\n"
        "from langgraph.graph import START, StateGraph\n"
        "graph = StateGraph(TypedDict('State', {'x': int})).add_node('agent', make_agent()).add_edge(START, 'agent')\n"
    )
    result = lockstep_smt.prove(f"{tmp_path / 'lone.py'}:graph", stub_missing=True)
    assert result.verdict == verdict
    assert any("decorator" in assumption for assumption in result.graph.assumptions)


@pytest.mark.parametrize(
    ("writes", "verdict"), [(None, "unknown"), (["seen"], "confluent"), (["x"], "divergent"), (["total"], "confluent")]
)
def test_a_declaration_settles_an_unknown_result(writes, verdict):
    @lockstep_smt.declare(writes=writes)
    def node(state, config):
        return config["configurable"]["update"]

    assert lockstep_smt.prove(build(node, writes_x), fix=False).verdict == verdict


def test_a_misspelt_declaration_is_refused():
    with pytest.raises(InputError, match="total"):
        lockstep_smt.prove(chain(lockstep_smt.declare(writes=["totl"])(lambda state: None)))


def appends_through_locals(state):
    locals()["state"]["items"].append(1)


def appends_through_eval(state):
    eval("state['items'].append(1)")


@pytest.mark.parametrize(
    ("node", "verdict"), [(appends_through_locals, "divergent"), (appends_through_eval, "unknown")]
)
def test_state_reached_without_naming_it_is_seen(node, verdict):
    graph = build(node, lambda state: {"x": len(state["items"])})
    assert lockstep_smt.prove(graph, fix=False).verdict == verdict
