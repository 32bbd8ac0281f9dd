"""The library's operators as SciPy's, and SciPy's as the library's."""

import ctypes
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from ._context import Context, Handle, address_of
from ._errors import InputError
from ._inputs import (
    FORMATS,
    Array,
    Matrix,
    check_real,
    choice,
    count,
    describe_csr,
    real_columns,
    real_vector,
)
from ._library import (
    mopla_block_jacobi_options,
    mopla_csr,
    mopla_ilu_options,
    mopla_operator_info,
    mopla_sparse_options,
)


class Operator(LinearOperator):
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

    def _product(self, name: str, x: ArrayLike, x_length: int, y_length: int) -> Array:
        context, y = self._context, np.empty(y_length)
        with context.vector(real_vector(x, "x", x_length)) as x_at, context.vector(y, written=True) as y_at:
            context.call(name, self._handle, 1, x_at, 0, y_at)
        return y

    def _matvec(self, x: ArrayLike) -> Array:
        return self._product("apply", x, self.shape[1], self.shape[0])

    def _matmat(self, X: ArrayLike) -> Array:
        context, (m, n), columns = self._context, self.shape, np.shape(X)[1]
        X, Y = real_columns(X, "X", (n, columns)), np.empty((m, columns), order="F")
        with context.vector(X) as X_at, context.vector(Y, written=True) as Y_at:
            context.call("apply_columns", self._handle, columns, 1, X_at, n, 0, Y_at, m)
        return Y

    def _rmatvec(self, x: ArrayLike) -> Array:
        return self._product("apply_transposed", x, self.shape[0], self.shape[1])


def pack(context: Context, A: Matrix, storage: str, name: str = "A", reorder: str = "auto") -> Handle:
    options = mopla_sparse_options(
        storage=choice(storage, "storage", FORMATS), reorder=choice(reorder, "reorder", ["auto", "on", "off"])
    )
    return context.create("operator", "sparse_create", context.handle, describe_csr(A, name), options)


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

    def replace_values(self, A: Matrix) -> None:
        """Take the values of A, which has the first pattern or part of it. A failure changes nothing."""
        self._context.call("sparse_replace_values", self._handle, describe_csr(A))


class Preconditioner(Operator):
    def refresh(self) -> None:
        """Catch up with `replace_values` on the PackedMatrix that this was made from."""
        self._context.call("preconditioner_refresh", self._handle)


class BlockJacobi(Preconditioner):
    """The inverse of the block diagonal of A, which is a PackedMatrix or anything that makes one.

    Rows with one pattern form blocks, which are merged up to `max_block` rows (at most 32); 0 chooses by
    cost, and 1 is point Jacobi. It has no transpose.
    """

    def __init__(
        self,
        A: Matrix,
        *,
        max_block: int = 0,
        storage: str = "auto",
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        context = context_for(device, threads, A)
        options = mopla_block_jacobi_options(
            max_block=count(max_block, "max_block", 2**31), storage=choice(storage, "storage", FORMATS)
        )
        matrix = operator_in(context, A, "A")
        super().__init__(context, context.create("operator", "block_jacobi_create", matrix.handle, options))


class ILU(Preconditioner):
    """The inverse of incomplete factors of A, which is a PackedMatrix or anything that makes one.

    With `drop` = 0 they keep A's pattern: ILU(0), or IC(0) if A is symmetric and its diagonal has one sign.
    Otherwise they are ILUT's, which are not symmetric: entries below `drop` times the diagonal are dropped,
    and a row has at most `fill` times the entries of A's. `storage` is the format of the factors.

    A solve that stalls with it allows it more fill. It has no transpose.
    """

    def __init__(
        self,
        A: Matrix,
        *,
        drop: float = 0.0,
        fill: float = 4.0,
        storage: str = "auto",
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        context = context_for(device, threads, A)
        options = mopla_ilu_options(drop=drop, fill=fill, storage=choice(storage, "storage", FORMATS))
        matrix = operator_in(context, A, "A")
        super().__init__(context, context.create("operator", "ilu_create", matrix.handle, options))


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
