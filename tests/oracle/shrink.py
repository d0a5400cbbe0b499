"""Cut a spec down while it still shows something."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from tests.oracle.system import System


def shrink(spec: dict, shows: Callable[[dict], bool]) -> dict:
    while smaller := next((cut for cut in _cuts(spec) if _supported(cut) and shows(cut)), None):
        spec = smaller
    return spec


def _supported(spec: dict) -> bool:
    try:
        return System(spec).size > 0
    except (ValueError, NotImplementedError):
        return False


def _cuts(spec: dict) -> Iterator[dict]:
    for agent in spec["agents"]:
        yield _without_agent(spec, agent["name"])
    for *path, last in _parts(spec):
        cut: Any = copy.deepcopy(spec)
        holder = cut
        for key in path:
            holder = holder[key]
        del holder[last]
        yield cut


def _without_agent(spec: dict, name: str) -> dict:
    cut = copy.deepcopy(spec)
    cut["agents"] = [agent for agent in cut["agents"] if agent["name"] != name]
    for key in {"edges", "orderings"} & cut.keys():
        cut[key] = [pair for pair in cut[key] if name not in pair]
    for agent in cut["agents"]:
        for names in [agent.get("after", []), *agent.get("routes", {}).values()]:
            names[:] = [other for other in names if other != name]
    return cut


def _parts(spec: dict) -> Iterator[tuple]:
    """The path of everything that can be deleted by itself."""
    for key in ("channels", "edges", "orderings"):
        yield from _with_items(spec, key)
    for name, channel in spec.get("channels", {}).items():
        if "initial" in channel:
            yield "channels", name, "initial"
    for index, agent in enumerate(spec["agents"]):
        for key in ("reads", "writes", "after", "routes", "cost"):
            yield from (("agents", index, *path) for path in _with_items(agent, key))
        for label, targets in agent.get("routes", {}).items():
            yield from (("agents", index, "routes", label, position) for position in range(len(targets)))


def _with_items(holder: dict, key: str) -> Iterator[tuple]:
    if key in holder:
        yield (key,)
        if isinstance(items := holder[key], list | dict):
            yield from ((key, item) for item in (items if isinstance(items, dict) else range(len(items))))
