"""JSON, YAML and TOML, parsed into the same plain data."""

import json
import re
import sys
from typing import Any, Literal

from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import TextFile

Format = Literal["json", "yaml", "toml"]

MAX_DEPTH = 64
MAX_VALUES = 20_000_000
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
SUFFIXES: dict[str, Format] = {".json": "json", ".yaml": "yaml", ".yml": "yaml", ".toml": "toml"}

_CONTAINERS = (dict, list, tuple)
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*+:)?|[][{}]')
_FIRST_LINE = re.compile(r"^[ \t]*+([^\s#].*)", re.MULTILINE)
_TOML_KEY = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+"""


def format_of(file: TextFile) -> Format:
    """By suffix, else by the first line that is not a comment."""
    if file.path is not None and file.path.suffix.lower() in SUFFIXES:
        return SUFFIXES[file.path.suffix.lower()]
    first = found[1] if (found := _FIRST_LINE.search(file.text)) else ""
    if re.match(rf"\[\[?[ \t]*(?=[A-Za-z])[^,]*\]\s*(#|$)|{_TOML_KEY}(\.[ \t]*{_TOML_KEY})*+=", first):
        return "toml"
    return "json" if first.startswith(("{", "[", "//", "/*")) else "yaml"


def parse(file: TextFile, format_: Format, max_depth: int = MAX_DEPTH) -> Any:
    if not file.text.strip():
        raise InputError(f"{file.name}: the file is empty")
    try:
        if format_ == "yaml":
            from lockstep_smt.support.yaml_reader import read_yaml

            return read_yaml(file, max_depth)[0]
        data = _parse_json(file) if format_ == "json" else _parse_toml(file)
    except RecursionError:
        raise InputError(f"{file.name}: {TOO_DEEP}") from None
    except ValueError:
        # Syntax errors were handled on the way; only Python's limit on converting digits is left.
        digits = sys.get_int_max_str_digits()
        found = re.search(rf"(?<![\d_])[\d_]{{{digits}}}", file.text)
        raise file.error_at(found.start() if found else 0, f"a number has more than {digits} digits") from None
    check_size(data, file.name, max_depth)
    return data


def check_size(data: Any, name: str, max_depth: int = MAX_DEPTH) -> None:
    """Refuse data that the recursive code after this could not walk. Also stops at a cycle."""
    level: list[Any] = [[data]]
    count = 0
    for _ in range(max_depth + 1):
        count += sum(map(len, level))
        if count > MAX_VALUES:
            raise InputError(f"{name}: more values than the limit of {MAX_VALUES:,}")
        level = [
            part
            for holder in level
            for part in (holder.values() if isinstance(holder, dict) else holder)
            if type(part) is not str and isinstance(part, _CONTAINERS)
        ]
        if not level:
            return
    raise InputError(f"{name}: {TOO_DEEP}")


class _DuplicateKey(Exception):
    pass


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _DuplicateKey
    return members


def _parse_json(file: TextFile) -> Any:
    try:
        return json.loads(file.text, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise file.error_at(error.pos, f"not valid JSON: {_json_cause(error)}{file.paste_hint(error.pos)}") from None
    except (_DuplicateKey, RecursionError):
        raise _locate(file) from None


def _json_cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if not rest or error.msg.startswith("Unterminated"):
        return "the file ends too early; was it cut short?"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments; use a 'description' key, or YAML"
    if (before.endswith(",") and rest[0] in "]}") or "trailing comma" in error.msg:
        return "a comma cannot come before a closing bracket"
    if error.msg == "Extra data":
        return "there is more text after the end of the document"
    if rest[0] in "'\u2018\u201c":
        return 'text needs straight double quotes (")'
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at")


def _locate(file: TextFile) -> InputError:
    """The first repeated key or excess of nesting. The parser reports neither with a place."""
    open_keys: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(file.text):
        if token[2]:
            if (key := json.loads(token[1])) in open_keys[-1]:
                return file.error_at(token.start(), f"duplicate key {key!r}")
            open_keys[-1].add(key)
        elif token[0] in ("]", "}"):
            open_keys.pop()
        elif not token[1]:
            open_keys.append(set())
            if len(open_keys) > MAX_DEPTH:
                return file.error_at(token.start(), TOO_DEEP)
    return InputError(f"{file.name}: {TOO_DEEP}")


def _parse_toml(file: TextFile) -> Any:
    import tomllib

    # The parser takes quadratic time and memory on a long dotted key.
    if long_key := re.search(rf"(?m)^[ \t\[]*+(?:{_TOML_KEY}\.[ \t]*+){{{MAX_DEPTH}}}", file.text):
        raise file.error_at(long_key.start(), TOO_DEEP)
    try:
        return tomllib.loads(file.text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        cause = f"not valid TOML: {cause[:1].lower()}{cause[1:]}"
        if numbers := re.findall(r"\d+", place):
            line, column = map(int, numbers)
            index = sum(len(text) + 1 for text in file.text.split("\n")[: line - 1]) + column - 1
            raise file.error_at(index, cause + file.paste_hint(index)) from None
        raise file.error_at(len(file.text), f"{cause} at the end of the file") from None
