"""Read `# lockstep-smt: ignore[LS101] reason` comments."""

import ast
import io
import os
import re
import tokenize
from pathlib import Path

from lockstep_smt.load.repository.projects import shown_path
from lockstep_smt.project.acceptance import ACCEPTABLE, Acceptance

_OURS = re.compile(r"#\s*lockstep-smt\s*:(.*)")
_IGNORE = re.compile(r"\s*ignore\[([^\]]+)\][\s:-]*(.*)")
# Another tool's comment on the same line is not a reason.
_NEXT_COMMENT = re.compile(r"(?:^|\s)#\s.*")


def comments_in(file: str) -> tuple[list[Acceptance], list[str]]:
    """The file's acceptances, and what is wrong with the comments that give none."""
    try:
        source = Path(file).read_bytes() if os.path.isfile(file) else b""
        if b"lockstep-smt" not in source:
            return [], []
        tokens = [token for token in tokenize.tokenize(io.BytesIO(source).readline) if token.type == tokenize.COMMENT]
        fields = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.AnnAssign)]
    except (OSError, SyntaxError, ValueError, RecursionError, tokenize.TokenError):
        return [], []
    # A formatter may wrap a long declaration and leave the comment on its last line.
    spans = [range(field.lineno, (field.end_lineno or field.lineno) + 1) for field in fields]
    found, problems = [], []
    for token in tokens:
        if (ours := _OURS.search(token.string)) is None:
            continue
        line, column = token.start
        origin = f"{shown_path(file)}:{line}"
        ignore = _IGNORE.match(ours[1])
        if ignore is None or not (reason := _NEXT_COMMENT.sub("", ignore[2]).strip()):
            form = "# lockstep-smt: ignore[LS101] why it is harmless"
            problems.append(f"{origin}: this comment accepts nothing; it needs a code and a reason, as in `{form}`")
            continue
        about = line if token.line[:column].strip() else line + 1
        lines = next((span for span in spans if about in span), range(about, about + 1))
        for code in dict.fromkeys(code.strip() for code in ignore[1].split(",")):
            if code in ACCEPTABLE:
                found.append(Acceptance("comment", origin, code, reason, file=file, lines=lines))
            else:
                problems.append(f"{origin}: {code!r} cannot be accepted; only {', '.join(ACCEPTABLE)} can")
    return found, problems
