"""The exact symbolic executor for reducers."""
