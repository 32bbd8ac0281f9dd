"""Dense solves in any units, and with singular matrices."""

import warnings

import numpy as np
import pytest
import scipy.linalg

import mopla

EPSILON = np.finfo(float).eps


def chain(n):
    return 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)


def test_a_penalty_drops_no_tile(device):
    n, a = 300, chain(300)
    a[0, 0], a[-1, -1] = 1e30, 1
    factor, allowed = mopla.cholesky(a, device=device), 2 * (n + 2) * EPSILON * 2 * n**2
    assert factor.solve(np.ones(n))[-1] == pytest.approx(44850, rel=allowed)
    assert mopla.solve(a, np.ones(n), assume_a="pos", device=device)[-1] == pytest.approx(44850, rel=allowed)
    assert factor.log_determinant == pytest.approx(np.log(1e30), abs=1e-9 * np.sqrt(1.5 * n) * n**2)


@pytest.mark.parametrize("unit", [1e6, 1e8])
def test_one_variables_unit_costs_the_others_nothing(unit):
    n, rng = 600, np.random.default_rng(0)
    sites, units = np.sort(rng.random(n)), np.where(np.arange(n) == 137, unit, 1)
    even = np.exp(-abs(sites[:, None] - sites) / 0.1) + 0.01 * np.eye(n)
    a, b = even * np.outer(units, units), rng.standard_normal(n) * units
    factor, lapack = mopla.cholesky(a), scipy.linalg.cho_factor(a)
    expected = scipy.linalg.cho_solve(lapack, b) * units
    allowed = 4 * (n + 2) * EPSILON * np.linalg.cond(even, np.inf) * abs(expected).max()
    assert abs(factor.solve(b) * units - expected).max() <= allowed
    error = abs(factor.log_determinant - 2 * np.log(np.diag(lapack[0])).sum())
    assert error <= 1e-9 * np.linalg.cond(even, "fro")
    assert 0 < factor.log_determinant_error <= 1e-9 * np.linalg.cond(even, "fro")


SPRINGS = [[0.1, -0.1, 0], [-0.1, 0.4, -0.3], [0, -0.3, 0.3]]


@pytest.mark.parametrize(
    ("a", "assume_a"),
    [(SPRINGS, "gen"), (SPRINGS, "pos"), ([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]], "gen")],
)
def test_no_solution_is_a_warning_or_an_error(a, assume_a, device):
    """Rounding decides whether a pivot fails or the estimate does."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises((scipy.linalg.LinAlgWarning, np.linalg.LinAlgError), match="singular to working"):
            mopla.solve(a, [1, 0, 0], assume_a=assume_a, device=device)


@pytest.mark.parametrize("assume_a", ["gen", "pos"])
def test_as_in_scipy_a_tiny_pivot_warns_and_a_zero_one_raises(assume_a, device):
    with pytest.warns(scipy.linalg.LinAlgWarning, match="singular to working") as caught:
        x = mopla.solve([[1, 1], [1, 1 + EPSILON]], [1, 1 + EPSILON], assume_a=assume_a, device=device)
    assert list(x) == [0, 1]
    assert caught[0].filename == __file__
    with pytest.raises(np.linalg.LinAlgError):
        mopla.solve(np.ones((2, 2)), [1, 0], assume_a=assume_a, arithmetic="mixed", device=device)


def test_the_condition_estimate_ignores_units():
    units = 2.0 ** (40 * (np.arange(41) % 3))
    estimates = [
        mopla.condition_estimate(chain(41) * units),
        mopla.condition_estimate(chain(41) * np.outer(units, units), assume_a="pos"),
        mopla.cholesky(chain(41) * np.outer(units, units)).condition_estimate,
    ]
    assert estimates == pytest.approx([42**2 / 2] * 3, rel=1 / 8 + 2**-9)


def test_the_transpose_is_solved():
    assert list(mopla.solve([[1, 2], [0, 4]], [1, 6], transposed=True)) == [1, 1]
    assert list(mopla.solve([[4, 2], [9, 2]], [6, 4], assume_a="pos", transposed=True)) == [1, 1]
