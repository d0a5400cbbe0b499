from langgraph.func import entrypoint, task
from _scripted import scripted

model = scripted("editor")
SECTIONS = ["world", "business", "science"]


@task
def write_section(section: str, topic: str, covered: list[str]) -> str:
    text = model.invoke(f"Write the {section} section on {topic}. Already covered: {sorted(covered)}").content
    covered.append(section)
    return text


@entrypoint()
def graph(request: dict) -> dict:
    covered: list[str] = []
    futures = [write_section(s, request["text"], covered) for s in SECTIONS]
    return {"digest": "\n\n".join(f.result() for f in futures)}
