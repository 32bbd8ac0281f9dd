"""Functions that bear SciPy's names take its arguments in its sense."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as peer
from numpy.testing import assert_allclose

import mopla

A = mopla.problem("poisson:5")
B = np.sin(np.arange(A.shape[0]))


@pytest.mark.parametrize("name", ["cg", "bicgstab"])
def test_a_callback_gets_the_iterate(name):
    ours, theirs = [], []
    x, _ = getattr(mopla, name)(A, B, M=None, callback=ours.append)
    getattr(peer, name)(A, B, callback=lambda x: theirs.append(x.copy()))
    assert_allclose(ours[:5], theirs[:5], atol=1e-10)
    assert_allclose(ours[-1], x, atol=1e-14)


@pytest.mark.parametrize("kind", ["pr_norm", "x"])
def test_gmres_calls_back_by_its_type(kind):
    ours, theirs = [], []
    mopla.gmres(A, B, M=None, restart=4, callback=ours.append, callback_type=kind)
    peer.gmres(A, B, restart=4, callback=lambda x: theirs.append(np.copy(x)), callback_type=kind)
    assert_allclose(ours[:3], theirs[:3], atol=1e-10)


def test_a_callback_gets_host_arrays_from_any_device(device):
    seen = []
    x, _ = mopla.cg(A, B, callback=seen.append, device=device)
    assert_allclose(seen[-1], x, atol=1e-14)


def test_the_start_can_be_the_preconditioned_right_hand_side():
    with pytest.warns(mopla.ConvergenceWarning):
        x, _ = mopla.cg(A, B, x0="Mb", M=sp.diags_array(1 / A.diagonal()), maxiter=0)
    assert_allclose(x, B / A.diagonal())


def test_lsqr_damps_toward_its_start(device):
    ours = mopla.lsqr(np.eye(2), [1, 1], damp=1, x0=[5, 5], device=device)
    theirs = peer.lsqr(np.eye(2), np.ones(2), damp=1, x0=np.full(2, 5.0))
    assert_allclose(ours.x, [3, 3])
    assert_allclose(ours[3:5], theirs[3:5])


@pytest.mark.parametrize("degree", [1, 2])
def test_lsqr_fits_years(degree, device):
    years, y = np.arange(2015.0, 2025), [3, 5, 4, 8, 9, 13, 15, 21, 24, 30]
    fit = mopla.lsqr(np.vander(years, degree + 1), y, device=device)
    assert_allclose(fit.x, np.polyfit(years, y, degree), rtol=1e-3 if degree == 2 else 1e-7)


def test_variances_need_no_residual():
    X = np.vander(np.arange(4.0), 3)
    assert_allclose(mopla.lsqr(X, np.zeros(4), calc_var=True).var, np.diag(np.linalg.inv(X.T @ X)))


@pytest.mark.parametrize("solver", [mopla.cg, mopla.gmres, mopla.bicgstab])
@pytest.mark.parametrize("form", [np.asarray, peer.aslinearoperator])
def test_a_huge_row_does_not_hide_the_others(solver, form):
    x, info = solver(form(np.array([[1e30, -1, 0], [-1, 2, -1], [0, -1, 1]])), [1e30, 0, 0])
    assert info == 0
    assert_allclose(x, 1, rtol=1e-3)


@pytest.mark.parametrize("name", ["cg", "bicgstab", "minres"])
def test_without_a_preconditioner_the_iterates_are_scipys(name):
    uneven = A + sp.diags_array(np.arange(len(B)) % 7 * 1.0)
    with pytest.warns(mopla.ConvergenceWarning):
        x, _ = getattr(mopla, name)(uneven, B, rtol=1e-14, maxiter=5, M=None)
    assert_allclose(x, getattr(peer, name)(uneven, B, rtol=1e-14, maxiter=5)[0], atol=1e-10)


@pytest.mark.parametrize("name", ["rtol", "atol"])
def test_an_infinite_tolerance_passes_the_start_and_nan_is_refused(name):
    assert mopla.cg(A, B, **{name: np.inf})[1].iterations == 0
    with pytest.raises(ValueError, match="nan"):
        mopla.cg(A, B, **{name: np.nan})
