"""Indefinite and nonsymmetric systems: MINRES, incomplete factors, saddle points and spsolve."""

import gc

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as peer
from numpy.linalg import norm
from numpy.testing import assert_allclose

import mopla

A = mopla.problem("poisson:5")
B = np.sin(np.arange(A.shape[0]))
FLOW = mopla.problem("transport:5")

# Elasticity, with multipliers that hold five unknowns.
K = mopla.problem("elasticity:6")
PLACES = np.indices((6, 7, 7)).reshape(3, -1)[::-1].T
HOLD = sp.eye_array(K.shape[0], format="csr")[100:600:100]
SADDLE = sp.block_array([[K, HOLD.T], [HOLD, None]])
LOAD = np.ones(SADDLE.shape[0])


@pytest.mark.parametrize("form", [sp.coo_array, mopla.PackedMatrix, peer.aslinearoperator])
def test_minres_has_scipys_iterates_and_shift(form):
    ours, theirs, shift = [], [], 0.3 * A.diagonal().max()
    x, info = mopla.minres(form(A), B, rtol=1e-9, shift=shift, M=None, callback=ours.append, check=True)
    peer.minres(A, B, rtol=1e-9, shift=shift, callback=theirs.append)
    assert info == 0 and norm(B - A @ x + shift * x) <= 1e-9 * norm(B)
    assert_allclose(ours[:5], theirs[:5], atol=1e-10)


def test_minres_checks_and_shows(capsys):
    for arguments in ({"A": FLOW}, {"A": peer.aslinearoperator(FLOW), "check": True}):
        with pytest.raises(ValueError, match="not symmetric"):
            mopla.minres(b=np.ones(FLOW.shape[0]), **arguments)
    with pytest.raises(ValueError, match="M is not symmetric"):
        mopla.minres(A, B, M=sp.tril(A), check=True)
    mopla.minres(A, B, show=True)
    assert "converged" in capsys.readouterr().out


def test_incomplete_factors_follow_their_options(device):
    b = np.ones(FLOW.shape[0])
    _, info = mopla.gmres(FLOW, b, M="ilu", device=device)
    assert info == 0 and info.preconditioner == "ilu"
    none, some, most = (
        mopla.IncompleteLU(FLOW, storage="fp64", device=device, **options)
        for options in ({}, {"drop": 1e-9, "fill": 2}, {"drop": 1e-9, "fill": 20})
    )
    assert most.formats == ("fp64",) and none.nbytes < some.nbytes < most.nbytes
    assert norm(b - FLOW @ (most @ b)) < norm(b - FLOW @ (none @ b)) < norm(b)


def test_a_saddle_point_takes_points_fields_and_a_schur_complement():
    x, info = mopla.minres(SADDLE, LOAD, rtol=1e-8, coords=PLACES)
    assert info == 0 and norm(LOAD - SADDLE @ x) <= 1e-8 * norm(LOAD)
    fields = np.arange(len(LOAD)) >= K.shape[0]
    hidden, diagonal = SADDLE + sp.diags_array(1e-12 * fields), np.arange(1.0, 6)
    for schur in (np.diag(diagonal), peer.aslinearoperator(np.diag(1 / diagonal))):
        M = mopla.Multigrid(hidden, fields=fields, schur=schur)
        gc.collect()
        assert_allclose((M @ LOAD)[fields], 1 / diagonal, rtol=1e-3)


@pytest.mark.parametrize("method", ["cg", "gmres", "bicgstab", "minres", "fgmres", "direct"])
def test_spsolve_runs_the_method_that_is_named(method):
    x, info = mopla.spsolve(A, B, method=method, return_info=True)
    assert info.attempts[-1].method == method and norm(B - A @ x) <= 1e-10 * norm(B)


def test_spsolve_needs_no_diagonal_and_keeps_a_sparse_b_sparse():
    rolled = FLOW[np.roll(np.arange(FLOW.shape[0]), 17)]
    X = mopla.spsolve(rolled, rolled[:, :2])
    assert sp.issparse(X) and norm((rolled @ X - rolled[:, :2]).data) <= 1e-10 * norm(rolled[:, :2].data)
    with pytest.raises(mopla.NumericalError, match="singular"):
        mopla.spsolve(np.array([[1, 3], [2, 6]]), [1, 0], method="direct")


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({"method": "qmr"}, "minres"),
        ({"method": "direct", "M": "ilu"}, "leave out M"),
        ({"M": "ilu", "schur": np.eye(5)}, "schur is for"),
        ({"fields": LOAD / 2}, "a 0 or a 1"),
        ({"fields": LOAD[1:]}, "shape"),
        ({"schur": np.eye(4)}, "has 5 unknowns"),
        ({"schur": np.ones((5, 4))}, "schur: "),
    ],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(mopla.InputError, match=words):
        mopla.spsolve(SADDLE, LOAD, **arguments)
