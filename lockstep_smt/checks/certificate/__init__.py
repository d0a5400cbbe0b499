"""End states, waves, the critical path and retry safety."""
