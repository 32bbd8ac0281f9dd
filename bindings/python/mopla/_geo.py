"""Gaussian-process regression, as an estimator for scikit-learn, which it does not need."""

import ctypes
import dataclasses
import math
import re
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
LONGITUDE = "longitude|(?<![a-z])(lon|long|lng)(?![a-z])"
LATITUDE = "latitude|(?<![a-z])lat(?![a-z])"


@dataclasses.dataclass(eq=False)
class GaussianProcess:
    """A Gaussian process over sites with one to three coordinates.

    The covariance is variance * kernel(distance / range), plus the nugget on the diagonal. `fit` estimates
    those four that are None by maximum likelihood, and sets `variance_`, `range_`, `smoothness_`, `nugget_`,
    `log_likelihood_` and the mean's `coef_`.

    `kernel` is "matern", whose length_scale in scikit-learn is range * sqrt(2 * smoothness), or "sqexp",
    whose length_scale is range / sqrt(2). `mean` is "zero", "constant" or "linear". With `lonlat` the
    coordinates are degrees, and the range is in km; left as None, it holds if X's columns are named so, as
    lon and lat. `arithmetic` and `tiles` are `cholesky`'s.

    If X's columns have names, as a DataFrame's do, `feature_names_in_` keeps them and `predict` requires
    the same.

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
    lonlat: bool | None = None
    accuracy: float | None = None
    arithmetic: str = "fp64"
    tiles: str = "auto"
    device: str = "cpu"
    threads: int = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> "GaussianProcess":
        """X has a row for each site, and y its measurement. Both are copied."""
        sites, names = coordinates_of(X).copy(), names_of(X)
        lonlat, latitude_first = choose_sphere(self, names)
        values = real_vector(y, "y", len(sites)).copy()
        model = Model(
            dataclasses.replace(self, lonlat=lonlat),
            sites[:, ::-1].copy() if latitude_first else sites,
            values,
        )
        self.repeated_rows_ = model.leave_out_repeats() if self.nugget is None else np.empty(0, np.int64)
        self.log_likelihood_, self.coef_ = model.fit()
        self.variance_, self.range_, self.smoothness_, self.nugget_ = model.parameters
        self.n_features_in_ = sites.shape[1]
        if latitude_first and self.mean == "linear":
            self.coef_ = self.coef_[[0, 2, 1]]
        vars(self).pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        self._model = model
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The kriging means; and their standard deviations, which leave the nugget out."""
        if not hasattr(self, "_model"):
            raise InputError("call fit before predict")
        fitted = list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        check_names(fitted, names_of(X))
        targets = coordinates_of(X)
        if choose_sphere(self._model.settings, fitted)[1]:
            targets = targets[:, ::-1].copy()
        means, variances = self._model.predict(targets, return_std)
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


def names_of(X: object) -> list[str] | None:
    """As in scikit-learn, a table's labels are names only if all are strings."""
    labels = list(getattr(X, "columns", ()))
    names = [label for label in labels if isinstance(label, str)]
    if 0 < len(names) < len(labels):
        raise TypeError("Feature names are only supported if all input features have string names")
    return names or None


def check_names(fitted: list[str] | None, given: list[str] | None) -> None:
    """The messages begin as scikit-learn's do, so that the same filters and matches serve."""
    if fitted == given:
        return
    if fitted is None:
        warnings.warn(
            "X has feature names, but GaussianProcess was fitted without feature names", stacklevel=3
        )
    elif given is None:
        warnings.warn(
            "X does not have valid feature names, but GaussianProcess was fitted with feature names",
            stacklevel=3,
        )
    else:
        raise InputError(
            "The feature names should match those that were passed during fit.\n"
            f"They were {fitted}, in that order, but X has {given}"
        )


def choose_sphere(settings: GaussianProcess, names: list[str] | None) -> tuple[bool, bool]:
    """Whether the coordinates are on the sphere, and then whether the latitude comes first."""
    words = [re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in names or ()]
    east, north = (
        next((axis for axis, name in enumerate(words) if re.search(pattern, name)), None)
        for pattern in (LONGITUDE, LATITUDE)
    )
    if names is None or east is None or north is None or east == north:
        return bool(settings.lonlat), False
    if settings.lonlat is None and (settings.range is not None or len(names) > 2):
        doubt = "the sphere has no third coordinate" if len(names) > 2 else "the range's unit is in doubt"
        raise InputError(
            f"{names[east]} and {names[north]} look like degrees, and {doubt}: give lonlat=True for km on "
            "the sphere, or lonlat=False for a plane"
        )
    lonlat = settings.lonlat is None or bool(settings.lonlat)
    return lonlat, lonlat and east > north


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
