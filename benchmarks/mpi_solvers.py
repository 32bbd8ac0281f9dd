"""Each iterative solver on RANKS ranks of one thread, beside one process of as many threads.

    mpi_solvers.py BIN MPIEXEC [--ranks 2] [--repeats 3] [--petsc-mpiexec PATH] [--filter TEXT]

The two take turns. Ratios are of speeds, and are medians over the turns. With PETSc's launcher, CG is also
timed against the fastest of petsc_cg's configurations.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from statistics import median

CASES = (
    "solve --method cg --problem elasticity:44",
    "solve --method cg --problem diffusion:96",
    "solve --method cg --problem unstructured:1000000",
    "solve --method gmres --problem transport:144",
    "solve --method bicgstab --problem transport:144",
    "solve --method relax --problem transport:144",
    "lsqr --scale columns --problem gaia:20000",
    "pagerank --problem rmat:22",
)


def output_of(command: list[str], threads: int) -> str:
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def time_mopla(command: list[str], threads: int) -> tuple[float, float]:
    """The seconds of the solve, and those with the set-up."""
    report = json.loads(output_of([*command, "--json"], threads))
    return report["solve_seconds"], report["solve_seconds"] + report["setup_seconds"]


def time_petsc(command: list[str]) -> tuple[float, str]:
    rows = [line.split() for line in output_of(command, 1).splitlines()]
    return min((float(row[1]), row[0]) for row in rows)


def measure(options: argparse.Namespace, case: list[str]) -> str:
    launch = ["-n", str(options.ranks)]
    petsc = [options.petsc_mpiexec, *launch, str(options.bin / "petsc_cg"), case[-1], "ones"]
    turns = []
    over_petsc = []
    for _ in range(options.repeats):
        alone = time_mopla([str(options.bin / "mopla"), *case], options.ranks)
        ranks = time_mopla([options.mpiexec, *launch, str(options.bin / "mopla-mpi"), *case], 1)
        turns.append((alone[1], ranks[1], alone[1] / ranks[1], alone[0] / ranks[0]))
        if options.petsc_mpiexec and "cg" in case:
            seconds, fastest = time_petsc(petsc)
            petsc = [*petsc[:6], fastest]
            over_petsc.append(seconds / ranks[1])
    columns = [f"{median(column):8.2f}" for column in zip(*turns, strict=True)]
    return "".join(columns) + (f"{median(over_petsc):8.2f}" if over_petsc else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bin", type=Path)
    parser.add_argument("mpiexec")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--petsc-mpiexec")
    parser.add_argument("--filter", default="")
    options = parser.parse_args()
    print(f"{'':50} threads   ranks   ratio   solve   PETSc")
    for case in CASES:
        if options.filter in case:
            print(f"{case:50}{measure(options, case.split())}", flush=True)


if __name__ == "__main__":
    main()
