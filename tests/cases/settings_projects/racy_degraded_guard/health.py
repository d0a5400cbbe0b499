class Component:
    """Start-up guard: a component that fails to load is marked, not fatal."""

    def __init__(self, name):
        self.name = name
        self.healthy = True

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        if kind is not None:
            self.healthy = False
        return True
