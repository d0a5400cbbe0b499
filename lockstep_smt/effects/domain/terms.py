"""What terms say: the text that they build, the keys that they can be, and the tests of the snapshot that they are."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from lockstep_smt.effects.domain.names import Names, Site, Term
from lockstep_smt.effects.domain.values import Atom, Const, Opaque
from lockstep_smt.model.keys import Key

ANY_KEY = Key()
_OPERATORS = ("+", "-", "*", "==", "<", ">", "in")
_BRACKETS = {"list": "[]", "tuple": "()", "set": "{}"}


def term_of_atom(names: Names, atom: Atom) -> Term | None:
    return names.term("const", atom.value) if type(atom) is Const else atom.term


def applied(names: Names, op: str, *parts: Term | None) -> Term | None:
    return None if None in parts else names.term(op, *parts)


def text(names: Names, pieces: Iterable[Term | str | None]) -> Term | None:
    """The text made of these, where None is any text. A term with such a gap is a pattern, and names no one value."""
    flat: list[Term | str | None] = []
    for piece in pieces:
        if type(piece) is Term and piece.op in ("text", "pattern"):
            parts = piece.args
        elif type(piece) is Term and piece.op == "const" and type(piece.args[0]) in (str, int):
            parts = (str(piece.args[0]),)
        else:
            parts = (piece,)
        for part in (part for part in parts if part != ""):
            if type(part) is str and flat and type(flat[-1]) is str:
                flat[-1] += part
            elif part is not None or flat[-1:] != [None]:
                flat.append(part)
    if all(type(part) is str for part in flat):
        return names.term("const", "".join(map(str, flat)))
    return None if flat == [None] else names.term("pattern" if None in flat else "text", *flat)


def exact(term: Term | None) -> Term | None:
    return None if term is None or term.op == "pattern" else term


def rewritten(names: Names, term: Term | None, change: Callable[[Term], Term | None]) -> Term | None:
    """`change` replaces a subterm, or returns it as it is. None stands for a value that is not known."""
    if term is None or (changed := change(term)) is not term:
        return term and changed
    parts = [rewritten(names, part, change) if type(part) is Term else part for part in term.args]
    if term.op in ("text", "pattern"):
        return text(names, parts)
    if term.op == "number" and parts[0] is not None and parts[0].op == "const":
        return text(names, parts)
    lost = any(type(old) is Term and exact(new) is None for old, new in zip(term.args, parts, strict=True))
    return None if lost else names.term(term.op, *parts)


def timeless(names: Names, term: Term | None) -> Term | None:
    """The term with each answer named by its request alone, as a service is a function of that."""

    def change(part: Term) -> Term | None:
        return applied(names, "answer to", timeless(names, part.args[1])) if part.op == "answer" else part

    return exact(rewritten(names, term, change))


def key_of(atom: Atom) -> Hashable:
    """The constant, or the pattern that it fits."""
    if type(atom) is Const:
        key: Hashable = atom.value
        return key
    if type(atom) is Opaque and atom.term is not None and atom.term.op in ("text", "pattern"):
        parts = [part if type(part) is str else None for part in atom.term.args]
        return Key(tuple(parts)) if any(parts) else ANY_KEY
    return ANY_KEY


def _varies(term: Term | str | None) -> bool:
    return term is None or (type(term) is Term and any(leaf.op != "state" for leaf in term.leaves))


def _numbers_at_the_start(parts: Sequence[Any], edge: int) -> list[Term]:
    """The integers that can be read back from one end of a text, as each is followed by something else."""
    found = []
    for place, part in enumerate(parts):
        if type(part) is Term and part.op == "number":
            following = parts[place + 1] if place + 1 < len(parts) else " "
            if type(following) is not str or following[edge].isdigit():
                break
            found.append(part)
        elif _varies(part):
            break
    return found


def _is_scaled_index(term: Term) -> bool:
    """Whether it is a loop's index, shifted or multiplied by integers."""
    if term.op not in ("+", "-", "*"):
        return term.op == "each" and term.args[1] == "index"
    constants = [part.args[0] for part in term.args if part.op == "const"]
    whole = len(constants) == 1 and type(constants[0]) is int and (constants[0] != 0 or term.op != "*")
    return whole and any(map(_is_scaled_index, term.args))


def recoverable(term: Term | None) -> set[Term]:
    """The terms whose values can be told from this one's."""
    if term is None:
        return set()
    parts: list[Any] = []
    if term.op in ("tuple", "number", "path"):
        parts = list(term.args)
    elif term.op != "each" and _is_scaled_index(term):
        parts = [part for part in term.args if part.op != "const"]
    elif term.op in ("text", "pattern"):
        varying = [part for part in term.args if _varies(part)]
        ends = [*_numbers_at_the_start(term.args, 0), *_numbers_at_the_start(term.args[::-1], -1)]
        parts = varying if len(varying) == 1 else ends
    return {term}.union(*(recoverable(part) for part in parts if type(part) is Term))


def identifies(key: Term | None, loop: Site) -> bool:
    """Whether the key differs in each iteration of the loop."""
    for term in recoverable(key):
        first_of_pair = term.op == "item" and term.args[1].op == "const" and term.args[1].args == (0,)
        leaf, roles = (term.args[0], ("pair",)) if first_of_pair else (term, ("distinct", "index", "pair"))
        if leaf.op == "each" and leaf.args[0] == loop and leaf.args[1] in roles:
            return True
    return False


def spelt(term: Term, spell_channel: Callable[[Term], str | None]) -> str | None:
    """A Python expression for the term, if it is made of constants, channels and a few pure operations."""
    if term.op == "state":
        return spell_channel(term)
    if term.op == "const":
        return repr(term.args[0]) if type(term.args[0]) in (type(None), bool, int, str) else None
    parts = [spelt(part, spell_channel) if type(part) is Term else repr(part) for part in term.args]
    if None in parts or term.op in ("each", "past", "answer", "pattern"):
        return None
    return _spelling(term.op, [str(part) for part in parts])


def _spelling(op: str, parts: list[str]) -> str | None:
    if op in _OPERATORS:
        return f"({parts[0]} {op} {parts[1]})"
    if op in _BRACKETS and (parts or op != "set"):
        return f"{_BRACKETS[op][0]}{', '.join(parts)}{',' * (op == 'tuple' and len(parts) == 1)}{_BRACKETS[op][1]}"
    if op == "dict" and parts:
        return "{" + ", ".join(f"{key}: {item}" for key, item in zip(parts[::2], parts[1::2], strict=True)) + "}"
    if op == "item":
        return f"{parts[0]}[{parts[1]}]"
    if op == "slice":
        return f"{parts[0]}[{':'.join('' if part == 'None' else part for part in parts[1:]).removesuffix(':')}]"
    if op == "text":
        return f"({' + '.join(parts)})"
    name = {"len": "len", "number": "str", "shown": "str"}.get(op)
    return f"{name}({parts[0]})" if name else f"{op.replace('.', '_')}({', '.join(parts)})" if "." in op else None
