"""The arguments of a call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from lockstep_smt.effects.domain.values import BOTTOM, Value


@dataclass(frozen=True)
class Args:
    """A keyword's value may be ABSENT. `spread` has the iterables after a `*` whose items could not be counted, and
    `more` stands for those items, and for the keywords whose names are not known.
    """

    positional: tuple[Value, ...] = ()
    keywords: Mapping[str, Value] = field(default_factory=dict)
    spread: tuple[Value, ...] = ()
    more: Value = BOTTOM
    more_keywords: Value = BOTTOM

    @property
    def is_exact(self) -> bool:
        unsure = any(value.may_be_absent for value in self.keywords.values())
        return not (self.more.options or self.more_keywords.options or unsure)

    def get(self, place: int | None, name: str = "") -> Value | None:
        """Only for arguments that are exact."""
        return self.positional[place] if place is not None and place < len(self.positional) else self.keywords.get(name)

    def values(self) -> list[Value]:
        given = (*self.positional, *self.keywords.values(), self.more, self.more_keywords)
        return [value.present for value in given if value.options]

    def after(self, *first: Value) -> Args:
        return replace(self, positional=(*first, *self.positional))

    def dropping(self, count: int, *names: str) -> Args:
        keywords = {name: value for name, value in self.keywords.items() if name not in names}
        return replace(self, positional=self.positional[count:], keywords=keywords)


def given(*positional: Value, **keywords: Value) -> Args:
    return Args(positional, keywords)
