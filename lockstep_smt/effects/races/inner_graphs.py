"""Races inside a task, and what may hide one, as small graphs that the prover settles like any other."""

from collections.abc import Iterator

from lockstep_smt.effects.domain.events import Log
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.world import FILES, FOLDERS, LOGS, STORE
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.races.strands import outliving, races_within
from lockstep_smt.effects.races.uses import Use, Uses
from lockstep_smt.model.conditions import Doubt
from lockstep_smt.model.graph import TIMINGS, UNREAD, Access, Agent, Channel, Graph, Location, Write
from lockstep_smt.model.keys import Key
from lockstep_smt.model.types import ANY, ListOf
from lockstep_smt.support.wording import quoted


def unprovable(reason: str, location: Location | None) -> Graph:
    """An inner graph whose verdict is `unknown`: it stands for races that can be neither seen nor ruled out."""
    write = Write("state", location=location, when=Doubt(0, reason, location))
    agents = tuple(Agent(name, writes=(write,), location=location) for name in ("one task", "another task"))
    return Graph(agents, {"state": Channel("state")}, name=UNREAD, semantics="superstep", dependencies="explicit")


def outside_channel(name: str, location: Location | None = None) -> Channel:
    return Channel(name, type=ListOf(ANY), initial=[], location=location, outside=True)


def name_of(obj: Obj) -> str:
    """The user's name for the object."""
    known = obj.name or (obj.origin.name if obj.origin else "")
    return known or f"a {getattr(obj.cls, '__name__', 'value')}"


def subject_of(use: Use, name: str) -> str:
    """A file or an item of the Store is named by its key."""
    key = use.event.key
    if use.event.obj.kind != "given" or name not in (FILES, FOLDERS, LOGS, STORE) or key == Key():
        return name
    return f"{name} {str(key) if name == STORE else str(key).rpartition('/')[2]}"


def _side_by_side(name: str, *accesses: tuple[str, Access]) -> Graph:
    agents = tuple(Agent(who, accesses=(access,), location=access.location) for who, access in accesses)
    return Graph(agents, {name: outside_channel(name)}, semantics="superstep", dependencies="explicit")


def _raced(vm: Machine, pair: tuple[Use, Use]) -> Graph:
    name = subject_of(pair[0], name_of(pair[0].event.obj))
    accesses = []
    for number, use in enumerate(pair):
        location = vm.names.locations[use.event.line]
        who = "the task itself" if use.event.strand is None else ("one child task", "another child task")[number]
        when = use.doubt is None or Doubt(0, f"{quoted(name)} may race inside a task: {use.doubt}", location)
        kind = "inspects" if use.kind == "inspects" else "changes"
        accesses.append((who, Access(name, kind, when=when, location=location)))  # type: ignore[arg-type]
    return _side_by_side(name, *accesses)


def graphs_within(vm: Machine, log: Log, live: frozenset[Site], sinks: int, uses: Uses) -> Iterator[Graph]:
    """`live` has the child tasks that the task never waited for, and `sinks` what its results depend on."""
    locations = vm.names.locations
    pairs = races_within(vm, log, uses)
    yield from (_raced(vm, pair) for pair in pairs if not (vm.is_skimming and any(use.doubt for use in pair)))
    for source in (source for source in vm.names.sources_in(sinks) if source.kind == "timing"):
        access = Access(name := TIMINGS.get(source.facet, TIMINGS["value"]), "changes", location=locations[source.line])
        yield _side_by_side(name, ("one child task", access), ("another child task", access))
    if (late := outliving(log, live, uses)) is not None:
        reason = f"a child task that is not waited for uses {quoted(name_of(late.event.obj))}"
        yield unprovable(reason, locations[late.event.line])
