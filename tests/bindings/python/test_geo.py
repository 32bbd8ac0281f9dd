"""GaussianProcess on data as users have them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mopla

FIXED = {"variance": 1, "range": 0.3, "smoothness": 0.5, "nugget": 0.1}


class Frame:
    """As much of a DataFrame as is used."""

    def __init__(self, rows, *columns):
        self.rows, self.columns = np.asarray(rows, float), columns

    def __array__(self, dtype=None, copy=None):
        return self.rows


@pytest.fixture
def field():
    random = np.random.default_rng(0)
    X = random.random((20, 2))
    return X, np.sin(4 * X[:, 0]) + X[:, 1] + 0.3 * random.standard_normal(20)


def test_the_default_accuracy_is_checked_and_a_given_one_is_not(device):
    X, y = [[0], [1e-7], [1]], [1, 2, 4]
    model = mopla.GaussianProcess("sqexp", variance=1, range=1, nugget=0, device=device)
    with pytest.warns(mopla.ConvergenceWarning, match="even FP64"):
        assert np.isnan(model.fit(X, y).log_likelihood_)
    with pytest.raises(mopla.NumericalError, match="even FP64"):
        model.predict([[0.5]])
    assert np.isfinite(model.set_params(accuracy=1e-9).fit(X, y).predict([[0.5]]))


def test_a_longitude_may_be_written_either_way(device):
    model = mopla.GaussianProcess(**FIXED, mean="linear", lonlat=True, device=device)
    model.fit([[-150, 0], [150, 5], [170, -20]], [21, 15, 17])
    assert_allclose(model.predict([[190, -10], [-170, -10]]), 19, rtol=1e-13)


@pytest.mark.filterwarnings("ignore:the nugget ended")
def test_a_fit_of_the_nugget_leaves_out_repeated_rows(field):
    X, y = field
    rows = [*range(20), 3, 7]
    clean = mopla.GaussianProcess(range=0.3, smoothness=0.5).fit(X, y)
    with pytest.warns(UserWarning, match="row 20 repeats 3, 21 repeats 7"):
        model = mopla.GaussianProcess(range=0.3, smoothness=0.5).fit(X[rows], y[rows])
    assert model.nugget_ == clean.nugget_ and list(model.repeated_rows_) == [20, 21]
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(X), clean.predict(X), rtol=1e-12)
    assert len(mopla.GaussianProcess(**FIXED).fit(X[rows], y[rows]).repeated_rows_) == 0


def test_means_that_pass_alone_pass_together():
    x, targets = np.linspace(0, 10, 12), np.linspace(0, 10, 1000)
    model = mopla.GaussianProcess("sqexp", nugget=0).fit(x[:, None], x * np.sin(x))
    K, k = (np.exp(-(((at[:, None] - x) / model.range_) ** 2)) for at in (x, targets))
    weights = np.linalg.solve(K, x * np.sin(x) - model.coef_[0])
    rounding = len(x) * np.finfo(float).eps * np.abs(weights).sum()
    # Both sides round their sums, and kriging's weights magnify that by less than 100.
    assert_allclose(
        model.predict(targets[:, None]), model.coef_[0] + k @ weights, rtol=0, atol=100 * rounding
    )


def test_columns_are_held_to_their_names(field):
    X, y = field
    model = mopla.GaussianProcess(**FIXED).fit(Frame(X, "x", "y"), y)
    assert list(model.feature_names_in_) == ["x", "y"]
    expected = model.predict(Frame(X, "x", "y"))
    for names in (("y", "x"), ("x", "z")):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(Frame(X, *names))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert_allclose(model.predict(X), expected, rtol=0)
    assert not hasattr(model.fit(Frame(X, 0, 1), y), "feature_names_in_")
    with pytest.warns(UserWarning, match="fitted without feature names"):
        model.predict(Frame(X, "x", "y"))
    with pytest.raises(TypeError, match="string names"):
        model.fit(Frame(X, "x", 1), y)


def test_columns_named_as_degrees_are_on_the_sphere_in_either_order(field):
    X, y = 50 * field[0], field[1]
    model = mopla.GaussianProcess(smoothness=0.5, nugget=0.1, mean="linear")
    sphere = mopla.GaussianProcess(**model.get_params() | {"lonlat": True}).fit(X, y)
    swapped = Frame(X[:, ::-1], "Latitude", "lon_dd")
    assert model.fit(Frame(X, "lon", "lat"), y).range_ == sphere.range_
    assert model.fit(Frame(X[:, ::-1], "LatDD", "gpsLon"), y).range_ == sphere.range_
    assert model.fit(swapped, y).range_ == sphere.range_
    assert_allclose(model.coef_, sphere.coef_[[0, 2, 1]], rtol=0)
    assert_allclose(model.predict(swapped), sphere.predict(X), rtol=0)
    with pytest.raises(mopla.InputError, match="lonlat=True"):
        model.set_params(range=10).fit(swapped, y)
    plane = mopla.GaussianProcess(**model.get_params()).fit(X[:, ::-1], y)
    assert model.set_params(lonlat=False).fit(swapped, y).log_likelihood_ == plane.log_likelihood_
