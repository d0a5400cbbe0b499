"""Rule codes. Users' configuration and scripts refer to them, so a code is never changed or reused.

LS1xx are errors, LS2xx warnings, LS3xx reasons for an unknown verdict, LS4xx findings of the audit and LS5xx state
faults, which are errors or warnings.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rule:
    code: str
    kind: str
    summary: str


RULES = (
    Rule("LS101", "reducer-order", "A reducer's result depends on the order of unordered writes."),
    Rule("LS102", "collision", "Unordered agents write different values to a plain channel."),
    Rule("LS103", "read-write-race", "An agent reads a channel before or after another writes it."),
    Rule("LS104", "deadlock", "Agents wait for each other in a cycle."),
    Rule("LS105", "shared-mutation", "A task mutates an object that another task of its step uses."),
    Rule("LS106", "gate", "An agent can run before the agent or route that must come first."),
    Rule("LS107", "provenance", "Untrusted data reaches a sink without passing a promoter."),
    Rule("LS108", "retention", "A write to a durable channel can be lost."),
    Rule("LS109", "termination", "A loop has no budget, or a run needs a higher recursion limit."),
    Rule("LS201", "endless-loop", "A loop has no way out."),
    Rule("LS202", "incomplete", "The verdict stands, but the search for a fix stopped early."),
    Rule("LS203", "runs-twice", "A node runs in two steps of one pass."),
    Rule("LS204", "barrier-never-fires", "A run can end while a barrier still waits for some of its nodes."),
    Rule("LS205", "duplicate-append", "A list or a sum gains a second copy of its contents or of one write."),
    Rule("LS301", "undecided", "The graph was neither proved nor refuted."),
    Rule("LS401", "unsafe-sink", "State or model output may reach eval, exec, a shell or SQL unsanitised."),
    Rule("LS501", "dropped-write", "A returned key, or a subgraph's write, reaches no channel."),
    Rule("LS502", "ineffective-write", "A reducer turns a write or a default into nothing."),
    Rule("LS503", "ignored-reducer", "An annotation looks like a reducer and is none to LangGraph."),
    Rule("LS504", "discarded-assignment", "An assignment to the state is never returned."),
    Rule("LS505", "unset-read", "A key is read where nothing has set it."),
    Rule("LS506", "stale-read", "A read comes too early to see the write that it is meant for."),
    Rule("LS507", "lost-update", "A write replaces, unseen, another of its step or turn."),
    Rule("LS508", "unknown-route", "A route leads to a name that the path map or the graph lacks."),
    Rule("LS509", "unreachable-node", "No run starts a node."),
    Rule("LS510", "goto-beside-edge", "A static edge fires beside a goto that was meant to replace it."),
    Rule("LS511", "bad-return", "A node returns what LangGraph rejects."),
    Rule("LS512", "repeated-effect", "A resume or a retry repeats an effect."),
    Rule("LS513", "parallel-interrupts", "Two pauses can fall in one step."),
    Rule("LS514", "lost-handoff", "A handoff discards the other calls of its turn."),
)

_CODES = {rule.kind: rule.code for rule in RULES}


def code_of(kind: str) -> str | None:
    return _CODES.get(kind)
