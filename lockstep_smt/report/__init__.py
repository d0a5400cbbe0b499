"""Word results for people and programs."""
