"""Model-labelled programs that race only where their variables, files or arguments are there.

Each was run in both orders with those, and gave two results.
"""

import shutil
from pathlib import Path

import pytest

import lockstep_smt

CASES = Path(__file__).parents[1] / "cases" / "absent_settings"
# A factory's own default is what it is built with, and the proof must say so.
BUILT_WITH = {
    "deps_default": "`deps` at its default",
    "deps_optional": "`deps` at its default",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in CASES.glob("*.py")))
def test_a_race_that_is_only_switched_off_here_is_not_proved(name, tmp_path, monkeypatch):
    shutil.copy(CASES / f"{name}.py", tmp_path / "app.py")
    monkeypatch.chdir(tmp_path)
    result = lockstep_smt.prove(
        f"app.py:{'build' if name.startswith('deps_') else 'graph'}", stub_missing=True, fix=False
    )
    assert result.verdict != "confluent" or any(BUILT_WITH[name] in each for each in result.assumptions)
