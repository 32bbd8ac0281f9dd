"""A model of the traffic and time of the Cholesky and of LSQR on many ranks. docs/mpi.md explains it.

    mpi_model.py                  the projections for 384 GPUs
    mpi_model.py BIN LAUNCHER...  the model beside the bytes that mopla-mpi counts; fails if they are 5% apart

The launcher's last word is its flag for the number of ranks.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from math import ceil, log2


@dataclass(frozen=True)
class Rank:
    """Assumed for an H100 with a 200 Gb/s link of its own. Nothing here is measured."""

    flops: float = 45e12
    memory_rate: float = 2.5e12
    link_rate: float = 20e9
    latency: float = 10e-6


def cholesky_bytes(n: int, tile: int, rows: int, cols: int, share: float) -> float:
    """Tiles go down the grid's columns in `share` of their FP64 bytes, and sums go along its rows in FP64."""
    triangle = 4 * n * (n - tile)
    diagonal = 8 * n * tile
    last_row = 8 * (n - tile) * tile  # no update reads it
    checks = 2 * (rows * cols - 1) * 8 * 40 * n
    return (
        (rows - 1) * (share * (triangle - last_row) + diagonal) + (cols - 1) * (triangle + diagonal) + checks
    )


def lsqr_bytes(shared: int, ranks: int) -> float:
    """In an iteration: one sum of the shared unknowns with six numbers, and one of five."""
    return 2 * (ranks - 1) * 8 * (shared + 11)


def cholesky_seconds(
    n: int, tile: int, rows: int, cols: int, share: float, rank: Rank
) -> tuple[float, float]:
    """Arithmetic, by the rank with most tiles at each step; and messages, which do not overlap it."""
    count = ceil(n / tile)
    products = sum(ceil((count - k - 1) / rows) * (ceil(k / cols) + 1) for k in range(count))
    sent = sum(
        (rows > 1) * (share * ceil(k / cols) + 1) + (cols > 1) * (ceil((count - k - 1) / rows) + 1)
        for k in range(count)
    )
    waits = 10 * count * log2(rows * cols) * rank.latency
    return products * 2 * tile**3 / rank.flops, sent * 8 * tile**2 / rank.link_rate + waits


def lsqr_seconds(rows: float, row_bytes: float, shared: int, ranks: int, rank: Rank) -> tuple[float, float]:
    """An iteration's pass over the matrix and its vectors; and its sums, as a ring would send them."""
    read = rows / ranks * (row_bytes + 16) + 120 * shared
    return read / rank.memory_rate, lsqr_bytes(shared, ranks) / ranks / rank.link_rate + 4 * log2(
        ranks
    ) * rank.latency


def project() -> None:
    print("Projections for 384 GPUs, from assumed rates. None is measured.")
    for rows, cols in ((24, 16), (48, 8), (96, 4)):
        problem = (800_000, 2048, rows, cols, 0.6)
        arithmetic, messages = cholesky_seconds(*problem, Rank())
        sent = cholesky_bytes(*problem)
        print(f"Cholesky, {rows} x {cols}: {arithmetic:.0f} s + {messages:.0f} s for {sent / 1e12:.0f} TB")
    shared = 55_000_000
    for name, row_bytes in (("fp64", 208), ("fp32", 112), ("fp16", 64)):
        passes, sums = lsqr_seconds(1e11, row_bytes, shared, 384, Rank())
        held = (1e11 / 384 * (row_bytes + 16) + 80 * shared) / 1e9
        sent = lsqr_bytes(shared, 384) / 1e9
        times = f"{1e3 * passes:.0f} ms + {1e3 * sums:.0f} ms"
        print(f"LSQR, {name}: {held:.0f} GB a GPU; {times} for {sent:.0f} GB")


def compare(name: str, modelled: float, counted: float) -> bool:
    print(f"{name}: {modelled:.0f} bytes in the model, {counted:.0f} counted")
    return abs(modelled - counted) <= 0.05 * counted


def check(binaries: str, launcher: list[str]) -> bool:
    def count(ranks: int, arguments: str) -> int:
        command = [*launcher, str(ranks), f"{binaries}/mopla-mpi", *arguments.split(), "--json"]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        return int(json.loads(result.stdout)["mpi"]["bytes_sent"])

    field = "geo simulate --sites 2048 --variance 1 --range 0.1 --accuracy 0 --tile-size 128"
    agreed = [
        compare(
            f"Cholesky, {p} x {q}",
            cholesky_bytes(2048, 128, p, q, 1),
            count(p * q, f"{field} --grid {p}x{q}"),
        )
        for p, q in ((2, 1), (2, 2), (2, 3))
    ]
    runs = [count(3, f"lsqr --problem gaia:120 --scale none --max-iter {limit}") for limit in (5, 15)]
    return compare("LSQR, an iteration on 3", lsqr_bytes(85, 3), (runs[1] - runs[0]) / 10) and all(agreed)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        project()
    else:
        sys.exit(not check(sys.argv[1], sys.argv[2:]))
