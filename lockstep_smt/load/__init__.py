"""From a target to a graph's wiring: specs, Python projects and each framework's objects."""
