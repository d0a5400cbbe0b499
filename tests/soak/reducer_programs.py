"""Reducers as source text: mutants of the labelled ones, and random ones from a typed grammar."""

import ast
import copy
import functools
import json
import re
from pathlib import Path

CASES = Path(__file__).parents[1] / "cases"
_SWAPS = [
    (ast.Add, ast.Sub, ast.BitOr, ast.BitAnd),
    (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
    (ast.In, ast.NotIn),
    (ast.Is, ast.IsNot),
    (ast.And, ast.Or),
    (ast.Mult, ast.Mod, ast.FloorDiv),
]
_RIVALS = [
    ("min", "max"),
    ("any", "all"),
    ("sorted", "list", "set"),
    ("append", "extend"),
    ("gcd", "lcm"),
    ("union", "difference", "intersection"),
    ("get", "setdefault", "pop"),
]

TYPES = {"I": "int", "L": "list[int]", "S": "set[int]", "D": "dict[int, int]", "G": "dict[int, set[int]]"}
# A capital stands for an expression of that type, and B for a condition. `n` and `k` are integers.
_EXPRESSIONS = {
    "I": "I + I; I - I; max(I, I); min(I, I); abs(I); I % 2; (I if B else I); (I or I); len(L); sum(L); "
    "max(L, default=0); min(S, default=1); D.get(I, 0); next(iter(L), 0); max(L, key=abs, default=0)",
    "B": "I < I; I <= I; I == I; I in L; I in S; I in D; not B; (B and B); L; S <= S; any(n > I for n in L)",
    "L": "L + L; sorted(L); sorted(S); sorted(L, key=abs); sorted(L, reverse=True); sorted(L)[:2]; sorted(L)[-2:]; "
    "sorted(S)[:2]; L[:2]; L[::-1]; list(S); list(D); list(D.values()); [I for n in L]; [n for n in L if B]; [I]; "
    "(L if B else L); list(dict.fromkeys(L)); sorted(L + L); sorted(L + L, key=lambda n: n % 2)[:2]",
    "S": "S | S; S | S; S & S; S - S; S ^ S; set(L); set(D); {I for n in S}; {n for n in S if B}; {I}; (S or S); "
    "G.get(I, set())",
    "D": "D | D; {**D, I: I}; {k: I for k, n in D.items()}; {k: n for k, n in D.items() if B}; {I: n for n in L}; "
    "{k: max(D.get(k, 0), D.get(k, 0)) for k in D | D}; (D if B else D); dict(sorted(D.items()))",
    "G": "G | G; {k: G.get(k, set()) | G.get(k, set()) for k in G | G}; {k: set(S) for k in D}; (G or G)",
}
_EMPTY = {"I": "0; 1; 2", "L": "[]; [1]", "S": "set(); {1}", "D": "{}; {1: 1}", "G": "{}"}
_COPY = {"I": "a", "L": "list(a)", "S": "set(a)", "D": "dict(a)", "G": "dict(a)"}
_CHANGES = {
    "I": "out += n; out = max(out, n); out = I",
    "L": "out.append(n); out.append(I); out.insert(0, n); out.sort(); out = L; out += L; del out[2:]",
    "S": "out.add(n); out.add(I); out.discard(n); out ^= {n}; out |= S; out = S",
    "D": "out[k] = n; out[k] = out.get(k, 0) + n; out[k] = max(out.get(k, n), n); out[I] = I; out.pop(k, 0); "
    "out.setdefault(k, n); out[n] = out.get(n, 0) + 1; out.update(D)",
    "G": "out.setdefault(k, set()).add(n); out.setdefault(k, set()).update(S); "
    "out[k] = S; out.get(k, set()).discard(n); out[k] = out.get(k, set()) | S; out.pop(k, 0); "
    "out[k] = out.get(n, set()); a.get(k, set()).add(n)",
}
_LOOPS = {
    "I": "for n in (a, b):; for n in range(b % 3):",
    "L": "for n in b:; for n in a + b:; for k, n in enumerate(b):; for n in sorted(b):",
    "S": "for n in b:; for n in sorted(b):; for n in a | b:",
    "D": "for k, n in b.items():; for k, n in b.items():; for k in b:; for n in b.values():",
    "G": "for k in b:; for k in list(a):",
}
# Ways to get at the arguments from an expression of another type.
_READINGS = {
    "I": {"L": "[@]", "S": "{@}", "D": "{@: 1}"},
    "L": {"S": "set(@)", "I": "len(@)", "D": "dict.fromkeys(@, 1)"},
    "S": {"L": "sorted(@)", "I": "len(@)"},
    "D": {"I": "@.get(k, 0)", "S": "set(@)", "L": "list(@.values())"},
    "G": {"S": "@.get(k, set())", "L": "list(@)"},
}


def generated(rng):
    """The source of a module, and the name of its reducer."""
    kind = rng.choice("ILLSDDG")

    def pick(options):
        return rng.choice(options.split("; "))

    def filled(template, depth, names):
        return re.sub(r"\b[IBLSDG]\b", lambda hole: expression(hole[0], depth, names), template)

    def expression(wanted, depth, names):
        if wanted == "B" or (depth > 0 and rng.random() < 0.6):
            return f"({filled(pick(_EXPRESSIONS[wanted]), depth - 1, names)})"
        reading = "@" if wanted == kind else _READINGS[kind].get(wanted)
        if wanted == "I" and rng.random() < 0.5:
            return rng.choice("nnk")
        return reading.replace("@", rng.choice(names)) if reading and rng.random() < 0.9 else pick(_EMPTY[wanted])

    lines, names = ["n, k = 0, 1"], ["a", "b"]
    if rng.random() < 0.2:
        lines.append(f"if {expression('B', 1, names)}: return {rng.choice(names)}")
    if rng.random() < 0.6:
        names = [*names, "out"]
        lines += [f"out = {rng.choice([_COPY[kind], _COPY[kind], 'a', pick(_EMPTY[kind])])}", pick(_LOOPS[kind])]
        for _ in range(rng.choice([1, 1, 2])):
            guard = f"if {expression('B', 1, names)}: " * (rng.random() < 0.5)
            action = pick("break; continue") if guard and rng.random() < 0.2 else pick(_CHANGES[kind])
            lines.append(f"    {guard}{filled(action, 1, names)}")
        lines += ["n, k = 0, 1", f"return {'out' if rng.random() < 0.6 else expression(kind, 1, ['out'])}"]
    else:
        lines.append(f"return {filled(pick(_EXPRESSIONS[kind]), 2, names)}")
    body = "".join(f"    {line}\n" for line in lines)
    return f"def f(a: {TYPES[kind]}, b: {TYPES[kind]}):\n{body}", "f"


@functools.cache
def _labelled():
    """The modules and names of the reducers that a `def` makes."""
    found = []
    for labels in sorted(CASES.glob("reducers*/labels.json")):
        for file, name in (target.split(":") for target in json.loads(labels.read_text())):
            if f"def {name}(" in (source := (labels.parent / file).read_text()):
                found.append((source, name))
    for source in (file.read_text() for file in sorted(CASES.glob("reducers_varied/*.py"))):
        found += [(source, name) for name in re.findall(r"^def ([a-z]\w*)\(", source, re.MULTILINE)]
    return found


def mutated(rng):
    """The source of a module, and the name of the reducer in it that was changed."""
    source, name = rng.choice(_labelled())
    tree = ast.parse(source)
    function = next(node for node in tree.body if getattr(node, "name", None) == name)
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    names = sorted({node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)})
    names += [parameter.arg for parameter in function.args.args]
    before = ast.dump(function)
    for _ in range(100):
        _mutate(rng.choice(nodes), names, rng)
        if ast.dump(function) != before:
            break
    return ast.unparse(tree), name


def _mutate(node, names, rng):
    def another(old, families):
        return rng.choice(next((family for family in families if old in family), [old]))

    match node:
        case ast.BinOp() | ast.IfExp() if rng.random() < 0.4:
            one, other = ("left", "right") if isinstance(node, ast.BinOp) else ("body", "orelse")
            vars(node).update({one: getattr(node, other), other: getattr(node, one)})
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign():
            node.op = another(type(node.op), _SWAPS)()
        case ast.Compare():
            node.ops[0] = another(type(node.ops[0]), _SWAPS)()
        case ast.Name(name, ast.Load()):
            node.id = another(name, [names, *_RIVALS])
        case ast.Attribute(_, name):
            node.attr = another(name, _RIVALS)
        case ast.Constant(bool(value)):
            node.value = not value
        case ast.Constant(int(value)):
            node.value = value + rng.choice([-1, 1])
        case ast.Call(keywords=[_, *rest]):
            node.keywords = rest
        case ast.If() | ast.IfExp():
            node.test = rng.choice([ast.UnaryOp(ast.Not(), node.test), ast.Constant(True), ast.Constant(False)])
        case ast.For():
            node.body.append(rng.choice([ast.Break(), copy.deepcopy(node.body[0])]))
