"""Dense systems: the tile Cholesky, and LU, each with refinement."""

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from ._context import Context, Handle, address_of
from ._errors import InputError
from ._inputs import ARITHMETICS, TILES, Array, choice, real_array
from ._library import Struct, declare, fields, mopla_operator_info


class mopla_cholesky_options(Struct):
    _fields_ = fields(
        "double accuracy; int arithmetic conversion tiles; long tile_size gpu_bytes; pointer monitor"
    )


class mopla_cholesky_info(Struct):
    _fields_ = fields("double log_determinant backward_error")


class mopla_lu_options(Struct):
    _fields_ = fields(
        "int arithmetic updates storage; bool look_ahead; long block_size; double cpu_share; long gpu_bytes;"
        "pointer monitor"
    )


class mopla_refine_options(Struct):
    _fields_ = fields("long max_steps max_gmres_iterations; bool fall_back; pointer monitor")


declare(
    symmetric_wrap="int pointer long pointer long pointer",
    dense_wrap="int pointer long pointer long pointer",
    cholesky_create="int pointer pointer pointer",
    cholesky_describe="int pointer pointer",
    cholesky_multiply="int pointer bool long pointer long pointer long",
    lu_create="int pointer pointer pointer",
    refine="int pointer pointer pointer long pointer long pointer long pointer",
)


def square_by_columns(a: ArrayLike, *, symmetric: bool) -> Array:
    by_rows = isinstance(a, np.ndarray) and a.flags.c_contiguous and symmetric
    array = real_array(a, "a", "C" if by_rows else "F")
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise InputError(f"a has the shape {array.shape}, but must be a square matrix")
    return array.T if by_rows and scipy.linalg.issymmetric(array) else np.asfortranarray(array)


def wrap(context: Context, name: str, array: Array) -> Handle:
    n = len(array)
    return context.create("operator", name, context.handle, n, array.ctypes, max(n, 1), borrowed=array)


def refine(context: Context, matrix: Handle, factors: Handle, n: int, b: ArrayLike) -> Array:
    b = real_array(b, "b", "F")
    if b.ndim not in (1, 2) or len(b) != n:
        raise InputError(f"b has the shape {b.shape}, but needs {n} rows")
    x, options = np.empty_like(b), mopla_refine_options(monitor=address_of(context.work_monitor))
    columns, leading = b.shape[1] if b.ndim == 2 else 1, max(n, 1)
    with context.long_work(), context.vector(b) as b_at, context.vector(x, written=True) as x_at:
        context.call("refine", matrix, factors, options, columns, b_at, leading, x_at, leading, None)
    return x


def cholesky_options(
    context: Context, accuracy: float, arithmetic: str, tiles: str
) -> mopla_cholesky_options:
    return mopla_cholesky_options(
        accuracy=accuracy,
        arithmetic=choice(arithmetic, "arithmetic", ARITHMETICS),
        tiles=choice(tiles, "tiles", TILES),
        monitor=address_of(context.work_monitor),
    )


class Cholesky:
    """A compressed factor L, from `cholesky`. It borrows the matrix, which must not change before a solve."""

    def __init__(self, context: Context, a: Array, options: mopla_cholesky_options) -> None:
        self._context, self._order = context, len(a)
        self._matrix = wrap(context, "symmetric_wrap", a)
        with context.long_work():
            self._factor = context.create("operator", "cholesky_create", self._matrix, options)

    def solve(self, b: ArrayLike) -> Array:
        """x with a @ x = b to an FP64 backward error, whatever L's accuracy. b may have several columns."""
        return refine(self._context, self._matrix, self._factor, self._order, b)

    def lower(self) -> Array:
        """L as an FP64 array."""
        context, n = self._context, self._order
        identity, L = np.eye(n), np.empty((n, n), order="F")
        with context.vector(identity) as identity_at, context.vector(L, written=True) as L_at:
            context.call("cholesky_multiply", self._factor, False, n, identity_at, max(n, 1), L_at, max(n, 1))
        return L

    @property
    def log_determinant(self) -> float:
        """Of L @ L.T."""
        report = mopla_cholesky_info()
        self._context.call("cholesky_describe", self._factor, report)
        return float(report.log_determinant)

    @property
    def nbytes(self) -> int:
        info = mopla_operator_info()
        self._context.call("operator_describe", self._factor, info)
        return int(info.bytes)


def cholesky(
    a: ArrayLike,
    *,
    accuracy: float = 1e-9,
    arithmetic: str = "fp64",
    tiles: str = "auto",
    device: str = "cpu",
    threads: int = 0,
) -> Cholesky:
    """Factor the positive definite matrix whose lower triangle is a's.

    norm(a - L @ L.T) <= accuracy * norm(a), and 0 asks for FP64. `arithmetic` is "fp64" or "mixed", and
    `tiles` is "auto", "dense" or "low-rank". The factor may borrow `a`, which must not change before a solve.
    """
    context = Context(device, threads)
    options = cholesky_options(context, accuracy, arithmetic, tiles)
    return Cholesky(context, square_by_columns(a, symmetric=True), options)


def solve(
    a: ArrayLike,
    b: ArrayLike,
    *,
    lower: bool = False,
    assume_a: str = "gen",
    arithmetic: str = "fp64",
    device: str = "cpu",
    threads: int = 0,
) -> Array:
    """x with a @ x = b to an FP64 backward error, by LU or, for assume_a="pos", by `cholesky`.

    That reads the upper triangle, or the lower if `lower` is set.
    arithmetic="mixed" factors in FP32 or on tensor cores, and refines to the same accuracy.
    """
    if choice(assume_a, "assume_a", ["gen", "general", "pos", "positive definite"]) >= 2:
        a = a if lower else np.transpose(a)
        return cholesky(a, arithmetic=arithmetic, device=device, threads=threads).solve(b)
    context, array = Context(device, threads), square_by_columns(a, symmetric=False)
    options = mopla_lu_options(
        arithmetic=choice(arithmetic, "arithmetic", ARITHMETICS), monitor=address_of(context.work_monitor)
    )
    matrix = wrap(context, "dense_wrap", array)
    with context.long_work():
        factors = context.create("operator", "lu_create", matrix, options)
    return refine(context, matrix, factors, len(array), b)
