"""Prove one target."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.inference import inferred
from lockstep_smt.load.frameworks import LANGGRAPH, Program, framework_of
from lockstep_smt.load.langgraph.known import reading_langgraph
from lockstep_smt.load.python.loading import Loaded, with_stubs
from lockstep_smt.load.secrets.redaction import Redactor, redacted_each, redacting_errors
from lockstep_smt.load.spec import Spec, load_spec, read_spec, spec_of
from lockstep_smt.load.targets import Target
from lockstep_smt.model.graph import Graph, SemanticsName
from lockstep_smt.model.options import Options
from lockstep_smt.model.results import Audit, Finding, Objective, Release, Result
from lockstep_smt.operations.inputs import stamped, with_configured, with_requirements
from lockstep_smt.pipeline import graph_of, results
from lockstep_smt.support.errors import InputError, OutOfTime, SlowToLoad, Undecided, Unloadable, Unrecognised
from lockstep_smt.support.limits import time_limit

if TYPE_CHECKING:
    from langgraph.graph import StateGraph
    from langgraph.pregel import Pregel

    Provable = str | Path | Target | Mapping[str, Any] | Spec | Graph | StateGraph[Any] | Pregel[Any]
else:
    Provable = Any


def python_target(target: Provable) -> Target | None:
    """If it names a graph in a project's code, and is neither a spec nor a live object."""
    named = Target.parse(target) if isinstance(target, str | Path | Target) else None
    return named if named and named.is_python else None


def live(target: Any) -> Loaded:
    if getattr(target, "is_crew_class", False) is True:
        target = (target() if isinstance(target, type) else target).crew()
    if framework_of(target) is not None:
        return Loaded(Program(target))
    with reading_langgraph():
        from lockstep_smt.load.langgraph import adapter

    if not adapter.is_graph(target):
        raise InputError(f"cannot prove a {type(target).__name__}; give a spec, a framework's graph or the name of one")
    return Loaded(adapter.wiring_of(target))


def has_code(graph: Graph) -> bool:
    """Only the user's code can bring in the environment's values."""
    return any(channel.function for channel in graph.channels.values())


def load(target: Provable) -> Graph:
    """The graph of a spec, or of a framework's live object."""
    if isinstance(target, Graph):
        return target
    return load_spec(target) if isinstance(target, str | Path | Mapping | Spec) else inferred(live(target))


def prove(
    target: Provable,
    *,
    reduce: bool = True,
    objective: Objective = "orderings",
    timeout: float | None = None,
    fix: bool = True,
    semantics: SemanticsName | None = None,
    stub_missing: bool = False,
    certificate: bool = False,
    obligations: bool = False,
    requirements: Sequence[Mapping[str, Any]] = (),
    audit: bool = False,
    thorough: bool = False,
) -> Result:
    """Prove that every schedule of the target gives one result, or find two that differ and the smallest fix.

    The target is a spec (a path, a dict or a `Spec`), a framework's graph, or the name of one such as "agent.py:graph",
    which is imported in a child process. `reduce=False` solves the unreduced encoding, as a cross-check. Past
    `timeout` seconds the verdict is `unknown`, unless it was already found. Raises InputError if it cannot be loaded.
    `requirements` have the form that a spec gives them, and add to the target's own. `audit` adds the code-safety lint.
    `thorough` reads all of a long program, even when skimming it has shown a race.
    """
    if objective not in ("orderings", "latency"):
        raise InputError(f"objective must be 'orderings' or 'latency', not {objective!r}")
    if semantics not in (None, "interleaving", "superstep"):
        raise InputError(f"semantics must be 'interleaving' or 'superstep', not {semantics!r}")
    options = Options(
        reduce,
        objective if fix else None,
        semantics,
        certificate,
        obligations,
        audit=audit,
        thorough=thorough,
        faults=True,
    )
    return prove_with(target, options, timeout, stub_missing, requirements)


def prove_with(
    target: Provable,
    options: Options,
    timeout: float | None,
    stub_missing: bool,
    requirements: Sequence[Mapping[str, Any]] = (),
) -> Result:
    graph, result, framework = None, None, None
    try:
        if named := python_target(target):
            from lockstep_smt.operations.python_targets import in_child

            def work(loaded: Loaded) -> Iterator[Release | Result]:
                yield loaded.framework
                graph = with_requirements(with_configured(graph_of(loaded, options), named), requirements)
                yield from _audited(stamped(results(graph, options), graph, named), graph, options, loaded)

            for found in in_child(named, stub_missing, timeout, work):
                if isinstance(found, Release):
                    framework = found
                else:
                    result = found
        else:
            with time_limit(timeout), redacting_errors(), contextlib.ExitStack() as stack:
                file = read_spec(target) if isinstance(target, str | Path) else None
                loaded = None if isinstance(target, str | Path | Mapping | Spec | Graph) else live(target)
                framework = loaded.framework if loaded else None

                def read() -> Graph:
                    return graph_of(loaded, options) if loaded else load_spec(file) if file else load(target)

                # An exported spec names reducers in the project, whose imports may need the same stubs.
                graph = stack.enter_context(with_stubs(read)) if stub_missing else read()
                graph = with_requirements(graph, requirements)
                stages = stamped(results(graph, options), graph, file)
                stages = _audited(stages, graph, options, loaded)
                if loaded or has_code(graph):
                    # A spec's names are its own, and its fix is written back under them.
                    keep = [] if loaded else [*graph.channels, *(agent.name for agent in graph.agents)]
                    stages, graph = redacted_each(stages, keep), Redactor(keep).value(graph)
                for found in stages:
                    result = found
    except OutOfTime:
        result = _cut_short(result, graph, f"the time limit of {timeout:g} s ran out", "raise --timeout")
    except SlowToLoad as error:
        result = _cut_short(result, graph, str(error), "raise --timeout")
    except Unloadable as error:
        result = _cut_short(result, graph, *error.args)
    except Unrecognised as error:
        framework = LANGGRAPH.release
        advice = "unless your code changes the compiled graph, upgrade lockstep-smt or pin an older LangGraph"
        result = _cut_short(result, graph, str(error), advice)
    except Undecided as error:
        advice = "order the agents involved, or give their writes literal values or a built-in reducer"
        result = _cut_short(result, graph, str(error), advice)
    assert result is not None
    return replace(result, framework=framework)


def _audited(stages: Iterator[Result], graph: Graph, options: Options, loaded: Loaded | None) -> Iterator[Result]:
    """The audit comes first, so that no result that is cut short can pass without it. A spec has no code."""
    if not options.audit:
        return stages
    from lockstep_smt.checks.audit import audit

    found = audit(loaded, graph) if loaded else Audit((), ("a spec has no code to read",))
    return (replace(result, audit=found) for result in stages)


def export(target: Provable, stub_missing: bool = False) -> dict[str, Any]:
    """The spec of a target; for a framework's graph, the one inferred from its source."""
    if (named := python_target(target)) is None:
        with redacting_errors():
            spec = _exported(load(target))
        return spec if isinstance(target, str | Path | Mapping | Spec | Graph) else Redactor().value(spec)
    from lockstep_smt.operations.python_targets import in_child

    [spec] = in_child(
        named,
        stub_missing,
        None,
        lambda loaded: iter([_exported(with_configured(inferred(loaded), named))]),
    )
    return spec


def _exported(graph: Graph) -> dict[str, Any]:
    """A proof of the spec must hold for the source, so it has whatever could not be inferred."""
    return spec_of(graph if graph.widening is None else replace(graph.widening.graph, assumptions=()))


def _cut_short(result: Result | None, graph: Graph | None, reason: str, advice: str) -> Result:
    if result is None:
        return Result("unknown", (Finding("undecided", "unknown", reason, help=advice),), graph=graph)
    unchecked = any(checked.status == "unknown" for checked in result.requirements)
    kind, severity = ("undecided", "unknown") if unchecked else ("incomplete", "warning")
    note = Finding(kind, severity, f"the verdict stands, but the rest stopped early: {reason}", help=advice)  # type: ignore[arg-type]
    return replace(result, findings=(*result.findings, note))
