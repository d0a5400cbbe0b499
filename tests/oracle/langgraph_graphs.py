"""Random LangGraph graphs, as Python source. Each ends on every input, and its only inputs are two flags."""

import random
from dataclasses import dataclass, field

from langgraph import types

INPUTS = [{"p": p, "q": q} for p in (False, True) for q in (False, True)]

_HEADER = """\
import operator
from typing import Annotated, TypedDict

from langgraph import types
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send


def latest(old, new):
    return new


def merge(old, new):
    return {**old, **new}


class Input(TypedDict):
    p: bool
    q: bool
"""


@dataclass(frozen=True)
class Kind:
    """A channel. `values` and `tests` are expressions in `state`; constants come first among the values."""

    hint: str
    values: tuple[str, ...]
    tests: tuple[str, ...]
    reduces: bool = True


_ITEM = 'state.get("item", 0)'
CHANNELS = {
    "plain": Kind("int", ("1", "2", _ITEM), ('state.get("plain") == 1',), reduces=False),
    "label": Kind("str", ('"x"', '"y"', 'str(state["p"])'), ('state.get("label") == "x"',), reduces=False),
    "log": Kind(
        "Annotated[list[int], operator.add]",
        ("[1]", "[2]", "[1]", "[]", "[1, 1]", f"[{_ITEM}]", 'state["log"][:1]'),
        ('len(state["log"]) > 1', 'state["log"][:1] == [1]'),
    ),
    "total": Kind(
        "Annotated[int, operator.add]",
        ("1", "2", "-1", _ITEM, 'state["total"]'),
        ('state["total"] > 1', 'state["total"] == 0'),
    ),
    "tags": Kind(
        "Annotated[set[int], operator.or_]", ("{1}", "{2}", "{1, 3}", f"{{{_ITEM}}}"), ('1 in state["tags"]',)
    ),
    "last": Kind("Annotated[int, latest]", ("1", "2", "1", _ITEM, 'state["last"] + 1'), ('state["last"] == 1',)),
    # Starts empty, so the first write skips the reducer.
    "maybe": Kind("Annotated[int | None, latest]", ("1", "1", "None", "2"), ('state.get("maybe") is None',)),
    "facts": Kind(
        "Annotated[dict[str, int], merge]",
        ('{"a": 1}', '{"b": 1}', '{"a": 2}', '{"c": 3}', f'{{"d": {_ITEM}}}'),
        ('state["facts"].get("a") == 1',),
    ),
}
_FLAGS = ('state["p"]', 'not state["p"]', 'state["q"]', 'not state["q"]', 'state["p"] and state["q"]')


@dataclass
class _Writer:
    """Writes one graph. Edges lead to later nodes, but for loops, which a growing counter bounds."""

    rng: random.Random
    prefix: str
    channels: list[str]
    size: int
    definitions: list[str] = field(default_factory=list)
    wiring: list[str] = field(default_factory=list)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def test(self) -> str:
        return self.rng.choice(_FLAGS if self.chance(0.65) else CHANNELS[self.rng.choice(self.channels)].tests)

    def value(self, channel: str) -> str:
        kind = CHANNELS[channel]
        value = self.rng.choice(kind.values)
        if self.chance(0.1):
            other = self.rng.choice(kind.values)
            value = f"({value} if {self.test()} else {other})"
        overwrites = self.chance(0.08) and kind.reduces and hasattr(types, "Overwrite")
        return f"types.Overwrite({value})" if overwrites else value

    def update(self, counts: bool) -> list[str]:
        lines = [f'update = {{"{self.prefix}laps": 1}}' if counts else "update = {}"]
        for channel in self.rng.sample(self.channels, min(len(self.channels), self.rng.choice([0, 1, 1, 1, 2]))):
            write = f'update["{channel}"] = {self.value(channel)}'
            lines += [f"if {self.test()}:", f"    {write}"] if self.chance(0.3) else [write]
        return lines

    def destination(self, later: list[str]) -> tuple[str, set[str]]:
        """An expression for where to go next, and the nodes it may name."""
        one, other = self.rng.choice(later), self.rng.choice(later)
        roll = self.rng.random()
        if roll < 0.45:
            return repr(one), {one}
        if roll < 0.65:
            return repr([one, other]), {one, other}
        if roll < 0.75:
            return "END", set()
        if roll < 0.85:
            items = self.rng.choice(["[1, 2]", "[1]", "[1, 1]", 'range(state["p"] + 2 * state["q"])'])
            return f'[Send({one!r}, {{**state, "item": item}}) for item in {items}]', {one}
        return f'[{other!r}, Send({one!r}, {{**state, "item": 1}})]', {one, other}

    def choice(self, later: list[str], back: str | None) -> tuple[list[str], set[str]]:
        (first, named), (second, also) = self.destination(later or ["-"]), self.destination(later or ["-"])
        if not later:
            first, second, named, also = "END", "END", set(), set()
        test = self.test()
        if back is not None:
            first, named, test = repr(back), {back}, f'state["{self.prefix}laps"] < {self.rng.randint(1, 3)}'
        return [f"if {test}:", f"    goto = {first}", "else:", f"    goto = {second}"], named | also

    def define(self, name: str, lines: list[str]) -> None:
        self.definitions.append(f"def {name}(state):\n" + "\n".join(f"    {line}" for line in lines))

    def router(self, source: str, later: list[str], back: str | None) -> set[str]:
        lines, named = self.choice(later, back)
        name = f"{self.prefix}route_{len(self.definitions)}"
        self.define(name, [*lines, "return goto"])
        path_map = f", {[*sorted(named), '__end__']}" if self.chance(0.6) else ""
        self.wiring.append(f"add_conditional_edges({source}, {name}{path_map})")
        return named

    def node(self, name: str, so_far: list[str], later: list[str]) -> set[str]:
        """Adds a node with its routers, and gives the nodes that they may name."""
        named: set[str] = set()
        if not self.prefix and self.chance(0.07):
            channels = self.rng.sample(self.channels, self.rng.randint(1, len(self.channels)))
            self.definitions.append(_Writer(self.rng, f"{name}_", channels, self.rng.randint(1, 3)).source())
            action = f"{name}_graph"
        else:
            action = name
            back = self.rng.choice(so_far) if self.chance(0.1) else None
            lines = self.update(counts=back is not None)
            steers = back is not None or (bool(later) and self.chance(0.3))
            if steers and self.chance(0.35):
                choice, named = self.choice(later, back)
                self.define(name, [*lines, *choice, "return Command(update=update, goto=goto)"])
            else:
                self.define(name, [*lines, "return update"])
                named = self.router(repr(name), later, back) if steers else named
        if later and self.chance(0.04):
            named |= self.router(repr(name), later, None)
        self.wiring.insert(0, f"add_node({name!r}, {action}{', defer=True' if self.chance(0.12) else ''})")
        return named

    def schemas(self) -> str:
        """Defines the state, and gives the arguments of StateGraph."""
        own = [f"{name}: {CHANNELS[name].hint}" for name in self.channels]
        rest = ["item: int", f"{self.prefix}laps: Annotated[int, operator.add]"]
        self.definitions.append("\n    ".join([f"class {self.prefix}State(Input):", *own, *rest]))
        arguments = f"{self.prefix}State"
        if not self.prefix or self.chance(0.5):
            arguments += ", input_schema=Input"
        if self.prefix and self.chance(0.7):
            self.definitions.append("\n    ".join([f"class {self.prefix}Output(TypedDict):", *own]))
            arguments += f", output_schema={self.prefix}Output"
        return arguments

    def source(self) -> str:
        arguments = self.schemas()
        names = [f"{self.prefix}{letter}" for letter in self.rng.sample("abcdefghij", self.size)]
        self.wiring.append(f"add_edge(START, {names[0]!r})")
        routed = self.router("START", names, None) if self.chance(0.12) else set()
        for index, name in enumerate(names):
            earlier = names[:index]
            if index > 1 and self.chance(0.25):
                sources = self.rng.sample(earlier, self.rng.randint(2, min(3, index)))
                self.wiring.append(f"add_edge({sources}, {name!r})")
                routed.add(name)
            if index and (name not in routed or self.chance(0.15)):
                for source in self.rng.sample(["START", *map(repr, earlier)], self.rng.choice([1, 1, 1, 2])):
                    self.wiring.append(f"add_edge({source}, {name!r})")
            routed |= self.node(name, names[: index + 1], names[index + 1 :])
        builder = f"{self.prefix}builder"
        lines = [f"{builder} = StateGraph({arguments})", *(f"{builder}.{call}" for call in self.wiring)]
        return "\n\n\n".join([*self.definitions, "\n".join([*lines, f"{self.prefix}graph = {builder}.compile()"])])


def random_graph(seed: int) -> str:
    """The source of a module whose `graph` is compiled."""
    rng = random.Random(seed)
    channels = rng.sample(sorted(CHANNELS), rng.randint(1, 3))
    return f"{_HEADER}\n\n{_Writer(rng, '', channels, rng.randint(3, 7)).source()}\n"
