"""Turn edge edits into edits of the source that adds those edges."""

import ast
import os
from collections.abc import Sequence
from pathlib import Path

from lockstep_smt.edit.python_source import Source, Unpatchable
from lockstep_smt.flow.edges import identity, without
from lockstep_smt.load.python.projects import is_users
from lockstep_smt.model.graph import START, Edge, Graph, Location

_PARAMETERS = {"add_edge": ("start_key", "end_key"), "set_entry_point": ("key",)}


def patched_sources(graph: Graph, removed: Sequence[Edge], added: Sequence[Edge]) -> dict[Path, bytes]:
    """The new content of each file that changes. Raises Unpatchable."""
    known = {identity(edge): site for edge, site in graph.edge_locations.items()}
    sites: dict[Location, list[Edge]] = {}
    for edge in removed:
        site = known.get(identity(edge))
        if site is None or not is_users(os.path.abspath(site.file)):
            raise Unpatchable(f"the edge to `{edge[1]}` is not added by the project's own code")
        sites.setdefault(site, []).append(edge)
    # A new edge takes the place of the last old one to its target, as a list edge can only name nodes that exist.
    ordered = sorted(sites, key=lambda site: (site.file, site.line, site.column))
    hosts = {edge[1]: edge for site in ordered for edge in sites[site]}
    successors = {edge: [new for new in added if hosts[new[1]] == edge] for edge in removed}
    editors = {file: _Editor(Source(file), graph) for file in dict.fromkeys(site.file for site in ordered)}
    for site in ordered:
        editors[site.file].rewire(site, {edge: successors[edge] for edge in sites[site]})
    return {editor.source.path: editor.finish() for editor in editors.values()}


def _arguments(call: ast.Call) -> list[ast.expr] | None:
    """Those of a call that adds one edge, in the order of its parameters."""
    names = _PARAMETERS.get(call.func.attr, ()) if isinstance(call.func, ast.Attribute) else ()
    given = dict(zip(names, call.args, strict=False)) | {str(word.arg): word.value for word in call.keywords}
    return [given[name] for name in names] if names and given.keys() == set(names) else None


def _method(call: ast.Call) -> ast.Attribute:
    assert isinstance(call.func, ast.Attribute)
    return call.func


class _Editor:
    def __init__(self, source: Source, graph: Graph) -> None:
        self.source, self.graph = source, graph
        nodes = (node for node in ast.walk(source.tree) if isinstance(node, ast.Call))
        self._calls = {call: arguments for call in nodes if (arguments := _arguments(call))}
        self._dropped: list[ast.stmt] = []
        self._appended: dict[ast.stmt, list[str]] = {}
        self._spellings: dict[str, str] = {}
        for arguments in self._calls.values():
            for node in (part for argument in arguments for part in getattr(argument, "elts", [argument])):
                shared = isinstance(node, ast.Constant) or source.is_global(node)
                if (name := self._name(node)) is not None and (shared or name == START):
                    self._spellings.setdefault(name, source.text_of(node))

    def _name(self, node: ast.expr) -> str | None:
        if getattr(node, "attr", None) == "START" or self.source.imported_name(node) == "START":
            return START
        if isinstance(node, ast.Attribute) and node.attr == "__name__" and isinstance(node.value, ast.Name):
            return node.value.id if self.source.is_function(node.value.id) else None
        value = self.source.resolved(node)
        return value.value if isinstance(value, ast.Constant) and isinstance(value.value, str) else None

    def _edge(self, call: ast.Call) -> Edge | None:
        *first, last = self._calls[call]
        listed = self.source.resolved(first[0]) if first else None
        parts = listed.elts if isinstance(listed, ast.List | ast.Tuple) else first
        sources, target = [self._name(part) for part in parts] or [START], self._name(last)
        return None if target is None or None in sources else (tuple(map(str, sources)), target)

    def _spelled(self, names: tuple[str, ...], call: ast.Call) -> str:
        quote = self.source.quote_near(call)
        texts = []
        for name in names:
            plain = name.isprintable() and quote not in name and "\\" not in name and name.isascii()
            known = self._spellings.get(name, "")
            literal = f"{quote}{name}{quote}" if plain else known or ascii(name)
            texts.append(known if known and known[-1] not in "'\"" else literal)
        return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"

    def rewire(self, site: Location, changes: dict[Edge, list[Edge]]) -> None:
        calls = [call for call in self._calls if call.lineno <= site.line <= (call.end_lineno or 0)]
        literal = {identity(edge): call for call in calls if (edge := self._edge(call))}
        if all(identity(edge) in literal for edge in changes):
            for edge, successors in changes.items():
                self._replace(literal[identity(edge)], successors)
        elif len(calls) == 1 and (loop := self._fixed_loop(calls[0])):
            made = [edge for edge, other in self.graph.edge_locations.items() if other == site]
            kept = [*without(made, changes), *(new for successors in changes.values() for new in successors)]
            self._dropped.append(self.source.statement_of(calls[0]))
            if all(statement in self._dropped for statement in loop.body):
                self._dropped = [*(other for other in self._dropped if other not in loop.body), loop]
            self._append(loop, calls[0], kept)
        else:
            raise Unpatchable(f"the edges at {site.file}:{site.line} are computed, so they may differ between runs")

    def _fixed_loop(self, call: ast.Call) -> ast.For | None:
        """The loop that the call is a statement of, if it makes the same edges every time, which can be written out."""
        source = self.source
        loop = source.parents[source.statement_of(call)]
        if not self._stands_alone(call) or not isinstance(loop, ast.For) or loop.orelse:
            return None
        items = loop.iter
        if isinstance(items, ast.Call) and isinstance(items.func, ast.Attribute) and not items.args:
            items = items.func.value if items.func.attr in ("items", "keys") else items
        display = source.resolved(items)
        if not isinstance(display, ast.List | ast.Tuple | ast.Dict):
            return None
        names = [*getattr(display, "elts", ()), *getattr(display, "keys", ())]
        leaves = [leaf for name in names for leaf in getattr(name, "elts", [name])[:1]]
        fixed = all(leaf and (self._name(leaf) or source.is_function(getattr(leaf, "id", ""))) for leaf in leaves)
        own = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
        for argument in self._calls[call]:
            variable = argument.value if getattr(argument, "attr", "") == "__name__" else argument  # type: ignore[attr-defined]
            fixed &= self._name(argument) is not None or getattr(variable, "id", None) in own
        receiver = {node.id for node in ast.walk(_method(call).value) if isinstance(node, ast.Name)}
        leaves_early = any(isinstance(node, ast.Break | ast.Continue | ast.Return) for node in source.own_nodes(loop))
        return loop if fixed and not leaves_early and own.isdisjoint(receiver) else None

    def _stands_alone(self, call: ast.Call) -> bool:
        chained = any(isinstance(node, ast.Call) for node in ast.walk(_method(call).value))
        return isinstance(self.source.parents[call], ast.Expr) and not chained

    def _replace(self, call: ast.Call, successors: list[Edge]) -> None:
        source, method = self.source, _method(call)
        statement = source.statement_of(call)
        if self._stands_alone(call) and (len(successors) != 1 or self._anchor(statement, successors) is not statement):
            self._dropped.append(statement)
            self._append(statement, call, successors)
        elif not successors:
            source.drop_link(call, method)
        else:
            (sources, _), *others = successors
            first, text = self._calls[call][0], self._spelled(sources, call)
            if method.attr == "add_edge":
                source.replace(source.start(first), source.end(first), text)
            else:
                source.replace(source.end(method) - len(method.attr), source.end(method), "add_edge")
                opening = source.start(call.keywords[0] if call.keywords else first)
                source.replace(opening, source.start(first), f"{text}, ")
            links = "".join(self._link(edge, call) for edge in others)
            source.replace(source.end(call), source.end(call), links)

    def _link(self, edge: Edge, call: ast.Call) -> str:
        return f".add_edge({self._spelled(edge[0], call)}, {self._spelled((edge[1],), call)})"

    def _anchor(self, statement: ast.stmt, edges: Sequence[Edge]) -> ast.stmt:
        """The statement, or a later one of its block that may add a node which a list edge among these needs."""
        needed = {name for sources, target in edges if len(sources) > 1 for name in (*sources, target)}
        unneeded = {agent.name for agent in self.graph.agents} - needed
        block, anchor = self.source.block_of(statement), statement
        for later in block[block.index(statement) + 1 :] if needed else ():
            calls = [node for node in ast.walk(later) if isinstance(node, ast.Call)]
            methods = [getattr(call.func, "attr", None) for call in calls]
            if "compile" in methods or isinstance(later, ast.Return):
                break
            for call, method in zip(calls, methods, strict=True):
                name = call.args and (self._name(call.args[0]) or getattr(call.args[0], "id", None))
                if method in ("add_node", "add_sequence") and (name or None) not in unneeded:
                    anchor = later
        return anchor

    def _append(self, statement: ast.stmt, call: ast.Call, edges: Sequence[Edge]) -> None:
        receiver = self.source.text_of(_method(call).value)
        lines = [receiver + self._link(edge, call) for edge in edges]
        if lines:
            self._appended.setdefault(self._anchor(statement, edges), []).extend(lines)

    def finish(self) -> bytes:
        for statement in self._dropped:
            block = self.source.block_of(statement)
            emptied = all(other in self._dropped and other not in self._appended for other in block)
            self.source.drop(statement, keep_place=emptied and statement is block[0])
        for statement, lines in self._appended.items():
            self.source.append(statement, lines)
        return self.source.edited()
