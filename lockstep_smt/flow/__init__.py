"""Who runs when: orders, loops, routes and triggers, worked out from a graph."""
