"""From the caller's objects to what the library reads. An array that suits it is not copied."""

import itertools
import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from ._dlpack import CPU, CUDA_PINNED
from ._errors import InputError
from ._library import library, mopla_csr

Array = NDArray[np.float64]
Matrix = Any  # a SciPy sparse matrix or array, or a 2-D array

FORMATS: list[str] = [
    name.decode() for name in itertools.takewhile(bool, map(library.mopla_format_name, itertools.count()))
]
ARITHMETICS = ("fp64", "mixed")
TILES = ("auto", "dense", "low-rank")


def choice(value: str, name: str, choices: Sequence[str]) -> int:
    """The value of a C enum, whose names are in order."""
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"{name} is {value!r}, but must be one of {', '.join(choices)}")
    return choices.index(value.lower())


def count(value: float | None, name: str, end: int = 2**63) -> int:
    """-1 for None. ctypes would wrap a number that is too large."""
    if value is None:
        return -1
    if not isinstance(value, numbers.Real) or value % 1 != 0:
        raise TypeError(f"{name} is {value!r}, but must be a whole number")
    whole = int(value)
    if not 0 <= whole < end:
        raise InputError(f"{name} is {value}, but must be from 0 to {end - 1}")
    return whole


def tolerance(value: float, name: str) -> float:
    """Infinity, which SciPy takes and the library does not, becomes the largest number."""
    if value is None or isinstance(value, str | bytes):
        raise InputError(f"{name} is {value!r}, but must be a number that is not negative")
    return min(float(value), sys.float_info.max)


def check_real(dtype: Any, name: str) -> None:
    if np.dtype(dtype).kind not in "biuf":
        raise TypeError(f"{name} has the type {dtype}, and Mopla takes only real numbers")


def is_on_gpu(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return False
    if hasattr(values, "__dlpack_device__"):
        return values.__dlpack_device__()[0] not in (CPU, CUDA_PINNED)
    return hasattr(values, "__cuda_array_interface__")


def is_sparse_on_gpu(A: Any) -> bool:
    """As CuPy's sparse matrices are."""
    return not scipy.sparse.issparse(A) and hasattr(A, "nnz") and is_on_gpu(getattr(A, "data", None))


def real_array(values: ArrayLike, name: str, order: Any = "C") -> Array:
    if is_on_gpu(values) or is_sparse_on_gpu(values):
        raise TypeError(f"{name} is on a GPU, but is read on the host: give a NumPy or SciPy array")
    if scipy.sparse.issparse(values) or np.ma.is_masked(values):
        raise TypeError(f"{name} must be a dense array with no masked values")
    array = np.asarray(values)
    check_real(array.dtype, name)
    return np.require(array, np.float64, [order, "A"] if order else ["A"])


def check_vector(shape: tuple[int, ...], name: str, length: int) -> None:
    if (shape or (1,)) not in ((length,), (length, 1)):
        raise InputError(f"{name} has the shape {shape}, but needs {length} values")


def check_columns(shape: tuple[int, ...], name: str, length: int) -> None:
    if len(shape) not in (1, 2) or shape[0] != length or 0 in shape[1:]:
        raise InputError(f"{name} has the shape {shape}, but needs columns of {length} values")


def real_vector(values: ArrayLike, name: str, length: int) -> Array:
    array = real_array(values, name)
    check_vector(array.shape, name, length)
    return array.reshape(length)


def real_vectors(values: ArrayLike, name: str, length: int) -> Array:
    """One vector or several, as columns that are stored one after another."""
    array = real_array(values, name, "F")
    check_columns(array.shape, name, length)
    return array if array.ndim == 2 else array[:, None]


def real_csr(A: Matrix, name: str = "A") -> Matrix:
    A = A if scipy.sparse.issparse(A) else real_array(A, name)
    if A.ndim != 2:
        raise InputError(f"{name} has the shape {A.shape}, but must be a matrix")
    check_real(A.dtype, name)
    if not scipy.sparse.issparse(A):
        A = scipy.sparse.csr_array(A)
    elif A.format == "coo":  # duplicates would be summed in a narrow type
        A = scipy.sparse.coo_array((real_array(A.data, name), (A.row, A.col)), shape=A.shape)
    return A.tocsr()


def describe_csr(A: Matrix, name: str = "A") -> mopla_csr:
    """The struct keeps its arrays alive."""
    A = real_csr(A, name)
    row_start, column = (
        np.require(indices, np.int32 if indices.dtype == np.int32 else np.int64, ["C", "A"])
        for indices in (A.indptr, A.indices)
    )
    value = real_array(A.data, name)
    if len(row_start) != A.shape[0] + 1 or row_start[-1] > min(len(column), len(value)):
        raise InputError(f"the arrays of {name} do not have the lengths that its shape and indptr call for")
    return mopla_csr(
        rows=A.shape[0],
        cols=A.shape[1],
        row_start=row_start.ctypes.data,
        column=column.ctypes.data,
        value=value.ctypes.data,
        row_start_bits=8 * row_start.itemsize,
        column_bits=8 * column.itemsize,
        arrays=(row_start, column, value),
    )
