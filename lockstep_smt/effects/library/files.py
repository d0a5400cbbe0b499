"""Local files: one shared mapping from paths. Paths are compared as absolute ones, by their known pieces."""

from __future__ import annotations

import os
import pathlib
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import terms
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import ChangeKind
from lockstep_smt.effects.domain.names import Term
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import (
    NONE,
    Atom,
    Const,
    Opaque,
    Ref,
    Value,
    constant,
    opaque,
    reference,
    value_of,
)
from lockstep_smt.effects.domain.world import FILES, FOLDERS, LOGS
from lockstep_smt.effects.library import rows, text
from lockstep_smt.effects.library.rules import Rule, needed, rule
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.python import changes, operators
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.fallback import doubting
from lockstep_smt.effects.python.lookups import field
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import Seen, inspect, read
from lockstep_smt.model import types
from lockstep_smt.model.keys import Key

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_PATH, _FILE = "pathlib.Path", f"{__name__}.File"
_READING_AT_ONCE = ("pandas.read_csv", "pandas.read_excel", "pandas.read_json", "pandas.read_table", "numpy.load")
_MADE_FOLDERS = ("made folders",)


class File:
    """An open file, or a reader or writer of CSV on one."""


def _as_text(vm: Machine, path: Value) -> Value:
    return operators.formatted(vm, [path])


def _as_path(vm: Machine, spelling: Value) -> Value:
    def change(atom: Atom) -> Opaque:
        term = terms.term_of_atom(vm.names, atom) if type(atom) in (Const, Opaque) else None
        return Opaque(pathlib.Path, term and vm.names.term("path", term) if terms.exact(term) else term)

    return vm.mapped(spelling, change)


def _joined(vm: Machine, parts: list[Value]) -> Value:
    """A part that may be absolute replaces those before it, so they are kept only as some text."""
    pieces = [piece for part in parts for piece in (constant("/"), part)][1:]
    for place in range(len(pieces) - 1, 0, -2):
        keys = [terms.key_of(atom) for atom in _as_text(vm, pieces[place]).atoms]
        starts = [
            key if isinstance(key, str) else key.parts[0] if isinstance(key, Key) and key.parts else "" for key in keys
        ]
        if any(str(start).startswith("/") for start in starts):
            return opaque(str, inspect(vm, *parts).deps)
    return operators.formatted(vm, pieces)


def joined_path(vm: Machine, left: Value, right: Value) -> Value:
    return _as_path(vm, _joined(vm, [left, right]))


rule("pathlib.{Path,PurePath,PosixPath}", f"{_PATH}.joinpath")(
    lambda vm, args: _as_path(vm, _joined(vm, list(args.positional) or [constant(".")]))
)
rule("posixpath.join")(lambda vm, args: _joined(vm, list(args.positional)))
rule(f"{_PATH}.{{resolve,absolute}}")(lambda vm, args: args.positional[0])
rule(f"{_PATH}.as_posix", "posixpath.{abspath,realpath}", "posix.fspath")(
    lambda vm, args: (
        _as_text(vm, needed(args, 0))
        if args.positional[0].of_classes(pathlib.Path)
        else operators.computed(vm, "path.absolute", str, *args.values())
    )
)
rule(f"{_PATH}.{{cwd,home}}")(lambda vm, args: opaque(pathlib.Path))
rule(f"{_PATH}.{{with_suffix,with_name,with_stem,relative_to,expanduser}}")(
    lambda vm, args: opaque(pathlib.Path, inspect(vm, *args.values()).deps)
)
rule("posixpath.expanduser")(lambda vm, args: opaque(str, needed(args, 0).deps))


def path_attribute(vm: Machine, path: Value, name: str) -> Value:
    if name == "parent":
        spelling = _as_text(vm, path).constant
        return (
            _as_path(vm, constant(os.path.dirname(spelling) or ".", path.deps))
            if type(spelling) is str
            else opaque(pathlib.Path, path.deps)
        )
    type_ = {
        "parents": types.ListOf(types.Foreign("Path", pathlib.Path)),
        "parts": types.ListOf(types.STR),
        "suffixes": types.ListOf(types.STR),
    }
    return operators.computed(vm, f"path.{name}", type_.get(name, str), path)


def _absolute(key: Hashable) -> Hashable:
    if isinstance(key, str):
        return os.path.realpath(key)
    if not isinstance(key, Key) or not key.parts:
        return ANY_KEY
    first, *_, last = key.parts if len(key.parts) > 1 else (*key.parts, None)
    if any(".." in (part or "") for part in key.parts):
        first, last = None, None if (last or "").endswith("..") else last
    folder, slash, name = (first or "").rpartition("/")
    start = first and os.path.join(os.path.realpath(folder + slash), name)
    # Only the file's own name is sure to be spelt as it is at the end of the real path.
    end = last and ("/" if "/" in last else "") + last.rpartition("/")[2]
    return Key((*([start] if start else []), None, *([end] if end else []))) if start or end else ANY_KEY


def _places(vm: Machine, path: Value) -> list[tuple[Hashable, Term | None, int]]:
    spelling = _as_text(vm, path)
    return [
        (_absolute(terms.key_of(atom)), terms.term_of_atom(vm.names, atom), guard) for atom, guard in spelling.options
    ]


def reading(vm: Machine, path: Value, facet: str = "value", holder: str = FILES) -> int:
    deps = inspect(vm, path).deps
    for key, term, _ in _places(vm, path):
        deps |= read(vm, Ref(vm.world.kept(holder)), key, facet, term)
        if holder == FILES and key == ANY_KEY:
            # That rules out a proof, but shows no race.
            vm.log.risks |= read(vm, Ref(vm.world.kept(LOGS)), key, facet, doubt="the file that is read may be a log")
        elif holder == FILES:
            deps |= read(vm, Ref(vm.world.kept(LOGS)), key, facet, term)
    return deps


def writing(vm: Machine, path: Value, kind: ChangeKind, *contents: Value, holder: str = FILES) -> None:
    deps = inspect(vm, path, *contents).deps
    shown = tuple(operators.formatted(vm, [each]) for each in contents[:1])
    for key, term, guard in _places(vm, path):
        changes.change(
            vm, reference(vm.world.kept(holder), deps), kind, stored=shown, key=key, key_term=term, guard=guard
        )
    if holder == FILES and _MADE_FOLDERS not in vm.state.facts:
        vm.may_fail(read(vm, Ref(vm.world.kept(FOLDERS)), ANY_KEY, "has"))


def _contents(vm: Machine, path: Value, type_: types.Type = types.STR) -> Value:
    vm.may_fail(reading(vm, path, "has"))
    return vm.answer(type_, reading(vm, path), path=rows.PURE)


def _read_on(vm: Machine, file: Value, type_: types.Type) -> Value:
    """Tasks that share an open file share its position."""
    contents = _contents(vm, field(vm, file, "name"), type_)
    for ref in (ref for ref in file.refs if vm.resolve(ref.obj).age == "shared"):
        changes.change(vm, value_of(ref), "changes", key="position")
        contents = contents.on(read(vm, ref, "position", "value"))
    return contents


def loads(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    """A reader may open its file only when a method is called, so each call may read any file."""
    if path == "numpy.load" and args.get(1, "mmap_mode"):
        raise NotUnderstood("an array that is mapped to a file writes that file")
    _, seen = rows.looked_at(vm, args.after(receiver) if receiver else args)
    named = args.get(0) if path in _READING_AT_ONCE else None
    vm.may_fail(deps := seen.deps | reading(vm, named if named is not None and not named.refs else opaque(str)))
    return rows.handle(vm, path, deps) if rows.is_constructor(path) else vm.answer(deps=deps, path=rows.PURE)


@rule("io.open", "_io.open", "codecs.open", "aiofiles.{open,threadpool.open}", f"{_PATH}.open")
def _open(vm: Machine, args: Args) -> Value:
    path, mode = needed(args, 0, "file"), args.get(1, "mode") or constant("r")
    modes = {atom[0] if type(atom) is Const else "w+" for atom in mode.atoms}
    if any(set(str(each)) & set("wx") for each in modes):
        writing(vm, path, "sets", constant(""))
    if any(set(str(each)) & set("rx") for each in modes):
        vm.may_fail(reading(vm, path, "has"))
    return vm.new(File, Cell({"name": path}))


rule(f"{_PATH}.read_text")(lambda vm, args: _contents(vm, args.positional[0]))
rule(f"{_PATH}.read_bytes")(lambda vm, args: _contents(vm, args.positional[0], types.Foreign("bytes", bytes)))
rule(f"{_FILE}.{{read,readline}}")(lambda vm, args: _read_on(vm, args.positional[0], types.STR))
rule(f"{_FILE}.readlines")(lambda vm, args: _read_on(vm, args.positional[0], types.ListOf(types.STR)))
rule(f"{_FILE}.{{__iter__,__next__,seek}}")(lambda vm, args: _read_on(vm, args.positional[0], types.ANY))
rule(f"{_FILE}.{{close,flush,__exit__,__aexit__}}")(lambda vm, args: NONE)
rule(f"{_FILE}.{{__enter__,__aenter__}}")(lambda vm, args: args.positional[0])


@rule("_csv.{reader,writer}", "csv.{DictReader,DictWriter}")
def _csv(vm: Machine, args: Args) -> Value:
    if not all(ref.obj.cls is File for ref in needed(args, 0).refs):
        raise NotUnderstood("CSV is understood only on a file")
    return args.positional[0].on(inspect(vm, *args.values()[1:]).deps)


@rule(f"{_PATH}.{{write_text,write_bytes,touch}}")
def _write_whole(vm: Machine, args: Args) -> Value:
    writing(vm, args.positional[0], "sets", *args.values()[1:2])
    return opaque(int)


@rule(f"{_FILE}.{{write,writelines,writerow,writerows,writeheader,truncate}}")
def _write(vm: Machine, args: Args) -> Value:
    values, _ = rows.looked_at(vm, args.dropping(1))
    writing(vm, field(vm, args.positional[0], "name"), "appends", *values)
    return opaque(int)


@rule("json.dump", flexible=True)
def _dump(vm: Machine, args: Args) -> Value:
    shown = text.dumps(vm, args.dropping(2, "obj", "fp").after(needed(args, 0, "obj")))
    vm.call_method(needed(args, 1, "fp"), "write", given(shown))
    return NONE


@rule("yaml.safe_load")
def _load_yaml(vm: Machine, args: Args) -> Value:
    """An anchor puts one object in several places, so one stands for them all."""
    return rows.holding(vm, [], Seen(_load(vm, args).deps, 0, False, [], []))


@rule("json.load", "tomllib.load")
def _load(vm: Machine, args: Args) -> Value:
    source = needed(args, 0)
    files = source.where(lambda atom: type(atom) is Ref and atom.obj.cls is not None)
    vm.may_fail(deps := inspect(vm, source, *([vm.call_method(files, "read", Args())] if files.options else [])).deps)
    return vm.answer(deps=deps, path=rows.PURE)


@rule(f"{_PATH}.{{exists,is_file,is_dir}}", "genericpath.{exists,isfile,isdir}")
def _exists(vm: Machine, args: Args) -> Value:
    return vm.unknown_truth(reading(vm, needed(args, 0), "has") | reading(vm, args.positional[0], "has", FOLDERS))


rule(f"{_PATH}.stat", "posix.stat", "genericpath.{getsize,getmtime}")(
    lambda vm, args: _contents(vm, needed(args, 0), types.ANY)
)


def _folders_above(vm: Machine, path: Value) -> list[Value]:
    """Those that its known start names, which may be made with it."""
    starts = (key if isinstance(key, str) else f"{key.parts[0]}_" for key in _keys_with_a_start(vm, path))
    above = {folder: None for start in starts for folder in pathlib.Path(start).parents}
    return [constant(str(folder), path.deps) for folder in above if not pathlib.Path.cwd().is_relative_to(folder)]


def _keys_with_a_start(vm: Machine, path: Value) -> Iterator[str | Key]:
    keys = (key for key, _, _ in _places(vm, path))
    return (key for key in keys if isinstance(key, str) or (isinstance(key, Key) and key.parts and key.parts[0]))


@rule(f"{_PATH}.mkdir", "os.makedirs", "posix.mkdir")
def _make_folder(vm: Machine, args: Args) -> Value:
    if args.keywords.get("exist_ok", NONE).constant is not True:
        vm.may_fail(reading(vm, needed(args, 0), "has", FOLDERS))
    for folder in (args.positional[0], *_folders_above(vm, args.positional[0])):
        writing(vm, folder, "adds", constant(""), holder=FOLDERS)
    vm.state.facts |= {_MADE_FOLDERS}
    return NONE


@rule(f"{_PATH}.unlink", "posix.{remove,unlink}")
def _delete(vm: Machine, args: Args) -> Value:
    vm.may_fail(reading(vm, needed(args, 0), "has"))
    writing(vm, args.positional[0], "removes")
    return NONE


def _moving(keeps: bool) -> Rule:
    def move(vm: Machine, args: Args) -> Value:
        contents = _contents(vm, needed(args, 0, "src"))
        if not keeps:
            writing(vm, args.positional[0], "removes")
        writing(vm, needed(args, 1, "dst"), "sets", contents)
        with doubting(vm, "what is renamed may be a folder"):
            for folder in () if keeps else args.positional[:2]:
                writing(vm, operators.formatted(vm, [folder, constant("/"), opaque(str)]), "changes")
                writing(vm, folder, "changes", holder=FOLDERS)
        return args.positional[1]

    return move


rule("shutil.copyfile")(_moving(True))
rule("posix.{rename,replace}", f"{_PATH}.{{rename,replace}}")(_moving(False))


def _listing(cls: type) -> Rule:
    def entries(vm: Machine, args: Args) -> Value:
        """The order of a folder's entries may be that in which they were made."""
        deps, order = inspect(vm, *args.values()).deps, 0
        for holder in (FILES, FOLDERS):
            deps |= read(vm, Ref(vm.world.kept(holder)), ANY_KEY, "size")
            order |= read(vm, Ref(vm.world.kept(holder)), ANY_KEY, "order")
        return vm.new(list, Cell(rest=value_of(Opaque(cls), deps), shape=deps, order=order, role="distinct"))

    return entries


rule(f"{_PATH}.{{glob,rglob,iterdir}}")(_listing(pathlib.Path))
rule("posix.listdir", "glob.{glob,iglob}")(_listing(str))
