"""Check that the sources keep to the order of their folders, with no circle of includes or calls."""

import re
import sys
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A file may include from its own folder, and from those before it in this list.
FOLDERS = """
    core core/distributed core/operator
    accessor accessor/simd accessor/plan
    dense dense/tile dense/low_rank dense/triangle dense/cholesky dense/lu
    sparse sparse/csr sparse/sliced sparse/tiled sparse/runs sparse/block sparse/matrix sparse/reader
    sparse/graph
    solvers solvers/precond/block_jacobi solvers/precond/smoother solvers/precond/amg solvers/precond/ilu
    solvers/precond/direct solvers/precond/ladder solvers/krylov solvers/krylov/cg solvers/krylov/minres
    solvers/krylov/gmres solvers/krylov/bicgstab solvers/krylov/relax solvers/lsqr/band solvers/lsqr
    solvers/pagerank solvers/refine
    solvers/geostat/model solvers/geostat/neighbours solvers/geostat
    solvers/geostat/fit solvers/geostat/predict solvers/geostat/validate
    io io/text io/matrix io/table io/graph io/stored io/problems
    cpu cpu/dense cpu/sparse cpu/solvers
    cuda cuda/dense cuda/sparse cuda/solvers
    mpi
    cli/common cli/plot cli/solve cli/lsqr cli/pagerank cli/geo cli/linpack cli/tune cli
""".split()

# These include less: from their own top folder, and otherwise only from folders before the one named.
LIMITS = {"cpu": "io", "cuda": "io", "mpi": "core/operator", "cli": "core"}
MOST_FILES = 22

DEFINITION = re.compile(
    r"^(?!static|typedef|DEVICE_INLINE|MOPLA_INLINE)\w[\w *]*?\b(\w+)\([^;{]*\)\n\{", re.M
)
COMMENT_OR_STRING = re.compile(r"/\*.*?\*/|'(?:\\.|[^'\\])'|\"(?:\\.|[^\"\\])*\"", re.S)


def may_include(folder: str, other: str) -> bool:
    top = folder.split("/")[0]
    if other not in FOLDERS or (other == "accessor/simd" and top != "cpu" and folder != other):
        return False
    if top in LIMITS and other.split("/")[0] != top:
        return FOLDERS.index(other) < FOLDERS.index(LIMITS[top])
    return FOLDERS.index(other) <= FOLDERS.index(folder)


def find_circle(kind: str, uses: dict[Path, set[Path]]) -> list[str]:
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        return [f"a circle of {kind}: " + " uses ".join(map(str, reversed(error.args[1])))]
    return []


def calls_between(sources: dict[Path, str]) -> dict[Path, set[Path]]:
    code = {
        path: COMMENT_OR_STRING.sub("", text)
        for path, text in sources.items()
        if path.suffix in (".c", ".cu")
    }
    homes = {name: path for path, text in code.items() for name in DEFINITION.findall(text)}
    uses = {}
    for path, text in code.items():
        own = set(re.findall(r"^\w[\w *]*?\b(\w+)\(", text, re.M))
        called = set(re.findall(r"(?<![\w.>])(\w+)\(", text)) - own
        uses[path] = {homes[name] for name in called & homes.keys()}
    return uses


def find_faults() -> list[str]:
    tops = {folder.split("/")[0] for folder in FOLDERS}
    paths = [
        path for top in tops for path in Path(top).rglob("*") if path.suffix in (".c", ".h", ".cu", ".cuh")
    ]
    sources = {path: path.read_text() for path in sorted(paths)}
    counts = Counter(str(path.parent) for path in sources)
    if unlisted := [f"{folder} is not in the list of folders" for folder in counts if folder not in FOLDERS]:
        return unlisted
    includes = {path: set(map(Path, re.findall(r'#include "(.*)"', text))) for path, text in sources.items()}
    return [
        *(f"{folder} has {count} files: split it" for folder, count in counts.items() if count > MOST_FILES),
        *(
            f"{path} may not include {header}"
            for path, headers in includes.items()
            for header in sorted(headers)
            if not may_include(str(path.parent), str(header.parent))
        ),
        *find_circle("includes", includes),
        *find_circle("calls", calls_between(sources)),
    ]


if __name__ == "__main__":
    sys.exit("\n".join(find_faults()) or None)
