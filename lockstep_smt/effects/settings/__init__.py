"""Tell which loaded values are settings: those that may be others where the program really runs.

A value counts as a constant only if the source fixes it. A points-to analysis, blind to order and to callers, follows
all the code that is not the graph's own, and whatever that gets from a call that is not listed as safe varies.
"""
