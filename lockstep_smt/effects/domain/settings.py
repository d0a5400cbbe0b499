"""Which loaded values came from the program's surroundings, and so may be others where it really runs."""

import argparse
import dataclasses
import re
from types import SimpleNamespace
from typing import Any

from lockstep_smt.effects.domain import loaded
from lockstep_smt.load.secrets.configured import OR, PARTS, configured_names, is_a_test

SCALARS = (str, int, float, bool, type(None))
CONTAINERS = (list, tuple, set, frozenset, dict)
_AROUND_THE_LAST_NAME = re.compile(r"^.*(\.|\[['\"])|['\"]\]$")


class Settings:
    """Each is known by how the user would spell it, as in `config.limits["rows"]`."""

    def __init__(self) -> None:
        self._parts, self._tests = set[str](), set[str]()
        self._find()

    def include(self, namespace: Any) -> None:
        """The program uses a global of this module, which may be one of the project's tests."""
        name = namespace.get("__name__") if type(namespace) is dict else None
        if isinstance(name, str) and name not in self._tests and is_a_test(name):
            self._tests.add(name)
            self._find()

    def _find(self) -> None:
        self._names = configured_names(self._tests)
        self._alternatives: dict[str, list[str]] = {}
        for name, _, other in sorted(each.partition(OR) for each in self._names if OR in each):
            self._alternatives.setdefault(name, []).append(other)

    def __contains__(self, spelling: str) -> bool:
        last, holder = _AROUND_THE_LAST_NAME.sub("", spelling), spelling.rpartition(".")[0]
        return last in self._names or holder + PARTS in self._names or spelling in self._parts

    def alternatives(self, name: object, namespace: Any) -> list[str]:
        """The other globals that this one may be."""
        return [each for each in self._alternatives.get(str(name), ()) if type(namespace) is dict and each in namespace]

    def note_part(self, holder: Any, spelling: str, part: str) -> None:
        """The fields of a record or a dict that is a setting are settings too."""
        is_record = (
            loaded.is_model(type(holder)) or dataclasses.is_dataclass(holder) or hasattr(type(holder), "_fields")
        )
        if (is_record or isinstance(holder, dict | argparse.Namespace | SimpleNamespace)) and spelling in self:
            self._parts.add(spelling + part)


def is_plain(real: Any, depth: int = 3) -> bool:
    """Whether text in the environment could have spelt it."""
    if type(real) not in CONTAINERS or not depth:
        return type(real) in SCALARS
    return all(is_plain(part, depth - 1) for part in (real.values() if type(real) is dict else real))
