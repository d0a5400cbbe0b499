"""Turn two schedules that reorder the writes of a custom reducer into a witness, by finding values that show it."""

from collections.abc import Sequence

from lockstep_smt.algebra.custom import Commutation, start_of, telling_values
from lockstep_smt.algebra.theories import START
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.witness.runs import Witness, in_order
from lockstep_smt.interleaving.witness.stand_ins import Script
from lockstep_smt.support.errors import Undecided


def witness_on_custom_channel(
    events: Events, channels: Sequence[str], script: Script, first: Sequence[int], second: Sequence[int]
) -> Witness:
    """Raises Undecided, with what stopped the reducer's proof, if no values are found."""
    active, reasons = script.active(), []
    for name in channels:
        channel = events.graph.channels[name]
        commutation = Commutation(channel, {event: events.write(event, name) for event in events.writers[name]}, True)
        templates = {e: template for e, template in commutation.templates.items() if active[events.guard[e]]}
        # The model's two schedules are only one way to reorder the writes; the extremes are another.
        for one, other in ((first, second), (events.sequence, events.latest_first())):
            orders = ([event for event in order if event in templates] for order in (one, other))
            if found := telling_values(channel, start_of(channel), templates, *orders):
                values = {(name, e): [value] for e, value in (*found[1].items(), *((START, s) for s in found[0]))}
                if witness := Witness.attempt(events, script.with_values(values), in_order(one), in_order(other)):
                    return witness
        if any(commutation.clashes().values()):
            obstacle = commutation.obstacle
            place = f" ({obstacle.location.file}:{obstacle.location.line})" if obstacle and obstacle.location else ""
            reasons.append(f"`{name}`" + (f": {obstacle.reason}{place}" if obstacle else ""))
    subject = "; ".join(reasons) or ", ".join(f"`{name}`" for name in channels)
    raise Undecided(f"no values were found that show a difference, and no proof that there is none, for {subject}")
