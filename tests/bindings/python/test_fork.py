"""A forked worker works on the CPU, and gets a clear error on a GPU. A hang fails at the time-out."""

import gc
import multiprocessing
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mopla
from mopla import _fork

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
PATIENCE = 120
A = mopla.problem("diffusion:32")  # large enough for teams of threads
B = np.sin(np.arange(A.shape[0]))
DENSE = np.random.default_rng(0).random((600, 600)) + 600 * np.eye(600)


def in_a_worker(work):
    fork = multiprocessing.get_context("fork")
    receiver, sender = fork.Pipe(duplex=False)

    def report():
        try:
            sender.send(work())
        except Exception as error:
            sender.send(error)

    worker = fork.Process(target=report)
    worker.start()
    sender.close()
    try:
        assert receiver.poll(PATIENCE), "the worker hangs"
        result = receiver.recv()
    finally:
        worker.kill()
        worker.join()
    if isinstance(result, Exception):
        raise result
    return result


@contextmanager
def repeating(work):
    """In another thread."""
    started, done, errors = threading.Event(), threading.Event(), []

    def repeat():
        while not done.is_set():
            try:
                work()
            except Exception as error:
                errors.append(error)
            started.set()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    assert started.wait(PATIENCE)
    try:
        yield
    finally:
        done.set()
        thread.join(PATIENCE)
    assert not thread.is_alive() and not errors


@pytest.mark.parametrize(
    "work",
    [
        lambda: mopla.cg(A, B, M="amg", threads=2)[0],
        lambda: mopla.solve(DENSE, B[:600], threads=2),
        lambda: mopla.pagerank(abs(A), threads=2),
    ],
    ids=["cg", "lu", "pagerank"],
)
def test_a_worker_and_its_own_worker_repeat_the_parents_work(work):
    expected = work()
    for x in (*in_a_worker(lambda: (work(), in_a_worker(work))), work()):
        assert_array_equal(x, expected)


def test_a_worker_uses_operators_while_a_thread_of_the_parent_does():
    M = mopla.Multigrid(A, threads=2)

    def solve():
        return mopla.cg(M.matrix, B, M=M)[0]

    expected = solve()
    with repeating(solve), repeating(lambda: M.matrix.replace_values(A)):
        for _ in range(5):
            assert_array_equal(in_a_worker(solve), expected)


def test_a_worker_uses_blas_while_a_thread_of_the_parent_does():
    def solve():
        return mopla.solve(DENSE, B[:600], threads=2)

    expected = solve()
    with repeating(solve):
        for _ in range(10):
            assert_array_equal(in_a_worker(solve), expected)


def test_a_fork_waits_for_a_step_of_the_library():
    entered, worker_ran, steps = threading.Event(), threading.Event(), []

    def step():
        entered.set()
        worker_ran.wait(0.5)  # which a fork that waits can only let run out
        steps.append("ended")

    threading.Thread(target=_fork.gate.run, args=(step,), daemon=True).start()
    assert entered.wait(PATIENCE)
    assert in_a_worker(lambda: steps) == ["ended"]
    worker_ran.set()


def test_a_fork_does_not_wait_for_a_callback_or_for_garbage():
    P, entered, forked = mopla.PackedMatrix(A, threads=2), threading.Event(), threading.Event()
    garbage, in_time, expected = mopla.BlockJacobi(P), [], mopla.cg(P, B)[0]

    def pause(_):
        entered.set()
        in_time.append(forked.wait(PATIENCE))

    thread = threading.Thread(target=mopla.cg, args=(P, B), kwargs={"callback": pause}, daemon=True)
    thread.start()
    assert entered.wait(PATIENCE)
    try:
        del garbage
        assert_array_equal(in_a_worker(lambda: mopla.cg(P, B)[0]), expected)
    finally:
        forked.set()
        thread.join(PATIENCE)
    assert all(in_time) and not P._context.turns.unwanted


def test_a_callback_can_fork():
    P, seen = mopla.PackedMatrix(A, threads=2), []
    mopla.cg(P, B, rtol=0.5, callback=lambda _: seen.append(in_a_worker(lambda: P @ B)))
    assert_array_equal(seen[0], P @ B)


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_worker_is_refused_the_gpu_but_not_the_cpu(device):
    packed = [mopla.PackedMatrix([[2]], device=device)]
    for work in (lambda: packed[0] @ [1], lambda: mopla.cg([[2]], [1], device=device)):
        with pytest.raises(mopla.MoplaError, match="forked.*GPU.*spawn"):
            in_a_worker(work)
    assert in_a_worker(lambda: (packed.clear(), gc.collect(), mopla.spsolve([[2]], [1]))[2]) == 0.5
    assert packed[0] @ [1] == 2


def test_a_worker_is_refused_if_openmp_cannot_end_its_team(monkeypatch):
    monkeypatch.setattr(_fork.library, "omp_pause_resource_all", lambda _: -1, raising=False)
    with pytest.raises(mopla.MoplaError, match="OpenMP.*spawn"):
        in_a_worker(lambda: mopla.cg(A, B))
