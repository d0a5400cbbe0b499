"""Stop a project's code where it would start a graph, so that loading never runs a node."""

import contextlib
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, FrameType, ModuleType
from typing import Any, NamedTuple, NoReturn

from lockstep_smt.load.repository.projects import is_users, shown_path
from lockstep_smt.load.stopping.entry_points import intercepted
from lockstep_smt.support.errors import InputError, OutOfTime

# How long the load may go on after another thread has tried to start a graph, before it is taken to wait for that.
_PATIENCE_SECONDS = 0.5


class Call(NamedTuple):
    """A frame of the project's code, as it was at the start."""

    code: CodeType
    line: int
    variables: Mapping[str, Any]
    globals: Mapping[str, Any]


@dataclass(frozen=True)
class Start:
    """`subject` was about to start. `calls` led to that, outermost first, and `modules` includes unfinished ones."""

    subject: Any
    calls: tuple[Call, ...]
    modules: Mapping[str, ModuleType]

    @property
    def place(self) -> str:
        return f"{shown_path(self.calls[-1].code.co_filename)}:{self.calls[-1].line}" if self.calls else "an import"


class TooLate(InputError):
    """What was asked for is not built by the `start` at which loading stopped."""

    def __init__(self, start: Start, complaint: str) -> None:
        super().__init__(
            f"{complaint}: loading stops at {start.place}, where a graph would start to run, and it is not built by "
            'then; put that call under `if __name__ == "__main__":`'
        )
        self.start = start

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, self.args


class Stopped(TooLate):
    """The code that was being run came to a start."""


class _Halt(SystemExit):
    """An event loop ends at a SystemExit, and a thread does so in silence."""


class _Load:
    def __init__(self, base: FrameType | None) -> None:
        self.start: Start | None = None
        self._thread = threading.current_thread()
        self._outside = {frame for frame, _ in traceback.walk_stack(base)}
        self._bystanders = set(threading.enumerate()) - {self._thread}
        self._finished = threading.Event()
        self._survivors: set[threading.Thread] = set()

    def finish(self) -> bool:
        """Whether threads of the project live on."""
        self._survivors = set(threading.enumerate()) - self._bystanders - {self._thread}
        self._finished.set()
        return bool(self._survivors)

    def notice(self, subject: Any) -> None:
        thread, frame = threading.current_thread(), sys._getframe()
        ours = thread not in self._survivors if self._finished.is_set() else thread in self._bystanders
        # A project may prove its own graph as it is imported, and a replay runs only stand-ins.
        if ours or any(_is_replay(each) for each, _ in traceback.walk_stack(frame)):
            return
        if self.start is None and not self._finished.is_set():
            waiting = [] if thread is self._thread else self._frames(sys._current_frames().get(self._thread.ident or 0))
            calls = (Call(f.f_code, f.f_lineno, dict(f.f_locals), f.f_globals) for f in waiting + self._frames(frame))
            self.start = Start(subject, tuple(calls), dict(sys.modules))
        if thread is not self._thread and not self._finished.wait(_PATIENCE_SECONDS) and self.can_be_interrupted:
            signal.pthread_kill(self._thread.ident or 0, signal.SIGURG)
        self._halt(frame)

    @property
    def can_be_interrupted(self) -> bool:
        return self._thread is threading.main_thread() and hasattr(signal, "SIGURG")

    def interrupt(self, _: int, frame: FrameType | None) -> None:
        if self.start is not None and self._frames(frame):
            self._halt(frame)

    def _frames(self, innermost: FrameType | None) -> list[FrameType]:
        frames = [frame for frame, _ in traceback.walk_stack(innermost)] if innermost else []
        return [
            frame for frame in reversed(frames) if frame not in self._outside and is_users(frame.f_code.co_filename)
        ]

    def _halt(self, frame: FrameType | None) -> NoReturn:
        """A bare `except` would carry on, so the next line of the project's that runs raises again."""
        frames = self._frames(frame)

        def refuse(_: FrameType, event: str, __: Any) -> Any:
            if event == "line":
                raise _Halt
            return refuse

        def arm(*_: Any) -> None:
            # Python drops a trace function that raises, so each call and return puts it back.
            if sys.gettrace() is not _untraced:
                for each in frames:
                    each.f_trace = refuse
                sys.settrace(_untraced)

        sys.settrace(None)
        sys.setprofile(arm)
        arm()
        raise _Halt


def _untraced(*_: Any) -> None:
    return None


def _is_replay(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("lockstep_smt.replay.")


# Interception outlasts a load whose threads do.
_lasting = contextlib.ExitStack()
_loads: list[_Load] = []


def stop_before(subject: Any) -> None:
    """Stop the load in progress as if this were about to start."""
    _loads[-1].notice(subject)


@contextlib.contextmanager
def stopping_starts(complaint: str) -> Iterator[None]:
    """Raises Stopped if the block tried to start a graph, whatever became of it after that."""
    load, trace, profile = _Load(sys._getframe()), sys.gettrace(), sys.getprofile()
    with contextlib.ExitStack() as stack:
        stack.enter_context(intercepted(load.notice))
        _loads.append(load)
        handler = signal.signal(signal.SIGURG, load.interrupt) if load.can_be_interrupted else None
        try:
            yield
        except (OutOfTime, KeyboardInterrupt):
            raise
        except BaseException:
            if load.start is None:
                raise
        finally:
            _loads.pop()
            if load.start is not None:
                sys.setprofile(profile)
                sys.settrace(trace)
            if handler is not None:
                signal.signal(signal.SIGURG, handler)
            if load.finish():
                _lasting.push(stack.pop_all())
    if load.start is not None:
        raise Stopped(load.start, complaint)
