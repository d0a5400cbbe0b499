"""A script that starts its program as it is imported."""

from tests.frameworks.programs import frameworks_of_scripts

PRELUDE = """
from crewai.flow.flow import Flow, listen, start
class Hello(Flow):
    @start()
    def greet(self):
        mark()
    @listen(greet)
    def leave(self):
        self.state["left"] = True
"""
ENDINGS = ["Hello().kickoff()", "asyncio.run(Hello().kickoff_async())"]


def test_it_is_read_and_not_run():
    assert frameworks_of_scripts(PRELUDE, *ENDINGS) == {"crewai"}
