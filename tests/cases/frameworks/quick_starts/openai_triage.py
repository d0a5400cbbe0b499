import asyncio

from agents import Agent, GuardrailFunctionOutput, InputGuardrail, Runner, function_tool
from pydantic import BaseModel


class Screening(BaseModel):
    allowed: bool
    reason: str


@function_tool
def trivia() -> str:
    """A fact about the past."""
    return "Oxford is older than the Aztec empire."


screen = Agent(name="Screen", instructions="Is this about school work?", output_type=Screening)
history = Agent(name="History", handoff_description="The past", instructions="Explain.", tools=[trivia])
maths = Agent(name="Maths", handoff_description="Numbers", instructions="Show each step.")


async def school_only(ctx, agent, text):
    result = await Runner.run(screen, text, context=ctx.context)
    verdict = result.final_output_as(Screening)
    return GuardrailFunctionOutput(output_info=verdict, tripwire_triggered=not verdict.allowed)


triage = Agent(
    name="Triage",
    instructions="Pick a tutor.",
    handoffs=[history, maths],
    input_guardrails=[InputGuardrail(guardrail_function=school_only)],
)


async def main():
    print((await Runner.run(triage, "When did Rome fall?")).final_output)


if __name__ == "__main__":
    asyncio.run(main())
