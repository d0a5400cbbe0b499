from crewai import Agent, Crew, Process, Task
from crewai.agents.agent_builder.base_agent import BaseAgent
from crewai.flow.flow import Flow, listen, start
from crewai.project import CrewBase, agent, crew, task
from pydantic import BaseModel


@CrewBase
class Survey:
    agents: list[BaseAgent]
    tasks: list[Task]

    agents_config = "config/agents.yaml"
    tasks_config = "config/tasks.yaml"

    @agent
    def analyst(self) -> Agent:
        return Agent(config=self.agents_config["analyst"], verbose=True)

    @task
    def survey(self) -> Task:
        return Task(config=self.tasks_config["survey"])

    @crew
    def crew(self) -> Crew:
        return Crew(agents=self.agents, tasks=self.tasks, process=Process.sequential, verbose=True)


class State(BaseModel):
    topic: str = ""
    report: str = ""


class Research(Flow[State]):
    @start()
    def choose(self):
        self.state.topic = "tides"

    @listen(choose)
    def investigate(self):
        result = Survey().crew().kickoff(inputs={"topic": self.state.topic})
        self.state.report = result.raw

    @listen(investigate)
    def announce(self):
        print("See report.md")


if __name__ == "__main__":
    Research().kickoff()
