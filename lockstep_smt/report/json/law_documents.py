"""The result of `reducer` as JSON. Every field is always present, empty or null where it does not apply."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict

from lockstep_smt.model.laws import ReducerReport
from lockstep_smt.report.json.documents import FORMAT_VERSION, Document


def document(reports: Iterable[ReducerReport], errors: Mapping[str, str], *, ok: bool) -> Document:
    """`errors` says why each of the other targets could not be checked."""
    return {
        "format_version": FORMAT_VERSION,
        "ok": ok,
        "reducers": {
            report.name: {key: value for key, value in asdict(report).items() if key not in ("name", "obligations")}
            for report in reports
        },
        "errors": dict(errors),
    }
