"""Spec files: load them as graphs, write graphs as specs, and add orderings to them."""

from lockstep_smt.edit.spec_orderings import repaired_spec
from lockstep_smt.load.spec.export import spec_of
from lockstep_smt.load.spec.loading import SpecFile, load_spec, read_spec
from lockstep_smt.load.spec.schema import AgentSpec, ChannelSpec, NodeSpec, Spec, spec_schema

__all__ = [
    "AgentSpec",
    "ChannelSpec",
    "NodeSpec",
    "Spec",
    "SpecFile",
    "load_spec",
    "read_spec",
    "repaired_spec",
    "spec_of",
    "spec_schema",
]
