"""The model-labelled cases, and programs in the style of the framework's quick start."""

import pytest

from tests.frameworks.programs import CASES, QUICK_STARTS, assert_as_labelled, assert_proved_cleanly, cases_of, command


@pytest.mark.parametrize(("case", "target", "verdict"), cases_of("autogen"))
def test_cases(case, target, verdict):
    assert_as_labelled(case, target, verdict)


@pytest.mark.parametrize("file", sorted(QUICK_STARTS.glob("autogen_*.py")), ids=lambda file: file.stem)
def test_quick_starts(file):
    assert_proved_cleanly(file)


def test_a_comment_on_the_line_that_builds_a_flow_accepts_its_fan_out():
    status, out, _ = command("prove", f"{CASES / 'autogen_fan_out' / 'case.py'}:build")
    assert status == 0, out
