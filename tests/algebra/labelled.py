"""The model-labelled reducers, as they are or with their annotations changed."""

import ast
import json
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "cases" / "reducers"
LABELS = {name: case["laws"] for name, case in json.loads((FOLDER / "labels.json").read_text()).items()}
STATUS = {True: "proved", False: "refuted", None: "not_applicable"}


def _bare(annotation):
    """`list` for `list[str] | None`, and `Any` for what is no container."""
    text = ast.unparse(annotation).removeprefix("Optional[")
    return ast.Name(text[:4]) if text.startswith(("list[", "dict[")) else ast.Constant("Any")


def write_stripped(folder, bare=False):
    """Copy the cases with no annotations on their functions, or with only `list`, `dict` and `Any`."""
    for file in FOLDER.glob("*.py"):
        tree = ast.parse(file.read_text())
        for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
            function.returns = None
            for parameter in function.args.args:
                parameter.annotation = _bare(parameter.annotation) if bare and parameter.annotation else None
        (folder / file.name).write_text(ast.unparse(tree))
