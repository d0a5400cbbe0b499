"""Types, values and formulas, read from Python text without running it."""
