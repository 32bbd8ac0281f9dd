"""LSQR, with the arguments and results of scipy.sparse.linalg's."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import norm

from ._context import address_of
from ._errors import Status
from ._inputs import Array, Matrix, count, real_vector, starting_vector
from ._krylov import Stop, report_shortfall
from ._library import mopla_lsqr_options, mopla_lsqr_report
from ._operators import Operator, context_for, operator_in

ISTOPS = {Stop.ILL_CONDITIONED: 3, Stop.STAGNATED: 5, Stop.LIMIT: 7}


class LsqrResult(NamedTuple):
    """istop is 1 or 2 for the rule that held, 0 if x is zero at once, 3 at conlim, 5 if the iterations
    stagnated and 7 at their limit."""

    x: Array
    istop: int
    itn: int
    r1norm: float
    r2norm: float
    anorm: float
    acond: float
    arnorm: float
    xnorm: float
    var: Array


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
    scale_columns: bool = False,
    storage: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> LsqrResult:
    """Minimise norm(b - A @ x)**2 + damp**2 * norm(x - x0)**2, for a matrix or operator of any shape.

    The norms returned are true ones, and `var` is infinite for an unknown that the data do not determine.
    `scale_columns` iterates as if each column had norm 1, which is often much faster. Stopping short gives a
    ConvergenceWarning.
    """
    context = context_for(device, threads, A)
    matrix = operator_in(context, A, "A", storage, reorder="off")
    m, n = matrix.shape
    b, x, var = real_vector(b, "b", m), starting_vector(x0, n), np.zeros(n)
    centre = x.copy() if damp and x0 is not None else None
    if centre is not None:  # the library damps toward zero, so it solves for the step from x0
        b, x[:] = b - Operator(context, matrix.handle) @ centre, 0
    monitor = context.monitor(show_progress if show else None)
    options = mopla_lsqr_options(damp=damp, atol=atol, btol=btol, conlim=conlim, scale=bool(scale_columns))
    options.max_iterations, options.monitor = count(iter_lim, "iter_lim"), address_of(monitor)
    r = mopla_lsqr_report()
    with context.long_work(), context.vector(b) as b_at, context.vector(x, written=True) as x_at:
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
        x += centre
    return LsqrResult(x, istop, r.iterations, *norms, float(norm(x, check_finite=False)), var**2)
