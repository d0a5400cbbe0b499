from pathlib import Path


class Secret:
    """Declares a mounted secret; the owner gains has_<name> when it is there."""

    def __set_name__(self, owner, name):
        self.path = Path(__file__).parent / "secrets" / name
        if self.path.is_file():
            setattr(owner, "has_" + name, True)

    def __get__(self, instance, owner):
        return self.path.read_text()


class Credentials:
    has_search_token = False
    search_token = Secret()
