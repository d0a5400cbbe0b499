import os


class Configurable:
    """Upper-case class attributes may be overridden as <PREFIX>_<NAME>."""

    def __init_subclass__(cls, prefix="", **kwargs):
        super().__init_subclass__(**kwargs)
        for name in [n for n in vars(cls) if n.isupper()]:
            raw = os.environ.get(f"{prefix}_{name}")
            if raw is not None:
                setattr(cls, name, raw.lower() in ("1", "true"))
