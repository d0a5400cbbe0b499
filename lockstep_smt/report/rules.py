"""Rule codes. Users' configuration and scripts refer to them, so a code is never changed or reused.

LS1xx are errors, LS2xx warnings, LS3xx reasons for an unknown verdict and LS4xx findings of the audit.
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
    Rule("LS203", "runs-twice", "A node outside any loop runs in two steps."),
    Rule("LS204", "barrier-never-fires", "A run can end while a barrier still waits for some of its nodes."),
    Rule("LS205", "duplicate-append", "A list gains a second copy of its contents or of one write."),
    Rule("LS301", "undecided", "The graph was neither proved nor refuted."),
    Rule("LS401", "unsafe-sink", "State or model output may reach eval, exec, a shell or SQL unsanitised."),
)

_CODES = {rule.kind: rule.code for rule in RULES}


def code_of(kind: str) -> str | None:
    return _CODES.get(kind)
