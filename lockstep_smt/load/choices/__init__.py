"""Find out whether a stand-in had a say in the graph that was built."""
