"""LangGraph on the interpreter: runs each task, and lowers what it did to the model's graph."""
