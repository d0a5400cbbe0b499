"""Find the fewest orderings that make a graph confluent."""
