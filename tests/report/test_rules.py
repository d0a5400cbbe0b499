"""Each rule's failing example gives its code, and its fixed example gives nothing."""

import re
from pathlib import Path

import pytest

from lockstep_smt.report import explanations
from lockstep_smt.report.rules import RULES
from tests.oracle.versions import skip_if_unsupported

pytestmark = pytest.mark.usefixtures("workspace")

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def test_the_page_is_the_packaged_one_and_has_every_rule():
    assert (ROOT / "docs/rules.md").read_text("utf-8") == explanations.page()
    assert list(explanations.sections()) == [rule.code for rule in RULES]
    for rule in RULES:
        assert explanations.sections()[rule.code].startswith(f"## {rule.code} {rule.kind}\n\n{rule.summary}\n")


# LS202 depends on the clock.
@pytest.mark.parametrize("code", [rule.code for rule in RULES if rule.code != "LS202"])
@pytest.mark.sampled(8)
def test_examples(cli, code):
    (language, failing), (_, diff) = BLOCK.findall(explanations.sections()[code])
    fixed = failing
    for old, new in re.findall(r"^-(.*\n)((?:\+.*\n)+)", diff, re.MULTILINE):
        assert fixed.count(old) == 1
        fixed = fixed.replace(old, re.sub(r"(?m)^\+", "", new))
    results = []
    for name, source in (("failing", failing), ("fixed", fixed)):
        file, attribute = (f"{name}.py", ":graph") if language == "python" else (f"{name}.yaml", "")
        Path(file).write_text(source)
        skip_if_unsupported(Path(file))
        results.append(cli("prove", file + attribute, "--json", "--no-fix", "--audit").json)
    assert {finding["code"] for section in results[0]["channels"] for finding in section["findings"]} == {code}
    assert (results[1]["verdict"], results[1]["ok"], results[1]["findings"]) == ("confluent", True, [])


def test_explain(cli):
    assert cli("explain", "ls102").out == cli("explain", "collision").out
    assert "\n    class State(TypedDict):\n" in cli("explain", "LS102").out
    assert len(cli("explain").out.splitlines()) == len(RULES)
    status, _, err = cli("explain", "colision")
    assert status == 2 and "did you mean 'collision'" in err
