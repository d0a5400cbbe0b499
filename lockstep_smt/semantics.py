"""What the pipeline needs of an execution model. `interleaving` and `superstep` each provide it."""

import importlib
from collections.abc import Iterator
from typing import Protocol

from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Options
from lockstep_smt.model.results import Fix, Result


class Semantics(Protocol):
    def results(self, graph: Graph, options: Options) -> Iterator[Result]:
        """The verdict, with witnesses that were run, and then ever better fixes."""

    def as_it_runs(self, graph: Graph) -> Graph:
        """The graph with its orderings in the form that this model runs."""

    def fixed(self, graph: Graph, fix: Fix) -> Graph: ...

    def justify(self, graph: Graph, result: Result) -> None:
        """Ask the solver what the verdict took from reductions, or from a run. Raises Unjustified."""

    def justify_fixed(self, graph: Graph, fix: Fix) -> None:
        """The same for the fixed graph's proof."""

    def justify_size(self, graph: Graph, fix: Fix) -> None:
        """The same for the claim that no fix has fewer orderings."""


def semantics_of(graph: Graph) -> Semantics:
    semantics: Semantics = importlib.import_module(f"lockstep_smt.{graph.semantics}.semantics")
    return semantics
