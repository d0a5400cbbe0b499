"""A real function to give LangGraph in place of one that a task makes. The analysis puts that one in `box.target`."""

from typing import Any


def forwarder(box: Any, is_async: bool) -> Any:
    def forward(*args: Any, **keywords: Any) -> Any:
        return box.target(*args, **keywords)

    async def forward_and_wait(*args: Any, **keywords: Any) -> Any:
        return await box.target(*args, **keywords)

    return forward_and_wait if is_async else forward
