"""T-strings, which keep their values as they are."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import Value, constant
from lockstep_smt.effects.python.iteration import new_sequence

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


def template(vm: Machine, node: Any) -> Value:
    """Its `parts` are what iterating over it gives."""
    classes, texts, holes, parts = importlib.import_module("string.templatelib"), [""], [], []
    for part in node.values:
        if isinstance(part, ast.Constant):
            texts[-1] += str(part.value)
            parts.append(constant(part.value))
            continue
        fields: dict[Hashable, Value] = {
            "value": vm.evaluate(part.value),
            "expression": constant(part.str),
            "conversion": constant(None if part.conversion == -1 else chr(part.conversion)),
            "format_spec": vm.evaluate(part.format_spec) if part.format_spec else constant(""),
        }
        holes.append((vm.new(classes.Interpolation, Cell(fields)), fields["value"]))
        parts.append(holes[-1][0])
        texts.append("")
    held = {
        "strings": map(constant, texts),
        "interpolations": (hole for hole, _ in holes),
        "values": (value for _, value in holes),
        "parts": parts,
    }
    return vm.new(classes.Template, Cell({name: new_sequence(vm, tuple, *items) for name, items in held.items()}))
