"""The files that users keep: counterexamples, generated tests and query folders."""
