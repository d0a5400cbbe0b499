"""Results as people and programs read them. Nothing here prints, and nothing here calls the solver."""
