"""The laws of a graph's reducers: those of the built-in ones, and what the result shows about the others."""

from lockstep_smt.model.graph import Channel, Graph
from lockstep_smt.model.laws import STATEMENTS
from lockstep_smt.model.results import Result
from lockstep_smt.report import text
from lockstep_smt.report.html.markup import Html, card, prose, table, tag

LAWS = ("order_independent", "commutative", "associative", "idempotent")
MOST_ROWS = 50


def _laws(channel: Channel, result: Result) -> tuple[bool | None, ...]:
    order, commutative, associative, idempotent = channel.builtin.laws(channel.held)
    if any(f.kind == "reducer-order" and f.channel == channel.name and not f.within for f in result.findings):
        order = False
    if result.certificate and any(name == channel.name for _, name in result.certificate.safety.retry_unsafe):
        idempotent = False
    return order, commutative, associative, idempotent


def laws_card(graph: Graph, result: Result) -> Html | None:
    reduced = [channel for channel in graph.channels.values() if not channel.is_plain]
    if not reduced:
        return None
    racing = {finding.channel for finding in result.findings}
    shown = sorted(reduced, key=lambda channel: channel.name not in racing)[:MOST_ROWS]
    known = [_laws(channel, result) for channel in shown]
    words = {True: tag("span.good", "holds"), False: tag("span.bad", "fails"), None: tag("span.quiet", "not checked")}
    rows = (
        [tag("code", text.name(channel.name)), tag("code", text.name(channel.reducer)), *map(words.get, laws)]
        for channel, laws in zip(shown, known, strict=True)
    )
    heads = (tag("abbr", law.replace("_", " "), title=STATEMENTS[law]) for law in LAWS)
    notes = ["Confluence needs order independence only where writers are unordered."]
    if any(channel.function for channel in shown):
        notes.append(" `lockstep-smt reducer FILE.py:FUNCTION` decides the laws of your own reducers.")
    if len(reduced) > len(shown):
        notes.append(f" {text.count(len(reduced) - len(shown), 'more channel')} left out.")
    return card("Reducer laws", table(["channel", "reducer", *heads], rows), tag("p.quiet", map(prose, notes)))
