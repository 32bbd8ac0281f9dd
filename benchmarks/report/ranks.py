"""Each solver on one rank to a core, in turn with one process on all the cores, and with its peer."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from .cases import Case, Result, Settings, output_of, report_of, results_of

CG = "solve --precond block-jacobi --method cg"

# The name, the command, its problem, and the problem of the quick form.
SOLVERS = (
    ("cg", CG, "elasticity:44", None),
    ("cg", CG, "diffusion:96", "diffusion:60"),
    ("cg", CG, "unstructured:1000000", None),
    ("gmres", "solve --method gmres", "transport:144", None),
    ("bicgstab", "solve --method bicgstab", "transport:144", None),
    ("relax", "solve --method relax", "transport:144", None),
    ("lsqr", "lsqr --scale columns", "gaia:20000", "gaia:2000"),
    ("pagerank", "pagerank", "rmat:22", None),
)


def launcher(settings: Settings) -> list[str]:
    """The number of ranks follows it."""
    return [settings.configured("MPIEXEC_EXECUTABLE"), settings.configured("MPIEXEC_NUMPROC_FLAG")]


def run_solver(settings: Settings, cores: int, name: str, command: str, problem: str) -> list[Result]:
    arguments = [*command.split(), "--problem", problem]
    petsc = settings.configured("PETSC_MPIEXEC") if command == CG else ""
    configuration = "jacobi"
    result = Result(name)
    for _ in range(settings.repeats):
        alone = report_of([settings.program("mopla"), *arguments], cores)
        ranks = report_of([*launcher(settings), str(cores), settings.program("mopla-mpi"), *arguments], 1)
        seconds = ranks["setup_seconds"] + ranks["solve_seconds"]
        result.add(
            {
                "seconds": seconds,
                "over_threads": (alone["setup_seconds"] + alone["solve_seconds"]) / seconds,
                "solve_over_threads": alone["solve_seconds"] / ranks["solve_seconds"],
                "bytes_sent": ranks["mpi"]["bytes_sent"],
            }
        )
        if petsc:
            peer = [petsc, "-n", str(cores), settings.program("petsc_cg"), problem, "ones", configuration]
            rows = [line.split() for line in output_of(peer, OMP_NUM_THREADS="1").splitlines()]
            fastest, configuration = min((float(row[1]), row[0]) for row in rows)
            result.add({"over_petsc": fastest / seconds})
            result.note = f"PETSc {configuration}"
    return [result]


def run_dense(settings: Settings, cores: int, name: str, order: int, rows: int) -> list[Result]:
    def turn(ranks: int, grid_rows: int) -> list[str]:
        command = [*launcher(settings), str(ranks), settings.program("mpi_dense"), str(order), str(grid_rows)]
        return output_of([*command, "1"], OMP_NUM_THREADS=str(cores // ranks)).splitlines()

    turns = [(turn(cores, rows), turn(1, 1)) for _ in range(settings.repeats)]
    results, alone = (results_of(name, [line for t in turns for line in t[side]]) for side in (0, 1))
    for ours, theirs in zip(results, alone, strict=True):
        pairs = zip(theirs.figures["seconds"], ours.figures["seconds"], strict=True)
        ours.figures["over_threads"] = [threads / ranks for threads, ranks in pairs]
    return results


def run_read(settings: Settings, cores: int, name: str, problem: str) -> list[Result]:
    with TemporaryDirectory() as folder:
        path = str(Path(folder) / "A.mtx")
        output_of([settings.program("mopla"), "generate", problem, "--out", path])
        command = [*launcher(settings), str(cores), settings.program("mpi_read"), path]
        return results_of(name, [output_of(command) for _ in range(settings.repeats)])


def mpi_cases(settings: Settings, cores: int) -> Iterator[Case]:
    written = "diffusion:30" if settings.quick else "diffusion:96"
    yield Case(f"mpi/read/{written}", partial(run_read, settings, cores, f"mpi/read/{written}", written))
    for solver, command, full, quick in SOLVERS:
        if problem := quick if settings.quick else full:
            name = f"mpi/{solver}/{problem}"
            yield Case(name, partial(run_solver, settings, cores, name, command, problem))
    if not settings.has("mpi_dense"):
        return
    order = 3000 if settings.quick else 8000
    side = max(k for k in range(1, cores + 1) if cores % k == 0 and k * k <= cores)
    for rows in sorted({side, cores // side}):
        name = f"mpi/dense/{order}/{rows}x{cores // rows}"
        yield Case(name, partial(run_dense, settings, cores, name, order, rows))
