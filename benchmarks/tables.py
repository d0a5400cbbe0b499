"""Word the kept results as Markdown tables. A part that has not been run shows as such."""

import statistics
from collections.abc import Iterable, Mapping, Sequence

from benchmarks.exploring import REPLAYS
from benchmarks.measure import Record
from benchmarks.speed import SPECS

Results = Mapping[str, Record]

PEERS = ("lockstep-agents", "spin")
NAMES = {
    "speed": "lockstep-smt",
    "reducers": "lockstep-smt",
    "accuracy": "lockstep-smt",
    "explore": "lockstep-smt",
    "lockstep-agents": "lockstep-agents",
    "spin": "Spin",
    "crosshair": "CrossHair",
    "hypothesis": "Hypothesis",
}
HUGE_FACTOR, TYPICAL_FACTOR, LOOPING_UNITS, HELP_UNITS, CROSSHAIR_FACTOR = 15, 1.5, 10, 0.5, 20


def units(cost: Record, part: Record) -> float:
    return float(cost["cpu"] / part["unit"]["cpu"])


def _number(value: float) -> str:
    return f"{value:.2f}" if value < 1 else f"{value:.1f}" if value < 100 else f"{value:,.0f}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def _cell(part: Record | None, name: str) -> str:
    if part is None:
        return "not run"
    if (row := part["rows"].get(name)) is None:
        return "n/a"
    if row["problem"] == "capped":
        return f"> {units(row, part):.0f}"
    return _number(units(row, part)) + (f" ({row['problem']})" if row["problem"] else "")


def _rows(ours: Record) -> dict[str, tuple[str, str, bool]]:
    """For each row: its title, its cost beside a baseline, and whether the cost is within its budget."""
    rows = ours["rows"]
    found = {"help": ("`--help`", "", units(rows["help"], ours) <= HELP_UNITS)}
    for name, spec in SPECS.items():
        row = rows[name]
        if spec.units is None:
            time, memory = (row[field] / rows["layered"][field] for field in ("cpu", "megabytes"))
            beside = f"{time:.1f}x the time and {memory:.1f}x the memory of 10,000"
            found[name] = spec.title, beside, max(time, memory) <= HUGE_FACTOR
        else:
            fits = spec.megabytes is None or row["megabytes"] <= spec.megabytes
            found[name] = spec.title, "", fits and units(row, ours) <= spec.units
    ratio = rows["typical"]["cpu"] / rows["typical"]["baseline"]["cpu"]
    found["typical"] = "A typical LangGraph file", f"{ratio:.2f}x importing LangGraph", ratio <= TYPICAL_FACTOR
    beyond = units(rows["looping"], ours) - units(rows["looping"]["baseline"], ours)
    beside = f"{beyond:.1f} units beyond building it"
    found["looping"] = "1,000 LangGraph nodes, loops and barriers", beside, beyond <= LOOPING_UNITS
    for title, row in ((title, row) for title, row in rows.items() if "imports" in row):
        ratio = row["cpu"] / row["baseline"]["cpu"]
        found[title] = title, f"{ratio:.1f}x importing LangGraph", ratio <= row["imports"]
    return found


def over_budget(results: Results) -> list[str]:
    slow = [title for title, _, within in _rows(results["speed"]).values() if not within]
    ours, peer = results.get("reducers"), results.get("crosshair")
    behind = ours and peer and units(peer["reducers"], peer) < CROSSHAIR_FACTOR * units(ours["reducers"], ours)
    return slow + ["Reducers, beside CrossHair"] * bool(behind)


def speed(results: Results) -> str:
    ours, lines = results["speed"], []
    for name, (title, beside, _) in _rows(ours).items():
        row = ours["rows"][name]
        peers = ("not run" if "imports" in row else _cell(results.get(peer), name) for peer in PEERS)
        costs = f"{row['cpu']:.2f}", f"{row['wall']:.2f}", f"{row['megabytes']:,}"
        lines.append([title, _cell(ours, name), *peers, *costs, beside])
    header = ["Work", "lockstep-smt", *map(NAMES.__getitem__, PEERS)]
    return _table([*header, "Our CPU s", "Our wall s", "Our MB", "Which is"], lines)


_SCORES = ("Faults caught", "Safe ones proved", "False proofs", "False alarms", "Unknown")


def _scores(score: Record) -> list[object]:
    shares = f"{score['caught']} of {score['faulty']}", f"{score['proved']} of {score['safe']}"
    return [*shares, len(score["false_proofs"]), len(score["false_alarms"]), score["unknown"]]


def accuracy(results: Results) -> str:
    sets = {"specs": "Specs", "shared_specs": "Specs that both can state", "graphs": "LangGraph graphs"}
    rows = (
        [title, NAMES[part], *_scores(results[part][name])]
        for name, title in sets.items()
        for part in ("accuracy", "lockstep-agents")
        if name in results.get(part, {})
    )
    return _table(["Inputs", "Tool", *_SCORES], rows)


def reducers(results: Results) -> str:
    if (ours := results.get("reducers")) is None:
        return "Not run."
    parts = {"reducers": ours, "bare": ours | {"reducers": ours["bare_reducers"]}}
    parts |= {name: results[name] for name in ("crosshair", "hypothesis") if name in results}
    spent = {name: units(part["reducers"], part) for name, part in parts.items()}
    names = NAMES | {"bare": "lockstep-smt `--no-conditions`"}
    rows = (
        [names[name], *_scores(part["reducers"]), _number(spent[name]), part["reducers"]["megabytes"]]
        for name, part in parts.items()
    )
    table = _table(["Tool", *_SCORES, "Units in all", "MB"], rows)
    if "crosshair" not in spent:
        return table
    full, bare = (spent["crosshair"] / spent[name] for name in ("reducers", "bare"))
    return f"{table}\n\nCrossHair takes {full:.1f} times as long, or {bare:.1f} times beside `--no-conditions`."


def explore(results: Results) -> str:
    if "explore" not in results:
        return "Not run."
    programs = list(results["explore"]["programs"].values())
    racy, rows = [each for each in programs if each["racy"]], []
    for method, name in (
        ("explore", "`explore`"),
        ("repetition", "`invoke`, repeated"),
        ("sleeps", "`invoke`, with random sleeps"),
    ):
        needed = [each[method] for each in racy if each[method]]
        rows.append(
            [
                name,
                f"{len(needed)} of {len(racy)}",
                f"{statistics.median(needed):g}",
                f"{statistics.mean(needed):.1f}",
                max(needed),
            ]
        )
    replayed = [each["replayed"] for each in programs if "replayed" in each]
    alarms = f"{len(results['explore']['false_alarms'])} of the {len(programs) - len(racy)} safe programs"
    table = _table(["Method", "Races shown", "Median runs", "Mean runs", "Most runs"], rows)
    replays = f"{sum(replayed):,} of {REPLAYS * len(replayed):,} replays"
    return f"{table}\n\n`explore` reported {alarms}. {replays} went as recorded."


def runs(results: Results) -> str:
    rows = (
        [f"`{name}`", f"{NAMES[name]} {part.get('version', '')}".strip(), f"{part['unit']['cpu']:.2f}", part["machine"]]
        for name, part in results.items()
    )
    return _table(["Part", "Tool", "One unit, CPU s", "Machine"], rows)
