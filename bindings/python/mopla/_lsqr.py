"""LSQR, with the arguments and results of scipy.sparse.linalg's."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._context import Context, address_of
from ._errors import InputError, Status
from ._inputs import Array, Matrix, count
from ._krylov import Stop, report_shortfall
from ._library import mopla_lsqr_errors_info, mopla_lsqr_options, mopla_lsqr_report
from ._operators import context_for, operator_in
from ._vectors import add_to, copy_of, norm_of, starting_point, take_vector, zeros

ISTOPS = {Stop.ILL_CONDITIONED: 3, Stop.STAGNATED: 5, Stop.LIMIT: 7}
SCALINGS = ("none", "columns", "auto", "blocks")


class ScipyResult(NamedTuple):
    """istop is 1 or 2 for the rule that held, 0 if x is zero at once, 3 at conlim, 5 if the iterations
    stagnated and 7 at their limit."""

    x: Any
    istop: int
    itn: int
    r1norm: float
    r2norm: float
    anorm: float
    acond: float
    arnorm: float
    xnorm: float
    var: Array


class LsqrResult(ScipyResult):
    """SciPy's ten results, and the covariances that were asked for. Those include the factor deviation**2."""

    covariance: Array | None = None
    block_covariances: Array | None = None
    block_accuracy: float = math.nan
    deviation: float = math.nan


def find_covariance(context: Context, solver: object, unknowns: list[int]) -> Array:
    chosen, covariance = np.array(unknowns, np.int64), np.empty((len(unknowns), len(unknowns)))
    context.call("lsqr_covariance", solver, chosen.size, chosen.ctypes, covariance.ctypes)
    return covariance


def find_block_covariances(context: Context, solver: object, n: int, blocks: int, size: int) -> Array:
    columns = np.zeros((size, n))
    with context.vector(columns, written=True) as columns_at:
        context.call("lsqr_block_covariances", solver, 0, size, blocks, columns_at)
    return columns.T[: blocks * size].reshape(blocks, size, size)


def show_progress(progress: Any) -> None:
    print(f"relative residual {progress.relative_residual:.3e}")


def lsqr(
    A: Matrix,
    b: ArrayLike,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    M: Any = None,
    scale: str = "auto",
    scale_columns: bool = False,
    covariance: Sequence[int] | None = None,
    blocks: int | None = None,
    block_size: int = 5,
    storage: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> LsqrResult:
    """Minimise norm(b - A @ x)**2 + damp**2 * norm(x - x0)**2, for a matrix or operator of any shape.

    The norms returned are true ones, and `var` is infinite for an unknown that the data do not determine.
    Stopping short gives a ConvergenceWarning. If b, x0 or `weights` is on the GPU, x is a `GpuArray`.

    `weights` are the inverse variances of the rows. `M` is a preconditioner: symmetric positive definite, and
    near the inverse of A.T @ A. `scale` is "auto", "none", "columns" or "blocks"; the last two may not give
    the shortest solution, and `scale_columns=True` is "columns". `covariance` lists unknowns whose covariance
    matrix is wanted. `blocks` asks for that of each of so many leading blocks, which must share no row.
    """
    if scale not in SCALINGS:
        raise InputError(f"scale is {scale!r}, but must be one of {', '.join(SCALINGS)}")
    context = context_for(device, threads, A, M)
    matrix = operator_in(context, A, "A", storage, reorder="off")
    m, n = matrix.shape
    rhs, var = take_vector(context, b, "b", m), np.zeros(n)
    row_weights = None if weights is None else take_vector(context, weights, "weights", m)
    x = starting_point(context, x0, (n,), rhs, row_weights)
    unknowns = None if covariance is None else [count(j, "an unknown in covariance", n) for j in covariance]
    block_size = count(block_size, "block_size", 33)
    block_count = count(blocks, "blocks", n // max(block_size, 1) + 1)
    inverse = None if M is None else operator_in(context, M, "M")
    centre = x if damp and x0 is not None else None
    if centre is not None:  # the library damps toward zero, so it solves for the step from x0
        rhs, x = copy_of(context, rhs, centre), zeros(context, (n,), centre)
        with context.vector(centre) as centre_at, context.vector(rhs, written=True) as b_at:
            context.call("apply", matrix.handle, -1, centre_at, 1, b_at)
    monitor = context.monitor(show_progress if show else None)
    options = mopla_lsqr_options(damp=damp, atol=atol, btol=btol, conlim=conlim)
    options.scale = SCALINGS.index("columns" if scale_columns else scale)
    options.preconditioner = inverse and inverse.handle._as_parameter_
    options.max_iterations, options.monitor = count(iter_lim, "iter_lim"), address_of(monitor)
    r = mopla_lsqr_report()
    with context.long_work(), context.vector(rhs) as b_at, context.vector(x, written=True) as x_at:
        with context.vector(row_weights) as options.weights:
            solver = context.create("lsqr", "lsqr_create", matrix.handle, options)
        message = context.call("lsqr_solve", solver, b_at, x_at, r, allowing=Status.NOT_CONVERGED)
    report_shortfall(message, r.stop, 2)
    r2norm = math.hypot(r.residual_norm, damp * r.solution_norm)
    if calc_var:
        with context.long_work(), context.vector(var, written=True) as errors_at:
            message = context.call("lsqr_unit_errors", solver, errors_at, allowing=Status.NOT_CONVERGED)
        report_shortfall(message, Stop.LIMIT, 2)
        var = var if message is None else np.full(n, np.nan)
    istop = ISTOPS.get(r.stop, r.rule if r.iterations or r.solution_norm else 0)
    norms = (r.residual_norm, r2norm, r.matrix_norm, r.condition_estimate, r.normal_residual_norm)
    if centre is not None:
        add_to(x, centre)
    result = LsqrResult(x, istop, r.iterations, *norms, norm_of(x), var**2)
    errors = mopla_lsqr_errors_info()
    with context.long_work():
        if unknowns is not None:
            result.covariance = find_covariance(context, solver, unknowns)
        if blocks is not None:
            result.block_covariances = find_block_covariances(context, solver, n, block_count, block_size)
    context.call("lsqr_describe_errors", solver, errors)
    result.deviation, result.block_accuracy = errors.deviation, errors.block_error
    return result
