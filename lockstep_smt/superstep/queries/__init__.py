"""The further queries that let a second solver check a result."""
