"""The waves of a plan, in full."""

from rich.text import Text

from lockstep_smt.model.certificate import Performance
from lockstep_smt.model.results import Result
from lockstep_smt.report import text
from lockstep_smt.report.terminal import findings, fix_view, result_view
from lockstep_smt.report.terminal.lines import labelled, paragraphs


def render(target: str, result: Result) -> list[Text]:
    blocks = []
    if (certificate := result.certificate) is not None:
        for path in certificate.paths:
            routes = ", ".join(f"{text.name(router)} takes {text.name(route)}" for router, route in path.routes.items())
            blocks.append([*(labelled("when", routes) if routes else []), *_waves(path.performance)])
        if not certificate.all_paths:
            blocks.append(labelled("note", "there are more routes than are listed"))
        if certificate.iterates:
            listed = {name for path in certificate.paths for name in path.agents}
            others = [text.name(a.name) for a in (result.graph.agents if result.graph else ()) if a.name not in listed]
            rest = f"; only on the way back: {', '.join(others)}" if others and certificate.all_paths else ""
            blocks.append(labelled("note", f"the graph loops, so some of these waves repeat{rest}"))
    blocks.append([line for finding in result.findings for line in findings.headline(finding)])
    if result.fix and certificate and certificate.performance_after_fix:
        blocks.append([*fix_view.describe(result.fix), *_waves(certificate.performance_after_fix)])
    return paragraphs([*blocks, [result_view.summary(target, result)]])


def _waves(performance: Performance) -> list[Text]:
    lines = []
    for number, wave in enumerate(performance.waves):
        lines += labelled(
            f"wave {number}",
            ", ".join(text.name(name) + " (several)" * (wave.count(name) > 1) for name in dict.fromkeys(wave)),
        )
    return lines + labelled("speedup", f"{performance.speedup:.2f}x", "")
