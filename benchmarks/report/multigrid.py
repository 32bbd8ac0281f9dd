"""`mopla solve` with nothing tuned, in turn with the best settings of PETSc's solvers (see petsc_amg.c)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .cases import Case, Result, Settings, output_of, report_and_peak

# Each problem, and that of the quick form.
GENERATED = {
    "diffusion:96": "diffusion:40",
    "unstructured:1000000": "unstructured:100000",
    "elasticity:44": "elasticity:20",
}
# The systems of a folder, and their tolerances. FP64 cannot take the residual of `contrast` below 1e-6.
FEM = {"poisson": 1e-8, "contrast": 1e-5} | dict.fromkeys(
    ("elasticity_p1", "elasticity_p2", "convection", "stokes", "helmholtz"), 1e-8
)
DROP_IN_SYSTEMS = ("poisson", "elasticity_p1")  # on which Python and the plug-in for PETSc are timed too
FAMILIES = ("hypre", "gamg", "ilu", "direct")


@dataclass
class System:
    name: str
    source: str  # as petsc_amg takes it
    arguments: list[str]  # as `mopla solve` does
    rtol: float


class PeerRun(NamedTuple):
    seconds: float
    iterations: float
    accuracy: float
    peak_bytes: float
    configuration: str


def systems_in(folder: Path) -> list[System]:
    def system(stem: str) -> System:
        A, b, xyz = (str(folder.absolute() / f"{stem}{suffix}.mtx") for suffix in ("", "_b", "_xyz"))
        return System(stem, A, [A, "--rhs", b, "--coords", xyz], FEM[stem])

    return [system(stem) for stem in FEM if (folder / f"{stem}.mtx").is_file()]


def peer_runs(settings: Settings, ranks: int, system: System, choices: list[str]) -> list[PeerRun]:
    """Those that converged."""
    command = [settings.configured("PETSC_MPIEXEC"), "-n", str(ranks), settings.program("petsc_amg")]
    runs = []
    for choice in choices:
        for line in output_of(
            [*command, system.source, str(system.rtol), choice], OMP_NUM_THREADS="1"
        ).splitlines():
            configuration, *figures = line.split()
            seconds, iterations, accuracy, peak = map(float, figures)
            runs.append(PeerRun(seconds, iterations, accuracy, peak, configuration))
    return runs


def run_peers(settings: Settings, cores: int, system: System, choices: list[str]) -> dict[str, PeerRun]:
    """The fastest run of each family."""
    runs = peer_runs(settings, cores, system, choices)
    found = {family: [run for run in runs if run.configuration.startswith(family)] for family in FAMILIES}
    return {family: min(own) for family, own in found.items() if own}


def compare(peers: dict[str, PeerRun], seconds: float, peak: int) -> dict[str, float]:
    best = min(peers.values())
    figures = {"over_petsc": best.seconds / seconds, "peak_over_petsc": peak / best.peak_bytes}
    for family, run in peers.items():
        figures |= {
            f"over_{family}": run.seconds / seconds,
            f"{family}_s": run.seconds,
            f"{family}_iterations": run.iterations,
            f"{family}_accuracy": run.accuracy,
            f"{family}_peak_bytes": run.peak_bytes,
        }
    return figures


def run_system(settings: Settings, cores: int, name: str, system: System) -> list[Result]:
    """The first repeat tries every configuration of the peers; later ones repeat each family's fastest."""
    command = [settings.program("mopla"), "solve", *system.arguments, "--rtol", str(system.rtol)]
    choices = ["all"] if settings.has("petsc_amg") else []
    result = Result(name)
    for _ in range(settings.repeats):
        ours, peak = report_and_peak(command)
        seconds = ours["setup_seconds"] + ours["solve_seconds"]
        result.add(
            {
                "seconds": seconds,
                "accuracy": ours["relative_residual"],
                "setup_s": ours["setup_seconds"],
                "iterations": ours["iterations"],
                "peak_bytes": peak,
            }
        )
        if peers := run_peers(settings, cores, system, choices):
            result.add(compare(peers, seconds, peak))
        choices = [run.configuration for run in peers.values()]
        absence = "PETSc failed" if settings.has("petsc_amg") else "PETSc is missing"
        result.note = f"{ours['preconditioner']}; " + (f"PETSc {', '.join(choices)}" if choices else absence)
    return [result]


def cases(settings: Settings, cores: int, folder: Path | None) -> Iterator[Case]:
    problems = GENERATED.values() if settings.quick else GENERATED.keys()
    systems = [System(problem, problem, ["--problem", problem], 1e-10) for problem in problems]
    for system in systems + (systems_in(folder) if folder else []):
        name = f"multigrid/{system.name}"
        yield Case(name, partial(run_system, settings, cores, name, system))
