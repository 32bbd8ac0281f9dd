"""Making a fork safe.

A child has only the thread that forked. So no other may be running the library's code at that moment, where
it could hold a lock of BLAS's or have half changed an object. And libgomp would wait for ever for the forking
thread's team, so that team is ended first; both processes start a new one when they need it.
"""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

from ._errors import MoplaError
from ._library import library

OMP_PAUSE_SOFT = 1
ADVICE = "start workers by multiprocessing's 'spawn' or 'forkserver'"


class Gate:
    """Threads pass it on their way into the library, which includes the return from a callback."""

    def __init__(self) -> None:
        self.inside: set[int] = set()
        self.closed = threading.RLock()  # held by the thread that forks
        self.is_closing = False
        self.has_ended_team = False
        self.has_used_gpu = self.has_lost_gpu = self.has_lost_team = False

    def enter(self) -> None:
        me = threading.get_ident()
        self.inside.add(me)
        if self.is_closing:
            self.inside.discard(me)
            with self.closed:
                self.inside.add(me)

    def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        """A function of the library's."""
        try:
            self.enter()
            return function(*arguments)
        finally:
            self.inside.discard(threading.get_ident())

    def outside(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        """The library calls back only between its steps, so a fork need not wait for a callback."""

        def call(*arguments: object) -> Any:
            self.inside.discard(threading.get_ident())
            try:
                return callback(*arguments)
            finally:
                self.enter()

        return call

    def check(self, *, on_gpu: bool) -> None:
        if self.has_lost_team:
            raise MoplaError(f"OpenMP's threads could not be ended before this process was forked: {ADVICE}")
        if on_gpu and self.has_lost_gpu:
            raise MoplaError(
                f"this process was forked from one that used a GPU, which CUDA forbids: {ADVICE}"
            )

    def before_fork(self) -> None:
        self.closed.acquire()
        self.has_ended_team, self.is_closing = False, True
        while self.inside - {threading.get_ident()}:
            time.sleep(0.001)
        pause = getattr(library, "omp_pause_resource_all", None)  # from OpenMP 5.0
        self.has_ended_team = not self.has_lost_team and pause is not None and pause(OMP_PAUSE_SOFT) == 0

    def after_fork(self) -> None:
        self.is_closing = False
        self.closed.release()

    def start_child(self) -> None:
        self.inside, self.closed, self.is_closing = set(), threading.RLock(), False
        self.has_lost_team, self.has_lost_gpu = not self.has_ended_team, self.has_used_gpu


gate = Gate()
os.register_at_fork(before=gate.before_fork, after_in_parent=gate.after_fork, after_in_child=gate.start_child)
