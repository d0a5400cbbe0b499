"""Confluence under LangGraph's supersteps: only the tasks of one step can race."""
