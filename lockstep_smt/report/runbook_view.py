"""The waves of a plan, in full."""

from rich.text import Text

from lockstep_smt.model.certificate import Performance
from lockstep_smt.model.results import Result
from lockstep_smt.report import findings, fix_view, terminal, text
from lockstep_smt.report.lines import labelled, paragraphs


def render(target: str, result: Result) -> list[Text]:
    blocks = []
    if (certificate := result.certificate) is not None:
        for path in certificate.paths:
            routes = ", ".join(f"{text.name(router)} takes {text.name(route)}" for router, route in path.routes.items())
            blocks.append([*(labelled("when", routes) if routes else []), *_waves(path.performance)])
        if not certificate.all_paths:
            blocks.append(labelled("note", "there are more routes than are listed"))
        if certificate.iterates:
            blocks.append(labelled("note", "the graph loops, so some of these waves repeat"))
    blocks.append([line for finding in result.findings for line in findings.headline(finding)])
    if result.fix and certificate and certificate.performance_after_fix:
        blocks.append([*fix_view.describe(result.fix), *_waves(certificate.performance_after_fix)])
    return paragraphs([*blocks, [terminal.summary(target, result)]])


def _waves(performance: Performance) -> list[Text]:
    lines = []
    for number, wave in enumerate(performance.waves):
        lines += labelled(f"wave {number}", ", ".join(map(text.name, wave)))
    return lines + labelled("speedup", f"{performance.speedup:.2f}x", "")
