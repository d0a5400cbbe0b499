"""Turn edge edits into edits of the source that adds those edges."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import libcst as cst

from lockstep_smt.edit.python_constants import is_constant, passed
from lockstep_smt.edit.python_files import Unpatchable
from lockstep_smt.edit.python_source import Source, Statement, statements_in, walk
from lockstep_smt.flow.edges import identity, without
from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.model.graph import START, Edge, Graph, Location
from lockstep_smt.support.limits import deep_recursion

_PARAMETERS = {"add_edge": ("start_key", "end_key"), "set_entry_point": ("key",)}


@deep_recursion()
def patched_sources(
    graph: Graph, removed: Sequence[Edge], added: Sequence[Edge], files: Sequence[str]
) -> dict[Path, bytes]:
    """The new content of each file that changes. `files` may call helpers that add edges. Raises Unpatchable."""
    known = {identity(edge): site for edge, site in graph.edge_locations.items()}
    sites: dict[Location, list[Edge]] = {}
    made = {edge: number for number, edge in enumerate(known)}
    for edge in sorted(removed, key=lambda edge: made.get(identity(edge), 0)):
        site = known.get(identity(edge))
        if site is None or not is_users(os.path.abspath(site.file)):
            raise Unpatchable(f"the edge to `{edge[1]}` is not added by the project's own code")
        sites.setdefault(site, []).append(edge)
    # A new edge takes the place of the last old one to its target, as a list edge can only name nodes that exist.
    ordered = sorted(sites, key=lambda site: (site.file, site.line, site.column))
    hosts = {edge[1]: edge for site in ordered for edge in sites[site]}
    successors = {edge: [new for new in added if hosts[new[1]] == edge] for edge in removed}
    read = functools.cache(Source)

    def callers() -> list[Source]:
        return [read(file) for file in files if is_users(os.path.abspath(file))]

    editors = {file: _Editor(read(file), graph, callers) for file in dict.fromkeys(site.file for site in ordered)}
    for site in ordered:
        editors[site.file].rewire(site, {edge: successors[edge] for edge in sites[site]})
    return {editor.source.path: editor.source.edited() for editor in editors.values()}


def _attribute(node: cst.CSTNode) -> str:
    return node.attr.value if isinstance(node, cst.Attribute) else ""


def _receiver(call: cst.Call) -> cst.BaseExpression:
    return cst.ensure_type(call.func, cst.Attribute).value


def _builder(call: cst.Call) -> cst.BaseExpression:
    """What a chain of calls starts from. Each `add_` method returns it."""
    receiver = _receiver(call)
    return (
        _builder(receiver)
        if isinstance(receiver, cst.Call) and _attribute(receiver.func).startswith("add_")
        else receiver
    )


def _items(node: cst.BaseExpression) -> list[cst.BaseExpression]:
    """The elements of a list or tuple. Anything else is its own one item."""
    if not isinstance(node, cst.List | cst.Tuple):
        return [node]
    return [item if isinstance(item, cst.StarredElement) else item.value for item in node.elements]


def _variables(node: cst.CSTNode) -> set[str]:
    return {part.value for part in walk(node) if isinstance(part, cst.Name)}


def _arguments(call: cst.Call) -> list[cst.BaseExpression] | None:
    """Those of a call that adds one edge, in the order of its parameters."""
    names = _PARAMETERS.get(_attribute(call.func), ())
    pairs = zip(names, call.args, strict=False)
    given = {arg.keyword.value if arg.keyword else name: arg.value for name, arg in pairs if not arg.star}
    return [given[name] for name in names] if names and given.keys() == set(names) else None


class _Editor:
    def __init__(self, source: Source, graph: Graph, callers: Callable[[], Sequence[Source]]) -> None:
        self.source, self.graph, self._callers = source, graph, callers
        calls = [node for node in walk(source.tree) if isinstance(node, cst.Call)]
        self._calls = {call: arguments for call in calls if (arguments := _arguments(call))}
        # A name can be reused in any new edge only if it is bound before the first one.
        first = min((source.ranges[call].start.line for call in self._calls), default=0)
        self._spellings: dict[str, str] = {}
        for node in (item for arguments in self._calls.values() for value in arguments for item in _items(value)):
            shared = isinstance(node, cst.SimpleString) or (source.global_line(node) or first) < first
            if (name := self._name(node)) is not None and (shared or name == START):
                self._spellings.setdefault(name, source.text_of(node))

    def _name(self, node: cst.BaseExpression) -> str | None:
        if (self.source.imported_name(node) if isinstance(node, cst.Name) else _attribute(node)) == "START":
            return START
        match self.source.resolved(node):
            case cst.Attribute(value=cst.Name() as function, attr=cst.Name(value="__name__")):
                return function.value if self.source.is_function(function) else None
            case cst.SimpleString(evaluated_value=str(text)) | cst.ConcatenatedString(evaluated_value=str(text)):
                return text
        return None

    def _edge(self, call: cst.Call) -> Edge | None:
        *first, last = self._calls[call]
        sources = [self._name(item) for value in first for item in _items(self.source.resolved(value))] or [START]
        target = self._name(last)
        return None if target is None or None in sources else (tuple(map(str, sources)), target)

    def _spelled(self, names: tuple[str, ...], call: cst.Call) -> str:
        quote = self.source.quote_near(call)
        texts = []
        for name in names:
            plain = name.isprintable() and quote not in name and "\\" not in name and name.isascii()
            known = self._spellings.get(name, "")
            literal = f"{quote}{name}{quote}" if plain else known or ascii(name)
            texts.append(known if known and known[-1] not in "'\"" else literal)
        return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"

    def rewire(self, site: Location, changes: dict[Edge, list[Edge]]) -> None:
        ranges, dropped = self.source.ranges, self.source.dropped
        calls = [call for call in self._calls if ranges[call].start.line <= site.line <= ranges[call].end.line]
        literal = {identity(edge): call for call in calls if (edge := self._edge(call))}
        if all(identity(edge) in literal for edge in changes):
            for edge, successors in changes.items():
                self._replace(literal[identity(edge)], successors)
        elif len(calls) == 1 and (loop := self._fixed_loop(calls[0])):
            made = [edge for edge, other in self.graph.edge_locations.items() if other == site]
            kept = [*without(made, changes), *(new for successors in changes.values() for new in successors)]
            dropped.add(self.source.statement_of(calls[0]))
            if dropped.issuperset(statements_in(loop.body)):
                dropped.add(loop)
            self._append(loop, calls[0], kept)
        elif len(calls) == 1 and self._can_branch(calls[0], changes):
            self._branch(calls[0], changes)
        else:
            raise Unpatchable(f"the edges at {site.file}:{site.line} are computed, so they may differ between runs")

    def _can_branch(self, call: cst.Call, changes: dict[Edge, list[Edge]]) -> bool:
        """Whether the call makes the same edges in every run, and all for one graph."""
        source, receiver = self.source, _builder(call)
        line = source.parents[source.statement_of(call)]
        ends_a_line = isinstance(source.parents[call], cst.Expr) and isinstance(line, cst.SimpleStatementLine)
        if not ends_a_line or len(statements_in(line)) > 1 or any(isinstance(n, cst.Call) for n in walk(receiver)):
            return False
        for binding in source.bindings_of(receiver) if isinstance(receiver, cst.Name) else ():
            if isinstance(binding.node, cst.Param):
                given = passed(binding.node, source, self._callers()) or []
                if len({(caller.path, caller.tree.code_for_node(value)) for caller, value in given}) != 1:
                    return False
        constant = all(is_constant(argument, source, self._callers) for argument in self._calls[call])
        return constant and all(len(sources) == 1 for sources, _ in changes)

    def _branch(self, call: cst.Call, changes: dict[Edge, list[Edge]]) -> None:
        """Keep a loop or a helper, and make exceptions of the edges that change."""
        source, arguments, builder = self.source, self._calls[call], _builder(call)
        alone = call.with_changes(func=cst.Attribute(builder, cst.Name(_attribute(call.func))))
        varying = [n for n in range(-len(arguments), 0) if self._name(arguments[n]) is None] or [-1]

        def together(parts: list[str]) -> str:
            return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"

        def value(edge: Edge) -> str:
            return together([self._spelled(((*edge[0], edge[1])[n],), call) for n in varying])

        subject, lines = together([source.tree.code_for_node(arguments[n]) for n in varying]), []
        for edge, successors in changes.items():
            lines += [f"elif {subject} == {value(edge)}:"] if successors else []
            lines += [f"    {source.text_of(builder)}{self._link(new, call)}" for new in successors]
        gone = [value(edge) for edge, successors in changes.items() if not successors]
        lines += [f"elif {subject} not in [{', '.join(gone)}]:" if gone else "else:", f"    {source.text_of(alone)}"]
        text, statement = "\n".join(lines).removeprefix("el") + "\n", source.statement_of(call)
        if builder is _receiver(call):
            branches = cst.parse_statement(text)
            source.edit(source.parents[statement], lambda old: branches.with_changes(leading_lines=_comments_of(old)))
        else:
            source.drop_link(call)
            source.append(statement, [text])

    def _fixed_loop(self, call: cst.Call) -> cst.For | None:
        """The loop that the call is a statement of, if it makes the same edges every time, which can be written out."""
        source = self.source
        loop = source.parents.get(source.block_of(source.statement_of(call)))
        if not self._stands_alone(call) or not isinstance(loop, cst.For) or loop.orelse or loop.asynchronous:
            return None
        own = _variables(loop.target)
        for argument in self._calls[call]:
            is_name_of = isinstance(argument, cst.Attribute) and _attribute(argument) == "__name__"
            variable = cst.ensure_type(argument, cst.Attribute).value if is_name_of else argument
            if self._name(argument) is None and source.text_of(variable) not in own:
                return None
        if any(isinstance(node, cst.Break | cst.Continue | cst.Return) for node in walk(loop, (cst.FunctionDef,))):
            return None
        return loop if self._is_fixed(loop.iter) and own.isdisjoint(_variables(_receiver(call))) else None

    def _is_fixed(self, items: cst.BaseExpression) -> bool:
        """Whether it is a display whose items, or their first parts, all name nodes."""
        if isinstance(items, cst.Call) and _attribute(items.func) in ("items", "keys") and not items.args:
            items = _receiver(items)
        match display := self.source.resolved(items):
            case cst.Dict():
                names = [item.key if isinstance(item, cst.DictElement) else display for item in display.elements]
            case cst.List() | cst.Tuple():
                names = _items(display)
            case _:
                return False
        return all(self._name(leaf) or self.source.is_function(leaf) for name in names for leaf in _items(name)[:1])

    def _stands_alone(self, call: cst.Call) -> bool:
        chained = any(isinstance(node, cst.Call) for node in walk(_receiver(call)))
        return isinstance(self.source.parents[call], cst.Expr) and not chained

    def _replace(self, call: cst.Call, successors: list[Edge]) -> None:
        source, statement = self.source, self.source.statement_of(call)
        if self._stands_alone(call) and (len(successors) != 1 or self._anchor(statement, successors) is not statement):
            source.dropped.add(statement)
            self._append(statement, call, successors)
        elif not successors:
            source.drop_link(call)
        else:
            sources = cst.parse_expression(self._spelled(successors[0][0], call))
            if _attribute(call.func) == "add_edge":
                source.edit(self._calls[call][0], lambda old: sources.with_changes(lpar=old.lpar, rpar=old.rpar))
            else:
                source.edit(call, lambda old: _as_edge_from(sources, old))
            for edge in successors[1:]:
                source.edit(call, functools.partial(_chained, self._link(edge, call)))

    def _link(self, edge: Edge, call: cst.Call) -> str:
        return f".add_edge({self._spelled(edge[0], call)}, {self._spelled((edge[1],), call)})"

    def _anchor(self, statement: Statement, edges: Sequence[Edge]) -> Statement:
        """The statement, or a later one of its block that may add a node which a list edge among these needs."""
        needed = {name for sources, target in edges if len(sources) > 1 for name in (*sources, target)}
        unneeded = {agent.name for agent in self.graph.agents} - needed
        block, anchor = statements_in(self.source.block_of(statement)), statement
        for later in block[block.index(statement) + 1 :] if needed else ():
            calls = [node for node in walk(later) if isinstance(node, cst.Call)]
            if isinstance(later, cst.Return) or any(_attribute(call.func) == "compile" for call in calls):
                break
            for call in calls:
                if _attribute(call.func) in ("add_node", "add_sequence") and call.args:
                    first = call.args[0].value
                    if (self._name(first) or self.source.text_of(first)) not in unneeded:
                        anchor = later
        return anchor

    def _append(self, statement: Statement, call: cst.Call, edges: Sequence[Edge]) -> None:
        if lines := [self.source.text_of(_receiver(call)) + self._link(edge, call) for edge in edges]:
            self.source.append(self._anchor(statement, edges), lines)


def _comments_of(line: cst.SimpleStatementLine) -> list[cst.EmptyLine]:
    comment = line.trailing_whitespace.comment
    return [*line.leading_lines, *([cst.EmptyLine(comment=comment)] if comment else [])]


def _as_edge_from(sources: cst.BaseExpression, entry_point: cst.Call) -> cst.Call:
    target = entry_point.args[0].with_changes(keyword=None, equal=cst.MaybeSentinel.DEFAULT)
    method = entry_point.func.with_changes(attr=cst.Name("add_edge"))
    return entry_point.with_changes(func=method, args=[cst.Arg(sources), target])


def _chained(link: str, call: cst.Call) -> cst.BaseExpression:
    outer = cst.ensure_type(cst.parse_expression("_" + link), cst.Call)
    method = outer.func.with_changes(value=call.with_changes(lpar=(), rpar=()))
    return outer.with_changes(func=method, lpar=call.lpar, rpar=call.rpar)
