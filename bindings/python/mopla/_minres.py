"""MINRES, with the arguments of scipy.sparse.linalg's."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from ._errors import InputError
from ._info import SolveInfo
from ._inputs import Matrix, real_csr
from ._krylov import Callback, Method, solve, solver_options
from ._multigrid import Hints
from ._operators import is_symmetric


def shifted(A: Matrix, shift: float) -> Matrix:
    """A - shift I, with entries if they can be had. The solve refuses an A that is not square."""
    if not np.isfinite(shift):
        raise InputError(f"shift is {shift}, but must be finite")
    if not hasattr(A, "matvec"):
        A = real_csr(A).astype(np.float64)
        return A - shift * scipy.sparse.eye(*A.shape)
    A = aslinearoperator(A)
    return LinearOperator(A.shape, lambda x: A.matvec(x) - shift * x, dtype=np.result_type(A.dtype, shift))


def check_symmetry(A: Any, name: str) -> None:
    operator = aslinearoperator(A if hasattr(A, "matvec") else real_csr(A, name))
    if operator.shape[0] == operator.shape[1] and not is_symmetric(operator):
        raise InputError(f"{name} is not symmetric, which MINRES needs")


def minres(
    A: Matrix,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = "auto",
    callback: Callback | None = None,
    show: bool = False,
    check: bool = False,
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
    """Solve (A - shift I) x = b for a symmetric A, which may be indefinite, by MINRES.

    The arguments and results are those of `cg`, and M must be symmetric and definite. With a `shift`, a
    PackedMatrix acts as any other LinearOperator, so "auto" has no entries to make a preconditioner of.
    `show` prints the attempts afterwards. A matrix A is always tested for symmetry; `check` tests an operator
    too, and M.
    """
    if check:
        check_symmetry(A, "A")
    if check and M is not None and not isinstance(M, str):
        check_symmetry(M, "M")
    options = solver_options(Method.MINRES, rtol, atol, maxiter)
    hints = Hints(coords, block_size, near_null, fields, schur)
    A = shifted(A, shift) if shift else A
    x, info = solve(options, A, b, x0, M, hints, null_space, callback, storage, device, threads)
    if show:
        for a in info.attempts:
            print(f"{a.method} with {a.preconditioner}: {a.ending} after {a.iterations} iterations")
        print(f"true relative residual {info.relative_residual:.2e}")
    return x, info
