"""The names under which a project keeps what it took from its surroundings, or the default that it got instead: a
variable of the environment, an option, whether a file is there, or what it makes do with after a failure.

Where it really runs they hold other values than here, so the analysis must not take them for constants.
"""

import ast
import functools
import linecache
import re
from collections.abc import Container, Iterable, Iterator, Sequence

from lockstep_smt.load.langgraph.call_sites import syntax_tree
from lockstep_smt.load.python.projects import is_users, module_files
from lockstep_smt.notation.source import own_nodes

_SOURCES = frozenset(
    """getenv environ environb dotenv_values argv parse_args parse_known_args ConfigParser getboolean getint getfloat
    exists is_file isfile is_dir isdir listdir iterdir glob rglob""".split()  # noqa: SIM905
)
_ALWAYS = ("BaseSettings", "except", "suppress")
_MENTION = re.compile("|".join([*sorted(_SOURCES), *_ALWAYS]))
_TEST_MODULE = re.compile(r"(^|\.)(tests?\.|(test_\w*|\w*_test|conftest)$)")
_READING = frozenset(["open", "read_text", "read_bytes"])
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = (ast.If, ast.For, ast.Try, ast.With, ast.ExceptHandler)
_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Return, ast.Global)
# After a name: all of its attributes. Before one: what the function gives, and not the function itself. Between
# two globals: the first may be the second.
PARTS, _RESULT, OR = ".*", "()", "="
# A function's name, and a place among its arguments.
_Argument = tuple[str, int]


def is_a_test(module: object) -> bool:
    return _TEST_MODULE.search(str(module)) is not None


def configured_names(tests: Container[str] = ()) -> frozenset[str]:
    """Of globals, attributes, parameters and keys. They are matched by name alone, which errs towards knowing less.

    Under pytest the process has many modules that the program never uses, so of those only `tests` count.
    """
    own = (file for name, file in module_files().items() if name in tests or not is_a_test(name))
    files = (file for file in own if isinstance(file, str) and is_users(file))
    texts = {file: "".join(linecache.getlines(file)) for file in sorted(set(files))}
    return _names_in(tuple(texts.items())) if any(map(_MENTION.search, texts.values())) else frozenset()


def chosen_code(files: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Each file and line at which the surroundings choose between functions or classes. Only one was loaded."""
    known = configured_names() | _SOURCES
    for file in files:
        tree = syntax_tree(file)
        for scope, nodes in _scopes(tree) if (said := _said(tree) & known) else ():
            yield from ((file, line) for line in _Scope(scope, nodes, said).choices_of_code())


@functools.lru_cache(maxsize=2)
def _names_in(texts: tuple[tuple[str, str], ...]) -> frozenset[str]:
    found, known, count = set[str](), set(_SOURCES), 0
    while count < len(known):
        count = len(known)
        files = [file for file, text in texts if not (known.isdisjoint(w := _spelt(text)) and w.isdisjoint(_ALWAYS))]
        trees = [syntax_tree(file) for file in files]
        for name in [name for tree in trees for name in _kept_in(tree, _said(tree).intersection(known))]:
            names = [name] if isinstance(name, str) else [n for tree in trees for n in _captures(tree).get(name, ())]
            found.update(names)
            known.update(name.removeprefix(_RESULT) for name in names if not name.endswith(PARTS) and OR not in name)
    return frozenset(name for name in found if not name.startswith(_RESULT))


@functools.lru_cache(maxsize=4096)
def _spelt(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


@functools.lru_cache(maxsize=4096)
def _said(tree: ast.Module) -> frozenset[str]:
    return frozenset(map(_name, ast.walk(tree)))


@functools.lru_cache(maxsize=4096)
def _kept_in(tree: ast.Module, known: frozenset[str]) -> list[str | _Argument]:
    return [name for scope, nodes in _scopes(tree) for name in _Scope(scope, nodes, known).kept()]


@functools.lru_cache(maxsize=4096)
def _scopes(tree: ast.Module) -> list[tuple[ast.AST, list[ast.AST]]]:
    scopes = (node for node in ast.walk(tree) if isinstance(node, (ast.Module, ast.ClassDef, *_FUNCTIONS)))
    kinds = (*_BLOCKS, *_STATEMENTS)
    return [(scope, [node for node in own_nodes(scope) if isinstance(node, kinds)]) for scope in scopes]


@functools.lru_cache(maxsize=4096)
def _captures(tree: ast.Module) -> dict[_Argument, list[str]]:
    """The parameters that a closure keeps."""
    functions = (scope for scope, _ in _scopes(tree) if isinstance(scope, _FUNCTIONS))
    found = ((each, _captured(each)) for each in functions)
    return {(f.name, n): [own.arg] for f, kept in found for n, own in enumerate(f.args.args) if own.arg in kept}


@functools.lru_cache(maxsize=1 << 16)
def _words(node: ast.AST) -> frozenset[str]:
    """Those on which its value depends. An object that is given a value by keyword does not itself become one."""
    if isinstance(node, ast.Call) and _name(node.func)[:1].isupper() and _name(node.func) not in _SOURCES:
        return _words(node.args[0]) if len(node.args) == 1 and not node.keywords else frozenset()
    if isinstance(node, ast.Dict):
        return frozenset()
    return frozenset([_name(node)]).union(*map(_words, ast.iter_child_nodes(node))) - {""}


def _name(node: ast.AST | None) -> str:
    if isinstance(node, ast.Subscript) and isinstance(key := getattr(node.slice, "value", None), str):
        return key
    return getattr(node, "attr", None) or getattr(node, "id", "")


class _Scope:
    """A module, a class or a function. `known` has the names that are so far known to vary."""

    def __init__(self, scope: ast.AST, nodes: Sequence[ast.AST], known: frozenset[str]) -> None:
        self._scope, self._nodes, self._known, self._local = scope, nodes, known, set[str]()
        self._function = scope if isinstance(scope, _FUNCTIONS) else None

    def _varies(self, node: ast.AST | None) -> bool:
        words = _words(node) if node is not None else frozenset()
        return not (self._known.isdisjoint(words) and self._local.isdisjoint(words))

    def _decides(self, node: ast.AST) -> bool:
        """Whether the surroundings decide if the block runs, or runs to its end."""
        match node:
            case ast.If(test) | ast.For(_, test):
                return self._varies(test)
            case ast.ExceptHandler(caught):
                # Which packages are installed is part of the program.
                return caught is None or _words(caught).isdisjoint(["ImportError", "ModuleNotFoundError"])
            case ast.Try(body, handlers):
                return bool(handlers) and any(_READING & _words(statement) for statement in body)
            case ast.With(items):
                return any("suppress" in _words(item) for item in items)
        return False

    def kept(self) -> list[str | _Argument]:
        scope, function = self._scope, self._function
        shared = {name for node in self._nodes if isinstance(node, ast.Global) for name in node.names}
        always = isinstance(scope, ast.ClassDef) and any("Settings" in _name(base) for base in scope.bases)
        kept = [each.arg for each, default in _defaults(function) if self._varies(default)]
        handed: list[str | _Argument] = []
        for node in self._nodes:
            decided = self._decides(node)
            for target, value in _assignments(node) if decided or not isinstance(node, _BLOCKS) else ():
                if always or decided or self._varies(value):
                    is_local = function is not None and isinstance(target, ast.Name) and target.id not in shared
                    name = _name(target.value) + PARTS if isinstance(target, ast.Starred) else _name(target)
                    (self._local.add if is_local else kept.append)(name)
                    kept += [name + OR + other for other in _alternatives(value) if isinstance(scope, ast.Module)]
            returns = [each for each in getattr(node, "body", ()) if decided and isinstance(each, ast.Return)]
            if function is not None and self._gives_a_setting(function, node, returns):
                kept.append(_RESULT + function.name)
            # What follows an early return runs only in some surroundings.
            always |= isinstance(node, ast.If) and bool(returns) and bool(shared)
            handed += self._handed_on(node) if not isinstance(node, _BLOCKS) else ()
        kept += self._local & _captured(scope) if self._local else ()
        # A getter that finds None tries again as the graph runs, which the analysis follows.
        tested = {word for node in self._nodes if isinstance(node, ast.If) for word in _words(node.test)}
        lazy = {_name(node.value) for node in self._nodes if isinstance(node, ast.Return)} & tested
        # Other code may read a setting that such a getter kept at loading.
        lazy -= {_name(target) for node in self._nodes for target, value in _assignments(node) if _is_read(value)}
        return [name for name in (*kept, *handed) if name not in ("", PARTS) and name not in lazy]

    def choices_of_code(self) -> Iterator[int]:
        gives_code = any(isinstance(getattr(node, "value", None), ast.Lambda) for node in self._nodes)
        for node in self._nodes:
            match node:
                case ast.If(test, body, orelse) if self._varies(test):
                    kinds = (ast.ClassDef, *_FUNCTIONS, *[ast.Return] * gives_code)
                    yield from [node.lineno] * any(isinstance(each, kinds) for each in (*body, *orelse))
                case ast.Assign(_, ast.Call(ast.Subscript(_, key))) if self._function is None and self._varies(key):
                    yield node.lineno

    def _gives_a_setting(
        self, function: ast.FunctionDef | ast.AsyncFunctionDef, node: ast.AST, early: Sequence[ast.Return]
    ) -> bool:
        """Only a small function, or one that needs nothing, is a way to read a setting. A node's result is none."""
        needs_nothing = all(each.arg in ("self", "cls") for each in function.args.args)
        reads = needs_nothing or (len(function.body) < 8 and bool(_SOURCES & _words(function)))
        varies = bool(early) or (isinstance(node, ast.Return) and self._varies(node.value))
        return (reads and varies) or any(_is_nothing(each.value) for each in early)

    def _handed_on(self, statement: ast.AST) -> Iterator[str | _Argument]:
        """The keys and parameters that get such a value. Inside a function, only one that is read on the spot."""
        for name, value in _parts(statement):
            if self._varies(value) and (self._function is None or _SOURCES & _words(value)):
                yield name


def _alternatives(value: ast.expr | None) -> list[str]:
    if isinstance(value, ast.IfExp | ast.BoolOp):
        parts = value.values if isinstance(value, ast.BoolOp) else [value.body, value.orelse]
        return [name for part in parts for name in _alternatives(part)]
    return [value.id] if isinstance(value, ast.Name) else []


def _defaults(function: ast.FunctionDef | ast.AsyncFunctionDef | None) -> Iterator[tuple[ast.arg, ast.expr | None]]:
    if function is not None:
        yield from zip(function.args.args[::-1], function.args.defaults[::-1], strict=False)
        yield from zip(function.args.kwonlyargs, function.args.kw_defaults, strict=True)


@functools.lru_cache(maxsize=4096)
def _all_names(node: ast.AST) -> frozenset[str]:
    return frozenset(each.id for each in ast.walk(node) if isinstance(each, ast.Name))


def _captured(function: ast.AST) -> set[str]:
    inner = (node for node in own_nodes(function) if isinstance(node, (ast.Lambda, *_FUNCTIONS)))
    return {name for closure in inner for name in _all_names(closure)}


def _is_read(value: ast.expr | None) -> bool:
    is_an_object = isinstance(value, ast.Call) and _name(value.func)[:1].isupper()
    return value is not None and not is_an_object and bool(_SOURCES & _words(value))


def _is_nothing(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Constant) or (value is not None and ast.unparse(value) in ("[]", "{}", "()", "set()"))


@functools.lru_cache(maxsize=1 << 16)
def _assignments(statement: ast.AST) -> list[tuple[ast.expr, ast.expr | None]]:
    """A container that is filled counts as assigned. A starred target stands for all of an object's attributes."""
    found: list[tuple[ast.expr, ast.expr | None]] = []
    for node in (statement, *own_nodes(statement)) if isinstance(statement, _BLOCKS) else (statement,):
        match node:
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.For():
                value = node.iter if isinstance(node, ast.For) else node.value
                for target in getattr(node, "targets", None) or [node.target]:  # type: ignore[union-attr]
                    for each in getattr(target, "elts", [target]):
                        found.append((each.value if type(each) is ast.Subscript and not _name(each) else each, value))
            case ast.Expr(ast.Call(ast.Attribute(holder, "append" | "add" | "extend" | "update"), [value])):
                found.append((holder, value))
            case ast.Expr(ast.Call(ast.Name("setattr"), [holder, _, value])):
                found.append((ast.Starred(holder), value))
    return found


@functools.lru_cache(maxsize=1 << 16)
def _parts(statement: ast.AST) -> list[tuple[str | _Argument, ast.expr]]:
    """The entries of its dicts and the arguments of its calls, each by name, or by its function and place."""
    found: list[tuple[str | _Argument, ast.expr]] = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Dict):
            entries = zip(node.keys, node.values, strict=True)
            found += [(str(key.value), value) for key, value in entries if isinstance(key, ast.Constant)]
        elif isinstance(node, ast.Call):
            called, target = _name(node.func), _name(getattr(statement, "target", None))
            found += [(target if called == "Field" else each.arg or "", each.value) for each in node.keywords]
            found += [((called, place), each) for place, each in enumerate(node.args)]
    return found
