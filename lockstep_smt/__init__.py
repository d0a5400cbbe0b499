"""Prove that a multi-agent graph gives one result under every schedule."""
