"""The library's operators as SciPy's, and SciPy's as the library's."""

import ctypes
from typing import Any

import numpy as np
import scipy.sparse
from scipy.linalg import norm
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from ._context import Context, Handle, address_of
from ._errors import InputError
from ._gpu_inputs import borrowed_csr
from ._inputs import (
    FORMATS,
    Matrix,
    check_real,
    choice,
    describe_csr,
    is_sparse_on_gpu,
    real_vector,
)
from ._library import (
    mopla_csr,
    mopla_operator_info,
    mopla_sparse_options,
)
from ._products import Products
from ._vectors import Vector, columns_of, take, zeros

MOST_ASYMMETRY = np.finfo(float).eps ** (1 / 3)  # as in SciPy


class Operator(Products):
    """`nbytes` is all that it holds, and `formats` names those that a solver's iterations read."""

    def __init__(self, context: Context, handle: Handle) -> None:
        self._context, self._handle = context, handle
        info = self._describe()
        super().__init__(np.float64, (info.rows, info.cols))
        self.reordered: bool = info.tiles > 0

    def _describe(self) -> mopla_operator_info:
        info = mopla_operator_info()
        self._context.call("operator_describe", self._handle, info)
        return info

    @property
    def nbytes(self) -> int:
        return int(self._describe().bytes)

    @property
    def formats(self) -> tuple[str, ...]:
        read = self._describe().iteration_formats
        return tuple(name for bit, name in enumerate(FORMATS) if read >> bit & 1)

    def _multiply(self, x: Any, is_transposed: bool) -> Vector:
        context, (m, n) = self._context, self.shape[::-1] if is_transposed else self.shape
        X = take(context, x, "x")
        if X.ndim not in (1, 2) or X.shape[0] != n:
            raise InputError(f"x has the shape {X.shape}, but needs columns of {n} values")
        Y, columns = zeros(context, (m, *X.shape[1:]), X), columns_of(X)
        with context.vector(X) as X_at, context.vector(Y, written=True) as Y_at:
            if is_transposed:
                for j in range(columns):
                    x_at, y_at = (X_at or 0) + 8 * j * n, (Y_at or 0) + 8 * j * m
                    context.call("apply_transposed", self._handle, 1, x_at, 0, y_at)
            elif columns == 1:
                context.call("apply", self._handle, 1, X_at, 0, Y_at)
            else:
                context.call("apply_columns", self._handle, columns, 1, X_at, n, 0, Y_at, m)
        return Y


def csr_for(context: Context, A: Matrix, name: str) -> mopla_csr:
    return borrowed_csr(context, A, name) if is_sparse_on_gpu(A) else describe_csr(A, name)


def pack(context: Context, A: Matrix, storage: str, name: str = "A", reorder: str = "auto") -> Handle:
    options = mopla_sparse_options(
        storage=choice(storage, "storage", FORMATS), reorder=choice(reorder, "reorder", ["auto", "on", "off"])
    )
    return context.create("operator", "sparse_create", context.handle, csr_for(context, A, name), options)


class PackedMatrix(Operator):
    """A compressed copy of a sparse matrix, for products and for any number of solves.

    Products use every bit of A. `storage` is the format that the solvers' iterations read.
    `reorder` is "auto", "on" or "off": whether to renumber the unknowns inside, for speed.
    `reordered` says whether it did.
    """

    def __init__(
        self,
        A: Matrix,
        *,
        storage: str = "auto",
        reorder: str = "auto",
        device: str = "cpu",
        threads: int = 0,
    ) -> None:
        context = Context(device, threads)
        super().__init__(context, pack(context, A, storage, reorder=reorder))

    @classmethod
    def _around(cls, context: Context, handle: Handle) -> "PackedMatrix":
        matrix: PackedMatrix = cls.__new__(cls)
        Operator.__init__(matrix, context, handle)
        return matrix

    def replace_values(self, A: Matrix) -> None:
        """Take the values of A, which has the first pattern or part of it. A failure changes nothing."""
        self._context.revision += 1
        self._context.call("sparse_replace_values", self._handle, csr_for(self._context, A, "A"))


def is_symmetric(operator: LinearOperator) -> bool:
    """By its products with two random vectors."""
    u, v = np.random.default_rng(0).standard_normal((2, operator.shape[0]))
    Au, Av = operator.matvec(u), operator.matvec(v)
    size = norm(Au, check_finite=False) + norm(Av, check_finite=False)
    return not abs(v @ Au - u @ Av) > MOST_ASYMMETRY * size


def context_for(device: str | None, threads: int | None, *operators: object) -> Context:
    """That of the first which has one, or a new one."""
    for operator in operators:
        if isinstance(operator, Operator):
            operator._context.check_settings(device, threads)
            return operator._context
    return Context(device, threads)


class Operand:
    """An argument as an operator of the library's."""

    def __init__(self, handle: Handle, shape: tuple[int, int], has_entries: bool) -> None:
        self.handle, self.shape, self.has_entries = handle, shape, has_entries


def operator_in(context: Context, A: Any, name: str, storage: str = "auto", reorder: str = "auto") -> Operand:
    if storage != "auto" and hasattr(A, "matvec"):
        raise InputError(f"storage is for a matrix that is yet to be packed, and {name} is an operator")
    if isinstance(A, Operator) and A._context is context:
        return Operand(A._handle, A.shape, isinstance(A, PackedMatrix))
    if not hasattr(A, "matvec"):
        handle, info = pack(context, A, storage, name, reorder), mopla_operator_info()
        context.call("operator_describe", handle, info)
        return Operand(handle, (info.rows, info.cols), True)
    linear = aslinearoperator(A)
    check_real(linear.dtype, name)
    m, n = linear.shape
    functions = (
        context.apply_function(lambda x: real_vector(linear.matvec(x), f"{name} @ x", m), n, m),
        context.apply_function(lambda x: real_vector(linear.rmatvec(x), f"{name}.T @ x", n), m, n),
    )
    arguments = (context.handle, m, n, *map(address_of, functions), None)
    handle = context.create("operator", "operator_create_with_transpose", *arguments, borrowed=functions)
    return Operand(handle, (m, n), False)


def problem(name: str) -> Matrix:
    """A generated test matrix as a csr_array: "diffusion:96", "elasticity:44", "transport:144" and others."""
    context = Context("cpu", 0)
    handle = context.create("csr", "problem_generate", context.handle, name.encode())
    csr = ctypes.cast(handle._as_parameter_, ctypes.POINTER(mopla_csr))[0]

    def copy(address: int, kind: Any, length: int) -> Any:
        return np.array((kind * length).from_address(address))

    row_start = copy(csr.row_start, ctypes.c_int64, csr.rows + 1)
    entries = int(row_start[-1])
    arrays = (
        copy(csr.value, ctypes.c_double, entries),
        copy(csr.column, ctypes.c_int32, entries),
        row_start.astype(np.int32) if entries < 2**31 else row_start,
    )
    return scipy.sparse.csr_array(arrays, shape=(csr.rows, csr.cols))
