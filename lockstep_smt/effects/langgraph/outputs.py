"""What a graph that runs inside a task returns: its input, with any of its writes merged in, in any order."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard
from lockstep_smt.effects.domain.values import ABSENT, BOTTOM, MISSING, Value
from lockstep_smt.effects.domain.world import VALUE
from lockstep_smt.effects.langgraph.channels import gathers_in
from lockstep_smt.effects.langgraph.runs import Run
from lockstep_smt.effects.langgraph.snapshots import can_merge, merged, without_events
from lockstep_smt.effects.langgraph.tasks import Settled
from lockstep_smt.effects.python import changes, containers, variables
from lockstep_smt.effects.python.conditions import branch, or_default, presence
from lockstep_smt.effects.python.loops import repeat
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import term_of
from lockstep_smt.model.conditions import Test
from lockstep_smt.model.graph import START, Channel
from lockstep_smt.model.values import EMPTY, OPAQUE


class Outputs:
    """A test of a channel that the graph never writes is a test of the caller's snapshot, if it was given that."""

    def __init__(self, vm: Machine, run: Run, inputs: Mapping[str, Value]) -> None:
        self._vm, self._run, self._inputs = vm, run, inputs
        terms = {name: term_of(vm, vm.surely(value)) for name, value in inputs.items() if value.present.options}
        self._outer = {
            name: term.args[1]
            for name, term in terms.items()
            if term is not None and term.op == "state" and term.args[0] == vm.graph and run.channels.is_constant(name)
            if run.wiring.channels[name].is_plain and self._is_as_present(inputs[name], term.args[1])
        }
        self._may_run, self._must_run = self._reached(False), self._reached(True)

    def _is_as_present(self, value: Value, channel: str) -> bool:
        absent = self._vm.guards.negation(self._vm.guards.variable(Test(channel, "present")))
        return all(guard == absent for atom, guard in value.options if atom is ABSENT)

    def _outside(self, guard: Guard, sure: bool) -> Guard:
        """A guard of the caller's that follows from this one, or from which it `sure`ly follows."""
        guards = self._vm.guards
        if guard <= ALWAYS:
            return guard
        if guards.size(guard) > 200:
            return NEVER if sure else ALWAYS
        variable, low, high = guards.nodes[guard]
        meaning, no, yes = guards.meanings[variable], self._outside(low, sure), self._outside(high, sure)
        if not isinstance(meaning, Test) or meaning.channel not in self._outer:
            return guards.exactly_both(no, yes) if sure else guards.exactly_either(no, yes)
        if meaning.op == "present" and not self._inputs[meaning.channel].may_be_absent:
            return yes
        test = guards.variable(replace(meaning, channel=self._outer[meaning.channel]))
        return guards.exactly_either(guards.exactly_both(test, yes), guards.exactly_both(guards.negation(test), no))

    def _reached(self, sure: bool) -> dict[str, Guard]:
        """When each node may run; or when it surely runs on the snapshot, in a run that returns."""
        guards, run = self._vm.guards, self._run
        links = [((source,), target, ALWAYS) for source, target in run.wiring.edges]
        links += [] if sure else [(sources, target, ALWAYS) for sources, target in run.wiring.barriers]  # type: ignore[misc]
        for name, tasks in run.tasks.items():
            own = [task for key, task in tasks.items() if key is None or not sure]
            own += [] if sure else [run.handlers[task.site] for task in own if task.site in run.handlers]
            routes = (route for task in own for route in task.results.routes if not (sure and route.send))
            links += [((name,), route.target, self._outside(route.guard, sure)) for route in routes]
        reached, before = dict.fromkeys(run.nodes, NEVER) | {START: ALWAYS}, None
        while reached != before:
            before = dict(reached)
            for sources, target, guard in links:
                if not (
                    sure and any(name in run.nodes and run.nodes[name].error_handler for name in (*sources, target))
                ):
                    fired = functools.reduce(guards.exactly_both, (reached[source] for source in sources), guard)
                    reached[target] = guards.exactly_either(reached[target], fired)
        return reached

    def _writes(self, name: str, sure: bool) -> list[tuple[Settled, Guard]]:
        run, found = self._run, []
        for node, tasks in run.tasks.items():
            own = [task for key, task in tasks.items() if key is None or not sure]
            own += [] if sure else [run.handlers[task.site] for task in own if task.site in run.handlers]
            for write in (write for task in own for write in task.settled if write.channel == name):
                reached = (self._must_run if sure else self._may_run)[node]
                found.append((write, self._vm.guards.exactly_both(reached, self._outside(write.guard, sure))))
        return [(write, guard) for write, guard in found if guard != NEVER]

    def _is_surely_written(self, name: str) -> Guard:
        """The cases of one write may each be unsure, though one of them always holds."""
        guards, sure = self._vm.guards, NEVER
        for node, tasks in self._run.tasks.items():
            own = (write.guard for write in getattr(tasks.get(None), "settled", ()) if write.channel == name)
            written = self._outside(functools.reduce(guards.exactly_either, own, NEVER), True)
            sure = guards.exactly_either(sure, guards.exactly_both(self._must_run[node], written))
        return sure

    def _is_written_once(self, name: str) -> bool:
        """Whether one node writes it, which only a chain of single links leads to."""
        run = self._run
        nodes = {task.node.name for task in run.all_tasks() if any(write.channel == name for write in task.settled)}
        while len(nodes) == 1 and nodes != {START} and (node := nodes.pop()) in run.nodes:
            routes = [
                (task, route) for task in run.all_tasks() for route in task.results.routes if route.target == node
            ]
            nodes = {source for source, target in run.wiring.edges if target == node} | {t.node.name for t, _ in routes}
            joins = any(target == node for _, target in run.wiring.barriers)
            if joins or any(route.send for _, route in routes) or node in nodes or self._may_run[node] == NEVER:
                return False
        if nodes != {START}:
            return False
        guards = [write.guard for task in run.all_tasks() for write in task.settled if write.channel == name]
        return not any(self._vm.guards.meet(*pair) for pair in itertools.combinations(guards, 2))

    def is_silent(self, keys: Sequence[str]) -> Guard:
        """When it may return None in place of its channels' initial values, as nothing wrote one of these keys."""
        guards, silent = self._vm.guards, ALWAYS
        if all(self._run.wiring.channels[name].is_plain for name in keys):
            return NEVER
        for name in keys:
            given = self._inputs.get(name, MISSING) if name in self._run.wiring.input_keys else MISSING
            absent = functools.reduce(guards.either, (when for atom, when in given.options if atom is ABSENT), NEVER)
            silent = guards.both(silent, guards.both(absent, guards.negation(self._is_surely_written(name))))
        return silent

    def of(self, name: str, deps: int) -> Value:
        """Every key that has a value is in the output, changed or not."""
        vm, run = self._vm, self._run
        channel, given = run.wiring.channels[name], self._inputs.get(name, MISSING)
        writes = [] if channel.is_plain and run.channels.is_constant(name) else self._writes(name, False)
        value = None if run.wiring.checkpointed or channel.ephemeral else self._folded(channel, given, writes)
        if value is None:
            always = channel.initial is not EMPTY and channel.initial is not OPAQUE and not channel.ephemeral
            value = vm.join(run.channels.held(name), BOTTOM if always else MISSING)
        elif not writes:
            return value
        order = vm.source("state", run.output, name, "order") if value.refs else 0
        return value._replace(deps=value.deps | deps | vm.source("state", run.output, name), order=value.order | order)

    def _folded(self, channel: Channel, given: Value, writes: list[tuple[Settled, Guard]]) -> Value | None:
        vm, channels = self._vm, self._run.channels
        once = self._is_written_once(channel.name) and can_merge(channel) and writes
        if gathers_in(channel) is list and not (once or any(write.overwrites for write, _ in writes)):
            # What it was given comes first, which shows as a write-back.
            if not writes:
                return or_default(vm, given, vm.new(list)) if given.may_be_absent else given
            if not all(ref.obj.cls is list for ref in given.refs) or len(given.refs) < len(given.present.options):
                return None
            built = containers.sequence_of(vm, list, given.present if given.present.options else None)
            if given.may_be_absent and given.present.options:
                changes.remove(vm, built)
            written = channels.written(channel.name)
            items = channels.messages_in(written) if channel.builtin.by_id else channels.items_in(written)
            if items.options:
                changes.append(vm, built, items, many=True)
            return built
        if not can_merge(channel):
            return None
        before = vm.state.copy()
        with without_events(vm):
            value = self._merged(channel, given, writes)
        if vm.ended or not value.options:
            vm.state = before
            return None
        vm.state.path = before.path
        return value

    def _merged(self, channel: Channel, given: Value, writes: list[tuple[Settled, Guard]]) -> Value:
        vm, guards = self._vm, self._vm.guards
        start = MISSING if channel.initial is EMPTY or channel.initial is OPAQUE else self._run.channels.fresh(channel)
        if start is not MISSING:
            update = given
            given = branch(
                vm, presence(vm, update), lambda: merged(vm, channel, start, vm.here(update.present)), lambda: start
            )
        holder = variables.new_cell(vm, channel.name, given)

        def held() -> Value:
            return vm.here(vm.open(holder.refs[0].obj)[1].fields[VALUE])

        def apply(write: Settled) -> None:
            if (value := write.value if write.overwrites else merged(vm, channel, held(), write.value)).options:
                changes.set_field(vm, holder, VALUE, value)

        def any_of(some: list[tuple[Settled, Guard]]) -> None:
            vm.fork([(guard, functools.partial(apply, write)) for write, guard in some], 0)

        if writes and self._is_written_once(channel.name):
            arms = [(guard, functools.partial(apply, write)) for write, guard in writes]
            vm.fork([*arms, (guards.negation(self._is_surely_written(channel.name)), lambda: None)], 0)
        elif writes:
            # A run that surely makes one of these writes makes it somewhere among the others.
            sure, first = self._is_surely_written(channel.name), self._writes(channel.name, True)[:1]
            repeat(vm, lambda: any_of(writes))
            for write, guard in first:
                vm.fork([(guard, functools.partial(apply, write)), (guards.negation(guard), lambda: None)], 0)
                sure = guards.exactly_both(sure, guards.negation(guard))
            vm.fork([(sure, lambda: any_of(writes)), (guards.negation(sure), lambda: None)], 0)
            repeat(vm, lambda: any_of(writes))
        return held() if not vm.ended else BOTTOM
