"""CrewAI: two async tasks save their reports, and a third sums them up."""

from crewai import Agent, Crew, Task


def crew(market_file: str, rivals_file: str, llm=None) -> Crew:
    def task(name: str, **settings) -> Task:
        agent = Agent(role=f"{name} analyst", goal="Report briefly.", backstory="An analyst.", llm=llm)
        return Task(name=name, description=f"Write the {name} report.", expected_output="Text", agent=agent, **settings)

    market = task("market", async_execution=True, output_file=market_file)
    rivals = task("rivals", async_execution=True, output_file=rivals_file)
    tasks = [market, rivals, task("summary", context=[market, rivals])]
    return Crew(agents=[each.agent for each in tasks], tasks=tasks)


def racing(llm=None) -> Crew:
    return crew("report.md", "report.md", llm)


def safe(llm=None) -> Crew:
    return crew("market.md", "rivals.md", llm)
