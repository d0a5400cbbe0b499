"""Offline stand-in for a chat model. Stateless: the reply depends on the request only."""
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedModel(GenericFakeChatModel):
    turns: list = []
    label: str = "model"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        done = {c["id"] for m in messages if m.type == "ai" for c in m.tool_calls}
        for i, turn in enumerate(self.turns):
            if f"{self.label}-{i}-0" not in done:
                calls = [{"name": n, "args": dict(a), "id": f"{self.label}-{i}-{j}"} for j, (n, a) in enumerate(turn)]
                reply = AIMessage("", tool_calls=calls)
                break
        else:
            reply = AIMessage(f"{self.label}: {messages[-1].content}")
        return ChatResult(generations=[ChatGeneration(message=reply)])


def scripted(label, *turns):
    """Each turn is a list of (tool name, args); after the last, the model answers in text."""
    return ScriptedModel(messages=iter(()), label=label, turns=list(turns), disable_streaming=True)
