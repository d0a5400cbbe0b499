"""Give the command line damaged files: `python -m tests.soak.readers --count 20000`.

Each must get a result or exit 2 with a message, within the caps, and must run none of the code planted in it.
"""

import contextlib
import copy
import io
import json
import random
import resource
import sys
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path

import tomlkit

from lockstep_smt.cli import main as run
from lockstep_smt.support.documents import format_of, parse
from lockstep_smt.support.files import read_text
from tests.soak.seeds import outcomes, parser_for

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
MOST_CPU_SECONDS, MOST_BYTES = 10, 4 << 30
PLANTED = "__import__('os').mkdir('planted')"
TEXTS = [
    *("", " ", "max", "append", "superstep", "START", "__start__", "\ud800", "\0", "a:b", "x.py:f", "[bold]", "|x|"),
    *(
        "held",
        "held + 1",
        "unknown(",
        "unknown(list)",
        "[unknown(int)] * 9",
        "pick(0)",
        "pick(1, 9, 2)",
        "state[0] < 1",
    ),
    *("9**9**9", "1e999", "nan", "-0.0", "{[]: 1}", "{{1}}", "(" * 500, "-" * 5000 + "1", "set()", "b''", "1j", "..."),
    *(PLANTED, f"list[{PLANTED}]", f"unknown({PLANTED})", f"Literal[{PLANTED}]", f"!!python/object/apply:{PLANTED}"),
]
JUNK = [None, True, -1, 0, 2, 10**30, 10**400, 1e308, 0.5, [], [[]], [1, "a"], {}, {"": 1}, {"a": None}, *TEXTS]
SPLINTERS = [*"[]{}\"',:#&*-|>\n\t\\=.", "\ufeff", "<<: *a", "&a ", "---\n", "? ", "1979-05-27", "0x", *TEXTS]
TYPE_WORDS = ["int", "str", "float", "bool", "None", "Any", "...", "()", "1", "'a'", "-1", "object", "os.path", PLANTED]
GENERICS = ["list", "set", "frozenset", "dict", "tuple", "Counter", "Literal", "Optional", "Annotated", "Union", "int"]
CONFIG = """
[tool.lockstep-smt]
targets = ["spec.json"]
timeout = 5.0
fail_on = "timing"
stub_missing = false
load_timeout = 9
sanitizers = ["clean"]
baseline = "baseline.json"
accept = [{channel = "notes", reason = "any order", rule = "LS101", target = "spec.json"}]
requirements = [{gate = "respond", after = "triage"}]
nodes = {triage = {reads = ["ticket"], fan_out = "one"}}
"""


def places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def damaged_data(data, rng):
    """Values are replaced by junk or by each other, dropped or repeated."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        if not (everywhere := list(places(data))):
            break
        (holder, key), (donor, other) = rng.choice(everywhere), rng.choice(everywhere)
        match rng.randrange(5):
            case 0:
                del holder[key]
            case 1 if isinstance(holder, list):
                holder.insert(key, copy.deepcopy(holder[key]))
            case 1:
                holder[str(other)] = holder.pop(key)
            case 2:
                holder[key] = copy.deepcopy(donor[other])
            case _:
                holder[key] = copy.deepcopy(rng.choice(JUNK))
    return data


def damaged_text(text, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(text) + 1)
        text = text[:start] + rng.choice(["", rng.choice(SPLINTERS)]) + text[start + rng.choice([0, 1, 5, 40, 9999]) :]
    return text


def random_type(rng, depth=0):
    if depth > 3 or rng.random() < 0.35:
        return rng.choice(TYPE_WORDS[: rng.choice([6, 6, None])])
    parts = [random_type(rng, depth + 1) for _ in range(rng.choice([1, 1, 2, 2, 3]))]
    return " | ".join(parts) if rng.random() < 0.2 else f"{rng.choice(GENERICS)}[{', '.join(parts)}]"


def write(name, text):
    Path(name).write_bytes(text.encode(errors="surrogatepass"))
    return name


def damaged_file(path, rng):
    file = read_text(path)
    if rng.random() < 0.25:
        return write(f"damaged{path.suffix}", damaged_text(file.text, rng))
    return write("damaged.json", json.dumps(damaged_data(parse(file, format_of(file)), rng)))


def spec(rng):
    examples = [path for path in sorted((ROOT / "examples").iterdir()) if path.suffix in (".json", ".yaml", ".toml")]
    path = rng.choice([*examples, *[FIXTURES / "spec-v1.json", FIXTURES / "superstep-spec-v1.json"] * 3])
    return ["prove", damaged_file(path, rng), "--timeout", "5", *rng.choice([[], ["--json", "--certificate"]])]


def type_expression(rng):
    text = random_type(rng) if rng.random() < 0.8 else damaged_text(random_type(rng), rng)
    channel = {"type": text, "reducer": rng.choice(["last", "last", "append", "max", "union", "merge", "sum"])}
    agents = [{"name": "a", "writes": ["x"]}, {"name": "b", "writes": rng.choice([["x"], {"x": rng.choice(JUNK)}])}]
    return ["prove", write("typed.json", json.dumps({"channels": {"x": channel}, "agents": agents})), "--timeout", "5"]


def config(rng):
    write("spec.json", (FIXTURES / "spec-v1.json").read_text())
    write("baseline.json", (FIXTURES / "baseline-v1.json").read_text())
    text = damaged_text(CONFIG, rng)
    with contextlib.suppress(ValueError, TypeError):  # TOML has no null.
        text = tomlkit.dumps(damaged_data(tomllib.loads(CONFIG), rng)) if rng.random() < 0.75 else text
    write("pyproject.toml", text)
    return ["prove"]


def counterexample(rng):
    path = FIXTURES / rng.choice(["counterexample-v1.json", "superstep-counterexample-v1.json"])
    against = rng.choice([[], [], ["--against", str(path).replace("counterexample", "spec")]])
    return ["replay", damaged_file(path, rng), "--timeout", "5", *against]


def baseline(rng):
    return ["prove", str(FIXTURES / "spec-v1.json"), "--baseline", damaged_file(FIXTURES / "baseline-v1.json", rng)]


KINDS = [spec, spec, type_expression, config, counterexample, counterexample, baseline]


def check(seed):
    """The kind of input, the exit status, and the fault if there is one."""
    kind, errors = KINDS[seed % len(KINDS)], io.StringIO()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path(".git").mkdir()
        arguments, started = kind(random.Random(seed)), time.process_time()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(errors):
            status = run(arguments)
        said = errors.getvalue()
        faults = {
            "planted code ran": Path("planted").exists(),
            "crash": "internal error" in said or "Traceback" in said or "out of memory" in said,
            "no message": status == 2 and "error" not in said.lower(),
            "too slow": time.process_time() - started > MOST_CPU_SECONDS,
        }
    fault = next((f"seed {seed}: {kind.__name__}: {name}: {said[:200]!r}" for name in faults if faults[name]), None)
    return kind.__name__, status, fault


def main() -> int:
    arguments = parser_for(__doc__, 2000).parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    table, faults = Counter(), 0
    for kind, status, fault in outcomes(check, arguments):
        table[kind, "refused" if status == 2 else "answered"] += 1
        if fault:
            faults += 1
            print(fault, flush=True)
    print(", ".join(f"{number} {kind} {how}" for (kind, how), number in sorted(table.items())))
    print(f"{table.total()} inputs from seed {arguments.seed}: {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
