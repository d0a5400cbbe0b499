"""Record what models answer, by request, so that their own variation is no difference and each call is paid once."""

import asyncio
import functools
import hashlib
import json
import re
import threading
import time
from collections.abc import Callable, Coroutine, Hashable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import httpx
from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.messages import message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, ChatResult, Generation, LLMResult
from pydantic_core import to_jsonable_python

from lockstep_smt.explore.texts import text_of
from lockstep_smt.replay.schedules.observer import TASKS
from lockstep_smt.replay.schedules.outcomes import plain
from lockstep_smt.replay.schedules.scheduler import current_seat, unscheduled
from lockstep_smt.replay.schedules.threads import Patch, around

_MODEL_PATH = re.compile(r"/(completions|responses|messages|embeddings|embed|chat|generate)$")


class NotRecorded(Exception):
    """A replay made a request that the recorded run did not."""


class _Kind(NamedTuple):
    """`request` describes a call, or is None if it is no model's. `dump` and `load` convert its answer for JSON."""

    request: Callable[..., Any]
    dump: Callable[[Any], Any]
    load: Callable[..., Any]


def _model(model: Any) -> list[Any]:
    """Models with no parameters to tell them apart are told apart by the node that asks."""
    return [type(model).__qualname__, dict(model._identifying_params) or [task.name for task in TASKS.get()]]


def _chat_request(model: Any, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any) -> Any:
    return [_model(model), messages, stop, options]


def _text_request(model: Any, prompts: Any, stop: Any = None, *_: Any, **options: Any) -> Any:
    of_the_run = ("callbacks", "tags", "metadata", "run_name", "run_id")
    return [_model(model), prompts, stop, {name: value for name, value in options.items() if name not in of_the_run}]


def _http_request(client: Any, request: httpx.Request, **_: Any) -> Any:
    body, path = getattr(request, "_content", b""), request.url.path
    is_a_models = (_MODEL_PATH.search(path) and b'"model"' in body) or path.lower().endswith("generatecontent")
    return [request.url.host, path, body] if request.method == "POST" and is_a_models else None


def _dump_response(response: httpx.Response) -> Any:
    """A failure is not kept, so that the client's retry is a real one."""
    kept = {"type": response.headers.get("content-type", ""), "text": response.read().decode(errors="replace")}
    return kept if response.is_success else None


_CHAT = _Kind(
    _chat_request,
    lambda result: [message_to_dict(each.message) for each in result.generations],
    lambda data, *_, **__: ChatResult(generations=[ChatGeneration(message=each) for each in messages_from_dict(data)]),
)
_TEXT = _Kind(
    _text_request,
    lambda result: [[each.text for each in own] for own in result.generations],
    lambda data, *_, **__: LLMResult(generations=[[Generation(text=text) for text in own] for own in data]),
)
_HTTP = _Kind(
    _http_request,
    _dump_response,
    lambda data, _, request, **__: httpx.Response(
        200, headers={"content-type": data["type"]}, text=data["text"], request=request
    ),
)


class Answers:
    """One run's. With `closed`, a request that is not `known` raises."""

    def __init__(self, known: Mapping[str, Any], closed: bool) -> None:
        self._known, self._closed = known, closed
        self.new: dict[str, Any] = {}
        self._asked: dict[str, list[tuple[Hashable, ...]]] = {}

    def patches(self) -> list[Patch]:
        calls = [
            (_CHAT, BaseChatModel, "_generate_with_cache", "_agenerate_with_cache"),
            (_TEXT, BaseLLM, "generate", "agenerate"),
        ]
        return [
            *(around(cls, name, functools.partial(self._call, kind)) for kind, cls, name, _ in calls),
            *(around(cls, name, functools.partial(self._call_async, kind)) for kind, cls, _, name in calls),
            around(httpx.Client, "send", functools.partial(self._call, _HTTP)),
            around(httpx.AsyncClient, "send", functools.partial(self._call_async, _HTTP)),
            # A stream then falls back on the call that is recorded.
            (BaseChatModel, "_should_stream", lambda *_, **__: False),
        ]

    def _key(self, kind: _Kind, args: Any, options: Any) -> str | None:
        """A node that asks the same thing again may get a new answer, as a loop may depend on that."""
        seat = current_seat()
        if seat is None or (request := kind.request(*args, **options)) is None:
            return None
        digest = hashlib.sha256(text_of(plain(request, Path("\0"))).encode(errors="replace")).hexdigest()[:32]
        tasks = TASKS.get()
        names, steps = (
            tuple(task.name for task in tasks),
            tuple(task.config["metadata"].get("langgraph_step") for task in tasks),
        )
        earlier = self._asked.setdefault(digest, [])
        count = sum(each[0] == names and (each[1] != steps or each[2] == seat.strand) for each in earlier)
        earlier.append((names, steps, seat.strand))
        return f"{digest}.{count}"

    def _is_new(self, key: str) -> bool:
        if self._closed and key not in self._known:
            raise NotRecorded("a model was asked something that is not in the record")
        return key not in self._known and key not in self.new

    def _answer(self, kind: _Kind, key: str, real: Any, args: Any, options: Any) -> Any:
        if real is not None:
            if (data := kind.dump(real)) is None:
                return real
            self.new[key] = to_jsonable_python(data, fallback=repr)
        return kind.load(json.loads(json.dumps(self.new.get(key, self._known.get(key)))), *args, **options)

    def _call(self, kind: _Kind, real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if (key := self._key(kind, args, options)) is None:
            return real(*args, **options)
        with unscheduled():
            answer = self._answer(kind, key, real(*args, **options) if self._is_new(key) else None, args, options)
        # Other tasks may run while a model thinks, but not before it is asked: they could change the request.
        time.sleep(0)
        return answer

    async def _call_async(self, kind: _Kind, real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if (key := self._key(kind, args, options)) is None:
            return await real(*args, **options)
        with unscheduled():
            answer = self._awaited(real(*args, **options)) if self._is_new(key) else None
            if isinstance(answer, httpx.Response):
                self._awaited(answer.aread())
            answer = self._answer(kind, key, answer, args, options)
        await asyncio.sleep(0)
        return answer

    def _awaited(self, call: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(call, self._real_loop).result()

    @functools.cached_property
    def _real_loop(self) -> asyncio.AbstractEventLoop:
        """The run's own loop has no real clock, and no other task may run while this one is answered."""
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        return loop
