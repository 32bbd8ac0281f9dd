"""Dense systems: the tile Cholesky, and LU, each with refinement."""

import warnings
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from ._context import Context, Handle, address_of
from ._errors import InputError, NumericalError, Status
from ._inputs import ARITHMETICS, TILES, Array, choice, real_array
from ._library import Struct, declare, fields, mopla_operator_info
from ._vectors import Vector, columns_of, take, zeros


class mopla_cholesky_options(Struct):
    _fields_ = fields(
        "double accuracy; int arithmetic conversion tiles; long tile_size gpu_bytes; pointer monitor"
    )


class mopla_cholesky_info(Struct):
    _fields_ = fields("double log_determinant backward_error log_determinant_error")


class mopla_lu_options(Struct):
    _fields_ = fields(
        "int arithmetic updates storage; bool look_ahead; long block_size; double cpu_share; long gpu_bytes;"
        "pointer monitor"
    )


class mopla_refine_options(Struct):
    _fields_ = fields("long max_steps max_gmres_iterations; bool fall_back; pointer monitor")


class mopla_refine_report(Struct):
    _fields_ = fields(
        "int refinement fallback; long steps gmres_iterations;"
        "double backward_error relative_residual condition_estimate"
    )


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


class Factors:
    """A matrix, which is borrowed, and its LU or Cholesky factors."""

    _context: Context
    _order: int
    _matrix: Handle
    _factor: Handle

    def _refine(self, b: Vector) -> tuple[Vector, mopla_refine_report, str | None]:
        """The last is a message if the matrix is singular to working precision."""
        context, x, report = self._context, zeros(self._context, b.shape, b), mopla_refine_report()
        options = mopla_refine_options(monitor=address_of(context.work_monitor))
        columns, leading = columns_of(b), max(self._order, 1)
        with context.long_work(), context.vector(b) as b_at, context.vector(x, written=True) as x_at:
            arguments = self._matrix, self._factor, options, columns, b_at, leading, x_at, leading, report
            singular = context.call("refine", *arguments, allowing=Status.SINGULAR)
        return x, report, singular

    def _solve(self, b: Any) -> Any:
        """For a public function, whose caller gets the warning."""
        b = take(self._context, b, "b")
        if b.ndim not in (1, 2) or b.shape[0] != self._order:
            raise InputError(f"b has the shape {b.shape}, but needs {self._order} rows")
        x, report, singular = self._refine(b)
        if singular and not np.isfinite(report.backward_error):
            raise NumericalError(singular)
        if singular:
            warnings.warn(f"{singular}, so x may be meaningless", scipy.linalg.LinAlgWarning, stacklevel=3)
        return x

    @property
    def condition_estimate(self) -> float:
        """Of the equilibrated matrix, in the infinity norm. From 2**52 no digit of x is sure."""
        return max(float(self._refine(np.empty((self._order, 0)))[1].condition_estimate), 1)


class LU(Factors):
    def __init__(self, context: Context, a: Array, arithmetic: str) -> None:
        self._context, self._order = context, len(a)
        options = mopla_lu_options(
            arithmetic=choice(arithmetic, "arithmetic", ARITHMETICS), monitor=address_of(context.work_monitor)
        )
        self._matrix = wrap(context, "dense_wrap", a)
        with context.long_work():
            self._factor = context.create("operator", "lu_create", self._matrix, options)


def cholesky_options(
    context: Context, accuracy: float, arithmetic: str, tiles: str
) -> mopla_cholesky_options:
    return mopla_cholesky_options(
        accuracy=accuracy,
        arithmetic=choice(arithmetic, "arithmetic", ARITHMETICS),
        tiles=choice(tiles, "tiles", TILES),
        monitor=address_of(context.work_monitor),
    )


class Cholesky(Factors):
    """A compressed factor L, from `cholesky`. It borrows the matrix, which must not change before a solve."""

    def __init__(self, context: Context, a: Array, options: mopla_cholesky_options) -> None:
        self._context, self._order = context, len(a)
        self._matrix = wrap(context, "symmetric_wrap", a)
        with context.long_work():
            self._factor = context.create("operator", "cholesky_create", self._matrix, options)

    def solve(self, b: ArrayLike) -> Any:
        """x with a @ x = b to an FP64 backward error, whatever L's accuracy. b may have several columns.

        A matrix that is singular to working precision gives a LinAlgWarning or a NumericalError.
        """
        return self._solve(b)

    def lower(self) -> Array:
        """L as an FP64 array."""
        context, n = self._context, self._order
        identity, L = np.eye(n), np.empty((n, n), order="F")
        with context.vector(identity) as identity_at, context.vector(L, written=True) as L_at:
            context.call("cholesky_multiply", self._factor, False, n, identity_at, max(n, 1), L_at, max(n, 1))
        return L

    def _describe(self) -> mopla_cholesky_info:
        report = mopla_cholesky_info()
        self._context.call("cholesky_describe", self._factor, report)
        return report

    @property
    def log_determinant(self) -> float:
        """Of L @ L.T."""
        return float(self._describe().log_determinant)

    @property
    def log_determinant_error(self) -> float:
        """About how far that is from a's own."""
        return float(self._describe().log_determinant_error)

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

    norm(a - L @ L.T) <= accuracy * norm(a), also once a is scaled to a unit diagonal, and 0 asks for FP64.
    `arithmetic` is "fp64" or "mixed", and `tiles` is "auto", "dense" or "low-rank". The factor may borrow
    `a`, which must not change before a solve.
    """
    context = Context(device, threads)
    options = cholesky_options(context, accuracy, arithmetic, tiles)
    return Cholesky(context, square_by_columns(a, symmetric=True), options)


def factored(a: ArrayLike, lower: bool, assume_a: str, arithmetic: str, device: str, threads: int) -> Factors:
    if choice(assume_a, "assume_a", ["gen", "general", "pos", "positive definite"]) >= 2:
        return cholesky(
            a if lower else real_array(a, "a", None).T, arithmetic=arithmetic, device=device, threads=threads
        )
    return LU(Context(device, threads), square_by_columns(a, symmetric=False), arithmetic)


def solve(
    a: ArrayLike,
    b: ArrayLike,
    *,
    lower: bool = False,
    assume_a: str = "gen",
    transposed: bool = False,
    arithmetic: str = "fp64",
    device: str = "cpu",
    threads: int = 0,
) -> Any:
    """x with a @ x = b to an FP64 backward error, by LU or, for assume_a="pos", by `cholesky`.

    That reads the upper triangle, or the lower if `lower` is set. With `transposed`, a.T @ x = b.
    arithmetic="mixed" factors in FP32 or on tensor cores, and refines to the same accuracy.

    As in SciPy, a pivot of zero raises a LinAlgError, and a matrix that is otherwise singular to working
    precision gives a LinAlgWarning. The units of the rows and columns do not count toward that.
    """
    if transposed:
        a, lower = real_array(a, "a", None).T, not lower
    return factored(a, lower, assume_a, arithmetic, device, threads)._solve(b)


def condition_estimate(
    a: ArrayLike, *, lower: bool = False, assume_a: str = "gen", device: str = "cpu", threads: int = 0
) -> float:
    """The condition number of a in the infinity norm, once it is equilibrated as `solve` does.

    It is a lower bound, and usually a close one. It takes a factorisation, which may raise as in `solve`.
    """
    return factored(a, lower, assume_a, "fp64", device, threads).condition_estimate
