/* The back-end table on a CPU, for one instruction set. */
#include "cpu/kernels.h"

#define QUOTE(name) #name
#define NAME_OF(isa) QUOTE(isa)

static const arrays_kernels arrays_table = {
    .value_stats = ISA_NAME(cpu_value_stats),
    .pack = ISA_NAME(cpu_pack),
    .unpack = ISA_NAME(cpu_unpack),
};

static const dense_kernels dense_table = {.gemv = ISA_NAME(cpu_gemv)};

static const sliced_kernels sliced_table = {
    .multiply = ISA_NAME(cpu_multiply),
    .multiply_columns = ISA_NAME(cpu_multiply_columns),
    .extract_blocks = ISA_NAME(cpu_extract_blocks),
    .lay_out = ISA_NAME(cpu_lay_out),
    .pack = ISA_NAME(cpu_csr_pack),
};

static const tiled_kernels tiled_table = {
    .multiply = ISA_NAME(cpu_tiled_multiply),
    .multiply_columns = ISA_NAME(cpu_tiled_multiply_columns),
    .extract_blocks = ISA_NAME(cpu_tiled_extract_blocks),
    .pack = ISA_NAME(cpu_tiled_pack),
};

static const block_kernels block_table = {.multiply = ISA_NAME(cpu_block_multiply)};

static const multigrid_kernels multigrid_table = {.scale_nodes = ISA_NAME(cpu_scale_nodes)};

static const ilu_kernels ilu_table = {.substitute = ISA_NAME(cpu_substitute)};

static const rows_kernels rows_table = {.pass_rows = ISA_NAME(cpu_pass_rows)};

static const graph_kernels graph_table = {.pull = ISA_NAME(cpu_pull)};

static const weights_kernels weights_table = {.pass_weights = ISA_NAME(cpu_pass_weights)};

static const jacobi_kernels jacobi_table = {
    .invert_blocks = ISA_NAME(cpu_invert_blocks),
    .pack_blocks = ISA_NAME(cpu_pack_blocks),
    .blocks_cg_update_residual = ISA_NAME(cpu_blocks_cg_update_residual),
    .blocks_apply = ISA_NAME(cpu_blocks_apply),
};

static const smoother_kernels smoother_table = {
    .relax = ISA_NAME(cpu_relax),
    .widen_slices = ISA_NAME(cpu_widen_slices),
    .relax_from_product = ISA_NAME(cpu_relax_from_product),
};

static const krylov_kernels krylov_table = {
    .project = ISA_NAME(cpu_project),
    .combine = ISA_NAME(cpu_combine),
};

static const band_kernels band_table = {.walk_rows = ISA_NAME(cpu_walk_rows),
                                        .solve = ISA_NAME(cpu_band_solve)};

static const lsqr_kernels lsqr_table = {.pass_columns = ISA_NAME(cpu_pass_columns),
                                        .multiply_normal = ISA_NAME(cpu_multiply_normal)};

static const pagerank_kernels pagerank_table = {.pass_nodes = ISA_NAME(cpu_pass_nodes),
                                                .pass_group = ISA_NAME(cpu_pass_group)};

static const geostat_kernels geostat_table = {
    .covariance = ISA_NAME(cpu_covariance), .pass_sites = ISA_NAME(cpu_pass_sites), .lanes = LANES};

const backend ISA_NAME(cpu_backend) = {
    .device = "cpu",
    .instruction_set = NAME_OF(ISA),
    .joins_passes = true,
    .queued_iterations = 1,
    .run_part_values = 1 << 21,
    .memory = &cpu_memory,
    .vector = &ISA_NAME(cpu_vector),
    .csr = &ISA_NAME(cpu_csr),
    .fused = &ISA_NAME(cpu_fused),
    .tiles = &ISA_NAME(cpu_tiles),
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
