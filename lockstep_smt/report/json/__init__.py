"""The JSON documents, and their schema."""
