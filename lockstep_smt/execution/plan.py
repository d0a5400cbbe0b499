"""A proved graph with its schedule."""

from dataclasses import dataclass
from typing import Any

from lockstep_smt import api
from lockstep_smt.model.certificate import Performance, Risk
from lockstep_smt.model.graph import Ordering
from lockstep_smt.model.results import Counterexample, Objective, Result, Verdict
from lockstep_smt.operations.proving import Provable
from lockstep_smt.report.terminal import result_view
from lockstep_smt.report.terminal.lines import to_string

_NO_SCHEDULE = Performance((), (), 0, 1.0)


@dataclass(frozen=True)
class Plan:
    """The figures are those of the certificate: the worst over routes, for the graph without its fix."""

    result: Result

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict

    @property
    def confluent(self) -> bool:
        """True only if that was proved."""
        return self.verdict == "confluent"

    @property
    def counterexample(self) -> Counterexample | None:
        return self.result.counterexample

    @property
    def reachable_states(self) -> int | None:
        """A lower bound unless `exact`. None if the graph deadlocks, or the time ran out."""
        return self._risk.reachable_states if self._risk else None

    @property
    def exact(self) -> bool:
        return self._risk is not None and self._risk.exact

    @property
    def capacity_bits(self) -> float | None:
        return self._risk.bits if self._risk else None

    @property
    def collisions(self) -> list[dict[str, Any]]:
        races = (f for f in self.result.errors if f.channel is not None)
        return [{"resource": race.channel, "agents": list(race.agents)} for race in races]

    @property
    def minimal_coordination(self) -> list[Ordering]:
        return list(self.result.fix.orderings) if self.result.fix else []

    @property
    def waves(self) -> dict[int, list[str]]:
        return {number: list(wave) for number, wave in enumerate(self._performance.waves)}

    @property
    def speedup(self) -> float:
        return self._performance.speedup

    @property
    def work(self) -> int:
        return sum(map(len, self._performance.waves))

    @property
    def span(self) -> int:
        return len(self._performance.waves)

    @property
    def width(self) -> int:
        return max(map(len, self._performance.waves), default=0)

    def certificate(self) -> str:
        return to_string(result_view.render(self.name, self.result, commands=False))

    @property
    def name(self) -> str:
        return (self.result.graph and self.result.graph.name) or "the graph"

    @property
    def _risk(self) -> Risk | None:
        return self.result.certificate.risk if self.result.certificate else None

    @property
    def _performance(self) -> Performance:
        return (self.result.certificate and self.result.certificate.performance) or _NO_SCHEDULE

    def __repr__(self) -> str:
        return f"Plan({self.verdict}, reachable_states={self.reachable_states}, waves={self.waves})"


def analyze(
    target: Provable, *, objective: Objective = "orderings", timeout: float | None = None, stub_missing: bool = False
) -> Plan:
    """The plan of anything that `prove` takes."""
    return Plan(api.prove(target, objective=objective, timeout=timeout, stub_missing=stub_missing, certificate=True))
