"""What preconditioners share, and block-Jacobi and incomplete factors."""

from typing import Any

from ._context import Context, Handle
from ._inputs import FORMATS, Matrix, choice, count
from ._library import mopla_block_jacobi_options, mopla_ilu_options
from ._operators import Operand, Operator, PackedMatrix, context_for, is_symmetric, operator_in
from ._vectors import Vector


class Preconditioner(Operator):
    """An approximate inverse of `matrix`: the PackedMatrix that it was given, or the one that it made."""

    def __init__(self, context: Context, handle: Handle, A: Matrix, operand: Operand) -> None:
        super().__init__(context, handle)
        self.matrix = A if isinstance(A, PackedMatrix) else PackedMatrix._around(context, operand.handle)
        self._symmetric_at: int | None = None

    def replace_values(self, A: Matrix) -> None:
        """Give `matrix` the values of A, which has the first pattern or part of it, and `refresh`."""
        with self._context.lock:
            self.matrix.replace_values(A)
            self.refresh()

    def refresh(self) -> None:
        """Catch up with `replace_values` on `matrix`. After a failure it is as it was."""
        self._context.revision += 1
        self._context.call("preconditioner_refresh", self._handle)

    def _multiply(self, x: Any, is_transposed: bool) -> Vector:
        if not is_transposed:
            return super()._multiply(x, False)
        with self._context.lock:
            if self._symmetric_at != self._context.revision and not is_symmetric(self):
                raise NotImplementedError(
                    f"this {type(self).__name__} is not symmetric, and has no transpose: "
                    "use a solver that needs none, such as gmres or bicgstab"
                )
            self._symmetric_at = self._context.revision
            return super()._multiply(x, False)


class BlockJacobi(Preconditioner):
    """The inverse of the block diagonal of A, which is a PackedMatrix or anything that makes one.

    Rows with one pattern form blocks, which are merged up to `max_block` rows (at most 32); 0 chooses by
    cost, and 1 is point Jacobi. It has a transpose only if it is symmetric.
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
        handle = context.create("operator", "block_jacobi_create", matrix.handle, options)
        super().__init__(context, handle, A, matrix)


class IncompleteLU(Preconditioner):
    """The inverse of incomplete factors of A, which is a PackedMatrix or anything that makes one.

    With `drop` = 0 they keep A's pattern: ILU(0), or IC(0) if A is symmetric and its diagonal has one sign.
    Otherwise they are ILUT's, which are not symmetric: entries below `drop` times the diagonal are dropped,
    and a row has at most `fill` times the entries of A's. `storage` is the format of the factors.

    A solve that stalls with it allows it more fill. It has a transpose only if it is symmetric.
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
        super().__init__(context, context.create("operator", "ilu_create", matrix.handle, options), A, matrix)
