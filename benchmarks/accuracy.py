"""Score our verdicts and those of lockstep-agents on the labelled specs and graphs."""

import json
import shutil
from pathlib import Path

from benchmarks.environments import US, programs
from benchmarks.measure import CASES, DRIVERS, Record, run
from benchmarks.scoring import score
from benchmarks.speed import PEER_CAP, lockstep_agents_states

_STATUS = {"confluent": "proved", "divergent": "refuted", "deadlock": "refuted"}
_BATCH_CAP = 300


def _specs(folder: Path) -> dict[str, Record]:
    lines = (CASES / "specs.jsonl").read_text(encoding="utf-8").splitlines()
    cases = {f"{case['case']}.json": case for case in map(json.loads, lines)}
    for name, case in cases.items():
        (folder / name).write_text(json.dumps(case["spec"]))
    return cases


def _graphs(folder: Path) -> dict[str, Record]:
    shutil.copytree(CASES / "graphs", folder, dirs_exist_ok=True)
    return {f"{name}.py:graph": label for name, label in json.loads((folder / "labels.json").read_text()).items()}


def _holds(cases: dict[str, Record]) -> dict[str, bool]:
    return {name: case["verdict"] == "confluent" for name, case in cases.items()}


def _shared(specs: dict[str, Record]) -> dict[str, Record]:
    """The peer's call for specs says whether there is one end state, and has no answer for a deadlock."""
    return {
        n: case for n, case in specs.items() if lockstep_agents_states(case["spec"]) and case["verdict"] != "deadlock"
    }


def ours(folder: Path) -> Record:
    specs, graphs = _specs(folder), _graphs(folder)
    results = run([programs(US) / US, "prove", *specs, *graphs, "--json", "--no-fix"], folder, _BATCH_CAP).json()
    answers = {name: _STATUS.get(result.get("verdict"), "unknown") for name, result in results.items()}
    sets = {"specs": specs, "shared_specs": _shared(specs), "graphs": graphs}
    return {name: score(_holds(cases), answers) for name, cases in sets.items()}


def _peer_status(result: Record) -> str:
    """A pass that comes with writes that it could not infer is not held against it as a proof."""
    if result.get("deterministic") is False:
        return "refuted"
    return "proved" if result.get("deterministic") and not result.get("unknown_writes") else "unknown"


def lockstep_agents(folder: Path) -> Record:
    tools, specs, graphs = programs("lockstep-agents"), _shared(_specs(folder)), _graphs(folder)
    driver = [tools / "python", DRIVERS / "with_lockstep_agents.py"]
    results = {name: run([*driver, name], folder, PEER_CAP).json() for name in specs}
    results |= run([tools / "lockstep", *graphs, "--json"], folder, _BATCH_CAP).json()
    # One graph that crashes it must not cost it the others.
    for name in graphs.keys() - results.keys():
        results[name] = run([tools / "lockstep", name, "--json"], folder, 3 * PEER_CAP).json()
    answers = {name: _peer_status(result) for name, result in results.items() if isinstance(result, dict)}
    return {"shared_specs": score(_holds(specs), answers), "graphs": score(_holds(graphs), answers)}
