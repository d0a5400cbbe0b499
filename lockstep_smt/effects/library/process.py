"""The process's environment, and its end."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.values import (
    BOTTOM,
    NONE,
    Value,
)
from lockstep_smt.effects.library.rules import needed, rule
from lockstep_smt.effects.python import conditions
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.exceptions import throw
from lockstep_smt.effects.python.lookups import lookup

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


@rule("os.getenv")
def _getenv(vm: Machine, args: Args) -> Value:
    found = lookup(vm, vm.world.adopt(os.environ), needed(args, 0, "key"))
    return conditions.or_default(vm, found, args.get(1, "default") or NONE)


@rule("sys.exit", "builtins.{exit,quit}")
def _exit(vm: Machine, args: Args) -> Value:

    throw(vm, NONE)
    return BOTTOM
