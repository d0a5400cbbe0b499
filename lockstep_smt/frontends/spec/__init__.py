"""Spec files: load them as graphs, write graphs as specs, and add orderings to them."""

from lockstep_smt.frontends.spec.export import spec_of
from lockstep_smt.frontends.spec.loading import SpecFile, load_spec, read_spec
from lockstep_smt.frontends.spec.rewriting import repaired_spec
from lockstep_smt.frontends.spec.schema import AgentSpec, ChannelSpec, NodeSpec, Spec, spec_schema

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
