"""The certificate and the requirements as JSON."""

from lockstep_smt.model.certificate import Certificate, Performance, Risk, RoutePath, Stamp
from lockstep_smt.model.requirements import Checked, Termination, kind_of
from lockstep_smt.model.results import Result

_Document = dict[str, object]


def requirement_document(checked: Checked) -> _Document:
    document: _Document = {
        "kind": kind_of(checked.requirement),
        "status": checked.status,
        "statement": checked.statement,
    }
    if isinstance(checked.requirement, Termination):
        document |= {
            "visits": dict(checked.visits),
            "steps": checked.steps,
            "recursion_limit": checked.recursion_limit,
            "exact": checked.exact and checked.steps is not None,
        }
    return document


def certificate_document(result: Result) -> _Document:
    """Empty if the result has no certificate."""
    if (certificate := result.certificate) is None:
        return {}
    performance, safety = _performance(certificate.performance), certificate.safety
    return {
        "correctness": _correctness(result, certificate),
        "risk": certificate.risk and _risk(certificate.risk),
        "performance": performance and performance | {"after_fix": _performance(certificate.performance_after_fix)},
        "safety": {
            "retry_unsafe": [list(pair) for pair in safety.retry_unsafe],
            "retry_unknown": [list(pair) for pair in safety.retry_unknown],
            "retry_safe": list(safety.retry_safe),
            "note": safety.note,
        },
        "paths": [_path(path) for path in certificate.paths],
        "all_paths": certificate.all_paths,
        "provenance": certificate.provenance and _provenance(certificate.provenance),
    }


def _correctness(result: Result, certificate: Certificate) -> _Document:
    def races(kind: str, role: str) -> list[_Document]:
        return [{"resource": f.channel, role: list(f.agents)} for f in result.findings if f.kind == kind]

    return {
        "deterministic": result.verdict == "confluent",
        "deadlock": [name for finding in result.findings if finding.kind == "deadlock" for name in finding.agents],
        "collisions": races("collision", "writers"),
        "order_sensitive_fanout": races("reducer-order", "writers"),
        "read_write_races": races("read-write-race", "agents"),
        "shared_mutations": races("shared-mutation", "agents"),
        "minimal_fix": [list(ordering) for ordering in result.fix.orderings] if result.fix else [],
        "iterates": certificate.iterates,
    }


def _risk(risk: Risk) -> _Document:
    return {
        "reachable_states": risk.reachable_states,
        "exact": risk.exact,
        "blast_radius_bits": round(risk.bits, 4),
        "at_least": risk.reachable_states,
        "at_most": risk.at_most,
        "why_inexact": risk.why_inexact,
        "locked_groups": [
            {
                "channels": list(group.channels),
                "agents": list(group.agents),
                "states": group.states,
                "exact": group.exact,
            }
            for group in risk.groups
        ],
    }


def _performance(performance: Performance | None) -> _Document | None:
    if performance is None:
        return None
    return {
        "waves": {str(number): list(wave) for number, wave in enumerate(performance.waves)},
        "critical_path": list(performance.critical_path),
        "critical_path_cost": performance.critical_path_cost,
        "speedup": round(performance.speedup, 4),
    }


def _path(path: RoutePath) -> _Document:
    return {
        "routes": dict(path.routes),
        "agents": list(path.agents),
        "racing": list(path.racing),
        "risk": _risk(path.risk),
        "performance": _performance(path.performance),
    }


def _provenance(stamp: Stamp) -> _Document:
    return {
        "input_sha256": stamp.input_sha256,
        "model_sha256": stamp.model_sha256,
        "tool": f"lockstep-smt {stamp.version}",
        "solver": stamp.solver,
        "assumptions": list(stamp.assumptions),
    }
