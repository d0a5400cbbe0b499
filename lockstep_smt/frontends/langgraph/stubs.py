"""Stand-ins for what a missing package would have provided."""

from typing import Any


def is_stub(obj: Any) -> bool:
    return False
