"""What libraries do: a table of what is safe, and rules for the calls that a row cannot describe."""
