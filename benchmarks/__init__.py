"""Measure lockstep-smt beside its peers. `make bench` runs it; docs/benchmarks.md gives the method."""
