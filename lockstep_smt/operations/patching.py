"""Write the fix of a Python target as a patch, once the patched source has been proved."""

import os
import time
from dataclasses import replace
from pathlib import Path

from lockstep_smt.edit.python_files import Unpatchable, overlaid, unified_diff
from lockstep_smt.flow.edges import edges_of, identity, without
from lockstep_smt.load.targets import Target
from lockstep_smt.model.options import Options
from lockstep_smt.model.results import Objective, Result
from lockstep_smt.operations.accepting import accept, commented, configured
from lockstep_smt.operations.proving import prove_with
from lockstep_smt.superstep.repair.search import warnings_among
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import write_whole


def write_patch(
    target: Target, output: str | Path, objective: Objective, timeout: float | None, stub_missing: bool
) -> Result:
    """If the fix cannot be written as a patch, its `unwritten` says why."""
    if Path(os.path.realpath(output)).suffix == ".py":
        raise InputError(f"{output}: the fix of a Python target is a patch, not source; name a file such as fix.patch")
    started = time.monotonic()

    def proved(options: Options) -> Result:
        left = timeout and max(timeout - (time.monotonic() - started), 0.01)
        return prove_with(target, options, left, stub_missing)

    result = proved(Options(objective=objective))
    if any_order := _accepted_orders(result, target):
        narrower = proved(Options(objective=objective, any_order=any_order))
        if narrower.fix is None:
            any_order = frozenset()
        else:
            result = replace(result, fix=replace(narrower.fix, leaves=tuple(sorted(any_order))))
    if result.fix is None or result.graph is None:
        return result
    if result.graph.widening is not None:
        reason = f"patches are written only for LangGraph; {result.graph.widening.advice}"
        return replace(result, fix=replace(result.fix, unwritten=reason))
    from lockstep_smt.edit.python_edges import patched_sources  # libcst is slow to import.

    try:
        contents = patched_sources(result.graph, result.fix.removed, result.fix.added)
        diff = unified_diff(contents)
        try:
            with overlaid(contents):
                patched = proved(Options(objective=None, any_order=any_order))
        except InputError as error:
            raise Unpatchable(f"the patched source does not load: {error}") from None
        _check(result, patched)
    except Unpatchable as reason:
        return replace(result, fix=replace(result.fix, unwritten=str(reason)))
    write_whole(output, diff)
    return result


def _accepted_orders(result: Result, target: Target) -> frozenset[str]:
    """The channels whose merge order is accepted, if some other race is not. Only that one needs a patch."""
    acceptances = [*configured(target.config), *commented(result)[0]]
    errors = [f for f in accept(result, target.absolute(), acceptances).findings if f.severity == "error"]
    accepted = {f.channel for f in errors if f.accepted and f.kind == "reducer-order" and f.channel and not f.within}
    return frozenset(() if all(finding.accepted for finding in errors) else accepted)


def _check(original: Result, patched: Result) -> None:
    """That the same nodes run was proved for the intended edges, so the source must have exactly those."""
    assert original.fix is not None
    assert original.graph is not None
    if patched.graph is not None:
        intended = [*without(edges_of(original.graph), original.fix.removed), *original.fix.added]
        same_nodes = {agent.name for agent in patched.graph.agents} == {agent.name for agent in original.graph.agents}
        if not same_nodes or set(map(identity, edges_of(patched.graph))) != set(map(identity, intended)):
            raise Unpatchable("editing the calls does not give the intended edges; one may be added in two places")
    if patched.verdict != "confluent":
        raise Unpatchable(f"the patched source was not proved confluent: {patched.findings[0].message}")
    if not warnings_among(patched.findings) <= warnings_among(original.findings):
        raise Unpatchable("the patched source has a new warning")
