"""Put the page together."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources

from lockstep_smt.model.results import Result
from lockstep_smt.report import text
from lockstep_smt.report.diagram import diagram_of
from lockstep_smt.report.html import drawing, laws, sections, stepper
from lockstep_smt.report.html.markup import Content, Html, card, prose, table, tag
from lockstep_smt.report.outcome import Outcome
from lockstep_smt.version import __version__

_MEANINGS = {
    "confluent": "Every schedule gives the same result",
    "divergent": "The result depends on the schedule",
    "deadlock": "Some agents can never run",
    "unknown": "Neither proved nor refuted",
}


def render(outcomes: Sequence[Outcome], notices: Sequence[str] = ()) -> str:
    """ASCII only, so that it survives being redirected in any encoding."""
    style, script = _asset("report.css"), _asset("report.js")
    # Should escaping ever fail, the browser still runs and loads nothing but these two.
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    about = outcomes[0].target if len(outcomes) == 1 else text.count(len(outcomes), "target")
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{about} - lockstep-smt"),
        tag("style", style),
    ]
    body = [
        tag("h1", "lockstep-smt ", tag("span.quiet", __version__)),
        _overview(outcomes) if len(outcomes) > 1 else None,
        card("Acceptances to look at", (tag("p", prose(notice)) for notice in notices)) if notices else None,
        (_target(number, outcome) for number, outcome in enumerate(outcomes)),
    ]
    page = tag("html", tag("head", head), tag("body", tag("main", body), tag("script", script)), lang="en")
    return f"<!doctype html>\n{page}\n".encode("ascii", "xmlcharrefreplace").decode()


def _asset(name: str) -> Html:
    return Html((resources.files("lockstep_smt.report.html") / name).read_text("ascii"))


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _verdict(outcome: Outcome) -> Html:
    return sections.badge(outcome.result.verdict if outcome.result else "not checked")


def _facts(result: Result) -> str:
    standing = [finding.severity for finding in result.reported if not finding.accepted]
    facts = [text.count(standing.count(kind), kind) for kind in ("error", "warning") if kind in standing]
    if accepted := len(result.reported) - len(standing):
        facts.append(f"{accepted:,} accepted")
    if unproved := sum(checked.status != "proved" for checked in result.requirements):
        facts.append(f"{text.count(unproved, 'requirement')} not proved")
    if result.graph is not None:
        facts += [text.count(len(result.graph.agents), "agent"), result.graph.semantics]
    return " \N{MIDDLE DOT} ".join([_MEANINGS[result.verdict], *facts])


def _overview(outcomes: Sequence[Outcome]) -> Html:
    rows = (
        [tag("a", each.target, href=f"#target-{number}"), _verdict(each), _facts(each.result) if each.result else None]
        for number, each in enumerate(outcomes)
    )
    return card(text.count(len(outcomes), "target"), table(["target", "verdict", "summary"], rows))


def _target(number: int, outcome: Outcome) -> Html:
    title = tag("h2", _verdict(outcome), " ", outcome.target)
    if (result := outcome.result) is None:
        lines = (tag("p", prose(line)) for line in (outcome.error or "").splitlines())
        return tag("article", title, card("Error", lines), id=f"target-{number}")
    graph = result.graph
    cards: list[Content] = [
        sections.findings_card(result),
        drawing.graph_card(diagram_of(graph, result)) if graph else None,
        stepper.runs_card(result),
        sections.fix_card(outcome.target, result),
        sections.requirements_card(result),
        sections.waves_card(result),
        laws.laws_card(graph, result) if graph else None,
        sections.assumptions_card(result),
    ]
    return tag("article", title, tag("p.facts", _facts(result)), tag("div.cards", cards), id=f"target-{number}")
