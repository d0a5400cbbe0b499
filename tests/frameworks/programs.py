"""Load test programs, and compare verdicts with what the runtime does."""

import importlib.util
import itertools
import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import lockstep_smt
from lockstep_smt.load.python.graph_objects import graph_in
from lockstep_smt.load.python.modules import load_module

EXAMPLES = Path(__file__).parents[2] / "examples" / "frameworks"
CASES = Path(__file__).parents[1] / "cases" / "frameworks"
QUICK_STARTS = CASES / "quick_starts"
_numbers = itertools.count()


def load(path):
    spec = importlib.util.spec_from_file_location(f"program_{next(_numbers)}", path)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def module_of(*parts):
    path = Path(f"source_{next(_numbers)}.py").resolve()
    path.write_text("\n".join(map(dedent, parts)))
    return load(path)


def summary(root):
    """The verdict, then the kind and channel of each finding, except the details of an unknown."""
    result = lockstep_smt.prove(root)
    found = [f"{f.kind} {f.channel or f.agents[0]}" for f in result.findings if f.severity != "unknown"]
    return ", ".join([result.verdict, *dict.fromkeys(found)])


def command(*arguments):
    ran = subprocess.run([sys.executable, "-m", "lockstep_smt", *arguments], capture_output=True, text=True)
    return ran.returncode, ran.stdout, ran.stderr


def verdicts_from_the_command_line(file, *names):
    status, out, err = command("prove", *(f"{EXAMPLES / file}:{name}" for name in names), "--json")
    assert status == 1, err
    return [document["verdict"] for document in json.loads(out).values()]


def distinct(states):
    return len({json.dumps(state, sort_keys=True) for state in states})


def frameworks_of_scripts(prelude, *endings):
    """Each script ends by starting its program. Code that must not run calls `mark`."""
    files = [Path(f"script_{number}.py") for number in range(len(endings))]
    for file, ending in zip(files, endings, strict=True):
        file.write_text(f"import asyncio\ndef mark(): open('ran', 'w').close()\n{dedent(prelude)}\n{ending}\nmark()\n")
    _, out, err = command("prove", *map(str, files), "--json", "--jobs", "1")
    assert not Path("ran").exists()
    documents = json.loads(out).values()
    assert all("verdict" in each for each in documents), err
    return {each["framework"]["name"] for each in documents}


def cases_of(extra):
    """The folder, target and verdict of each model-labelled case of one framework."""
    labels = json.loads((CASES / "labels.json").read_text())
    return [(*key.split(), label["verdict"]) for key, label in labels.items() if label["extra"] == extra]


def proved(folder, target):
    """Loaded as the command does, but in this process, where the framework is imported already."""
    source, _, attributes = target.partition(":")
    return lockstep_smt.prove(graph_in(load_module(source, folder), source, attributes)[0], fix=False)


def assert_as_labelled(folder, target, verdict):
    result = proved(CASES / folder, target)
    assert result.verdict == verdict
    for finding in result.findings:
        assert finding.locations and all(Path(site.file).name == "case.py" for site, _ in finding.locations)


def assert_proved_cleanly(file):
    result = proved(file.parent, file.name)
    assert (result.verdict, result.findings) == ("confluent", ()), result.findings
