/* The pass over a matrix's exact rows, a thread to a row or a lane, and the passes over their weights. */
#include "cuda/reduce.cuh"
#include "solvers/weight_pass.h"
#include "sparse/matrix/row_pass.h"

static __global__ void rows_kernel(matrix_part part, row_pass pass)
{
    FOR_GRID (item, row_pass_items(&part), 1)
        row_pass_item(part.values.exact.format, part.values.exact.planes, &part, &pass, item);
}

void cuda_pass_rows(mopla_context *ctx, const matrix_part *part, const row_pass *pass)
{
    launch(ctx, rows_kernel, blocks_for(ctx, row_pass_items(part)), BLOCK, *part, *pass);
}

static __global__ void weights_kernel(int64_t n, weight_pass pass, double *partials)
{
    double sum = 0;
    FOR_GRID (i, n, 1)
        sum += weight_step(pass.stage, &pass, i);
    if (partials)
        leave_partial(sum, partials);
}

void cuda_pass_weights(mopla_context *ctx, int64_t n, const weight_pass *pass, double *sum)
{
    const int blocks = reducing_blocks_for(ctx, n);
    launch(ctx, weights_kernel, blocks, BLOCK, n, *pass, sum ? partials_of<double>(ctx) : nullptr);
    if (sum)
        merge_partials(ctx, blocks, sum);
}
