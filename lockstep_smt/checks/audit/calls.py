"""Which calls are sinks, which give a model's output, and which make text harmless."""

import ast
import asyncio
import os
import re
import shlex
import subprocess
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lockstep_smt.effects.domain import terms
from lockstep_smt.effects.domain.values import BOTTOM, Const, Ref, Value, constant
from lockstep_smt.effects.python.machine import Machine

CODE, SHELL, SQL = "Python code", "a shell", "an SQL string"
# Quoting keeps text from the outer shell only.
INNER = "a shell or interpreter that another shell starts"
EVERY_SINK = frozenset([CODE, SHELL, SQL, INNER])
_STARTS_ANOTHER = re.compile(r"(\b((ba|z|da)?sh|python[\d.]*)\s+(-\w+\s+)*-[a-z]*c|\beval)\s[^;|&]*$")

_ALWAYS_A_SHELL = (
    os.system,
    os.popen,
    subprocess.getoutput,
    subprocess.getstatusoutput,
    asyncio.create_subprocess_shell,
)
_PROCESSES = (subprocess.run, subprocess.call, subprocess.check_call, subprocess.check_output, subprocess.Popen)
_INTERPRETERS = {"sh": SHELL, "bash": SHELL, "zsh": SHELL, "dash": SHELL, "python": CODE, "python3": CODE}
_SQL_CALLS = ("execute", "executemany", "executescript", "exec_driver_sql", "read_sql", "read_sql_query")
_RUNNERS = {
    "SQLDatabase": SQL,
    "QuerySQLDatabaseTool": SQL,
    "PythonREPL": CODE,
    "PythonREPLTool": CODE,
    "ShellTool": SHELL,
}
_FIRST_PARAMETERS = ("args", "cmd", "command", "source", "sql", "query", "statement", "operation", "text", "input")
_MODEL_CALLS = (
    *("invoke", "ainvoke", "stream", "astream", "batch", "abatch", "predict", "apredict", "generate", "agenerate"),
    *("generate_content", "complete", "completion", "acompletion", "chat", "kickoff", "kickoff_async", "run_sync"),
)
_MODEL_RESOURCES = re.compile(r"\b(completions|messages|responses)\.(create|parse)$|\bRunner\.run$|\bllm\.call$")
_HARMLESS = ("int", "float", "bool", "len", "UUID", "hexdigest")
_SANITIZER = re.compile(r"saniti[sz]e|escape|allowlist|whitelist|(^|shell_|sql_)quote", re.IGNORECASE)
_UNDOING = re.compile(r"un(escape|quote)", re.IGNORECASE)


@dataclass(frozen=True)
class Call:
    """`real` is the function if it is known, and `owner` the object that a method is called on."""

    spelt: str
    real: Any
    owner: Any
    arguments: Sequence[Value]
    keywords: Mapping[str, Value]
    receiver: Value

    @property
    def name(self) -> str:
        return str(getattr(self.real, "__name__", None) or self.spelt.rpartition(".")[2])

    def is_among(self, functions: Sequence[Any]) -> bool:
        return any(self.real is function for function in functions)


def real_of(value: Value) -> Any:
    """The constant or the loaded object that it surely is."""
    atom = value.only
    return atom.value if type(atom) is Const else atom.obj.real if type(atom) is Ref else None


def _first(call: Call) -> Value | None:
    named = (call.keywords[name] for name in _FIRST_PARAMETERS if name in call.keywords)
    return next(iter(call.arguments), None) or next(named, None)


def sink_of(vm: Machine, call: Call) -> tuple[str, list[Value]] | None:
    """The kind of sink, and the parts of the arguments that it interprets."""
    if call.is_among((asyncio.to_thread,)) and call.arguments:
        real = real_of(call.arguments[0])
        return sink_of(vm, replace(call, real=real, arguments=call.arguments[1:])) if real else None
    if (first := _first(call)) is None:
        return None
    if call.is_among((eval, exec)):
        return CODE, [first]
    shell = call.keywords.get("shell", constant(False)).constant is not False
    if call.is_among(_ALWAYS_A_SHELL) or (call.is_among(_PROCESSES) and shell):
        return INNER if _is_handed_on(first) else SHELL, [first]
    if call.is_among(_PROCESSES):
        return _process(_words(vm, first))
    if call.is_among((asyncio.create_subprocess_exec,)):
        return _process(list(call.arguments))
    if call.name in _SQL_CALLS or (call.name == "text" and "sqlalchemy" in str(getattr(call.real, "__module__", ""))):
        return SQL, [first]
    classes = (base for ref in call.receiver.refs for base in getattr(ref.obj.cls, "__mro__", ()))
    names = (
        *(base.__name__ for base in classes),
        *(part for r in call.receiver.refs for part in r.obj.path.split(".")),
    )
    runner = next((_RUNNERS[name] for name in names if name in _RUNNERS), None)
    return (runner, [first]) if runner and call.name in ("run", "invoke", "arun", "ainvoke") else None


def _pieces(text: Value) -> list[str | None]:
    """Its known parts, with None for each gap."""
    keys = (terms.key_of(atom) for atom in text.atoms)
    return [part for key in keys for part in ([key] if isinstance(key, str) else getattr(key, "parts", ()) or [None])]


def _is_handed_on(command: Value) -> bool:
    """Whether a gap in the command lies in the text that `sh -c` or the like is to run."""
    before = ""
    for piece in _pieces(command):
        if piece is None and _STARTS_ANOTHER.search(before):
            return True
        before += piece or "x"
    return False


def _words(vm: Machine, command: Value) -> list[Value]:
    """A list's items, if its first one is known. Otherwise the whole command."""
    if type(ref := command.only) is Ref and ref.obj.kind == "made":
        cell = vm.open(ref.obj)[1]
        first = next(iter(cell.fields), None)
        if cell.fields and not (cell.shuffled or first in cell.looped or cell.fields[first].may_be_absent):
            return list(cell.values())
    return [command]


def _process(words: list[Value]) -> tuple[str, list[Value]]:
    """Without a shell only the program's name is interpreted, unless that program is one that runs text."""
    program = os.path.basename(str(words[0].constant))
    runs = _INTERPRETERS.get(re.sub(r"\.\d+$", "", program))
    if runs and any(re.fullmatch(r"-[a-z]*c", str(word.constant)) for word in words):
        return INNER if any(map(_is_handed_on, words)) else runs, words
    return SHELL, words[:1]


def asks_a_model(call: Call) -> bool:
    return "." in call.spelt and (call.name in _MODEL_CALLS or _MODEL_RESOURCES.search(call.spelt) is not None)


def made_safe_for(call: Call, sanitizers: Collection[str]) -> frozenset[str]:
    if call.is_among((shlex.quote, shlex.join)):
        return frozenset([SHELL])
    if call.is_among((ast.literal_eval,)) or _UNDOING.search(call.name):
        return frozenset()
    if call.is_among((repr,)):
        return frozenset([CODE])
    pattern = getattr(call.owner, "pattern", None) or (_first(call) or BOTTOM).constant
    keeps_only_some = call.name == "sub" and isinstance(pattern, str) and _removes_specials(pattern)
    is_library = str(getattr(call.real, "__module__", "")).partition(".")[0] in ("html", "re", "urllib", "xml")
    by_name = call.name in sanitizers or (_SANITIZER.search(call.name) is not None and not is_library)
    return EVERY_SINK if call.name in _HARMLESS or keeps_only_some or by_name else frozenset()


def _removes_specials(pattern: str) -> bool:
    try:
        return all(re.fullmatch(pattern, character) for character in ";|&$`'\"()")
    except re.error:
        return False


def checks_its_text(call: Call) -> bool:
    """Whether a true result shows that the text has only harmless characters."""
    return call.name in ("isdigit", "isdecimal", "isalnum", "isalpha", "isidentifier", "fullmatch")
