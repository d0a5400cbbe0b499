"""A script that starts its program as it is imported."""

from tests.frameworks.programs import frameworks_of_scripts

PRELUDE = """
from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.runners import InMemoryRunner
def make():
    return SequentialAgent(name="both", sub_agents=[LlmAgent(name=name, output_key=name) for name in "ab"])
async def drain(events):
    return [event async for event in events]
"""
ENDINGS = [
    "list(InMemoryRunner(make()).run(user_id='u', session_id='s', new_message=None))",
    "asyncio.run(drain(InMemoryRunner(make()).run_async(user_id='u', session_id='s')))",
    "root_agent = make()\nasyncio.run(InMemoryRunner(root_agent).run_debug('hello'))",
]


def test_it_is_read_and_not_run():
    assert frameworks_of_scripts(PRELUDE, *ENDINGS) == {"google-adk"}
