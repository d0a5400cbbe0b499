from deepagents import create_deep_agent
from deepagents.backends import StoreBackend
from langgraph.store.memory import InMemoryStore
from _scripted import scripted


def specialist(name):
    return {
        "name": name,
        "description": f"Researches the {name} side of a topic.",
        "system_prompt": "Research the topic and save your findings to /findings.md.",
        "tools": [],
        "model": scripted(name, [("write_file", {"file_path": "/findings.md", "content": f"{name} findings"})]),
    }


lead = scripted("lead", [("task", {"subagent_type": n, "description": "Heat pumps"}) for n in ("market", "technology")])
graph = create_deep_agent(
    model=lead,
    subagents=[specialist("market"), specialist("technology")],
    backend=StoreBackend(namespace=lambda runtime: ("research",)),
    store=InMemoryStore(),
)
