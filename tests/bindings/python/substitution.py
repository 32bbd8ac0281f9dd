"""A pytest plug-in that puts Mopla's functions in the place of SciPy's and NetworkX's.

It keeps the tests that call one, and writes their outcomes to $MOPLA_OUTCOMES. It changes no assertion.
If $MOPLA_PLAIN is not empty, M defaults to None, as in SciPy.
"""

import functools
import json
import os
from pathlib import Path

import networkx
import numpy as np
import pytest
import scipy.sparse.linalg
from networkx.algorithms.link_analysis import pagerank_alg
from scipy.sparse.linalg import _isolve

import mopla

SOLVERS = ["cg", "gmres", "bicgstab", "minres", "lsqr"]
called, outcomes = set(), {}


def recorded(function):
    @functools.wraps(function)
    def call(*arguments, **keywords):
        called.add(function.__name__)
        if os.environ["MOPLA_PLAIN"] and function is not mopla.pagerank:
            keywords.setdefault("M", None)
        return function(*arguments, **keywords)

    return call


def pytest_configure():
    np.random.seed(0)  # the tests of lsqr draw their matrix as they are imported
    for name in SOLVERS:
        solver = recorded(getattr(mopla, name))
        setattr(scipy.sparse.linalg, name, solver)
        setattr(_isolve, name, solver)
    networkx.pagerank = pagerank_alg._pagerank_scipy = recorded(mopla.pagerank)


def is_for_another_solver(item):
    given = item.callspec.params if hasattr(item, "callspec") else {}
    solver = given.get("solver") or getattr(given.get("case"), "solver", None)
    return item.originalname == "test_show" or (solver is not None and solver.__name__ not in SOLVERS)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not is_for_another_solver(item)]


def outcome_of(error):
    if error is None:
        return "passed"
    if isinstance(error, TypeError) and "complex" in str(error) and "Mopla takes only real" in str(error):
        return "complex"
    if isinstance(error, pytest.fail.Exception) and "DID NOT WARN" in str(error):
        return "deprecation" if "DeprecationWarning" in str(error).splitlines()[0] else repr(error)
    return repr(error)


def pytest_runtest_makereport(item, call):
    error = call.excinfo and call.excinfo.value
    if (called or error) and not isinstance(error, pytest.skip.Exception):
        outcomes[item.nodeid] = {"called": sorted(called), "outcome": outcome_of(error)}
    called.clear()


def pytest_sessionfinish():
    Path(os.environ["MOPLA_OUTCOMES"]).write_text(json.dumps(outcomes))
