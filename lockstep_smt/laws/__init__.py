"""Prove or refute the laws of Python reducers."""
