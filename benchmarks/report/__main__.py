"""Run Mopla's benchmarks beside the peers that are installed, and write JSON, a table and plots."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import date, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from . import geo, multigrid, plots, plugin, process, ranks, tables
from .cases import Case, Result, Settings, report_of
from .scaling import Scaling


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def counts(text: str) -> list[int]:
    return sorted({positive(word) for word in text.split(",")})


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    folder = Path(f"mopla-report/{datetime.now():%Y-%m-%d-%H%M%S}")
    add("--out", type=Path, default=folder, metavar="FOLDER", help="default: mopla-report/DATE-TIME")
    add("--quick", action="store_true", help="smaller problems, run once")
    add("--repeats", type=positive, metavar="N", help="default: 3")
    add("--filter", type=pattern, default="", metavar="REGEX", help="run the benchmarks that it matches")
    add("--list", action="store_true", help="print their names, and run none")
    add(
        "--matrix",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="time CG on these too",
    )
    add("--fem", type=Path, metavar="FOLDER", help="time multigrid on its finite-element systems too")
    add("--modis", type=Path, metavar="FILE", help="time fitting and kriging on these temperatures too")
    add = parser.add_argument_group("scaling, with OMP_NUM_THREADS threads a rank, or one").add_argument
    add("--ranks", type=counts, metavar="1,2,4")
    add("--launcher", type=shlex.split, metavar="'srun -n'", help="the number of ranks is put after it")
    add("--device", default="cpu", metavar="cpu|cuda")
    add(
        "--order",
        type=positive,
        metavar="N",
        help="of Cholesky and Linpack on the fewest ranks; default: 10000",
    )
    add("--stars", type=positive, metavar="N", help="of LSQR's problem, likewise; default: 10000")
    options = parser.parse_args()
    for path in options.matrix:
        if not path.is_file():
            parser.error(f"there is no file {path}")
        if [other.name for other in options.matrix].count(path.name) > 1:
            parser.error(f"two matrices are named {path.name}")
    if options.fem and not multigrid.systems_in(options.fem):
        parser.error(f"{options.fem} holds none of {', '.join(f'{stem}.mtx' for stem in multigrid.FEM)}")
    if options.modis and not options.modis.is_file():
        parser.error(f"there is no file {options.modis}")
    if options.launcher and not options.ranks:
        parser.error("--launcher needs --ranks")
    if options.ranks and not (options.build / "bin/mopla-mpi").exists():
        parser.error("--ranks needs a build with MPI")
    return options


def describe_node(settings: Settings) -> dict[str, Any]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    node = {"date": date.today().isoformat(), "cpu": model[1] if model else os.uname().machine}
    form = {"sizes": "quick" if settings.quick else "full", "repeats": settings.repeats}
    return node | dict(report_of([settings.program("mopla"), "info"])) | form


def find_cases(
    options: argparse.Namespace, settings: Settings, node: dict[str, Any]
) -> tuple[list[Case], list[str]]:
    """Those that can run here, and what is left out."""
    cases = [process.matrix_case(settings, path) for path in options.matrix]
    cases += [*process.cpu_cases(settings), process.planned_case(settings)]
    cases += process.python_cases(settings, options.fem)
    cases += multigrid.cases(settings, node["threads"], options.fem)
    if options.fem and settings.has("petsc_amg"):
        cases += plugin.cases(settings, node["threads"], options.fem)
    cases += geo.cases(settings, options.modis)
    needs = {
        "petsc_cg": "PETSc, as PETSC_DIR names none of 3.22 or later",
        "mopla-mpi": "MPI",
        "mpi_dense": "ScaLAPACK",
    }
    missing = [part for program, part in needs.items() if not settings.has(program)]
    wanted = {"pyamg": options.fem, "gpboost": options.modis}
    missing += [f"{peer}, which this Python lacks" for peer in wanted if wanted[peer] and not find_spec(peer)]
    if not shutil.which("gnuplot"):
        missing.append("the plots, which need gnuplot")
    if node["gpus"] and settings.has("mopla_gpu_benchmarks"):
        cases += process.gpu_cases(settings)
    else:
        missing.append(
            "the GPU, as " + ("its benchmarks need CUDA 12.4" if node["gpus"] else "none was found")
        )
    if settings.has("mopla-mpi") and node["threads"] > 1:
        cases += ranks.mpi_cases(settings, node["threads"])
    if options.ranks:
        launcher = options.launcher or ranks.launcher(settings)
        size = 2500 if settings.quick else 10000
        sizes = options.order or size, options.stars or size
        cases += Scaling(settings, launcher, options.ranks, options.device, *sizes).cases()
    return [case for case in cases if options.filter.search(case.name)], missing


def attempt(case: Case) -> list[Result]:
    try:
        return case.run()
    except subprocess.CalledProcessError as error:
        said = [line for line in error.stderr.splitlines() if line and not line.startswith("mopla-watts")]
        return [Result(case.name, note=f"exit status {error.returncode}: {' '.join(said[-2:])}", failed=True)]
    except (OSError, ValueError) as error:
        return [Result(case.name, note=str(error), failed=True)]


def main() -> int:
    options = read_arguments()
    repeats = options.repeats or (1 if options.quick else 3)
    settings = Settings(options.build.absolute(), options.out.absolute(), options.quick, repeats)
    node = describe_node(settings)
    cases, missing = find_cases(options, settings, node)
    if not cases:
        print("No benchmark matches --filter; --list prints the names.", file=sys.stderr)
        return 2
    if options.list:
        print("\n".join(case.name for case in cases))
        return 0
    settings.out.mkdir(parents=True, exist_ok=True)
    results: list[Result] = []
    for case in cases:  # the files are rewritten after each, so that a run which is cut short leaves a report
        for result in attempt(case):
            name, seconds, speed, *_ = tables.cells(result)
            print(
                f"{name:44} "
                + (f"failed: {result.note}" if result.failed else f"{seconds:>8} s  {speed}  {result.note}"),
                flush=True,
            )
            results.append(result)
        (settings.out / "report.json").write_text(tables.as_json(node, missing, results))
        (settings.out / "report.md").write_text(tables.as_markdown(node, missing, results), errors="replace")
        if shutil.which("gnuplot"):
            plots.draw_all(settings.out, results)
    for title, mean in tables.means(results).items():
        print(f"Geometric mean of {title}: {mean:.2f}")
    print(*(f"Left out: {part}" for part in missing), f"The report is in {options.out}", sep="\n")
    return int(any(result.failed for result in results))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        print(error, file=sys.stderr)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(130)
