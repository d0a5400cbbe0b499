"""Write a counterexample as a test that fails until the graph is fixed."""

import itertools
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from lockstep_smt.model.recording import Origin
from lockstep_smt.model.results import Counterexample, Finding, Run
from lockstep_smt.model.values import to_source
from lockstep_smt.notation.literals import from_source
from lockstep_smt.stored.recorded_tasks import task_fields
from lockstep_smt.support.misfits import Misfit

_WIDTH = 100


def pytest_source(counterexample: Counterexample, finding: Finding | None, origin: Origin, folder: str) -> str:
    """`folder` leads from the test's folder to the one that the target's reference starts from."""
    subject = re.sub(r"[^a-z0-9]+", "_", ((finding and finding.channel) or "").lower()).strip("_") or "graph"
    summary = "".join(c if c.isprintable() else " " for c in finding.message) if finding else "The runs differ."
    arguments = [repr(origin.reference), "folder=FOLDER", *(["stub_missing=True"] * origin.stub_missing)]
    if counterexample.requirement is not None:
        check, how = "assert_confluent", "The graph and its requirements are proved again."
    elif counterexample.graph.semantics == "superstep":
        check, how = "assert_race_is_gone", "Both runs are played on LangGraph, with stand-ins for the nodes' bodies."
        arguments += [f"within={list(finding.within)!r}"] if finding and finding.within else []
        arguments += [f"inputs={_spell(counterexample.inputs)}"] * bool(counterexample.inputs)
        arguments += [_run(f"run_{label}", run) for label, run in zip("ab", counterexample.runs, strict=True)]
        errors = sorted({run.error.partition(":")[0] for run in counterexample.runs if run.error})
        arguments += [f"raises={errors!r}"] * bool(errors)
        arguments += ["finished=False"] * any(not (run.finished or run.error) for run in counterexample.runs)
    else:
        check, how = "assert_confluent", "The graph is proved again."
        arguments.append("semantics='interleaving'")
    call = textwrap.indent("".join(f"{argument},\n" for argument in arguments), " " * 8)
    helpers = sorted({check, *(name for name in ("Source", "task") if f"{name}(" in call)})
    comment = textwrap.fill(summary, _WIDTH, initial_indent="    # ", subsequent_indent="    # ")
    return (
        f'"""Written by `lockstep-smt prove --pytest`. It fails until the race is fixed.\n\n{how}\n"""\n\n'
        f"from pathlib import Path\n\nfrom lockstep_smt.testing import {', '.join(helpers)}\n\n"
        f"FOLDER = Path(__file__).parent{'' if folder == '.' else f' / {folder!r}'}\n\n\n"
        f"def test_{subject}_does_not_race():\n{comment}\n    {check}(\n{call}    )\n"
    )


def _run(name: str, run: Run) -> str:
    return "\n".join([f"{name}=[", *(f"    {line}" for line in _steps(run)), "]"])


def _steps(run: Run) -> Iterator[str]:
    for _, steps in itertools.groupby(run.steps, lambda step: step.iteration):
        tasks = []
        for step in steps:
            fields = (f"{name}={_spell(part)}" for name, part in task_fields(step).items() if name != "route")
            tasks.append(f"task({', '.join([repr(step.agent), *fields])})")
        if len(line := f"[{', '.join(tasks)}],") <= _WIDTH - 12:
            yield line
        else:
            yield from ["[", *(f"    {task}," for task in tasks), "],"]


def _spell(value: Any) -> str:
    """The test imports none of the user's classes, so their instances stay text until the graph is loaded."""
    if isinstance(value, Mapping) and type(value) is dict:
        return "{" + ", ".join(f"{_spell(key)}: {_spell(part)}" for key, part in value.items()) + "}"
    try:
        from_source(text := to_source(value), ())
    except Misfit:
        return f"Source({text!r})"
    return f"Source({text!r})" if "Counter(" in text else text
