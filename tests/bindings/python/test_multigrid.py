"""Multigrid, the automatic preconditioner, null spaces, and the report of a solve."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as peer
from numpy.linalg import norm
from numpy.testing import assert_allclose

import mopla

A = mopla.problem("diffusion:16")
B = np.sin(np.arange(A.shape[0]))
CELLS = 8
ELASTIC = mopla.problem(f"elasticity:{CELLS}")
LOAD = np.ones(ELASTIC.shape[0])
PLACES = np.indices((CELLS, CELLS + 1, CELLS + 1)).reshape(3, -1)[::-1].T


def chain(n, corner=2):
    return sp.diags_array(
        [-1.0, np.r_[corner, np.full(n - 2, 2.0), corner], -1.0], offsets=[-1, 0, 1], shape=(n, n)
    )


@pytest.mark.parametrize("solver", [mopla.cg, mopla.gmres, mopla.bicgstab])
def test_multigrid_takes_fewer_iterations_than_block_jacobi(solver, device):
    x, info = solver(A, B, rtol=1e-8, M="amg", device=device)
    _, plain = solver(A, B, rtol=1e-8, M="block-jacobi")
    assert info == plain == 0 and norm(B - A @ x) <= 1e-8 * norm(B)
    assert (info.preconditioner, plain.preconditioner) == ("amg", "block-jacobi")
    assert 2 * info.iterations < plain.iterations


def test_the_default_turns_to_multigrid_only_where_it_pays():
    _, easy = mopla.cg(A + 99 * sp.eye_array(A.shape[0]), B)
    assert [attempt.preconditioner for attempt in easy.attempts] == ["block-jacobi"]
    large, seen = mopla.problem("diffusion:56"), []
    _, hard = mopla.cg(large, np.ones(large.shape[0]), rtol=1e-9, callback=lambda x: seen.append(x[0]))
    assert hard == 0 and (hard.attempts[0].preconditioner, hard.preconditioner) == ("block-jacobi", "amg")
    assert sum(attempt.iterations for attempt in hard.attempts) == hard.iterations == len(seen)
    assert (hard.attempts[-1].method, hard.attempts[-1].ending) == ("cg", "converged")


def test_info_is_still_a_number():
    with pytest.warns(mopla.ConvergenceWarning):
        x, info = mopla.cg(A, B, M=None, maxiter=3)
    assert isinstance(info, int) and f"{info} {info!r}" == "3 3" and info.preconditioner == "none"
    assert info.relative_residual == pytest.approx(norm(B - A @ x) / norm(B))
    assert pickle.loads(pickle.dumps(info)).attempts == info.attempts


def test_scipy_takes_the_cycle_and_its_levels_shrink():
    M, seen = mopla.Multigrid(A, storage="fp32"), []
    assert peer.cg(A, B, rtol=1e-8, M=M, callback=seen.append)[1] == 0
    assert 2 * len(seen) < mopla.cg(A, B, rtol=1e-8, M="block-jacobi")[1].iterations
    rows = [level.rows for level in M.levels]
    assert len(rows) > 1 and rows[0] == A.shape[0] and rows == sorted(set(rows), reverse=True)
    assert "fp32" in M.formats and 0 < sum(level.nbytes for level in M.levels) <= M.nbytes


@pytest.mark.parametrize("kind", [mopla.Multigrid, mopla.BlockJacobi])
def test_a_refresh_follows_new_values(kind):
    packed = mopla.PackedMatrix(A)
    M = kind(packed, storage="fp64")
    before = M @ B
    packed.replace_values(4 * A)
    M.refresh()
    assert_allclose(packed @ B, 4 * A @ B, atol=1e-12)
    assert norm(4 * (M @ B) - before) <= 1e-6 * norm(before)


def test_every_form_of_the_rigid_motions_gives_the_same_convergence():
    each = np.repeat(PLACES, 3, axis=0)
    motions = [np.broadcast_to(axis, PLACES.shape) for axis in np.eye(3)]
    motions += [np.cross(axis, PLACES) for axis in np.eye(3)]
    forms = [
        {"coords": PLACES},
        {"coords": each, "block_size": 3},
        {"coords": np.c_[each, np.arange(len(each)) % 3]},
        {"near_null": np.column_stack([motion.ravel() for motion in motions])},
    ]
    counts = [mopla.cg(ELASTIC, LOAD, rtol=1e-9, M="amg", **form)[1].iterations for form in forms]
    assert max(counts) <= 1.2 * min(counts)
    assert mopla.cg(ELASTIC, LOAD, coords=PLACES)[1] == 0


@pytest.mark.parametrize("M", ["auto", "amg", None])
@pytest.mark.parametrize("null_space", ["constant", np.ones(400)], ids=["constant", "given"])
def test_a_named_null_space_gives_the_least_squares_solution(M, null_space, device):
    floating, wave = chain(400, corner=1), np.cos(np.pi * (np.arange(400) + 0.5) / 400)
    x, info = mopla.cg(floating, wave + 1e-3, rtol=1e-9, M=M, null_space=null_space, device=device)
    assert info == 0 and info.inconsistency == pytest.approx(1e-3 * 20 / norm(wave + 1e-3))
    assert norm(floating @ x - wave) <= 2e-9 * norm(wave) and abs(x.mean()) <= 1e-9 * norm(x)


def test_a_null_space_that_was_found_does_not_excuse_the_residual():
    floating, wave = chain(400, corner=1), np.cos(np.pi * (np.arange(400) + 0.5) / 400)
    _, info = mopla.cg(floating, wave + 1e-8)
    assert info == 0 and info.inconsistency > 0
    assert mopla.cg(floating, wave + 1e-8, null_space="none")[1].inconsistency == 0
    with pytest.warns(mopla.ConvergenceWarning):
        assert mopla.cg(floating, wave + 1e-3)[1] > 0


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({"M": "multigrid"}, "amg"),
        ({"M": None, "coords": PLACES}, "coords is for"),
        ({"coords": PLACES[:, 0]}, "shape"),
        ({"coords": np.ones((len(PLACES), 4))}, "shape"),
        ({"coords": np.full((len(LOAD), 4), 0.5)}, "whole numbers"),
        ({"coords": PLACES[1:]}, None),
        ({"coords": PLACES * np.nan}, None),
        ({"block_size": 7}, None),
        ({"near_null": LOAD[1:]}, "shape"),
        ({"null_space": "rigid"}, "constant"),
        ({"null_space": LOAD[1:]}, "shape"),
        ({"null_space": LOAD}, None),
    ],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(mopla.InputError, match=words):
        mopla.cg(ELASTIC, LOAD, **arguments)


def test_multigrid_needs_entries_and_a_definite_diagonal():
    with pytest.raises(mopla.InputError, match="sparse matrix"):
        mopla.cg(peer.aslinearoperator(A), B, M="amg")
    with pytest.raises(mopla.NumericalError):
        mopla.Multigrid(np.array([[0, 1], [1, 0]]))
