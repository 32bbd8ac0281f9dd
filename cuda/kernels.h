/* The entries of the back-end table, which core/backend.h describes. */
#ifndef MOPLA_CUDA_KERNELS_H
#define MOPLA_CUDA_KERNELS_H

#include "cuda/gpu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Declare `function` with the type of an entry. */
#define ENTRY(part, entry, function) __typeof__(*((part##_kernels *)NULL)->entry) function

extern const memory_kernels cuda_memory;

/* array.cu */
ENTRY(vector, survey, cuda_survey);
ENTRY(vector, pack, cuda_pack);
ENTRY(vector, unpack, cuda_unpack);
ENTRY(vector, axpby, cuda_axpby);
ENTRY(vector, dot, cuda_dot);

/* vector.cu */
ENTRY(vector, sum_squares, cuda_sum_squares);
ENTRY(vector, fill, cuda_fill);
ENTRY(vector, invert, cuda_invert);
ENTRY(vector, randomise, cuda_randomise);
ENTRY(vector, gather, cuda_gather);
ENTRY(vector, scatter, cuda_scatter);
ENTRY(vector, advance, cuda_advance);
ENTRY(vector, diagonal_descend, cuda_diagonal_descend);
ENTRY(vector, diagonal_apply, cuda_diagonal_apply);

/* multiply.cu, block_setup.cu, block_apply.cu */
ENTRY(sparse, multiply, cuda_multiply);
ENTRY(sparse, extract_blocks, cuda_extract_blocks);
ENTRY(sparse, invert_blocks, cuda_invert_blocks);
ENTRY(sparse, pack_blocks, cuda_pack_blocks);
ENTRY(sparse, blocks_descend, cuda_blocks_descend);
ENTRY(sparse, blocks_apply, cuda_blocks_apply);

/* relax.cu */
ENTRY(sparse, relax, cuda_relax);
ENTRY(sparse, widen_slices, cuda_widen_slices);
ENTRY(sparse, relax_image, cuda_relax_image);

/* rows.cu */
ENTRY(sparse, pass_rows, cuda_pass_rows);
ENTRY(vector, pass_weights, cuda_pass_weights);

/* csr.cu, cusparse.c */
ENTRY(csr, inspect, cuda_csr_inspect);
ENTRY(csr, prepare, cuda_csr_prepare);
ENTRY(csr, forget, cuda_csr_forget);
ENTRY(csr, multiply, cuda_csr_multiply);
ENTRY(csr, extract_blocks, cuda_csr_extract_blocks);
ENTRY(csr, pack, cuda_csr_pack);

void cuda_stop_cusparse(gpu *g);

/* The product where cuSPARSE cannot serve. */
void cuda_csr_multiply_by_rows(mopla_context *ctx, const struct csr_view *A, const product *p);

/* sweep.cu */
ENTRY(sweep, run, cuda_sweep);
ENTRY(sweep, pass_columns, cuda_pass_columns);

/* tile.cu */
ENTRY(tile, convert, cuda_convert_tile);
ENTRY(tile, add, cuda_add_tile);
ENTRY(tile, set_upper, cuda_set_upper);
ENTRY(tile, measure, cuda_measure_tile);
ENTRY(tile, covariance, cuda_covariance);

/* tile_rows.cu */
ENTRY(tile, bound_rows, cuda_bound_rows);
ENTRY(tile, bound_columns, cuda_bound_columns);
ENTRY(tile, scale, cuda_scale_tile);
ENTRY(tile, move_rows, cuda_move_rows);
ENTRY(tile, randomise, cuda_randomise_tile);

/* tile_sizes.cu */
ENTRY(tile, take_sizes, cuda_take_sizes);
ENTRY(tile, sift, cuda_sift);

/* dense.c */
extern const tile_kernels cuda_tiles;
void cuda_stop_dense(mopla_context *ctx);

/* gemv.cu, basis.cu */
ENTRY(dense, gemv, cuda_gemv);
ENTRY(dense, project, cuda_project);
ENTRY(dense, combine, cuda_combine);

/* graph.cu */
ENTRY(graph, pull, cuda_pull);
ENTRY(graph, pass_nodes, cuda_pass_nodes);

#ifdef __cplusplus
}
#endif

#endif
