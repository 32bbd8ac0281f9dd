"""SciPy's LSQR on a generated problem with scaled columns.

    scipy_lsqr.py LIBMOPLA PROBLEM ITERATIONS

Prints "csr seconds iterations accuracy", as petsc_lsqr does.
"""

import ctypes
import sys
import time

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.linalg import LinearOperator, lsqr


class Csr(ctypes.Structure):
    """The start of mopla_csr, as the generator fills it."""

    _fields_ = (
        ("size", ctypes.c_size_t),
        ("rows", ctypes.c_int64),
        ("cols", ctypes.c_int64),
        ("row_start", ctypes.POINTER(ctypes.c_int64)),
        ("column", ctypes.POINTER(ctypes.c_int32)),
        ("value", ctypes.POINTER(ctypes.c_double)),
    )


def generate(library: str, problem: bytes) -> tuple[csr_matrix, np.ndarray]:
    mopla = ctypes.CDLL(library)
    ctx, pointer = ctypes.c_void_p(), ctypes.POINTER(Csr)()
    if mopla.mopla_context_create(None, ctypes.byref(ctx)) or mopla.mopla_problem_generate(
        ctx, problem, ctypes.byref(pointer)
    ):
        sys.exit(f"{problem!r} cannot be generated")
    csr = pointer.contents
    start = np.ctypeslib.as_array(csr.row_start, (csr.rows + 1,))
    values, columns = (np.ctypeslib.as_array(array, (start[-1],)) for array in (csr.value, csr.column))
    b = np.empty(csr.rows)
    if mopla.mopla_problem_rhs(ctx, problem, ctypes.c_int64(0), ctypes.c_int64(csr.rows), b.ctypes):
        sys.exit(f"{problem!r} has no right-hand side")
    return csr_matrix((values, columns, start), shape=(csr.rows, csr.cols)), b


def main(library: str, problem: str, iterations: str) -> None:
    A, b = generate(library, problem.encode())
    A.data /= np.sqrt(np.bincount(A.indices, A.data**2))[A.indices]
    # Given the matrix itself, lsqr would first copy it to conjugate its transpose.
    operator = LinearOperator(A.shape, matvec=A.dot, rmatvec=A.T.dot, dtype=float)
    start = time.perf_counter()
    x, _, taken, *_ = lsqr(operator, b, atol=0, btol=0, conlim=0, iter_lim=int(iterations))
    seconds = time.perf_counter() - start
    r = b - A @ x
    print("csr", seconds, taken, np.linalg.norm(A.T @ r) / (np.linalg.norm(A.data) * np.linalg.norm(r)))


if __name__ == "__main__":
    main(*sys.argv[1:])
