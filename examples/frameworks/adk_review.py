"""Google ADK: two reviewers run in parallel, and an editor works from their notes."""

from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent
from google.adk.workflow import JoinNode, Workflow


def agents(style_key: str, facts_key: str, model) -> list[LlmAgent]:
    revise = f"Revise {{draft}} by {{{style_key}}} and {{{facts_key}}}."
    return [
        LlmAgent(name="style", model=model, instruction="Review the style of {draft}.", output_key=style_key),
        LlmAgent(name="facts", model=model, instruction="Check the facts in {draft}.", output_key=facts_key),
        LlmAgent(name="editor", model=model, instruction=revise, output_key="final"),
    ]


def racing(model="gemini-2.5-flash") -> SequentialAgent:
    """The reviewers share a key, and the editor is shown their replies in the order in which they arrived."""
    style, facts, editor = agents("notes", "notes", model)
    return SequentialAgent(
        name="review", sub_agents=[ParallelAgent(name="reviewers", sub_agents=[style, facts]), editor]
    )


def safe(model="gemini-2.5-flash") -> Workflow:
    """Each reviewer has a key of its own, and a Workflow's node is not shown the history."""
    style, facts, editor = agents("style_notes", "fact_notes", model)
    return Workflow(name="review", edges=[("START", (style, facts), JoinNode(name="both"), editor)])
