"""Name the graphs that a project's files build."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lockstep_smt.load.discovery.node_code import NodeCode
from lockstep_smt.load.discovery.roles import (
    builds_with_langgraph,
    given_to,
    is_a_program,
    is_a_task,
    is_finished,
    is_of_self,
    is_wired_by_its_users,
    leaves_a_builder,
    needs_arguments,
    only_a_step_of,
    only_makes_a_builder,
    open_builders,
    passed_as_they_are,
    runs_on_construction,
    word_for,
)
from lockstep_smt.load.discovery.scopes import MAIN, MENTIONS_A_MAKER, Scope, Source, last_name, root_of
from lockstep_smt.load.frameworks import LANGGRAPH
from lockstep_smt.load.repository.notebooks import SUFFIX, read_notebook
from lockstep_smt.support.errors import InputError


@dataclass(frozen=True)
class Candidate:
    """`lines` are where it is wired, by file. Code that uses it says its `word`, and it `mentions` the words of others.

    One that is `inner` is used by another, and is worth loading only if no other turns out to hold it.
    """

    file: Path
    name: str
    word: str
    lines: frozenset[tuple[Path, int]]
    mentions: frozenset[str]
    is_langgraph: bool = True
    inner: bool = False
    # The targets of the graphs whose nodes use it.
    under: frozenset[str] = frozenset()

    @property
    def target(self) -> str:
        return f"{self.file.as_posix()}:{self.name}"


def candidates_in(files: Sequence[Path]) -> tuple[list[Candidate], dict[Path, InputError]]:
    """And why each file that may build a graph could not be read."""
    project = _Project(files)
    return project.candidates(), project.problems


class _Project:
    def __init__(self, files: Sequence[Path]) -> None:
        self.problems: dict[Path, InputError] = {}
        self._contents = {file: content for file in files if (content := _content(file))}
        self._sources: dict[Path, Source] = {}
        self._read([file for file, content in self._contents.items() if MENTIONS_A_MAKER.search(content)], True)
        self._building = list(self._sources)
        # Another file may compile what these leave uncompiled, or give a factory its arguments.
        words = {word_for(scope) for _, scope in self._scopes() if scope.path and scope.makers}
        words |= {name for _, scope in self._scopes() if not scope.path for name in open_builders(scope)}
        pattern = re.compile(b"|".join(rb"\b%s\b" % re.escape(word.encode()) for word in sorted(words)) or b"$^")
        self._read([file for file, content in self._contents.items() if pattern.search(content)], False)

    def _read(self, files: Sequence[Path], report: bool) -> None:
        for file in (file for file in files if file not in self._sources and file not in self.problems):
            try:
                self._sources[file] = Source.read(file)
            except (InputError, SyntaxError, ValueError, RecursionError) as error:
                if report and re.search(
                    rb"(from|import) +(langgraph|crewai|google\.adk|autogen)", self._contents[file]
                ):
                    cause = f"{file}:{error.lineno}: SyntaxError: {error.msg}" if isinstance(error, SyntaxError) else ""
                    self.problems[file] = InputError(cause or str(error))

    def _scopes(self) -> Iterator[tuple[Path, Scope]]:
        return ((file, scope) for file, source in self._sources.items() for scope in source.scopes)

    def candidates(self) -> list[Candidate]:
        tasks = frozenset[str]().union(*(scope.tasks for _, scope in self._scopes()))
        factories = {
            scope: self._of_function(file, scope)
            for file, scope in self._scopes()
            if scope.path and scope.makers and not is_a_task(scope, tasks)
        }
        found = [each for file in self._building for each in self._of_module(file, factories)]
        found += [each for file in self._building for each in _classes(file, self._sources[file])]
        wrappers = [scope for scope in factories if scope.path[-1] == "__init__" and is_wired_by_its_users(scope)]
        wrappers += [scope for scope in factories if only_makes_a_builder(scope)]
        found += [each for scope, own in factories.items() if scope not in wrappers for each in own]
        found += self._finishing(found, factories, tasks)
        ranked = _ranked(list({each.target: each for each in found}.values()), self._sources)
        return list(self._placed(ranked)) if len(ranked) > 1 else ranked

    def _source_of(self, file: Path) -> Source | None:
        self._read([file], report=False)
        return self._sources.get(file)

    def _placed(self, found: Sequence[Candidate]) -> Iterator[Candidate]:
        """What a node calls to use a graph is part of that node, and must never be called for the graph alone."""
        code, wiring = NodeCode(self._contents, self._source_of), [each for each in self._scopes() if each[1].makers]
        used = {scope: (_lines(file, scope), code.used_by(file, scope)) for file, scope in wiring}
        for each in found:
            name = each.name.partition("@")[0]
            uses = {(each.file, name), (each.file, name.partition(".")[0])}
            users = [lines for lines, names in used.values() if uses & names and not lines & each.lines]
            under = frozenset(other.target for other in found if any(other.lines & lines for lines in users))
            scope = self._sources[each.file].scope_named(name)
            if not (under and scope and not scope.hands_on_a_graph() and scope.makers):
                yield replace(each, under=under, inner=each.inner or bool(under))

    def _of_function(self, file: Path, scope: Scope) -> list[Candidate]:
        own = Candidate(
            file, scope.name, word_for(scope), _lines(file, scope), scope.mentions, builds_with_langgraph(scope)
        )
        if scope.owner is not None and is_a_program(scope.source, scope.owner):
            return []
        if scope.path[-1] == "__init__":
            if is_wired_by_its_users(scope):
                return [replace(own, name=own.word)]
            held = sorted(name for name in scope.holders(scope.makers.__contains__) if name.startswith("self."))
            graphs = [
                name
                for name in held
                if any(root_of(v) is not v for t, v in scope.assignments if ast.unparse(t) == name)
            ]
            return [replace(own, name=f"{own.word}.{name[5:]}") for name in (graphs or held)[-1:]] or [own]
        if (caller := only_a_step_of(scope, list(self._sources.values()))) is not None:
            return [replace(own, name=caller, word=scope.path[-2])]
        earlier = [] if scope.hands_on_a_graph() or not own.is_langgraph else scope.last_graphs()[:-1]
        return [own, *(replace(own, name=f"{own.name}@{call.lineno}", inner=True) for call in earlier)]

    def _of_module(self, file: Path, factories: Mapping[Scope, list[Candidate]]) -> Iterator[Candidate]:
        """Its variables. Of several graphs that one is bound to, each is named with a line or a cell."""
        scope = (source := self._sources[file]).scopes[0]
        own = {each.word: each for maker, made in factories.items() if maker.source is source for each in made[:1]}
        bound: dict[str, Candidate] = {}
        replaced = []
        for target, value in ((target, value) for target, value in scope.assignments if isinstance(target, ast.Name)):
            root, name = root_of(value), last_name(target)
            said = frozenset(last_name(node) for node in ast.walk(value))
            if isinstance(root, ast.Call) and (framework := source.maker_of(root.func)):
                lines = _lines(file, scope) if last_name(root.func) == "StateGraph" else _span(file, root)
                made = Candidate(file, name, name, lines, said, framework is LANGGRAPH)
                made = replace(made, mentions=said | given_to(scope, name))
            elif isinstance(root, ast.Call) and _is_a_factory_call(root, own, source):
                made = replace(own[last_name(root.func)], name=name, word=name, mentions=said)
            elif isinstance(root, ast.Name) and root.id in bound and root is not value:
                made = replace(bound[root.id], name=name, word=name, mentions=bound[root.id].mentions | said)
            else:
                continue
            if name in bound and name not in said and is_finished(scope, name, target.lineno):
                replaced.append(replace(bound[name], name=f"{name}@{_binding(file, scope, name, target.lineno)}"))
            bound[name] = replace(made, mentions=made.mentions - {name})
        # Loading stops at a script's first run, so only a line tells a later graph from the one that ran.
        again = {each.word for each in replaced if file.suffix != SUFFIX}
        last = {n: replace(bound[n], name=f"{n}@{_binding(file, scope, n, sys.maxsize)}") for n in again}
        unused = (
            open_builders(scope) - {last_name(root_of(call)) for call in scope.calls} if file.suffix == SUFFIX else ()
        )
        yield from (*replaced, *(each for name, each in (bound | last).items() if name not in unused))

    def _finishing(
        self, found: Sequence[Candidate], factories: Mapping[Scope, list[Candidate]], tasks: frozenset[str]
    ) -> Iterator[Candidate]:
        """The code that compiles another's builder, keeps a method's graph, or gives a factory its arguments."""
        unfinished = {own[0].word: own[0] for scope, own in factories.items() if own and leaves_a_builder(scope)}
        for file, scope in ((file, scope) for file, scope in self._scopes() if not scope.path):
            open_ = open_builders(scope)
            unfinished |= {each.word: each for each in found if each.file == file and each.word in open_}
        needy = {own[0].word: own[0] for scope, own in factories.items() if own and needs_arguments(scope)}
        for file, scope in self._scopes():
            if scope.makers and scope.path or is_a_task(scope, tasks):  # noqa: RUF021
                continue
            used = [each for word, each in unfinished.items() if word in scope.mentions and _sees(file, scope, each)]
            if scope.path and used and scope.compiles:
                name = scope.name if scope.path[-1] != "__init__" else ".".join(scope.path[:-1])
                yield replace(used[0], file=file, name=name, word=word_for(scope), mentions=scope.mentions)
            yield from _supplying(file, scope, needy)
            for target, value in scope.assignments:
                root, name = root_of(value), last_name(target)
                word = scope.source.original(last_name(root.func if isinstance(root, ast.Call) else root))
                if not scope.path and isinstance(target, ast.Name):
                    made = unfinished.get(word) if root is not value else needy.get(word)
                    if made and made.file != file and _sees(file, scope, made):
                        yield replace(made, file=file, name=name, word=name, mentions=frozenset([word]))
                elif scope.owner and ast.unparse(target) == f"self.{name}" and isinstance(root, ast.Call):
                    for maker, own in factories.items():
                        if own and maker.owner is scope.owner and maker.path[-1] == word:
                            path = (*scope.path[:-1], name if scope.path[-1] == "__init__" else scope.path[-1])
                            mentions = own[0].mentions | {word}
                            yield replace(own[0], name=".".join(path), word=scope.owner.name, mentions=mentions)


def _supplying(file: Path, scope: Scope, needy: Mapping[str, Candidate]) -> Iterator[Candidate]:
    """A function that works out a factory's arguments and returns or runs its graph, or an object that keeps that."""
    if not scope.path or scope.path == (MAIN,):
        return
    is_plain = scope.owner is None and not getattr(scope.node, "decorator_list", ())
    parameters = {each.arg for each in ast.walk(scope.node) if isinstance(each, ast.arg)}
    ends = [(scope.name, node.value) for node in scope.own if isinstance(node, ast.Return) and is_plain]
    values = {last_name(target): value for target, value in scope.assignments}
    ends = [(name, values.get(last_name(end), end) if isinstance(end, ast.Name) else end) for name, end in ends]
    ends = [(name, end) for name, end in ends if parameters.isdisjoint(passed_as_they_are(end))]
    if scope.owner is None and scope.runs_a_graph():
        # It may also run the graph itself, if the arguments that it gives are none of its own.
        given = parameters | values.keys()
        calls = (call for call in scope.calls if given.isdisjoint(map(last_name, ast.walk(call))))
        ends += [(scope.name, call) for call in calls if not getattr(scope.node, "decorator_list", ())]
    if scope.owner is not None and runs_on_construction(scope):
        kept = ((last_name(target), value) for target, value in scope.assignments if is_of_self(target))
        ends = [(".".join((*scope.path[:-1], name)), value) for name, value in kept]
    for name, root in ((name, root_of(value)) for name, value in ends):
        word = scope.source.original(last_name(root.func)) if isinstance(root, ast.Call) else ""
        if (made := needy.get(word)) is not None and _sees(file, scope, made):
            own = scope.owner.name if scope.owner else name
            yield replace(made, file=file, name=name, word=own, mentions=frozenset([word]))


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def _lines(file: Path, scope: Scope) -> frozenset[tuple[Path, int]]:
    return frozenset((file.resolve(), line) for line in scope.wiring_lines)


def _span(file: Path, call: ast.Call) -> frozenset[tuple[Path, int]]:
    return frozenset((file.resolve(), line) for line in range(call.lineno, (call.end_lineno or call.lineno) + 1))


def _classes(file: Path, source: Source) -> Iterator[Candidate]:
    for node in source.tree.body:
        said = frozenset(last_name(each) for each in ast.walk(node))
        marks = (*node.bases, *node.decorator_list) if isinstance(node, ast.ClassDef) else ()
        if any(source.maker_of(each) and source.original(last_name(each)) in ("CrewBase", "Flow") for each in marks):
            name = node.name  # type: ignore[attr-defined]
            yield Candidate(file, name, name, frozenset(), said - {name}, is_langgraph=False)
        for each in getattr(node, "decorator_list", ()) if not isinstance(node, ast.ClassDef) else ():
            if isinstance(each, ast.Call) and source.maker_of(each.func) is LANGGRAPH:
                name = node.name  # type: ignore[attr-defined]
                yield Candidate(file, name, name, frozenset(), said - {name})


def _is_a_factory_call(call: ast.Call, own: Mapping[str, Candidate], source: Source) -> bool:
    scope = source.scope_named(last_name(call.func))
    return last_name(call.func) in own and scope is not None and scope.hands_on_a_graph()


def _binding(file: Path, scope: Scope, name: str, before: int) -> int:
    line = [t.lineno for t, _ in scope.assignments if last_name(t) == name and t.lineno < before][-1]
    return read_notebook(file).place_of(line)[0] if file.suffix == SUFFIX else line


def _sees(file: Path, scope: Scope, other: Candidate) -> bool:
    """Whether the word that it says is likely to be the other's."""
    is_method = "." in other.name
    return file == other.file or is_method or scope.source.imports(other.word) or scope.source.imports(other.file.stem)


def _ranked(found: list[Candidate], sources: Mapping[Path, Source]) -> list[Candidate]:
    """A part of another framework's program is dropped, as no result would show that it is covered."""

    def is_used(each: Candidate) -> bool:
        for other in (other for other in found if other is not each and each.word in other.mentions):
            if _sees(other.file, sources[other.file].scopes[0], each) and not (
                other.word in each.mentions and found.index(each) < found.index(other)
            ):
                return True
        return False

    used = [is_used(each) for each in found]
    kept = [replace(each, inner=each.inner or inner) for each, inner in zip(found, used, strict=True)]
    scripts = [each for each in kept if each.name == MAIN]
    return [each for each in (*(e for e in kept if e not in scripts), *scripts) if each.is_langgraph or not each.inner]
