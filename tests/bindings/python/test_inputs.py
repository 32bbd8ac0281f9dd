"""The forms in which arguments come, and those that are refused."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sparse
from numpy.testing import assert_allclose
from scipy.sparse.linalg import aslinearoperator

import mopla

DENSE = np.array([[4.0, 1, 0], [1, 5, 2], [0, 2, 100]])
B = np.array([6.0, 17, 304])


def with_arrays(change):
    A = sparse.csr_array(DENSE)
    A.data, A.indices, A.indptr = change(A.data), change(A.indices), change(A.indptr)
    return A


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def strided(array):
    return np.repeat(array, 2, axis=-1)[..., ::2]


FORMS = {
    **{form: sparse.csr_array(DENSE).asformat(form) for form in "csr csc coo bsr dia lil dok".split()},
    "matrix": sparse.csr_matrix(DENSE),
    "float32": sparse.csr_array(DENSE, dtype=np.float32),
    "integer": sparse.csc_array(DENSE, dtype=int),
    "64-bit": with_arrays(lambda a: a.astype(np.int64)),
    "strided": with_arrays(strided),
    "read-only": with_arrays(read_only),
    "unsorted": sparse.csr_array(([1.0, 4, 2, 1, 2, 3, 100, 2], [1, 0, 2, 0, 1, 1, 2, 1], [0, 2, 6, 8])),
    "duplicates": sparse.coo_array(
        (
            np.int8([4, 1, 1, 5, 2, 2, 120, 120, -120, -20]),
            ([0, 0, 1, 1, 1] + [2] * 5, [0, 1, 0, 1, 2, 1] + [2] * 4),
        )
    ),
    "array": DENSE,
    "list": DENSE.tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_matrix_gives_the_answer_and_is_unchanged(form):
    A = FORMS[form]
    before = pickle.dumps(A)
    for solver in (mopla.cg, mopla.gmres, mopla.bicgstab):
        assert_allclose(solver(A, B, rtol=1e-13)[0], [1, 2, 3], rtol=1e-10)
    assert_allclose(mopla.lsqr(A, B, 0, 1e-14, 1e-14).x, [1, 2, 3], rtol=1e-10)
    assert_allclose(mopla.pagerank(A), mopla.pagerank(DENSE), atol=1e-10)
    assert pickle.dumps(A) == before


@pytest.mark.parametrize(
    "form", [np.float32, np.int16, strided, read_only, np.asfortranarray, list, lambda a: a.astype(">f8")]
)
def test_each_form_of_an_array_gives_the_answer_and_is_unchanged(form):
    skewed = DENSE + np.triu(DENSE, 1)
    arguments = a, b, x0, lower = form(DENSE), form(B), form(np.ones(3)), form(skewed)
    before = pickle.dumps(arguments)
    triangles = (
        mopla.solve(lower, b, lower=True, assume_a="pos"),
        mopla.solve(form(skewed.T), b, assume_a="pos"),
    )
    for x in (mopla.cg(a, b, x0, rtol=1e-13)[0], mopla.solve(a, b), *triangles):
        assert_allclose(x, [1, 2, 3], rtol=1e-10)
    assert_allclose(skewed @ mopla.solve(lower, b), B)
    assert pickle.dumps(arguments) == before


def test_everything_runs_on_each_device(device):
    tall = np.vstack([DENSE, np.ones(3)])
    A = mopla.PackedMatrix(tall, device=device)
    assert_allclose(A @ np.eye(3), tall)
    assert_allclose(A.T @ np.ones(4), tall.sum(0))
    assert_allclose(mopla.BlockJacobi(DENSE, max_block=3, storage="fp64", device=device) @ B, [1, 2, 3])
    sites = np.arange(3.0).reshape(3, 1)
    model = mopla.GaussianProcess(variance=1, range=1, smoothness=0.5, nugget=0, device=device)
    for x in (
        mopla.lsqr(A, [*B, 6], 0, 1e-14, 1e-14).x,
        mopla.lsqr(aslinearoperator(tall), [*B, 6], 0, 1e-14, 1e-14, device=device).x,
        mopla.cg(DENSE, B[:, None], rtol=1e-13, M=mopla.BlockJacobi(DENSE, device=device))[0],
        mopla.gmres(aslinearoperator(DENSE), B, rtol=1e-13, M=np.diag([1 / 4, 1 / 5, 0.01]), device=device)[
            0
        ],
        mopla.bicgstab(mopla.PackedMatrix(DENSE, device=device), B, rtol=1e-13, M=mopla.BlockJacobi(DENSE))[
            0
        ],
        mopla.solve(DENSE, B, device=device),
        mopla.cholesky(DENSE, device=device).solve(B),
        6 * mopla.pagerank(np.zeros((3, 3)), personalization=[1, 2, 3], device=device),
        model.fit(sites, [1, 2, 3]).predict(sites),
    ):
        assert_allclose(x, [1, 2, 3], rtol=1e-9)


def test_suitable_arrays_are_not_copied():
    A, a = mopla.problem("diffusion:12"), np.eye(200)
    b = np.ones(A.shape[0])
    tracemalloc.start()
    mopla.cg(A, b)
    mopla.cholesky(a)
    mopla.solve(a.T, b[:200])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < min(A.indices.nbytes, a.nbytes) / 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: mopla.cg(sparse.csr_array(DENSE + 0j), B),
        lambda: mopla.cg(DENSE, B + 0j),
        lambda: mopla.gmres(DENSE, B, B + 1j),
        lambda: mopla.gmres(DENSE, B, M=aslinearoperator(DENSE + 0j)),
        lambda: mopla.PackedMatrix(DENSE) @ (B + 1j),
        lambda: mopla.pagerank(DENSE + 0j),
        lambda: mopla.solve(DENSE + 0j, B),
        lambda: mopla.GaussianProcess().fit(DENSE, B + 0j),
    ],
)
def test_complex_numbers_are_refused(call):
    with pytest.raises(TypeError, match="only real numbers"):
        call()


@pytest.mark.parametrize(
    "call, kind, words",
    [
        (lambda: mopla.cg(np.triu(DENSE), B), ValueError, "not symmetric"),
        (
            lambda: mopla.cg(np.array([[1, 2], [2, 1]]), [1, 0]),
            np.linalg.LinAlgError,
            "not positive definite",
        ),
        (lambda: mopla.cg(DENSE, B * np.nan), mopla.InputError, "NaN"),
        (lambda: mopla.cg(DENSE, B[:2]), mopla.InputError, "needs 3 values"),
        (lambda: mopla.cg(DENSE[:2], B), mopla.InputError, "square"),
        (lambda: mopla.cg(DENSE, B, M=np.eye(2)), mopla.InputError, "preconditioner is 2 x 2"),
        (lambda: mopla.cg(DENSE, B, storage="fp8"), mopla.InputError, "one of auto, fp64"),
        (
            lambda: mopla.cg(mopla.PackedMatrix(DENSE), B, storage="fp32"),
            mopla.InputError,
            "yet to be packed",
        ),
        (lambda: mopla.cg(DENSE, B, device=0), TypeError, "cuda:0"),
        (lambda: mopla.cg(DENSE, B, threads=2**32 + 1), mopla.InputError, "threads"),
        (lambda: mopla.cg(DENSE, B, device="cuda:99"), mopla.MoplaError, "GPU|CUDA|driver"),
        (lambda: mopla.cg(mopla.PackedMatrix(DENSE), B, device="cuda"), mopla.InputError, "made for"),
        (lambda: mopla.cg(with_arrays(lambda a: a[:4]), B), mopla.InputError, "lengths"),
        (lambda: mopla.BlockJacobi([[0, 1], [1, 0]], max_block=1), mopla.NumericalError, "row 1"),
        (lambda: mopla.solve(np.ones((3, 3)), B), mopla.NumericalError, "singular"),
        (lambda: mopla.cholesky(-DENSE), mopla.NumericalError, "pivot 1"),
        (lambda: mopla.pagerank(DENSE, max_iter=1), mopla.NumericalError, "limit"),
        (lambda: mopla.GaussianProcess().predict(DENSE), mopla.InputError, "call fit"),
    ],
)
def test_a_failure_is_an_exception_with_its_cause(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_stopping_short_is_a_warning_and_scipys_info():
    A = mopla.problem("diffusion:6")
    b = np.ones(A.shape[0])
    with pytest.warns(mopla.ConvergenceWarning, match="limit") as caught:
        assert mopla.cg(A, b, maxiter=3)[1] == 3
        assert mopla.gmres(A, b, restart=2, maxiter=3)[1] == 6
        assert mopla.gmres(A, b, restart=2, maxiter=3, callback=bool)[1] == 3
        assert mopla.lsqr(A, b, iter_lim=3).istop == 7
    assert [warning.filename for warning in caught] == [__file__] * 4
    assert_allclose(mopla.gmres([[0, 1], [2, 0]], [1, 2])[0], [1, 1])
