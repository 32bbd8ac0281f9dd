"""A case is one program's run. It gives results, whose figures have a value for each repeat."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from typing import Any

Command = Sequence[str]


@dataclass
class Result:
    name: str
    figures: dict[str, list[float]] = field(default_factory=dict)
    note: str = ""
    failed: bool = False

    def add(self, figures: dict[str, float]) -> None:
        for key, value in figures.items():
            self.figures.setdefault(key, []).append(value)

    def median(self, key: str) -> float:
        return median(self.figures[key])


@dataclass
class Case:
    name: str
    run: Callable[[], list[Result]]


@dataclass
class Settings:
    build: Path
    out: Path
    quick: bool
    repeats: int

    def program(self, name: str) -> str:
        return str(self.build / "bin" / name)

    def has(self, name: str) -> bool:
        return Path(self.program(name)).exists()

    def configured(self, name: str) -> str:
        """What CMake found, or nothing."""
        found = re.search(rf"^{name}:\w+=(.*)$", (self.build / "CMakeCache.txt").read_text(), re.MULTILINE)
        return found[1] if found and not found[1].endswith("NOTFOUND") else ""


def output_of(command: Command, **environment: str) -> str:
    return subprocess.run(
        command, env=os.environ | environment, check=True, capture_output=True, text=True, errors="replace"
    ).stdout


def report_of(command: Command, threads: int | None = None) -> Any:
    """The JSON of one of Mopla's commands."""
    environment = {"OMP_NUM_THREADS": str(threads)} if threads else {}
    return json.loads(output_of([*command, "--json"], **environment))


def report_and_peak(command: Command) -> tuple[Any, int]:
    """The JSON of one of Mopla's commands, and the most bytes that its process held."""
    with TemporaryFile("w+") as out, TemporaryFile("w+", errors="replace") as errors:
        process = subprocess.Popen([*command, "--json"], stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command, stderr=errors.read())
        return json.load(out), 1024 * usage.ru_maxrss


def results_of(prefix: str, lines: Iterable[str]) -> list[Result]:
    """From a line of JSON for each run, with its name, its figures and perhaps a note."""
    results: dict[str, Result] = {}
    for run in map(json.loads, lines):
        name = f"{prefix}/{run.pop('name')}"
        results.setdefault(name, Result(name, note=run.pop("note", ""))).add(run)
    return list(results.values())
