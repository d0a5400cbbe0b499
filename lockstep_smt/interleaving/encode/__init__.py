"""What could race, and runs as SMT terms."""
