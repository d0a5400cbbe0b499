"""Confluence under interleaving: agents run one at a time, in any order that the graph allows."""
