"""Infer what LangGraph nodes read, write, change and lead to, from their source. No node is run."""
