"""A script that starts its program as it is imported."""

from tests.frameworks.programs import frameworks_of_scripts

PRELUDE = """
from agents import Agent, Runner
def instructions(context, agent):
    mark()
    raise SystemExit
def make():
    return Agent(name="helper", instructions=instructions)
"""
ENDINGS = [
    "Runner.run_sync(make(), 'hello')",
    "asyncio.run(Runner.run(starting_agent=make(), input='hello'))",
    "agent = make()\nRunner.run_streamed(agent, 'hello')",
]


def test_it_is_read_and_not_run():
    assert frameworks_of_scripts(PRELUDE, *ENDINGS) == {"openai-agents"}
