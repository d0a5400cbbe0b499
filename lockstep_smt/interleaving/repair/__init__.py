"""The fewest orderings that remove every race."""
