"""PageRank on NetworkX's graphs."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from numpy.linalg import norm

import mopla


def random_graph(kind):
    """With loops, parallel edges, missing and zero weights, sinks, and nodes of several types."""
    random, G = np.random.default_rng(0), kind()
    G.add_nodes_from(["alone", (1, 2)])
    for k, (a, b) in enumerate(random.integers(30, size=(70, 2)).tolist()):
        G.add_edge(a, b, **({"weight": random.random(), "cost": k % 3} if k % 4 else {}))
    return G


def some_values(G, stride):
    return {node: 1 + k for k, node in enumerate(G) if k % stride == 1} | {"no node": 5}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("weight", ["weight", "cost", None])
@pytest.mark.parametrize("given", ["", "dangling", "personalization nstart dangling"])
def test_the_scores_are_networkxs(kind, weight, given):
    G = random_graph(kind)
    arguments = {name: some_values(G, 3 + k) for k, name in enumerate(given.split())}
    expected = nx.pagerank(G, 0.9, max_iter=1000, tol=1e-15, weight=weight, **arguments)
    scores = mopla.pagerank(G=G, alpha=0.9, weight=weight, **arguments)
    assert list(scores) == list(G) and all(type(score) is float for score in scores.values())
    assert sum(abs(scores[node] - expected[node]) for node in G) <= 1e-10


@pytest.mark.parametrize("weight", ["weight", None])
def test_a_matrix_takes_dangling_with_several_personalizations(weight, device):
    G = random_graph(nx.DiGraph)
    jumps, landings = np.eye(len(G))[:, 1:4], np.arange(len(G)) % 2
    A = nx.to_scipy_sparse_array(G)
    scores = mopla.pagerank(A, personalization=jumps, weight=weight, dangling=landings, device=device)
    for v, column in zip(jumps.T, scores.T, strict=True):
        v, w = (dict(zip(G, values, strict=True)) for values in (v, landings))
        expected = nx.pagerank(G, 0.85, v, 1000, 1e-15, weight=weight, dangling=w)
        assert norm(column - list(expected.values()), 1) <= 1e-10


@pytest.mark.parametrize(
    "G, arguments, kind, words",
    [
        (nx.path_graph(9), {"max_iter": 1}, nx.PowerIterationFailedConvergence, "within 1 iter"),
        (nx.path_graph(9), {"personalization": {"no node": 1}}, ZeroDivisionError, "personalization"),
        (nx.path_graph(9), {"nstart": np.ones(9)}, TypeError, "nstart must be a dictionary"),
        (nx.path_graph(9), {"dangling": {0: -1}}, ValueError, "dangling"),
        (nx.Graph([(0, 1, {"weight": -1})]), {}, ValueError, "negative"),
        (np.eye(2), {"personalization": {0: 1}}, TypeError, "give arrays"),
        (np.eye(2), {"weight": "cost"}, ValueError, "no attributes"),
    ],
)
def test_a_failure_is_an_exception_with_its_cause(G, arguments, kind, words):
    with pytest.raises(kind, match=words):
        mopla.pagerank(G, **arguments)


def test_networkx_is_not_imported():
    code = "import sys, mopla; mopla.pagerank([[1]]); assert 'networkx' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
