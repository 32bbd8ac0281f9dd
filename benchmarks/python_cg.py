"""mopla.cg from a SciPy matrix, with its conversion, beside scipy.sparse.linalg.cg with Jacobi.

python_cg.py [PROBLEM [REPEATS]]
"""

import sys
from statistics import median
from time import perf_counter

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import mopla

RTOL = 1e-10


def main() -> None:
    A = mopla.problem(sys.argv[1] if len(sys.argv) > 1 else "diffusion:96")
    sides = {"A 1": A @ np.ones(A.shape[0]), "random": np.random.default_rng(0).random(A.shape[0]) - 0.5}
    jacobi = scipy.sparse.diags_array(1 / A.diagonal())
    for name, b in sides.items():
        ratios = []
        for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 3):
            start = perf_counter()
            ours = mopla.cg(A, b, rtol=RTOL)[0]
            middle = perf_counter()
            theirs = scipy.sparse.linalg.cg(A, b, rtol=RTOL, M=jacobi)[0]
            end = perf_counter()
            ratios.append((end - middle) / (middle - start))
            residuals = [np.linalg.norm(b - A @ x) / np.linalg.norm(b) for x in (ours, theirs)]
            print(f"b = {name}: Mopla {middle - start:.2f} s to {residuals[0]:.1e}", end=", ")
            print(f"SciPy {end - middle:.2f} s to {residuals[1]:.1e}", flush=True)
        print(f"b = {name}: {median(ratios):.2f} times as fast ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
