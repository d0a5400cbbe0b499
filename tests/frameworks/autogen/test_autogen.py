import asyncio
import random

import pytest
from autogen_agentchat.agents import AssistantAgent, SocietyOfMindAgent
from autogen_agentchat.messages import StructuredMessage
from autogen_agentchat.teams import DiGraphBuilder, GraphFlow
from autogen_core.models import CreateResult, RequestUsage

import lockstep_smt
from tests.frameworks.programs import EXAMPLES, distinct, load, summary, verdicts_from_the_command_line
from tests.frameworks.random_steps import SEEDS


class Scripted:
    """An agent's system message is its name."""

    def __init__(self, delays=(), reply="ok"):
        self.model_info, self.delays, self.reply = {"function_calling": False, "vision": False}, dict(delays), reply

    async def create(self, messages, **_):
        await asyncio.sleep(self.delays.get(messages[0].content, 0))
        return CreateResult(finish_reason="stop", content=self.reply, usage=RequestUsage(0, 0), cached=False)


def speakers(team):
    return [message.source for message in asyncio.run(team.run(task="go")).messages[1:]]


@pytest.mark.parametrize(
    ("name", "found", "count"), [("racing", "divergent, reducer-order messages", 2), ("safe", "confluent", 1)]
)
def test_the_examples_agree_with_the_runtime(name, found, count):
    build = getattr(load(EXAMPLES / "autogen_editors.py"), name)
    assert summary(build()) == found
    assert distinct(speakers(build(Scripted({slow: 0.2}))) for slow in ("grammar", "style")) == count


def test_the_command_line_recognises_a_team():
    assert verdicts_from_the_command_line("autogen_editors.py", "racing", "safe") == ["divergent", "confluent"]


def team_of(edges, client=None, max_turns=8):
    builder, client = DiGraphBuilder(), client or Scripted()
    for name in sorted({name for pair, _ in edges for name in pair}):
        builder.add_node(AssistantAgent(name, client, system_message=name))
    for (source, target), settings in edges:
        builder.add_edge(source, target, **settings)
    builder.set_entry_point("a")
    return GraphFlow(builder.get_participants(), graph=builder.build(), max_turns=max_turns)


YES = {"condition": lambda message: "yes" in message.to_model_text()}
NOT_YES = {"condition": lambda message: "yes" not in message.to_model_text()}
ANY = {"activation_condition": "any"}


@pytest.mark.parametrize(
    ("edges", "found"),
    [
        ([("ab", YES), ("ac", NOT_YES), ("bd", ANY), ("cd", ANY)], "confluent"),
        ([("ab", {"condition": "yes"}), ("ac", NOT_YES)], "confluent"),
        (
            [("ab", {"condition": lambda m: m.content == "x"}), ("ac", {"condition": lambda m: m.content == "y"})],
            "confluent",
        ),
        ([("ab", {"condition": "yes"}), ("ac", {"condition": "no"})], "divergent, reducer-order messages"),
        (
            [
                ("ab", {"condition": lambda m: len(m.content) > 99}),
                ("ac", {"condition": lambda m: m.content.count("a") > 9}),
            ],
            "unknown",
        ),
        ([(pair, {"condition": lambda m: isinstance(m, StructuredMessage)}) for pair in ("ab", "ac")], "unknown"),
        ([("ab", {}), ("ac", {}), ("bc", {})], "confluent"),
        ([("ab", {}), ("ac", ANY), ("bc", ANY)], "divergent, reducer-order messages"),
        ([("ab", {}), ("bc", {}), ("cb", NOT_YES | {"activation_group": "again"}), ("cd", YES)], "confluent"),
        ([("ab", {}), ("ba", NOT_YES), ("bc", YES), ("cd", {}), ("ce", {})], "divergent, reducer-order messages"),
    ],
)
def test_graphs(edges, found):
    assert summary(team_of(edges)) == found


@pytest.mark.parametrize(
    ("edges", "join"),
    [
        ([("ab", YES), ("ac", NOT_YES), ("bd", {}), ("cd", {})], "d"),
        ([("ab", {}), ("bc", {}), ("cb", NOT_YES), ("cd", YES)], "b"),
    ],
)
def test_a_join_that_can_never_fire_really_never_does(edges, join):
    assert summary(team_of(edges)) == f"confluent, barrier-never-fires {join}"
    assert all(join not in speakers(team_of(edges, Scripted(reply=reply))) for reply in ("yes", "no"))


def test_a_team_inside_an_agent_is_checked():
    inner = SocietyOfMindAgent("inner", team_of([("ab", {}), ("ac", {})]), Scripted())
    outer = GraphFlow([inner], graph=DiGraphBuilder().add_node(inner).build())
    assert summary(outer) == "divergent, reducer-order messages"


def test_max_turns_stops_before_the_fan_out():
    assert summary(team_of([("ab", {}), ("bc", {}), ("bd", {})], max_turns=2)) == "confluent"


@pytest.mark.parametrize("seed", SEEDS)
def test_no_random_graph_that_is_proved_varies(seed, record_property):
    rng, names, edges = random.Random(seed), "abcde", []
    joins = {name: rng.choice([{}, ANY]) for name in names}
    for place, source in enumerate(names[:-1]):
        targets = rng.sample(names[place + 1 :], min(rng.choice([1, 1, 2]), 4 - place))
        back = rng.random() < 0.3
        conditions = [YES, NOT_YES] if back or rng.random() < 0.6 else [{}, {}]
        edges += [(source + target, when | joins[target]) for target, when in zip(targets, conditions, strict=False)]
        edges += [(source + rng.choice(names[: place + 1]), NOT_YES | {"activation_group": source + "!"})] * back
    record_property("verdict", verdict := lockstep_smt.prove(team_of(edges)).verdict)
    assert verdict != "unknown"
    orders = [{name: 0.003 * place for place, name in enumerate(order)} for order in (names, names[::-1])]
    for reply in ("yes", "no") if verdict == "confluent" else ():
        assert distinct(speakers(team_of(edges, Scripted(delays, reply))) for delays in orders) == 1
