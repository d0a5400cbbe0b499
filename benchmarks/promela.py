"""Write a workload as a Promela model, in which an assertion fails if two schedules end differently."""

from benchmarks.checking import literals, predecessors, writers_of
from benchmarks.measure import Record

_MODULUS = 1_000_003


def model(spec: Record) -> str:
    """Spin needs concrete values, so an opaque write adds up what was read, and a list is held as its hash.

    The agents are the branches of one loop, as Spin allows only 255 processes. They must be listed in a valid order.
    """
    reducers = {name: channel["reducer"] for name, channel in spec.get("channels", {}).items()}
    before, state = predecessors(spec), dict.fromkeys(writers_of(spec), 0)
    branches = []
    for agent in spec["agents"]:
        name, reads, steps = agent["name"], agent.get("reads", []), []
        for channel in agent.get("writes", ()):
            value = literals(agent).get(channel)
            factor = {"sum": 1, "append": 31}.get(reducers.get(channel, "last"), 0)
            constant, added = (1, reads) if value is None else (value[0] if isinstance(value, list) else value, [])
            terms = [f"{factor} * {channel}", str(constant), *added]
            steps.append(f"{channel} = ({' + '.join(terms)}) % {_MODULUS}")
            state[channel] = (factor * state[channel] + constant + sum(state[read] for read in added)) % _MODULUS
        guard = " && ".join([f"!ran_{name}", *(f"ran_{earlier}" for earlier in before[name])])
        branches.append(f":: d_step {{ {guard} -> {'; '.join([*steps, f'ran_{name} = 1'])} }}")
    return "\n".join(
        [
            *(f"int {channel};" for channel in state),
            *(f"bit ran_{name};" for name in before),
            "active proctype agents() {",
            "do",
            *branches,
            ":: else -> break",
            "od;",
            *(f"assert({channel} == {value});" for channel, value in state.items()),
            "}\n",
        ]
    )
