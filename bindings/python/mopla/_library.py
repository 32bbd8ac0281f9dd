"""libmopla's functions and structs. ctypes releases the GIL during each call."""

import ctypes
import os
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

# MOPLA_PREFIX names a build tree or an installed copy, in place of the package's own.
PREFIX = Path(os.environ.get("MOPLA_PREFIX") or Path(__file__).parent)
library = ctypes.CDLL(str(PREFIX / "lib" / "libmopla.so"))

TYPES: dict[str, Any] = {
    "bool": c_bool,
    "int": c_int,
    "long": c_int64,
    "set": c_uint64,
    "size": c_size_t,
    "double": c_double,
    "text": c_char_p,
    "pointer": c_void_p,
    "void": None,
}


def fields(declarations: str) -> list[Any]:
    """The fields after `size`, from "type name name; type name"."""
    groups = [group.split() for group in declarations.split(";")]
    return [(name, TYPES[kind]) for kind, *names in groups for name in names]


class Struct(ctypes.Structure):
    """The start of the C struct of this name. It tells the library its size, so it can leave the rest out."""

    _fields_ = [("size", c_size_t)]

    def __init__(self, **values: object) -> None:
        super().__init__(size=ctypes.sizeof(self))
        name = type(self).__name__
        if name.endswith("_options"):
            getattr(library, f"{name}_init")(ctypes.byref(self), c_size_t(self.size))
        for field, value in values.items():
            setattr(self, field, value)

    @property
    def _as_parameter_(self) -> object:
        return ctypes.byref(self)


class mopla_context_options(Struct):
    _fields_ = fields(
        "text device instruction_set; int threads; pointer allocate release allocator_user stream"
    )


class mopla_csr(Struct):
    _fields_ = fields(
        "long rows cols; pointer row_start column value; int row_start_bits column_bits base triangles"
    )


class mopla_sparse_options(Struct):
    _fields_ = fields("int storage; bool discard_exact; long cache_bytes own_cols reorder")


class mopla_block_jacobi_options(Struct):
    _fields_ = fields("int max_block storage")


class mopla_multigrid_options(Struct):
    _fields_ = fields(
        "long block_size; pointer coordinates; long points dimensions; pointer components near_null;"
        "long near_null_count storage; pointer fields schur"
    )


class mopla_ilu_options(Struct):
    _fields_ = fields("double drop fill; long storage")


class mopla_level_info(Struct):
    _fields_ = fields("long rows entries bytes format")


class mopla_operator_info(Struct):
    _fields_ = fields(
        "long rows cols entries bytes fp64_bytes iteration_bytes; set formats iteration_formats;"
        "long blocks; int largest_block; bool rounded;"
        "long total_rows total_cols first_row first_col shared_cols tiles levels"
    )


class mopla_progress(Struct):
    _fields_ = fields("long iteration; double relative_residual; bool checked; int format")


class mopla_solver_options(Struct):
    _fields_ = fields(
        "int method; double rtol atol; long max_iterations; pointer monitor monitor_user; double omega;"
        "long restart; int basis_storage flexible"
    )


class mopla_report(Struct):
    _fields_ = fields(
        "int stop method; long iterations; double residual_norm relative_residual condition_estimate;"
        "long checks widened_at; set matrix_formats preconditioner_formats;"
        "long matrix_bytes preconditioner_bytes workspace_bytes; bool rounded_matrix; long restart;"
        "set basis_formats; long basis_bytes; double equilibrated_residual; long null_vectors;"
        "double inconsistency; long attempts; double setup_seconds"
    )


class mopla_attempt(Struct):
    _fields_ = fields("long method; text preconditioner; long iterations; double seconds; text ending")


class mopla_lsqr_options(Struct):
    _fields_ = fields(
        "double damp atol btol conlim; long max_iterations; int scale;"
        "pointer monitor monitor_user weights preconditioner"
    )


class mopla_lsqr_errors_info(Struct):
    _fields_ = fields("long rank; double deviation relative_error block_error")


class mopla_lsqr_report(Struct):
    _fields_ = fields(
        "int stop rule; long iterations;"
        "double residual_norm normal_residual_norm solution_norm matrix_norm condition_estimate"
    )


class mopla_graph_options(Struct):
    _fields_ = fields("int storage; long cache_bytes")


class mopla_pagerank_options(Struct):
    _fields_ = fields(
        "double damping tolerance; long max_iterations fixed_iterations;pointer personalization start monitor"
    )


Monitor = CFUNCTYPE(c_int, c_void_p, POINTER(mopla_progress))
WorkMonitor = CFUNCTYPE(c_int, c_void_p, c_double)
ApplyFunction = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)

SIGNATURES: dict[str, str] = {}


def declare(**signatures: str) -> None:
    """For each function, by its name after "mopla_": what it returns, and then what it takes."""
    SIGNATURES.update(signatures)
    for name, signature in signatures.items():
        function = getattr(library, f"mopla_{name}")
        function.restype, *function.argtypes = (TYPES[word] for word in signature.split())


declare(
    version="text",
    format_name="text int",
    method_name="text int",
    context_create="int pointer pointer",
    context_message="text pointer",
    context_gpu="int pointer",
    vector_create="int pointer long pointer",
    vector_destroy="void pointer pointer",
    vector_upload="int pointer long pointer pointer",
    vector_download="int pointer long pointer pointer",
    problem_generate="int pointer text pointer",
    sparse_create="int pointer pointer pointer pointer",
    sparse_replace_values="int pointer pointer",
    block_jacobi_create="int pointer pointer pointer",
    ilu_create="int pointer pointer pointer",
    multigrid_create="int pointer pointer pointer",
    multigrid_describe_level="int pointer long pointer",
    preconditioner_create="int pointer pointer pointer",
    preconditioner_refresh="int pointer",
    operator_create_with_transpose="int pointer long long pointer pointer pointer pointer",
    operator_describe="int pointer pointer",
    apply="int pointer double pointer double pointer",
    apply_columns="int pointer long double pointer long double pointer long",
    apply_transposed="int pointer double pointer double pointer",
    solver_create="int pointer pointer pointer pointer",
    solve="int pointer pointer pointer pointer",
    solve_columns="int pointer long pointer long pointer long pointer",
    solver_set_null_space="int pointer int long pointer",
    solver_describe_attempt="int pointer long pointer",
    solver_iterate="int pointer pointer",
    lsqr_create="int pointer pointer pointer",
    lsqr_solve="int pointer pointer pointer pointer",
    lsqr_unit_errors="int pointer pointer",
    lsqr_covariance="int pointer long pointer pointer",
    lsqr_block_covariances="int pointer long long long pointer",
    lsqr_describe_errors="int pointer pointer",
    graph_create_from_csr="int pointer pointer pointer pointer",
    pagerank="int pointer pointer pointer pointer",
    pagerank_columns="int pointer pointer long pointer pointer",
    **{f"{kind}_destroy": "void pointer" for kind in "context csr operator solver lsqr graph geo".split()},
)
