"""Run a LangGraph graph, with its real nodes, under a chosen schedule that repeats exactly."""
