/* Packing a whole CSR matrix in one call: where it lies on a GPU, on the host, or a share on each process. */
#include "core/memory.h"
#include "sparse/csr/resident.h"
#include "sparse/matrix/matrix.h"

/* Pack a CSR that is on the GPU where it lies. *A stays NULL if the host must convert it, or name its fault.
 */
static mopla_status pack_resident(mopla_context *ctx, const mopla_csr *csr,
                                  const mopla_sparse_options *options, sparse_matrix **A)
{
    resident_csr arrays;
    mopla_sparse_options asked = MOPLA_SPARSE_OPTIONS_INIT;
    PASS(sized_read(ctx, "mopla_sparse_options", options, &asked));
    if (asked.reorder == MOPLA_REORDER_ON)
        return MOPLA_OK;
    mopla_status status = resident_inspect(ctx, csr, &arrays);
    host_release(ctx, arrays.same_pattern);
    if (status != MOPLA_OK || !arrays.sorted)
        return status == MOPLA_INVALID_INPUT ? MOPLA_OK : status;
    PASS(matrix_begin(ctx, &sparse_kind, arrays.view.rows, arrays.view.cols, options, A));
    return matrix_add_resident(*A, &arrays.view, &arrays.values);
}

static mopla_status pack_whole(mopla_context *ctx, const mopla_csr *csr, const mopla_sparse_options *options,
                               sparse_matrix **A)
{
    mopla_status status;
    host_csr rows;
    value_stats values;
    TRY(rows_import(ctx, csr, 0, &rows, &values));
    TRY(matrix_begin(ctx, &sparse_kind, rows.rows, rows.cols, options, A));
    const csr_view view = rows_view(&rows, 0);
    TRY((matrix_may_reorder(*A, &view) ? matrix_add_reordered : matrix_add_rows)(*A, &rows, &values));
done:
    rows_release(ctx, &rows);
    return status;
}

/* Pack this process's rows a part at a time, since splitting copies them. */
static mopla_status pack_in_parts(sparse_matrix *A, const checked_csr *given)
{
    mopla_context *ctx = A->base.ctx;
    const splitting s = matrix_splitting(A, NULL);
    mopla_status status = MOPLA_OK;
    for (int64_t begin = 0, end = 0; status == MOPLA_OK && (end < given->csr.rows || A->part_count == 0);
         begin = end) {
        host_csr rows;
        value_stats values;
        while (end < given->csr.rows && given->start[end] - given->start[begin] < PART_ENTRIES)
            end = min64(end + PANEL_ROWS, given->csr.rows);
        A->expected_entries = given->start[given->csr.rows];
        status = rows_split(ctx, &s, given, 0, begin, end, &rows, &values);
        status = status == MOPLA_OK ? matrix_add_rows(A, &rows, &values) : status;
        rows_release(ctx, &rows);
    }
    return status;
}

/* Each process reorders its own rows. Collective. */
static mopla_status pack_share(sparse_matrix *A, const mopla_csr *csr)
{
    mopla_context *ctx = A->base.ctx;
    const splitting s = matrix_splitting(A, NULL);
    mopla_status status;
    checked_csr given;
    host_csr rows = {0};
    value_stats values;
    TRY(context_agree(ctx, csr_check(ctx, csr, s.first_row, &given)));
    const mopla_csr *c = &given.csr;
    const csr_view view = {0,         c->rows,  c->cols,           given.start[c->rows], c->row_start,
                           c->column, c->value, c->row_start_bits, c->column_bits,       c->base};
    if (matrix_may_reorder(A, &view)) {
        TRY(context_agree(ctx, rows_split(ctx, &s, &given, 0, 0, c->rows, &rows, &values)));
        TRY(matrix_add_reordered(A, &rows, &values));
    } else {
        TRY(context_agree(ctx, pack_in_parts(A, &given)));
    }
done:
    rows_release(ctx, &rows);
    csr_release_checked(ctx, &given);
    return status;
}

mopla_status mopla_sparse_create(mopla_context *ctx, const mopla_csr *csr,
                                 const mopla_sparse_options *options, mopla_operator **created)
{
    PASS(BEGIN_TOGETHER(ctx, "matrix", created));
    mopla_status status;
    sparse_matrix *A = NULL;
    mopla_csr share;
    if (context_is_alone(ctx)) {
        if (ctx->backend->separate_memory)
            TRY(pack_resident(ctx, csr, options, &A));
        if (!A)
            TRY(pack_whole(ctx, csr, options, &A));
    } else {
        TRY(context_agree(ctx, csr_read_description(ctx, csr, &share)));
        TRY(matrix_begin(ctx, &sparse_kind, share.rows, share.cols, options, &A));
        TRY(pack_share(A, &share));
    }
    TRY(matrix_end(A));
    *created = operator_retain(&A->base);
done:
    mopla_operator_destroy((mopla_operator *)A);
    return status;
}
