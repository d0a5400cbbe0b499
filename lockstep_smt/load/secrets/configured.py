"""The names under which a project keeps what it took from its surroundings, or the default that it got instead: a
variable of the environment, whether a file is there, or what it makes do with after a failure.

Where it really runs they hold other values than here, so the analysis must not take them for constants.
"""

import ast
import functools
import linecache
import re
from collections.abc import Iterator

from lockstep_smt.load.langgraph.call_sites import syntax_tree
from lockstep_smt.load.python.projects import is_users, module_files
from lockstep_smt.notation.source import own_nodes

_SOURCES = frozenset(
    ["getenv", "environ", "environb", "dotenv_values", "exists", "is_file", "isfile", "listdir", "glob"]
)
_MENTION = re.compile("|".join([*sorted(_SOURCES), "BaseSettings", "except"]))
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = (ast.If, ast.For, ast.ExceptHandler)


def configured_names() -> frozenset[str]:
    """Of globals, attributes and keys. They are matched by name alone, which errs towards knowing less."""
    files = (file for file in module_files().values() if isinstance(file, str) and is_users(file))
    texts = {file: "".join(linecache.getlines(file)) for file in sorted(set(files))}
    return _names_in(tuple(texts.items())) if any(map(_MENTION.search, texts.values())) else frozenset()


@functools.lru_cache(maxsize=2)
def _names_in(texts: tuple[tuple[str, str], ...]) -> frozenset[str]:
    found, known = set(_SOURCES), 0
    while known < len(found):
        known, words = (
            len(found),
            re.compile("|".join(rf"\b{re.escape(word)}\b" for word in (*found, "BaseSettings", "except"))),
        )
        for file in (file for file, text in texts if words.search(text)):
            for scope, nodes in _scopes(syntax_tree(file)):
                found.update(_kept_by(scope, nodes, found))
    return frozenset(found - _SOURCES)


@functools.lru_cache(maxsize=1024)
def _scopes(tree: ast.Module) -> list[tuple[ast.AST, list[ast.AST]]]:
    scopes = (node for node in ast.walk(tree) if isinstance(node, (ast.Module, ast.ClassDef, *_FUNCTIONS)))
    kinds = (
        ast.Assign,
        ast.AnnAssign,
        ast.If,
        ast.For,
        ast.ExceptHandler,
        ast.Expr,
        ast.AugAssign,
        ast.Return,
        ast.Global,
    )
    return [(scope, [node for node in own_nodes(scope) if isinstance(node, kinds)]) for scope in scopes]


@functools.lru_cache(maxsize=1 << 16)
def _words(node: ast.AST) -> frozenset[str]:
    """Those on which its value depends. An object that is given a value does not itself become one."""
    if isinstance(node, ast.Call) and _name(node.func)[:1].isupper():
        return frozenset()
    if isinstance(node, ast.Dict):
        return frozenset()
    return frozenset([_name(node)]).union(*map(_words, ast.iter_child_nodes(node))) - {""}


def _name(node: ast.AST | None) -> str:
    if isinstance(node, ast.Subscript) and isinstance(key := getattr(node.slice, "value", None), str):
        return key
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _kept_by(scope: ast.AST, nodes: list[ast.AST], known: set[str]) -> list[str]:
    is_settings = isinstance(scope, ast.ClassDef) and any("Settings" in _name(base) for base in scope.bases)
    shared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    local: set[str] = set()
    kept = []

    def varies(node: ast.AST | None) -> bool:
        return node is not None and not (known.isdisjoint(words := _words(node)) and local.isdisjoint(words))

    for node in nodes:
        if isinstance(node, ast.Return) and varies(node.value) and isinstance(scope, _FUNCTIONS):
            # Only a small function is a way to read a setting. A node's result is no constant of loading.
            needs_nothing = all(each.arg in ("self", "cls") for each in scope.args.args)
            kept += [scope.name] * (needs_nothing or (len(scope.body) < 8 and bool(_SOURCES & _words(scope))))
        test = node.test if isinstance(node, ast.If) else node.iter if isinstance(node, ast.For) else None
        is_block = isinstance(node, _BLOCKS)
        decided = varies(test) or (isinstance(node, ast.ExceptHandler) and not _is_for_an_import(node))
        if decided and isinstance(scope, _FUNCTIONS) and any(map(_gives_nothing, node.body)):  # type: ignore[attr-defined]
            kept.append(scope.name)
        for target, value in _assignments(node) if decided or not is_block else ():
            if is_settings or decided or varies(value):
                is_local = isinstance(scope, _FUNCTIONS) and isinstance(target, ast.Name) and target.id not in shared
                (local.add if is_local else kept.append)(_name(target))
        for name, value in _parts(node) if not (is_block or isinstance(node, ast.Expr)) else ():
            kept += [name] * (varies(value) and (not isinstance(scope, _FUNCTIONS) or bool(_SOURCES & _words(value))))
    # A getter that finds None tries again as the graph runs, which the analysis follows.
    tested = {word for node in nodes if isinstance(node, ast.If) for word in _words(node.test)}
    lazy = {_name(node.value) for node in nodes if isinstance(node, ast.Return)} & tested
    return [name for name in kept if name and name not in lazy]


def _is_for_an_import(handler: ast.ExceptHandler) -> bool:
    """Which packages are installed is part of the program."""
    return handler.type is not None and not _words(handler.type).isdisjoint(["ImportError", "ModuleNotFoundError"])


def _gives_nothing(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Return) else None
    return isinstance(value, ast.Constant) or (value is not None and ast.unparse(value) in ("[]", "{}", "()", "set()"))


def _assignments(statement: ast.AST) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    """A container that is filled counts as assigned."""
    for node in (statement, *own_nodes(statement)) if isinstance(statement, _BLOCKS) else (statement,):
        match node:
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.For():
                value = node.iter if isinstance(node, ast.For) else node.value
                for target in getattr(node, "targets", None) or [node.target]:  # type: ignore[union-attr]
                    for each in getattr(target, "elts", [target]):
                        yield (each.value if isinstance(each, ast.Subscript) and not _name(each) else each), value
            case ast.Expr(ast.Call(ast.Attribute(holder, "append" | "add" | "extend" | "update"), [value])):
                yield holder, value


@functools.lru_cache(maxsize=1 << 16)
def _parts(statement: ast.AST) -> list[tuple[str, ast.expr]]:
    """The entries of its dicts, and the keyword arguments of the objects that it makes."""
    found = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Dict):
            entries = zip(node.keys, node.values, strict=True)
            found += [(str(key.value), value) for key, value in entries if isinstance(key, ast.Constant)]
        elif isinstance(node, ast.Call) and _name(node.func)[:1].isupper():
            fields = _name(node.func) == "Field"
            target = _name(getattr(statement, "target", None))
            found += [(target if fields else each.arg or "", each.value) for each in node.keywords]
    return found
