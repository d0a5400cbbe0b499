"""Turn the imports inside witnesses into statements, as a person would write them."""

import ast
from collections.abc import Iterable


class _Hoisting(ast.NodeTransformer):
    def __init__(self, taken: set[str]) -> None:
        self.modules: dict[str, str] = {}
        self._taken = taken

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        match node.value:
            case ast.Call(
                ast.Attribute(ast.Call(ast.Name("__import__")), "import_module"), [ast.Constant(str(module))]
            ):
                if node.attr not in self._taken and self.modules.setdefault(node.attr, module) == module:
                    return ast.Name(node.attr)
        return self.generic_visit(node)


def hoisted(expressions: Iterable[str]) -> tuple[list[str], list[str]]:
    """The import statements, and the expressions as they read after those."""
    expressions = list(expressions)
    if not any("import_module" in each for each in expressions):
        return [], expressions
    try:
        trees = [ast.parse(each, mode="eval") for each in expressions]
    except (SyntaxError, ValueError, RecursionError):
        return [], expressions
    hoisting = _Hoisting({node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)})
    shorter = [ast.unparse(hoisting.visit(tree)) for tree in trees]
    names: dict[str, list[str]] = {}
    for name, module in sorted(hoisting.modules.items()):
        names.setdefault(module, []).append(name)
    return [f"from {module} import {', '.join(own)}" for module, own in sorted(names.items())], shorter
