"""Decide one law of the labelled reducers with each tool."""

import ast
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.environments import US, programs, version
from benchmarks.measure import CASES, DRIVERS, Record, Run, run, total
from benchmarks.scoring import score

LAW = "order_independent"
CROSSHAIR_SECONDS = 5
FILES = sorted((CASES / "reducers").glob("*.py"))
LABELS = json.loads((CASES / "reducers" / "labels.json").read_text())
_CAP = 300

# Some reducers change their arguments, so each side gets copies.
_LAW = '''

def law_{name}(s: {held}, a: {update}, b: {update}) -> bool:
    """post: _"""
    return {name}({name}(_copy(s), _copy(a)), _copy(b)) == {name}({name}(_copy(s), _copy(b)), _copy(a))
'''


def _holds() -> dict[str, bool]:
    return {name: case["laws"][LAW] for name, case in LABELS.items()}


def ours(folder: Path) -> Record:
    return {"version": version(US), "reducers": _median(folder), "bare_reducers": _median(folder, "--no-conditions")}


def _median(folder: Path, *options: str) -> Record:
    return sorted((_one_pass(folder, *options) for _ in range(3)), key=lambda record: record["cpu"])[1]


def _one_pass(folder: Path, *options: str) -> Record:
    command = [str(programs(US) / US), "reducer", "--json", "--law", LAW, *options]
    runs = [run([*command, Path(shutil.copy(file, folder)).name], folder, _CAP) for file in FILES]
    reports = {name: report for each in runs for name, report in each.json().get("reducers", {}).items()}
    return score(_holds(), {name: report["laws"][LAW]["status"] for name, report in reports.items()}) | total(runs)


def _write_with_laws(file: Path, folder: Path) -> Path:
    text = file.read_text() + "\nfrom copy import deepcopy as _copy\n"
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef) and f"{file.name}:{node.name}" in LABELS:
            held, update = (ast.unparse(arg.annotation or ast.Name("object")) for arg in node.args.args[:2])
            text += _LAW.format(name=node.name, held=held, update=update)
    (folder / file.name).write_text(text)
    return folder / file.name


def crosshair(folder: Path) -> Record:
    """One process for each law, as CrossHair reports nothing on a file unless it gets through all of it."""
    command = [str(programs("crosshair") / "python"), str(DRIVERS / "with_crosshair.py"), "check", "--report_all"]
    command += ["--analysis_kind=PEP316", f"--per_condition_timeout={CROSSHAIR_SECONDS}"]
    # The labels are about finite floats, so a NaN would be an unfair false alarm.
    variables = {"CROSSHAIR_ONLY_FINITE_FLOATS": "1"}

    def check(place: str) -> Run:
        return run([*command, place], folder, 2 * CROSSHAIR_SECONDS, variables)

    places = {
        f"{file.name}:{node.name.removeprefix('law_')}": f"{file.name}:{node.lineno}"
        for file in FILES
        for node in ast.parse(_write_with_laws(file, folder).read_text()).body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("law_")
    }
    with ThreadPoolExecutor(4) as pool:
        runs = dict(zip(places, pool.map(check, places.values()), strict=True))
    # The other tools start once for each file, so it is not charged for starting more often.
    (folder / "nothing.py").write_text("")
    cost = total(list(runs.values()))
    cost["cpu"] = round(cost["cpu"] - (len(runs) - len(FILES)) * check("nothing.py").cpu, 3)
    answers = {name: _crosshair_status(each.out) for name, each in runs.items()}
    return {"version": version("crosshair"), "reducers": score(_holds(), answers) | cost}


def _crosshair_status(out: str) -> str:
    """An exception in a reducer is not an answer about the law."""
    return "refuted" if "false when calling" in out else "proved" if "Confirmed over all paths" in out else "unknown"


def hypothesis(folder: Path) -> Record:
    command = [programs("hypothesis") / "python", DRIVERS / "with_hypothesis.py"]
    runs = {file.name: run([*command, _write_with_laws(file, folder).stem], folder, _CAP) for file in FILES}
    answers = {f"{file}:{name}": said for file, each in runs.items() for name, said in each.json().items()}
    return {"version": version("hypothesis"), "reducers": score(_holds(), answers) | total(list(runs.values()))}
