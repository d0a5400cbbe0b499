"""Give a race concrete values, and run it both ways."""
