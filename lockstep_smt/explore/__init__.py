"""Run a graph's real nodes under chosen schedules, and look for two runs that differ."""
