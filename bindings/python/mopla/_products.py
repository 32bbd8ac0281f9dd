"""A LinearOperator whose products also take arrays on a GPU, which SciPy's own would fetch or refuse."""

from typing import Any

from scipy.sparse.linalg import LinearOperator

from ._inputs import is_on_gpu
from ._vectors import Vector


class Products(LinearOperator):
    def _multiply(self, x: Any, is_transposed: bool) -> Vector:
        """x is a vector or a matrix, on the host or on the GPU."""
        raise NotImplementedError

    def _matmat(self, x: Any) -> Vector:
        return self._multiply(x, False)

    def _rmatmat(self, x: Any) -> Vector:
        return self._multiply(x, True)

    def _transpose(self) -> "Products":
        return Transpose(self)

    _matvec, _rmatvec, _adjoint = _matmat, _rmatmat, _transpose

    def dot(self, x: Any) -> Any:
        return self._matmat(x) if is_on_gpu(x) else super().dot(x)

    def __matmul__(self, x: Any) -> Any:
        return self._matmat(x) if is_on_gpu(x) else super().__matmul__(x)

    def matvec(self, x: Any) -> Any:
        return self._matmat(x) if is_on_gpu(x) else super().matvec(x)

    def matmat(self, X: Any) -> Any:
        return self._matmat(X) if is_on_gpu(X) else super().matmat(X)

    def rmatvec(self, x: Any) -> Any:
        return self._rmatmat(x) if is_on_gpu(x) else super().rmatvec(x)

    def rmatmat(self, X: Any) -> Any:
        return self._rmatmat(X) if is_on_gpu(X) else super().rmatmat(X)


class Transpose(Products):
    def __init__(self, A: Products) -> None:
        super().__init__(A.dtype, A.shape[::-1])
        self.A = A

    def _multiply(self, x: Any, is_transposed: bool) -> Vector:
        return self.A._multiply(x, not is_transposed)
