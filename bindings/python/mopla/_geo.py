"""Gaussian-process regression, as an estimator for scikit-learn, which it does not need."""

import ctypes
import dataclasses
import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._context import Context, Handle
from ._dense import cholesky_options
from ._errors import ConvergenceWarning, InputError, Status
from ._inputs import Array, choice, real_array, real_vector
from ._library import Struct, declare, fields


class mopla_sites(Struct):
    _fields_ = fields("long count; int dimensions; bool on_sphere; pointer coordinates")


class mopla_covariance(Struct):
    _fields_ = fields("int kernel; double variance range smoothness nugget")


class mopla_likelihood(Struct):
    _fields_ = fields("double log_likelihood error; long terms; pointer coefficients")


class mopla_fit_options(Struct):
    _fields_ = fields("long max_evaluations; bool standard_errors")


declare(
    sites_find_repeats="int pointer pointer pointer pointer",
    geo_create="int pointer pointer pointer int pointer pointer",
    geo_fit="int pointer pointer pointer pointer",
    geo_likelihood="int pointer pointer pointer",
    geo_predict="int pointer pointer pointer pointer pointer",
)

PARAMETERS = ("variance", "range", "smoothness", "nugget")
KERNELS = ("matern", "sqexp")
MEANS = ("zero", "constant", "linear")
MOST_NAMED = 8


@dataclasses.dataclass(eq=False)
class GaussianProcess:
    """A Gaussian process over sites with one to three coordinates.

    The covariance is variance * kernel(distance / range), plus the nugget on the diagonal. `fit` estimates
    those four that are None by maximum likelihood, and sets `variance_`, `range_`, `smoothness_`, `nugget_`,
    `log_likelihood_` and the mean's `coef_`.

    `kernel` is "matern", whose length_scale in scikit-learn is range * sqrt(2 * smoothness), or "sqexp",
    whose length_scale is range / sqrt(2). `mean` is "zero", "constant" or "linear". With `lonlat` the
    coordinates are degrees, and the range is in km. `arithmetic` and `tiles` are `cholesky`'s.

    The log-likelihood is within 0.01, means are within 0.01 of their standard deviations, and variances
    within 1%. Where even FP64 cannot give that, `predict` raises NumericalError, and `fit` warns and sets
    `log_likelihood_` to NaN. An `accuracy` is instead the factor's, as in `cholesky`, with no such check.

    A fit of the nugget leaves out rows that repeat others, with a warning, and lists them in
    `repeated_rows_`.
    """

    kernel: str = "matern"
    _: dataclasses.KW_ONLY
    variance: float | None = None
    range: float | None = None
    smoothness: float | None = None
    nugget: float | None = None
    mean: str = "constant"
    lonlat: bool = False
    accuracy: float | None = None
    arithmetic: str = "fp64"
    tiles: str = "auto"
    device: str = "cpu"
    threads: int = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> "GaussianProcess":
        """X has a row for each site, and y its measurement. Both are copied."""
        sites = coordinates_of(X).copy()
        model = Model(dataclasses.replace(self), sites, real_vector(y, "y", len(sites)).copy())
        self.repeated_rows_ = model.leave_out_repeats() if self.nugget is None else np.empty(0, np.int64)
        self.log_likelihood_, self.coef_ = model.fit()
        self.variance_, self.range_, self.smoothness_, self.nugget_ = model.parameters
        self.n_features_in_ = sites.shape[1]
        self._model = model
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The kriging means; and their standard deviations, which leave the nugget out."""
        if not hasattr(self, "_model"):
            raise InputError("call fit before predict")
        means, variances = self._model.predict(coordinates_of(X), return_std)
        return means if variances is None else (means, np.sqrt(variances))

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


def coordinates_of(X: ArrayLike) -> Array:
    array = real_array(X, "X")
    if array.ndim != 2 or not 1 <= array.shape[1] <= 3:
        raise InputError(
            f"X has the shape {array.shape}, but needs a row of 1 to 3 coordinates for each site"
        )
    return array


class Model:
    """The data and parameters. The library's object, with its factor, is made again after unpickling."""

    def __init__(self, settings: GaussianProcess, sites: Array, values: Array) -> None:
        self.settings, self.sites, self.values = settings, sites, values
        given = (getattr(settings, name) for name in PARAMETERS)
        self.parameters = [math.nan if value is None else float(value) for value in given]
        self.opened: tuple[Context, Handle] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "opened": None}

    def describe(self, sites: Array) -> mopla_sites:
        count, dimensions = sites.shape
        on_sphere = bool(self.settings.lonlat)
        return mopla_sites(
            count=count, dimensions=dimensions, on_sphere=on_sphere, coordinates=sites.ctypes.data
        )

    def covariance(self) -> mopla_covariance:
        kernel = choice(self.settings.kernel, "kernel", KERNELS)
        return mopla_covariance(kernel=kernel, **dict(zip(PARAMETERS, self.parameters, strict=True)))

    def leave_out_repeats(self) -> NDArray[np.int64]:
        """Returns their rows."""
        context, first = Context("cpu", 1), np.empty(len(self.sites), np.int64)
        data = (self.describe(self.sites), self.values.ctypes)
        context.call("sites_find_repeats", context.handle, *data, first.ctypes)
        kept = first == np.arange(len(first))
        self.sites, self.values = self.sites[kept], self.values[kept]
        repeats = np.flatnonzero(~kept)
        if len(repeats):
            names = ", ".join(f"{row} repeats {first[row]}" for row in repeats[:MOST_NAMED])
            rest = ", and so on" if len(repeats) > MOST_NAMED else ""
            warnings.warn(f"left out {len(repeats)} repeated row(s): row {names}{rest}", stacklevel=3)
        return repeats

    def open(self) -> tuple[Context, Handle]:
        if self.opened is None:
            s = self.settings
            context = Context(s.device, s.threads)
            options = cholesky_options(
                context, -1 if s.accuracy is None else s.accuracy, s.arithmetic, s.tiles
            )
            data = (self.describe(self.sites), self.values.ctypes, choice(s.mean, "mean", MEANS))
            self.opened = context, context.create("geo", "geo_create", context.handle, *data, options)
        return self.opened

    def fit(self) -> tuple[float, Array]:
        """Returns the log-likelihood and the mean's coefficients."""
        context, geo = self.open()
        covariance, likelihood = self.covariance(), mopla_likelihood()
        options = mopla_fit_options(standard_errors=False)
        with context.long_work():
            message = context.call("geo_fit", geo, covariance, options, None, allowing=Status.NOT_CONVERGED)
            doubt = context.call("geo_likelihood", geo, covariance, likelihood, allowing=Status.NOT_CONVERGED)
        if complaint := message or doubt:
            warnings.warn(complaint, ConvergenceWarning, stacklevel=3)
        self.parameters = [getattr(covariance, name) for name in PARAMETERS]
        coefficients = ctypes.cast(likelihood.coefficients, ctypes.POINTER(ctypes.c_double))
        log_likelihood = math.nan if doubt else likelihood.log_likelihood
        return log_likelihood, np.array([coefficients[k] for k in range(likelihood.terms)])

    def predict(self, targets: Array, with_variances: bool) -> tuple[Array, Array | None]:
        context, geo = self.open()
        means = np.empty(len(targets))
        variances = np.empty(len(targets)) if with_variances else None
        results = (means.ctypes, None if variances is None else variances.ctypes)
        with context.long_work():
            context.call("geo_predict", geo, self.covariance(), self.describe(targets), *results)
        return means, variances
