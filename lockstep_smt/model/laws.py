"""What the reducer prover found. It is all text, so it can come back from another process."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from lockstep_smt.model.certificate import Obligation
from lockstep_smt.model.graph import Location

Status = Literal["proved", "refuted", "unknown", "not_applicable"]

STATEMENTS = {
    "order_independent": "f(f(s, a), b) == f(f(s, b), a)",
    "commutative": "f(a, b) == f(b, a)",
    "associative": "f(f(a, b), c) == f(a, f(b, c))",
    "idempotent": "f(f(s, a), a) == f(s, a)",
    "lossless": "f(s, a) drops nothing that is in s or a",
    "self_idempotent": "f(a, a) == a",
}
USUAL_LAWS = ("order_independent", "commutative", "associative", "idempotent", "lossless")
# They make a merge the join of a semilattice, as a state-based CRDT's must be.
JOIN_LAWS = ("commutative", "associative", "self_idempotent")
VARIABLES = {
    "order_independent": "sab",
    "commutative": "ab",
    "associative": "abc",
    "idempotent": "sa",
    "lossless": "sa",
    "self_idempotent": "a",
}


@dataclass(frozen=True)
class Law:
    """`witness` has the statement's arguments as Python expressions, and `sides` what its two sides gave.

    `holds_if` lists proved weakenings of a law. `proved_for` lists types for which an unknown law is proved.
    """

    status: Status
    witness: tuple[str, ...] = ()
    sides: tuple[str, ...] = ()
    holds_if: tuple[str, ...] = ()
    proved_for: tuple[str, ...] = ()
    reason: str | None = None
    location: Location | None = None
    help: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Misbehaviour:
    """A call that was run and showed the problem. `arguments` are Python expressions."""

    kind: Literal["raises", "mutates", "hangs", "varies"]
    message: str
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class Replacement:
    """A function of `lockstep_smt.reducers` that fits, and what using it changes."""

    name: str
    changes: str


@dataclass(frozen=True)
class ReducerReport:
    """`types` are those of the held value and the update, and `types_from` says where they came from."""

    name: str
    laws: Mapping[str, Law]
    types: tuple[str, str] = ("Any", "Any")
    types_from: str = "nothing"
    misbehaviours: tuple[Misbehaviour, ...] = ()
    replacement: Replacement | None = None
    location: Location | None = None
    obligations: tuple[Obligation, ...] = field(default=(), repr=False)
    # What the inputs were taken to satisfy.
    assumptions: tuple[str, ...] = ()
    # Only on request: how long it took, and what cvc5 said of its proofs' queries.
    seconds: float | None = None
    confirmation: str | None = None

    def exit_status(self, laws: Iterable[str] = ("order_independent",)) -> int:
        statuses = {self.laws[law].status for law in laws}
        if (self.confirmation or "").startswith("disagrees"):
            return 3
        return 1 if "refuted" in statuses else 3 if "unknown" in statuses else 0
