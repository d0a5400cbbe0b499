import copy
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

DEFAULTS = {"style": {"tone": "neutral", "max_chars": 280}, "footers": ["Unsubscribe"]}

class State(TypedDict):
    pitch: str
    email: dict
    sms: dict

def base_message(pitch: str) -> dict:
    message = copy.deepcopy(DEFAULTS)
    message["body"] = pitch
    return message

def for_email(state: State):
    message = base_message(state["pitch"])
    message["style"]["tone"] = "warm"
    message["footers"].append("View in browser")
    return {"email": message}

def for_sms(state: State):
    message = base_message(state["pitch"])
    message["style"]["max_chars"] = 140
    message["body"] = message["body"][: message["style"]["max_chars"]]
    return {"sms": message}

flow = StateGraph(State)
flow.add_node("for_email", for_email)
flow.add_node("for_sms", for_sms)
flow.add_edge(START, "for_email")
flow.add_edge(START, "for_sms")
flow.add_edge("for_email", END)
flow.add_edge("for_sms", END)
graph = flow.compile()

INPUT = {"pitch": "Spring sale starts Monday."}
