"""The results as SVG, by gnuplot. Names reach it as data, and never as commands."""

import re
import subprocess
from itertools import groupby
from math import inf
from pathlib import Path

from .cases import Result

# Each file's figures, the label of its axis, and whether they are ratios.
DOT_PLOTS = {
    "speed": ("over_", "Speed-up over what each row names; right of 1 is faster", True),
    "efficiency": ("of_(?!ideal)", "Fraction of the measured bandwidth or FP64 GEMM rate", True),
    "bytes": ("bytes$", "Bytes", False),
    "accuracy": ("accuracy$", "Residual, backward error or error bound", False),
    "energy": ("joules$", "Joules", False),
}
RATIO_AXIS = """set arrow from 1, graph 0 to 1, graph 1 nohead
set xtics (0.01, 0.1, 0.25, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 30, 100)"""


def label(text: str) -> str:
    return '"' + " ".join(text.replace('"', "'").replace("\\", "/").split()) + '"'


def draw(path: Path, height: int, rows: list[str], commands: str) -> None:
    path.unlink(missing_ok=True)
    if rows:
        data = "\n".join(rows)
        script = f"set terminal svg size 1000,{height} noenhanced font 'sans,12' background 'white'\n"
        script += f"$rows << END\n{data}\nEND\nset grid\n{commands}\n"
        drawn = subprocess.run(
            ["gnuplot", "--default-settings"],
            input=script.encode(errors="replace"),
            check=True,
            capture_output=True,
        )
        path.write_bytes(drawn.stdout)


def draw_dots(path: Path, results: list[Result], keys: str, axis: str, ratios: bool) -> None:
    points = [
        (r, key) for r in results for key in r.figures if re.match(keys, key) and 0 < r.median(key) < inf
    ]
    rows = [
        f"{-k} {r.median(key)} {min(r.figures[key])} {max(r.figures[key])} "
        + label(f"{r.name} {key.replace('_', ' ', 1)}" if ratios else r.name)
        for k, (r, key) in enumerate(points)
    ]
    values = [r.median(key) for r, key in points] + [1.0] * ratios
    commands = f"""set xlabel '{axis}'; unset key; set logscale x {2 if ratios else 10}
set xrange [{min(values, default=1) / 1.5}:{max(values, default=1) * 1.5}]; set yrange [{-len(rows)}:1]
{RATIO_AXIS if ratios else ""}
plot $rows using 2:1:3:4:yticlabels(5) with xerrorbars pointtype 7 pointsize 0.6"""
    draw(path, 110 + 18 * len(rows), rows, commands)


def draw_scaling(path: Path, results: list[Result], key: str, axis: str) -> None:
    rows: list[str] = []
    curves = 0
    scaled = [r for r in results if key in r.figures and "ranks" in r.figures]
    for name, members in groupby(scaled, lambda r: " ".join(r.name.split("/")[1:3])):
        rows += [f"ranks {label(name)}", *(f"{r.median('ranks')} {r.median(key)}" for r in members), "", ""]
        curves += 1
    commands = f"""set xlabel 'Ranks'; set ylabel '{axis}'; set logscale x 2
set offsets graph 0.05, graph 0.05, graph 0.05, 0; set yrange [0:*]; set key outside autotitle columnheader
plot for [k=0:{curves - 1}] $rows index k using 1:2:xticlabels(sprintf('%g', $1)) with linespoints"""
    draw(path, 500, rows, commands)


def draw_all(folder: Path, results: list[Result]) -> None:
    for name, (keys, axis, ratios) in DOT_PLOTS.items():
        draw_dots(folder / f"{name}.svg", results, keys, axis, ratios)
    draw_scaling(folder / "scaling.svg", results, "of_ideal", "Rate a rank, over that on the fewest")
    draw_scaling(folder / "scaling-energy.svg", results, "Gflop/s/W", "Gflop/s per watt")
