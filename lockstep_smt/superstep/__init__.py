"""The semantics in which the tasks of a step read one snapshot, and their writes merge in any order."""
