LEGAL = {"can_veto": False}
CONFIG = {"llm": {"temperature": 0.0}, "agents": {"legal": LEGAL}}
