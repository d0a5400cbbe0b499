"""The cards that are mostly text: findings, the fix, the schedule, requirements and assumptions."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from lockstep_smt.model.certificate import Performance
from lockstep_smt.model.graph import START
from lockstep_smt.model.results import Finding, Result
from lockstep_smt.report import text
from lockstep_smt.report.html.markup import Html, card, joined, prose, table, tag
from lockstep_smt.report.rules import code_of
from lockstep_smt.report.suggestions import replacement_in
from lockstep_smt.report.terminal import fix_view
from lockstep_smt.report.terminal.source import Sources

MOST_FINDINGS = 200
MOST_OPEN = 3
MOST_WAVES = 250
MOST_IN_A_WAVE = 250

TONES = {"confluent": "good", "proved": "good"} | dict.fromkeys(("divergent", "deadlock", "error", "refuted"), "bad")


def badge(word: str, tone: str | None = None) -> Html:
    return tag(f"span.badge.{TONES.get(tone or word, 'doubtful')}", word)


def _pre(lines: Iterable[Text]) -> Html | None:
    rows = [[tag(f"span.{_tone(line)}", line.plain), Html("\n")] for line in lines]
    return tag("pre", rows) if rows else None


def _tone(line: Text) -> str:
    return {"+": "good", "-": "bad"}.get(line.plain.lstrip()[:1], "") if "-->" not in line.plain[:12] else "quiet"


def findings_card(result: Result) -> Html | None:
    ordered = sorted(result.reported, key=lambda finding: (bool(finding.accepted), finding.urgency))
    if not ordered:
        return None
    sources = Sources()
    items = [_finding(finding, sources, number < MOST_OPEN) for number, finding in enumerate(ordered[:MOST_FINDINGS])]
    if hidden := len(ordered) - len(items):
        items.append(tag("p.quiet", f"and {text.count(hidden, 'more finding')}, which --json lists"))
    return card("Findings", items, classes="wide")


def _finding(finding: Finding, sources: Sources, opened: bool) -> Html:
    label = f"{'accepted' if finding.accepted else finding.severity} {code_of(finding.kind) or finding.kind}"
    return tag(
        "details.finding",
        tag("summary", badge(label, "accepted" if finding.accepted else finding.severity), " ", prose(finding.message)),
        _pre(sources.excerpt(finding.locations)),
        tag("dl", ([tag("dt", term), tag("dd", prose(said))] for term, said in _remarks(finding))),
        open="" if opened else None,
    )


def _remarks(finding: Finding) -> Iterator[tuple[str, str]]:
    if finding.accepted:
        yield "accepted", finding.accepted
    if finding.within:
        yield "in", f"the subgraph that {' > '.join(f'`{name}`' for name in finding.within)} runs"
    if finding.impact:
        yield "today", f"on LangGraph it {finding.impact}"
    yield from (("note", note) for note in finding.notes)
    if finding.help:
        yield "help", finding.help
    if replacement := replacement_in(finding):
        yield "help", f"`lockstep_smt.reducers:{replacement.name}` is order-independent; {replacement.changes}"


def fix_card(target: str, result: Result) -> Html | None:
    if (fix := result.fix) is None:
        return None
    head, cost = fix_view.headline(fix), fix_view.effect(fix)
    options = ["--objective", "latency"] if fix.objective == "latency" else []
    command = text.command("fix", target, "-o", fix_view.output_name(target), *options)
    return card(
        "Fix",
        tag("p", tag("b", head[:1].upper() + head[1:])),
        _pre(Text(line.plain.strip()) for line in fix_view.changes(fix, None)),
        tag("p", cost[:1].upper() + cost[1:], "."),
        tag("pre", command),
    )


def _agent(name: str, critical: bool = False) -> Html:
    return tag(f"span.chip.{'critical' * critical}", "START" if name == START else text.name(name))


def _pace(performance: Performance) -> str:
    waves = text.count(len(performance.waves), "wave")
    return f"{waves}, critical path cost {performance.critical_path_cost:g}, speedup {performance.speedup:.2f}x"


def waves_card(result: Result) -> Html | None:
    if (certificate := result.certificate) is None or (performance := certificate.performance) is None:
        return None
    critical = set(performance.critical_path)
    waves = []
    for number, wave in enumerate(performance.waves[:MOST_WAVES]):
        chips = [_agent(name, name in critical) for name in wave[:MOST_IN_A_WAVE]]
        more = f" and {len(wave) - len(chips):,} more" if len(wave) > len(chips) else None
        waves.append([str(number), [*chips, more]])
    path = [_agent(name, True) for name in performance.critical_path[:MOST_WAVES]]
    arrow = joined(" \N{RIGHTWARDS ARROW} ")
    facts: list[tuple[str, str]] = [
        ("critical path", Html(arrow.join(path) + text.GAP * (len(path) < len(performance.critical_path)))),
        ("now", _pace(performance)),
    ]
    if after := certificate.performance_after_fix:
        facts.append(("after the fix", _pace(after)))
    if risk := certificate.risk:
        states = f"{risk.reachable_states:,}" if risk.bits < 60 else f"2^{int(risk.bits)}"
        facts.append(("end states", ("" if risk.exact and risk.bits < 60 else "at least ") + states))
    return card(
        "Waves and critical path",
        table(["wave", "agents that can run together"], waves),
        tag("dl", ([tag("dt", term), tag("dd", said)] for term, said in facts)),
        tag("p.quiet", "These are for the worst choice of routes.") if len(certificate.paths) > 1 else None,
        classes="waves",
    )


def requirements_card(result: Result) -> Html | None:
    items = [tag("p", badge(checked.status), " ", prose(checked.statement)) for checked in result.requirements]
    return card("Requirements", items) if items else None


def assumptions_card(result: Result) -> Html | None:
    items = [tag("li", prose(assumption)) for assumption in result.assumptions]
    return card("The proof assumes", tag("ul", items)) if items and result.verdict == "confluent" else None
