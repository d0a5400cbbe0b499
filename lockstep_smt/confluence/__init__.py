"""Decide whether every schedule of a graph gives one result."""
