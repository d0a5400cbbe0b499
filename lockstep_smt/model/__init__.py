"""Plain data that every other layer shares: graphs, types, values and results."""
