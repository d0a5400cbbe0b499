"""One file for each thing that a command or the Python API does."""
