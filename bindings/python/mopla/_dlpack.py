"""DLPack's capsules: reading another library's, and making one for memory on a GPU."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any

import numpy as np

CPU, CUDA, CUDA_PINNED, CUDA_MANAGED = 1, 2, 3, 13
LEGACY_STREAM = 1  # on which Mopla works
KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}

capsule_is_valid = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Tensor(ctypes.Structure):
    """DLTensor, which is also the start of a capsule without a version. Its strides count entries."""

    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]

    @property
    def type_name(self) -> str:
        name = f"{KINDS.get(self.code, 'other')}{self.bits}"
        return name if self.lanes == 1 else f"{name}x{self.lanes}"


class VersionedTensor(ctypes.Structure):
    _fields_ = [
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", Tensor),
    ]


def request_capsule(array: Any) -> object:
    """The producer orders its work before Mopla's stream. The capsule is never marked as used, so its own
    destructor ends the loan."""
    try:
        return array.__dlpack__(stream=LEGACY_STREAM, max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1.0
        return array.__dlpack__(stream=LEGACY_STREAM)


def tensor_in(capsule: object) -> Tensor:
    """Valid for the capsule's life."""
    if not capsule_is_valid(capsule, b"dltensor_versioned"):
        return Tensor.from_address(capsule_pointer(capsule, b"dltensor"))
    versioned = VersionedTensor.from_address(capsule_pointer(capsule, b"dltensor_versioned"))
    if versioned.major != 1:
        raise BufferError(f"the array has DLPack's version {versioned.major}, and Mopla knows version 1")
    tensor: Tensor = versioned.tensor
    return tensor


def make_capsule(interface: dict[str, Any], gpu: int, owner: object) -> object:
    """NumPy makes it, without reading the memory, and then its device is corrected. So the deleter is C,
    which a consumer can call from any thread, during an exception or as Python exits."""
    described = {key: interface[key] for key in ("shape", "typestr", "strides", "data", "version")}
    is_empty = 0 in interface["shape"]
    lender = SimpleNamespace(__array_interface__=described, owner=owner)
    capsule = (np.empty(interface["shape"]) if is_empty else np.asarray(lender)).__dlpack__()
    tensor = tensor_in(capsule)
    tensor.data, tensor.device_type, tensor.device_id = interface["data"][0], CUDA, gpu
    return capsule
