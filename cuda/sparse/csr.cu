/* The kernels on a caller's own CSR arrays, a thread to a row. */
#include "cuda/reduce.cuh"
#include "sparse/csr/csr_view.h"
#include "sparse/sliced/entries.h"

static __global__ void mopla_inspect_kernel(csr_view A, uint8_t *traits)
{
    FOR_GRID (row, A.rows, 1)
        traits[row] = csr_row_traits(&A, row);
}

void cuda_csr_inspect(mopla_context *ctx, const csr_view *A, uint8_t *traits)
{
    launch(ctx, mopla_inspect_kernel, blocks_for(ctx, A->rows), BLOCK, *A, traits);
}

static __global__ void mopla_multiply_kernel(csr_view A, product p)
{
    FOR_GRID (row, A.rows, 1)
        csr_multiply_row(&A, row, &p);
}

void cuda_csr_multiply_by_rows(mopla_context *ctx, const csr_view *A, const product *p)
{
    launch(ctx, mopla_multiply_kernel, blocks_for(ctx, A->rows), BLOCK, *A, *p);
}

static __global__ void mopla_extract_kernel(csr_view A, dense_blocks blocks)
{
    FOR_GRID (row, A.rows, 1)
        csr_extract_row(&A, row, &blocks);
}

void cuda_csr_extract_blocks(mopla_context *ctx, const csr_view *A, const dense_blocks *blocks)
{
    launch(ctx, mopla_extract_kernel, blocks_for(ctx, A->rows), BLOCK, *A, *blocks);
}

static __global__ void mopla_pack_kernel(csr_view A, sliced pattern, mopla_view values,
                                         grid_reduction<double> total)
{
    const int lane = (int)threadIdx.x % LANES;
    double strays = 0;
    FOR_GRID (i, pattern.slice_count, LANES) {
        const slice *s = pattern.slices + i;
        for (int member = 0; member < s->group && lane < s->lanes; member++) {
            const slice_row r = slice_row_at(&pattern, s, lane, member);
            strays += !csr_pack_row(values.format, values.planes, &A, &r, &values);
        }
    }
    reduce_grid(strays, total);
}

void cuda_csr_pack(mopla_context *ctx, const csr_view *A, const sliced *pattern, const mopla_view *values,
                   double *strays)
{
    const int blocks = blocks_for(ctx, pattern->slice_count * LANES);
    cuda_memory.zero(ctx, values->data, (size_t)view_bytes(values));
    launch(ctx, mopla_pack_kernel, blocks, BLOCK, *A, *pattern, *values, reduce_into<double>(ctx, strays));
}
