"""Take runs that stop at a decision on to their ends, to see whether the decision makes any difference."""

from collections.abc import Iterator
from typing import Any

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.conditions import Atom, Pick, Test, holds
from lockstep_smt.model.graph import Agent, Graph, Write
from lockstep_smt.model.results import Counterexample, Run, Step, Task
from lockstep_smt.model.templates import WriteBack, holes_in, written_back
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.notation.formulas import computed, evaluate
from lockstep_smt.replay.interleaving import NotARun
from lockstep_smt.replay.superstep import stepper_after

_MOST_STEPS = 25


def _answer(graph: Graph, atom: Atom, state: dict[str, Any]) -> bool:
    """Raises NotARun if only the real code could say."""
    if isinstance(atom, Test) and not graph.channels[atom.channel].ephemeral:
        held = state[atom.channel]
        # A test of a missing value is not reached.
        answer = held is not EMPTY and (atom.op == "present" or evaluate(atom, held))
        if answer is not None:
            return answer
    raise NotARun(f"{'a choice' if isinstance(atom, Pick) else 'a test'} is not known")


def _written(write: Write, state: dict[str, Any]) -> Any:
    value = computed(write.formula, state) if write.formula else write.value
    if (
        isinstance(write.shape, WriteBack)
        and state[write.channel] is not EMPTY
        and not any(holes_in(write.shape.extra))
    ):
        value = written_back(state[write.channel], write.shape.extra)
    if value is OPAQUE:
        raise NotARun("a write is not known")
    return value


def _step(graph: Graph, agent: Agent, sent: bool, iteration: int, state: dict[str, Any]) -> Step:
    answers = {atom: _answer(graph, atom, state) for atom in agent.atoms()}
    writes = [write for write in agent.writes if holds(write.when, answers)]
    jumps = [jump for jump in agent.jumps if holds(jump.when, answers)]
    repeats = len({write.channel for write in writes}) < len(writes) or any(jump.send == "many" for jump in jumps)
    steers = agent.routes or any(each.routes for inner in agent.inner for each in inner.agents)
    if repeats or steers or agent.accesses or agent.pauses_before or agent.pauses_after:
        raise NotARun("a task is not known")
    goto, sends = ([jump.target for jump in jumps if bool(jump.send) == is_send] for is_send in (False, True))
    overwrites = tuple(write.channel for write in writes if write.overwrite)
    task = Task(sent, tuple(goto), tuple(sends), holds(agent.completes, answers), overwrites=overwrites)
    return Step(agent.name, iteration, {}, {write.channel: _written(write, state) for write in writes}, None, task)


def _ending(triggers: Triggers, found: Counterexample, run: Run) -> Iterator[object]:
    """The tasks of each further step, and then the result."""
    graph, stepper = triggers.graph, stepper_after(triggers.graph, found.inputs, run.steps)
    for iteration in range(_MOST_STEPS):
        due = [*((name, False) for name in stepper.triggered), *((name, True) for name in stepper.sent)]
        if stepper.error or not due:
            yield stepper.error, {name: stepper.state[name] for name in graph.outputs or graph.channels}
            return
        yield due
        stepper.run([_step(graph, graph.agents[triggers.index[n]], sent, iteration, stepper.state) for n, sent in due])
    raise NotARun("it does not end")


def end_alike(triggers: Triggers, found: Counterexample) -> bool:
    """Whether both runs are known to take the same routes from where they stop, and to leave the same result."""
    try:
        one, other = (list(_ending(triggers, found, run)) for run in found.runs)
    except (NotARun, TypeError):
        return False
    return one == other
