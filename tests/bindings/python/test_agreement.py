"""The answers of SciPy, NetworkX and scikit-learn, on public data."""

import pickle

import networkx
import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg as peer
from numpy.linalg import norm
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV, KFold

import mopla


def read(path):
    return scipy.io.mmread(path, spmatrix=False)


@pytest.mark.parametrize(
    "method, file",
    [
        ("cg", "spd/1138_bus.mtx"),
        ("cg", "spd/bcsstk14.mtx.gz"),
        ("gmres", "general/jpwh_991.mtx.gz"),
        ("bicgstab", "general/add32.mtx.gz"),
    ],
)
def test_krylov_methods(data, method, file):
    A = read(data / file)
    b = np.sin(np.arange(A.shape[0]))
    x, info = getattr(mopla, method)(A, b, rtol=1e-9)
    expected, peer_info = getattr(peer, method)(A, b, rtol=1e-9, M=scipy.sparse.diags_array(1 / A.diagonal()))
    assert info == peer_info == 0
    assert norm(b - A @ x) <= 1e-9 * norm(b)
    assert norm(x - expected) <= 1e-6 * norm(expected)


def test_scipy_takes_the_operators_and_the_same_iterations(data):
    A = mopla.PackedMatrix(read(data / "spd/mesh3e1.mtx"))
    M, b, theirs, ours = mopla.BlockJacobi(A, max_block=4), np.ones(A.shape[0]), [], []
    expected, _ = peer.cg(A, b, rtol=1e-10, M=M, callback=theirs.append)
    x, _ = mopla.cg(A, b, rtol=1e-10, M=M, callback=ours.append)
    assert_allclose(x, expected, rtol=1e-8)
    assert len(ours) == len(theirs)


@pytest.mark.parametrize("damp", [0, 0.5])
def test_lsqr(data, damp):
    A = read(data / "lsq/ash219.mtx")
    b = np.sin(np.arange(A.shape[0]))
    ours, theirs = (solver.lsqr(A, b, damp, 1e-12, 1e-12, calc_var=True) for solver in (mopla, peer))
    assert ours.istop == theirs[1] == 2 and abs(ours.itn - theirs[2]) <= 2
    for k in (0, 3, 4, 8):
        assert_allclose(ours[k], theirs[k], atol=1e-9)
    assert_allclose(ours.var, np.diag(np.linalg.inv((A.T @ A).toarray() + damp**2 * np.eye(A.shape[1]))))


@pytest.mark.parametrize("own", [True, False])
def test_lsqr_with_weights_and_covariances(own):
    A = mopla.problem("gaia:200")
    (m, n), random = A.shape, np.random.default_rng(0)
    b, weights = random.normal(size=m), random.random(m)
    inverse = np.linalg.inv((A.T @ A.multiply(weights[:, None])).toarray())
    x = inverse @ (A.T @ (weights * b))
    C, chosen = inverse * (weights @ (b - A @ x) ** 2) / (m - n), [*range(0, n, 75), n - 1]
    options = dict(scale="blocks") if own else dict(M=peer.aslinearoperator(inverse))
    result = mopla.lsqr(A, b, atol=1e-12, btol=0, weights=weights, covariance=chosen, blocks=200, **options)
    assert len(result) == 10 and (own or result.itn <= 4)
    assert_allclose(result.x, x, atol=1e-9)
    errors = np.sqrt(np.diag(C))
    correlations = C / np.outer(errors, errors)
    found = result.covariance / np.outer(errors[chosen], errors[chosen])
    assert_allclose(found, correlations[np.ix_(chosen, chosen)], atol=1e-6)
    found = result.block_covariances[3] / np.outer(errors[15:20], errors[15:20])
    assert_allclose(found, correlations[15:20, 15:20], atol=5 * result.block_accuracy)


@pytest.mark.parametrize("weighted", [True, False])
def test_pagerank(data, weighted):
    path = data / "graphs/foodweb-baydry.konect"
    graph = networkx.read_weighted_edgelist(path, comments="%", create_using=networkx.DiGraph)
    jumps = np.arange(len(graph)) % 3
    weight = "weight" if weighted else None
    expected = networkx.pagerank(graph, 0.9, dict(zip(graph, jumps, strict=True)), 1000, 1e-15, weight=weight)
    scores = mopla.pagerank(networkx.to_scipy_sparse_array(graph), 0.9, jumps, weighted=weighted)
    assert norm(scores - [expected[node] for node in graph], 1) <= 1e-10
    several = np.column_stack([*np.eye(len(graph))[:5], jumps])
    columns = mopla.pagerank(networkx.to_scipy_sparse_array(graph), 0.9, several, weighted=weighted)
    assert columns.shape == several.shape and norm(columns[:, 5] - scores, 1) <= 2e-10


def test_dense_solves(data):
    A = read(data / "spd/mesh3e1.mtx").toarray()
    B = np.sin(np.arange(3 * len(A))).reshape(-1, 3)
    factor = mopla.cholesky(A)
    assert norm(factor.lower() - scipy.linalg.cholesky(A, lower=True)) <= 1e-9 * norm(A)
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(A)[1], rel=1e-9)
    assert_allclose(factor.solve(B), scipy.linalg.solve(A, B), atol=1e-13)
    A = read(data / "general/jpwh_991.mtx.gz").toarray()
    b = np.ones(len(A))
    assert_allclose(mopla.solve(A, b, arithmetic="mixed"), scipy.linalg.solve(A, b), rtol=1e-11)


@pytest.fixture
def meuse(data):
    table = np.genfromtxt(data / "geo/meuse.csv", delimiter=",", names=True)
    return np.column_stack([table["x"], table["y"]]), table["logzinc"] - table["logzinc"].mean()


@pytest.mark.parametrize(
    "kernel, theirs", [("matern", Matern(300 * 3**0.5, nu=1.5)), ("sqexp", RBF(300 / 2**0.5))]
)
def test_kriging(meuse, kernel, theirs):
    X, y = meuse
    expected = GaussianProcessRegressor(0.6 * theirs, alpha=0.05, optimizer=None).fit(X, y)
    model = mopla.GaussianProcess(kernel, variance=0.6, range=300, smoothness=1.5, nugget=0.05, mean="zero")
    assert model.fit(X, y).log_likelihood_ == pytest.approx(expected.log_marginal_likelihood_value_, abs=1e-6)
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert_allclose(copy.predict(X + 50, True), expected.predict(X + 50, True), atol=1e-7)


def test_fit_and_model_selection(meuse):
    X, y = meuse
    expected = GaussianProcessRegressor(ConstantKernel() * Matern(500, nu=1.5) + WhiteKernel(0.1)).fit(X, y)
    model = mopla.GaussianProcess(smoothness=1.5, mean="zero").fit(X, y)
    assert model.log_likelihood_ == pytest.approx(expected.log_marginal_likelihood_value_, abs=1e-3)
    found = [model.variance_, model.range_ * 3**0.5, model.nugget_]
    assert_allclose(found, np.exp(expected.kernel_.theta), rtol=0.03)
    fixed = mopla.GaussianProcess(variance=0.6, smoothness=0.5, nugget=0.05)
    search = GridSearchCV(fixed, {"range": [1, 500]}, cv=KFold(3, shuffle=True, random_state=0)).fit(X, y)
    assert search.best_params_ == {"range": 500} and search.best_score_ > 0.5
