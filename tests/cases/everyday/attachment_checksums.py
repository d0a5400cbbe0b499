import hashlib
import json
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    attachments: dict[str, str]
    digests: dict[str, str]
    manifest: str

def checksum(body: str) -> str:
    return hashlib.sha256(body.encode("utf-8", errors="replace")).hexdigest()[:12]

def hash_all(state: State):
    digests = {}
    with ThreadPoolExecutor(max_workers=3) as pool:
        pending = {pool.submit(checksum, body): name for name, body in state["attachments"].items()}
        for future in as_completed(pending):
            digests[pending[future]] = future.result()
    return {"digests": digests}

def write_manifest(state: State):
    return {"manifest": json.dumps(state["digests"], sort_keys=True)}

flow = StateGraph(State)
flow.add_node("hash_all", hash_all)
flow.add_node("write_manifest", write_manifest)
flow.add_edge(START, "hash_all")
flow.add_edge("hash_all", "write_manifest")
flow.add_edge("write_manifest", END)
graph = flow.compile()

INPUT = {"attachments": {"a.txt": "one", "b.txt": "two", "c.txt": "three"}}
