"""The report of `reducer`: a table of reducers by laws, then what there is to say about each."""

import re
from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from lockstep_smt.model.laws import STATEMENTS, VARIABLES, Law, ReducerReport
from lockstep_smt.report import text
from lockstep_smt.report.imports import hoisted
from lockstep_smt.report.terminal.findings import suggestion
from lockstep_smt.report.terminal.lines import BAD, DOUBTFUL, GOOD, QUIET, WIDTH, indented, labelled, paragraphs
from lockstep_smt.report.terminal.source import Sources

_STYLES = {"proved": GOOD, "refuted": BAD, "unknown": DOUBTFUL, "not_applicable": QUIET}
_ORIGINS = {"--type": "from --type", "annotations": "from its annotations", "state field": "from the state field"}


def render(reports: Sequence[ReducerReport], laws: Sequence[str], gate: Sequence[str]) -> list[Text]:
    sources = Sources()
    details = (_details(report, sources) for report in reports)
    return paragraphs([_table(reports, laws), *details, [_tally(reports, law) for law in gate]])


def _word(status: str) -> str:
    return "n/a" if status == "not_applicable" else status


def _table(reports: Sequence[ReducerReport], laws: Sequence[str]) -> list[Text]:
    names = [text.name(report.name, 52) for report in reports]
    width = max(map(text.width_of, ["reducer", *names]))
    lines = [Text("  ".join(["reducer".ljust(width), *laws]), "bold")]
    for name, report in zip(names, reports, strict=True):
        statuses = {law: report.laws[law].status for law in laws}
        cells = [("  " + _word(status).ljust(len(law)), _STYLES[status]) for law, status in statuses.items()]
        lines.append(Text.assemble(name + " " * (width - text.width_of(name)), *cells))
    return lines


def _tally(reports: Sequence[ReducerReport], law: str) -> Text:
    counts: Counter[str] = Counter(report.laws[law].status for report in reports)
    parts = [f"{counts[status]:,} {_word(status)}" for status in _STYLES if counts[status]]
    return Text(f"{law}: {', '.join(parts)}", "bold")


def _details(report: ReducerReport, sources: Sources) -> list[Text]:
    function = report.name.rpartition(":")[2]
    mutates = any(problem.kind == "mutates" for problem in report.misbehaviours)
    lines: list[Text] = []
    # One cause usually leaves several laws unknown, and is explained once.
    alike: dict[Law, list[str]] = {}
    for name, law in report.laws.items():
        alike.setdefault(law, []).append(name)
    for name, law in report.laws.items():
        if law.status == "refuted":
            lines += _refuted(function, name, law, mutates)
        elif name != alike[law][0]:
            continue
        elif law.status == "unknown":
            lines += _unknown(alike[law], law, sources)
        elif law.notes:
            lines += labelled("proved", ", ".join(alike[law]), GOOD) + _notes(law)
    for problem in report.misbehaviours:
        lines += labelled("warning", problem.message, DOUBTFUL)
        imports, arguments = hoisted(problem.arguments)
        lines += [indented(text.escape(line)) for line in (*imports, f"{function}({', '.join(arguments)})")]
    lines += [line for each in report.assumptions for line in labelled("assumes", each)]
    lines += labelled("cvc5", report.confirmation) if report.confirmation else []
    lines += labelled("time", f"{report.seconds:.2f} s") if report.seconds is not None else []
    if report.replacement is not None:
        lines += suggestion(report.replacement)
    if not lines:
        return []
    origin = _ORIGINS.get(report.types_from, "as none are declared")
    types = f"  ({', '.join(report.types)}), {origin}"
    return [Text.assemble((text.escape(report.name), "bold"), (text.escape(types), QUIET)), *lines]


def _refuted(function: str, name: str, law: Law, mutates: bool) -> list[Text]:
    """The code is never wrapped or cut, so that it can be pasted."""
    imports, spelt = hoisted([*law.witness, *law.sides])
    values, sides = dict(zip(VARIABLES[name], spelt, strict=False)), spelt[len(law.witness) :]
    lines = labelled("refuted", name, BAD)
    code = [f"{', '.join(values)} = {', '.join(values.values())}"]
    if len(code[0]) > WIDTH - 6:
        code = [f"{variable} = {value}" for variable, value in values.items()]
    if name == "lossless":
        code.append(f"{function}(s, a)  # drops something of s or a")
    elif mutates:
        # Each use needs a value of its own.
        code = [_statement(function, name, values)]
    else:
        code.append(_statement(function, name, {}))
    if sides:
        code.append("# " + " != ".join(text.cut(side, 2 * WIDTH) for side in sides))
    lines += [indented(text.escape(line)) for line in imports + code]
    return lines + [line for condition in law.holds_if for line in labelled("but", condition, GOOD)] + _notes(law)


def _statement(function: str, law: str, values: dict[str, str]) -> str:
    spelt = {"f": function, **values}
    return "assert " + re.sub(r"\w", lambda match: spelt.get(match[0], match[0]), STATEMENTS[law])


def _unknown(names: Sequence[str], law: Law, sources: Sources) -> list[Text]:
    lines = labelled("unknown", f"{', '.join(names)}: {law.reason}", DOUBTFUL)
    if law.location is not None:
        lines += sources.excerpt([(law.location, "the proof stops here")])
    if law.proved_for:
        lines += labelled("but", f"it is proved for {'; '.join(law.proved_for)}", GOOD)
    lines += [line for condition in law.holds_if for line in labelled("but", condition, GOOD)]
    return lines + _notes(law) + (labelled("help", law.help) if law.help else [])


def _notes(law: Law) -> list[Text]:
    return [line for note in law.notes for line in labelled("note", note)]
