"""mopla.cg with block-Jacobi, and its conversion of the matrix, beside SciPy's cg with Jacobi.

python_cg.py PROBLEM REPEATS prints a line of JSON for each run.
"""

import json
import sys
from time import perf_counter

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import mopla

RTOL = 1e-10


def main() -> None:
    A = mopla.problem(sys.argv[1])
    sides = {"ones": A @ np.ones(A.shape[0]), "random": np.random.default_rng(0).random(A.shape[0]) - 0.5}
    jacobi = scipy.sparse.diags_array(1 / A.diagonal())
    for name, b in sides.items():
        for _ in range(int(sys.argv[2])):
            start = perf_counter()
            ours = mopla.cg(A, b, rtol=RTOL, M="block-jacobi")[0]
            middle = perf_counter()
            theirs = scipy.sparse.linalg.cg(A, b, rtol=RTOL, M=jacobi)[0]
            end = perf_counter()
            residuals = [np.linalg.norm(b - A @ x) / np.linalg.norm(b) for x in (ours, theirs)]
            run = {"name": name, "seconds": middle - start, "accuracy": residuals[0]}
            peer = {"scipy_s": end - middle, "scipy_accuracy": residuals[1]}
            print(json.dumps(run | peer | {"over_scipy": (end - middle) / (middle - start)}))


if __name__ == "__main__":
    main()
