"""The library's calls for a GaussianProcess."""

import ctypes
import dataclasses
import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._context import Context, Handle
from ._dense import cholesky_options
from ._errors import ConvergenceWarning, Status
from ._geo_columns import Sites
from ._inputs import Array, choice, count
from ._library import Struct, declare, fields


class mopla_sites(Struct):
    _fields_ = fields(
        "long count; int dimensions; bool on_sphere; pointer coordinates; long covariate_count;"
        "pointer covariates times noise"
    )


class mopla_covariance(Struct):
    _fields_ = fields(
        "int kernel; double variance range smoothness nugget ratio angle time_range;"
        "int likelihood; bool reml; long neighbours"
    )


class mopla_likelihood(Struct):
    _fields_ = fields(
        "double log_likelihood error; long terms; pointer coefficients coefficient_errors; long neighbours"
    )


class mopla_fit_report(Struct):
    _fields_ = [
        *fields("long evaluations; double log_likelihood"),
        ("standard_errors", ctypes.c_double * 8),
        ("on_bound", ctypes.c_int * 8),
        *fields("double doubling_change doubling_shift"),
    ]


class mopla_scores(Struct):
    _fields_ = fields("double rmse crps coverage")


declare(
    sites_find_repeats="int pointer pointer pointer pointer",
    geo_create="int pointer pointer pointer int pointer pointer",
    geo_fit="int pointer pointer pointer pointer",
    geo_likelihood="int pointer pointer pointer",
    geo_predict="int pointer pointer pointer pointer pointer",
    geo_predict_jointly="int pointer pointer pointer pointer pointer",
    geo_simulate_conditional="int pointer pointer pointer long long pointer",
    geo_validate="int pointer pointer long long pointer pointer pointer",
)

PARAMETERS = ("variance", "range", "smoothness", "nugget", "ratio", "angle", "time_range")
KERNELS = ("matern", "sqexp")
MEANS = ("zero", "constant", "linear")
LIKELIHOODS = ("auto", "exact", "neighbours")
MOST_NAMED = 8

# Of the variance. Without it a smooth field could not be drawn at close targets.
JITTER = 1e-10


class Validation(NamedTuple):
    """Scores in cross-validation, and each measurement's predicted mean and deviation, with its noise."""

    rmse: float
    crps: float
    coverage: float
    means: Array
    deviations: Array


class Fit(NamedTuple):
    report: mopla_fit_report
    log_likelihood: float
    coefficients: Array
    coefficient_errors: Array


def describe(sites: Sites) -> mopla_sites:
    times, noise = (None if array is None else array.ctypes.data for array in (sites.times, sites.noise))
    return mopla_sites(
        count=len(sites.coordinates),
        dimensions=sites.coordinates.shape[1],
        on_sphere=sites.on_sphere,
        coordinates=sites.coordinates.ctypes.data,
        covariate_count=sites.covariates.shape[1],
        covariates=sites.covariates.ctypes.data,
        times=times,
        noise=noise,
    )


def with_more_noise(sites: Sites, variance: float) -> Sites:
    noise = np.zeros(len(sites.coordinates)) if sites.noise is None else sites.noise
    return dataclasses.replace(sites, noise=noise + variance)


class Model:
    """The data and parameters. The library's object, with its factor, is made again after unpickling."""

    def __init__(self, settings: dict[str, Any], sites: Sites, values: Array) -> None:
        self.settings, self.sites, self.values = settings, sites, values
        self.parameters = {
            name: math.nan if settings[name] is None else float(settings[name]) for name in PARAMETERS
        }
        if not settings["anisotropy"] and settings["ratio"] is None and settings["angle"] is None:
            self.parameters["ratio"] = 1.0
        self.likelihood = choice(settings["likelihood"], "likelihood", LIKELIHOODS)
        self.opened: tuple[Context, Handle] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "opened": None}

    def covariance(self) -> mopla_covariance:
        return mopla_covariance(
            kernel=choice(self.settings["kernel"], "kernel", KERNELS),
            likelihood=self.likelihood,
            neighbours=count(self.settings["neighbours"], "neighbours"),
            reml=bool(self.settings["reml"]),
            **self.parameters,
        )

    def leave_out_repeats(self) -> NDArray[np.int64]:
        """Returns their rows."""
        context, first = Context("cpu", 1), np.empty(len(self.values), np.int64)
        context.call(
            "sites_find_repeats", context.handle, describe(self.sites), self.values.ctypes, first.ctypes
        )
        kept = first == np.arange(len(first))
        self.sites, self.values = self.sites.take(kept), self.values[kept]
        repeats = np.flatnonzero(~kept)
        if len(repeats):
            names = ", ".join(f"{row} repeats {first[row]}" for row in repeats[:MOST_NAMED])
            rest = ", and so on" if len(repeats) > MOST_NAMED else ""
            warnings.warn(f"left out {len(repeats)} repeated row(s): row {names}{rest}", stacklevel=3)
        return repeats

    def open(self) -> tuple[Context, Handle]:
        if self.opened is None:
            s = self.settings
            context = Context(s["device"], s["threads"])
            accuracy = -1 if s["accuracy"] is None else s["accuracy"]
            options = cholesky_options(context, accuracy, s["arithmetic"], s["tiles"])
            data = (describe(self.sites), self.values.ctypes, choice(s["mean"], "mean", MEANS))
            self.opened = context, context.create("geo", "geo_create", context.handle, *data, options)
        return self.opened

    def call(self, name: str, *arguments: object) -> None:
        context, geo = self.open()
        with context.long_work():
            context.call(name, geo, self.covariance(), *arguments)

    def fit(self) -> Fit:
        context, geo = self.open()
        covariance, likelihood, report = self.covariance(), mopla_likelihood(), mopla_fit_report()
        with context.long_work():
            message = context.call("geo_fit", geo, covariance, None, report, allowing=Status.NOT_CONVERGED)
            doubt = context.call("geo_likelihood", geo, covariance, likelihood, allowing=Status.NOT_CONVERGED)
        if complaint := message or doubt:
            warnings.warn(complaint, ConvergenceWarning, stacklevel=3)
        if likelihood.neighbours and LIKELIHOODS[self.likelihood] == "auto":
            warnings.warn(
                "the exact factor cannot fit in memory, so the results are approximate, "
                f"by {likelihood.neighbours} neighbours",
                stacklevel=3,
            )
        self.parameters = {name: getattr(covariance, name) for name in PARAMETERS}
        self.likelihood = LIKELIHOODS.index("neighbours" if likelihood.neighbours else "exact")
        coefficients, errors = (
            np.array(ctypes.cast(array, ctypes.POINTER(ctypes.c_double))[: likelihood.terms])
            for array in (likelihood.coefficients, likelihood.coefficient_errors)
        )
        return Fit(report, math.nan if doubt else likelihood.log_likelihood, coefficients, errors)

    def predict(self, targets: Sites, with_variances: bool) -> tuple[Array, Array]:
        means, variances = np.empty((2, len(targets.coordinates)))
        self.call(
            "geo_predict", describe(targets), means.ctypes, variances.ctypes if with_variances else None
        )
        return means, variances

    def predict_jointly(self, targets: Sites) -> tuple[Array, Array]:
        size = len(targets.coordinates)
        means, covariances = np.empty(size), np.empty((size, size))
        self.call("geo_predict_jointly", describe(targets), means.ctypes, covariances.ctypes)
        return means, covariances

    def simulate(self, targets: Sites, replicas: int, seed: int, noisy: bool) -> Array:
        """The library's fields have the nugget's noise. To leave it out, make it known noise."""
        model = self
        if not noisy:
            model = Model(self.settings, with_more_noise(self.sites, self.parameters["nugget"]), self.values)
            model.parameters, model.likelihood = self.parameters | {"nugget": 0.0}, self.likelihood
            targets = with_more_noise(targets, JITTER * self.parameters["variance"])
        fields = np.empty((replicas, len(targets.coordinates)))
        model.call("geo_simulate_conditional", describe(targets), seed, replicas, fields.ctypes)
        return fields.T

    def validate(self, folds: int, seed: int) -> Validation:
        scores, (means, variances) = mopla_scores(), np.empty((2, len(self.values)))
        self.call("geo_validate", folds, seed, means.ctypes, variances.ctypes, scores)
        return Validation(scores.rmse, scores.crps, scores.coverage, means, np.sqrt(variances))
