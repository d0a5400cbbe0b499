"""Keep the environment's values out of every output."""
