"""PageRank."""

import numpy as np
from numpy.typing import ArrayLike

from ._context import Context, address_of
from ._errors import InputError
from ._inputs import FORMATS, Array, Matrix, choice, count, describe_csr, real_vectors
from ._library import mopla_graph_options, mopla_pagerank_options


def pagerank(
    adjacency: Matrix,
    alpha: float = 0.85,
    personalization: ArrayLike | None = None,
    max_iter: int | None = None,
    tol: float = 1e-10,
    nstart: ArrayLike | None = None,
    *,
    weighted: bool = True,
    storage: str = "auto",
    device: str = "cpu",
    threads: int = 0,
) -> Array:
    """The scores, which sum to 1, of the graph in which adjacency[i, j] weighs the edge from i to j.

    The arguments are NetworkX's, with arrays in place of dictionaries; but `tol` bounds the L1 error of the
    result, and missing it raises NumericalError. With weighted=False each stored entry is one edge.
    A personalization with several columns gives a column of scores for each.
    """
    context, csr = Context(device, threads), describe_csr(adjacency, "adjacency")
    csr.value = csr.value if weighted else None
    layout = mopla_graph_options(storage=choice(storage, "storage", FORMATS))
    graph = context.create("graph", "graph_create_from_csr", context.handle, csr, layout)
    jumps = None if personalization is None else real_vectors(personalization, "personalization", csr.rows)
    scores = np.empty((csr.rows, 1 if jumps is None else jumps.shape[1]), order="F")
    monitor = context.monitor()
    start = None if nstart is None else real_vectors(nstart, "nstart", csr.rows)
    if start is not None and start.shape[1] == 1:
        start = np.asfortranarray(np.repeat(start, scores.shape[1], axis=1))
    if start is not None and start.shape != scores.shape:
        raise InputError(f"nstart has the shape {start.shape}, but the scores have {scores.shape}")
    options = mopla_pagerank_options(
        damping=alpha, tolerance=tol, max_iterations=count(max_iter, "max_iter"), monitor=address_of(monitor)
    )
    with (
        context.long_work(),
        context.vector(jumps) as options.personalization,
        context.vector(start) as options.start,
        context.vector(scores, written=True) as scores_at,
    ):
        if scores.shape[1] == 1:
            context.call("pagerank", graph, options, scores_at, None)
        else:
            context.call("pagerank_columns", graph, options, scores.shape[1], scores_at, None)
    return scores[:, 0] if scores.shape[1] == 1 else scores
