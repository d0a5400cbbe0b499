"""The `stateful` rows: objects whose methods read and change only themselves, or a database's files."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import terms
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import BOTTOM, NONE, Ref, Value, reference
from lockstep_smt.effects.domain.world import FILES
from lockstep_smt.effects.library.rows import PURE, handle, is_constructor, looked_at, state_of
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.conditions import is_container
from lockstep_smt.effects.python.lookups import held_under
from lockstep_smt.effects.python.reading import inspect, read
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_ON_DISK, _OPENING = "on disk", ("load_local", "read_index", "get_collection")
_ATTACHED, _ONE_DATABASE = (
    "attached",
    re.compile(r"(?i)\s*(select|insert|update|delete|replace|with|create|drop|alter)\s"),
)
# These give only new data, or numbers and text.
_DATABASES = "sqlite|chroma|qdrant"
_COPYING = re.compile(rf"(?i){_DATABASES}|^_?(io|random|faiss|threading)\.|itertools.count|bytearray|range_|Event")
_LISTING = re.compile("search|mget|invoke|get_by_ids|get_relevant")


def _is_on_disk(vm: Machine, path: str, receiver: Value | None, args: Args) -> bool:
    """Whether it is a vector store that another object may have open too."""
    if (
        path.endswith(("_local", "PersistentClient", "write_index", "read_index"))
        or "persist_directory" in args.keywords
    ):
        return True
    return any(_ON_DISK in vm.open(ref.obj)[1].fields for ref in (state_of(receiver).refs if receiver else ()))


def _start_of(query: Hashable) -> str:
    """As much of a statement's beginning as is known."""
    return query if isinstance(query, str) else next(iter(getattr(query, "parts", ())), None) or ""


def _attached_files(vm: Machine, database: Value, method: str, query: Hashable) -> int:
    """Once a statement may have named a file, even a database in memory reads and writes files."""
    start = _start_of(query)
    whole = isinstance(query, str) and not re.search("attach|vacuum", query, re.IGNORECASE)
    if method.startswith("execute") and not (whole or (method != "executescript" and _ONE_DATABASE.match(start))):
        for ref in database.refs:
            vm.world.put(ref.obj, Cell({_ATTACHED: NONE}))
    if not any(_ATTACHED in vm.open(ref.obj)[1].fields for ref in database.refs):
        return 0
    files, doubt = vm.world.kept(FILES), "a statement may attach a file to the database"
    changes.change(vm, reference(files), "changes", doubt=doubt)
    return read(vm, Ref(files), ANY_KEY, "value", doubt=doubt)


def _still_to_come(vm: Machine, iterator: Obj) -> Value:
    """A loaded iterator gives the items of the containers behind it, as they are by then."""
    behind = [iterator]
    for obj in behind:
        behind += [part for _, part in vm.world.parts(obj) if hasattr(obj.cls, "__next__") and part not in behind]
    containers = [obj for obj in behind if is_container(obj)]
    items = [reference(part) for obj in containers for _, part in vm.world.parts(obj)]
    return vm.join(*items, vm.answer(deps=inspect(vm, *map(reference, containers), mode="kept").deps, path=PURE))


def _loaded_contents(vm: Machine, holder: Obj, path: str) -> Value:
    """What it held at loading, which every caller is given as it is. A search puts that in a new list."""
    if holder.real is None or _COPYING.search(path):
        return BOTTOM
    if hasattr(holder.cls, "__next__"):
        return _still_to_come(vm, holder)
    contents = vm.world.given((holder, "contents"), types.ANY, None, f"an item of {holder.name}", PURE)
    if not _LISTING.search(path.rpartition(".")[2]):
        return contents
    return vm.new(list, Cell(rest=contents, shuffled=True, repeats=True))


def stateful(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    values, seen = looked_at(vm, args)
    in_a_file = path.lstrip("_").startswith("sqlite3") and not (
        receiver is None and values and values[0].constant == ":memory:"
    )
    on_disk = _is_on_disk(vm, path, receiver, args)
    if on_disk:
        kept, name = reference(vm.world.kept(FILES), seen.deps), path.rpartition(".")[2]
        if not (vm.table.only_reads(path) or is_constructor(path) or name in _OPENING):
            changes.change(vm, kept, "changes", doubt=f"`{path}` writes files of its own")
        seen = seen._replace(deps=seen.deps | read(vm, kept.refs[0], ANY_KEY, "value", doubt=f"`{path}` reads files"))
    if receiver is None:
        made = handle(vm, path, seen.deps)
        marks: dict[Hashable, Value] = {"in a file": NONE} if in_a_file else {_ON_DISK: NONE} if on_disk else {}
        vm.escape(*values)
        vm.world.put(made.refs[0].obj, Cell(marks, rest=vm.published(vm.join(*values))))
        return made
    state, added, deps = state_of(receiver), vm.join(*values), seen.deps | receiver.deps
    name, first = path.rpartition(".")[2], values[0].only if values else None
    query = None if first is None else terms.key_of(first)
    text = _start_of(query) if name == "execute" else ""
    reads_only = vm.table.only_reads(path) or (
        in_a_file
        and (
            text.lstrip().lower().startswith("select")
            or (
                name in ("cursor", "fetchone", "fetchall", "fetchmany", "__iter__", "close")
                and all(ref.obj.kind == "named" for ref in receiver.refs)
            )
        )
    )
    if in_a_file:
        deps |= _attached_files(vm, state, name, query)
    if in_a_file and any(ref.obj.kind == "live" or "in a file" in vm.open(ref.obj)[1].fields for ref in state.refs):
        state = vm.join(state, reference(vm.world.kept(FILES)))
    if re.match(r"\s*insert\s+into(?!.*conflict)", text, re.IGNORECASE | re.DOTALL) and vm.strand is None:
        vm.note("effect", ("calls", name))
    if not reads_only:
        changes.change(
            vm,
            state.on(deps),
            "changes",
            lambda _, cell: cell._replace(rest=vm.join(cell.rest, added), shape=cell.shape | deps),
            (added,),
        )
    for ref in state.refs:
        deps |= read(vm, ref, ANY_KEY, "value") | vm.open(ref.obj)[1].shape
    vm.may_raise(deps)
    stored = (
        held_under(vm, *vm.open(ref.obj), ANY_KEY)
        for ref in state_of(receiver).refs
        if (ref.obj.kind != "live" or vm.open(ref.obj)[1].rest.options) and not re.search(_DATABASES, path, re.I)
    )
    if name in (
        "cursor",
        "execute",
        "as_retriever",
        "get_collection",
        "get_or_create_collection",
        "create_collection",
        "__enter__",
    ):
        return handle(vm, path, deps, parent=state_of(receiver).refs[0].obj)
    held = (*stored, *(_loaded_contents(vm, ref.obj, path) for ref in state_of(receiver).refs))
    found = vm.join(vm.answer(path=PURE), *(value.where(lambda atom: type(atom) is Ref) for value in held))
    if path.startswith("networkx"):
        # A graph keeps what it is given in dicts of its own.
        view = vm.new(None)
        vm.state.heap[view.refs[0].obj] = Cell(rest=(found := vm.join(found, view)), shuffled=True, repeats=True)
    return found.on(deps)
