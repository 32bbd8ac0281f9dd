"""The neighbour likelihood's fit and kriging of the MODIS temperatures, beside GPBoost's.

usage: gpboost_modis.py MOPLA modis_lst.csv.gz [NEIGHBOURS]

Both fit an exponential covariance with a free nugget and a linear mean, on the plane of the degrees, and
predict the held-out pixels with their variances. Mopla's time is that of its two commands, which also read
the files, find standard errors and double the neighbours. GPBoost gets its arrays ready.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def run_mopla(command: str, data: str, held_out: Array, neighbours: int) -> tuple[float, float, Array]:
    with tempfile.TemporaryDirectory() as folder:
        model, at, out = (str(Path(folder) / name) for name in ("fit.json", "at.csv", "out.csv"))
        np.savetxt(at, held_out, delimiter=",", header="Lon,Lat", comments="")
        flags = "--coords Lon,Lat --planar --value MaskTemp --mean linear --smoothness 0.5"
        start = time.perf_counter()
        fit = [command, "geo", "fit", data, *flags.split(), "--out", model]
        subprocess.run([*fit, "--likelihood", "neighbours", "--neighbours", str(neighbours)], check=True)
        fitted = time.perf_counter()
        subprocess.run(
            [command, "geo", "predict", data, "--model", model, "--at", at, "--out", out], check=True
        )
        return fitted - start, time.perf_counter() - fitted, np.loadtxt(out, delimiter=",", skiprows=1)[:, 2]


def run_gpboost(sites: Array, values: Array, held_out: Array, neighbours: int) -> tuple[float, float, Array]:
    import gpboost

    terms, held_terms = (
        np.column_stack([np.ones(len(at)), at - sites.mean(axis=0)]) for at in (sites, held_out)
    )
    start = time.perf_counter()
    model = gpboost.GPModel(
        gp_coords=sites, cov_function="exponential", gp_approx="vecchia", num_neighbors=neighbours
    )
    model.fit(y=np.ascontiguousarray(values), X=terms)  # it misreads a strided y
    fitted = time.perf_counter()
    means = model.predict(gp_coords_pred=held_out, X_pred=held_terms, predict_var=True)["mu"]
    end = time.perf_counter()
    print(model.get_cov_pars(), model.get_coef(), sep="\n")
    return fitted - start, end - fitted, np.asarray(means)


def main() -> None:
    command, data, *rest = sys.argv[1:]
    neighbours = int(rest[0]) if rest else 30
    table = np.genfromtxt(data, delimiter=",", skip_header=1)
    training = table[~np.isnan(table[:, 2])]
    held_out = table[np.isnan(table[:, 2]) & ~np.isnan(table[:, 3])]
    results = {
        "Mopla": run_mopla(command, data, held_out[:, :2], neighbours),
        "GPBoost": run_gpboost(training[:, :2], training[:, 2], held_out[:, :2], neighbours),
    }
    for name, (fit, kriging, means) in results.items():
        rmse = np.sqrt(np.mean((means - held_out[:, 3]) ** 2))
        print(f"{name}: fit {fit:.1f} s, kriging {kriging:.1f} s, RMSE {rmse:.4f}")


if __name__ == "__main__":
    main()
