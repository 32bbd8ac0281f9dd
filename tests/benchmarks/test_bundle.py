"""The bundle's runner, on stand-ins for the programs that it starts."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

RUNNER = Path(__file__).parents[2] / "benchmarks/gpu/node.sh"

BENCHMARKS = r"""
[ "$1" = --targets ] && printf 'target: fast, at least 2\ntarget: small, at least 3\n' && exit
echo 'target: fast, at least 2: met, with 2.5'
printf '{"benchmarks": []\n}\n' >step.json
"""


def run_bundle(folder, *arguments, mopla="echo {}", tests="true", **settings):
    programs = {"mopla": mopla, "mopla_tests": tests, "mopla_gpu_benchmarks": BENCHMARKS}
    programs |= dict.fromkeys(["mpiexec", "cuda_solve", "planned"], "true")
    bundle = folder / "a bundle"
    bundle.mkdir()
    with tarfile.open(bundle / "programs.tar.xz", "w:xz") as archive:
        for name, script in programs.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
            archive.add(folder / name, f"bin/{name}")
    (bundle / "NEEDS.txt").write_text("Mopla\nThe node needs: a driver\n")
    shutil.copy(RUNNER, bundle / "run")
    done = subprocess.run([bundle / "run", *arguments], cwd=folder, env=os.environ | settings, check=False)
    out = folder / "mopla-results"
    assert len(list(out.iterdir())) <= 8
    results = json.loads((out / "results.json").read_text())
    verdicts = {name: check["verdict"] for name, check in results["checks"].items()}
    return done.returncode, verdicts, (out / "table.txt").read_text(), results


def test_a_failure_does_not_stop_the_rest(tmp_path):
    status, verdicts, table, results = run_bundle(tmp_path, tests='[ "$1" != gpu ]')
    assert status == 1
    assert list(verdicts)[:4] == ["device", "gpu", "product-diffusion", "cg-diffusion"]
    assert (verdicts["gpu"], verdicts["cg-diffusion"], verdicts["convergence"]) == (
        "failed",
        "passed",
        "passed",
    )
    assert len(results["benchmarks"]) > 2
    assert "small, at least 3: unmeasured" in table and "fast, at least 2: unmeasured" not in table


def test_a_hang_ends_with_the_budget_and_the_rest_is_listed(tmp_path):
    _, verdicts, _, _ = run_bundle(tmp_path, "--seconds", "6", tests="exec sleep 60")
    assert (verdicts["device"], verdicts["gpu"], verdicts["kernels"]) == ("passed", "cut short", "not run")


def test_libraries_are_found_in_wheels(tmp_path):
    wheel = tmp_path / "packages/nvidia/cublas/lib"
    wheel.mkdir(parents=True)
    tests = f'echo "$LD_LIBRARY_PATH" | grep -qF {wheel}'
    status, verdicts, _, _ = run_bundle(tmp_path, "tests", tests=tests, PYTHONPATH=str(tmp_path / "packages"))
    assert status == 0 and verdicts["gpu"] == "passed" and "lu" not in verdicts


def test_a_node_without_a_gpu_is_told_what_it_needs(tmp_path):
    status, verdicts, table, _ = run_bundle(tmp_path, mopla="echo no NVIDIA driver; exit 3")
    assert status == 1 and verdicts == {"device": "failed"}
    assert "no NVIDIA driver" in table and "needs: a driver" in table
