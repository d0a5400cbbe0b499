"""Score answers from both sides, so that neither always passing nor always failing looks good."""

from collections.abc import Mapping

from benchmarks.measure import Record


def score(holds: Mapping[str, bool], answers: Mapping[str, str]) -> Record:
    """An answer is `proved` or `refuted`; any other, or none, is unknown."""

    def named(truth: bool, answer: str) -> list[str]:
        return [name for name in holds if holds[name] is truth and answers.get(name) == answer]

    return {
        "faulty": sum(not truth for truth in holds.values()),
        "safe": sum(holds.values()),
        "caught": len(named(False, "refuted")),
        "proved": len(named(True, "proved")),
        "false_proofs": named(False, "proved"),
        "false_alarms": named(True, "refuted"),
        "unknown": sum(answers.get(name) not in ("proved", "refuted") for name in holds),
    }
