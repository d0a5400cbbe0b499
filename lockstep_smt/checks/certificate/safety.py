"""Which writes do harm if they are delivered twice."""

from lockstep_smt.algebra.commutation import changes_nothing
from lockstep_smt.algebra.lemmas import is_idempotent
from lockstep_smt.model.certificate import Safety
from lockstep_smt.model.graph import START, Channel, Graph, Write
from lockstep_smt.model.messages import REMOVE_ALL, is_removal
from lockstep_smt.model.templates import Hole, WriteBack, template_of
from lockstep_smt.model.values import EMPTY

_UNDER_SUPERSTEPS = (
    "LangGraph's own retries, resumes and cache hits merge a write only once. This applies to input that is resent "
    "on a used thread, to state passed back through update_state, and to redelivery outside LangGraph."
)


def _is_safe(channel: Channel, write: Write) -> bool | None:
    if write.overwrite or changes_nothing(channel, write):
        return True
    if channel.builtin.by_id:
        messages = write.shape if write.opaque else write.value
        if not isinstance(messages, list):
            return bool(messages == WriteBack())
        if any(is_removal(message) and message["id"] == REMOVE_ALL for message in messages):
            return True
        return all(isinstance(m, dict) and m.get("id") is not None and m.get("role") != "remove" for m in messages)
    if channel.function is None:
        return is_idempotent(channel.builtin)
    from lockstep_smt.algebra.laws import proving, refuting
    from lockstep_smt.algebra.laws.claims import Claim
    from lockstep_smt.algebra.laws.clues import clues_in
    from lockstep_smt.algebra.laws.sampling import Sampler

    function, template = channel.function, template_of(channel, write)
    question = f"Can merging a write to `{channel.name}` twice differ from merging it once?"
    update = Hole(channel.held) if isinstance(template, WriteBack) else template
    claims = [
        Claim(
            question,
            (Hole(channel.held), update),
            lambda call, s, a: (call(function, once := call(function, s, a), a), once),
        )
    ]
    if channel.initial is EMPTY:
        claims.append(Claim(question, (update,), lambda call, a: (call(function, a, a), a)))
    sampler = Sampler(clues_in(function))
    if any(refuting.breaks(claim, values) for claim in claims for values in refuting.samples(claim, sampler, 60)):
        return False
    return True if all(proving.prove(claim) is None for claim in claims) else None


def safety_of(graph: Graph) -> Safety:
    known: dict[tuple[str, str], bool | None] = {}
    listed: dict[bool | None, dict[tuple[str, str], None]] = {False: {}, None: {}, True: {}}
    for agent in graph.agents:
        for write in agent.writes:
            if (key := (write.channel, repr((write.value, write.shape, write.overwrite)))) not in known:
                known[key] = _is_safe(graph.channels[write.channel], write)
            listed[known[key]][agent.name, write.channel] = None
    doubtful = {name for name, _ in (*listed[False], *listed[None])} | {START}
    safe = tuple(agent.name for agent in graph.agents if agent.name not in doubtful)
    return Safety(
        tuple(listed[False]), tuple(listed[None]), safe, _UNDER_SUPERSTEPS if graph.semantics == "superstep" else None
    )
