"""What libraries give alike in any surroundings. Whatever is not here varies."""

import builtins
import functools
import inspect
import re
import sys
from types import MappingProxyType, ModuleType
from typing import Literal

from lockstep_smt.effects.settings.heap import FIXED, VARIES, Library, Value
from lockstep_smt.load.frameworks import FRAMEWORKS
from lockstep_smt.load.stubs.stand_ins import is_stub

Kind = Literal["copies", "pairs", "partial", "namespace", "picks", "computes", "builds", "makes", "unknown"]

_PURE = (
    "abc|base64|collections|contextlib|copy|dataclasses|decimal|enum|fractions|functools|hashlib|itertools|math"
    "|operator|pydantic|re|string|textwrap|types|typing|typing_extensions|urllib.parse"
)
_FRAMEWORKS = "|".join([r"lang(graph|chain)\w*", "deepagents", "lockstep_smt", *(row.package for row in FRAMEWORKS)])
_KINDS: dict[Kind, str] = {
    "copies": r"builtins\.(dict|frozenset|iter|list|reversed|set|sorted|tuple|staticmethod|classmethod)"
    r"|collections\.(Counter|ChainMap|OrderedDict|defaultdict|deque)|copy\.\w+|dataclasses\.(field|replace)"
    r"|pydantic\.(v1\.)?(Field|PrivateAttr)|types\.(MappingProxyType|SimpleNamespace)|typing\.cast",
    "pairs": r"builtins\.(enumerate|zip)",
    "partial": r"functools\.partial",
    "namespace": r"builtins\.(getattr|setattr|globals|vars|super)",
    "picks": r"builtins\.(filter|map|max|min|next|sum|dict\.fromkeys)|(functools|itertools|operator)\..*",
    "computes": r"builtins\.(abs|all|any|bool|bytes|callable|chr|divmod|float|format|hasattr|int|isinstance|issubclass"
    r"|len|object|ord|pow|print|range|repr|round|str|type|\w*(Error|Exception))(\.\w+)?"
    rf"|({_PURE})\.(?!.*(asdict|astuple)).*|json\.(dumps|loads)|inspect\.cleandoc|datetime\.(date|datetime|timedelta)"
    r"|os\.path\.(abspath|basename|dirname|join|normpath|realpath|splitext)|pathlib\.\w+|os\.fspath",
    "builds": rf"({_FRAMEWORKS})\.(.*\.)?"
    r"([A-Z]\w*|(create|from|init|make)_\w+|\w*tool|entrypoint|task|declare|handoff)",
    "makes": r".*\.[A-Z]\w*",
}
_PATH_METHODS = ("absolute", "as_posix", "joinpath", "relative_to", "resolve", "with_name", "with_suffix")
_IMMUTABLE = (str, bytes, int, float, tuple, frozenset, MappingProxyType)
READING_METHODS = frozenset(
    [*(name for cls in _IMMUTABLE for name in dir(cls)), *_PATH_METHODS, "findall", "sub", "fromkeys"]
)
PLAIN_METHODS = READING_METHODS.union(dir(dict), dir(list), dir(set), ["appendleft"])
PLAIN_ATTRIBUTES = frozenset(["name", "parent", "parents", "stem", "suffix", "value", "__name__", "__doc__"])
# The methods that wire a graph or dress a model, and run nothing that they are given.
BUILDING = re.compile(
    r"add_(node|edge|conditional_edges|sequence)|set_\w+_point|compile|(bind|with|from|as)_\w+|bind|partial|pipe|assign"
)


@functools.cache
def kind_of(path: str) -> Kind:
    return next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, path)), "unknown")


def is_a_frameworks(path: str) -> bool:
    return re.match(rf"({_FRAMEWORKS})\.", path) is not None


def fixes_its_fields(base: str) -> bool:
    """Whether the fields of a subclass hold only their defaults and what they are given."""
    return "Settings" not in base and (is_a_frameworks(base) or re.match(rf"(builtins|{_PURE})\.", base) is not None)


def named(path: str) -> Value:
    """What a library has under a dotted name. Its variables, such as `sys.argv`, vary."""
    module, _, name = path.rpartition(".")
    holder = builtins if module == "builtins" else sys.modules.get(module)
    real = inspect.getattr_static(holder, name, named) if holder is not None and not is_stub(holder) else named
    if path.count(".") > 8:
        return VARIES
    if callable(real) or issubclass(type(real), ModuleType):
        return Value([Library(path)])
    is_fixed = re.match(rf"(builtins|logging|{_PURE}|{_FRAMEWORKS})\.|os\.(path\.)?sep", path)
    return FIXED if is_fixed else VARIES
