"""Any square sparse system, by whatever suits it."""

from typing import Any

import scipy.sparse
from numpy.typing import ArrayLike

from ._errors import InputError
from ._inputs import Matrix, choice
from ._krylov import Method, solve, solver_options
from ._multigrid import Hints


def spsolve(
    A: Matrix,
    b: Any,
    permc_spec: str | None = None,
    use_umfpack: bool = True,
    *,
    method: str = "auto",
    rtol: float = 1e-10,
    atol: float = 0.0,
    x0: ArrayLike | None = None,
    maxiter: int | None = None,
    M: Any = "auto",
    coords: ArrayLike | None = None,
    block_size: int | None = None,
    near_null: ArrayLike | None = None,
    fields: ArrayLike | None = None,
    schur: Any = None,
    null_space: str | ArrayLike | None = "auto",
    storage: str = "auto",
    device: str | None = None,
    threads: int | None = None,
    return_info: bool = False,
) -> Any:
    """Solve A x = b for any square A. Returns x, or (x, info) with `return_info`.

    "auto" starts with the cheapest method and preconditioner that suit A, turns to stronger ones if they
    prove slow, and may end in a sparse LU factorisation. `method` may also be "cg", "minres", "gmres",
    "fgmres", "bicgstab", "relax" or "direct". The last two take no M.

    As in SciPy, a sparse b of several columns gives a sparse x. `permc_spec` and `use_umfpack` are ignored.
    The other arguments, the warnings and the exceptions are those of `cg`.
    """
    chosen = Method(choice(method, "method", [name.lower() for name in Method.__members__]))
    hints = Hints(coords, block_size, near_null, fields, schur)
    if chosen in (Method.RELAX, Method.DIRECT):
        named = hints.given if M is None or (isinstance(M, str) and M.lower() == "auto") else ["M"]
        if named:
            raise InputError(f"method={method!r} takes no preconditioner, so leave out {named[0]}")
        M = None
    options = solver_options(chosen, rtol, atol, maxiter)
    is_sparse = scipy.sparse.issparse(b)
    x, info = solve(
        options, A, b.toarray() if is_sparse else b, x0, M, hints, null_space, None, storage, device, threads
    )
    if is_sparse and x.ndim == 2:
        x = (scipy.sparse.csc_matrix if scipy.sparse.isspmatrix(b) else scipy.sparse.csc_array)(x)
    return (x, info) if return_info else x
