"""GaussianProcess on data as users have them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mopla

FIXED = {"variance": 1, "range": 0.3, "smoothness": 0.5, "nugget": 0.1}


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


def test_a_fit_of_the_nugget_leaves_out_repeated_rows(field):
    X, y = field
    rows = [*range(20), 3, 7]
    clean = mopla.GaussianProcess(range=0.3, smoothness=0.5).fit(X, y)
    with pytest.warns(UserWarning, match="row 20 repeats 3, 21 repeats 7"):
        model = mopla.GaussianProcess(range=0.3, smoothness=0.5).fit(X[rows], y[rows])
    assert model.nugget_ == clean.nugget_ and list(model.repeated_rows_) == [20, 21]
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(X), clean.predict(X), rtol=1e-12)
    assert len(mopla.GaussianProcess(**FIXED).fit(X[rows], y[rows]).repeated_rows_) == 0
