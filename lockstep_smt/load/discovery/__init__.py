"""Find the graphs of a folder by reading it, without running any of it."""
