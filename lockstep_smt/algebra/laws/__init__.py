"""Proofs, witnesses and conditions for the laws of one reducer."""
