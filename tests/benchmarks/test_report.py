"""The report's files. No test here looks at a speed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.io
from report import meter, plots, tables
from report.cases import Result

BUILD = Path(os.environ["MOPLA_BUILD"])
ODD_NAME = "it's `touch ran` $(touch ran) | a_b.mtx"

pytestmark = pytest.mark.skipif(not shutil.which("gnuplot"), reason="gnuplot is not installed")


def report(folder, *arguments):
    command = [
        sys.executable,
        "-m",
        "report",
        "--build",
        BUILD,
        "--out",
        "mopla-report",
        "--repeats",
        "2",
        *arguments,
    ]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def results_in(folder):
    return json.loads((folder / "mopla-report/report.json").read_text())["results"]


def text_of(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


def test_a_users_matrix_is_reported_by_its_name_and_a_bad_one_by_its_fault(tmp_path):
    subprocess.run([BUILD / "bin/mopla", "generate", "diffusion:3", "--out", tmp_path / ODD_NAME], check=True)
    (tmp_path / "bad.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n5 5 1\n")
    assert report(tmp_path, "--filter", "^matrix/", "--matrix", "bad.mtx", ODD_NAME).returncode == 1
    bad, good = results_in(tmp_path)
    assert bad["failed"] and "line 3" in bad["note"]
    figures = good["figures"]
    assert good["name"] == f"matrix/{ODD_NAME}" and len(figures["over_fp64"]["runs"]) == 2
    assert figures["accuracy"]["median"] <= 1e-10 and figures["iterations"]["median"] > 5
    assert ("over_petsc" in figures) == (BUILD / "bin/petsc_cg").exists()
    assert ODD_NAME in text_of(tmp_path / "mopla-report/speed.svg") and not (tmp_path / "ran").exists()
    rows = [row for row in (tmp_path / "mopla-report/report.md").read_text().splitlines() if row[:1] == "|"]
    assert len(rows) == 4 and len({row.replace("\\|", "").count("|") for row in rows}) == 1


def test_multigrid_is_timed_beside_the_peers_that_suit_each_system(tmp_path):
    for stem, problem, block in (("poisson", "diffusion:6", 1), ("elasticity_p1", "elasticity:4", 3)):
        subprocess.run(
            [BUILD / "bin/mopla", "generate", problem, "--out", tmp_path / f"{stem}.mtx"], check=True
        )
        side = int(problem[-1]) + 1
        nodes = np.indices((side - 1, side, side)).reshape(3, -1)[::-1].T
        xyz = np.c_[np.repeat(nodes, block, axis=0), np.tile(np.arange(block), len(nodes))]
        scipy.io.mmwrite(tmp_path / f"{stem}_xyz.mtx", xyz.astype(float))
        scipy.io.mmwrite(tmp_path / f"{stem}_b.mtx", np.sin(np.arange(len(xyz)))[:, None])
    assert report(tmp_path, "--filter", "^multigrid/[^:]*$", "--fem", ".").returncode == 0
    scalar, system = (result["figures"] for result in results_in(tmp_path))
    assert all(f["accuracy"]["median"] <= 1e-8 and f["peak_bytes"]["median"] > 1e6 for f in (scalar, system))
    if (BUILD / "bin/petsc_amg").exists():
        assert "over_hypre" not in system and len(system["over_gamg"]["runs"]) == 2
        assert all(f["gamg_accuracy"]["median"] < 2e-8 for f in (scalar, system))
        peers = [scalar[key]["runs"][0] for key in ("over_hypre", "over_gamg") if key in scalar]
        assert scalar["over_petsc"]["runs"][0] == min(peers)


@pytest.mark.skipif(not (BUILD / "bin/mopla-mpi").exists(), reason="there is no MPI")
def test_weak_scaling_keeps_each_ranks_memory(tmp_path):
    sizes = "--ranks 2,1 --order 100 --stars 10 --repeats 1".split()
    assert report(tmp_path, "--filter", "scaling/weak", *sizes).returncode == 0
    figures = [result["figures"] for result in results_in(tmp_path)]
    assert [f["size"]["median"] for f in figures] == [100, 141, 100, 141, 10, 20]
    assert all(f["accuracy"]["median"] < 1e-7 for f in figures)
    assert figures[1]["of_ideal"]["median"] == pytest.approx(
        figures[1]["Gflop/s"]["median"] / figures[0]["Gflop/s"]["median"] / 2
    )
    assert "weak linpack" in text_of(tmp_path / "mopla-report/scaling.svg")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--matrix absent", "no file"),
        ("--fem .", "holds none"),
        ("--filter (", "--filter"),
        ("--filter nothing", "No benchmark"),
    ],
)
def test_bad_usage_runs_nothing(tmp_path, arguments, words):
    ended = report(tmp_path, *arguments.split())
    assert ended.returncode == 2 and words in ended.stderr and not any(tmp_path.iterdir())


def test_the_meter_counts_whole_sockets_across_a_wrap(tmp_path, monkeypatch):
    for zone, name in (("intel-rapl:0", "package-0"), ("intel-rapl:0:0", "core")):
        (tmp_path / zone).mkdir()
        for file, text in (("name", name), ("energy_uj", "9000000"), ("max_energy_range_uj", "10000000")):
            (tmp_path / zone / file).write_text(text + "\n")
    monkeypatch.setattr(meter, "monotonic", iter([0, 2]).__next__)
    monkeypatch.setattr(meter, "start_nvml", lambda: None)
    script = 'echo 5000000 >"$0"/intel-rapl:0/energy_uj; exit 7'
    status, watts = meter.metered(["sh", "-c", script, str(tmp_path)], tmp_path)
    assert status == 7 and list(watts.values()) == [3]


def test_means_and_energy_come_from_the_right_rows(tmp_path):
    results = [
        Result("cg/diffusion:9/ones", {"over_petsc": [1, 2, 9], "joules": [5]}),
        Result("cg/elasticity:9/ones", {"over_petsc": [8]}),
        Result("cg/poisson:9/ones", {"over_petsc": [99]}),
        Result("scaling/weak/lsqr/1", {"ranks": [1], "Gflop/s/W": [2]}),
    ]
    assert list(tables.means(results).values()) == [pytest.approx(4)]
    plots.draw_all(tmp_path, results)
    assert {path.stem for path in tmp_path.iterdir()} == {"speed", "energy", "scaling-energy"}
