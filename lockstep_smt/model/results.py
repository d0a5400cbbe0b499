"""What an analysis found. Every report is rendered from these."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from lockstep_smt.model.certificate import Certificate, Obligation
from lockstep_smt.model.graph import Edge, Graph, Location, Ordering
from lockstep_smt.model.patches import Patch
from lockstep_smt.model.requirements import Checked, Requirement
from lockstep_smt.model.values import EMPTY, to_source

Verdict = Literal["confluent", "divergent", "deadlock", "unknown"]
Impact = Literal["raises", "varies with timing", "depends on merge order"]
Objective = Literal["orderings", "latency"]

EXIT_STATUS: Mapping[Verdict, int] = {"confluent": 0, "divergent": 1, "deadlock": 1, "unknown": 3}
# The state faults, by rule code. They are about a single run, so they never change a verdict.
FAULTS = {
    "LS501": "dropped-write",
    "LS502": "ineffective-write",
    "LS503": "ignored-reducer",
    "LS504": "discarded-assignment",
    "LS505": "unset-read",
    "LS506": "stale-read",
    "LS507": "lost-update",
    "LS508": "unknown-route",
    "LS509": "unreachable-node",
    "LS510": "goto-beside-edge",
    "LS511": "bad-return",
    "LS512": "repeated-effect",
    "LS513": "parallel-interrupts",
    "LS514": "lost-handoff",
}
_REQUIREMENT_STATUS = {"proved": 0, "refuted": 1, "unknown": 3}


@dataclass(frozen=True, slots=True)
class Task:
    """What a task does besides `Step.writes`. A task that is `sent` came from a Send rather than from a trigger.

    `second_writes` are repeat writes to a channel, and `overwrites` names the channels written with Overwrite.
    `changes` has a mark that it puts, in place, into the object of each channel. `after` has the values of the
    channels that it touched, once its writes are merged. The tasks that start a later turn have its `turn_input`.
    """

    sent: bool = False
    goto: tuple[str, ...] = ()
    sends: tuple[str, ...] = ()
    completes: bool = True
    second_writes: Mapping[str, Any] = field(default_factory=dict)
    overwrites: tuple[str, ...] = ()
    changes: Mapping[str, Any] = field(default_factory=dict)
    turn_input: Mapping[str, Any] | None = None
    after: Mapping[str, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True, slots=True)
class Step:
    """One agent running once. `iteration` counts from 1; `writes` holds the values handed to the reducers."""

    agent: str
    iteration: int
    reads: Mapping[str, Any]
    writes: Mapping[str, Any]
    route: str | None = None
    # Under superstep `iteration` is the step, and the tasks of a step are listed in merge order.
    task: "Task | None" = None


@dataclass(frozen=True)
class Run:
    """One schedule, run with concrete values. `finished` is false if it was stopped early, or by `error`."""

    steps: tuple[Step, ...]
    end_state: Mapping[str, Any]
    finished: bool = True
    error: str | None = None

    @property
    def schedule(self) -> list[str]:
        return [step.agent for step in self.steps]

    @property
    def routes(self) -> dict[str, str | list[str]]:
        """The route that each router took, or its routes in order if it ran more than once."""
        taken: dict[str, list[str]] = {}
        for step in self.steps:
            if step.route is not None:
                taken.setdefault(step.agent, []).append(step.route)
        return {router: labels[0] if len(labels) == 1 else labels for router, labels in taken.items()}


@dataclass(frozen=True)
class Counterexample:
    """Two runs from the same `inputs` that take different routes or reach different end states, or that raise.

    An agent that reads the same values in the same iteration does the same in both.
    """

    graph: Graph
    inputs: Mapping[str, Any]
    runs: tuple[Run, Run]
    # If set, both runs are the same one, and it breaks this requirement.
    requirement: Requirement | None = None

    @property
    def distinct_runs(self) -> tuple[Run, ...]:
        return self.runs if self.requirement is None else self.runs[:1]

    def differing_channels(self) -> list[str]:
        """Runs that stop before a task decides on the order of a dict's keys also differ in that order."""
        one, other = (run.end_state for run in self.runs)
        stopped = not all(run.finished for run in self.runs)
        walkers = [a for a in self.graph.agents if stopped and (a.key_order_reads or a.nested_order_reads)]
        return [
            name
            for name in sorted({*one, *other})
            if one.get(name, EMPTY) != other.get(name, EMPTY)
            or any(agent.order_seen(name, one[name]) != agent.order_seen(name, other[name]) for agent in walkers)
        ]

    def seen_differently(self) -> list[str]:
        """The channels that are changed in place, and in which some task of that step sees different values."""
        changed = {(step.iteration, name) for step in self.runs[0].steps if step.task for name in step.task.changes}
        one, other = (
            Counter(
                (name, step.iteration, step.agent, to_source(value))
                for step in run.steps
                for name, value in step.reads.items()
                if (step.iteration, name) in changed
            )
            for run in self.runs
        )
        return sorted({name for name, *_ in one - other})


# The label of the location at which a finding's channel is declared.
THE_CHANNEL = "the channel"


@dataclass(frozen=True)
class Finding:
    """One cause. `channel` is where a race starts; for a deadlock `agents` is the cycle, in order."""

    kind: str
    severity: Literal["error", "warning", "unknown"]
    message: str
    channel: str | None = None
    agents: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    help: str | None = None
    locations: tuple[tuple[Location, str], ...] = ()
    counterexample: Counterexample | None = field(default=None, repr=False)
    # What LangGraph does today, and the agents, outermost first, whose inner graph this is about.
    impact: Impact | None = None
    within: tuple[str, ...] = ()
    # Every agent that may take part, where `agents` has only those that the counterexample shows.
    contenders: tuple[str, ...] = ()
    # The reason for which a user lets it pass, and where they said so.
    accepted: str | None = None
    accepted_by: Literal["comment", "config", "baseline", "fail-on"] | None = None
    # No edge can order its tasks, so `fix` cannot repair it.
    unorderable: bool = False
    # It is between the tool calls of one turn.
    of_tool_calls: bool = False

    @property
    def nodes(self) -> frozenset[str]:
        return frozenset((*self.agents, *self.contenders))

    @property
    def is_fault(self) -> bool:
        return self.kind in FAULTS.values()

    @property
    def urgency(self) -> int:
        """Lowest first: what raises or varies with timing, state faults, merge order, and then the rest."""
        if self.is_fault:
            return 2 if self.severity == "error" else 3
        if self.severity == "error":
            return {"raises": 0, "depends on merge order": 4}.get(self.impact or "", 1)
        return 5 if self.severity == "unknown" else 6


@dataclass(frozen=True)
class Fix:
    """Orderings with which the graph was proved confluent.

    `optimal` says that no fix is better on the objective's first measure, and `tie_break_optimal` that none that is
    as good is better on its second. No fix has fewer than `lower_bound` orderings.

    Under superstep the orderings are expressed by the edges `removed` and `added`. `unwritten` says why a patch for
    them was asked for and not written.
    """

    orderings: tuple[Ordering, ...]
    optimal: bool
    tie_break_optimal: bool
    lower_bound: int
    critical_path_before: float
    critical_path_after: float
    objective: Objective = "orderings"
    removed: tuple[Edge, ...] = ()
    added: tuple[Edge, ...] = ()
    unwritten: str | None = None


@dataclass(frozen=True)
class Audit:
    """What the code-safety lint found. `notes` say what it did not read. It is never a proof."""

    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return all(finding.accepted for finding in self.findings)


@dataclass(frozen=True)
class Release:
    """An installed package, by the name that pip knows."""

    name: str
    version: str


@dataclass(frozen=True)
class Result:
    """The answer for one graph. `assumptions` are what a `confluent` verdict rests on."""

    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    counterexample: Counterexample | None = field(default=None, repr=False)
    fix: Fix | None = None
    assumptions: tuple[str, ...] = ()
    graph: Graph | None = field(default=None, repr=False)
    requirements: tuple[Checked, ...] = ()
    certificate: Certificate | None = field(default=None, repr=False)
    obligations: tuple[Obligation, ...] = field(default=(), repr=False)
    # Every race is known to have a finding. Without that, accepting those that have one passes nothing.
    all_listed: bool = False
    audit: Audit | None = None
    # The framework whose objects were read. A spec has none.
    framework: Release | None = None
    # What `fix` did for a LangGraph program that diverges.
    patch: Patch | None = None
    # A warning that is not accepted fails the run.
    fails_on_warnings: bool = False

    @property
    def errors(self) -> list[Finding]:
        """Those behind the verdict or a broken requirement, without the state faults."""
        return [finding for finding in self.findings if finding.severity == "error" and not finding.is_fault]

    @property
    def failing_faults(self) -> list[Finding]:
        """What fails the run whatever the verdict."""
        standing = (finding for finding in self.findings if not finding.accepted and finding.kind != "incomplete")
        return [f for f in standing if (self.fails_on_warnings if f.severity == "warning" else f.is_fault)]

    @property
    def reported(self) -> tuple[Finding, ...]:
        """The proof's findings and the audit's."""
        return (*self.findings, *(self.audit.findings if self.audit else ()))

    @property
    def all_accepted(self) -> bool:
        return self.verdict == "divergent" and bool(self.errors) and all(finding.accepted for finding in self.errors)

    @property
    def needs_a_thorough_run(self) -> bool:
        """Skimming was enough only as long as the races that it showed fail the run."""
        return self.all_accepted and self.graph is not None and self.graph.skimmed

    @property
    def exit_status(self) -> int:
        return self.proof_status if (self.audit is None or self.audit.ok) and not self.failing_faults else 1

    @property
    def proof_status(self) -> int:
        """The exit status without the audit and the state faults."""
        own = EXIT_STATUS[self.verdict]
        if self.all_accepted:
            own = 0 if self.all_listed and all(finding.severity != "unknown" for finding in self.findings) else 3
        statuses = {own, *(_REQUIREMENT_STATUS[checked.status] for checked in self.requirements)}
        return 1 if 1 in statuses else max(statuses)

    @property
    def ok(self) -> bool:
        return self.exit_status == 0
