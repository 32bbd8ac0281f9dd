"""SciPy's and NetworkX's own tests, run from the installed packages on Mopla's functions.

`pytest -s` prints the counts.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import networkx
import scipy

# Besides those that need complex numbers or SciPy's deprecation warnings, these fail, and only these.
PRODUCTS = "It allows 3 products. Mopla also probes an operator's scales, and checks the true residual."
EXCEPTIONS = {
    "test_convergence[sym-nonpd-bicgstab]": "It demands a breakdown, and Mopla solves the system.",
    "test_precond_inverse[poisson1d]": PRODUCTS,
    "test_precond_inverse[poisson2d]": PRODUCTS,
    "TestGMRES::test_callback": "It expects the residual times M. Mopla gives that of the caller's system.",
    "TestGMRES::test_atol_legacy": "It demands that GMRES stalls, and the automatic M solves the system.",
    "TestGMRES::test_callback_type": "It demands over 2 iterations, and the automatic M needs fewer.",
    "TestGMRES::test_callback_x_monotonic": "It demands 20 cycles, and the automatic M needs fewer.",
}


def run(folder, names, scratch):
    """The outcomes of the tests that call Mopla, under pytest's own settings."""
    here, record = Path(__file__).parent, scratch / "outcomes.json"
    path = os.pathsep.join(filter(None, [str(here), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-B", "-m", "pytest", "-c", os.devnull, "--rootdir", folder, "--noconftest"]
    command += ["-p", "substitution", "-p", "no:cacheprovider", "-q", "--tb=no", "--disable-warnings"]
    ended = subprocess.run(
        command + [folder / name for name in names],
        env={**os.environ, "PYTHONPATH": path, "MOPLA_OUTCOMES": str(record)},
        capture_output=True,
        text=True,
    )
    assert ended.returncode in (0, 1) and record.exists(), ended.stdout + ended.stderr
    return {name.partition("::")[2]: test for name, test in json.loads(record.read_text()).items()}


def test_scipys_tests_of_its_solvers(tmp_path):
    folder = Path(scipy.__file__).parent / "sparse/linalg/_isolve/tests"
    tests = run(folder, ["test_iterative.py", "test_minres.py", "test_lsqr.py"], tmp_path)
    failed = {
        name: test["outcome"]
        for name, test in tests.items()
        if test["outcome"] not in ("passed", "complex", "deprecation")
    }
    assert {name: error for name, error in failed.items() if name not in EXCEPTIONS} == {}
    assert failed.keys() == EXCEPTIONS.keys() and len(EXCEPTIONS) <= 8
    assert all(error.startswith("AssertionError") for error in failed.values()), failed
    for solver in ("cg", "gmres", "bicgstab", "minres", "lsqr"):
        own = {name: test for name, test in tests.items() if test["called"][:1] == [solver]}
        counts = Counter("listed" if name in failed else test["outcome"] for name, test in own.items())
        print(f"SciPy {scipy.__version__}, {solver}: {dict(counts)}")
        assert counts["passed"] > 0


def test_networkxs_tests_of_pagerank(tmp_path):
    folder = Path(networkx.__file__).parent / "algorithms/link_analysis/tests"
    tests = run(folder, ["test_pagerank.py"], tmp_path)
    print(f"NetworkX {networkx.__version__}: {len(tests)} tests")
    assert tests and {name: test for name, test in tests.items() if test["outcome"] != "passed"} == {}
