"""Gates, provenance, retention and termination."""
