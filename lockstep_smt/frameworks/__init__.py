"""Read Google ADK, CrewAI, AutoGen and OpenAI Agents programs as interleaving graphs."""

import importlib
from collections.abc import Mapping

from lockstep_smt.frameworks.code import CodeReader
from lockstep_smt.frameworks.lowering import graph_of
from lockstep_smt.frameworks.outline import Outline
from lockstep_smt.frontends.frameworks import Program
from lockstep_smt.frontends.langgraph.wiring import Declaration
from lockstep_smt.inference.volatility import Volatile
from lockstep_smt.model.errors import Undecided
from lockstep_smt.model.graph import Graph

_READERS = {"adk": "adk", "autogen": "autogen", "crew": "crews", "flow": "flows", "openai": "openai_agents"}


def outline_of(program: Program, code: CodeReader, cautious: bool) -> Outline:
    reader = importlib.import_module(f"{__name__}.{_READERS[program.framework]}")
    try:
        outline: Outline = reader.outline_of(program.root, code, cautious)
    except (AttributeError, ImportError) as error:
        raise Undecided(f"this version of the framework is not understood ({error})") from error
    return outline


def infer(program: Program, declarations: Mapping[str, Declaration]) -> Graph:
    """Once some code is seen to change something outside the state, all is read again if any relied on it."""
    volatile = Volatile()
    while True:
        code = CodeReader(volatile, declarations)
        seen, widened = (outline_of(program, code, cautious) for cautious in (False, True))
        if not volatile.touches(code.relied):
            return graph_of(seen, widened, program.name)
