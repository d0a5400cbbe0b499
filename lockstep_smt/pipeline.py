"""How a loaded target becomes a result: effects, the verdict with its witnesses and fix, then the other checks.

Each stage is imported where it is used, as start-up is most of a typical run.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Options
from lockstep_smt.model.requirements import Checked, statement_of
from lockstep_smt.model.results import Result
from lockstep_smt.semantics import semantics_of
from lockstep_smt.smt.solver import Query, logged
from lockstep_smt.support import stopwatch
from lockstep_smt.support.errors import InputError

if TYPE_CHECKING:
    from lockstep_smt.load.python.loading import Loaded


def graph_of(loaded: "Loaded", options: Options) -> Graph:
    """A long program is read further only if skimming it shows no race."""
    from lockstep_smt.effects.inference import inferred

    graph = inferred(loaded, "thorough" if options.thorough else "quick")
    if options.thorough or not graph.skimmed:
        return graph
    # A skim sees what happens to the state, but not whether a change of a global only fills a cache.
    state = {name for name, channel in graph.channels.items() if not channel.outside}
    races = [each for each in next(_proved(graph, options)).findings if each.counterexample]
    is_sure = any(each.kind != "shared-mutation" or each.channel in state for each in races)
    return graph if is_sure else inferred(loaded, "usual")


def results(graph: Graph, options: Options) -> Iterator[Result]:
    """Ever fuller results. Each is true as it stands, so a caller who runs out of time keeps the latest."""
    proved = _proved(graph, options)
    if not options.faults:
        yield from proved
        return
    from lockstep_smt.checks.faults.rules import faults_of

    # They come first, so that no result that passes lacks them.
    faults = faults_of(graph)
    yield from (replace(result, findings=(*result.findings, *faults)) for result in proved)


def _proved(graph: Graph, options: Options) -> Iterator[Result]:
    graph = _as_asked(graph, options)
    # Until a requirement is checked it is unknown, so that running out of time never passes it.
    pending = tuple(Checked(requirement, "unknown", statement_of(requirement)) for requirement in graph.requirements)
    stopwatch.enter("deciding")
    verdicts = (replace(result, requirements=pending) for result in _verdicts(graph, options))
    with logged() as of_verdict:
        result = next(verdicts)
    yield result
    for result in verdicts:
        yield result
    of_requirements: list[Query] = []
    if graph.requirements and result.verdict != "deadlock":
        from lockstep_smt.checks.requirements.results import with_requirements_checked

        with logged() as of_requirements:
            result = with_requirements_checked(graph, result, options)
        yield result
    graph = result.graph or graph
    if options.obligations:
        from lockstep_smt.checks.obligations import with_obligations

        yield (result := with_obligations(graph, result, options, of_verdict, of_requirements))
    if options.certificate:
        from lockstep_smt.checks.certificate.assembly import certificate_of

        stopwatch.enter("counting")
        fixed = semantics_of(graph).fixed(graph, result.fix) if result.fix else None
        yield replace(result, certificate=certificate_of(graph, result, fixed))


def _as_asked(graph: Graph, options: Options) -> Graph:
    if options.semantics == "superstep":
        if graph.widening is not None:
            raise InputError(f"{graph.widening.framework} has no supersteps; leave out --semantics")
        graph = replace(graph, semantics="superstep")
    return graph


def _verdicts(graph: Graph, options: Options) -> Iterator[Result]:
    if options.semantics not in (None, graph.semantics):
        from lockstep_smt.checks.any_scheduler import results_for_any_scheduler

        return results_for_any_scheduler(graph, options)
    return semantics_of(graph).results(graph, options)
