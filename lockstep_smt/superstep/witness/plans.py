"""Read from a model what each task of each step does."""

import itertools
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from lockstep_smt.model.conditions import Atom, Pick, atoms, holds
from lockstep_smt.model.graph import Access, Agent, Write
from lockstep_smt.model.results import Task
from lockstep_smt.superstep.encode.conflicts import Conflict
from lockstep_smt.superstep.encode.traces import Trace
from lockstep_smt.superstep.encode.transition import Slot
from lockstep_smt.superstep.encode.unrolling import Frame


@dataclass(frozen=True)
class Planned:
    """`uses` are the task's places in the conflict, and `answers` what the model says of its conditions' atoms."""

    slot: Slot
    writes: tuple[Write, ...]
    task: Task
    route: str | None
    uses: tuple[int, ...]
    answers: Mapping[Atom, bool]


# Each step's tasks, in merge order. A step with none stands for the input of a later turn.
Plan = Sequence[Sequence[Planned]]


def plan_of(conflict: Conflict, trace: Trace, flood: int, channels: Container[str]) -> Plan:
    """In LangGraph's order: triggered tasks by name, then the Sends. The widest fan-outs get `flood` further tasks.

    It has the writes to these `channels` only.
    """
    system = trace.frames[0].transition.system
    agents, steps, sends = system.graph.agents, [], list[str]()
    for frame in trace.frames:
        tasks = frame.transition.state.tasks
        slots = itertools.compress(tasks, trace.solver.values(list(tasks.values())))
        step = [_planned(conflict, trace, frame, slot, flood) for slot in slots]
        step.sort(key=lambda p: (p.task.sent, agents[p.slot[0]].name, p.slot[1]))
        for last in [planned for planned in step if planned.slot[1] == system.copies]:
            agent = agents[last.slot[0]]
            for copy in range(system.copies + 1, sends.count(agent.name) + 1):
                step.append(_further(conflict, agent, replace(last, slot=(last.slot[0], copy)), step))
        sends = [target for planned in step for target in planned.task.sends]
        steps.append([replace(p, writes=tuple(w for w in p.writes if w.channel in channels)) for p in step])
    return steps if system.threaded else [step for step in steps if step]


def _planned(conflict: Conflict, trace: Trace, frame: Frame, slot: Slot, flood: int) -> Planned:
    step, solver = frame.transition, trace.solver
    triggers = step.system.triggers
    agent = triggers.graph.agents[slot[0]]
    routes = [Pick(0, route, len(agent.routes)) for route in range(len(agent.routes))]
    asked = list(dict.fromkeys([*agent.atoms(), *routes]))
    answers = dict(zip(asked, solver.values([step.happens(slot, atom) for atom in asked]), strict=True))
    jumps = list(enumerate(triggers.jumps[slot[0]]))[len(triggers.edges[slot[0]]) :]
    taken = [(place, jump) for place, jump in jumps if holds(jump.when, answers)]
    sends: list[str] = []
    for place, jump in ((place, jump) for place, jump in taken if jump.send):
        further = solver.values(step.further_sends(slot, place))
        sends += [jump.target] * (1 + sum(further) + flood * (jump.send == "many" and all(further)))
    goto = tuple(dict.fromkeys(jump.target for _, jump in taken if jump.send is None))
    task = Task(slot[1] > 0, goto, tuple(sends), holds(agent.completes, answers))
    route = next((label for label, pick in zip(agent.routes, routes, strict=True) if answers[pick]), None)
    return _answering(conflict, agent, Planned(slot, (), task, route, (), answers), answers)


def _answering(conflict: Conflict, agent: Agent, planned: Planned, answers: Mapping[Atom, bool]) -> Planned:
    writes = tuple(write for write in agent.writes if holds(write.when, answers))
    uses = tuple(n for n, use in conflict.by_agent.get(planned.slot[0], ()) if holds(use.when, answers))
    return replace(planned, writes=writes, uses=uses, answers=answers)


def _labelled(agent: Agent) -> list[Write | Access]:
    uses: tuple[Write | Access, ...] = (*agent.writes, *agent.accesses)
    return [use for use in uses if use.apart is not None and use.when is not True]


def _payloads(agent: Agent, answers: Mapping[Atom, bool]) -> Iterator[Mapping[Atom, bool]]:
    yield answers
    for pick in dict.fromkeys(a for use in _labelled(agent) for a in atoms(use.when) if isinstance(a, Pick)):
        rivals = [atom for atom in answers if isinstance(atom, Pick) and atom.choice == pick.choice]
        for option in range(pick.options):
            yield {**answers, **{atom: atom.option == option for atom in rivals}}


def _further(conflict: Conflict, agent: Agent, last: Planned, step: Sequence[Planned]) -> Planned:
    """The model has only so many copies. A further one does what its last does, but for a payload of its own."""
    others = [planned.answers for planned in step if planned.slot[0] == last.slot[0]]
    taken = [use for use in _labelled(agent) if any(holds(use.when, answers) for answers in others)]
    control = [agent.completes, *(jump.when for jump in agent.jumps)]
    for answers in _payloads(agent, last.answers):
        leads_alike = all(holds(when, answers) == holds(when, last.answers) for when in control)
        if leads_alike and not any(holds(use.when, answers) for use in taken):
            return _answering(conflict, agent, last, answers)
    return last
