"""A symbolic executor for Python source. It serves both the reducer prover and the inference of node effects."""
