"""The results as JSON and as a Markdown table."""

import json
import re
from math import isfinite
from statistics import geometric_mean
from typing import Any

from .cases import Result

COLUMNS = ("Benchmark", "Seconds", "Speed-up", "Fraction", "Bytes", "Accuracy", "Joules", "Other figures")
OWN_COLUMNS = re.compile("seconds$|over_|of_|bytes$|accuracy$|joules$")

# The benchmarks whose speed-ups over PETSc are averaged. In multigrid, that is the better of hypre and GAMG.
MEANS = {
    "CG on elasticity, diffusion and unstructured": re.compile("cg/(?!poisson)"),
    "CG on the given matrices": re.compile("matrix/"),
    "CG with multigrid": re.compile("multigrid/(?!convection|stokes|helmholtz)"),
}


def means(results: list[Result]) -> dict[str, float]:
    found = {}
    for title, members in MEANS.items():
        ratios = [
            r.median("over_petsc") for r in results if members.match(r.name) and "over_petsc" in r.figures
        ]
        tried = sum(bool(members.match(r.name)) for r in results)
        if ratios:
            found[f"{title}, over PETSc (the {len(ratios)} of {tried} that both solved)"] = geometric_mean(
                ratios
            )
    return found


def as_json(node: dict[str, Any], missing: list[str], results: list[Result]) -> str:
    def figures(r: Result) -> dict[str, Any]:
        finite = {key: runs for key, runs in r.figures.items() if all(map(isfinite, runs))}
        return {key: {"median": r.median(key), "runs": runs} for key, runs in finite.items()}

    rows = [{"name": r.name, "failed": r.failed, "note": r.note, "figures": figures(r)} for r in results]
    return json.dumps({"node": node, "missing": missing, "means": means(results), "results": rows}, indent=1)


def plain(text: str) -> str:
    return re.sub(r"([\\|`*<\[])", r"\\\1", " ".join(text.split()))


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= value < 1e15 else f"{value:.3g}"


def spread(result: Result, key: str) -> str:
    runs = result.figures[key]
    return f"{result.median(key):.2f}" + (f" ({min(runs):.2f}-{max(runs):.2f})" if len(runs) > 1 else "")


def cells(r: Result) -> list[str]:
    def one(key: str) -> str:
        return number(r.median(key)) if key in r.figures else ""

    def named(prefix: str) -> str:
        keys = [key for key in r.figures if key.startswith(prefix)]
        return "; ".join(f"{spread(r, key)} {key.replace('_', ' ', 1)}" for key in keys)

    others = [f"{key} {one(key)}" for key in r.figures if not OWN_COLUMNS.match(key)]
    notes = [("**failed**: " if r.failed else "") + plain(r.note)] if r.note else []
    figures = [one("seconds"), named("over_"), named("of_"), one("bytes"), one("accuracy"), one("joules")]
    return [plain(r.name), *figures, "; ".join(notes + others)]


def as_markdown(node: dict[str, Any], missing: list[str], results: list[Result]) -> str:
    lines = ["# Mopla's benchmarks", ""]
    lines += [f"- {key}: {plain(str(value))}" for key, value in node.items()]
    lines += [f"- Left out: {part}" for part in missing]
    lines += ["", "Figures are medians, with the range in brackets.", ""]
    lines += [
        "| " + " | ".join(row) + " |" for row in [COLUMNS, ["---"] * len(COLUMNS), *map(cells, results)]
    ]
    lines += [f"\nGeometric mean of {title}: **{mean:.2f}**" for title, mean in means(results).items()]
    return "\n".join(lines) + "\n"
