"""What a reducer's code mentions: its constants, names and operators. They steer sampling and the guessing of types."""

import dis
import functools
import sys
from dataclasses import dataclass, field
from enum import Enum
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from lockstep_smt.model.values import fields_of

_MOST_OBJECTS = 400
_LONGEST_TEXT = 40
_LIBRARIES = ("langgraph", "langchain_core", "pydantic", *sys.stdlib_module_names)


@dataclass
class Clues:
    """`keys` are the strings used as subscripts or with `get`, and `attributes` the names after a dot.

    `namespace` is the module's, for finding its classes.
    """

    constants: list[Any] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    classes: list[type] = field(default_factory=list)
    namespace: dict[str, Any] = field(default_factory=dict)

    def of_class(self, cls: type) -> list[Any]:
        return [constant for constant in self.constants if type(constant) is cls]


def clues_in(function: Any) -> Clues:
    clues, pending = Clues(), [function]
    seen: dict[int, Any] = {}
    while pending and len(seen) < _MOST_OBJECTS:
        thing = pending.pop(0)
        if id(thing) not in seen:
            seen[id(thing)] = thing
            pending += _inside(thing, clues)
    clues.constants = list({(type(constant), constant): constant for constant in clues.constants}.values())
    clues.keys = list(dict.fromkeys(clues.keys))
    return clues


def _inside(thing: Any, clues: Clues) -> list[Any]:
    if isinstance(thing, Enum):
        return [type(thing)]
    if thing is None or type(thing) in (int, float) or (type(thing) is str and len(thing) <= _LONGEST_TEXT):
        clues.constants.append(thing)
    elif isinstance(thing, type):
        clues.classes.append(thing)
    elif isinstance(thing, functools.partial):
        return [thing.func, *thing.args, *thing.keywords.values()]
    elif isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    elif isinstance(thing, dict):
        return [*thing, *thing.values()]
    elif isinstance(thing, list | tuple | set | frozenset):
        return sorted(thing, key=repr) if isinstance(thing, set | frozenset) else list(thing)
    elif isinstance(thing, FunctionType) and thing.__globals__.get("__name__", "").partition(".")[0] not in _LIBRARIES:
        clues.namespace = clues.namespace or thing.__globals__
        cells = [cell.cell_contents for cell in thing.__closure__ or () if "empty" not in repr(cell)]
        defaults = [*(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()]
        return [*_in_code(thing.__code__, thing.__globals__, clues), *cells, *defaults]
    elif hasattr(thing, "__name__"):
        clues.names.add(thing.__name__)
    elif callable(thing) and type(thing).__module__ == "operator":
        mentioned = clues.attributes if type(thing).__name__ == "attrgetter" else clues.keys
        mentioned += [key for key in thing.__reduce__()[1] if isinstance(key, str)]
    else:
        own = fields_of(thing) or getattr(thing, "__dict__", {})
        return [*own.values(), *([type(thing).__call__] if callable(thing) else [])]
    return []


def _in_code(code: CodeType, namespace: dict[str, Any], clues: Clues) -> list[Any]:
    found: list[Any] = []
    instructions = list(dis.get_instructions(code))
    for place, instruction in enumerate(instructions):
        name, value = instruction.opname, instruction.argval
        if isinstance(value, CodeType):
            found += _in_code(value, namespace, clues)
        elif "CONST" in name or name == "LOAD_SMALL_INT":
            found.append(value)
            earlier = [other.argval for other in instructions[max(place - 2, 0) : place]]
            later = "".join(other.opname + other.argrepr for other in instructions[place + 1 : place + 2])
            if isinstance(value, str) and (
                "SUBSCR" in later or "[]" in later or {"get", "itemgetter"} & set(map(str, earlier))
            ):
                clues.keys.append(value)
        elif "NONE" in name:
            found.append(None)
        elif name.startswith(("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD")):
            clues.names.add(value)
            if name != "LOAD_GLOBAL" and not isinstance(namespace.get(str(instructions[place - 1].argval)), ModuleType):
                clues.attributes.append(value)
            found += [namespace[value]] if name == "LOAD_GLOBAL" and value in namespace else []
        else:
            clues.names.add(instruction.argrepr.rstrip("=") if name == "BINARY_OP" else name)
    return found
