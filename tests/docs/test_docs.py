"""The manual's examples compile or run, its commands use flags that exist, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy
import pytest
import scipy.sparse

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["MOPLA_PREFIX"])
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(language):
    found = [
        pytest.param(code, id=page.stem)
        for page in PAGES
        for kind, code in BLOCK.findall(page.read_text())
        if kind == language
    ]
    assert found
    return found


def run(*command, text=None, cwd=None):
    ended = subprocess.run(command, input=text, capture_output=True, text=True, cwd=cwd)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


# What the fragments take for granted. Three names have the type that the fragment's call needs.
C_NAMES = """
#include <stdio.h>
#include <mopla/codec.h>
#include <mopla/mopla.h>
mopla_context *ctx; mopla_operator *M; mopla_solver *cg, *solver; mopla_lsqr *lsqr; mopla_graph *graph;
mopla_array *array; mopla_buffer *heat; mopla_buffer_view view;
mopla_run_builder *builder; mopla_csr csr, constraints;
int64_t n, rows, cols, nodes, count, knots, steps, columns, lda, ldb, ldx, *indices;
int32_t *row_start, *column, *from, *to;
double *value, *values, *b, *x, *B, *X, *scores, sum;
void *stream;
void assemble(double *, double *);
int read_block(int64_t *, int64_t *, double *);
"""
REPORTS = {
    "mopla_lsqr_solve": "lsqr_report",
    "mopla_pagerank": "pagerank_report",
    "mopla_lu_solve": "refine_report",
}


@pytest.mark.parametrize("code", blocks("c"))
def test_c_compiles(code):
    if "mopla_petsc.h" in code:
        example = (ROOT / "examples/petsc_solve.c").read_text()
        assert all(f"{call}(" in example for call in re.findall(r"PetscCall\((\w+)", code))
        pytest.skip("PETSc's fragment is only compared with its example")
    report = next((kind for call, kind in REPORTS.items() if call in code), "report")
    matrix = "double" if "mopla_lu_solve" in code else "mopla_operator"
    program = f"{C_NAMES} mopla_{report} report; {matrix} *A; void example(void) {{\n{code}}}"
    run("cc", "-std=c11", "-Wall", "-Werror", f"-I{ROOT}/include", "-fsyntax-only", "-xc", "-", text=program)


@pytest.mark.parametrize("code", blocks("fortran"))
def test_fortran_compiles(code, tmp_path):
    if not shutil.which("gfortran"):
        pytest.skip("there is no gfortran")
    uses = "".join(re.findall(r"^use .*\n", code, re.MULTILINE))
    program = f"""use mopla\n{uses}implicit none
        type(mopla_context) :: ctx
        type(mopla_operator) :: A, M
        type(mopla_solver) :: cg
        integer :: row_start(2), column(1), n, iterations, MPI_COMM_WORLD
        double precision :: value(1), b(1), x(1)
        {code.replace(uses, "")}end"""
    (tmp_path / "example.f90").write_text(program)
    parts = ("_c", "_calls", "_sparse", "_preconditioners", "", "_mpi")
    modules = [ROOT / f"bindings/fortran/mopla{part}.f90" for part in parts]
    run("gfortran", "-fsyntax-only", *modules, "example.f90", cwd=tmp_path)


@pytest.mark.parametrize("code", blocks("python"))
def test_python_solves(code):
    A = scipy.sparse.diags([-1.0, 2.5, -1.0], [-1, 0, 1], shape=(50, 50))
    names = {"A": A, "b": A @ numpy.ones(50)}
    exec(code, names)
    if "GaussianProcess" in code:
        assert abs(names["model"].coef_[1] - 2) < 4 * names["model"].coef_errors_[1]
    else:
        assert numpy.allclose(names["x"], 1, atol=1e-3)


@pytest.mark.parametrize("code", blocks("yaml"))
def test_a_plan_is_read(code):
    assert "fp32" in run(BUILD / "bin/mopla", "solve", "--problem", "poisson:2", "--plan", "-", text=code)


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/tutorial-*.md")), ids=lambda page: page.stem)
def test_a_tutorials_commands_run(page, tmp_path):
    script = "".join(code for kind, code in BLOCK.findall(page.read_text()) if kind == "sh")
    assert "mopla" in script
    if "--plot" in script and not shutil.which("gnuplot"):
        pytest.skip("there is no gnuplot")
    run("bash", "-ec", f'PATH="$0:$PATH"\n{script}', BUILD / "bin", cwd=tmp_path)


def test_commands_have_their_flags():
    shell = "\n".join(block.values[0] for block in blocks(""))
    lines = re.findall(
        r"(?:^mopla|^scripts/run|/mopla-mpi) (?:(tune) )?([a-z]+) ([^#\n]*)", shell, re.MULTILINE
    )
    assert len(lines) > 20
    for tune, command, arguments in lines:
        offered = (
            "".join(run(BUILD / "bin/mopla", name, "--help") for name in (tune, command) if name)
            + "--grid --gpu-aware "
        )
        assert all(f"{flag} " in offered for flag in re.findall(r"--[a-z0-9-]+", arguments)), arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                f"{path}#{anchor}"
            )
