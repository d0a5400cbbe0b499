"""A project's settings, and the findings that it accepts."""
