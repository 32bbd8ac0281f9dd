"""Several right-hand sides, and reordering."""

import numpy as np
import pytest
import scipy.sparse

import mopla


@pytest.mark.parametrize("solver", [mopla.cg, mopla.gmres, mopla.bicgstab])
@pytest.mark.parametrize("reorder", ["on", "off"])
def test_each_column_of_b_is_solved(solver, reorder):
    A = mopla.problem("unstructured:500")
    B = np.random.default_rng(0).random((500, 5)) * [1, 1e-20, 1e20, 0, 1]
    packed = mopla.PackedMatrix(A, reorder=reorder)
    X, info = solver(packed, B, rtol=1e-9)
    assert info == 0 and packed.reordered == (reorder == "on")
    assert np.all(np.linalg.norm(B - A @ X, axis=0) <= 1e-9 * np.linalg.norm(B, axis=0))
    assert np.allclose(packed @ X, A @ X, rtol=1e-9, atol=0)
    assert np.array_equal(solver(packed, B, X, rtol=1e-9)[0], X)


def test_the_columns_that_fall_short_are_named():
    A, B = scipy.sparse.diags_array([1.0, 2, 3]), np.array([[1.0, 1, 0], [0, 1, 1], [0, 1, 1]])
    with pytest.warns(mopla.ConvergenceWarning, match=r"b\[:, \[1, 2\]\]"):
        X, info = mopla.cg(A, B, M=None, maxiter=1)
    assert info == 1 and np.array_equal(X[:, 0], [1, 0, 0])
    with pytest.raises(ValueError, match="one right-hand side"):
        mopla.cg(A, B, callback=print)
    with pytest.raises(ValueError, match="x0 has the shape"):
        mopla.cg(A, B, np.ones(3))
