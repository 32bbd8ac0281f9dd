"""Arrays in a GPU's memory: Mopla's results, and its view of other libraries' arrays."""

import ctypes
import math
from typing import Any, NoReturn

import numpy as np

from . import _dlpack
from ._context import Context, Handle
from ._fork import gate
from ._inputs import FORMATS, Array
from ._library import declare

declare(
    array_pack="int pointer long pointer int double pointer",
    array_unpack="int pointer int pointer",
    array_destroy="void pointer",
    axpy="int pointer int double pointer",
    dot="int pointer int pointer pointer",
    gemv="int pointer int bool long long long double pointer double pointer",
)
FP64 = FORMATS.index("fp64")


def packed(context: Context, address: int, length: int) -> Handle:
    """A copy on the GPU, in the form that the library's vector kernels read."""
    return context.create("array", "array_pack", context.handle, length, address, FP64, 0)


class GpuArray:
    """A float64 result on a GPU, stored by columns. The work that made it is done.

    cupy.asarray, torch.from_dlpack and numba.cuda.as_cuda_array take it without a copy, and keep it alive.
    `get` copies it to the host.
    """

    dtype = np.dtype(np.float64)

    def __init__(self, context: Context, address: int, shape: tuple[int, ...], owner: object) -> None:
        self._context, self._address, self._owner = context, address, owner
        self.shape, self.ndim, self.size = shape, len(shape), math.prod(shape)

    @classmethod
    def _zeros(cls, context: Context, shape: tuple[int, ...]) -> "GpuArray":
        memory = context.create("vector", "vector_create", context.handle, math.prod(shape))
        return cls(context, memory._as_parameter_.value or 0, shape, memory)

    def _reshaped(self, shape: tuple[int, ...]) -> "GpuArray":
        return GpuArray(self._context, self._address, shape, self._owner)

    def _repeated(self, times: int, shape: tuple[int, ...]) -> "GpuArray":
        """Copies of it, one after another."""
        context, copy = self._context, GpuArray._zeros(self._context, shape)
        values = packed(context, self._address, self.size)
        for k in range(times):
            context.call("array_unpack", values, FP64, copy._address + 8 * k * self.size)
        return copy

    def _add_to(self, y: "GpuArray") -> None:
        self._context.call("axpy", packed(self._context, self._address, self.size), FP64, 1, y._address)

    def _norm(self) -> float:
        context, square = self._context, ctypes.c_double()
        context.call(
            "dot", packed(context, self._address, self.size), FP64, self._address, ctypes.byref(square)
        )
        return math.sqrt(square.value)

    def get(self) -> Array:
        array = np.empty(self.shape, order="F")
        self._context.call("vector_download", self._context.handle, self.size, self._address, array.ctypes)
        return array

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        gate.check(on_gpu=True)
        return {
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self._address if self.size else 0, False),
            "strides": (8, 8 * self.shape[0]) if self.ndim == 2 else None,
            "stream": None,
            "version": 3,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CUDA, self._context.gpu

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"the array is on GPU {self._context.gpu}: get() copies it to the host")
        lent = self._repeated(1, self.shape) if copy else self
        return _dlpack.make_capsule(lent.__cuda_array_interface__, self._context.gpu, lent)

    def __array__(self, *_arguments: object, **_keywords: object) -> NoReturn:
        raise TypeError("the array is on a GPU: get() copies it to the host")

    def __repr__(self) -> str:
        return f"GpuArray(shape={self.shape}, device='cuda:{self._context.gpu}')"
