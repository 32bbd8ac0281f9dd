"""Strong and weak scaling. In weak scaling each rank keeps its memory, and efficiency is by the rate."""

import json
import os
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import sqrt
from tempfile import NamedTemporaryFile
from typing import Any

from . import meter
from .cases import Case, Result, Settings

GAIA_ENTRIES_A_ROW = 24


@dataclass
class Scaling:
    settings: Settings
    launcher: list[str]
    ranks: list[int]
    device: str
    order: int
    stars: int

    def launch(self, ranks: int, *arguments: str) -> tuple[Any, float]:
        """The command's JSON, and the watts of the sockets and GPUs; 0 unless the device was read."""
        command = [self.settings.program("mopla-mpi"), *arguments, "--device", self.device, "--json"]
        ended = subprocess.run(
            [*self.launcher, str(ranks), sys.executable, meter.__file__, *command],
            env={"OMP_NUM_THREADS": "1"} | dict(os.environ),
            check=True,
            capture_output=True,
            text=True,
        )
        watts: dict[str, float] = {}
        for reading in re.findall(meter.MARK + "({.*?})", ended.stderr):
            watts |= json.loads(reading)
        gpus = {name for name in watts if name.startswith("GPU-")}
        working = gpus if self.device.startswith("cuda") else watts.keys() - gpus
        return json.loads(ended.stdout), sum(
            watts[name] for name in working | (watts.keys() - gpus)
        ) if working else 0

    def cholesky(self, ranks: int, growth: float) -> dict[str, float]:
        n = round(self.order * sqrt(growth))
        uniform = random.Random(0).random
        with NamedTemporaryFile("w", suffix=".csv", dir=self.settings.out) as sites:  # where all ranks see it
            sites.write("x,y,value\n" + "".join(f"{uniform()},{uniform()},{uniform()}\n" for _ in range(n)))
            sites.flush()
            model = "--variance 1 --range 0.1 --accuracy 1e-8 --tiles dense --arithmetic mixed".split()
            run, watts = self.launch(ranks, "geo", "loglik", sites.name, *model)
        return figures(n, n**3 / 3, run["solve_seconds"], run["backward_error"], watts)

    def linpack(self, ranks: int, growth: float) -> dict[str, float]:
        n = round(self.order * sqrt(growth))
        report, watts = self.launch(ranks, "linpack", "--size", str(n), "--arithmetic", "mixed")
        run = report["runs"][0]
        return figures(
            n, run["gflops"] * 1e9 * run["seconds"], run["seconds"], run["solution_backward_error"], watts
        )

    def lsqr(self, ranks: int, growth: float) -> dict[str, float]:
        stars = round(self.stars * growth)
        run, watts = self.launch(ranks, "lsqr", "--scale", "columns", "--problem", f"gaia:{stars}")
        flops = 4 * GAIA_ENTRIES_A_ROW * run["rows"] * run["iterations"]
        accuracy = run["normal_residual_norm"] / (run["matrix_norm"] * run["residual_norm"])
        return figures(stars, flops, run["solve_seconds"], accuracy, watts)

    def run(self, kind: str, solver: str) -> list[Result]:
        results = [Result(f"scaling/{kind}/{solver}/{ranks}") for ranks in self.ranks]
        for _ in range(self.settings.repeats):
            rates = []
            for ranks, result in zip(self.ranks, results, strict=True):
                measured = getattr(self, solver)(ranks, ranks / self.ranks[0] if kind == "weak" else 1)
                rates.append(measured["Gflop/s"] / ranks)
                result.add(measured | {"ranks": ranks, "of_ideal": rates[-1] / rates[0]})
        return results

    def cases(self) -> Iterator[Case]:
        for kind in ("strong", "weak"):
            for solver in ("cholesky", "linpack", "lsqr"):
                yield Case(f"scaling/{kind}/{solver}", partial(self.run, kind, solver))


def figures(size: int, flops: float, seconds: float, accuracy: float, watts: float) -> dict[str, float]:
    rate = flops / seconds / 1e9
    energy = {"joules": watts * seconds, "Gflop/s/W": rate / watts} if watts > 0 else {}
    return {"seconds": seconds, "size": size, "Gflop/s": rate, "accuracy": accuracy} | energy
