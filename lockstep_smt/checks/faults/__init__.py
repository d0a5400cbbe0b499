"""State faults: what goes wrong in a single run. Each rule is one module, listed in `rules`."""
