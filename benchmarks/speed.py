"""Time each tool on the same workloads, and check each answer."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from benchmarks import promela, workloads
from benchmarks.checking import problem_with
from benchmarks.environments import US, programs, version
from benchmarks.measure import CASES, DRIVERS, Command, Record, Run, median, side_by_side
from benchmarks.workloads import Workload

PEER_CAP = 5
OUR_CAP = 40
TYPICAL = CASES / "graphs" / "morning_briefing.py"


class Row(NamedTuple):
    """The targets are in units and megabytes."""

    title: str
    build: Callable[[], Workload]
    units: float | None
    megabytes: int | None = None


SPECS = {
    "small": Row("A small spec: 3 racing writers", lambda: workloads.plain(3), 1.5),
    "layered": Row("10,000 agents, layered", lambda: workloads.layered(10_000), 5, 500),
    "summed": Row("10,000 agents, one summed channel", lambda: workloads.summed(10_000), 5, 500),
    "overwritten": Row("10,000 agents, a race overwritten", lambda: workloads.overwritten(10_000), 5, 500),
    "routers": Row("1,000 routers in series", lambda: workloads.routers(1_000), 5),
    "plain": Row("1,000 writers of a plain channel", lambda: workloads.plain(1_000), 5),
    "appended": Row("1,000 writers of an appended channel", lambda: workloads.appended(1_000), 5),
    "independent": Row("500 independent races", lambda: workloads.independent(500), 5),
    "irregular-1": Row("200 agents, 30 racing pairs, seed 1", lambda: workloads.irregular(1), 10),
    "irregular-2": Row("200 agents, 30 racing pairs, seed 2", lambda: workloads.irregular(2), 10),
    "irregular-3": Row("200 agents, 30 racing pairs, seed 3", lambda: workloads.irregular(3), 10),
    "dense-20": Row("20 agents, densely racing", lambda: workloads.dense(20), 9),
    "dense-200": Row("200 agents, densely racing", lambda: workloads.dense(200), 9),
    "dense-2000": Row("2,000 agents, densely racing", lambda: workloads.dense(2_000), 90),
    "nested-51": Row("51 agents in 10 nested loops", lambda: workloads.nested_loops(10), 9),
    "nested-501": Row("501 agents in 100 nested loops", lambda: workloads.nested_loops(100), 90),
    "huge": Row("100,000 agents, layered", lambda: workloads.layered(100_000), None),
}
CURVES: dict[str, Callable[[int], Workload]] = {
    "Writers of a plain channel": workloads.plain,
    "Writers of a race that is overwritten": workloads.overwritten,
    "Independent races": workloads.independent,
}


class Program(NamedTuple):
    """Python source or a spec, with its target in imports of LangGraph."""

    build: Callable[[], str | Workload]
    confluent: bool
    imports: int
    options: tuple[str, ...] = ()


_HTML = ("--output-format", "html")
PROGRAMS = {
    "100 parallel writers of distinct dict keys": Program(lambda: workloads.keyed_graph(100), True, 5),
    "Two nodes with 200 branches each": Program(lambda: workloads.branching_graph(200), True, 5),
    "10 parallel appenders": Program(lambda: workloads.appending_graph(10), False, 10),
    "100 parallel appenders": Program(lambda: workloads.appending_graph(100), False, 100),
    "200 racing channels": Program(lambda: workloads.wide_graph(200), False, 10),
    "2,000 racing channels": Program(lambda: workloads.wide_graph(2_000), False, 100),
    "A float sum with 3 writers": Program(lambda: workloads.float_graph(3), False, 10),
    "A float sum with 30 writers": Program(lambda: workloads.float_graph(30), False, 100),
    "Certificate, 20 dense agents": Program(lambda: workloads.dense(20), False, 10, ("--certificate",)),
    "HTML, 200 dense agents": Program(lambda: workloads.dense(200), False, 10, _HTML),
    "HTML, 2,000 dense agents": Program(lambda: workloads.dense(2_000), False, 100, _HTML),
}
PEER_SIZES = (2, 4, 8, 12, 16, 20, 24, 32, 100, 300, 1_000)
OUR_SIZES = (2, 8, 32, 300, 1_000)


class Check(Protocol):
    def __call__(self, workload: Workload, folder: Path) -> Record | None:
        """The cost and the problem, or None if the tool has no way to state the workload."""


def _written(workload: Workload, folder: Path) -> str:
    (folder / "spec.json").write_text(json.dumps(workload.spec))
    return "spec.json"


def _judged(ran: Run, said: bool | None, confluent: bool, cap: int) -> Record:
    # The kernel enforces the cap by sampling, so on a busy machine it can strike early.
    stopped = said is None and ran.cpu > 0.7 * cap
    problem = "capped" if stopped else "no verdict" if said is None else None if said is confluent else "wrong"
    return ran.cost | {"problem": problem}


def _our_spec(workload: Workload, folder: Path, repeats: int = 3) -> Record:
    ran = median([programs(US) / US, "prove", _written(workload, folder), "--json"], folder, OUR_CAP, repeats)
    if not (result := ran.json()):
        return _judged(ran, None, workload.confluent, OUR_CAP)
    return ran.cost | {"problem": problem_with(result, workload)}


def _graphs(folder: Path) -> dict[str, tuple[str, bool]]:
    """Each LangGraph target, and whether it is confluent."""
    shutil.copy(TYPICAL, folder / "typical.py")
    (folder / "looping.py").write_text(workloads.looping_graph(1_000))
    label = json.loads((TYPICAL.parent / "labels.json").read_text())[TYPICAL.stem]
    return {"typical": ("typical.py:graph", label["verdict"] == "confluent"), "looping": ("looping.py:graph", True)}


def _rows(check: Check, folder: Path) -> Record:
    rows = {}
    for name, row in SPECS.items():
        if (found := check(row.build(), folder)) is not None:
            rows[name] = found
            print(name, found, flush=True)
    return rows


def _curves(check: Check, folder: Path, sizes: tuple[int, ...]) -> Record:
    """A curve ends at the first size that the tool does not answer."""
    curves: Record = {title: {} for title in CURVES}
    for title, build in CURVES.items():
        for size in sizes:
            curves[title][str(size)] = point = check(build(size), folder)
            if point is None or point["problem"]:
                break
    return curves


def _against_the_import(folder: Path) -> Record:
    """PUBLIC names checkouts of racy public projects, each as `folder=target`, with spaces between them."""
    tool, python, rows = programs(US) / US, programs(US) / "python", {}
    runs = {}
    for number, (title, program) in enumerate(PROGRAMS.items()):
        built = program.build()
        file = folder / f"program_{number}.{'py' if isinstance(built, str) else 'json'}"
        file.write_text(built if isinstance(built, str) else json.dumps(built.spec))
        runs[title] = folder, [file.name, *program.options], program.confluent, program.imports
    for name, source in workloads.repository(1_000, 10).items():
        (file := folder / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source)
    runs["A repository of 1,000 files and 10 graphs"] = folder / "repository", [".", "--stub-missing"], True, 15
    for checkout, _, target in (each.partition("=") for each in os.environ.get("PUBLIC", "").split()):
        runs[Path(checkout).name] = Path(checkout), [target, "--stub-missing"], False, 5
    for title, (place, arguments, confluent, imports) in runs.items():
        cap, repeats = (4 * OUR_CAP, 1) if imports > 15 else (OUR_CAP, 3)
        baseline_command: Command = [python, "-c", "import langgraph.graph"]
        ran, baseline = side_by_side([tool, "prove", *arguments], baseline_command, place, cap, repeats)
        said = {0: True, 1: False}.get(ran.status)
        rows[title] = _judged(ran, said, confluent, cap) | {"baseline": baseline.cost, "imports": imports}
        print(title, rows[title], flush=True)
    return rows


def ours(folder: Path) -> Record:
    tool, python = programs(US) / US, programs(US) / "python"
    rows = {"help": median([tool, "--help"], folder).cost | {"problem": None}} | _rows(_our_spec, folder)
    baselines: dict[str, Command] = {
        "typical": [python, "-c", "import langgraph.graph"],
        "looping": [python, "looping.py"],
    }
    for name, (target, confluent) in _graphs(folder).items():
        command: Command = [tool, "prove", target, "--json"]
        ran, baseline = side_by_side(command, baselines[name], folder, OUR_CAP, 9 if name == "typical" else 5)
        said = {"confluent": True, "divergent": False}.get(ran.json().get("verdict", ""))
        rows[name] = _judged(ran, said, confluent, OUR_CAP) | {"baseline": baseline.cost}
        print(name, rows[name], flush=True)
    rows |= _against_the_import(folder)
    curves = _curves(lambda workload, folder: _our_spec(workload, folder, repeats=1), folder, OUR_SIZES)
    return {"version": version(US), "rows": rows, "curves": curves}


def lockstep_agents_states(spec: Record) -> bool:
    """Its specs have no reducers and no routes, and always derive dependencies."""
    reducers = any(channel.get("reducer", "last") != "last" for channel in spec.get("channels", {}).values())
    return not (reducers or spec.get("dependencies") == "explicit" or any("routes" in a for a in spec["agents"]))


def _lockstep_agents_spec(workload: Workload, folder: Path) -> Record | None:
    if not lockstep_agents_states(workload.spec):
        return None
    command = [programs("lockstep-agents") / "python", DRIVERS / "with_lockstep_agents.py"]
    ran = median([*command, _written(workload, folder)], folder, PEER_CAP, budget=1)
    return _judged(ran, ran.json().get("deterministic"), workload.confluent, PEER_CAP)


def lockstep_agents(folder: Path) -> Record:
    tool = programs("lockstep-agents") / "lockstep"
    rows = {"help": median([tool, "--help"], folder).cost | {"problem": None}} | _rows(_lockstep_agents_spec, folder)
    for name, (target, confluent) in _graphs(folder).items():
        # Importing LangGraph and building the graph must not use up the cap.
        ran = median([tool, target, "--json"], folder, 3 * PEER_CAP, budget=8)
        rows[name] = _judged(ran, ran.json().get("deterministic"), confluent, 3 * PEER_CAP)
    curves = _curves(_lockstep_agents_spec, folder, PEER_SIZES)
    return {"version": version("lockstep-agents"), "rows": rows, "curves": curves}


def _spin_spec(workload: Workload, folder: Path) -> Record | None:
    if any("routes" in agent for agent in workload.spec["agents"]):
        return None
    (folder / "model.pml").write_text(promela.model(workload.spec))
    script = "spin -a model.pml && cc -O1 -w -DSAFETY -DVECTORSZ=65536 -DMEMLIM=2000 -o pan pan.c && ./pan -m200000"
    ran = median(["sh", "-c", script], folder, PEER_CAP, repeats=1)
    # It also prints "errors: 0" when it gives up.
    complete = "errors: 0" in ran.out and not any(words in ran.out for words in ("not completed", "too small"))
    said = False if "assertion violated" in ran.out else True if complete else None
    return _judged(ran, said, workload.confluent, PEER_CAP)


def spin(folder: Path) -> Record:
    if not (shutil.which("spin") and shutil.which("cc")):
        print("skipped: spin and cc must be on PATH")
        return {}
    number = subprocess.run(["spin", "-V"], capture_output=True, text=True).stdout.split()[2]
    return {"version": number, "rows": _rows(_spin_spec, folder), "curves": _curves(_spin_spec, folder, PEER_SIZES)}
