"""Preconditioners as SciPy's LinearOperators, and new values for them."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as peer
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

import mopla

A = mopla.problem("diffusion:12")
B = np.sin(np.arange(A.shape[0]))
SKEWED = A + 0.5 * sp.triu(A, 1)
each_kind = pytest.mark.parametrize("kind", [mopla.Multigrid, mopla.IncompleteLU, mopla.BlockJacobi])


@each_kind
@pytest.mark.parametrize("name", "bicg bicgstab cg cgs gcrotmk gmres lgmres qmr".split())
def test_scipys_solvers_take_it(kind, name):
    M, identity = kind(A), peer.aslinearoperator(sp.eye_array(len(B)))
    arguments = {"M1": identity, "M2": M} if name == "qmr" else {"M": M}
    x, info = getattr(peer, name)(A, B, rtol=1e-8, **arguments)
    assert info == 0 and norm(B - A @ x) <= 1e-7 * norm(B)


@each_kind
def test_lsqr_takes_it_in_a_product(kind):
    M = kind(A + sp.diags_array(A.diagonal()))
    y = peer.lsqr(M.matrix @ M, B, atol=0, btol=1e-8)[0]
    assert norm(B - M.matrix @ (M @ y)) <= 1e-7 * norm(B)


@each_kind
@pytest.mark.parametrize("name", ["diffusion:12", "elasticity:6"])
def test_a_symmetric_one_is_its_own_transpose(kind, name):
    M = kind(mopla.problem(name))
    X = np.random.default_rng(0).random((M.shape[0], 2))
    assert_array_equal(M.T @ X, M @ X)
    assert_array_equal(M.rmatmat(X), M.H @ X)
    assert_array_equal(X[:, 0] @ M, M @ X[:, 0])


@pytest.mark.parametrize("kind", [mopla.Multigrid, mopla.IncompleteLU])
def test_one_that_is_no_longer_symmetric_refuses_its_transpose(kind):
    M = kind(A)
    M.rmatvec(B)
    M.replace_values(SKEWED)
    with pytest.raises(NotImplementedError, match="not symmetric"):
        M.rmatvec(B)


@each_kind
def test_one_made_from_a_scipy_matrix_takes_new_values(kind, device):
    M = kind(A, storage="fp64", device=device)
    before = M @ B
    M.replace_values(4 * A)
    assert norm(4 * (M @ B) - before) <= 1e-6 * norm(before)
    assert_allclose(M.matrix @ B, 4 * A @ B, atol=1e-12)
    with pytest.raises(mopla.InputError, match="pattern"):
        M.replace_values(A @ A)


@each_kind
def test_it_shares_a_packed_matrix(kind):
    packed = mopla.PackedMatrix(A)
    assert kind(packed).matrix is packed
