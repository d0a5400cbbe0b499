"""CrewAI crews: tasks run in their order, and an async one runs on until the next task that is not."""

import os
import re
from collections.abc import Iterator
from typing import Any

from lockstep_smt.effects.entry import location_of
from lockstep_smt.effects.frameworks.code import Behaviour, CodeReader
from lockstep_smt.effects.frameworks.outline import Activity, Outline, Use, output_of, sometimes
from lockstep_smt.load.frameworks import is_a
from lockstep_smt.load.stopping.build_sites import site_of

_ADVICE = "drop `async_execution` from the earlier task, or give each task a file and an agent of its own"
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_NAME_WORDS = 5


def outline_of(crew: Any, code: CodeReader, cautious: bool) -> Outline:
    outline = Outline("CrewAI", _ADVICE)
    names = {id(task): outline.unique(_name_of(task)) for task in crew.tasks}
    scope: list[Activity] = []
    last: tuple[str, ...] = ()
    running: list[str] = []
    for place, task in enumerate(crew.tasks):
        name = (
            names[id(task)]
            if all(task is not other for other in crew.tasks[:place])
            else outline.unique(names[id(task)])
        )
        conditional = is_a(task, "crewai", "ConditionalTask")
        if conditional or not task.async_execution:
            last, running = (*last, *running), []
        context = task.context if isinstance(task.context, list) else []
        uses = [Use("reads", output_of(names[id(other)])) for other in context if id(other) in names]
        uses += [*_files(task, crew.tasks), *(_worker(task, crew, last) if task.async_execution else [])]
        # Without a context, a task is given the outputs of earlier ones, in the order of the list.
        earlier = [] if isinstance(task.context, list) or not task.context else last
        uses += [Use("reads", output_of(other)) for other in earlier]
        uses += sometimes(use for behaviour in _code_of(task, crew, code) for use in behaviour.uses)
        scope.append(Activity(name, uses, site_of(task), after=last, sure=not conditional))
        if task.async_execution:
            running.append(name)
        else:
            last = (name,)
    outline.scopes.append(scope)
    return outline


def _code_of(task: Any, crew: Any, code: CodeReader) -> Iterator[Behaviour]:
    """Its tools, callbacks and guardrails."""
    for tool in [*(task.tools or ()), *(getattr(task.agent, "tools", None) or ())]:
        function = getattr(tool, "func", None) or tool._run
        yield code.read(tool.name, function, {}, _unshared) if location_of(function) else code.library_tool(tool)
    guardrails = getattr(task, "guardrails", None) or []
    hooks = [task.callback, task.guardrail, *(guardrails if isinstance(guardrails, list | tuple) else [guardrails])]
    hooks += [
        getattr(task, "condition", None),
        crew.task_callback,
        crew.step_callback,
        getattr(task.agent, "step_callback", None),
    ]
    for hook in (hook for hook in hooks if callable(hook) and location_of(hook)):
        yield code.read(getattr(hook, "__name__", "a callback"), hook, {}, _unshared)


def _unshared(use: Use) -> list[Use]:
    return []


def _name_of(task: Any) -> str:
    return str(task.name or " ".join(task.description.split()[:_NAME_WORDS]) or "task")


def _file_of(task: Any) -> str:
    return os.path.abspath(os.path.expanduser(task.output_file)) if task.output_file else ""


def _files(task: Any, tasks: list[Any]) -> list[Use]:
    if not (file := _file_of(task)):
        return []

    def key(path: str) -> tuple[str]:
        return (f"file {os.path.relpath(os.path.realpath(path))}",)

    pattern = ".*".join(map(re.escape, _PLACEHOLDER.split(file)))
    others = {_file_of(other) for other in tasks} - {"", file} if _PLACEHOLDER.search(file) else set()
    alike = [other for other in sorted(others) if re.fullmatch(pattern, other) or _ends_agree(file, other)]
    doubt = "the inputs may give both files one name"
    return [Use("replaces", key(file), always=True), *(Use("changes", key(other), doubt=doubt) for other in alike)]


def _ends_agree(one: str, other: str) -> bool:
    """Two names with placeholders can be made equal unless their fixed beginnings or endings differ."""
    (first, *_, last), parts = _PLACEHOLDER.split(one), _PLACEHOLDER.split(other)
    starts = first.startswith(parts[0]) or parts[0].startswith(first)
    return len(parts) > 1 and starts and (last.endswith(parts[-1]) or parts[-1].endswith(last))


def _worker(task: Any, crew: Any, after: tuple[str, ...]) -> list[Use]:
    """An agent has one executor, which raises if a second task starts on it."""
    managed = crew.process == "hierarchical"
    role = "manager" if managed else f"{getattr(task.agent, 'role', '').strip()}"
    agents = list({id(other.agent): other.agent for other in crew.tasks}.values())
    namesakes = [id(each) for each in agents if getattr(each, "role", "").strip() == role]
    number = "" if managed or len(namesakes) < 2 else f" #{namesakes.index(id(task.agent)) + 1}"
    # Each group of tasks gets a key of its own, as a later one cannot undo the exception.
    when = f" after {after[-1]}" if after else ""
    uses = [Use("replaces", (f"agent {role}{number}{when}",), always=True)]
    if crew.memory or getattr(task.agent, "memory", None):
        uses.append(Use("changes", ("memory",), doubt="tasks that run together recall from and save to one memory"))
    if getattr(task.agent, "allow_delegation", False):
        uses.append(Use("changes", (), doubt="it may delegate to an agent that another task is using"))
    return uses
