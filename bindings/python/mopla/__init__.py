"""Linear algebra that stores data in as few bits as the accuracy allows, and computes in FP64.

>>> x, info = mopla.cg(A, b, rtol=1e-10)

Whatever takes `device` ("cpu", "cuda" or "cuda:N") takes and returns NumPy arrays on either. On a GPU it
also takes vectors that lie there, and then returns a `GpuArray`. `threads` is 0 for OpenMP's count.
No input is changed.
"""

from ._dense import Cholesky, cholesky, condition_estimate, solve
from ._errors import ConvergenceWarning, InputError, MoplaError, NumericalError, OutOfMemoryError
from ._geo import GaussianProcess
from ._geo_model import Validation
from ._gpu_array import GpuArray
from ._graph import pagerank
from ._info import Attempt, SolveInfo
from ._krylov import bicgstab, cg, gmres
from ._library import library
from ._lsqr import LsqrResult, lsqr
from ._minres import minres
from ._multigrid import Level, Multigrid
from ._operators import PackedMatrix, problem
from ._preconditioners import BlockJacobi, IncompleteLU
from ._spsolve import spsolve

__version__: str = library.mopla_version().decode()
__all__ = [
    "Attempt",
    "BlockJacobi",
    "Cholesky",
    "ConvergenceWarning",
    "GaussianProcess",
    "GpuArray",
    "IncompleteLU",
    "InputError",
    "Level",
    "LsqrResult",
    "MoplaError",
    "Multigrid",
    "NumericalError",
    "OutOfMemoryError",
    "PackedMatrix",
    "SolveInfo",
    "Validation",
    "bicgstab",
    "cg",
    "cholesky",
    "condition_estimate",
    "gmres",
    "lsqr",
    "minres",
    "pagerank",
    "problem",
    "solve",
    "spsolve",
]
