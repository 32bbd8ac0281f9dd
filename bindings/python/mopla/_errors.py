"""The library's statuses, and the exceptions that stand for them."""

from enum import IntEnum

from numpy.linalg import LinAlgError


class Status(IntEnum):
    OK = 0
    NOT_CONVERGED = 1
    SINGULAR = 2
    OVERFLOW = 3
    INVALID_INPUT = 4
    NOT_SYMMETRIC = 5
    OUT_OF_MEMORY = 6
    DEVICE_ERROR = 7
    CANNOT_WRITE = 8
    CANCELLED = 9
    CALLBACK_FAILED = 10
    NOT_DEFINITE = 11


class MoplaError(Exception):
    """A failure in the library, with its message."""


class InputError(MoplaError, ValueError):
    """A bad argument, such as a NaN, or a matrix that is not symmetric for CG or MINRES."""


class NumericalError(MoplaError, LinAlgError):
    """A singular or indefinite matrix, an overflow, a breakdown, or an accuracy that was not reached."""


class OutOfMemoryError(MoplaError, MemoryError):
    """On the host or on the GPU."""


class ConvergenceWarning(RuntimeWarning):
    """An iteration stopped short of its tolerance, and its best result was returned."""


def error_for(status: int, message: str) -> MoplaError:
    if status in (Status.INVALID_INPUT, Status.NOT_SYMMETRIC):
        return InputError(message)
    if status in (Status.NOT_CONVERGED, Status.SINGULAR, Status.OVERFLOW, Status.NOT_DEFINITE):
        return NumericalError(message)
    return (OutOfMemoryError if status == Status.OUT_OF_MEMORY else MoplaError)(message)
