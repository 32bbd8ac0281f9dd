/* The run matrix: a packed matrix whose parts are mostly runs. Parts are cut by the matrix alone, so the
 * result does not depend on the caller's blocks; but each block of CSR is a part of its own. */
#include <inttypes.h>

#include "core/memory.h"
#include "sparse/matrix/matrix.h"
#include "sparse/runs/shape.h"

struct mopla_run_builder {
    mopla_context *ctx;
    sparse_matrix *A; /* NULL once it was handed over, or lost */
    row_shape shape;
    staged_rows staged;
    int64_t part_rows;
};

static mopla_status multiply(mopla_operator *A, read_precision width, const product *p)
{
    return operator_fused_product(A, width, &(fused_product){p->alpha, p->x, p->beta, p->y, .u = p->y});
}

static const operator_kind run_kind = {
    .apply = multiply, .scales = true, .storage = matrix_storage, .streams = true, .release = matrix_release};

static mopla_status check_memory(const mopla_run_builder *builder)
{
    const sparse_matrix *A = builder->A;
    const int value_bytes = A->options.storage == MOPLA_AUTO ? 2 : mopla_codec_bytes(A->options.storage);
    const double least = (double)A->base.info.rows * builder->shape.width * value_bytes;
    return builder->ctx->backend->separate_memory
               ? MOPLA_OK
               : host_check_capacity(builder->ctx, "the run matrix", least);
}

static mopla_status prepare(mopla_run_builder *builder, int64_t section_count, const mopla_section *sections)
{
    mopla_context *ctx = builder->ctx;
    const int64_t rows = builder->A->base.info.rows;
    PASS(shape_create(ctx, builder->A->base.distribution.cols, section_count, sections, &builder->shape));
    PASS(check_memory(builder));
    const int width = builder->shape.width;
    const int64_t most = ctx->backend->run_part_values / max64(width, 1);
    builder->part_rows = divide_up(min64(rows, most), LANES) * LANES;
    builder->A->expected_entries = rows * width;
    PASS(HOST_NEW(ctx, builder->part_rows * builder->shape.index_count, &builder->staged.indices));
    return HOST_NEW(ctx, builder->part_rows * width, &builder->staged.values);
}

mopla_status mopla_run_builder_create(mopla_context *ctx, int64_t rows, int64_t cols, int64_t section_count,
                                      const mopla_section *sections, const mopla_sparse_options *options,
                                      mopla_run_builder **created)
{
    PASS(BEGIN_TOGETHER(ctx, "builder", created));
    mopla_status status;
    mopla_run_builder *builder;
    if (HOST_NEW(ctx, 1, &builder) == MOPLA_OK)
        *builder = (mopla_run_builder){.ctx = context_retain(ctx)};
    TRY(context_agree(ctx, builder ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    TRY(matrix_begin(ctx, &run_kind, rows, cols, options, &builder->A));
    TRY(context_agree(ctx, prepare(builder, section_count, sections)));
    *created = builder;
    builder = NULL;
done:
    mopla_run_builder_destroy(builder);
    return status;
}

static void drop_matrix(mopla_run_builder *builder)
{
    mopla_operator_destroy((mopla_operator *)builder->A);
    shape_release(builder->ctx, &builder->shape);
    host_release(builder->ctx, builder->staged.indices);
    host_release(builder->ctx, builder->staged.values);
    *builder = (mopla_run_builder){.ctx = builder->ctx};
}

void mopla_run_builder_destroy(mopla_run_builder *builder)
{
    if (!builder)
        return;
    mopla_context *ctx = builder->ctx;
    drop_matrix(builder);
    host_release(ctx, builder);
    mopla_context_destroy(ctx);
}

static mopla_status pack_staged(mopla_run_builder *builder)
{
    mopla_context *ctx = builder->ctx;
    sparse_matrix *A = builder->A;
    staged_rows *staged = &builder->staged;
    if (staged->count == 0 && A->rows_packed < A->base.info.rows)
        return MOPLA_OK;
    matrix_part *part;
    matrix_values value_format;
    PASS(matrix_add_part(A, LAYOUT_RUNS, &part));
    PASS(shape_pack_indices(ctx, &builder->shape, A->rows_packed, staged, &part->runs));
    const value_stats values = stats_on_host(ctx, part_value_count(part), staged->values);
    PASS(matrix_count_rows(A, staged->count, staged->count * builder->shape.width, &values, &value_format));
    staged->count = 0;
    return values_pack_array(ctx, &value_format, part_value_count(part), staged->values, &part->values);
}

static mopla_status check_open(const mopla_run_builder *builder)
{
    return builder ? matrix_check_open(builder->ctx, builder->A) : MOPLA_INVALID_INPUT;
}

static int64_t rows_given(const mopla_run_builder *builder)
{
    return builder->A->rows_packed + builder->staged.count;
}

mopla_status mopla_run_builder_append(mopla_run_builder *builder, int64_t rows, const int64_t *indices,
                                      const double *values)
{
    PASS(check_open(builder));
    mopla_context *ctx = builder->ctx;
    const row_shape *shape = &builder->shape;
    const memory_kernels *memory = ctx->backend->memory;
    PASS(matrix_check_block(builder->A, rows_given(builder), rows, shape->cols.total));
    if (rows > 0 && (!indices || !values || memory->locate(ctx, indices) != ON_HOST ||
                     memory->locate(ctx, values) != ON_HOST))
        return INVALID(ctx, "a block of rows needs its indices and its values, in host memory");
    PASS(shape_check_rows(ctx, shape, builder->A->base.info.first_row + rows_given(builder),
                          &(given_rows){rows, indices, values}));
    for (int64_t done = 0, count; done < rows; done += count) {
        count = min64(rows - done, builder->part_rows - builder->staged.count);
        shape_stage_rows(
            ctx, shape,
            &(given_rows){count, indices + done * shape->index_count, values + done * shape->width},
            &builder->staged);
        const mopla_status status =
            builder->staged.count == builder->part_rows ? pack_staged(builder) : MOPLA_OK;
        if (status != MOPLA_OK) {
            drop_matrix(builder);
            return status;
        }
    }
    return MOPLA_OK;
}

mopla_status mopla_run_builder_append_csr(mopla_run_builder *builder, const mopla_csr *csr)
{
    PASS(check_open(builder));
    mopla_context *ctx = builder->ctx;
    mopla_status status;
    host_csr block;
    value_stats values;
    TRY(matrix_import_block(builder->A, rows_given(builder), csr, &block, &values));
    if ((status = pack_staged(builder)) != MOPLA_OK ||
        (status = matrix_add_rows(builder->A, &block, &values)) != MOPLA_OK)
        drop_matrix(builder);
done:
    rows_release(ctx, &block);
    return status;
}

mopla_status mopla_run_builder_finish(mopla_run_builder *builder, mopla_operator **A)
{
    mopla_context *ctx = builder ? builder->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "matrix", A));
    PASS(context_agree(ctx, check_open(builder)));
    PASS(context_agree(ctx, matrix_check_complete(builder->A, rows_given(builder))));
    mopla_status status;
    TRY(context_agree(ctx, builder->staged.count > 0 || builder->A->part_count == 0 ? pack_staged(builder)
                                                                                    : MOPLA_OK));
    TRY(matrix_end(builder->A));
    TRY(context_agree(ctx, operator_prepare_fused(&builder->A->base)));
    *A = operator_retain(&builder->A->base);
done:
    drop_matrix(builder);
    return status;
}
