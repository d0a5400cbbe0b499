"""Random programs, as Python source with a `graph` and its `INPUTS`. Run them with `context={}`.

A program is one or two scenes. In each, a node prepares, workers do something to what they share, and a node looks at
what is left. What they do, through which helpers and how they come to run together are drawn separately, so only a run
can tell whether a program is safe.
"""

import random
import re
import textwrap

from lockstep_smt.replay.schedules.running import run
from lockstep_smt.replay.schedules.strategies import schedules
from tests.oracle import program_fragments as fragments
from tests.oracle.program_files import Program

INPUTS = [{"q": "ab", "flag": flag, "items": ["x", "y"]} for flag in (True, False)]


def truth_of(path, count):
    """By `count` schedules on each input. "broken" is a fault of the generator: the program raises whatever is done."""
    program = Program(path)
    errors = []

    def outcomes(given):
        for schedule in schedules(count):
            outcome = run(program, given, schedule, context={})
            errors.append(outcome.error)
            yield outcome

    if any(shows_race(outcomes(given)) for given in INPUTS):
        return "divergent"
    return "broken" if any(errors) else "confluent"


def random_program(seed):
    draw = random.Random(seed)
    scenes = [_Scene(draw, number) for number in range(1, draw.choice((2, 2, 3)))]
    in_turn = draw.random() < 0.5
    wiring = []
    for scene in scenes:
        before = scenes[scene.number - 2].last if in_turn and scene.number > 1 else "START"
        wiring += [*scene.wiring, f"builder.add_edge({before}, {scene.first})"]
    state = ["q: str", "flag: bool", "items: list[str]"]
    parts = [
        f"{fragments.HEADER}INPUTS = {INPUTS}\nSTORE = InMemoryStore()",
        *(scene.text(scene.setup) for scene in scenes),
        _block("class Input(TypedDict):", *state),
        _block("class State(Input):", *(scene.text(scene.channels, "\n") for scene in scenes)),
        _block(
            "@@dataclass\nclass Context:", 'user: str = "u"', *(scene.text(scene.context, "\n") for scene in scenes)
        ),
        *(scene.text(scene.definitions) for scene in scenes),
        "\n".join(["builder = StateGraph(State, input_schema=Input, context_schema=Context)", *wiring]),
        "graph = builder.compile(store=STORE)\n",
    ]
    return "\n\n\n".join(part.strip("\n") for part in parts if part).replace("@@", "@") + "\n"


def _block(head, *statements):
    return head + "\n" + textwrap.indent("\n".join(filter(None, statements)), "    ")


def _nest(template, statements):
    """Put statements where the template has `$` on a line of its own."""
    return re.sub(r"(?m)^( *)\$$", lambda line: textwrap.indent("\n".join(statements), line[1]), template)


class _Scene:
    def __init__(self, draw, number):
        self.number, self._draw = number, draw
        self.setup, self.definitions, self.context, self.wiring = [], [], [], []
        self.channels, self._outputs = [], []
        # What the first node does and returns, what a worker returns beside `out`, and what the last node looks at.
        self._prepare, self._prepared, self._merged, self._view = [], "", "", "None"
        self._helpers = 0
        shape = draw.choices((self._nodes, self._sends, self._threads, self._coroutines), (5, 2, 2, 2))[0]
        subjects = [self._object] * 5 + [self._number] * 2 + [self._storage] * 2
        subjects += [self._merge] * 3 if shape in (self._nodes, self._sends) else []
        self._work = draw.choice(subjects)()
        self._output("final@: object")
        shape()
        self._node("prepare@", [*self._prepare, f"return {{{self._prepared}}}"])
        self._node("finish@", [f'return {{"final@": {self._view}}}'])
        self.first, self.last = f'"prepare{number}"', f'"finish{number}"'
        if draw.random() < 0.2:
            self._as_subgraph()
        self.wiring = [self.text([line]) for line in self.wiring]

    def text(self, parts, between="\n\n\n"):
        """`@@` stays for a decorator's sign."""
        joined = between.join(part.strip("\n") for part in dict.fromkeys(parts) if part)
        return re.sub("(?<!@)@(?!@)", str(self.number), joined)

    def _output(self, channel):
        self.channels.append(channel)
        self._outputs.append(channel)

    # Each subject gives the statements of the first worker, and those of the others.

    def _object(self):
        draw = self._draw
        kind = draw.choice(fragments.KINDS)
        self.setup.append(kind.setup)
        here, there = self._home(kind)
        change = draw.choice(kind.changes)
        look = "out = " + draw.choice(kind.show + kind.hide)
        self._view = draw.choice((draw.choice(kind.show), draw.choice(kind.hide), "None")).replace("$", there)

        def on(place, *templates):
            return [template.replace("$", place) for template in templates]

        mode = draw.choice(("read", "copy", "copy", "change", "change", "one reads", "all read", "one changes"))
        if mode == "copy":
            copied = on(here, "own = " + draw.choice(kind.copies + kind.shallow)) + on("own", change, look)
            return copied, copied
        changes, looks = [*on(here, change), "out = n"], on(there, look)
        return {
            "read": (on(here, look), looks),
            "change": (changes, changes),
            "one reads": (changes, looks),
            "all read": (on(here, change, look), on(there, change, look)),
            "one changes": (changes, ["out = n"]),
        }[mode]

    def _home(self, kind):
        """Two expressions for the object. They are for two objects where a channel holds a copy of another's."""
        where = self._draw.choices(("module", "state", "two channels", "context"), (6, 3, 2, 1))[0]
        if where == "module":
            setup, place = self._draw.choice(fragments.HOMES)
            self.setup.append(setup.replace("$", kind.new))
            return place, place
        if where == "context":
            self.context.append(f"held@: {kind.hint} = field(default_factory=lambda: {kind.new})")
            return "runtime.context.held@", "runtime.context.held@"
        self.channels.append(f"held@: {kind.hint}")
        self._prepare, self._prepared = [f"made = {kind.new}"], '"held@": made'
        if where == "state":
            return "state['held@']", "state['held@']"
        self.channels.append(f"all@: list[{kind.hint}]")
        second = self._draw.choice(("$", "$", self._draw.choice(kind.copies + kind.shallow))).replace("$", "made")
        self._prepared += f', "all@": [{second}]'
        return "state['held@']", "state['all@'][0]"

    def _number(self):
        setup, get, put = self._draw.choice(fragments.NUMBERS)
        self.setup.append(setup)
        self._view = self._draw.choice((get, get, "None"))
        add = [f"seen = {get}", put.replace("$", "seen + n")]
        mode = self._draw.choice(("read", "add", "locked", "locked", "ticket", "set", "set alike", "one reads"))
        if mode in ("locked", "ticket"):
            self.setup.append("GUARD@ = threading.Lock()")
            add = [_block("with GUARD@:", *add)]
        first = {
            "read": [f"out = {get} + n"],
            "ticket": [*add, "out = seen"],
            "set": [put.replace("$", "n"), "out = n"],
            "set alike": [put.replace("$", "7"), "out = n"],
        }.get(mode, [*add, "out = n"])
        return first, [f"out = {get}"] if mode == "one reads" else first

    def _storage(self):
        put, get, everything = self._draw.choice(fragments.STORAGE)
        key = self._draw.choice(('"same"', "str(n)", 'f"key{n}"'))
        self._view = self._draw.choice((everything, "None"))
        writes = [put.replace("KEY", key).replace("$", "n"), "out = n"]
        reads = ["out = " + self._draw.choice((get.replace("KEY", key), everything))]
        return writes, self._draw.choice((writes, writes, reads, writes + reads))

    def _merge(self):
        setup, hint, written, kind = self._draw.choice(fragments.MERGES)
        self.setup.append(setup)
        self.channels.append(f"merged@: {hint}")
        self._merged = f', "merged@": {written}'
        # The channel is empty where no worker writes, and not every view takes that.
        view = self._draw.choice(self._draw.choice((kind.show, kind.hide)))
        self._view = f"{view} if $ else None".replace("$", "state['merged@']")
        return ["out = n"], ["out = n"]

    def _dressed(self, statements):
        """The same work, among harmless work, in blocks and behind helpers."""
        draw, statements = self._draw, list(statements)
        for setup, statement in draw.sample(fragments.HARMLESS, draw.choice((0, 1, 1, 2))):
            self.setup.append(setup)
            statements.insert(draw.randrange(len(statements) + 1), statement)
        for _ in range(draw.choice((0, 1, 1, 2, 3))):
            if draw.random() < 0.4:
                setup, block = draw.choice(fragments.BLOCKS)
                self.setup.append(setup)
                statements = [_nest(block, statements)]
                continue
            self._helpers += 1
            arguments = "state, n, runtime" if "runtime" in "".join(statements) else "state, n"
            definition, call = (
                part.replace("NAME", f"help@_{self._helpers}").replace("ARGS", arguments)
                for part in draw.choice(fragments.HELPERS)
            )
            self.definitions.append(_nest(definition, _declared(statements)))
            statements = [call]
        return statements

    def _bodies(self):
        first, others = self._work
        dressed = self._dressed(first)
        return dressed, dressed if others == first else self._dressed(others)

    def _body_for_any(self):
        first, others = self._bodies()
        return first if first == others else [_block("if n == 8:", *first) + "\n" + _block("else:", *others)]

    def _node(self, name, statements, state="state: State", is_async=False):
        text = "\n".join(statements)
        parameters = f"{state}, runtime: Runtime[Context]" if "runtime" in text else state
        head = f"{'async ' if is_async or 'await ' in text else ''}def"
        style = self._draw.choice(("function", "function", "function", "method", "closure"))
        if style == "method":
            self.definitions.append(_block(f"class Agent_{name}:", _block(f"{head} act(self, {parameters}):", text)))
            action = f"Agent_{name}().act"
        elif style == "closure":
            inner = _block(f"{head} node({parameters}):", text)
            self.definitions.append(_block(f"def make_{name}():", inner, "return node"))
            action = f"make_{name}()"
        else:
            self.definitions.append(_block(f"{head} {name}({parameters}):", text))
            action = name
        self.wiring.insert(0, f'builder.add_node("{name}", {action})')

    def _edges(self, *names):
        self.wiring += [f'builder.add_edge("{names[at]}", "{names[at + 1]}")' for at in range(len(names) - 1)]

    def _nodes(self):
        draw = self._draw
        names = ["left@", "right@", "third@"][: draw.choice((2, 2, 3))]
        first, others = self._bodies()
        for place, name in enumerate(names):
            self._output(f"out_{name}: object")
            body = [f"n = {8 * (place + 1)}", *(others if place else first)]
            result = f'return {{"out_{name}": out{self._merged}}}'
            self._node(name, [*_declared(body), result], is_async=draw.random() < 0.1)
        how = draw.choice(("together", "together", "together", "in turn", "either", "some", "command"))
        if how == "in turn":
            return self._edges("prepare@", *names, "finish@")
        for name in names:
            self._edges(*(["prepare@"] if how == "together" else []), name, "finish@")
        choice = f'{names[:1] if how == "either" else names} if state["flag"] else "right@"'
        if how == "command":
            self._node("choose@", [f"return Command(goto={choice})"])
            self._edges("prepare@", "choose@")
        elif how != "together":
            self.definitions.append(f"def route@(state: State):\n    return {choice}")
            self.wiring.append(f'builder.add_conditional_edges("prepare@", route@, {names})')

    def _sends(self):
        self._output("outs@: Annotated[dict, operator.or_]")
        held = [channel.partition(":")[0] for channel in self.channels if channel.startswith(("held", "all"))]
        picked = "".join(f', "{name}": state["{name}"]' for name in ("q", "items", *held))
        payload = self._draw.choice(
            ('{**state, "n": n}', f'{{"n": n{picked}}}', "dict(state, n=n)", f'copy.deepcopy({{"n": n{picked}}})')
        )
        loop = self._draw.choice(("n in (8, 16)", "n in range(8, 32, 8)", "at, _ in enumerate(state['items'], 1)"))
        if loop.startswith("at"):
            payload = re.sub(r"(?<=: |n=)n\b", "8 * at", payload)
        self.definitions.append(f'def fan@(state: State):\n    return [Send("worker@", {payload}) for {loop}]')
        body = _declared(['n = state["n"]', *self._body_for_any()])
        self._node("worker@", [*body, f'return {{"outs@": {{n: out}}{self._merged}}}'], state="state")
        self.wiring.append('builder.add_conditional_edges("prepare@", fan@, ["worker@"])')
        self._edges("worker@", "finish@")

    def _threads(self):
        self._inside(_block("def one(n):", *_declared(self._body_for_any()), "return n, out"), fragments.THREADED)

    def _coroutines(self):
        if self._draw.random() < 0.25:
            work = _block("def work(n):", *_declared(self._body_for_any()), "return n, out")
            return self._inside(work + "\none = functools.partial(asyncio.to_thread, work)", fragments.AWAITED)
        body = self._body_for_any()
        body = [*body[:1], "await asyncio.sleep(0.01)", *body[1:]]
        self._inside(_block("async def one(n):", *_declared(body), "return n, out"), fragments.AWAITED)

    def _inside(self, one, ways):
        self._output("outs@: object")
        calls = self._draw.choice(ways).replace("NUMBERS", self._draw.choice(("(8, 16)", "range(8, 32, 8)")))
        self._node("workers@", [one, calls, 'return {"outs@": outs}'], is_async="async " in calls)
        self._edges("prepare@", "workers@", "finish@")

    def _as_subgraph(self):
        """Only the answers come out, so the order of a merged channel counts only where it is shown."""
        self.definitions.append(_block("class Output@(TypedDict):", *self._outputs))
        self.wiring = [
            "inner@ = StateGraph(State, input_schema=Input, output_schema=Output@, context_schema=Context)",
            *(line.replace("builder.", "inner@.") for line in self.wiring),
            'inner@.add_edge(START, "prepare@")',
            'builder.add_node("team@", inner@.compile())',
        ]
        self.first = self.last = f'"team{self.number}"'


def _declared(statements):
    """The body of a function, with the `global` statement that it needs."""
    return ["global LEVEL@", *statements] if "LEVEL@ = " in "\n".join(statements) else statements


def shows_race(outcomes):
    """Whether writes collide or two outcomes differ. Takes no more of them than it needs."""
    first = None
    for outcome in outcomes:
        first = first or outcome
        if outcome.collided or outcome != first:
            return True
    return False
