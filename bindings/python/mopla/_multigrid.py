"""Algebraic multigrid, and what a caller can tell it of the problem."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._errors import InputError
from ._inputs import FORMATS, Matrix, choice, count, real_array, real_vectors
from ._library import mopla_level_info, mopla_multigrid_options
from ._operators import Preconditioner, context_for, operator_in


class Hints(NamedTuple):
    coords: ArrayLike | None
    block_size: int | None
    near_null: ArrayLike | None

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
        return options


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

    `cg` rebuilds it stronger if it proves weak. It has no transpose.
    """

    def __init__(
        self,
        A: Matrix,
        *,
        coords: ArrayLike | None = None,
        block_size: int | None = None,
        near_null: ArrayLike | None = None,
        storage: str = "auto",
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        context = context_for(device, threads, A)
        matrix = operator_in(context, A, "A")
        options = Hints(coords, block_size, near_null).options(matrix.shape[0], storage)
        super().__init__(context, context.create("operator", "multigrid_create", matrix.handle, options))

    @property
    def levels(self) -> tuple[Level, ...]:
        """From the finest."""

        def describe(level: int) -> Level:
            info = mopla_level_info()
            self._context.call("multigrid_describe_level", self._handle, level, info)
            return Level(info.rows, info.entries, FORMATS[info.format], info.bytes)

        with self._context.lock:
            return tuple(map(describe, range(self._describe().levels)))
