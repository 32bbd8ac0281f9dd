"""Calling the library: its context, the lives of its objects, and callbacks."""

import ctypes
import os
import signal
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ._errors import InputError, Status, error_for
from ._fork import gate
from ._inputs import Array, count
from ._library import ApplyFunction, Monitor, WorkMonitor, library, mopla_context_options

SIGNALS = [int(number) for number in signal.valid_signals()]


def address_of(callback: Any) -> int | None:
    return ctypes.cast(callback, ctypes.c_void_p).value


class Turns:
    """Gives a context to one thread at a time. It outlives the context's objects."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.unwanted: deque[tuple[str, list[ctypes.c_void_p]]] = deque()
        self.on_gpu = False

    def destroy(self, kind: str, pointers: list[ctypes.c_void_p]) -> None:
        """Python collects garbage anywhere, even on the way to a fork, so this must not wait. If the context
        is busy, the object is destroyed after its next call."""
        if self.on_gpu and gate.has_lost_gpu:
            return
        self.unwanted.append((kind, pointers))
        lock = self.lock
        if lock.acquire(blocking=False):
            try:
                self.destroy_unwanted()
            finally:
                lock.release()

    def destroy_unwanted(self) -> None:
        while self.unwanted:
            try:
                kind, pointers = self.unwanted.popleft()
            except IndexError:  # a collection in between has taken it
                return
            getattr(library, f"mopla_{kind}_destroy")(*pointers)


class Handle:
    """An object of the library's, with the Python objects whose memory it borrows."""

    def __init__(self, context: "Context", kind: str, borrowed: object = None) -> None:
        self._as_parameter_: ctypes.c_void_p = ctypes.c_void_p()
        self.borrowed = borrowed
        pointers = [context.handle._as_parameter_] if kind == "vector" else []
        weakref.finalize(self, context.turns.destroy, kind, [*pointers, self._as_parameter_]).atexit = False

    def __reduce__(self) -> Any:
        raise TypeError(
            "Mopla's packed matrices, factors and GPU arrays cannot be pickled or copied: make them again"
        )


class Guard:
    """Keeps an exception, which cannot pass through C, until the library has cleaned up and returned."""

    def __init__(self) -> None:
        self.caught: BaseException | None = None
        self.is_catching = False

    def run(self, function: Callable[..., object], *arguments: object) -> bool:
        """True if the work should stop."""
        was_catching = self.is_catching
        try:
            self.is_catching = True
            if self.caught is None:
                function(*arguments)
            self.is_catching = was_catching
        except BaseException as caught:
            self.is_catching = was_catching
            self.caught = caught
        return self.caught is not None

    def rethrow(self) -> None:
        if self.caught is not None:
            try:
                raise self.caught
            finally:
                self.caught = None

    @contextmanager
    def over_interrupts(self) -> Iterator[None]:
        """Python runs a signal's handler as a monitor is entered, before any `try` in it."""
        is_main = threading.current_thread() is threading.main_thread()
        handlers = {number: h for number in SIGNALS if is_main and callable(h := signal.getsignal(number))}

        def guarded(number: int, frame: Any) -> None:
            handler = handlers[number]
            handler(number, frame) if self.is_catching else self.run(handler, number, frame)

        try:
            for number in handlers:
                signal.signal(number, guarded)
            yield
        finally:
            for number, handler in handlers.items():
                if signal.getsignal(number) is guarded:
                    signal.signal(number, handler)


class Context:
    """It serves one thread at a time, and so do its objects."""

    def __init__(self, device: str | None, threads: int | None, stream: int | None = None) -> None:
        self.turns = Turns()
        self.revision = 0  # counts the calls that may have changed an operator
        self.guard = guard = Guard()
        self.work_monitor = WorkMonitor(gate.outside(lambda _user, _done: guard.caught is not None))
        if not isinstance(device, str | None):
            raise TypeError(f"device is {device!r}, but must be a name such as 'cpu' or 'cuda:0'")
        self.settings = (device or "cpu", count(threads or 0, "threads", 2**31))
        options = mopla_context_options(
            device=self.settings[0].encode(), threads=self.settings[1], stream=stream
        )
        self.on_gpu = self.turns.on_gpu = self.settings[0].startswith("cuda")
        contexts.add(self)
        self.handle: Handle = Handle(self, "context")
        self.call("context_create", options, ctypes.byref(self.handle._as_parameter_))
        self.gpu: int = library.mopla_context_gpu(self.handle)
        gate.has_used_gpu |= self.on_gpu

    @property
    def lock(self) -> Any:
        return self.turns.lock

    def recover_from_fork(self) -> None:
        """The thread whose turn it was may be gone."""
        if self.lock.acquire(blocking=False):
            self.lock.release()
        else:
            self.turns.lock = threading.RLock()
            self.guard.caught, self.guard.is_catching = None, False
            self.revision += 1

    def check_settings(self, device: str | None, threads: int | None) -> None:
        if device not in (None, self.settings[0]) or threads not in (None, self.settings[1]):
            raise InputError("the operator was made for device={!r} and threads={}".format(*self.settings))

    @property
    def message(self) -> str:
        return str(library.mopla_context_message(self.handle).decode(errors="replace"))

    def call(self, name: str, *arguments: object, allowing: Status = Status.OK) -> str | None:
        """Returns the message of a failure that is allowed."""
        gate.check(on_gpu=self.on_gpu)
        with self.lock:
            status = gate.run(getattr(library, f"mopla_{name}"), *arguments)
            message = None if status == Status.OK else self.message
            self.turns.destroy_unwanted()
            self.guard.rethrow()
            if status not in (Status.OK, allowing):
                raise error_for(status, str(message))
            return message

    def create(self, kind: str, name: str, *arguments: object, borrowed: object = None) -> Handle:
        handle = Handle(self, kind, borrowed)
        self.call(name, *arguments, ctypes.byref(handle._as_parameter_))
        return handle

    @contextmanager
    def long_work(self) -> Iterator[None]:
        """For calls that have one of this context's monitors."""
        with self.lock:
            with self.guard.over_interrupts():
                yield
            self.guard.rethrow()

    def monitor(self, callback: Callable[[Any], object] | None = None, *, at_checks: bool = False) -> Any:
        """It calls back with the progress once for each iteration, or else for each later check of the true
        residual. Keep it for as long as the library has its address."""
        guard, last = self.guard, 0

        def monitor(_user: object, progress: Any) -> bool:
            nonlocal last
            if callback is not None and progress[0].iteration > last and progress[0].checked >= at_checks:
                last = progress[0].iteration
                guard.run(callback, progress[0])
            return guard.caught is not None

        return Monitor(gate.outside(monitor))

    def apply_function(self, function: Callable[[Array], Array], x_length: int, y_length: int) -> Any:
        def apply(x: int, y: int) -> None:
            given = np.empty(x_length)
            self.call("vector_download", self.handle, x_length, x, given.ctypes)
            self.call("vector_upload", self.handle, y_length, function(given).ctypes, y)

        return ApplyFunction(gate.outside(lambda _user, x, y: self.guard.run(apply, x, y)))

    @contextmanager
    def vector(self, array: Any, *, written: bool = False) -> Iterator[Any]:
        """The address of a GpuArray, a contiguous NumPy array or that one's copy on the GPU; or None."""
        if not isinstance(array, np.ndarray):
            yield None if array is None else array._address
            return
        if not self.on_gpu:
            yield array.ctypes.data
            return
        copy = ctypes.c_void_p()
        try:
            self.call("vector_create", self.handle, array.size, ctypes.byref(copy))
            self.call("vector_upload", self.handle, array.size, array.ctypes, copy)
            yield copy.value
            if written:
                self.call("vector_download", self.handle, array.size, copy, array.ctypes)
        finally:
            self.turns.destroy("vector", [self.handle._as_parameter_, copy])


contexts: weakref.WeakSet[Context] = weakref.WeakSet()


def recover_from_fork() -> None:
    for context in list(contexts):
        context.recover_from_fork()


os.register_at_fork(after_in_child=recover_from_fork)
