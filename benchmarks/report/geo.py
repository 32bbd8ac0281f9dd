"""Fitting and kriging: the MODIS temperatures beside GPBoost, and simulated sites by the million.

Mopla's times are those of its commands, which also read the files, find standard errors and, with the
neighbour likelihood, repeat the work with twice the neighbours. GPBoost gets its arrays ready.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from .cases import Case, Command, Result, Settings, output_of, report_and_peak

Array = NDArray[np.float64]

NEIGHBOURS = 30
MODIS = "--coords Lon,Lat --planar --value MaskTemp --mean linear --smoothness 0.5"
# The flags of the fit, and of kriging. The exact ones are those of examples/modis.sh.
LIKELIHOODS = {
    "exact": ("--nugget 0 --accuracy 1e-7", "--accuracy 1e-7"),
    "neighbours": (f"--likelihood neighbours --neighbours {NEIGHBOURS}", ""),
}
FIELD = "--variance 1 --range 0.05 --smoothness 0.8 --nugget 0.05 --likelihood neighbours"


def time_and_peak(command: Command) -> tuple[float, int]:
    start = perf_counter()
    peak = report_and_peak(command)[1]
    return perf_counter() - start, peak


def error_of(means: Array, held_out: Array) -> float:
    return float(np.sqrt(np.mean((means - held_out[:, 3]) ** 2)))


def run_mopla(settings: Settings, data: Path, held_out: Array, likelihood: str) -> dict[str, float]:
    fitting, kriging = (flags.split() for flags in LIKELIHOODS[likelihood])
    geo = [settings.program("mopla"), "geo"]
    with TemporaryDirectory() as folder:
        model, at, out = (str(Path(folder) / name) for name in ("fit.json", "at.csv", "out.csv"))
        np.savetxt(at, held_out[:, :2], delimiter=",", header="Lon,Lat", comments="")
        fit = time_and_peak([*geo, "fit", str(data), *MODIS.split(), *fitting, "--out", model])
        predict = time_and_peak(
            [*geo, "predict", str(data), "--model", model, *kriging, "--at", at, "--out", out]
        )
        rmse = error_of(np.loadtxt(out, delimiter=",", skiprows=1)[:, 2], held_out)
    times = {"seconds": fit[0] + predict[0], "fit_s": fit[0], "kriging_s": predict[0]}
    return times | {"rmse": rmse, "peak_bytes": max(fit[1], predict[1])}


def run_gpboost(training: Array, held_out: Array) -> dict[str, float]:
    import gpboost

    sites, targets = training[:, :2], held_out[:, :2]
    terms, held_terms = (
        np.column_stack([np.ones(len(at)), at - sites.mean(axis=0)]) for at in (sites, targets)
    )
    start = perf_counter()
    model = gpboost.GPModel(
        gp_coords=sites, cov_function="exponential", gp_approx="vecchia", num_neighbors=NEIGHBOURS
    )
    model.fit(y=np.ascontiguousarray(training[:, 2]), X=terms)  # it misreads a strided y
    fitted = perf_counter()
    means = model.predict(gp_coords_pred=targets, X_pred=held_terms, predict_var=True)["mu"]
    times = {"gpboost_fit_s": fitted - start, "gpboost_kriging_s": perf_counter() - fitted}
    return times | {"gpboost_rmse": error_of(np.asarray(means), held_out)}


def run_modis(settings: Settings, name: str, data: Path, likelihood: str) -> list[Result]:
    table = np.genfromtxt(data, delimiter=",", skip_header=1, usecols=range(4))
    is_training = ~np.isnan(table[:, 2])
    held_out = table[~is_training & ~np.isnan(table[:, 3])]
    result = Result(name)
    for _ in range(settings.repeats):
        figures = run_mopla(settings, data, held_out, likelihood)
        if likelihood == "neighbours" and find_spec("gpboost"):
            # Linux starts a child's peak at its parent's, so GPBoost's memory must stay out of this process.
            with ProcessPoolExecutor(1) as apart:
                figures |= apart.submit(run_gpboost, table[is_training], held_out).result()
            figures["over_gpboost"] = (figures["gpboost_fit_s"] + figures["gpboost_kriging_s"]) / figures[
                "seconds"
            ]
        result.add(figures)
    return [result]


def run_simulated(settings: Settings, name: str, count: int) -> list[Result]:
    geo, result = [settings.program("mopla"), "geo"], Result(name)
    with TemporaryDirectory() as folder:
        sites, data = (str(Path(folder) / name) for name in ("sites.csv", "field.csv"))
        np.savetxt(sites, np.random.default_rng(0).random((count, 2)), "%.9f", ",", header="x,y", comments="")
        output_of([*geo, "simulate", "--at", sites, *FIELD.split(), "--out", data])
        for _ in range(settings.repeats):
            seconds, peak = time_and_peak([*geo, "fit", data, "--likelihood", "neighbours"])
            result.add({"seconds": seconds, "peak_bytes": peak})
    return [result]


def cases(settings: Settings, modis: Path | None) -> Iterator[Case]:
    for count in (10_000,) if settings.quick else (100_000, 1_000_000):
        name = f"geo/neighbours/{count}"
        yield Case(name, partial(run_simulated, settings, name, count))
    if modis:
        for likelihood in LIKELIHOODS:
            name = f"geo/modis/{likelihood}"
            yield Case(name, partial(run_modis, settings, name, modis.absolute(), likelihood))
