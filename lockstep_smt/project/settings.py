"""The settings under `[tool.lockstep-smt]` in pyproject.toml."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PrivateAttr

from lockstep_smt.load.langgraph.wiring import Declaration
from lockstep_smt.load.repository.projects import folders_above, shown_path
from lockstep_smt.load.requirements import RequirementSpec
from lockstep_smt.project.acceptance import AcceptableCode, FailOn
from lockstep_smt.support.documents import parse
from lockstep_smt.support.files import read_text
from lockstep_smt.support.misfits import Misfit
from lockstep_smt.support.validation import FileModel, Name, in_file, validate

_TABLE = "lockstep-smt"


class NodeConfig(FileModel):
    """The arguments of `lockstep_smt.declare`, for code that should not import it."""

    reads: tuple[str, ...] | None = None
    writes: tuple[str, ...] | None = None
    goto: tuple[str, ...] | None = None
    fan_out: Literal["one", "several", "send"] = "one"


class RequirementConfig(RequirementSpec):
    """Without a `target` it is required of every Python target of the project."""

    target: Name | None = None
    within: list[Name] | None = None


class AcceptConfig(FileModel):
    """Without a `target` it holds for every graph of the project. With `within`, only inside the subgraph or agent that
    those nodes lead to, or only outside all of them if it is empty.
    """

    channel: Name
    reason: Name
    rule: AcceptableCode = "LS101"
    target: Name | None = None
    within: list[Name] | None = None


class Config(FileModel):
    targets: list[Name] = Field(default_factory=list)
    timeout: Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)] | None = None
    stub_missing: Annotated[bool, Field(strict=True)] = False
    fail_on: FailOn = "merge-order"
    baseline: Name | None = None
    accept: list[AcceptConfig] = Field(default_factory=list)
    load_timeout: Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)] = 60
    nodes: dict[str, NodeConfig] = Field(default_factory=dict)
    libraries: dict[
        Name, Literal["pure", "holds", "changes", "service", "display", "stateful", "local", "middleware"]
    ] = Field(default_factory=dict)
    arguments: dict[Name, dict[Name, Any]] = Field(default_factory=dict)
    sanitizers: list[Name] = Field(default_factory=list)
    requirements: list[RequirementConfig] = Field(default_factory=list)
    _file: str = PrivateAttr(default="")

    @property
    def file(self) -> str:
        return self._file

    def read_from(self, file: str) -> "Config":
        self._file = file
        return self

    @property
    def declarations(self) -> dict[str, Declaration]:
        return {name: Declaration(**dict(node)) for name, node in self.nodes.items()}


def config_for(folder: Path) -> Config:
    """From the nearest pyproject.toml that has the table, in the folder or above it in its repository."""
    for file in (parent / "pyproject.toml" for parent in folders_above(folder)):
        # Another tool's file is not ours to find fault with.
        if not file.is_file() or _TABLE not in (text := read_text(shown_path(file))).text:
            continue
        tools = parse(text, "toml").get("tool")
        if isinstance(tools, dict) and _TABLE in tools:
            with in_file(text.name):
                try:
                    return validate(Config, tools[_TABLE]).read_from(text.name)
                except Misfit as misfit:
                    raise Misfit(str(misfit), "tool", _TABLE, *misfit.place) from None
    return Config()
