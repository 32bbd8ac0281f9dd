"""CG, GMRES and BiCGSTAB, with the arguments of scipy.sparse.linalg's."""

import warnings
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from numpy.typing import ArrayLike

from ._context import Context, Handle, address_of
from ._errors import ConvergenceWarning, InputError, NumericalError, Status
from ._info import SolveInfo, describe_solve
from ._inputs import (
    Matrix,
    choice,
    count,
    real_vectors,
    tolerance,
)
from ._library import mopla_report, mopla_solver_options
from ._multigrid import Hints
from ._operators import Operand, Operator, context_for, operator_in
from ._vectors import Vector, as_vector, columns_of, starting_point, take, zeros

Callback = Callable[[Any], object]
FIRST_RESTART = 30
PRECONDITIONERS = ("auto", "amg", "ilu", "block-jacobi")


class Method(IntEnum):
    AUTO = 0
    CG = 1
    GMRES = 2
    BICGSTAB = 3
    RELAX = 4
    MINRES = 5
    FGMRES = 6
    DIRECT = 7


class NullSpace(IntEnum):
    NONE = 0
    AUTO = 1
    CONSTANT = 2
    GIVEN = 3


class Stop(IntEnum):
    CONVERGED = 1
    LIMIT = 2
    STAGNATED = 3
    BREAKDOWN = 4
    ILL_CONDITIONED = 6


def solver_options(method: Method, rtol: float, atol: float, maxiter: int | None) -> mopla_solver_options:
    return mopla_solver_options(
        method=method,
        rtol=tolerance(rtol, "rtol"),
        atol=tolerance(atol, "atol"),
        max_iterations=count(maxiter, "maxiter"),
    )


def report_shortfall(message: str | None, stop: int, stacklevel: int) -> None:
    if message is not None and stop == Stop.BREAKDOWN:
        raise NumericalError(message)
    if message is not None:
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)


def preconditioner_for(context: Context, A: Operand, M: Any, hints: Hints) -> Handle | None:
    name = PRECONDITIONERS[choice(M, "M", PRECONDITIONERS)] if isinstance(M, str) else None
    if hints.given and name not in ("auto", "amg"):
        raise InputError(f"{hints.given[0]} is for M='auto' or M='amg', or for making a Multigrid")
    if name is None:
        return None if M is None else operator_in(context, M, "M").handle
    if name == "block-jacobi":
        return context.create("operator", "block_jacobi_create", A.handle, None)
    if name == "ilu":
        return context.create("operator", "ilu_create", A.handle, None)
    if name == "amg":
        return hints.create(context, "multigrid_create", A)
    return hints.create(context, "preconditioner_create", A) if A.has_entries or hints.given else None


def set_null_space(context: Context, solver: Handle, A: Operand, null_space: str | ArrayLike | None) -> None:
    if null_space is None:
        return
    if isinstance(null_space, str):
        kind = choice(null_space, "null_space", ["none", "auto", "constant"])
        context.call("solver_set_null_space", solver, kind, 0, None)
    else:
        vectors = real_vectors(null_space, "null_space", A.shape[0])
        context.call("solver_set_null_space", solver, NullSpace.GIVEN, vectors.shape[1], vectors.ctypes)


def start_from(context: Context, x0: Any, M: Handle | None, b: Vector) -> Vector:
    if isinstance(x0, str):
        choice(x0, "x0", ["mb"])
        x0 = b if M is None else Operator(context, M) @ b
    return starting_point(context, x0, b.shape, b)


def right_hand_sides(context: Context, b: Any, length: int) -> Vector:
    array = take(context, b, "b")
    if columns_of(array) == 1:
        return as_vector(array, "b", length)
    if array.shape[0] != length:
        raise InputError(f"b has the shape {array.shape}, but needs {(length, array.shape[1])}")
    return array


def iterate_of(context: Context, solver: Handle, like: Vector) -> Vector:
    x = zeros(context, like.shape, like)
    with context.vector(x, written=True) as x_at:
        context.call("solver_iterate", solver, x_at)
    return x


def solve(
    options: mopla_solver_options,
    A: Matrix,
    b: ArrayLike,
    x0: ArrayLike | None,
    M: Any,
    hints: Hints,
    null_space: str | ArrayLike | None,
    callback: Callback | None,
    storage: str,
    device: str | None,
    threads: int | None,
    gives_residual: bool = False,
) -> tuple[Any, SolveInfo]:
    context = context_for(device, threads, A, M, hints.schur)

    def work() -> tuple[Any, SolveInfo, str | None, dict[int, mopla_report]]:
        matrix = operator_in(context, A, "A", storage)
        if matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"A has the shape {matrix.shape}, but must be square: see lsqr")
        rhs = right_hand_sides(context, b, matrix.shape[0])
        preconditioner = preconditioner_for(context, matrix, M, hints)
        x = start_from(context, x0, preconditioner, rhs)
        if callback is not None and x.ndim == 2:
            raise InputError("a callback follows one right-hand side, and b has several")
        n, columns = x.shape[0], columns_of(x)
        reports = (mopla_report * columns)(*(mopla_report() for _ in range(columns)))

        def call_back(progress: Any) -> None:
            assert callback is not None
            callback(progress.relative_residual if gives_residual else iterate_of(context, solver, x))

        at_checks = options.method == Method.GMRES and not gives_residual
        monitor = context.monitor(None if callback is None else call_back, at_checks=at_checks)
        options.monitor = address_of(monitor)
        with context.vector(rhs) as b_at, context.vector(x, written=True) as x_at:
            solver = context.create("solver", "solver_create", matrix.handle, preconditioner, options)
            set_null_space(context, solver, matrix, null_space)
            call = (
                ("solve", solver, b_at, x_at)
                if x.ndim == 1
                else ("solve_columns", solver, columns, b_at, n, x_at, n)
            )
            context.revision += 1  # a solve may rebuild M
            message = context.call(*call, reports, allowing=Status.NOT_CONVERGED)
        failed = {j: report for j, report in enumerate(reports) if report.stop != Stop.CONVERGED}
        code = max((max(report.iterations, 1) for report in failed.values()), default=0)
        return x, describe_solve(context, solver, list(reports), code), message, failed

    with context.long_work():  # the objects end within it, as Python drops a Ctrl-C that meets a finalizer
        x, info, message, failed = work()
    if x.ndim == 2 and failed:
        message = f"no convergence for b[:, {list(failed)}]: {str(message).partition(': ')[2]}"
    broke_down = any(report.stop == Stop.BREAKDOWN for report in failed.values())
    report_shortfall(message, Stop.BREAKDOWN if broke_down else Stop.LIMIT, 3)
    return x, info


def cg(
    A: Matrix,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = "auto",
    callback: Callback | None = None,
    coords: ArrayLike | None = None,
    block_size: int | None = None,
    near_null: ArrayLike | None = None,
    fields: ArrayLike | None = None,
    schur: Any = None,
    null_space: str | ArrayLike | None = "auto",
    storage: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> tuple[Any, SolveInfo]:
    """Solve A x = b for a symmetric definite A, by conjugate gradients. Returns (x, info).

    A may have either sign, and identity rows whose columns were not cleared.
    A and M are sparse matrices, arrays or LinearOperators. M may also be "amg", "ilu", "block-jacobi", or
    None for no preconditioner. If A has entries, "auto" starts with the cheapest that they allow, and turns
    to multigrid or incomplete factors if that is likely to finish sooner. If `maxiter` allows at most 5
    iterations it is None, so that a smoother or a truncated solve gets SciPy's iterate.
    `coords`, `block_size`, `near_null`, `fields` and `schur` are those of `Multigrid`.
    `null_space` is what a symmetric A maps to zero: "none", "constant", or an array's columns. "auto" finds
    the constants if A's rows sum to zero. x is then the least-squares solution that is nearest to x0. If the
    null space was named, the tolerance is on the part of b that an x can meet.
    `callback` is given x after each iteration.
    `storage` is the format in which the iterations read an A that is not yet packed.
    A 2-D b gives a 2-D x. Its columns share the reading of A, and each is checked by itself.
    If b or x0 is on the GPU, x is a `GpuArray`, also in the callback.

    info is 0 only if the true residual has norm(b - A @ x) <= max(rtol * norm(b), atol), and is small
    for the equilibrated equations too. If the iterations run out or stagnate it is their number, and a
    ConvergenceWarning says why. A breakdown raises NumericalError. info is a `SolveInfo`: an int that
    also has the report of the solve.
    """
    options = solver_options(Method.CG, rtol, atol, maxiter)
    hints = Hints(coords, block_size, near_null, fields, schur)
    return solve(options, A, b, x0, M, hints, null_space, callback, storage, device, threads)


def bicgstab(
    A: Matrix,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = "auto",
    callback: Callback | None = None,
    coords: ArrayLike | None = None,
    block_size: int | None = None,
    near_null: ArrayLike | None = None,
    fields: ArrayLike | None = None,
    schur: Any = None,
    null_space: str | ArrayLike | None = "auto",
    storage: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> tuple[Any, SolveInfo]:
    """Solve A x = b for any square A, by BiCGSTAB. The arguments and results are those of `cg`."""
    options = solver_options(Method.BICGSTAB, rtol, atol, maxiter)
    hints = Hints(coords, block_size, near_null, fields, schur)
    return solve(options, A, b, x0, M, hints, null_space, callback, storage, device, threads)


def gmres(
    A: Matrix,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = "auto",
    callback: Callback | None = None,
    callback_type: str | None = None,
    coords: ArrayLike | None = None,
    block_size: int | None = None,
    near_null: ArrayLike | None = None,
    fields: ArrayLike | None = None,
    schur: Any = None,
    null_space: str | ArrayLike | None = "auto",
    storage: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> tuple[Any, SolveInfo]:
    """Solve A x = b for any square A, by restarted GMRES. The arguments and results are those of `cg`, and:

    Without `restart` cycles start at 30 iterations, and grow if they gain too little. As in SciPy, `callback`
    is given each iteration's relative residual, or x after each cycle if `callback_type` is "x". `maxiter`
    counts cycles, but iterations if there is a callback whose type is "legacy" or not given.
    """
    kind = choice(callback_type or "legacy", "callback_type", ["legacy", "pr_norm", "x"])
    options = solver_options(Method.GMRES, rtol, atol, maxiter)
    options.restart = count(restart or 0, "restart")
    if kind > 0 or callback is None:
        options.max_iterations = min(options.max_iterations * (options.restart or FIRST_RESTART), 2**62)
    hints = Hints(coords, block_size, near_null, fields, schur)
    return solve(
        options, A, b, x0, M, hints, null_space, callback, storage, device, threads, gives_residual=kind < 2
    )
