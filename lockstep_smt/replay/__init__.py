"""Run schedules with concrete values. Nothing here knows the solver, so a replay checks it."""
