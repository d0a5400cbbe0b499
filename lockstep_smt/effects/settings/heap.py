"""The values of the points-to analysis, and the places that hold them."""

import ast
import enum
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from lockstep_smt.notation.source import first_line

_OPERATORS = frozenset(
    f"__{name}__"
    for name in ("bool", "contains", "eq", "format", "fspath", "get", "getitem", "int", "iter", "len", "str")
)


class Mark(enum.Enum):
    FIXED = "plain data that the source fixes"
    VARIES = "anything that depends on the surroundings"
    FILLED = "what varies, but is stored only by a getter that finds the place empty"
    SEEN = "what such a getter stores, where other code reads it too"
    SHARED = "an object that the surroundings decide whether it is new, or one that exists already"
    LOCATED = "a path that starts from where the program lies or runs, or what is worked out from one"
    OPAQUE = "a library's object, which is there in any surroundings, though what it holds varies"

    # Enum's own is written in Python, and values are sets of these.
    __hash__ = object.__hash__


class Slot(enum.Enum):
    ANY = "what is stored under a key that is not known"
    KEYS = "a container's keys; if they vary, so may its length"
    RESULT = "what a function returns"
    CALLER = "whether the surroundings decide if a function is called"
    BASES = "a class's bases"
    ALL = "stands for every key, among a holder's readers"

    __hash__ = object.__hash__


class Holder:
    """All the containers that one `site` makes, or the base of anything else with fields."""

    def __init__(self, site: Hashable = None, maker: "Scope | None" = None) -> None:
        self.site, self.maker = site, maker
        self.fields: dict[Hashable, Value] = {}
        self.readers: dict[Hashable, dict[Scope, None]] = defaultdict(dict)


class Instance(Holder):
    """All the objects of one class."""

    def __init__(self, cls: "Scope") -> None:
        super().__init__()
        self.cls = cls


class Scope(Holder):
    """A module, a class or a function, with its variables."""

    def __init__(self, node: ast.AST, file: str, parent: "Scope | None") -> None:
        super().__init__()
        self.node, self.file, self.parent = node, file, parent
        self.module: Scope = parent.module if parent else self
        self.name: str = getattr(node, "name", "")
        self.line = first_line(node)
        self.is_class = isinstance(node, ast.ClassDef)
        self.is_function = parent is not None and not self.is_class
        self.instance = Instance(self)


class Bound(NamedTuple):
    """A function whose first few arguments are given."""

    function: Scope
    given: int


class Library(NamedTuple):
    path: str


class Global(NamedTuple):
    """Beside a value, it says that the surroundings chose that value from this variable."""

    file: str
    name: str


Thing = Mark | Holder | Bound | Library | Global
Value = frozenset[Thing]
NOTHING: Value = frozenset()
FIXED, VARIES, OPAQUE, LOCATED = (Value([each]) for each in (Mark.FIXED, Mark.VARIES, Mark.OPAQUE, Mark.LOCATED))


def union(values: Iterable[Value]) -> Value:
    return NOTHING.union(*values)


def containers(value: Iterable[Thing]) -> list[Holder]:
    return [each for each in value if type(each) is Holder]


def functions(value: Value) -> list[Scope]:
    found = (each.function if isinstance(each, Bound) else each for each in value)
    return [each for each in found if isinstance(each, Scope) and each.is_function]


class Heap:
    """A scope is `pending` again whenever a place that it has read grows."""

    def __init__(self) -> None:
        self.pending: dict[Scope, None] = {}
        self.reader: Scope | None = None
        self.work = 0
        self._made: dict[Hashable, Holder] = {}

    def container(self, site: Hashable) -> Holder:
        return self._made.get(site) or self._made.setdefault(site, Holder(site, self.reader))

    def get(self, holder: Holder, key: Hashable) -> Value:
        held = holder.fields.get(key, NOTHING)
        if self.reader is None:
            return held
        holder.readers[key][self.reader] = None
        self.work += 1 + len(held)
        return held | VARIES if Mark.FILLED in held else held

    def put(self, holder: Holder, key: Hashable, value: Value) -> None:
        if not value <= (held := holder.fields.get(key, NOTHING)):
            holder.fields[key] = held | value
            self.pending |= holder.readers.get(key, {}) | holder.readers.get(Slot.ALL, {})

    def values(self, holder: Holder, named: bool = True) -> Value:
        self.get(holder, Slot.ALL)
        keys = (key for key in list(holder.fields) if key is Slot.ANY or not isinstance(key, Slot))
        return union(self.get(holder, key) for key in keys if named or not isinstance(key, str))

    def item(self, value: Value, key: Hashable) -> Value:
        found = [self.shape(value), value & LOCATED, FIXED if value else NOTHING]
        for holder in containers(value):
            found += [self.values(holder)] if key is Slot.ANY else [self.get(holder, key), self.get(holder, Slot.ANY)]
        return union(found)

    def keys(self, value: Value) -> Value:
        return union(self.get(holder, Slot.KEYS) for holder in containers(value))

    def elements(self, value: Value) -> Value:
        """What a loop over it gets, be it a dict or a list."""
        others = (each for each in containers(value) if not isinstance(each.site, ast.Dict | ast.DictComp))
        return (
            self.keys(value)
            | union(map(self.values, others))
            | (value & LOCATED)
            | self.shape(value)
            | (FIXED if value else NOTHING)
        )

    def shape(self, value: Value) -> Value:
        """VARIES if its length or its keys may."""
        is_fixed = value.isdisjoint(VARIES | OPAQUE) and Mark.VARIES not in self.keys(value)
        return NOTHING if is_fixed and not self.has_operators(value) else VARIES

    def has_operators(self, value: Value) -> bool:
        """Whether code of the project's may decide what indexing, testing or printing it gives."""
        bases = (base for each in value if type(each) is Instance for base in self.ancestors(each.cls))
        return any(not _OPERATORS.isdisjoint(base.fields) for base in bases)

    def variation(self, value: Value, named: bool = False) -> Value:
        """VARIES if it does, or anything in its containers. What is under a name counts only if `named`."""
        seen, pending = set[Holder](), [value]
        for each in pending:
            if Mark.VARIES in each or self.has_operators(each):
                return VARIES
            for holder in containers(each):
                if holder not in seen:
                    seen.add(holder)
                    pending += (self.get(holder, Slot.KEYS), self.values(holder, named))
        return NOTHING

    def computed(self, *operands: Value) -> Value:
        """Plain data that is worked out from these."""
        whole = union(operands)
        return VARIES if Mark.OPAQUE in whole else (self.variation(whole, named=True) or FIXED) | (whole & LOCATED)

    def control_over(self, holder: Holder, control: Value) -> Value:
        """What decides a change that the running scope makes. Its callers have no say in what it has made itself."""
        return (
            control
            if self.reader is None or self.reader is holder.maker
            else control | self.get(self.reader, Slot.CALLER)
        )

    def ancestors(self, cls: Scope) -> list[Scope]:
        found = [cls]
        for each in found:
            found += [base for base in self.get(each, Slot.BASES) if isinstance(base, Scope) and base not in found]
        return found

    def library_bases(self, cls: Scope) -> list[str]:
        bases = union(self.get(each, Slot.BASES) for each in self.ancestors(cls))
        return [each.path for each in bases if isinstance(each, Library)]


def callables(value: Value) -> list[Bound | Scope]:
    return [each for each in value if isinstance(each, Bound) or (isinstance(each, Scope) and each.is_function)]
