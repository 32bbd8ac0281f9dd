"""mopla.cg with its conversion of the matrix, beside CG with the fastest of PyAMG's hierarchies.

python_amg.py STEM.mtx RTOL REPEATS prints a line of JSON for each run. The files are those of petsc_amg.c.
Mopla gets the matrix in its own order. PyAMG gets the reverse Cuthill-McKee order, its blocks and the
rigid-body motions free of charge. The first run tries all its settings, and later ones the fastest.
"""

import json
import math
import sys
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pyamg
import scipy.io
from numpy.typing import NDArray
from scipy.sparse.csgraph import reverse_cuthill_mckee

import mopla

Array = NDArray[np.float64]

ONE_WAY = {
    "presmoother": ("block_gauss_seidel", {"sweep": "forward"}),
    "postsmoother": ("block_gauss_seidel", {"sweep": "backward"}),
}
LEAN = ONE_WAY | {"improve_candidates": None, "max_coarse": 200}
LOCAL = ("jacobi", {"weighting": "local"})  # needs no estimate of the spectrum


class TooSlow(Exception):
    pass


def hierarchies(modes: Array | None) -> dict[str, Callable[[Any], Any]]:
    aggregation = partial(pyamg.smoothed_aggregation_solver, B=modes)
    found: dict[str, Callable[[Any], Any]] = {
        "aggregation-lean": partial(aggregation, **LEAN),
        "aggregation-local": partial(aggregation, smooth=LOCAL, **LEAN),
        "aggregation-unsmoothed": partial(aggregation, smooth=None, **LEAN),
        "aggregation": aggregation,
        "aggregation-energy": partial(aggregation, smooth="energy", **LEAN),
    }
    if modes is None:
        found["classical"] = partial(pyamg.ruge_stuben_solver, max_coarse=200, **ONE_WAY)
    return found


def rigid_modes(points: Array) -> Array:
    modes = np.zeros((len(points), 3, 6))
    for axis, unit in enumerate(np.eye(3)):
        modes[:, :, axis], modes[:, :, 3 + axis] = unit, np.cross(unit, points - points.mean(axis=0))
    return modes.reshape(-1, 6)


def time_peer(build: Callable[[Any], Any], A: Any, b: Array, rtol: float, limit: float) -> float:
    """Infinite if it misses the tolerance, or passes the limit."""

    def watch(_: Array) -> None:
        if perf_counter() - start > limit:
            raise TooSlow

    start = perf_counter()
    try:
        x = build(A).solve(b, tol=rtol, accel="cg", maxiter=2000, callback=watch)
    except TooSlow:
        return math.inf
    seconds = perf_counter() - start
    return seconds if np.linalg.norm(b - A @ x) <= 10 * rtol * np.linalg.norm(b) else math.inf


def main() -> None:
    stem, rtol, repeats = sys.argv[1].removesuffix(".mtx"), float(sys.argv[2]), int(sys.argv[3])
    A, b, places = (scipy.io.mmread(f"{stem}{suffix}.mtx") for suffix in ("", "_b", "_xyz"))
    A, b, block = A.tocsr(), b.ravel(), int(places[:, 3].max()) + 1
    nodes = reverse_cuthill_mckee(A[::block, ::block], symmetric_mode=True)
    order = (block * nodes[:, None] + np.arange(block)).ravel()
    ordered = A[order][:, order]
    ordered.sort_indices()
    ordered = ordered.tobsr((block, block)) if block > 1 else ordered
    settings = hierarchies(rigid_modes(places[block * nodes, :3]) if block > 1 else None)
    for _ in range(repeats):
        start = perf_counter()
        info = mopla.cg(A, b, rtol=rtol, coords=places if block > 1 else None)[1]
        seconds, best, choice = perf_counter() - start, math.inf, ""
        for name, build in settings.items():
            best, choice = min((best, choice), (time_peer(build, ordered, b[order], rtol, best), name))
        if info != 0 or not choice:
            sys.exit("Mopla did not converge" if info else "PyAMG did not converge")
        settings = {choice: settings[choice]}
        run = {
            "name": "cg",
            "note": f"PyAMG {choice}",
            "seconds": seconds,
            "accuracy": info.relative_residual,
        }
        print(json.dumps(run | {"pyamg_s": best, "over_pyamg": best / seconds}))


if __name__ == "__main__":
    main()
