"""A loop that nothing in it can end."""

import functools
from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault
from lockstep_smt.model import conditions as c
from lockstep_smt.model.graph import UNREAD, Agent
from lockstep_smt.model.results import Finding
from lockstep_smt.notation.formulas import channels_in, computed, evaluate
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.transition import Transition
from lockstep_smt.support.wording import listed, quoted


def _goes_back(scene: Scene, number: int, step: Transition) -> Term:
    triggers = scene.triggers
    back = (j for j in triggers.jumps[number] if (number, triggers.index[j.target]) in triggers.loops_back)
    return t.any_of(scene.does(step, scene.graph.agents[number], jump.when) for jump in back)


def find(scene: Scene) -> Iterator[Finding]:
    triggers, graph = scene.triggers, scene.graph
    for group in dict.fromkeys(triggers.looping.values()):
        members = [graph.agents[number] for number in sorted(group)]
        atoms = [atom for n in sorted(group) for jump in triggers.jumps[n] for atom in c.atoms(jump.when)]
        tested = list(dict.fromkeys(atom.channel for atom in atoms if isinstance(atom, c.Test)))
        if any(not isinstance(atom, c.Test) for atom in atoms) or any(map(_may_stop, members)):
            continue
        if any(each.subject in tested for each in scene.declared("mutated")):
            continue
        later = scene.after(members[0].name)
        changing = (a for a in graph.agents if a.name in later or members[0].name not in scene.after(a.name))
        heads = sorted({target for source, target in triggers.loops_back if source in group})
        changes = any(_touches(agent, tested) for agent in changing)
        if changes and not any(_always_comes_round(scene, head) for head in heads):
            continue
        for number in sorted({source for source, _ in triggers.loops_back} & group):
            again = functools.partial(_goes_back, scene, number)
            if route := scene.route_to(again, again):
                agent, cause = graph.agents[number], "each pass sets back" if changes else "nothing in it changes"
                yield fault(
                    "endless-loop",
                    "warning",
                    f"the loop through {quoted(agent.name)} "
                    + (f"ends only on {listed(tested)}, which {cause}" if tested else "has no way out"),
                    subject=tested[0] if tested else None,
                    agents=[agent],
                    route=route,
                    outcome="LangGraph raises GraphRecursionError",
                    help=f"make each pass take {quoted(tested[0])} nearer to the exit"
                    if tested
                    else "add a route that leaves the loop",
                    at=[],
                )
                break


def _always_comes_round(scene: Scene, head: int) -> bool:
    """Whether one pass from here, on the values that the pass itself writes, leads back here."""
    triggers, number, known = scene.triggers, head, dict[str, object]()

    def holds(condition: c.Condition) -> bool | None:
        tests = [atom for atom in c.atoms(condition) if isinstance(atom, c.Test) and atom.channel in known]
        answers = {test: test.op == "present" or evaluate(test, known[test.channel]) for test in tests}
        if any(answers.get(atom) is None for atom in c.atoms(condition)):  # type: ignore[arg-type]
            return None
        return c.holds(condition, answers)  # type: ignore[arg-type]

    for _ in scene.graph.agents:
        taken = [(jump, holds(jump.when)) for jump in triggers.jumps[number]]
        targets = [jump.target for jump, answer in taken if answer]
        if len(targets) != 1 or any(answer is None for _, answer in taken):
            return False
        if (number_after := triggers.index[targets[0]]) == head:
            return True
        after = dict(known)
        for write in (write for write in scene.graph.agents[number].writes if holds(write.when) is not False):
            after.pop(write.channel, None)
            if scene.graph.channels[write.channel].is_plain and holds(write.when):
                if not write.opaque:
                    after[write.channel] = write.value
                elif write.formula and channels_in(write.formula) <= known.keys():
                    after[write.channel] = computed(write.formula, known)
        number, known = number_after, after
    return False


def _touches(agent: Agent, names: list[str]) -> bool:
    return any(w.channel in names for w in agent.writes) or any(a.channel in names for a in agent.accesses)


def _may_stop(agent: Agent) -> bool:
    leaves = any(
        each.kind in ("pauses", "leaves", "goto") and each.subject in ("", "__end__") for each in agent.sightings
    )
    return leaves or agent.pauses_before or agent.pauses_after or any(inner.name == UNREAD for inner in agent.inner)
