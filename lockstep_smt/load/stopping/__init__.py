"""Run only part of a project's code: stop where a graph would start, and go past statements that cannot run."""
