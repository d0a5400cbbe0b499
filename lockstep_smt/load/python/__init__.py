"""Import a project's code, and find the objects that a target names."""
