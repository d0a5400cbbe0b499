"""Read a LangGraph graph's wiring."""
