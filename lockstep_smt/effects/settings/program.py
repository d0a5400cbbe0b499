"""The scopes of a project, their variables and attributes, and which of them may run outside the graph."""

import ast
import builtins
from collections.abc import Hashable

from lockstep_smt.effects.settings import safe_calls
from lockstep_smt.effects.settings.heap import (
    FIXED,
    LOCATED,
    NOTHING,
    OPAQUE,
    VARIES,
    Bound,
    Heap,
    Holder,
    Instance,
    Library,
    Mark,
    Scope,
    Slot,
    Thing,
    Value,
    containers,
    functions,
    union,
)
from lockstep_smt.effects.settings.modules import Modules
from lockstep_smt.effects.settings.syntax import names_in
from lockstep_smt.notation.source import name_of, syntax_tree

_OF_A_MODULE = {
    "__name__": FIXED,
    "__doc__": FIXED,
    "__package__": FIXED,
    "__file__": FIXED | LOCATED,
    "__debug__": VARIES,
}


class Program(Heap):
    """`running` has the scopes that may run. `handed` is what frameworks were given, and `partials` has what was bound
    to each function.
    """

    modules: Modules

    def __init__(self) -> None:
        super().__init__()
        self.files: dict[str, Scope] = {}
        self.scopes: dict[ast.AST, Scope] = {}
        self.methods: dict[str, list[Scope]] = {}
        self.running: dict[Scope, None] = {}
        self.handed: set[Thing] = set()
        self.partials: dict[Scope, Value] = {}
        # Why code that may change a value was not read, with its file and line.
        self.unread: dict[tuple[str, str, int], None] = {}
        # The globals that a loop binds.
        self.looped: set[tuple[Scope, str]] = set()
        # The scopes in which something had no value. Once all else has settled, it is taken to vary.
        self.gaps: dict[Scope, None] = {}
        self.is_closing = False

    def module(self, file: str) -> Scope:
        if file not in self.files:
            self.files[file] = self.run(Scope(syntax_tree(file), file, None))
        return self.files[file]

    def scope(self, node: ast.AST, parent: Scope) -> Scope:
        if node not in self.scopes:
            self.scopes[node] = scope = Scope(node, parent.file, parent)
            if parent.is_class and scope.is_function:
                self.methods.setdefault(scope.name, []).append(scope)
        return self.scopes[node]

    def run(self, scope: Scope, control: Value = NOTHING) -> Scope:
        self.put(scope, Slot.CALLER, control)
        if scope not in self.running:
            self.running[scope] = self.pending[scope] = None
        return scope

    def imported(self, path: str) -> Value:
        if path in self.modules.files:
            return Value([self.module(self.modules.files[path])])
        return Value([Library(path)]) if self.modules.is_package(path) else safe_calls.named(path)

    def owner(self, scope: Scope, name: str) -> Scope:
        """The scope whose variable a name is."""
        each = scope
        while each.parent is not None:
            names = names_in(each.node)
            if name in names.bound and name not in names.shared and (each is scope or each.is_function):
                break
            each = each.parent
        return each

    def variable(self, scope: Scope, name: str) -> Value:
        owner = self.owner(scope, name)
        value = self.get(owner, name) | self.get(owner, Slot.ANY)
        if owner.is_class and owner.parent is not None:
            # In `x = x`, a class's body reads the outer variable.
            return value | self.variable(owner.parent, name)
        if name in _OF_A_MODULE:
            return _OF_A_MODULE[name]
        is_builtin = owner.parent is None and hasattr(builtins, name) and name not in names_in(owner.node).bound
        return value | safe_calls.named(f"builtins.{name}") if is_builtin else value

    def attribute(self, value: Value, name: str) -> Value:
        if name == "__dict__":
            return value | VARIES
        found = [FIXED] if value and name in ("__name__", "__doc__") else []
        for each in value:
            if isinstance(each, Library):
                found.append(self.imported(f"{each.path}.{name}"))
            elif isinstance(each, Instance) or (isinstance(each, Scope) and each.is_class):
                found.append(self._member(each, name))
            elif isinstance(each, Scope) and each.parent is None:
                found += [self.get(each, name), self.get(each, Slot.ANY), self._submodule(each, name)]
            elif type(each) is Holder:
                found += [self.get(each, name), self.get(each, Slot.KEYS) & VARIES]
                if self.is_closing and not (
                    name in each.fields or name in safe_calls.PLAIN_ATTRIBUTES or value & OPAQUE
                ):
                    # What a library keeps inside it, such as a ChainMap's `maps`, is taken for the container itself.
                    found.append(VARIES | {each})
            elif name in safe_calls.PLAIN_ATTRIBUTES and each is not Mark.VARIES:
                found.append(FIXED | (value & LOCATED))
            elif each in (Mark.VARIES, Mark.OPAQUE):
                found.append(VARIES)
        return union(found)

    def _submodule(self, package: Scope, name: str) -> Value:
        paths = (f"{own}.{name}" for own, file in self.modules.files.items() if file == package.file)
        return union(self.imported(path) for path in paths if path in self.modules.files)

    def _member(self, holder: Instance | Scope, name: str) -> Value:
        cls = holder.cls if isinstance(holder, Instance) else holder
        found = [self.get(holder, name), self.get(holder, Slot.ANY), self.inherited(holder, self.ancestors(cls), name)]
        if name in ("name", "value") and any(base.startswith("enum.") for base in self.library_bases(cls)):
            found.append(FIXED)
        return union(found)

    def inherited(self, receiver: Holder, classes: list[Scope], name: str) -> Value:
        """A method is bound to the receiver, and a property is run."""
        owners = [each for each in classes if name in names_in(each.node).bound]
        held = union(self.get(each, key) for each in classes for key in (name, Slot.ANY) if each not in owners[1:])
        return held.difference(functions(held)) | union(self._bound(each, receiver) for each in functions(held))

    def _bound(self, function: Scope, receiver: Holder) -> Value:
        decorators = {name_of(each) for each in getattr(function.node, "decorator_list", ())}
        if "classmethod" in decorators and isinstance(receiver, Instance):
            receiver = receiver.cls
        elif "staticmethod" in decorators or (isinstance(receiver, Scope) and "classmethod" not in decorators):
            return Value([function])
        self.put(function, first_parameter(function), Value([receiver]))
        if decorators & {"property", "cached_property"}:
            result = self.get(self.run(function), Slot.RESULT)
            self.put(receiver, function.name, result if "cached_property" in decorators else NOTHING)
            return result
        return Value([Bound(function, 1)])

    def store(self, target: Value, key: Hashable, value: Value) -> None:
        for holder in (each for each in target if isinstance(each, Holder)):
            self.put(holder, key, value)

    def merge(self, target: Value, source: Value) -> None:
        for holder in containers(source):
            self.get(holder, Slot.ALL)
            for key in list(holder.fields):
                self.store(target, key, self.get(holder, key))
        self.store(target, Slot.KEYS, self.shape(source))

    def assign(self, target: Value, key: Hashable, value: Value, control: Value) -> None:
        """A store that the surroundings may skip, which may be all that adds the key."""
        for holder in (each for each in target if isinstance(each, Holder)):
            decided = self.control_over(holder, control)
            literals = (getattr(each, "value", None) for each in getattr(holder.site, "keys", ()))
            self.put(holder, Slot.KEYS, decided if decided and key not in literals else NOTHING)
            self.put(holder, key, value | decided)


def parameters(function: Scope) -> list[str]:
    arguments: ast.arguments = function.node.args  # type: ignore[attr-defined]
    return [each.arg for each in (*arguments.posonlyargs, *arguments.args)]


def first_parameter(function: Scope) -> str:
    return next(iter(parameters(function)), "")
