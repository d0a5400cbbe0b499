"""What a project's code finds around it while it loads."""

import contextlib
import os
import socket
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from lockstep_smt.load.secrets.env_sources import RECORD
from lockstep_smt.support.monkeypatch import patched

# What each load left as `warnings.showwarning`, before it was put back.
warning_hooks: list[Any] = []


class NetworkOff(OSError):
    """The project's code tried to use the network under --stub-missing."""


@contextlib.contextmanager
def network_off() -> Iterator[None]:
    """A guard against accidents, not a sandbox: it covers Python's `socket` module only."""

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise NetworkOff("the network is off while this is loaded")

    with contextlib.ExitStack() as stack:
        for name in ("connect", "connect_ex", "sendto"):
            stack.enter_context(patched(socket.socket, name, refuse))
        for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
            stack.enter_context(patched(socket, name, refuse))
        yield


@contextlib.contextmanager
def as_a_script(name: str) -> Iterator[None]:
    """No arguments and no warnings."""
    with (
        patched(sys, "argv", [name]),
        warnings.catch_warnings(action="ignore"),
        # Importing LangChain puts filters of its own first.
        patched(warnings, "showwarning", lambda *_, **__: None),
    ):
        try:
            yield
        finally:
            warning_hooks.append(warnings.showwarning)


@contextlib.contextmanager
def with_variables(variables: Mapping[str, str]) -> Iterator[None]:
    """They win over the process's own, as they do in LangGraph's server."""
    before = {name: os.environ.get(name) for name in variables}
    RECORD.values.update(variables.items())
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
