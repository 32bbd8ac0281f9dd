/* The CUDA kernels of the back-end table. The kernels.h of each entry's own folder describes it. */
#ifndef MOPLA_CUDA_KERNELS_H
#define MOPLA_CUDA_KERNELS_H

#include "accessor/kernels.h"
#include "core/operator/fused_product.h"
#include "cuda/gpu.h"
#include "dense/kernels.h"
#include "dense/tile/kernels.h"
#include "solvers/geostat/model/kernels.h"
#include "solvers/kernels.h"
#include "solvers/krylov/kernels.h"
#include "solvers/lsqr/band/kernels.h"
#include "solvers/lsqr/kernels.h"
#include "solvers/pagerank/kernels.h"
#include "solvers/precond/amg/kernels.h"
#include "solvers/precond/block_jacobi/kernels.h"
#include "solvers/precond/ilu/kernels.h"
#include "solvers/precond/smoother/kernels.h"
#include "sparse/block/kernels.h"
#include "sparse/csr/kernels.h"
#include "sparse/graph/kernels.h"
#include "sparse/matrix/kernels.h"
#include "sparse/sliced/kernels.h"
#include "sparse/tiled/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Declare `function` with the type of an entry. */
#define ENTRY(part, entry, function) __typeof__(*((part##_kernels *)NULL)->entry) function

extern const memory_kernels cuda_memory;
extern const replay_kernels cuda_replay;
extern const backend cuda_backend;

/* Add a kernel to the recording that is being made. */
void cuda_record_kernel(gpu *g, const struct cudaKernelNodeParams *kernel);

ENTRY(arrays, value_stats, cuda_value_stats);
ENTRY(arrays, pack, cuda_pack);
ENTRY(arrays, unpack, cuda_unpack);
ENTRY(vector, axpby, cuda_axpby);
ENTRY(vector, dot, cuda_dot);

ENTRY(vector, sum_squares, cuda_sum_squares);
ENTRY(vector, fill, cuda_fill);
ENTRY(vector, invert, cuda_invert);
ENTRY(vector, randomise, cuda_randomise);
ENTRY(vector, gather, cuda_gather);
ENTRY(vector, scatter, cuda_scatter);
ENTRY(vector, cg_update_direction, cuda_cg_update_direction);
ENTRY(vector, diagonal_cg_update_residual, cuda_diagonal_cg_update_residual);
ENTRY(vector, diagonal_apply, cuda_diagonal_apply);

ENTRY(sliced, multiply, cuda_multiply);
ENTRY(sliced, extract_blocks, cuda_extract_blocks);
ENTRY(jacobi, invert_blocks, cuda_invert_blocks);
ENTRY(jacobi, pack_blocks, cuda_pack_blocks);
ENTRY(jacobi, blocks_cg_update_residual, cuda_blocks_cg_update_residual);
ENTRY(jacobi, blocks_apply, cuda_blocks_apply);

ENTRY(smoother, relax, cuda_relax);
ENTRY(smoother, widen_slices, cuda_widen_slices);
ENTRY(smoother, relax_from_product, cuda_relax_from_product);

ENTRY(sliced, multiply_columns, cuda_multiply_columns);
ENTRY(tiled, multiply, cuda_tiled_multiply);
ENTRY(tiled, multiply_columns, cuda_tiled_multiply_columns);
ENTRY(tiled, extract_blocks, cuda_tiled_extract_blocks);
ENTRY(tiled, pack, cuda_tiled_pack);
ENTRY(block, multiply, cuda_block_multiply);
ENTRY(block, multiply_list, cuda_block_multiply_list);
ENTRY(multigrid, scale_nodes, cuda_scale_nodes);
ENTRY(ilu, substitute, cuda_substitute);
ENTRY(rows, pass_rows, cuda_pass_rows);
ENTRY(weights, pass_weights, cuda_pass_weights);

ENTRY(csr, inspect, cuda_csr_inspect);
ENTRY(csr, prepare, cuda_csr_prepare);
ENTRY(csr, forget, cuda_csr_forget);
ENTRY(csr, multiply, cuda_csr_multiply);
ENTRY(csr, extract_blocks, cuda_csr_extract_blocks);
ENTRY(sliced, lay_out, cuda_lay_out);
ENTRY(sliced, pack, cuda_csr_pack);

void cuda_stop_cusparse(gpu *g);

/* The product where cuSPARSE cannot serve. */
void cuda_csr_multiply_by_rows(mopla_context *ctx, const struct csr_view *A, const product *p);

ENTRY(fused, schedule, cuda_schedule_fused);
ENTRY(fused, forget, cuda_forget_fused);
ENTRY(fused, run, cuda_fused_product);
ENTRY(band, walk_rows, cuda_walk_rows);
ENTRY(band, solve, cuda_band_solve);
ENTRY(lsqr, pass_columns, cuda_pass_columns);

ENTRY(tile, convert, cuda_convert_tile);
ENTRY(tile, add, cuda_add_tile);
ENTRY(tile, set_upper, cuda_set_upper);
ENTRY(tile, measure, cuda_measure_tile);
ENTRY(geostat, covariance, cuda_covariance);
ENTRY(geostat, pass_sites, cuda_pass_sites);

ENTRY(tile, bound_rows, cuda_bound_rows);
ENTRY(tile, bound_columns, cuda_bound_columns);
ENTRY(tile, scale, cuda_scale_tile);
ENTRY(tile, move_rows, cuda_move_rows);
ENTRY(tile, randomise, cuda_randomise_tile);

ENTRY(tile, take_sizes, cuda_take_sizes);
ENTRY(tile, find_ranges, cuda_find_ranges);
ENTRY(tile, sift, cuda_sift);

extern const tile_kernels cuda_tiles;
void cuda_stop_dense(mopla_context *ctx);

ENTRY(dense, gemv, cuda_gemv);
ENTRY(krylov, project, cuda_project);
ENTRY(krylov, combine, cuda_combine);

ENTRY(graph, pull, cuda_pull);
ENTRY(pagerank, pass_nodes, cuda_pass_nodes);

#ifdef __cplusplus
}
#endif

#endif
