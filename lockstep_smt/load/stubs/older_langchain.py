"""Stand-ins for the chains and agents that LangChain had before 1.0. They are read by the analysis, and never run.

Each asks the same models and calls the same tools as the real one may, side by side only where that does.
"""

import asyncio
import json
from typing import Any

from langchain_core.tools import Tool, tool

from lockstep_smt.load.stubs.langgraph_support import AgentState, create_agent


def create_tool_calling_agent(llm: Any, tools: Any = (), prompt: Any = None, *_: Any, **__: Any) -> Any:
    return llm if prompt is None else prompt | llm


class _Chain:
    def __init__(self, memory: Any, callbacks: Any) -> None:
        self.memory, self.config = memory, {"callbacks": callbacks}

    def _recalled(self, inputs: Any) -> Any:
        return {"inputs": inputs, "history": self.memory and self.memory.load_memory_variables(inputs)}

    def _finished(self, inputs: Any, answer: Any) -> Any:
        outputs = json.loads(f"{inputs}{answer}")
        if self.memory is not None:
            self.memory.save_context(inputs, outputs)
        return outputs

    def invoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        raise NotImplementedError

    async def ainvoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        return self.invoke(input, config)

    def run(self, *inputs: Any, **named: Any) -> str:
        return str(self.invoke([inputs, named]))

    async def arun(self, *inputs: Any, **named: Any) -> str:
        return str(await self.ainvoke([inputs, named]))

    __call__, predict, apredict = run, run, arun


class LLMChain(_Chain):
    def __init__(
        self, llm: Any, prompt: Any, output_parser: Any = None, memory: Any = None, callbacks: Any = None, **_: Any
    ) -> None:
        super().__init__(memory, callbacks)
        self.llm, self.prompt, self.output_parser = llm, prompt, output_parser

    def invoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        answer = self.llm.invoke(self.prompt.invoke([self._recalled(input), config]), self.config)
        return self._finished(input, answer if self.output_parser is None else self.output_parser.invoke(answer))


class AgentExecutor(_Chain):
    def __init__(self, agent: Any, tools: Any, memory: Any = None, callbacks: Any = None, **_: Any) -> None:
        super().__init__(memory, callbacks)
        self.agent, self.tools = agent, list(tools)

    @classmethod
    def from_agent_and_tools(cls, agent: Any, tools: Any, **options: Any) -> "AgentExecutor":
        return cls(agent, tools, **options)

    def _calls(self, inputs: Any, steps: list[str], config: Any) -> Any:
        request = {**inputs, "intermediate_steps": steps, "agent_scratchpad": steps} if type(inputs) is dict else inputs
        answer = self.agent.invoke(request, [config, self.config])
        return json.loads(f"{answer}{self._recalled(inputs)}{steps}")

    def invoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        steps: list[str] = []
        while calls := self._calls(input, steps, config):
            steps += [str(self.tools[int(call["tool"])].invoke(call["input"])) for call in calls]
        return self._finished(input, [steps, calls])

    async def ainvoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        steps: list[str] = []
        while calls := self._calls(input, steps, config):
            running = [self.tools[int(call["tool"])].ainvoke(call["input"]) for call in calls]
            steps.append(str(await asyncio.gather(*running)))
        return self._finished(input, [steps, calls])


def initialize_agent(tools: Any, llm: Any, agent: Any = None, **options: Any) -> AgentExecutor:
    return AgentExecutor(llm, tools, **options)


_AGENT_KINDS = ("tool_calling", "react", "openai_functions", "openai_tools", "structured_chat", "json_chat")
# By module of `langchain`.
STAND_INS: dict[str, dict[str, Any]] = {
    "agents": {
        "create_agent": create_agent,
        "AgentState": AgentState,
        "Tool": Tool,
        "tool": tool,
        "AgentExecutor": AgentExecutor,
        "initialize_agent": initialize_agent,
        **{f"create_{kind}_agent": create_tool_calling_agent for kind in _AGENT_KINDS},
    },
    "chains": {"LLMChain": LLMChain},
    "chains.llm": {"LLMChain": LLMChain},
}
