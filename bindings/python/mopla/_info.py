"""What a Krylov solve says of itself."""

from collections.abc import Sequence
from typing import NamedTuple

from ._context import Context, Handle
from ._library import library, mopla_attempt, mopla_report


class Attempt(NamedTuple):
    """A stretch of a solve with one method and one preconditioner, and why it ended."""

    method: str
    preconditioner: str
    iterations: int
    seconds: float
    ending: str


class SolveInfo(int):
    """SciPy's `info`, which is 0 on success, with the report of the solve.

    `preconditioner` ran last: "block-jacobi", "amg", "ilu", "ilut", "lu", "other" or "none".
    `iterations` counts all `attempts`. `relative_residual` is the true one. `inconsistency` is the norm of
    the part of b that lies in the null space, and that no x can meet, over the norm of b. With several
    columns, each figure is the worst.
    """

    iterations: int
    relative_residual: float
    inconsistency: float
    preconditioner: str
    attempts: tuple[Attempt, ...]


def describe_solve(context: Context, solver: Handle, reports: Sequence[mopla_report], code: int) -> SolveInfo:
    def describe(k: int) -> Attempt:
        a = mopla_attempt()
        context.call("solver_describe_attempt", solver, k, a)
        method = library.mopla_method_name(a.method).decode().lower()
        return Attempt(method, a.preconditioner.decode(), a.iterations, a.seconds, a.ending.decode())

    info = SolveInfo(code)
    info.iterations = max((report.iterations for report in reports), default=0)
    info.relative_residual = max((report.relative_residual for report in reports), default=0.0)
    info.inconsistency = max((report.inconsistency for report in reports), default=0.0)
    info.attempts = tuple(map(describe, range(max((report.attempts for report in reports), default=0))))
    info.preconditioner = info.attempts[-1].preconditioner if info.attempts else "none"
    return info
