"""A script that starts its program as it is imported."""

from tests.frameworks.programs import frameworks_of_scripts

PRELUDE = """
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import DiGraphBuilder, GraphFlow
from autogen_agentchat.ui import Console
def make():
    builder = DiGraphBuilder()
    for name in "ab":
        builder.add_node(AssistantAgent(name, None))
    return GraphFlow(builder.add_edge("a", "b").get_participants(), builder.build())
"""
ENDINGS = ["asyncio.run(make().run(task='go'))", "team = make()\nasyncio.run(Console(team.run_stream(task='go')))"]


def test_it_is_read_and_not_run():
    assert frameworks_of_scripts(PRELUDE, *ENDINGS) == {"autogen-agentchat"}
