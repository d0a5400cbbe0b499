"""Build HTML in which every plain string is text. Only `tag` makes markup."""

import html
import re
from collections.abc import Iterable

from lockstep_smt.report import text


class Html(str):
    """Markup that is already safe."""


Content = str | None | Iterable["Content"]


def joined(content: Content) -> Html:
    if content is None or isinstance(content, Html):
        return content or Html()
    if isinstance(content, str):
        return Html(html.escape(text.escape(content)))
    return Html("".join(map(joined, content)))


def tag(name: str, /, *content: Content, **attributes: object) -> Html:
    """`name` may carry classes, as in "div.card.wide". An attribute that is None is left out."""
    element, *classes = name.split(".")
    given = {"class": " ".join(filter(None, classes)) or None, **attributes}
    spelled = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{joined(f"{value:.1f}" if isinstance(value, float) else str(value))}"'
        for key, value in given.items()
        if value is not None
    )
    return Html(f"<{element}{spelled}>" + ("" if element in ("input", "meta") else f"{joined(content)}</{element}>"))


def prose(message: str) -> Html:
    """A message, with what it has in backticks as code."""
    return joined(tag("code", part) if n % 2 else part for n, part in enumerate(re.split(r"`([^`]+)`", message)))


def card(title: str, *content: Content, classes: str = "", tools: Content = None) -> Html:
    return tag(f"section.card.{classes}", tag("header", tag("h3", title), tools), content)


def table(heads: Iterable[Content], rows: Iterable[Iterable[Content]]) -> Html:
    head = tag("thead", tag("tr", (tag("th", cell, scope="col") for cell in heads)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("div.scroll", tag("table", head, body))
