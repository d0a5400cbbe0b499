"""What `explore --json` prints."""

from typing import Any

from lockstep_smt.model.exploration import Exploration, parting
from lockstep_smt.report import places


def exploration_document(found: Exploration) -> dict[str, Any]:
    findings = [
        {
            "code": places.code(each),
            "kind": each.kind,
            "message": places.sentence(each),
            "channel": each.channel,
            "confirmed": each in found.confirmed,
        }
        for each in (*found.confirmed, *found.not_seen)
    ]
    document: dict[str, Any] = {
        "verdict": found.verdict,
        "ok": found.exit_status == 0,
        "runs": found.runs,
        "found_at": found.found_at,
        "seed": found.seed,
        "reason": found.reason,
        "findings": findings,
        "differences": [],
        "schedules": [],
    }
    if found.pair is not None:
        one, other = found.pair
        document["differences"] = [
            {"part": name, "a": one.parts.get(name), "b": other.parts.get(name)} for name in one.differences(other)
        ]
        document["schedules"] = [
            {
                "switches": len(each.script.switches),
                "merges": len(each.script.merges),
                "collided": each.collided,
                "lines": [event._asdict() for event in events],
            }
            for each, events in zip(found.pair, parting(one, other), strict=True)
        ]
    return document
