"""The semantics in which agents run one at a time, in any order that their dependencies allow."""
