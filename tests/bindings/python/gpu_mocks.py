"""Stand-ins for other libraries' GPU arrays, on the emulator's CUDA runtime."""

import ctypes
import os
import weakref
from ctypes import byref, c_char_p, c_size_t, c_void_p

import numpy as np

runtime = ctypes.CDLL(os.environ["MOPLA_CUDA_MODULE"])
ANY_DIRECTION, NON_BLOCKING = 4, 1
pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Counts(ctypes.Structure):
    """gpu_counts in the emulator's control.h."""

    _fields_ = [("before", ctypes.c_int64 * 5), ("bus_bytes", ctypes.c_int64), ("after", ctypes.c_int64 * 8)]


runtime.emulator_take_counts.restype = Counts


def take_bus_bytes():
    return runtime.emulator_take_counts().bus_bytes


def queue_copy(source, target, size, stream=None):
    arguments = c_void_p(target), c_void_p(source), c_size_t(size), ANY_DIRECTION, stream
    assert runtime.cudaMemcpyAsync(*arguments) == 0


def fetch(address, size):
    data = np.empty(size, np.uint8)
    queue_copy(address, data.ctypes.data, size)
    runtime.cudaStreamSynchronize(None)
    return data


class Memory:
    """A GPU's copy of all the memory under a NumPy array or view."""

    def __init__(self, array, gpu=0):
        whole = array.base if isinstance(array.base, np.ndarray) else array
        self.array, self.gpu, self.bytes, start = array, gpu, whole.tobytes("A"), c_void_p()
        runtime.cudaSetDevice(gpu)
        assert runtime.cudaMalloc(byref(start), c_size_t(whole.nbytes)) == 0
        queue_copy(whole.ctypes.data, start.value, whole.nbytes)
        runtime.cudaStreamSynchronize(None)
        runtime.cudaSetDevice(0)
        self.start, self.offset = start.value, array.ctypes.data - whole.ctypes.data
        weakref.finalize(self, runtime.cudaFree, start).atexit = False

    def is_unchanged(self):
        return fetch(self.start, len(self.bytes)).tobytes() == self.bytes


class Interface(Memory):
    """As Numba's arrays. `changes` replace entries of the interface."""

    def __init__(self, array, gpu=0, **changes):
        super().__init__(array, gpu)
        entries = {key: array.__array_interface__[key] for key in ("shape", "typestr", "strides")}
        self.__cuda_array_interface__ = (
            entries | {"data": (self.start + self.offset, True), "version": 3} | changes
        )


class Pending(Interface):
    """Zeros, until a copy that waits on a stream of its own has run."""

    def __init__(self, array):
        self.source, stream = Memory(array), c_void_p()
        runtime.cudaStreamCreateWithFlags(byref(stream), NON_BLOCKING)
        super().__init__(np.zeros_like(array), stream=stream.value)
        queue_copy(self.source.start, self.start, array.nbytes, stream)


class Capsules(Memory):
    """As JAX's arrays. NumPy lays out the capsule, whose address, device and offset are then replaced."""

    kind = 2

    def __dlpack_device__(self):
        return self.kind, self.gpu

    def __dlpack__(self, *, stream=None, max_version=None):
        assert stream == 1
        capsule = self.array.__dlpack__(max_version=max_version)
        tensor = (
            pointer_in(capsule, b"dltensor_versioned") + 32
            if max_version
            else pointer_in(capsule, b"dltensor")
        )
        c_void_p.from_address(tensor).value = self.start
        (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = self.__dlpack_device__()
        ctypes.c_uint64.from_address(tensor + 40).value = self.offset
        return capsule


class OldCapsules(Capsules):
    def __dlpack__(self, *, stream=None):
        return super().__dlpack__(stream=stream)


class Sparse:
    """As CuPy's sparse matrices. `changes` replace its arrays."""

    def __init__(self, A, on_gpu=Interface, **changes):
        self.shape, self.format, self.nnz = A.shape, A.format, A.nnz
        for name in ("data", "indices", "indptr"):
            setattr(self, name, on_gpu(changes.get(name, getattr(A, name).copy())))


def read_by_interface(array):
    interface = array.__cuda_array_interface__
    data = fetch(interface["data"][0], 8 * int(np.prod(interface["shape"])))
    return np.ndarray(interface["shape"], interface["typestr"], data, strides=interface["strides"])


class Consumer:
    """Takes a capsule through NumPy, which is told that the memory is the host's."""

    def __init__(self, capsule):
        device = (ctypes.c_int32 * 2).from_address(pointer_in(capsule, b"dltensor") + 8)
        self.capsule, self.device, device[:] = capsule, tuple(device), (1, 0)
        self.__cuda_array_interface__ = (view := np.from_dlpack(self)).__array_interface__
        self.capsule, self.view = None, view

    def __dlpack__(self, **_):
        return self.capsule
