"""GaussianProcess's models beside dense SciPy, and as an estimator for scikit-learn."""

import numpy as np
import pytest
import scipy.optimize
import scipy.special
import scipy.stats
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import check_estimator

import mopla

TRUTH = {
    "variance": 2,
    "range": 0.4,
    "smoothness": 1.2,
    "nugget": 0.1,
    "ratio": 2.5,
    "angle": 30,
    "time_range": 3,
}
COLUMNS = {"covariates": [2], "time": 3, "noise": 4}


def covariance(A, B, variance, range, smoothness, ratio, angle, time_range, **_):
    d, turn = A[:, None] - B, np.radians(angle)
    along = d[..., 0] * np.cos(turn) + d[..., 1] * np.sin(turn)
    across = d[..., 1] * np.cos(turn) - d[..., 0] * np.sin(turn)
    x = np.sqrt((along**2 + (ratio * across) ** 2) / range**2 + (d[..., 3] / time_range) ** 2)
    safe = np.where(x > 0, x, 1)
    matern = (
        2 ** (1 - smoothness)
        / scipy.special.gamma(smoothness)
        * safe**smoothness
        * scipy.special.kv(smoothness, safe)
    )
    return variance * np.where(x > 0, matern, 1)


def of_data(X, p):
    return covariance(X, X, **p) + np.diag(p["nugget"] + X[:, 4])


def terms(X):
    return np.column_stack([np.ones(len(X)), X[:, 2]])


def log_likelihood(X, y, p, reml):
    C, F = of_data(X, p), terms(X)
    information = F.T @ np.linalg.solve(C, F)
    residual = y - F @ np.linalg.solve(information, F.T @ np.linalg.solve(C, y))
    restriction = np.log(2 * np.pi) - np.linalg.slogdet(information)[1] / 2
    return scipy.stats.multivariate_normal.logpdf(residual, cov=C) + reml * restriction


def kriged(X, y, targets, p):
    F = terms(X)
    system = np.block([[of_data(X, p), F], [F.T, np.zeros((2, 2))]])
    right = np.vstack([covariance(X, targets, **p), terms(targets).T])
    weights = np.linalg.solve(system, right)
    return weights[: len(y)].T @ y, covariance(targets, targets, **p) - weights.T @ right


@pytest.fixture
def data():
    """The columns are x, y, a covariate, the time and the noise."""
    random = np.random.default_rng(1)
    X = random.random((120, 5)) * [1, 1, 1, 8, 0.1]
    return X, 3 + X[:, 2] + np.linalg.cholesky(of_data(X, TRUTH)) @ random.standard_normal(len(X))


@pytest.mark.parametrize("reml", [False, True])
def test_an_anisotropic_fit_is_scipys_maximum(data, reml):
    X, y = data
    model = mopla.GaussianProcess(smoothness=1.2, anisotropy=True, reml=reml, **COLUMNS).fit(X, y)
    names = list(model.standard_errors_)
    assert names == ["variance", "range", "nugget", "ratio", "angle", "time_range"]
    best = scipy.optimize.minimize(
        lambda logs: -log_likelihood(X, y, TRUTH | dict(zip(names, np.exp(logs), strict=True)), reml),
        np.log([TRUTH[name] for name in names]),
        tol=1e-3,
    )
    assert model.log_likelihood_ == pytest.approx(-best.fun, abs=0.01)
    for name, value in zip(names, np.exp(best.x), strict=True):
        assert getattr(model, name + "_") == pytest.approx(value, abs=model.standard_errors_[name] / 10)


def test_return_cov_and_the_coefficients_errors_are_the_textbooks(data, device):
    X, y = data[0][:40], data[1][:40]
    model = mopla.GaussianProcess(**TRUTH, **COLUMNS, device=device).fit(X, y)
    targets = data[0][35:50] * [1, 1, 1, 1, np.nan]
    means, expected = kriged(X, y, targets, TRUTH)
    found = model.predict(targets, return_cov=True)
    assert_allclose(found[0], means, atol=1e-7)
    assert_allclose(found[1], expected, atol=1e-7)
    assert_allclose(
        model.predict(targets, return_cov=True, noisy=True)[1], expected + 0.1 * np.eye(15), atol=1e-7
    )
    assert_allclose(model.predict(targets, True, noisy=True)[1] ** 2, np.diag(expected) + 0.1, atol=1e-7)
    information = terms(X).T @ np.linalg.solve(of_data(X, TRUTH), terms(X))
    assert_allclose(model.coef_errors_**2, np.diag(np.linalg.inv(information)), rtol=1e-6)


def test_leaving_one_out_has_the_scores_of_kriging_each_site(data):
    X, y = data[0][:40], data[1][:40]
    each = [kriged(np.delete(X, i, 0), np.delete(y, i), X[[i]], TRUTH) for i in range(len(y))]
    misses = y - [means[0] for means, _ in each]
    deviations = np.sqrt([variances[0, 0] for _, variances in each] + X[:, 4] + TRUTH["nugget"])
    z, normal = misses / deviations, scipy.stats.norm
    crps = deviations * (z * (2 * normal.cdf(z) - 1) + 2 * normal.pdf(z) - np.pi**-0.5)
    model = mopla.GaussianProcess(**TRUTH, **COLUMNS).fit(X, y)
    found = model.validate()
    assert_allclose(found[:3], [np.sqrt(np.mean(misses**2)), crps.mean(), np.mean(abs(z) < 1.96)], rtol=1e-7)
    assert_allclose(found.deviations, deviations, rtol=1e-7)
    assert model.validate(2).deviations.mean() > deviations.mean()


@pytest.mark.parametrize("likelihood, noisy", [("exact", False), ("exact", True), ("neighbours", False)])
def test_samples_have_krigings_covariance(data, likelihood, noisy):
    X, y, targets, replicas = data[0][:20], data[1][:20], data[0][18:24], 5000
    model = mopla.GaussianProcess(**TRUTH, **COLUMNS, likelihood=likelihood).fit(X, y)
    means, expected = kriged(X, y, targets, TRUTH)
    expected += noisy * TRUTH["nugget"] * np.eye(len(targets))
    samples = model.sample_y(targets, replicas, noisy=noisy)
    whitened = np.linalg.solve(np.linalg.cholesky(expected), samples - means[:, None])
    assert_allclose(whitened @ whitened.T / replicas, np.eye(len(targets)), atol=5 * np.sqrt(2 / replicas))
    assert_allclose(model.sample_y(targets, noisy=noisy), samples[:, :1], atol=1e-6)
    assert not np.allclose(model.sample_y(targets, random_state=None, noisy=noisy), samples[:, :1])
    assert model.likelihood_ == likelihood and (model.doubling_ is None) == (likelihood == "exact")


def test_a_smooth_field_can_be_sampled_on_a_fine_grid():
    x = np.linspace(0, 10, 6)[:, None]
    model = mopla.GaussianProcess("sqexp", variance=1, range=2, nugget=0).fit(x, np.sin(x[:, 0]))
    samples = model.sample_y(np.linspace(0, 10, 501)[:, None], 3)
    assert_allclose(samples[::100], np.tile(np.sin(x), 3), atol=1e-4)


def test_an_estimate_on_a_bound_is_a_warning():
    x = np.linspace(0, 1, 15)[:, None]
    with pytest.warns(mopla.ConvergenceWarning, match="the nugget ended on the lower bound"):
        model = mopla.GaussianProcess(smoothness=0.5).fit(x, np.sin(6 * x[:, 0]))
    assert model.on_bound_ == {"nugget": "lower"} and np.isnan(model.standard_errors_["nugget"])


@pytest.mark.parametrize(
    "settings, words",
    [
        ({}, "5 columns of coordinates"),
        (COLUMNS | {"time": "day"}, "time must name a column"),
        (COLUMNS | {"noise": 5}, "from 0 to 4"),
        ({"covariates": [2, 3, 4], "time_range": 1}, "time_range needs time"),
    ],
)
def test_columns_that_make_no_sense_are_refused(data, settings, words):
    with pytest.raises(mopla.InputError, match=words):
        mopla.GaussianProcess(**settings).fit(*data)


NEED_MORE_THAN_THREE_COORDINATES = {
    "check_dtype_object",
    "check_estimators_dtypes",
    "check_fit2d_1sample",
    "check_n_features_in_after_fitting",
    "check_positive_only_tag_during_fit",
    "check_regressor_data_not_an_array",
    "check_regressors_int",
    "check_regressors_no_decision_function",
    "check_regressors_train",
}


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass():
    results = check_estimator(mopla.GaussianProcess(), on_fail=None)
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failures.keys() == NEED_MORE_THAN_THREE_COORDINATES, failures
    assert all("columns of coordinates" in f"{e} {e.__cause__}" for e in failures.values())
