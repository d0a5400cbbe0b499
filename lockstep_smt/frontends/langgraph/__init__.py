"""Load LangGraph graphs and describe their wiring."""
