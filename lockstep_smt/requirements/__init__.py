"""Prove or refute what a user requires of a graph: gates, provenance, retention and termination."""
