import itertools
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

def top_three(old: list[tuple[int, str]], new: list[tuple[int, str]]) -> list[tuple[int, str]]:
    return sorted(old + new, reverse=True)[:3]

class Session(TypedDict):
    player: str
    hits: list[int]

class Sessions(TypedDict):
    sessions: list[Session]

class State(Sessions):
    board: Annotated[list[tuple[int, str]], top_three]
    announcement: str

def each_session(state: State):
    return [Send("score_session", session) for session in state["sessions"]]

def score_session(session: Session):
    streak = max((len(list(run)) for hit, run in itertools.groupby(session["hits"], key=bool) if hit), default=0)
    return {"board": [(sum(session["hits"]) + 10 * streak, session["player"])]}

def announce(state: State):
    return {"announcement": " > ".join(name for _, name in state["board"])}

flow = StateGraph(State, input_schema=Sessions)
flow.add_node("score_session", score_session)
flow.add_node("announce", announce)
flow.add_conditional_edges(START, each_session, ["score_session"])
flow.add_edge("score_session", "announce")
flow.add_edge("announce", END)
graph = flow.compile()

INPUT = {"sessions": [{"player": p, "hits": h} for p, h in [("a", [5, 0]), ("b", [5]), ("c", [1, 1]), ("d", [0])]]}
