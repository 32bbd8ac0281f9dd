/* The pass over a matrix's exact rows, a thread to a row or a lane. */
#include "cuda/reduce.cuh"
#include "sparse/matrix/row_pass.h"

static __global__ void mopla_rows_kernel(matrix_part part, row_pass pass)
{
    FOR_GRID (item, row_pass_items(&part), 1)
        row_pass_item(part.values.exact.format, part.values.exact.planes, &part, &pass, item);
}

void cuda_pass_rows(mopla_context *ctx, const matrix_part *part, const row_pass *pass)
{
    launch(ctx, mopla_rows_kernel, blocks_for(ctx, row_pass_items(part)), BLOCK, *part, *pass);
}
