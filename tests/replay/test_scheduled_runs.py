import textwrap
import threading
import time

import pytest

from lockstep_smt.replay.schedules.outcomes import Step
from lockstep_smt.replay.schedules.running import DEADLOCK, run
from lockstep_smt.replay.schedules.strategies import InOrder, schedules
from lockstep_smt.support.errors import Undecided
from tests.oracle.ordinary import FOLDER, LABELS
from tests.oracle.program_files import Program
from tests.oracle.programs import shows_race

pytestmark = pytest.mark.filterwarnings(
    "error::pytest.PytestUnhandledThreadExceptionWarning", "ignore::DeprecationWarning"
)

HEADER = """\
import asyncio, logging, queue, threading, time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
class State(TypedDict):
    x: Any
    y: Any
def b(state):
    return {}
"""
FOOTER = """
builder = StateGraph(State).add_node("a", a).add_node("b", b).add_edge(START, "a").add_edge(START, "b")
graph = builder.compile(store=InMemoryStore())
"""


@pytest.fixture
def program(tmp_path):
    def write(source):
        (tmp_path / "program.py").write_text(HEADER + textwrap.dedent(source) + FOOTER)
        return Program(tmp_path / "program.py")

    return write


# Each with every value that it can leave in `x`.
PROGRAMS = {
    "threads lose an update": (
        {1, 2},
        """
        def a(state):
            total = [0]
            def add():
                seen = total[0]
                total[0] = seen + 1
            threads = [threading.Thread(target=add) for _ in range(2)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
            return {"x": total[0]}
        """,
    ),
    "a lock keeps it": (
        {2},
        """
        LOCK, TOTAL = threading.RLock(), [0]
        def add(_):
            with LOCK, LOCK:
                seen = TOTAL[0]
                time.sleep(3600)
                TOTAL[0] = seen + 1
        def a(state):
            with ThreadPoolExecutor() as pool:
                list(pool.map(add, range(2)))
            return {"x": TOTAL[0]}
        """,
    ),
    "a queue between nodes": (
        {"pq"},
        """
        QUEUE = queue.Queue(1)
        def a(state):
            return {"x": QUEUE.get() + QUEUE.get(timeout=60)}
        def b(state):
            QUEUE.put("p")
            time.sleep(1)
            QUEUE.put("q")
        """,
    ),
    "spinning": (
        {1},
        """
        DONE = []
        def a(state):
            while not DONE:
                pass
            return {"x": 1}
        def b(state):
            DONE.append(1)
        """,
    ),
    "finished futures": (
        {"pq", "qp"},
        """
        POOL = ThreadPoolExecutor()
        def a(state):
            futures = [POOL.submit(str, letter) for letter in "pq"]
            return {"x": "".join(future.result() for future in as_completed(futures))}
        """,
    ),
    "coroutines as they complete": (
        {"pq", "qp"},
        """
        async def a(state):
            pending = [asyncio.sleep(3600, "p"), asyncio.sleep(1, "q")]
            return {"x": "".join([await one for one in asyncio.as_completed(pending)])}
        """,
    ),
    "coroutines switch only where they wait": (
        {"ppqq", "qqpp"},
        """
        async def twice(log, letter):
            log.append(letter)
            log.append(letter)
        async def both(log):
            async with asyncio.TaskGroup() as group:
                for letter in "pq":
                    group.create_task(twice(log, letter))
        def a(state):
            asyncio.run(both(log := []))
            return {"x": "".join(log)}
        """,
    ),
    "an async node beside a sync one": (
        {0, 1},
        """
        LOG = []
        async def a(state):
            return {"x": await asyncio.to_thread(len, LOG)}
        def b(state):
            LOG.append(1)
        """,
    ),
    "timeouts keep their meaning": (
        {"in time, late"},
        """
        async def a(state):
            first = await asyncio.wait_for(asyncio.sleep(10, "in time"), 20)
            try:
                await asyncio.wait_for(asyncio.sleep(30), 20)
            except TimeoutError:
                return {"x": first + ", late"}
        """,
    ),
    "a thread that never ends": (
        {1},
        """
        def tick():
            while True:
                time.sleep(1)
        def a(state):
            threading.Thread(target=tick, daemon=True).start()
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            return {"x": 1}
        """,
    ),
    "the user's lines under a log handler's lock": (
        {1},
        """
        class Slow:
            def __str__(self):
                time.sleep(1)
                return "slow"
        def a(state):
            logging.getLogger("program").warning("%s", Slow())
            return {"x": 1}
        def b(state):
            a(state)
        """,
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.sampled(3)
def test_schedules_reach_exactly_the_possible_results_and_repeat(name, program):
    possible, source = PROGRAMS[name]
    loaded = program(source)
    first, again = ([run(loaded, {}, schedule, timeout=10) for schedule in schedules(count)] for count in (24, 5))
    assert {outcome.error or outcome.value["x"] for outcome in first} == possible
    assert first[:5] == again


def test_an_outcome_holds_the_steps_the_store_and_the_files(program):
    source = """
        @dataclass
        class Note:
            where: Path
        def a(state, *, store):
            store.put(("notes",), "k", {"n": 1})
            Path("out.txt").write_text("text")
            return {"x": Note(Path.cwd())}
        """
    outcome = run(program(source), {}, InOrder())
    assert outcome.steps[-1] == Step((), 1, ("a", "b"))
    assert (outcome.store, outcome.files) == ({(("notes",), "k"): {"n": 1}}, {"out.txt": b"text"})
    assert outcome == run(program(source), {}, InOrder())


def test_imported_modules_and_the_input_start_afresh(program, tmp_path):
    (tmp_path / "tally.py").write_text("CALLS = []")
    loaded = program("""
        from tally import CALLS
        def a(state):
            CALLS.append(1)
            state["y"].append(1)
            return {"x": CALLS}
        """)
    given = {"y": []}
    assert [run(loaded, given, InOrder()).value for _ in range(2)] == [{"x": [1], "y": [1]}] * 2


def test_an_error_and_a_deadlock_are_outcomes_and_leave_nothing_patched(program):
    before = threading.Lock, threading.Thread.start, time.sleep
    assert run(program("def a(state): return state['x']"), {}, InOrder()).error == "KeyError"
    assert run(program("def a(state): queue.Queue().get()"), {}, InOrder()).error == DEADLOCK
    assert (threading.Lock, threading.Thread.start, time.sleep) == before


def test_a_run_that_does_not_end_is_undecided(program):
    with pytest.raises(Undecided, match="did not end"):
        run(program("def a(state):\n    while True:\n        time.sleep(1)"), {}, InOrder(), timeout=0.3)


def test_an_error_in_loading_is_raised(program):
    with pytest.raises(ZeroDivisionError):
        run(program("1 / 0"), {}, InOrder())


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", LABELS)
def test_labelled_races_show_and_their_twins_do_not(name):
    loaded, label = Program(FOLDER / f"{name}.py"), LABELS[name]
    outcomes = (run(loaded, label["input"], schedule, context={}) for schedule in schedules(12))
    assert shows_race(outcomes) == (label["verdict"] == "divergent")
