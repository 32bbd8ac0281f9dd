"""PageRank, on an adjacency matrix or a NetworkX graph."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._context import Context, address_of
from ._errors import InputError, NumericalError
from ._inputs import (
    FORMATS,
    Array,
    Matrix,
    choice,
    count,
    describe_csr,
    is_on_gpu,
    real_csr,
    real_vector,
)
from ._library import mopla_graph_options, mopla_pagerank_options
from ._vectors import Vector, columns_of, repeated, reshaped, take_columns, zeros


class Settings(NamedTuple):
    alpha: float
    max_iter: int | None
    tol: float
    is_weighted: bool
    storage: str
    device: str
    threads: int


class Ranking:
    """A graph in the library's layout, whose sinks jump as the personalization says."""

    def __init__(self, adjacency: Matrix, settings: Settings) -> None:
        self.context = context = Context(settings.device, settings.threads)
        csr = describe_csr(adjacency, "G")
        csr.value = csr.value if settings.is_weighted else None
        layout = mopla_graph_options(storage=choice(settings.storage, "storage", FORMATS))
        self.graph = context.create("graph", "graph_create_from_csr", context.handle, csr, layout)
        self.nodes, self.settings = csr.rows, settings

    def scores(self, personalization: Any, nstart: Any) -> Vector:
        """A column for each personalization."""
        context, n, s = self.context, self.nodes, self.settings
        jumps = (
            None if personalization is None else take_columns(context, personalization, "personalization", n)
        )
        start = None if nstart is None else take_columns(context, nstart, "nstart", n)
        columns = 1 if jumps is None else columns_of(jumps)
        scores = zeros(context, (n, columns), jumps, start)
        if start is not None and columns_of(start) == 1 and columns > 1:
            start = repeated(start, columns)
        if start is not None and start.shape != scores.shape:
            raise InputError(f"nstart has the shape {start.shape}, but the scores have {scores.shape}")
        monitor = context.monitor()
        options = mopla_pagerank_options(damping=s.alpha, tolerance=s.tol, monitor=address_of(monitor))
        options.max_iterations = count(s.max_iter, "max_iter")
        with (
            context.long_work(),
            context.vector(jumps) as options.personalization,
            context.vector(start) as options.start,
            context.vector(scores, written=True) as scores_at,
        ):
            if columns == 1:
                context.call("pagerank", self.graph, options, scores_at, None)
            else:
                context.call("pagerank_columns", self.graph, options, columns, scores_at, None)
        return scores


def find_sinks(adjacency: Matrix, is_weighted: bool) -> Any:
    A = real_csr(adjacency, "G")
    return (A @ np.ones(A.shape[1]) if is_weighted else np.diff(A.indptr)) == 0


def rank_matrix(
    adjacency: Matrix, settings: Settings, personalization: Any, nstart: Any, dangling: Any
) -> Any:
    """Let y and z be the scores for the personalization and for `dangling`, and s the sinks' part of y.
    Then the answer is t y + (1 - t) z, for t = (1 - alpha) / (1 - alpha + alpha s). Its residual is the same
    mean of theirs, so it keeps their bound."""
    if dangling is not None and any(map(is_on_gpu, (personalization, nstart, dangling))):
        raise TypeError("with dangling the scores are combined on the host, so give NumPy arrays")
    ranking = Ranking(adjacency, settings)
    scores: Any = ranking.scores(personalization, nstart)
    if dangling is not None:
        landings = real_vector(dangling, "dangling", ranking.nodes)
        if not (np.all(np.isfinite(landings) & (landings >= 0)) and landings.any()):
            raise InputError("the values of dangling must be finite, not negative and not all zero")
        alpha, sunk = settings.alpha, scores[find_sinks(adjacency, settings.is_weighted)].sum(axis=0)
        if sunk.any():
            share = (1 - alpha) / (1 - alpha + alpha * sunk)
            scores = share * scores + (1 - share) * ranking.scores(landings, None)
    return reshaped(scores, ranking.nodes) if scores.shape[1] == 1 else scores


def rank_graph(
    networkx: Any, G: Any, weight: Any, settings: Settings, **dictionaries: Any
) -> dict[Any, float]:
    nodes = list(G)
    if not nodes:
        return {}

    def in_order(name: str) -> Array | None:
        values = dictionaries[name]
        if values is not None and not hasattr(values, "get"):
            raise TypeError(f"with a NetworkX graph, {name} must be a dictionary from nodes to numbers")
        return None if values is None else real_vector([values.get(n, 0) for n in nodes], name, len(nodes))

    jumps = in_order("personalization")
    if jumps is not None and not jumps.any():
        raise ZeroDivisionError("the personalization is zero at every node")
    adjacency = networkx.to_scipy_sparse_array(G, nodes, dtype=float, weight=weight)
    try:
        scores = rank_matrix(adjacency, settings, jumps, in_order("nstart"), in_order("dangling"))
    except NumericalError as error:
        limit = "its" if settings.max_iter is None else settings.max_iter
        raise networkx.PowerIterationFailedConvergence(limit) from error
    return dict(zip(nodes, scores.tolist(), strict=True))


def pagerank(
    G: Any,
    alpha: float = 0.85,
    personalization: Mapping[Any, float] | ArrayLike | None = None,
    max_iter: int | None = None,
    tol: float = 1e-10,
    nstart: Mapping[Any, float] | ArrayLike | None = None,
    weight: Any = "weight",
    dangling: Mapping[Any, float] | ArrayLike | None = None,
    *,
    weighted: bool = True,
    storage: str = "auto",
    device: str = "cpu",
    threads: int = 0,
) -> Any:
    """The scores of G's nodes, which sum to 1. The arguments are NetworkX's, but `tol` bounds the L1 error.

    For a NetworkX graph of any class, `personalization`, `nstart`, `dangling` and the result are
    dictionaries, and missing the tolerance raises networkx.PowerIterationFailedConvergence.

    G may also be a matrix in which G[i, j] weighs the edge from i to j. Those four are then arrays, a
    personalization with several columns gives a column of scores for each, and missing the tolerance raises
    NumericalError. With weight=None or weighted=False each stored entry is one edge. If `personalization` or
    `nstart` is on the GPU, the scores are a `GpuArray`.
    """
    settings = Settings(alpha, max_iter, tol, True, storage, device, threads)
    weight = weight if weighted else None
    networkx = sys.modules.get("networkx")  # whoever has a graph has imported it
    if networkx is not None and isinstance(G, networkx.Graph):
        return rank_graph(
            networkx, G, weight, settings, personalization=personalization, nstart=nstart, dangling=dangling
        )
    if weight not in ("weight", None):
        raise InputError(f"weight is {weight!r}, but a matrix has no attributes: leave it out, or give None")
    if any(isinstance(values, Mapping) for values in (personalization, nstart, dangling)):
        raise TypeError("dictionaries are for a NetworkX graph: with a matrix, give arrays")
    return rank_matrix(
        G, settings._replace(is_weighted=weight is not None), personalization, nstart, dangling
    )
