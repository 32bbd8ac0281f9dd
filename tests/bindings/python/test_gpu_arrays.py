"""Arrays that lie on a GPU. The emulator ends the process if the host reads one."""

import gc
import os
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mopla

if "emulated" not in os.environ.get("MOPLA_CUDA_MODULE", ""):
    pytest.skip("MOPLA_CUDA_MODULE does not name the emulated module", allow_module_level=True)

from gpu_mocks import (
    Capsules,
    Consumer,
    Interface,
    OldCapsules,
    Pending,
    Sparse,
    read_by_interface,
    take_bus_bytes,
)

A = mopla.problem("poisson:4")
N = A.shape[0]
B = np.sin(np.arange(N)) + 2
TALL = mopla.PackedMatrix(A[:, 3:], device="cuda")
each_protocol = pytest.mark.parametrize("on_gpu", [Interface, Capsules, OldCapsules])


def table(order):
    values = np.array(np.random.default_rng(0).random((2 * N, 5)), order=order)
    values[-1, -1] = values[1, 3] = np.nan  # which lie between the entries of a view
    return values


LAYOUTS = {
    "vector": B,
    "column": B[:, None],
    "offset": table("F")[3 : N + 3, 1],
    "strided": table("C")[::2, 2],
    "by columns": np.asfortranarray(table("F")[:N, :3]),
    "by rows": table("C")[:N, :3].copy(),
    "part by columns": table("F")[:N, :3],
    "part by rows": table("C")[::2, 4::-2],
}


@each_protocol
@pytest.mark.parametrize("layout", LAYOUTS)
def test_products_take_each_layout(on_gpu, layout):
    x, P = on_gpu(LAYOUTS[layout]), mopla.PackedMatrix(A, device="cuda")
    assert_array_equal((P @ x).get(), P @ x.array)
    assert_allclose((TALL.T @ x).get(), A[:, 3:].T @ x.array, atol=1e-13)
    assert x.is_unchanged()


def test_each_way_to_multiply_stays_on_the_gpu():
    x, M = Interface(B), mopla.Multigrid(A, device="cuda")
    for y in (M @ x, M * x, M(x), M.dot(x), M.matvec(x), M.rmatvec(x), M.matmat(x), M.rmatmat(x), M.H @ x):
        assert_array_equal(y.get(), M @ B)


@pytest.mark.parametrize("solver", [mopla.cg, mopla.minres, mopla.gmres, mopla.bicgstab])
@pytest.mark.parametrize("sides", [(Interface, Capsules), (Capsules, np.array), (np.array, Interface)])
def test_a_solve_gives_the_bits_that_host_arrays_give(solver, sides):
    b, x0 = sides[0](B), sides[1](1 / B)
    x, info = solver(A, b, x0, device="cuda")
    assert info == 0
    assert_array_equal(x.get(), solver(A, B, 1 / B, device="cuda")[0])
    assert all(given.is_unchanged() for given in (b, x0) if not isinstance(given, np.ndarray))


@pytest.mark.parametrize(
    "call",
    [
        lambda on: mopla.spsolve(A, on(LAYOUTS["by rows"]), x0=on(LAYOUTS["by columns"]), device="cuda"),
        lambda on: mopla.cg(A, on(B), "Mb", device="cuda")[0],
        lambda on: mopla.lsqr(TALL, on(B), weights=on(1 / B), atol=1e-13, btol=1e-13).x,
        lambda on: mopla.lsqr(TALL, B, 2.0, 1e-13, 1e-13, x0=on(B[3:])).x,
        lambda on: mopla.pagerank(abs(A), personalization=on(B), device="cuda"),
        lambda on: mopla.pagerank(abs(A), 0.5, on(LAYOUTS["by rows"]), nstart=on(B), device="cuda"),
        lambda on: mopla.solve(A.toarray(), on(B), device="cuda"),
        lambda on: mopla.cholesky(A.toarray(), device="cuda").solve(on(LAYOUTS["by rows"])),
    ],
)
def test_other_calls_take_them(call):
    given = []
    result = call(lambda array: given.append(Interface(array)) or given[-1])
    assert_allclose(result.get(), call(np.array), rtol=1e-9)
    assert all(array.is_unchanged() for array in given)


def test_the_callback_and_the_norm_of_x_come_from_the_gpu():
    seen = []
    x, _ = mopla.cg(A, Interface(B), callback=seen.append, device="cuda")
    assert_allclose(seen[-1].get(), x.get(), atol=1e-14)
    fit = mopla.lsqr(TALL, Interface(B))
    assert fit.xnorm == pytest.approx(np.linalg.norm(fit.x.get()))


@each_protocol
def test_no_vector_crosses_the_bus(on_gpu):
    P = mopla.PackedMatrix(mopla.problem("poisson:12"), device="cuda")
    ones = np.ones((P.shape[0], 2))

    def bytes_moved(b):
        take_bus_bytes()
        mopla.cg(P, P @ b, b, M=None, null_space=None)
        return take_bus_bytes()

    assert bytes_moved(on_gpu(ones)) < 8 * P.shape[0] < bytes_moved(ones)


@each_protocol
@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_a_csr_matrix_is_packed_where_it_lies(on_gpu, index):
    large = mopla.problem("diffusion:10")
    first, second = (Sparse(k * large, on_gpu, indptr=large.indptr.astype(index)) for k in (1, 3))
    take_bus_bytes()
    P = mopla.PackedMatrix(first, device="cuda")
    P.replace_values(second)
    assert take_bus_bytes() < large.data.nbytes
    x = np.arange(large.shape[0])
    assert_allclose(P @ x, 3 * large @ x, atol=1e-9)
    assert first.data.is_unchanged() and mopla.cg(first, x, device="cuda")[1] == 0


def test_work_on_the_producers_stream_comes_first():
    assert_allclose((TALL.T @ Pending(B)).get(), A[:, 3:].T @ B, atol=1e-13)


@pytest.mark.parametrize("layout", ["vector", "by rows"])
def test_a_result_is_lent_without_a_copy_and_lives_as_long_as_its_loans(layout):
    y = TALL.T @ Interface(LAYOUTS[layout])
    expected, address, alive = y.get(), y.__cuda_array_interface__["data"], weakref.ref(y)
    assert_array_equal(read_by_interface(y), expected)
    taken, copied, unused = (
        Consumer(y.__dlpack__(stream=7)),
        Consumer(y.__dlpack__(copy=True)),
        y.__dlpack__(),
    )
    assert taken.device == y.__dlpack_device__() == (2, 0)
    assert (
        taken.__cuda_array_interface__["data"][0] == address[0] != copied.__cuda_array_interface__["data"][0]
    )
    with pytest.raises(BufferError, match="get"):
        y.__dlpack__(dl_device=(1, 0))
    del y
    gc.collect()
    assert_array_equal(read_by_interface(taken), expected)
    assert_array_equal(read_by_interface(copied), expected)
    assert alive() is not None
    del taken, unused
    gc.collect()
    assert alive() is None


class OnAnotherMakersGpu(Capsules):
    kind = 10


@pytest.mark.parametrize(
    "call, kind, words",
    [
        (lambda: mopla.cg(A, Interface(B)), mopla.InputError, "b is on a GPU.*device='cuda'"),
        (lambda: mopla.PackedMatrix(A) @ Capsules(B), mopla.InputError, "on the CPU"),
        (lambda: TALL.T @ Capsules(B, gpu=1), mopla.InputError, "on GPU 1, but the work is on GPU 0"),
        (lambda: TALL.T @ Interface(B, gpu=1), mopla.InputError, "another GPU's"),
        (lambda: TALL.T @ OnAnotherMakersGpu(B), TypeError, "not CUDA"),
        (lambda: TALL.T @ Interface(B.astype(np.float32)), TypeError, "float32"),
        (lambda: TALL.T @ Interface(B.astype(">f8")), TypeError, ">f8"),
        (lambda: TALL.T @ Capsules(B.astype(np.int64)), TypeError, "int64"),
        (lambda: TALL.T @ Interface(B[::-1]), mopla.InputError, "reversed"),
        (lambda: TALL.T @ Interface(B, strides=(12,)), mopla.InputError, "misaligned"),
        (lambda: TALL.T @ Interface(B, mask=Interface(B > 2)), TypeError, "masked"),
        (lambda: TALL.T @ Interface(B, stream=0), mopla.InputError, "stream 0"),
        (lambda: TALL.T @ Interface(B[:, None, None]), mopla.InputError, "shape"),
        (lambda: TALL @ Interface(B), mopla.InputError, "shape"),
        (lambda: mopla.cg(A, B, near_null=Interface(B), device="cuda"), TypeError, "near_null is on a GPU"),
        (lambda: mopla.solve(Interface(np.eye(N)), B, transposed=True), TypeError, "a is on a GPU"),
        (lambda: mopla.pagerank(abs(A), nstart=Interface(B), dangling=B), TypeError, "dangling"),
        (lambda: mopla.cg(Sparse(A), B), mopla.InputError, "A.data is on a GPU"),
        (lambda: mopla.cg(Sparse(A.tocsc()), B, device="cuda"), TypeError, "CSR"),
        (lambda: mopla.cg(Sparse(A, data=A.data[1:].copy()), B, device="cuda"), mopla.InputError, "lengths"),
        (lambda: mopla.cg(Sparse(A, data=A.data.repeat(2)[::2]), B, device="cuda"), ValueError, "contiguous"),
        (lambda: mopla.pagerank(Sparse(A), device="cuda"), TypeError, "G is on a GPU"),
        (lambda: np.asarray(TALL.T @ Interface(B)), TypeError, "get"),
    ],
)
def test_what_cannot_be_used_is_refused(call, kind, words):
    with pytest.raises(kind, match=words):
        call()
