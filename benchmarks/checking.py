"""Check our answers to the workloads, with none of the prover's code."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

from benchmarks.measure import Record
from benchmarks.workloads import Workload


def problem_with(result: Record, workload: Workload) -> str | None:
    """`wrong` is a false statement. The other problems are answers that fall short."""
    if result.get("verdict") in (None, "unknown"):
        return "no verdict"
    if result["verdict"] != ("confluent" if workload.confluent else "divergent"):
        return "wrong"
    if workload.confluent:
        return None
    # Routes are not modelled here, so with them only the verdict and the bound are checked.
    routed = any("routes" in agent for agent in workload.spec["agents"])
    if not routed and not _diverge(workload.spec, result["counterexample"]["runs"]):
        return "wrong"
    if (fix := result["fix"]) is None:
        return "no fix"
    size = len(fix["orderings"])
    if not (routed or _repairs(workload.spec, fix["orderings"])) or fix["lower_bound"] > (workload.fix or size):
        return "wrong"
    if workload.fix is not None and not fix["optimal"]:
        return "fix not proved optimal"
    return None if workload.fix in (None, size) else "wrong"


def literals(agent: Record) -> Record:
    writes = agent.get("writes", {})
    return writes if isinstance(writes, dict) else {}


def writers_of(spec: Record) -> dict[str, list[str]]:
    writers = defaultdict(list)
    for agent in spec["agents"]:
        for channel in agent.get("writes", ()):
            writers[channel].append(agent["name"])
    return writers


def predecessors(spec: Record) -> dict[str, list[str]]:
    """For workloads without routes, in which no agent reads what it writes."""
    writers = writers_of(spec)
    return {
        agent["name"]: [*agent.get("after", ()), *(name for read in agent.get("reads", ()) for name in writers[read])]
        for agent in spec["agents"]
    }


def _reducer(spec: Record, channel: str) -> str | None:
    return spec.get("channels", {}).get(channel, {}).get("reducer")


def _diverge(spec: Record, runs: list[Record]) -> bool:
    first, second = (_end_state(spec, run["schedule"]) for run in runs)
    return first is not None and second is not None and first != second


def _end_state(spec: Record, schedule: list[str]) -> Record | None:
    """The writes of a schedule, or None if it is not one. An opaque write is its agent's name."""
    before, position = predecessors(spec), {name: index for index, name in enumerate(schedule)}
    if sorted(schedule) != sorted(before) or any(position[a] > position[b] for b in before for a in before[b]):
        return None
    state: Record = {}
    for agent in sorted(spec["agents"], key=lambda agent: position[agent["name"]]):
        for channel in agent.get("writes", ()):
            if (reducer := _reducer(spec, channel)) == "union":
                continue
            value = literals(agent).get(channel, [agent["name"]] if reducer else agent["name"])
            state[channel] = state.get(channel, []) + value if isinstance(value, list) else value
    return state


def _repairs(spec: Record, orderings: list[list[str]]) -> bool:
    """Written values all differ, so a plain channel needs one last writer, and an appended one a total order."""
    before = predecessors(spec)
    for early, late in orderings:
        before[late].append(early)
    ancestors: dict[str, set[str]] = {}
    try:
        for name in TopologicalSorter(before).static_order():
            ancestors[name] = set(before[name]).union(*(ancestors[parent] for parent in before[name]))
    except CycleError:
        return False
    for channel, writers in writers_of(spec).items():
        if _reducer(spec, channel) == "union":
            continue
        earlier = sorted(len(ancestors[name].intersection(writers)) for name in writers)
        total = channel in spec.get("channels", {})
        if earlier[-1] != len(writers) - 1 or (total and earlier != list(range(len(writers)))):
            return False
    return True
