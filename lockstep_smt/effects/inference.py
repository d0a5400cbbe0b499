"""The graph of a loaded program, whichever framework built it."""

from collections.abc import Sequence
from dataclasses import replace

from lockstep_smt.load.frameworks import Program
from lockstep_smt.load.python.loading import Loaded
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Effort
from lockstep_smt.support import stopwatch


def inferred(loaded: Loaded, effort: Effort = "thorough") -> Graph:
    stopwatch.enter("inference")
    if isinstance(loaded.wiring, Program):
        from lockstep_smt.effects import frameworks

        graph = frameworks.infer(loaded.wiring, loaded.declarations, loaded.libraries)
    else:
        from lockstep_smt.effects.langgraph.graphs import infer

        graph = infer(loaded.wiring, loaded.declarations, loaded.libraries, effort)
    stubs = f"as --stub-missing asks, stand-ins replaced {', '.join(loaded.stubbed)}; as decorators they change nothing"
    built = f"the graph is as it was built by {loaded.stopped_at}, where loading stopped before a run"
    given = f"the wiring is the one that was built with {', '.join(loaded.built_with)}"
    used = ((stubs, loaded.stubbed), (built, loaded.stopped_at), (given, loaded.built_with))
    return _assuming(replace(graph, from_source=True), [words for words, cause in used if cause])


def _assuming(graph: Graph, assumptions: Sequence[str]) -> Graph:
    widening = graph.widening and replace(graph.widening, graph=_assuming(graph.widening.graph, assumptions))
    return replace(graph, assumptions=(*graph.assumptions, *assumptions), widening=widening)
