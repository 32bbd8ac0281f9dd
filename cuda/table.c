/* The back-end table on a GPU. */
#include "cuda/kernels.h"

static const vector_kernels cuda_vector = {
    .axpby = cuda_axpby,
    .dot = cuda_dot,
    .sum_squares = cuda_sum_squares,
    .fill = cuda_fill,
    .invert = cuda_invert,
    .randomise = cuda_randomise,
    .gather = cuda_gather,
    .scatter = cuda_scatter,
    .cg_update_direction = cuda_cg_update_direction,
    .diagonal_cg_update_residual = cuda_diagonal_cg_update_residual,
    .diagonal_apply = cuda_diagonal_apply,
};

static const csr_kernels cuda_csr = {
    .inspect = cuda_csr_inspect,
    .prepare = cuda_csr_prepare,
    .forget = cuda_csr_forget,
    .multiply = cuda_csr_multiply,
    .extract_blocks = cuda_csr_extract_blocks,
};

static const fused_kernels cuda_fused = {
    .schedule = cuda_schedule_fused,
    .forget = cuda_forget_fused,
    .run = cuda_fused_product,
};

static const arrays_kernels arrays_table = {
    .value_stats = cuda_value_stats,
    .pack = cuda_pack,
    .unpack = cuda_unpack,
};

static const dense_kernels dense_table = {.gemv = cuda_gemv};

static const sliced_kernels sliced_table = {
    .multiply = cuda_multiply,
    .multiply_columns = cuda_multiply_columns,
    .extract_blocks = cuda_extract_blocks,
    .lay_out = cuda_lay_out,
    .pack = cuda_csr_pack,
};

static const tiled_kernels tiled_table = {
    .multiply = cuda_tiled_multiply,
    .multiply_columns = cuda_tiled_multiply_columns,
    .extract_blocks = cuda_tiled_extract_blocks,
    .pack = cuda_tiled_pack,
};

static const block_kernels block_table = {.multiply = cuda_block_multiply,
                                          .multiply_list = cuda_block_multiply_list};

static const multigrid_kernels multigrid_table = {.scale_nodes = cuda_scale_nodes};

static const ilu_kernels ilu_table = {.substitute = cuda_substitute};

static const rows_kernels rows_table = {.pass_rows = cuda_pass_rows};

static const graph_kernels graph_table = {.pull = cuda_pull};

static const weights_kernels weights_table = {.pass_weights = cuda_pass_weights};

static const jacobi_kernels jacobi_table = {
    .invert_blocks = cuda_invert_blocks,
    .pack_blocks = cuda_pack_blocks,
    .blocks_cg_update_residual = cuda_blocks_cg_update_residual,
    .blocks_apply = cuda_blocks_apply,
};

static const smoother_kernels smoother_table = {
    .relax = cuda_relax,
    .widen_slices = cuda_widen_slices,
    .relax_from_product = cuda_relax_from_product,
};

static const krylov_kernels krylov_table = {
    .project = cuda_project,
    .combine = cuda_combine,
};

static const band_kernels band_table = {.walk_rows = cuda_walk_rows, .solve = cuda_band_solve};

static const lsqr_kernels lsqr_table = {.pass_columns = cuda_pass_columns};

static const pagerank_kernels pagerank_table = {.pass_nodes = cuda_pass_nodes};

static const geostat_kernels geostat_table = {
    .covariance = cuda_covariance, .pass_sites = cuda_pass_sites, .lanes = 8192};

const backend cuda_backend = {
    .device = "cuda",
    .separate_memory = true,
    .fails_late = true,
    .has_tensor_cores = true,
    .queued_iterations = 8,
    .needs_large_parts = true,
    .low_rank_is_slow = true,
    .run_part_values = 1 << 25,
    .memory = &cuda_memory,
    .replay = &cuda_replay,
    .vector = &cuda_vector,
    .csr = &cuda_csr,
    .fused = &cuda_fused,
    .tiles = &cuda_tiles,
    .arrays = &arrays_table,
    .dense = &dense_table,
    .sliced = &sliced_table,
    .tiled = &tiled_table,
    .block = &block_table,
    .rows = &rows_table,
    .graph = &graph_table,
    .weights = &weights_table,
    .jacobi = &jacobi_table,
    .smoother = &smoother_table,
    .multigrid = &multigrid_table,
    .ilu = &ilu_table,
    .krylov = &krylov_table,
    .band = &band_table,
    .lsqr = &lsqr_table,
    .pagerank = &pagerank_table,
    .geostat = &geostat_table,
};
