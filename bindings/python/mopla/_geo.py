"""Gaussian-process regression, as an estimator for scikit-learn, which it does not need."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._errors import ConvergenceWarning, InputError
from ._geo_columns import Column, Layout, Sites, check_names, names_of, sklearn_class, table_of, values_of
from ._geo_model import LIKELIHOODS, PARAMETERS, Fit, Model, Validation
from ._inputs import Array, count

RandomState = int | np.random.Generator | np.random.RandomState | None


@dataclasses.dataclass(eq=False)
class GaussianProcess:
    """A Gaussian process over sites with one to three coordinates, and perhaps a time.

    The covariance is variance * kernel(distance / range), plus the nugget on the diagonal. `fit` estimates
    the parameters that are None by maximum likelihood, or with `reml` by restricted maximum likelihood.

    `kernel` is "matern", whose length_scale in scikit-learn is range * sqrt(2 * smoothness), or "sqexp",
    whose length_scale is range / sqrt(2). `mean` is "zero", "constant" or "linear". With `lonlat` the
    coordinates are degrees, and the range is in km; left as None, it holds if X's columns are named so, as
    lon and lat. `arithmetic` and `tiles` are `cholesky`'s.

    With `anisotropy`, the range holds in the direction `angle`, in degrees anticlockwise from the first axis,
    and across that it is range / `ratio`.

    `covariates`, `time` and `noise` are columns of X, by name or number, and the rest are the coordinates.
    Covariates are further terms of the mean. A time has its own `time_range`. Noise is each measurement's
    known variance, which adds to the nugget; later calls ignore its numbers. If X's columns have names, as a
    DataFrame's do, `feature_names_in_` keeps them and later calls require the same.

    `likelihood` is "exact"; "neighbours", which approximates by each site's nearest `neighbours` and serves
    millions of sites; or "auto", which is exact unless that cannot fit in memory, and then warns.

    An exact log-likelihood is within 0.01, means are within 0.01 of their standard deviations, and variances
    within 1%. Where even FP64 cannot give that, `predict` raises NumericalError, and `fit` warns and sets
    `log_likelihood_` to NaN. An `accuracy` is instead the factor's, as in `cholesky`, with no such check.

    `fit` sets each parameter's value, as in `range_`, and these:

    - `log_likelihood_`, and `likelihood_` for which one it is;
    - `standard_errors_`, by the name of each estimate; NaN if it has none;
    - `on_bound_`, "lower" or "upper" for each estimate that ended on a bound, which also gets a warning;
    - `coef_` and `coef_errors_`, for 1, the coordinates and the covariates, as far as the mean has them;
    - `doubling_`: with twice the neighbours, the change in the "log_likelihood", and the most that the
      "estimates" move, in standard errors. It is None for the exact likelihood;
    - `repeated_rows_`, those that repeat others. A fit of the nugget leaves them out, with a warning.
    """

    kernel: str = "matern"
    _: dataclasses.KW_ONLY
    variance: float | None = None
    range: float | None = None
    smoothness: float | None = None
    nugget: float | None = None
    anisotropy: bool = False
    ratio: float | None = None
    angle: float | None = None
    time_range: float | None = None
    mean: str = "constant"
    covariates: Sequence[Column] | Column = ()
    time: Column | None = None
    noise: Column | None = None
    lonlat: bool | None = None
    reml: bool = False
    likelihood: str = "auto"
    neighbours: int = 30
    accuracy: float | None = None
    arithmetic: str = "fp64"
    tiles: str = "auto"
    device: str = "cpu"
    threads: int = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> "GaussianProcess":
        """X has a row for each site, and y its measurement. Both are copied."""
        table, names = table_of(X), names_of(X)
        layout = Layout(table.shape[1], names, self.covariates, self.time, self.noise)
        layout.choose_sphere(self.lonlat, self.range is not None)
        if self.neighbours == 0:
            raise InputError("neighbours must be at least 1")
        if self.time is None and self.time_range is not None:
            raise InputError("time_range needs time, which names the column of times")
        if len(table) == 1 and None in (self.variance, self.range, self.nugget):
            raise InputError("1 sample is too few to estimate the covariance")
        model = Model(self.get_params(), layout.sites(table, True), values_of(y, len(table)))
        repeats = model.leave_out_repeats() if self.nugget is None else np.empty(0, np.int64)
        unknown = [name for name, value in model.parameters.items() if np.isnan(value)]
        fit = model.fit()
        self._model, self._layout, self.repeated_rows_ = model, layout, repeats
        self._keep(fit, unknown)
        for name, side in self.on_bound_.items():
            message = f"the {name} ended on the {side} bound of its search; {name}= would fix it"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _keep(self, fit: Fit, unknown: list[str]) -> None:
        model, layout, report = self._model, self._layout, fit.report
        self.variance_, self.range_, self.smoothness_, self.nugget_, self.ratio_, self.angle_, time_range = (
            model.parameters.values()
        )
        self.time_range_ = None if layout.time is None else time_range
        absent = {
            "smoothness": np.isnan(self.smoothness_),
            "angle": self.ratio_ == 1,
            "time_range": layout.time is None,
        }
        estimated = {name: PARAMETERS.index(name) for name in unknown if not absent.get(name)}
        self.standard_errors_ = {name: report.standard_errors[p] for name, p in estimated.items()}
        self.on_bound_ = {
            name: "lower" if report.on_bound[p] < 0 else "upper"
            for name, p in estimated.items()
            if report.on_bound[p]
        }
        self.log_likelihood_, self.likelihood_ = fit.log_likelihood, LIKELIHOODS[model.likelihood]
        doubling = {"log_likelihood": report.doubling_change, "estimates": report.doubling_shift}
        self.doubling_ = doubling if self.likelihood_ == "neighbours" else None
        order = np.arange(len(fit.coefficients))
        if len(order) - len(layout.covariates) > 1:
            order[1 : 1 + len(layout.coordinates)] = 1 + np.argsort(layout.coordinates)
        self.coef_, self.coef_errors_ = fit.coefficients[order], fit.coefficient_errors[order]
        self.n_features_in_ = layout.width
        vars(self).pop("feature_names_in_", None)
        if layout.names is not None:
            self.feature_names_in_ = np.array(layout.names, dtype=object)

    def _fitted(self) -> Model:
        if not hasattr(self, "_model"):
            kind = type("NotFittedError", (InputError, sklearn_class("NotFittedError", ValueError)), {})
            raise kind("this GaussianProcess is not fitted yet: call fit first")
        return self._model

    def _targets(self, X: ArrayLike) -> Sites:
        check_names(self._layout.names, names_of(X))
        return self._layout.sites(table_of(X, self._layout.noise), False)

    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False, *, noisy: bool = False
    ) -> Array | tuple[Array, Array]:
        """The kriging means; and their standard deviations, or their covariance matrix.

        Those leave the nugget out, unless `noisy`. The matrix needs the exact likelihood.
        """
        model, targets = self._fitted(), self._targets(X)
        if return_std and return_cov:
            raise InputError("at most one of return_std and return_cov can be asked for")
        if return_cov:
            means, covariances = model.predict_jointly(targets)
            covariances[np.diag_indices(len(means))] += self.nugget_ if noisy else 0
            return means, covariances
        means, variances = model.predict(targets, return_std)
        return (means, np.sqrt(variances + (self.nugget_ if noisy else 0))) if return_std else means

    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: RandomState = 0, *, noisy: bool = False
    ) -> Array:
        """Fields at X that are conditional on the data, one in each column.

        They have the nugget's noise if `noisy`, and otherwise only noise of 1e-10 of the variance.
        """
        model, targets = self._fitted(), self._targets(X)
        return model.simulate(targets, count(n_samples, "n_samples", 2**31), seed_of(random_state), noisy)

    def validate(self, folds: int | None = None, random_state: RandomState = 1) -> Validation:
        """Predict each of the fitted measurements from the others, or from those outside its random fold.

        The mean is fitted again each time, but the covariance is not.
        """
        return self._fitted().validate(0 if folds is None else count(folds, "folds"), seed_of(random_state))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The R^2 of the predictions, by scikit-learn."""
        from sklearn.metrics import r2_score

        return float(r2_score(y, self.predict(X)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **params: Any) -> "GaussianProcess":
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"GaussianProcess has no parameter {', '.join(sorted(unknown))}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())


def seed_of(random_state: RandomState) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**63))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    return count(random_state, "random_state", 2**64)
