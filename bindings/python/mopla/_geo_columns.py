"""A GaussianProcess's X and y: their checks, and which column of X is what.

Messages begin as scikit-learn's do, so that the same filters and matches serve.
"""

import dataclasses
import numbers
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError
from ._inputs import Array, real_array, real_vector

Column = int | str
LONGITUDE = "longitude|(?<![a-z])(lon|long|lng)(?![a-z])"
LATITUDE = "latitude|(?<![a-z])lat(?![a-z])"


class ComplexError(InputError, TypeError):
    """scikit-learn expects a ValueError where the rest of this package raises a TypeError."""


def sklearn_class(name: str, otherwise: type[Any]) -> type[Any]:
    """A program that catches or filters one of scikit-learn's exceptions has imported them."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


def finite_array(values: ArrayLike, name: str, ignored: int | None = None) -> Array:
    if scipy.sparse.issparse(values):
        raise TypeError(f"{name} is sparse, but must be a dense array")
    array = np.asanyarray(values)
    if array.dtype.kind == "c":
        raise ComplexError(
            f"Complex data not supported: {name} is complex, and Mopla takes only real numbers"
        )
    array = real_array(array.astype(float) if array.dtype == object else array, name)
    bad = ~np.isfinite(np.atleast_1d(array))
    if ignored is not None:
        bad[..., ignored : ignored + 1] = False
    if bad.any():
        row = np.argwhere(bad)[0, 0]
        raise InputError(f"Input {name} contains NaN or infinity, first in row {row}")
    return array


def table_of(X: ArrayLike, ignored: int | None = None) -> Array:
    """The ignored column may hold NaN."""
    array = finite_array(X, "X", ignored)
    if array.ndim != 2:
        raise InputError(f"X has the shape {array.shape}, but needs a row for each site. Reshape your data")
    if array.shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    return array


def values_of(y: ArrayLike | None, length: int) -> Array:
    if y is None:
        raise InputError("GaussianProcess requires y to be passed, but the target y is None")
    array = finite_array(y, "y")
    if array.shape == (length, 1) and sklearn_class("DataConversionWarning", Warning) is not Warning:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected",
            sklearn_class("DataConversionWarning", Warning),
            stacklevel=3,
        )
    return real_vector(array, "y", length).copy()


def names_of(X: object) -> list[str] | None:
    """As in scikit-learn, a table's labels are names only if all are strings."""
    labels = list(getattr(X, "columns", ()))
    names = [label for label in labels if isinstance(label, str)]
    if 0 < len(names) < len(labels):
        raise TypeError("Feature names are only supported if all input features have string names")
    return names or None


def check_names(fitted: list[str] | None, given: list[str] | None) -> None:
    if fitted == given:
        return
    if fitted is None:
        warnings.warn(
            "X has feature names, but GaussianProcess was fitted without feature names", stacklevel=4
        )
    elif given is None:
        warnings.warn(
            "X does not have valid feature names, but GaussianProcess was fitted with feature names",
            stacklevel=4,
        )
    else:
        raise InputError(
            "The feature names should match those that were passed during fit.\n"
            f"They were {fitted}, in that order, but X has {given}"
        )


@dataclasses.dataclass
class Sites:
    coordinates: Array
    covariates: Array
    times: Array | None
    noise: Array | None
    on_sphere: bool

    def take(self, rows: NDArray[np.bool_]) -> "Sites":
        times, noise = (None if array is None else array[rows] for array in (self.times, self.noise))
        return Sites(self.coordinates[rows], self.covariates[rows], times, noise, self.on_sphere)


class Layout:
    """The columns of X. Those that are given no other part are the coordinates."""

    def __init__(
        self,
        width: int,
        names: list[str] | None,
        covariates: Sequence[Column] | Column,
        time: Column | None,
        noise: Column | None,
    ) -> None:
        self.width, self.names = width, names
        listed = [covariates] if isinstance(covariates, int | str) else covariates
        self.covariates = [self.find(column, "covariates") for column in listed]
        self.time = None if time is None else self.find(time, "time")
        self.noise = None if noise is None else self.find(noise, "noise")
        self.coordinates = [k for k in range(width) if k not in (*self.covariates, self.time, self.noise)]
        self.on_sphere = False
        if not 1 <= len(self.coordinates) <= 3:
            raise InputError(
                f"X has {len(self.coordinates)} columns of coordinates, but a site has 1 to 3. "
                "Name any others as covariates, time or noise"
            )

    def find(self, column: Column, part: str) -> int:
        if isinstance(column, str) and column in (self.names or ()):
            return (self.names or []).index(column)
        if (
            isinstance(column, numbers.Integral)
            and not isinstance(column, bool)
            and -self.width <= column < self.width
        ):
            return int(column) % self.width
        known = f"one of {self.names}, or " if self.names else ""
        raise InputError(f"{part} must name a column of X: {known}a number from 0 to {self.width - 1}")

    def choose_sphere(self, lonlat: bool | None, has_range: bool) -> None:
        """On the sphere the longitude is put first."""
        names = [self.names[k] for k in self.coordinates] if self.names else []
        words = [re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in names]
        east, north = (
            next((axis for axis, name in enumerate(words) if re.search(pattern, name)), None)
            for pattern in (LONGITUDE, LATITUDE)
        )
        self.on_sphere = bool(lonlat)
        if east is None or north is None or east == north:
            return
        if lonlat is None and (has_range or len(names) > 2):
            doubt = "the sphere has no third coordinate" if len(names) > 2 else "the range's unit is in doubt"
            raise InputError(
                f"{names[east]} and {names[north]} look like degrees, and {doubt}: give lonlat=True for km "
                "on the sphere, or lonlat=False for a plane"
            )
        self.on_sphere = lonlat is None or bool(lonlat)
        if self.on_sphere and east > north:
            self.coordinates.reverse()

    def sites(self, table: Array, with_noise: bool) -> Sites:
        """They are copies."""
        if table.shape[1] != self.width:
            raise InputError(
                f"X has {table.shape[1]} features, but GaussianProcess is expecting {self.width} features "
                "as input"
            )
        times, noise = (
            None if k is None else table[:, k].copy() for k in (self.time, self.noise if with_noise else None)
        )
        return Sites(
            table[:, self.coordinates].copy(), table[:, self.covariates].copy(), times, noise, self.on_sphere
        )
