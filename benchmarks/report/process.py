"""The benchmarks of one process: on the CPU, on a GPU, and from Python."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile

from .cases import Case, Command, Result, Settings, output_of, results_of
from .multigrid import DROP_IN_SYSTEMS, systems_in

SOURCE = Path(__file__).parents[2]
SUFFIX = "/iterations:1/manual_time"
QUICK_ON_A_GPU = re.compile("copy|product/|cholesky/mixed/1e-4$")


def run_google(name: str, command: Command, pattern: str, repeats: int) -> list[Result]:
    flags = [f"--benchmark_filter={pattern}", f"--benchmark_repetitions={repeats}"]
    with NamedTemporaryFile("r", errors="replace") as output:
        command = [*command, *flags, f"--benchmark_out={output.name}"]
        ended = subprocess.run(command, capture_output=True, text=True, errors="replace")
        text = output.read()
    if ended.returncode != 1 or not text:  # 1 may only mean that the results hold an error
        ended.check_returncode()
    result = Result(name)
    for run in json.loads(text, strict=False)["benchmarks"]:
        if run.get("error_occurred"):
            return [Result(name, note=run["error_message"], failed=True)]
        if run["run_type"] == "iteration":
            figures = {key: value for key, value in run.items() if isinstance(value, float)}
            del figures["cpu_time"]
            result.add({"seconds": figures.pop("real_time") / 1e3} | figures)
            result.note = run.get("label", "")
    return [result]


def google_cases(prefix: str, command: Command, repeats: int) -> Iterator[Case]:
    for line in output_of([*command, "--benchmark_list_tests"]).splitlines():
        name = prefix + line.removesuffix(SUFFIX)
        yield Case(name, partial(run_google, name, command, f"^{line}$", repeats))


def cpu_cases(settings: Settings) -> Iterator[Case]:
    command = [settings.program("mopla_benchmarks"), *["--quick"] * settings.quick]
    return google_cases("", command, settings.repeats)


def matrix_case(settings: Settings, path: Path) -> Case:
    name = f"matrix/{path.name}"
    command = [settings.program("mopla_benchmarks"), f"--matrix={path}"]
    return Case(name, partial(run_google, name, command, "^matrix/", settings.repeats))


def gpu_cases(settings: Settings) -> Iterator[Case]:
    for case in google_cases("gpu/", [settings.program("mopla_gpu_benchmarks")], settings.repeats):
        if not settings.quick or QUICK_ON_A_GPU.search(case.name):
            yield case


def python_case(settings: Settings, name: str, script: str, *arguments: str) -> Case:
    python = os.environ.get("PYTHON", "python3")
    command = [python, str(SOURCE / "benchmarks" / script), *arguments, str(settings.repeats)]
    places = {"MOPLA_PREFIX": str(settings.build), "PYTHONPATH": str(SOURCE / "bindings/python")}
    return Case(name, lambda: results_of(name, output_of(command, **places).splitlines()))


def python_cases(settings: Settings, fem: Path | None) -> Iterator[Case]:
    problem = "diffusion:40" if settings.quick else "diffusion:96"
    yield python_case(settings, f"python/cg/{problem}", "python_cg.py", problem)
    for system in systems_in(fem) if fem and find_spec("pyamg") else ():
        if system.name in DROP_IN_SYSTEMS:
            name = f"python/amg/{system.name}"
            yield python_case(settings, name, "python_amg.py", system.source, str(system.rtol))


def planned_case(settings: Settings) -> Case:
    side = "4096" if settings.quick else "8192"
    name = f"planned/stencil/{side}"

    def run() -> list[Result]:
        result = Result(name)
        lines = output_of([settings.program("planned"), "speed", side])
        for plain, narrow in re.findall(r"([\d.]+) ms on plain doubles and ([\d.]+) ms", lines):
            result.add({"seconds": float(narrow) / 1e3, "over_doubles": float(plain) / float(narrow)})
        return [result]

    return Case(name, run)
