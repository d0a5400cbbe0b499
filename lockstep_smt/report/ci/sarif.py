"""SARIF 2.1.0, for code scanning and editors."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from lockstep_smt.model.graph import Location
from lockstep_smt.model.results import Counterexample, Finding, Run
from lockstep_smt.report import explanations, places, text
from lockstep_smt.report.outcome import Outcome
from lockstep_smt.report.rules import RULES, Rule
from lockstep_smt.report.terminal.contrast import brief
from lockstep_smt.version import __version__

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
MAX_STEPS = 200
MAX_RELATED = 100
VALUE_WIDTH = 60

_Object = dict[str, Any]


def document(outcomes: Sequence[Outcome], notices: Sequence[str] = ()) -> _Object:
    failures = [_notification("error", f"{o.target} was not checked: {o.error}") for o in outcomes if o.result is None]
    found = [(o.target, f) for o in outcomes if o.result for f in places.by_urgency(o.result.reported)]
    run = {
        "tool": {"driver": {"name": "lockstep-smt", "version": __version__, "rules": list(map(_rule, RULES))}},
        "invocations": [
            {
                "executionSuccessful": not failures,
                "toolExecutionNotifications": failures,
                "toolConfigurationNotifications": [_notification("warning", notice) for notice in notices],
            }
        ],
        "columnKind": "unicodeCodePoints",
        "results": [_result(target, finding) for target, finding in found if not finding.accepted],
        # GitHub ignores suppressions, and would show these as open alerts.
        "properties": {"accepted": [_result(target, finding) for target, finding in found if finding.accepted]},
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def _message(body: str) -> _Object:
    """In a SARIF message, brackets make links and braces make placeholders."""
    plain = re.sub(r"[\\\[\]]", r"\\\g<0>", text.escape(body))
    return {"text": plain.replace("{", "{{").replace("}", "}}")}


def _notification(level: str, body: str) -> _Object:
    return {"level": level, "message": _message(body)}


def _rule(rule: Rule) -> _Object:
    return {
        "id": rule.code,
        "name": rule.kind,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {
            "text": f"Run `lockstep-smt explain {rule.code}` for an example.",
            "markdown": explanations.sections().get(rule.code, rule.summary),
        },
        "defaultConfiguration": {"level": "warning" if rule.code.startswith("LS2") else "error"},
    }


def _result(target: str, finding: Finding) -> _Object:
    identity = [places.code(finding), target, finding.within, finding.channel, sorted(finding.nodes)]
    if (finding.channel is None and not finding.nodes) or finding.kind == "unsafe-sink":
        identity.append(finding.message)
    at, digest = places.place_in_repository(target, finding), hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    result: _Object = {
        "ruleId": places.code(finding),
        "level": "note" if finding.accepted else "warning" if finding.severity == "warning" else "error",
        "message": _message("; ".join(filter(None, (places.sentence(finding), finding.help)))),
        "locations": [_location(at) | {"logicalLocations": [{"fullyQualifiedName": target}]}],
        "relatedLocations": [
            {"id": number, **_location(site), "message": _message(label)}
            for number, (site, label) in enumerate(finding.locations[1 : MAX_RELATED + 1], 1)
            if places.is_in_repository(site)
        ],
        "partialFingerprints": {"lockstepFinding/v1": digest, "primaryLocationLineHash": f"{digest[:16]}:1"},
        "properties": {"channel": finding.channel, "agents": list(finding.agents), "impact": finding.impact},
    }
    if example := finding.counterexample:
        runs = zip("AB", example.distinct_runs, strict=False)
        result["codeFlows"] = [_flow(label, run, example, finding.channel, at) for label, run in runs if run.steps]
    if finding.accepted:
        kind = "inSource" if finding.accepted_by == "comment" else "external"
        result["suppressions"] = [{"kind": kind, "status": "accepted", "justification": finding.accepted}]
    return result


def _location(at: Location) -> _Object:
    uri = quote(os.fsencode(places.repository_path(at.file)))
    region = {"startLine": at.line, "startColumn": at.column}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _flow(label: str, run: Run, example: Counterexample, channel: str | None, fallback: Location) -> _Object:
    agents = {agent.name: agent for agent in example.graph.agents}
    numbered = list(enumerate(run.steps, 1))
    if len(numbered) > MAX_STEPS:
        numbered = [(n, step) for n, step in numbered if channel in (*step.reads, *step.writes)] or numbered
    locations = []
    for number, step in numbered[:MAX_STEPS]:
        agent = agents.get(step.agent)
        sites = [*(w.location for w in agent.writes if w.channel == channel), agent.location] if agent else []
        does = "runs"
        if channel is not None and channel in step.writes:
            does = f"writes {brief(step.writes[channel], VALUE_WIDTH)} to {channel}"
        where = _location(next((site for site in sites if site and places.is_in_repository(site)), fallback))
        locations.append({"executionOrder": number, "location": where | {"message": _message(f"{step.agent} {does}")}})
    ending = f", which raises {run.error}" if run.error else ""
    if not run.error and channel is not None and channel in run.end_state:
        ending = f", which leaves {channel} = {brief(run.end_state[channel], VALUE_WIDTH)}"
    return {"message": _message(f"schedule {label}{ending}"), "threadFlows": [{"locations": locations}]}
