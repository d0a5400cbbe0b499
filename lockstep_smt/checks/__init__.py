"""What is asked of a graph besides confluence."""
