"""Objects that tasks share other than through one channel: by two channels, or by the payloads of Sends."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, count

from lockstep_smt.inference.unknowns import PAYLOAD, Unknown, parts_of
from lockstep_smt.model import conditions as c
from lockstep_smt.model.conditions import Doubt
from lockstep_smt.model.graph import Access
from lockstep_smt.model.wording import quoted
from lockstep_smt.symbolic.values import Ref, Value, options_of

# Two channels, and whether they one's own object may be in the other, rather than only its parts.
Link = tuple[str, str, bool]
_FIRST_DOUBT = 20_000


def objects_in(value: Value) -> set[Ref]:
    """The mutable objects that the task made or found outside the state."""
    return {part for part in parts_of(value) if isinstance(part, Ref)}


def links_of(written: Sequence[tuple[str, Value]], plain: Iterable[str]) -> Iterator[Link]:
    """What one task's writes make channels share. A `plain` channel keeps the object that it is given."""
    plain = set(plain)
    for name, value in written:
        whole = [option for _, option in options_of(value)]
        for part in parts_of(value):
            for alias in part.aliases if isinstance(part, Unknown) and not part.fresh else ():
                if alias.channel not in (name, PAYLOAD):
                    yield name, alias.channel, alias.mode != "holds" and (name in plain or part not in whole)
    for (one, first), (other, second) in combinations([(name, objects_in(value)) for name, value in written], 2):
        if one != other and first & second:
            yield one, other, {one, other} <= plain


def linked_changes(name: str, changes: Iterable[tuple[Access, bool]], links: Collection[Link]) -> Iterator[Access]:
    """A change may show in the channels linked to its own. Each comes with whether it is below the top level."""
    numbers = count(_FIRST_DOUBT)
    for access, deep in changes:
        pairs = sorted(pair for one, other, same in links if same or deep for pair in ((one, other), (other, one)))
        reached = [access.channel]
        for channel in reached:
            reached += dict.fromkeys(other for one, other in pairs if one == channel and other not in reached)
        for channel in reached[1:]:
            reason = f"{quoted(name)} changes {quoted(access.channel)}, whose objects {quoted(channel)} may share"
            doubt = Doubt(next(numbers), reason, access.location)
            yield replace(access, channel=channel, path=(), when=c.all_of([access.when, doubt]))
