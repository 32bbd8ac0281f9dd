"""Algebraic multigrid, and what a caller can tell it of the problem."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._context import Context, Handle, address_of
from ._errors import InputError, MoplaError
from ._inputs import FORMATS, Matrix, choice, count, real_array, real_vector, real_vectors
from ._library import mopla_level_info, mopla_multigrid_options
from ._operators import Operand, PackedMatrix, context_for, operator_in
from ._preconditioners import Preconditioner


class Hints(NamedTuple):
    coords: ArrayLike | None
    block_size: int | None
    near_null: ArrayLike | None
    fields: ArrayLike | None = None
    schur: Any = None

    @property
    def given(self) -> list[str]:
        return [name for name, value in self._asdict().items() if value is not None]

    def options(self, rows: int, storage: str = "auto") -> mopla_multigrid_options:
        """The struct keeps its arrays alive."""
        options = mopla_multigrid_options(
            block_size=count(self.block_size or 0, "block_size"), storage=choice(storage, "storage", FORMATS)
        )
        if self.coords is not None:
            set_coordinates(options, self.coords, rows)
        if self.near_null is not None:
            options.vectors = vectors = real_vectors(self.near_null, "near_null", rows)
            options.near_null, options.near_null_count = vectors.ctypes.data, vectors.shape[1]
        if self.fields is not None:
            set_fields(options, self.fields, rows)
        return options

    def create(self, context: Context, function: str, A: Operand, storage: str = "auto") -> Handle:
        """Multigrid or the automatic preconditioner, which keeps the callbacks of `schur` alive."""
        options = self.options(A.shape[0], storage)
        inverse = None if self.schur is None else schur_inverse(context, self.schur)
        options.schur = address_of(inverse)
        return context.create("operator", function, A.handle, options, borrowed=inverse)


def schur_inverse(context: Context, schur: Any) -> Handle:
    if isinstance(schur, PackedMatrix) and schur._context is not context:
        raise InputError("schur was packed apart from A: give the matrix itself")
    S = operator_in(context, schur, "schur")
    try:
        return context.create("operator", "multigrid_create", S.handle, None) if S.has_entries else S.handle
    except MoplaError as error:
        raise type(error)(f"schur: {error}") from None


def set_fields(options: mopla_multigrid_options, fields: ArrayLike, rows: int) -> None:
    values = real_vector(fields, "fields", rows)
    if not np.all((values == 0) | (values == 1)):
        raise InputError("fields needs a 0 or a 1 for each unknown")
    options.flags = flags = values.astype(np.int32)
    options.fields = flags.ctypes.data


def set_coordinates(options: mopla_multigrid_options, coords: ArrayLike, rows: int) -> None:
    table = real_array(coords, "coords")
    if table.ndim != 2 or not (table.shape[1] in (2, 3) or table.shape == (rows, 4)):
        raise InputError(f"coords has the shape {table.shape}, but needs 2 or 3 columns, or {(rows, 4)}")
    options.places = places = np.ascontiguousarray(table[:, :3])
    options.coordinates = places.ctypes.data
    options.points, options.dimensions = places.shape
    if table.shape[1] == 4:
        last = table[:, 3]
        if not np.all((last >= 0) & (last < 2**31) & (last == np.floor(last))):
            raise InputError("the fourth column of coords numbers components, and needs whole numbers from 0")
        options.numbers = numbers = last.astype(np.int32)
        options.components = numbers.ctypes.data


class Level(NamedTuple):
    rows: int
    entries: int
    format: str
    nbytes: int


class Multigrid(Preconditioner):
    """One cycle of smoothed aggregation for A, which is a PackedMatrix or anything that makes one.

    It needs no more, but elasticity converges several times faster with `coords`: 2 or 3 columns, and a row
    for each node or each unknown. With a row for each unknown, a fourth column may number its component.
    `block_size` is the number of unknowns to a node. The columns of `near_null` are vectors that A maps to
    nearly zero, in place of the rigid-body motions of `coords`. `storage` is the format of the levels.

    For a saddle point [[K, B.T], [B, -C]] it is that cycle on K, and an inverse Schur complement on the rest.
    `fields` is 0 for each unknown of K and 1 for the others; without it, those are the ones whose diagonal is
    zero or has the other sign. `coords` may then have a row for each of K's nodes. `schur` is a matrix near
    C + B inv(K) B.T, such as the pressure's mass matrix; or an operator that applies the inverse of one.

    A solve rebuilds it stronger if it proves weak. It has a transpose only if it is symmetric.
    """

    def __init__(
        self,
        A: Matrix,
        *,
        coords: ArrayLike | None = None,
        block_size: int | None = None,
        near_null: ArrayLike | None = None,
        fields: ArrayLike | None = None,
        schur: Any = None,
        storage: str = "auto",
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        context = context_for(device, threads, A, schur)
        matrix = operator_in(context, A, "A")
        hints = Hints(coords, block_size, near_null, fields, schur)
        super().__init__(context, hints.create(context, "multigrid_create", matrix, storage), A, matrix)

    @property
    def levels(self) -> tuple[Level, ...]:
        """From the finest."""

        def describe(level: int) -> Level:
            info = mopla_level_info()
            self._context.call("multigrid_describe_level", self._handle, level, info)
            return Level(info.rows, info.entries, FORMATS[info.format], info.bytes)

        with self._context.lock:
            return tuple(map(describe, range(self._describe().levels)))
