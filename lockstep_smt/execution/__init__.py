"""Build a graph in Python, and run its proved plan with real callables."""
