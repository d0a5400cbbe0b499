import pytest


@pytest.fixture(autouse=True)
def _in_a_workspace(workspace):
    pass
