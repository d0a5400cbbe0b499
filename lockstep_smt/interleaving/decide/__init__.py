"""Prove that no race shows, or find one that does."""
