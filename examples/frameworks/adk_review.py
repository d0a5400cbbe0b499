"""Google ADK: two reviewers run in parallel, and an editor works from their notes."""

from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent


def pipeline(style_key: str, facts_key: str, model="gemini-2.5-flash") -> SequentialAgent:
    style = LlmAgent(name="style", model=model, instruction="Review the style of {draft}.", output_key=style_key)
    facts = LlmAgent(name="facts", model=model, instruction="Check the facts in {draft}.", output_key=facts_key)
    editor = LlmAgent(
        name="editor",
        model=model,
        instruction=f"Revise {{draft}} by {{{style_key}}} and {{{facts_key}}}.",
        output_key="final",
        include_contents="none",
    )
    return SequentialAgent(
        name="review", sub_agents=[ParallelAgent(name="reviewers", sub_agents=[style, facts]), editor]
    )


racing = pipeline("notes", "notes")
safe = pipeline("style_notes", "fact_notes")
