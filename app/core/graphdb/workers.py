"""Objects that live in worker processes, where a call can be ended for its time or its memory.

The engine is native code: it may ignore its deadline, and it aborts when memory or stack runs out.
Workers are fresh interpreters, since forking is unsafe beside threads and `multiprocessing` would
run the user's script again. Functions cross by name, so they must be importable from `app.core`.
"""

import atexit
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import psutil

from ..common.errors import InfrastructureError, TrellisError
from ..common.files import MIB

T = TypeVar("T")
R = TypeVar("R")

# On Windows, an environment's python.exe only launches this, whose memory is what must be watched.
_PYTHON = getattr(sys, "_base_executable", sys.executable) if os.name == "nt" else sys.executable
_TICK_SECONDS = 0.02
_START_SECONDS = 600
# A worker that holds this much more than its object is replaced, which gives the memory back.
_SLACK = 256 * MIB
# A busy worker is waited for this long before another is started: most calls are far shorter.
_PATIENCE_SECONDS = 0.1
# A full pool in which no call has begun or ended for this long holds only slow calls.
_STALL_SECONDS = 0.25


class Stopped(TrellisError):
    """A call ended its worker, and the worker's object is lost."""


class OutOfTime(Stopped):
    pass


class OutOfMemory(Stopped):
    pass


class Crashed(Stopped):
    """The worker died by itself, as when the system refuses it memory or its stack overflows."""


class _Process:
    """One interpreter, and the thread that kills it when a call passes its bounds."""

    def __init__(self) -> None:
        try:
            self._child = subprocess.Popen(
                [_PYTHON, "-P", Path(__file__).with_name("worker_main.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is for the parent alone.
            )
            self._usage = psutil.Process(self._child.pid)
        except (OSError, psutil.Error) as error:
            raise InfrastructureError(f"the embedded engine did not start: {error}") from None
        package = __name__.removesuffix(".graphdb.workers")  # `app.core`, or its alias.
        self._unsent = [(os.getpid(), package, sys.path)]
        self._bounds: tuple[float, float] | None = None
        self._passed: Stopped | None = None
        self._judging, self._called = threading.Lock(), threading.Event()
        self.last_seen = 0
        """The bytes that it held when it was last looked at, which only a long call causes."""
        threading.Thread(target=self._watch, name="trellis-worker-watch", daemon=True).start()

    @property
    def alive(self) -> bool:
        """False also in a fork of the parent, which must start workers of its own."""
        return self._passed is None and self._child.poll() is None

    def measure(self) -> int:
        with suppress(psutil.Error):
            self.last_seen = self._usage.memory_info().rss
        return self.last_seen

    def ask(self, request: tuple[Any, ...], seconds: float, memory: float) -> Any:
        assert self._child.stdin and self._child.stdout
        # Pickled twice, so that a message which cannot be read still leaves the stream in step.
        messages = [*self._unsent, pickle.dumps(request)]
        self._unsent = []
        self._bounds = time.monotonic() + seconds, memory
        self._called.set()
        try:
            for message in messages:
                pickle.dump(message, self._child.stdin)
            self._child.stdin.flush()
            reply = pickle.load(self._child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()
            raise self._passed or _death(self._child.returncode) from None
        except BaseException:
            self.stop()
            raise
        finally:
            with self._judging:
                self._bounds = None
        value, error = pickle.loads(reply)
        if error is not None:
            raise error
        return value

    def stop(self) -> None:
        self._child.kill()
        with suppress(OSError), self._child:  # Leaving it closes the pipes, and waits.
            pass
        self._called.set()

    def _watch(self) -> None:
        while self._child.returncode is None:
            self._called.wait()
            time.sleep(_TICK_SECONDS)
            with self._judging:
                self._called.clear()
                if self._bounds is None:
                    continue
                self._called.set()
                deadline, memory = self._bounds
                if self.measure() > memory:
                    self._passed = OutOfMemory("it needs too much memory")
                elif time.monotonic() > deadline:
                    self._passed = OutOfTime("it passed the time limit")
                if self._passed:
                    self._child.kill()
                    return


def _death(code: int) -> TrellisError:
    how = (signal.strsignal(-code) if code < 0 else None) or f"exit status {code}"
    if -code in (signal.SIGTERM, signal.SIGINT):  # Someone ended it, as at a shutdown.
        return InfrastructureError(f"the embedded engine was stopped from outside ({how})")
    return Crashed(f"it needs too much memory, or nests too deeply: the engine stopped ({how})")


# One emptied process is kept, so that opening graph after graph starts only one interpreter.
_spare: queue.Queue[_Process] = queue.Queue(maxsize=1)


@atexit.register
def _stop_spare() -> None:
    with suppress(queue.Empty):
        _spare.get_nowait().stop()


def _take_process() -> _Process:
    with suppress(queue.Empty):
        if (process := _spare.get_nowait()).alive:
            return process
        process.stop()
    return _Process()


class Worker(Generic[T]):
    """`build(*args)`, kept in a process of its own. It serves one thread at a time."""

    def __init__(self, build: Callable[..., T], *args: Any) -> None:
        self._process = _take_process()
        self._finalizer = weakref.finalize(self, self._process.stop)
        try:
            self._process.ask(("build", build, args), _START_SECONDS, float("inf"))
        except BaseException as error:
            self._finalizer()
            if isinstance(error, Stopped | ImportError | MemoryError):
                raise InfrastructureError(f"the embedded engine did not start: {error}") from None
            raise
        self._resting = self._process.measure()

    @property
    def sound(self) -> bool:
        """Whether it is alive, and not swollen by an earlier call."""
        return self._process.alive and self._process.last_seen < 2 * self._resting + _SLACK

    def call(self, function: Callable[..., R], *args: Any, seconds: float, megabytes: float) -> R:
        """What `function(the object, *args)` returns or raises there, or else `Stopped`.

        `megabytes` is beside what the worker holds already, and one working copy of the object.
        """
        held = self._process.last_seen
        memory = held + self._resting + megabytes * MIB
        try:
            result: R = self._process.ask(("call", function, args), seconds, memory)
        except MemoryError:
            self._finalizer()
            raise OutOfMemory("it needs too much memory") from None
        finally:
            if self._process.last_seen != held:  # What it left behind is not the next call's fault.
                self._process.measure()
        return result

    def close(self) -> None:
        if self._finalizer.alive and self._process.alive and self._process.measure() < _SLACK:
            with suppress(TrellisError, queue.Full):
                self._process.ask(("build", object, ()), _START_SECONDS, float("inf"))
                _spare.put_nowait(self._process)
                self._finalizer.detach()
        self._finalizer()


class Pool(Generic[T]):
    """Up to `size` workers with the same object, started as needed. Threads may share it.

    Raise `most` above `size`, and a call that finds every worker on a slow call gets an extra one.
    """

    def __init__(self, build: Callable[..., T], *args: Any, size: int) -> None:
        self._recipe = build, *args
        self.most = self._size = size
        self._count, self._last_moved = 0, 0.0
        self._idle: list[Worker[T]] = []
        self._changed = threading.Condition()

    def call(self, function: Callable[..., R], *args: Any, seconds: float, megabytes: float) -> R:
        """As `Worker.call`. The time spent waiting for a worker does not count."""
        worker = self._take()
        try:
            if worker is None or not worker.sound:
                worker = Worker(*self._recipe)
            return worker.call(function, *args, seconds=seconds, megabytes=megabytes)
        finally:
            self._give_back(worker)

    def close(self) -> None:
        """Let the idle workers go. A later call starts another."""
        with self._changed:
            idle, self._idle = self._idle, []
            self._count -= len(idle)
            self._changed.notify_all()
        for worker in idle:
            worker.close()

    def _take(self) -> Worker[T] | None:
        """An idle worker, or None for the right to start one."""
        with self._changed:
            arrived = time.monotonic()
            while not self._idle and (left := self._wait_left(arrived)) != 0:
                self._changed.wait(left)
            self._last_moved = time.monotonic()
            if self._idle:
                return self._idle.pop()
            self._count += 1
            return None

    def _wait_left(self, arrived: float) -> float | None:
        """The seconds until a waiting call may start a worker, or None if there is no room."""
        if self._count < self._size:
            # Each further worker takes a longer wait, so that waiters do not all start one.
            due = arrived + self._count * _PATIENCE_SECONDS
        elif self._count < self.most:
            due = self._last_moved + _STALL_SECONDS
        else:
            return None
        return max(due - time.monotonic(), 0)

    def _give_back(self, worker: Worker[T] | None) -> None:
        sound = worker is not None and worker.sound
        with self._changed:
            self._last_moved = time.monotonic()
            kept = sound and len(self._idle) < self._size
            if worker and kept:
                self._idle.append(worker)
            else:
                self._count -= 1
            self._changed.notify()
        if worker and not kept:
            worker.close()
