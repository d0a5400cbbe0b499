"""Read Google ADK, CrewAI, AutoGen and OpenAI Agents programs as interleaving graphs."""

import importlib
from collections.abc import Mapping

from lockstep_smt.effects import assumptions
from lockstep_smt.effects.frameworks.code import CodeReader
from lockstep_smt.effects.frameworks.lowering import graph_of
from lockstep_smt.effects.frameworks.outline import Activity, Outline, anything
from lockstep_smt.effects.interpreter import Interpreter
from lockstep_smt.load.frameworks import Program
from lockstep_smt.load.langgraph.wiring import Declaration
from lockstep_smt.model.graph import Graph
from lockstep_smt.support.errors import Undecided

_MOST_ROUNDS = 60


def _outline_of(program: Program, code: CodeReader, cautious: bool) -> Outline:
    reader = importlib.import_module(f"{__name__}.{program.framework.reader}")
    try:
        outline: Outline = reader.outline_of(program.root, code, cautious)
    except (AttributeError, ImportError) as error:
        if code.vm.strict:
            raise
        raise Undecided(f"this version of the framework is not understood ({error})") from error
    return outline


def outlined(
    program: Program,
    declarations: Mapping[str, Declaration],
    libraries: Mapping[str, str],
    machine: type[Interpreter] = Interpreter,
) -> tuple[CodeReader, Outline, Outline]:
    """The outline of what was seen, and that of all that may happen."""
    code = CodeReader(declarations, libraries, machine)
    for _ in range(_MOST_ROUNDS):
        widened = _outline_of(program, code, cautious=True)
        if code.is_settled() and not code.vm.distrust_failures():
            return code, _outline_of(program, code, cautious=False), widened
    raise Undecided(f"what the steps share did not settle in {_MOST_ROUNDS} rounds")


def infer(program: Program, declarations: Mapping[str, Declaration], libraries: Mapping[str, str]) -> Graph:
    code, seen, widened = outlined(program, declarations, libraries)
    for reason, location in code.vm.world.settings.doubts:
        names = (widened.unique(f"{which} task") for which in ("one", "another"))
        widened.scopes.append([Activity(name, [anything(reason, location)], location) for name in names])
    for outline in (seen, widened):
        outline.assumptions = [*code.assumptions(), *outline.assumptions, assumptions.TYPES, outline.wiring]
    return graph_of(seen, widened, program.name)
