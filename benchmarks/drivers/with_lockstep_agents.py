"""Check a spec with the calls that lockstep-agents' README gives, as its command takes only LangGraph graphs."""

import importlib
import json
import sys
from typing import Any


def with_literal_writes(agent: dict[str, Any]) -> dict[str, Any]:
    """It has no opaque values, so each agent writes its own name for one."""
    writes = agent.get("writes", {})
    if isinstance(writes, list):
        parts = [{write: agent["name"]} if isinstance(write, str) else write for write in writes]
        writes = {channel: value for part in parts for channel, value in part.items()}
    return {**agent, "writes": writes}


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        spec = {"agents": [with_literal_writes(agent) for agent in json.load(file)["agents"]]}
    print(json.dumps({"deterministic": importlib.import_module("adapters").from_spec(spec).analyze().confluent}))
