"""Patches to users' Python files and specs."""
