"""What each rule means, from rules.md in this folder. docs/rules.md is a copy of it."""

import functools
import re
from importlib import resources

from lockstep_smt.report.rules import RULES
from lockstep_smt.support.errors import InputError, did_you_mean


def page() -> str:
    return resources.files(__package__).joinpath("rules.md").read_text("utf-8")


@functools.cache
def sections() -> dict[str, str]:
    return {part[3:8]: part.rstrip() + "\n" for part in re.split(r"(?m)^(?=## LS\d{3})", page())[1:]}


def index() -> str:
    width = max(len(rule.kind) for rule in RULES)
    return "".join(f"{rule.code}  {rule.kind:{width}}  {rule.summary}\n" for rule in RULES)


def explain(name: str) -> str:
    """`name` is a code or a kind. The page's fences become indentation."""
    rules = {key: rule for rule in RULES for key in (rule.code, rule.kind)}
    if (rule := rules.get(name.upper()) or rules.get(name.lower())) is None:
        raise InputError(f"there is no rule {name!r}{did_you_mean(name, rules)}\n`lockstep-smt explain` lists them")
    lines, fenced = [], False
    for line in sections().get(rule.code, f"{rule.code} {rule.kind}\n\n{rule.summary}").removeprefix("## ").split("\n"):
        if line.startswith("```"):
            fenced = not fenced
        else:
            lines.append(f"    {line}".rstrip() if fenced else line)
    return "\n".join(lines).rstrip() + "\n"
