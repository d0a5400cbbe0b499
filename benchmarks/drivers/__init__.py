"""Scripts that run in the tools' own environments, so they import nothing from this repository."""
