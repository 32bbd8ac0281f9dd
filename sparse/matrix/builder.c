/* The builder of a packed matrix. It gathers blocks of rows until they make a part, and packs that. The
 * parts' bounds depend only on the matrix, so the result does not depend on the caller's blocks. */
#include <inttypes.h>

#include "core/memory.h"
#include "sparse/matrix/matrix.h"

struct mopla_sparse_builder {
    mopla_context *ctx;
    sparse_matrix *A; /* NULL once it was handed over, or lost */
    host_csr waiting;
    int64_t row_capacity, entry_capacity;
};

mopla_status mopla_sparse_builder_create(mopla_context *ctx, int64_t rows, int64_t cols,
                                         const mopla_sparse_options *options, mopla_sparse_builder **created)
{
    PASS(BEGIN_TOGETHER(ctx, "builder", created));
    mopla_status status;
    mopla_sparse_builder *builder;
    if (HOST_NEW(ctx, 1, &builder) == MOPLA_OK)
        *builder = (mopla_sparse_builder){.ctx = context_retain(ctx)};
    TRY(context_agree(ctx, builder ? HOST_NEW(ctx, 1, &builder->waiting.start) : MOPLA_OUT_OF_MEMORY));
    TRY(matrix_begin(ctx, &sparse_kind, rows, cols, options, &builder->A));
    if (builder->A->options.reorder == MOPLA_REORDER_ON)
        TRY(INVALID(ctx,
                    "a builder cannot reorder, as it never holds the whole matrix: use mopla_sparse_create"));
    builder->waiting.cols = builder->A->base.info.cols;
    builder->waiting.start[0] = 0;
    *created = builder;
    builder = NULL;
done:
    mopla_sparse_builder_destroy(builder);
    return status;
}

static void drop_matrix(mopla_sparse_builder *builder)
{
    mopla_operator_destroy((mopla_operator *)builder->A);
    builder->A = NULL;
    rows_release(builder->ctx, &builder->waiting);
}

void mopla_sparse_builder_destroy(mopla_sparse_builder *builder)
{
    if (!builder)
        return;
    mopla_context *ctx = builder->ctx;
    drop_matrix(builder);
    host_release(ctx, builder);
    mopla_context_destroy(ctx);
}

static mopla_status pack_waiting(mopla_sparse_builder *builder)
{
    const value_stats values =
        stats_on_host(builder->ctx, rows_entries(&builder->waiting), builder->waiting.value);
    PASS(matrix_add_rows(builder->A, &builder->waiting, &values));
    builder->waiting.rows = 0;
    return MOPLA_OK;
}

static mopla_status add_row(mopla_sparse_builder *builder, const host_csr *block, int64_t row)
{
    mopla_context *ctx = builder->ctx;
    host_csr *waiting = &builder->waiting;
    if (waiting->rows % PANEL_ROWS == 0 && rows_entries(waiting) >= PART_ENTRIES)
        PASS(pack_waiting(builder));
    const int64_t length = row_length(block, row), entries = rows_entries(waiting);
    if (waiting->rows == builder->row_capacity) {
        builder->row_capacity = 2 * waiting->rows + PANEL_ROWS;
        PASS(HOST_RESIZE(ctx, waiting->rows + 1, builder->row_capacity + 1, &waiting->start));
    }
    if (entries + length > builder->entry_capacity) {
        builder->entry_capacity = (entries + length) * 3 / 2;
        PASS(HOST_RESIZE(ctx, entries, builder->entry_capacity, &waiting->column));
        PASS(HOST_RESIZE(ctx, entries, builder->entry_capacity, &waiting->value));
    }
    if (length > 0) {
        memcpy(waiting->column + entries, block->column + block->start[row],
               (size_t)length * sizeof(int32_t));
        memcpy(waiting->value + entries, block->value + block->start[row], (size_t)length * sizeof(double));
    }
    waiting->start[++waiting->rows] = entries + length;
    return MOPLA_OK;
}

mopla_status matrix_check_open(mopla_context *ctx, const sparse_matrix *A)
{
    return A ? MOPLA_OK : INVALID(ctx, "the builder has finished, or failed earlier");
}

mopla_status matrix_check_block(const sparse_matrix *A, int64_t given, int64_t rows, int64_t cols)
{
    const mopla_operator_info *info = &A->base.info;
    if (cols != info->total_cols || rows < 0 || rows > info->rows - given)
        return INVALID(A->base.ctx,
                       "a %" PRId64 " x %" PRId64 " block does not fit the %" PRId64 " x %" PRId64
                       " that is left",
                       rows, cols, info->rows - given, info->total_cols);
    return MOPLA_OK;
}

static mopla_status split_block(sparse_matrix *A, int64_t given, const mopla_csr *csr, host_csr *block,
                                value_stats *values)
{
    mopla_context *ctx = A->base.ctx;
    const splitting s = matrix_splitting(A, NULL);
    mopla_status status;
    checked_csr checked;
    *block = (host_csr){0};
    TRY(csr_check(ctx, csr, s.first_row + given, &checked));
    TRY(matrix_check_block(A, given, checked.csr.rows, checked.csr.cols));
    TRY(rows_split(ctx, &s, &checked, given, 0, checked.csr.rows, block, values));
done:
    csr_release_checked(ctx, &checked);
    return status;
}

mopla_status matrix_import_block(sparse_matrix *A, int64_t given, const mopla_csr *csr, host_csr *block,
                                 value_stats *values)
{
    if (!context_is_alone(A->base.ctx))
        return split_block(A, given, csr, block, values);
    PASS(rows_import(A->base.ctx, csr, given, block, values));
    if (csr->triangles == MOPLA_TRIANGLES_ONE && block->rows != A->base.info.rows)
        return INVALID(A->base.ctx, "a block of rows must be whole rows, not one triangle");
    return matrix_check_block(A, given, block->rows, block->cols);
}

mopla_status matrix_check_complete(const sparse_matrix *A, int64_t given)
{
    if (given < A->base.info.rows)
        return INVALID(A->base.ctx, "the builder has only %" PRId64 " of its %" PRId64 " rows", given,
                       A->base.info.rows);
    return MOPLA_OK;
}

static mopla_status check_open(const mopla_sparse_builder *builder)
{
    return builder ? matrix_check_open(builder->ctx, builder->A) : MOPLA_INVALID_INPUT;
}

static int64_t rows_given(const mopla_sparse_builder *builder)
{
    return builder->A->rows_packed + builder->waiting.rows;
}

mopla_status mopla_sparse_builder_append(mopla_sparse_builder *builder, const mopla_csr *csr)
{
    PASS(check_open(builder));
    mopla_context *ctx = builder->ctx;
    mopla_status status;
    host_csr block;
    value_stats values;
    TRY(matrix_import_block(builder->A, rows_given(builder), csr, &block, &values));
    for (int64_t row = 0; row < block.rows && status == MOPLA_OK; row++)
        status = add_row(builder, &block, row);
    if (status != MOPLA_OK)
        drop_matrix(builder);
done:
    rows_release(ctx, &block);
    return status;
}

mopla_status mopla_sparse_builder_finish(mopla_sparse_builder *builder, mopla_operator **A)
{
    mopla_context *ctx = builder ? builder->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "matrix", A));
    PASS(context_agree(ctx, check_open(builder)));
    PASS(context_agree(ctx, matrix_check_complete(builder->A, rows_given(builder))));
    mopla_status status;
    TRY(context_agree(ctx, pack_waiting(builder)));
    TRY(matrix_end(builder->A));
    *A = operator_retain(&builder->A->base);
done:
    drop_matrix(builder);
    return status;
}
