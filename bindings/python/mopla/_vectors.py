"""Vectors and sets of columns, on the host or on a GPU. A result is on the GPU if any of its inputs is."""

from typing import Any

import numpy as np
from scipy.linalg import norm

from ._context import Context
from ._errors import InputError
from ._gpu_array import GpuArray
from ._gpu_inputs import borrowed
from ._inputs import Array, check_columns, check_vector, is_on_gpu, real_array

Vector = Array | GpuArray


def take(context: Context, values: Any, name: str) -> Vector:
    """Stored by columns, and not to be written."""
    return borrowed(context, values, name) if is_on_gpu(values) else real_array(values, name, "F")


def reshaped(array: Vector, *shape: int) -> Vector:
    return array._reshaped(shape) if isinstance(array, GpuArray) else array.reshape(shape, order="F")


def as_vector(array: Vector, name: str, length: int) -> Vector:
    check_vector(array.shape, name, length)
    return reshaped(array, length)


def take_vector(context: Context, values: Any, name: str, length: int) -> Vector:
    return as_vector(take(context, values, name), name, length)


def take_columns(context: Context, values: Any, name: str, length: int) -> Vector:
    """One vector or several, as a matrix."""
    array = take(context, values, name)
    check_columns(array.shape, name, length)
    return reshaped(array, length, columns_of(array))


def columns_of(array: Vector) -> int:
    return int(array.shape[1]) if array.ndim == 2 else 1


def zeros(context: Context, shape: tuple[int, ...], *inputs: Vector | None) -> Vector:
    on_gpu = any(isinstance(array, GpuArray) for array in inputs)
    return GpuArray._zeros(context, shape) if on_gpu else np.zeros(shape, order="F")


def copy_of(context: Context, array: Vector, *inputs: Vector | None) -> Vector:
    if isinstance(array, GpuArray):
        return array._repeated(1, array.shape)
    copy = zeros(context, array.shape, *inputs)
    if isinstance(copy, GpuArray):
        context.call("vector_upload", context.handle, array.size, array.ctypes, copy._address)
    else:
        copy[...] = array
    return copy


def repeated(column: Vector, times: int) -> Vector:
    if isinstance(column, GpuArray):
        return column._repeated(times, (column.size, times))
    return np.asfortranarray(np.repeat(column, times, axis=1))


def starting_point(context: Context, x0: Any, shape: tuple[int, ...], *inputs: Vector | None) -> Vector:
    """A copy of x0, or zeros."""
    if x0 is None:
        return zeros(context, shape, *inputs)
    start = take(context, x0, "x0") if len(shape) == 2 else take_vector(context, x0, "x0", shape[0])
    if start.shape != shape:
        raise InputError(f"x0 has the shape {start.shape}, but needs {shape}")
    return copy_of(context, start, *inputs)


def add_to(y: Any, x: Vector) -> None:
    """Both are on one side."""
    if isinstance(x, GpuArray):
        x._add_to(y)
    else:
        y += x


def norm_of(x: Vector) -> float:
    return x._norm() if isinstance(x, GpuArray) else float(norm(x, check_finite=False))
