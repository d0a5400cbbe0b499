"""The ways in which a symbolic path can leave a statement early."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.values import Value


class Unsupported(Exception):
    """The code does something that has no model. Nothing is proved unless this path cannot happen."""


class Impure(Unsupported):
    """The code may depend on, or change, something other than its arguments."""


class DeadPath(Exception):
    """This path is infeasible, or has already been recorded as a failure."""


class Exit(Exception):
    """A jump. Exits of one `kind` can be merged into one path."""

    def __init__(self, kind: object, value: "Value | None" = None) -> None:
        self.kind, self.value = kind, value


class Raised(Exit):
    """The executed code raises; `kind` is the exception's class."""


RETURN, BREAK, CONTINUE = "return", "break", "continue"
