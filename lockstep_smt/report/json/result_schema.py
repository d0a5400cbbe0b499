"""The JSON Schema of `prove --json`. Its objects stay open, since fields may be added within a format version."""

from typing import Any, get_args

from lockstep_smt.model.results import Impact, Objective, Verdict
from lockstep_smt.report.json.documents import FORMAT_VERSION

_Schema = dict[str, Any]


def _of(*types: str, about: str | None = None) -> _Schema:
    return {"type": types[0] if len(types) == 1 else list(types)} | ({"description": about} if about else {})


def _list(items: _Schema, about: str | None = None) -> _Schema:
    return _of("array", about=about) | {"items": items}


def _record(required: _Schema, optional: _Schema | None = None, *, nullable: bool = False) -> _Schema:
    kind = _of("object", "null") if nullable else _of("object")
    return kind | {"required": list(required), "properties": required | (optional or {})}


def _ref(name: str) -> _Schema:
    return {"$ref": f"#/$defs/{name}"}


_TEXT, _INTEGER, _NUMBER, _FLAG = map(_of, ("string", "integer", "number", "boolean"))
_NAMES = _list(_TEXT)
_EDGES = _list(_record({"sources": _NAMES, "target": _TEXT}))

_CELL = {"cell": _of("integer", about="In a notebook, counting cells of all kinds from 1."), "cell_line": _INTEGER}
_FINDING = {
    "code": _of("string", "null", about="A stable rule code, which `lockstep-smt explain` takes."),
    "kind": _TEXT,
    "severity": {"enum": ["error", "warning", "unknown"]},
    "channel": _of("string", "null", about="Where the race starts."),
    "agents": _NAMES,
    "message": _TEXT,
    "impact": {"enum": [*get_args(Impact), None]},
    "within": _list(_TEXT, "The nodes, outermost first, that lead to the subgraph which this is about."),
    "notes": _NAMES,
    "help": _of("string", "null"),
    "accepted": _of("string", "null", about="Why the project lets this pass. It is not a proof."),
    "accepted_by": {"enum": ["comment", "config", "baseline", "fail-on", None]},
    "replacement": _record({"name": _TEXT, "changes": _TEXT}, nullable=True),
    "locations": _list(_record({"file": _TEXT, "line": _INTEGER, "column": _INTEGER, "label": _TEXT}, _CELL)),
}
_RUN = _record(
    {"schedule": _NAMES, "routes": _of("object"), "end_state": _of("object"), "finished": _FLAG},
    {"supersteps": _list(_NAMES), "error": _of("string", "null")},
)
_COUNTEREXAMPLE = {
    "inputs": _of("object"),
    "runs": _list(_RUN, "Two runs that differ or raise, or one that breaks a requirement."),
    "parts_at": _of("integer", "null"),
    "differing_channels": _NAMES,
}
_FIX = {
    "orderings": _list(_NAMES | {"minItems": 2, "maxItems": 2}, "Each is [first, second]."),
    "optimal": _FLAG,
    "tie_break_optimal": _FLAG,
    "lower_bound": _INTEGER,
    "objective": {"enum": list(get_args(Objective))},
    "critical_path_before": _NUMBER,
    "critical_path_after": _NUMBER,
    "removed_edges": _EDGES,
    "added_edges": _EDGES,
}
_REQUIREMENT = {"kind": _TEXT, "status": {"enum": ["proved", "refuted", "unknown"]}, "statement": _TEXT}
_RESULT = {
    "format_version": {"const": FORMAT_VERSION},
    "ok": _of("boolean", about="Whether this target's exit status is 0. Accepted findings make it true too."),
    "verdict": {"enum": list(get_args(Verdict)), "description": "Only `confluent` is a proof."},
    "findings": _list(_ref("finding")),
    "counterexample": _record(_COUNTEREXAMPLE, nullable=True),
    "fix": _record(_FIX, nullable=True),
    "assumptions": _list(_TEXT, "What a `confluent` verdict rests on."),
    "requirements": _list(_record(_REQUIREMENT)),
}
_RELEASE = _record({"name": _TEXT, "version": _TEXT})
_FRAMEWORK = {"framework": _RELEASE | {"description": "The installed package whose objects were read."}}
_SECTION = _of("object", "null", about="With --certificate.")
_CERTIFICATE = {
    **dict.fromkeys(("correctness", "risk", "performance", "safety", "provenance"), _SECTION),
    "paths": _list(_of("object")),
    "all_paths": _FLAG,
}
_CHECK = {"name": {"enum": ["coordination", "code-safety"]}, "ok": _FLAG, "findings": _list(_ref("finding"))}
_AUDIT = {"channels": _list(_record(_CHECK, {"notes": _list(_TEXT)}), "With --audit: the proof, and the lint.")}


def result_schema() -> _Schema:
    several = _of("object", about="Several targets, keyed as typed.") | {"additionalProperties": _ref("target")}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The result of lockstep-smt prove --json",
        "anyOf": [_ref("target"), several | {"minProperties": 1}],
        "$defs": {
            "target": {"anyOf": [_ref("result"), _ref("error")]},
            "result": _record(_RESULT, _FRAMEWORK | _CERTIFICATE | _AUDIT),
            "error": _record({"format_version": {"const": FORMAT_VERSION}, "ok": {"const": False}, "error": _TEXT}),
            "finding": _record(_FINDING),
        },
    }
