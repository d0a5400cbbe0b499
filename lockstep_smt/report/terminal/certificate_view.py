"""The certificate as text."""

from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from lockstep_smt.model.certificate import Certificate, Performance, Risk, Safety, Stamp
from lockstep_smt.model.results import Result
from lockstep_smt.report import text
from lockstep_smt.report.terminal.lines import labelled, paragraphs

MAX_ITEMS = 8

_Rows = Iterator[tuple[str, str]]
_KINDS = {
    "deadlock": "deadlocks",
    "collision": "collisions",
    "reducer-order": "order-sensitive fan-outs",
    "read-write-race": "read-write races",
    "shared-mutation": "shared mutations",
}


def render(result: Result) -> list[Text]:
    if (certificate := result.certificate) is None:
        return []
    sections = {
        "Correctness": _correctness(result, certificate),
        "Risk": _risk(certificate.risk),
        "Performance": _performance(certificate),
        "Safety under at-least-once delivery": _safety(certificate.safety),
        "Paths": _paths(certificate),
        "Provenance": _provenance(certificate.provenance),
    }
    bodies = {
        title: [line for label, body in rows for line in labelled(f"  {label}", body, "")]
        for title, rows in sections.items()
    }
    return paragraphs([Text(title, "bold"), *body] for title, body in bodies.items() if body)


def _names(names: Iterable[str]) -> str:
    return text.listing([text.name(name) for name in names], MAX_ITEMS) or "none"


def _number(count: int) -> str:
    digits = str(count)
    return f"{count:,}" if len(digits) < 22 else f"{digits[0]}.{digits[1:3]}...e{len(digits) - 1}"


def _states(risk: Risk) -> str:
    low, bits = _number(risk.reachable_states), f"{round(risk.bits, 2):g} bit{'' if risk.bits == 1 else 's'}"
    if risk.exact:
        return f"{low} ({bits})"
    return f"at least {low} ({bits})" + (f", at most {_number(risk.at_most)}" if risk.at_most else "")


def _correctness(result: Result, certificate: Certificate) -> _Rows:
    yield (
        "verdict",
        result.verdict + (", for any number of iterations" * certificate.iterates * (result.verdict == "confluent")),
    )
    for kind, label in _KINDS.items():
        found = [f"{text.name(f.channel or 'cycle')} ({_names(f.agents)})" for f in result.findings if f.kind == kind]
        if found:
            yield label, text.listing(found, MAX_ITEMS)
    if result.fix:
        orderings = [f"{text.name(first)} before {text.name(second)}" for first, second in result.fix.orderings]
        yield "minimal fix" if result.fix.optimal else "best fix found", text.listing(orderings, MAX_ITEMS)
    yield "iterates", "yes" if certificate.iterates else "no"


def _risk(risk: Risk | None) -> _Rows:
    if risk is None:
        return
    yield "end states", _states(risk)
    if risk.why_inexact:
        yield "not exact", risk.why_inexact
    for group in risk.groups[:MAX_ITEMS]:
        states = f"{'' if group.exact else 'at least '}{_number(group.states)} state{'s' * (group.states != 1)}"
        label = "locked group" if len(group.channels) > 1 else "race"
        yield label, f"{_names(group.channels)} between {_names(group.agents)}: {states}"
    if len(risk.groups) > MAX_ITEMS:
        yield "more", f"{text.count(len(risk.groups) - MAX_ITEMS, 'independent race')}, which --json lists"


def _pace(performance: Performance) -> str:
    path = [text.name(name) for name in performance.critical_path]
    shown = " -> ".join(path if len(path) <= MAX_ITEMS else [*path[: MAX_ITEMS - 1], text.GAP, path[-1]])
    return f"{shown or 'none'} (cost {performance.critical_path_cost:g}, speedup {performance.speedup:.2f}x)"


def _performance(certificate: Certificate) -> _Rows:
    if (performance := certificate.performance) is None:
        return
    if not certificate.all_paths:
        yield "note", f"the slowest of the first {len(certificate.paths)} paths; another may be slower"
    for number, wave in enumerate(performance.waves[:MAX_ITEMS]):
        yield f"wave {number}", _names(wave)
    if len(performance.waves) > MAX_ITEMS:
        yield "more", f"{text.count(len(performance.waves) - MAX_ITEMS, 'wave')}, which --json lists"
    yield "critical path", _pace(performance)
    if after := certificate.performance_after_fix:
        yield "after the fix", f"{text.count(len(after.waves), 'wave')}; {_pace(after)}"


def _writes(pairs: Sequence[tuple[str, str]]) -> str:
    return text.listing([f"{text.name(agent)} to {text.name(channel)}" for agent, channel in pairs], MAX_ITEMS)


def _safety(safety: Safety) -> _Rows:
    yield "unsafe writes", _writes(safety.retry_unsafe) or "none"
    if safety.retry_unknown:
        yield "undecided writes", _writes(safety.retry_unknown)
    yield "safe agents", _names(safety.retry_safe)
    if safety.note and (safety.retry_unsafe or safety.retry_unknown):
        yield "note", safety.note


def _paths(certificate: Certificate) -> _Rows:
    paths = sorted((path for path in certificate.paths if path.routes), key=lambda path: not path.racing)
    for number, path in enumerate(paths[:MAX_ITEMS], 1):
        routes = [f"{text.name(router)} -> {text.name(label)}" for router, label in path.routes.items()]
        races = f"races on {_names(path.racing)}; end states: {_states(path.risk)}" if path.racing else "no race found"
        yield str(number), f"{text.listing(routes, MAX_ITEMS)}: {races}; cost {path.performance.critical_path_cost:g}"
    if len(paths) > MAX_ITEMS:
        yield "more", f"{text.count(len(paths) - MAX_ITEMS, 'path')}, which --json lists"
    if not certificate.all_paths:
        yield "note", f"the graph has more paths than the {len(certificate.paths)} that the figures cover"


def _provenance(stamp: Stamp | None) -> _Rows:
    if stamp is None:
        return
    for label, digest in (("input", stamp.input_sha256), ("model", stamp.model_sha256)):
        if digest:
            yield label, f"sha256 {digest}"
    yield "made with", f"lockstep-smt {stamp.version}, {stamp.solver}"
    for assumption in stamp.assumptions:
        yield "assumes", assumption
