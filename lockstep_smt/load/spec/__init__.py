"""Spec files: load them as graphs, and write graphs as specs."""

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
    "spec_of",
    "spec_schema",
]
