"""Reducers: the built-in ones, and the prover for those that users write."""
