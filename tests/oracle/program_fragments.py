"""The pieces that generated programs are made of.

`@` becomes the number of the scene, so that scenes share no name. A worker has `state` and its own number `n`, and
leaves its answer in `out`. The numbers are multiples of 8: they collide in a small set, which then shows their order.
"""

from dataclasses import dataclass

HEADER = """\
import asyncio
import bisect
import contextlib
import copy
import functools
import heapq
import itertools
import json
import logging
import operator
import random
import re
import threading
import time
from collections import Counter, OrderedDict, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, TypedDict

from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, Send

llm = ParrotFakeChatModel()
logger = logging.getLogger("generated")
"""


@dataclass(frozen=True)
class Kind:
    """A mutable object, called `$`.

    The order of `changes` shows in the views that `show` it; those that `hide` it still tell whether one was made.
    `copies` share nothing that a change touches, but `shallow` ones do.
    """

    hint: str
    new: str
    changes: tuple[str, ...]
    show: tuple[str, ...]
    hide: tuple[str, ...]
    copies: tuple[str, ...] = ("copy.deepcopy($)",)
    shallow: tuple[str, ...] = ()
    setup: str = ""


_ASK = 'llm.invoke(ChatPromptTemplate.from_messages([("user", "see {v}")]).invoke({"v": $})).content'
_SHOW = ("str($)", 'f"{$}"', "list($)", "[*$]", '",".join(map(str, $))', "list(enumerate($))", _ASK)
_HIDE = ("len($)", "sorted($)", "sum($)", "max($)", "sorted(Counter(list($)).items())", "heapq.nlargest(2, list($))")

LIST = Kind(
    "list[int]",
    "[3, 1, 2]",
    (
        "$.append(n)",
        "$.extend([n, n + 1])",
        "$.insert(0, n)",
        "alias = $\nalias += [n]",
        "$[:0] = [n]",
        "heapq.heappush($, n)",
        "bisect.insort($, n)",
        "operator.iadd($, [n])",
        "list.append($, n)",
        "push = $.append\npush(n)",
        'getattr($, "append")(n)',
        "functools.partial($.insert, 1)(n)",
        "list(map($.append, [n]))",
    ),
    (
        *_SHOW,
        "json.dumps($)",
        "$[::-1]",
        'functools.reduce(lambda a, b: f"{a}-{b}", $, "")',
        "list(itertools.chain($))",
    ),
    _HIDE,
    ("list($)", "$[:]", "$.copy()", "copy.copy($)", "$ + []", "json.loads(json.dumps($))"),
)
SHUFFLED = Kind(
    "list[int]", "list(range(9))", ("random.Random(n).shuffle($)",), _SHOW, ("$[:5]",), ("list($)", "sorted($)")
)
DICT = Kind(
    "dict[int, int]",
    "{1: 1}",
    (
        "$[n] = n",
        "$.update({n: n})",
        "$.setdefault(n, n)",
        "alias = $\nalias |= {n: n}",
        "operator.setitem($, n, n)",
        "$.__setitem__(n, n)",
    ),
    (
        *_SHOW,
        "json.dumps($)",
        "list($.values())",
        "next(reversed($))",
        'PromptTemplate.from_template("{v}").format(v=$)',
        're.sub(r"\\s", "", repr($))',
        '"%s" % ($,)',
    ),
    (*_HIDE, "json.dumps($, sort_keys=True)", "sum($.values())", "dict($)", "sorted($.items())"),
    ("dict($)", "{**$}", "$.copy()", "$ | {}"),
)
SET = Kind(
    "set[int]",
    "{1}",
    ("$.add(n)", "$.update([n])", "alias = $\nalias |= {n}"),
    _SHOW,
    (*_HIDE, "set($)"),
    ("set($)", "$.copy()", "$ | set()"),
)
KINDS = (
    LIST,
    LIST,
    SHUFFLED,
    DICT,
    DICT,
    SET,
    Kind("deque", "deque([1])", ("$.append(n)", "$.appendleft(n)"), _SHOW[:4], _HIDE[:4], ("deque($)",)),
    Kind("Counter", "Counter()", ("$[n] += 1", "$.update([n])"), ("$.most_common()",), ("$.total()",), ("$.copy()",)),
    Kind("dict", "defaultdict(list)", ("$[n].append(n)", "$[n]"), ("list($)",), ("len($)", "sorted($)")),
    Kind("dict", "OrderedDict()", ("$[n] = n",), ("list($.items())",), ("len($)",), ("OrderedDict($)",)),
    Kind(
        "dict",
        '{"inner": {"rows": [1]}, "name": "x"}',
        (
            '$["inner"]["rows"].append(n)',
            '$.get("inner", {}).setdefault("rows", []).append(n)',
            'for rows in $["inner"].values():\n    rows.append(n)',
        ),
        ("json.dumps($)", 'list($["inner"]["rows"])', "copy.deepcopy($)"),
        ('len($["inner"]["rows"])', 'sorted(operator.itemgetter("rows")($["inner"]))'),
        ("copy.deepcopy($)", "json.loads(json.dumps($))"),
        ("dict($)", "{**$}", "copy.copy($)", "{key: value for key, value in $.items()}"),
    ),
    Kind(
        "Box@",
        "Box@()",
        ("$.add(n)", "$(n)", "$[n] = n", "$.latest = n", "alias = $\nalias += n", "$.rows.append(n)", "$ << n"),
        ("str($)", 'f"{$}"', "list($)", "$.latest", "$[-1]"),
        ("len($)", "sorted($)", "$.total"),
        ("copy.deepcopy($)", "Box@(list($.rows))"),
        ("copy.copy($)", "Box@($.rows)"),
        """\
@@dataclass
class Box@:
    rows: list = field(default_factory=lambda: [1])

    def add(self, value):
        self.rows.append(value)
        return self

    __call__ = __iadd__ = __lshift__ = add

    def __setitem__(self, key, value):
        self.add(value)

    def __getitem__(self, index):
        return self.rows[index]

    def __len__(self):
        return len(self.rows)

    def __str__(self):
        return f"box of {self.rows}"

    @@property
    def total(self):
        return sum(self.rows)

    @@property
    def latest(self):
        return self.rows[-1]

    @@latest.setter
    def latest(self, value):
        self.rows.append(value)
""",
    ),
)

# Where an object lives outside the state: the code that makes it from `$`, and the expression that reaches it.
HOMES = (
    ("SHARED@ = $", "SHARED@"),
    ("SHARED@ = $", "SHARED@"),
    ('REGISTRY@ = {"main": ($, "label")}', "REGISTRY@['main'][0]"),
    ("class Holder@:\n    held = $", "Holder@.held"),
    ("class Base@:\n    held = $\n\n\nclass Holder@(Base@):\n    pass", "Holder@().held"),
    ("class Holder@:\n    def __init__(self):\n        self.held = $\n\n\nholder@ = Holder@()", "holder@.held"),
    (
        "class Holder@:\n    def __init__(self):\n        self._held = $\n\n"
        "    @@property\n    def held(self):\n        return self._held\n\n\nholder@ = Holder@()",
        "holder@.held",
    ),
    ("def enclose@():\n    held = $\n    return lambda: held\n\n\nreach@ = enclose@()", "reach@()"),
    ("def reach@(held=$):\n    return held", "reach@()"),
    ("def marker@():\n    pass\n\n\nmarker@.held = $", "marker@.held"),
    ("@@functools.cache\ndef reach@():\n    return $\n\n\nreach@()", "reach@()"),
)

# A number that is replaced, not changed: its setup, how it is read, and how `$` is written to it.
NUMBERS = (
    ("LEVEL@ = 1", "LEVEL@", "LEVEL@ = $"),
    ("LEVEL@ = 1\n\n\ndef put@(value):\n    global LEVEL@\n    LEVEL@ = value", "LEVEL@", "put@($)"),
    ("class Stats@:\n    level = 1", "Stats@.level", "Stats@.level = $"),
    ("class Stats@:\n    level = 1\n\n\nstats@ = Stats@()", "stats@.level", 'setattr(stats@, "level", $)'),
    (
        "class Stats@:\n    level = 1\n\n    @@classmethod\n    def put(cls, value):\n        cls.level = value",
        "Stats@().level",
        "Stats@.put($)",
    ),
    (
        "def enclose@():\n    level = 1\n\n    def put(value):\n        nonlocal level\n        level = value\n\n"
        "    return put, lambda: level\n\n\nput@, get@ = enclose@()",
        "get@()",
        "put@($)",
    ),
    ('LEVELS@ = {"now": 1}', 'LEVELS@["now"]', 'LEVELS@["now"] = $'),
)

# Storage by key: how `$` is written under KEY, how KEY is read, and a view of all of it.
STORAGE = (
    (
        'runtime.store.put(("space@",), KEY, {"v": $})',
        'getattr(runtime.store.get(("space@",), KEY), "value", None)',
        'sorted(item.key for item in runtime.store.search(("space@",)))',
    ),
    (
        'STORE.put(("space@", KEY), "k", {"v": $})',
        '[item.value for item in STORE.search(("space@", KEY))]',
        'len(STORE.search(("space@",)))',
    ),
    (
        'Path("s@_" + KEY).write_text(str($))',
        'Path("s@_" + KEY).exists() and Path("s@_" + KEY).read_text()',
        'sorted(path.read_text() for path in Path().glob("s@_*"))',
    ),
    (
        'with open("s@_" + KEY, "a") as file:\n    file.write(json.dumps($))',
        'Path("s@_" + KEY).exists() and Path("s@_" + KEY).read_text()',
        'sorted(path.name for path in Path().glob("s@_*"))',
    ),
)

# Channels with a reducer: its setup, the channel, what a worker writes, and the kind whose views apply.
MERGES = (
    ("", "Annotated[dict[int, int], operator.or_]", "{n: n}", DICT),
    ("def merge@(old, new):\n    return {**old, **new}", "Annotated[dict[int, int], merge@]", "{n: n}", DICT),
    ("", "Annotated[set[int], operator.or_]", "{n}", SET),
    ("", "Annotated[list[int], operator.add]", "[n]", LIST),
    ("def merge@(old, new):\n    return sorted(old + new)", "Annotated[list[int], merge@]", "[n]", LIST),
)

# Work that cannot race: its setup and its statement.
HARMLESS = (
    ("", 'logger.info("worker %s on %s", n, state["q"])'),
    ("", 'reply = llm.invoke(f"{n} " + state["q"]).content'),
    ("", "time.sleep(0.01)"),
    ('WORDS@ = re.compile(r"\\w")', 'words = WORDS@.findall(state["q"])\nwords.sort()'),
    ("@@functools.lru_cache(maxsize=8)\ndef square@(x):\n    return x * x", "square@(n % 16)"),
    ("MEMO@ = {}", 'if state["q"] not in MEMO@:\n    MEMO@[state["q"]] = state["q"].upper()'),
    ("METRICS@ = Counter()", 'METRICS@["calls"] += 1'),
    ("", 'mine = list(state["items"])\nrandom.Random(n).shuffle(mine)'),
    ("", 'try:\n    json.loads(state["q"])\nexcept ValueError:\n    logger.debug("not JSON")'),
    ("", 'groups = {key: list(run) for key, run in itertools.groupby(sorted(state["items"]), len)}'),
)

# Blocks that run `$` exactly once, with their setup.
BLOCKS = (
    ("", 'try:\n    $\nexcept KeyError:\n    logger.info("missing")'),
    ("", 'try:\n    int("x")\nexcept ValueError:\n    $'),
    ("", "try:\n    pass\nfinally:\n    $"),
    ("", "for attempt in range(3):\n    if attempt == 1:\n        $\n        break"),
    ("", "while True:\n    $\n    break"),
    ("", 'for word in ("a", "b"):\n    if word == "c":\n        break\nelse:\n    $'),
    ("LOCK@ = threading.RLock()", "with LOCK@:\n    $"),
    ("", "with contextlib.suppress(KeyError):\n    $"),
    (
        '@@contextlib.contextmanager\ndef span@(name):\n    logger.info("in %s", name)\n    yield name',
        'with span@("work"):\n    $',
    ),
)

# Helpers that run the statements `$` and give back `out`: the definition of NAME(ARGS), and the call of it.
HELPERS = (
    ("def NAME(ARGS):\n    $\n    return out", "out = NAME(ARGS)"),
    ("def NAME(ARGS):\n    $\n    return out", "out = functools.partial(NAME, ARGS)()"),
    ('def NAME(ARGS):\n    $\n    return out\n\n\nTABLE_NAME = {"go": NAME}', 'out = TABLE_NAME["go"](ARGS)'),
    ("def NAME(ARGS):\n    def inner():\n        $\n        return out\n\n    return inner()", "out = NAME(ARGS)"),
    (
        "def NAME(ARGS, depth):\n    if depth:\n        return NAME(ARGS, depth - 1)\n    $\n    return out",
        "out = NAME(ARGS, 2)",
    ),
    (
        "def logged_NAME(function):\n    @@functools.wraps(function)\n    def wrapper(*args, **kwargs):\n"
        '        logger.info("call")\n        return function(*args, **kwargs)\n\n    return wrapper\n\n\n'
        "@@logged_NAME\ndef NAME(ARGS):\n    $\n    return out",
        "out = NAME(ARGS)",
    ),
    ("def NAME(*args, **kwargs):\n    ARGS = args\n    $\n    return out", 'out = NAME(ARGS, why="test")'),
    ("def NAME(ARGS):\n    yield None\n    $\n    yield out", "out = list(NAME(ARGS))[-1]"),
    (
        "@@contextlib.contextmanager\ndef NAME(ARGS):\n    $\n    yield out",
        "with NAME(ARGS) as given:\n    out = given",
    ),
    (
        "class Scope_NAME:\n    def __init__(self, *args):\n        self.args = args\n\n"
        "    def __enter__(self):\n        return self\n\n"
        "    def __exit__(self, *error):\n        ARGS = self.args\n        $\n        self.out = out",
        "with Scope_NAME(ARGS) as scope:\n    pass\nout = scope.out",
    ),
    (
        "class Tool_NAME:\n    def run(self, ARGS):\n        $\n        return out",
        "out = Tool_NAME().run(ARGS)",
    ),
)

# Ways for one node to call `one(n)` for each of NUMBERS and leave the answers in `outs`.
THREADED = (
    "with ThreadPoolExecutor(3) as pool:\n    outs = list(pool.map(one, NUMBERS))",
    "with ThreadPoolExecutor() as pool:\n    futures = [pool.submit(one, n) for n in NUMBERS]\n"
    "outs = [future.result() for future in futures]",
    "with ThreadPoolExecutor() as pool:\n    futures = [pool.submit(one, n) for n in NUMBERS]\n"
    "    outs = [future.result() for future in as_completed(futures)]",
    "with ThreadPoolExecutor() as pool:\n    futures = {pool.submit(one, n): n for n in NUMBERS}\n"
    "    outs = {futures[future]: future.result() for future in as_completed(futures)}",
    "outs = {}\nthreads = [threading.Thread(target=lambda n=n: outs.update({n: one(n)})) for n in NUMBERS]\n"
    "for thread in threads:\n    thread.start()\nfor thread in threads:\n    thread.join()",
    "outs = [one(n) for n in NUMBERS]",
)
AWAITED = (
    "outs = await asyncio.gather(*(one(n) for n in NUMBERS))",
    "async with asyncio.TaskGroup() as group:\n    tasks = [group.create_task(one(n)) for n in NUMBERS]\n"
    "outs = [task.result() for task in tasks]",
    "tasks = [asyncio.create_task(one(n)) for n in NUMBERS]\nouts = [await task for task in tasks]",
    "outs = [await done for done in asyncio.as_completed([one(n) for n in NUMBERS])]",
    "outs = sorted([await done for done in asyncio.as_completed([one(n) for n in NUMBERS])], key=lambda pair: pair[0])",
    "outs = [await one(n) for n in NUMBERS]",
)
