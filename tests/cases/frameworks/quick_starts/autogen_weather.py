import asyncio
from unittest.mock import Mock

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.ui import Console


async def forecast(city: str) -> str:
    """The weather in a city."""
    return f"It snows in {city}."


async def main():
    client = Mock(model_info={"function_calling": True, "vision": False})
    agent = AssistantAgent("guide", client, tools=[forecast], system_message="Help.", reflect_on_tool_use=True)
    await Console(agent.run_stream(task="How is the weather in Oslo?"))


if __name__ == "__main__":
    asyncio.run(main())
