"""Prebuilt agents: their model and tool calls, middleware, subagents, and the functional API."""
