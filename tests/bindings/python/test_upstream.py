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
import pytest
import scipy

# Besides those that need complex numbers or SciPy's deprecation warnings, these fail, and only these.
PRODUCTS = "It allows 3 products. Mopla also probes an operator's scales, and checks the true residual."
EXCEPTIONS = {
    "test_convergence[sym-nonpd-bicgstab]": "It demands a breakdown, and Mopla solves the system.",
    "test_precond_inverse[poisson1d]": PRODUCTS,
    "test_precond_inverse[poisson2d]": PRODUCTS,
    "TestGMRES::test_callback": "It expects the residual times M. Mopla gives that of the caller's system.",
    "TestGMRES::test_callback_x_monotonic": "It demands 20 whole cycles. Near rounding, Mopla's end early.",
}
# And these with Mopla's default M, since they demand that a solve is as slow as it is with none.
QUICKER = {
    *(f"test_maxiter[rand{kind}{order}-bicgstab]" for kind in ("", "-diag", "-sym") for order in ("", "-F")),
    *(f"test_maxiter[rand-diag{order}-minres]" for order in ("", "-F")),
    *(f"TestGMRES::test_{name}" for name in ("basic", "atol_legacy", "callback_type")),
}


def run(folder, names, scratch, is_plain=False):
    """The outcomes of the tests that call Mopla, under pytest's own settings."""
    here, record = Path(__file__).parent, scratch / "outcomes.json"
    path = os.pathsep.join(filter(None, [str(here), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-B", "-m", "pytest", "-c", os.devnull, "--rootdir", folder, "--noconftest"]
    command += ["-p", "substitution", "-p", "no:cacheprovider", "-q", "--tb=no", "--disable-warnings"]
    ended = subprocess.run(
        command + [folder / name for name in names],
        env={**os.environ, "PYTHONPATH": path, "MOPLA_OUTCOMES": str(record), "MOPLA_PLAIN": "1" * is_plain},
        capture_output=True,
        text=True,
    )
    assert ended.returncode in (0, 1) and record.exists(), ended.stdout + ended.stderr
    return {name.partition("::")[2]: test for name, test in json.loads(record.read_text()).items()}


@pytest.mark.parametrize("is_plain", [True, False], ids=["M=None", "M=auto"])
def test_scipys_tests_of_its_solvers(tmp_path, is_plain):
    folder = Path(scipy.__file__).parent / "sparse/linalg/_isolve/tests"
    tests = run(folder, ["test_iterative.py", "test_minres.py", "test_lsqr.py"], tmp_path, is_plain)
    failed = {
        name: test["outcome"]
        for name, test in tests.items()
        if test["outcome"] not in ("passed", "complex", "deprecation")
    }
    listed = EXCEPTIONS.keys() | (set() if is_plain else QUICKER)
    assert {name: error for name, error in failed.items() if name not in listed} == {}
    assert failed.keys() == listed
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
