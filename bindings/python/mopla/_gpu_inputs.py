"""Borrowing another library's array on a GPU, by DLPack or the CUDA Array Interface. It is only read."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import _dlpack
from ._context import Context
from ._errors import InputError, MoplaError
from ._gpu_array import FP64, GpuArray, packed
from ._library import mopla_csr

PER_THREAD_STREAM = 2


class Loan(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in bytes; None for rows one after another
    type_name: str
    owner: object


def loan_by_dlpack(context: Context, values: Any, name: str) -> Loan:
    kind, gpu = values.__dlpack_device__()
    if kind not in (_dlpack.CUDA, _dlpack.CUDA_MANAGED):
        raise TypeError(f"{name} is on a device of DLPack's type {int(kind)}, which is not CUDA")
    if kind == _dlpack.CUDA and gpu != context.gpu:
        raise InputError(f"{name} is on GPU {gpu}, but the work is on GPU {context.gpu}")
    capsule = _dlpack.request_capsule(values)
    t = _dlpack.tensor_in(capsule)
    axes = range(t.ndim)
    strides = tuple(t.strides[k] * t.bits // 8 for k in axes) if t.strides else None
    return Loan((t.data or 0) + t.byte_offset, tuple(t.shape[k] for k in axes), strides, t.type_name, capsule)


def wait_for(context: Context, stream: int | None, name: str) -> None:
    """The default streams come before Mopla's by themselves. A context waits for its stream as it starts."""
    if stream == 0:
        raise InputError(f"{name} names the stream 0, which the CUDA Array Interface forbids")
    if stream not in (None, _dlpack.LEGACY_STREAM, PER_THREAD_STREAM):
        try:
            Context(f"cuda:{context.gpu}", 1, stream)
        except MoplaError as error:
            raise type(error)(f"cannot wait for the stream of {name}; is it another GPU's? {error}") from None


def loan_by_interface(context: Context, values: Any, name: str) -> Loan:
    interface = values.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError(f"{name} must be a dense array with no masked values")
    wait_for(context, interface.get("stream"), name)
    shape, type_name = tuple(interface["shape"]), str(np.dtype(interface["typestr"]))
    return Loan(interface["data"][0] or 0, shape, interface.get("strides"), type_name, values)


def gathered(context: Context, loan: Loan, step: int, column_step: int) -> GpuArray:
    """Each column is the first row of a matrix whose leading dimension is the step."""
    rows, copy = loan.shape[0], GpuArray._zeros(context, loan.shape)
    with context.vector(np.ones(1)) as one_at:
        for j in range(copy.size // rows):
            span = packed(context, loan.address + j * column_step, (rows - 1) * step // 8 + 1)
            context.call(
                "gemv", span, FP64, True, 1, rows, step // 8, 1, one_at, 0, copy._address + 8 * j * rows
            )
    return copy


def loan_of(context: Context, values: Any, name: str, *types: str) -> Loan:
    if not context.on_gpu:
        raise InputError(
            f"{name} is on a GPU, but the work is on the CPU: give device='cuda', or a NumPy array"
        )
    # DLPack first, since PyTorch names no stream in the other interface.
    has_dlpack = hasattr(values, "__dlpack__") and hasattr(values, "__dlpack_device__")
    loan = (loan_by_dlpack if has_dlpack else loan_by_interface)(context, values, name)
    if loan.type_name not in types:
        raise TypeError(f"{name} has the type {loan.type_name}, but on a GPU it must be {' or '.join(types)}")
    return loan


def borrowed(context: Context, values: Any, name: str) -> GpuArray:
    """The array itself if it is stored by columns, and otherwise a copy that is made on the GPU."""
    loan = loan_of(context, values, name, "float64")
    if len(loan.shape) > 2:
        raise InputError(f"{name} has the shape {loan.shape}, but must be a vector or a matrix")
    rows, columns = (*loan.shape, 1, 1)[:2]
    step, column_step = (*(loan.strides or (8 * columns,)), 8)[:2]
    step, column_step = step if rows > 1 else 8, column_step if columns > 1 else 8 * rows
    if math.prod(loan.shape) == 0 or (step, column_step, loan.address % 8) == (8, 8 * rows, 0):
        return GpuArray(context, loan.address, loan.shape, loan.owner)
    if step <= 0 or step % 8 or column_step % 8 or loan.address % 8:
        raise InputError(f"{name} is reversed, broadcast or misaligned on the GPU: give a contiguous copy")
    return gathered(context, loan, step, column_step)


def last_offset(context: Context, row_start: Loan) -> int:
    """The library fetches doubles, so this takes the last eight bytes."""
    tail = np.zeros(8, np.uint8).view(row_start.type_name)
    if row_start.shape[0] > 1:
        end = row_start.address + row_start.shape[0] * tail.itemsize
        context.call("vector_download", context.handle, 1, end - 8, tail.ctypes)
    return int(tail[-1])


def borrowed_csr(context: Context, A: Any, name: str) -> mopla_csr:
    """The struct keeps its arrays alive."""
    if getattr(A, "format", None) != "csr":
        raise TypeError(f"{name} is on a GPU, where it must be in the CSR format")
    value = loan_of(context, A.data, f"{name}.data", "float64")
    column = loan_of(context, A.indices, f"{name}.indices", "int32", "int64")
    row_start = loan_of(context, A.indptr, f"{name}.indptr", "int32", "int64")
    for loan in (value, column, row_start):
        width = np.dtype(loan.type_name).itemsize
        if (
            len(loan.shape) != 1
            or loan.address % width
            or (loan.shape[0] > 1 and loan.strides not in (None, (width,)))
        ):
            raise InputError(f"the arrays of {name} are on a GPU, where they must be contiguous vectors")
    if row_start.shape[0] != A.shape[0] + 1 or last_offset(context, row_start) > min(
        column.shape + value.shape
    ):
        raise InputError(f"the arrays of {name} do not have the lengths that its shape and indptr call for")
    return mopla_csr(
        rows=A.shape[0],
        cols=A.shape[1],
        row_start=row_start.address,
        column=column.address,
        value=value.address,
        row_start_bits=8 * np.dtype(row_start.type_name).itemsize,
        column_bits=8 * np.dtype(column.type_name).itemsize,
        arrays=(row_start, column, value),
    )
