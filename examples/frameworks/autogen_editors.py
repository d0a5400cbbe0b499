"""AutoGen GraphFlow: a writer, two editors and a publisher."""

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import DiGraphBuilder, GraphFlow
from autogen_core.models import ChatCompletionClient


class NoModel:
    """A proof calls no model, so a placeholder will do."""

    model_info = {"function_calling": False, "vision": False}  # noqa: RUF012


def team(edges: list[tuple[str, str]], client: ChatCompletionClient) -> GraphFlow:
    builder = DiGraphBuilder()
    for name in ("writer", "grammar", "style", "publisher"):
        builder.add_node(AssistantAgent(name, client, system_message=name))
    for source, target in edges:
        builder.add_edge(source, target)
    return GraphFlow(builder.get_participants(), graph=builder.build())


def racing(client=NoModel) -> GraphFlow:
    return team([("writer", "grammar"), ("writer", "style"), ("grammar", "publisher"), ("style", "publisher")], client)


def safe(client=NoModel) -> GraphFlow:
    return team([("writer", "grammar"), ("grammar", "style"), ("style", "publisher")], client)
