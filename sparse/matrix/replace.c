/* New values for a packed matrix's pattern, from host or GPU memory. */
#include <inttypes.h>

#include "core/memory.h"
#include "sparse/csr/resident.h"
#include "sparse/matrix/off_diagonal.h"
#include "sparse/sliced/mirror.h"
#include "sparse/tiled/pattern.h"

static void swap_values(sparse_matrix *A, matrix_part *other)
{
    for (int64_t i = 0; i < A->all_parts; i++) {
        const matrix_part held = A->parts[i];
        A->parts[i] = other[i];
        other[i] = held;
    }
}

/* Exchange each part's values with `other`'s, or on failure change nothing. */
static mopla_status adopt_values(sparse_matrix *A, matrix_part *other)
{
    uint32_t *old_shift = A->shift;
    A->shift = NULL;
    swap_values(A, other);
    const mopla_status status = synchronize_all(A->base.ctx, matrix_keep_row_sums(A));
    if (status != MOPLA_OK) {
        device_release(A->base.ctx, A->shift);
        swap_values(A, other);
        A->shift = old_shift;
        return status;
    }
    device_release(A->base.ctx, old_shift);
    A->base.revision++;
    matrix_describe_storage(A);
    return MOPLA_OK;
}

/* Pack rows that are on the host into a pattern that is on a GPU. */
static mopla_status pack_with_fetched_pattern(mopla_context *ctx, const matrix_values *value_format,
                                              const sliced *pattern, const csr_view *rows,
                                              matrix_values *values)
{
    mopla_status status;
    const memory_kernels *memory = ctx->backend->memory;
    sliced host = *pattern;
    host.indices = NULL;
    TRY(HOST_NEW(ctx, host.slice_count, &host.slices));
    TRY(HOST_NEW(ctx, host.index_bytes, &host.indices));
    TRY(memory->download(ctx, pattern->slices, host.slices, (size_t)host.slice_count * sizeof(slice)));
    TRY(memory->download(ctx, pattern->indices, host.indices, (size_t)host.index_bytes));
    TRY(values_pack(ctx, value_format, &host, rows, ON_HOST, values));
done:
    host_release(ctx, host.slices);
    host_release(ctx, host.indices);
    return status;
}

static mopla_status check_size(const sparse_matrix *A, int64_t rows, int64_t cols)
{
    const mopla_operator_info *info = &A->base.info;
    if (rows != info->rows || cols != info->total_cols)
        return INVALID(A->base.ctx,
                       "the new values are %" PRId64 " x %" PRId64 ", but the matrix is %" PRId64
                       " x %" PRId64,
                       rows, cols, info->rows, info->total_cols);
    return MOPLA_OK;
}

/* Pack the new values into new parts. rows[0] has the local entries, and rows[1] any off-diagonal block's.
 * The new parts share A's patterns, unless they lose their mirrors. */
static mopla_status pack_parts(const sparse_matrix *A, const csr_view *rows, const value_stats *values,
                               memory_place place, matrix_part **packed)
{
    mopla_context *ctx = A->base.ctx;
    matrix_values value_format;
    PASS(values_choose_format(ctx, &A->options, values, A->base.info.entries, &value_format));
    PASS(HOST_NEW(ctx, A->all_parts, packed));
    for (int64_t i = 0; i < A->all_parts; i++) {
        (*packed)[i] = A->parts[i];
        (*packed)[i].values = (matrix_values){0};
    }
    for (int64_t i = 0; i < A->all_parts; i++) {
        matrix_part *part = *packed + i;
        const csr_view *own = rows + (i == A->part_count);
        PASS(part->layout == LAYOUT_TILED
                 ? tiled_repack(ctx, &value_format, &part->tiles, own, place, &part->values)
             : ctx->backend->joins_passes
                 ? mirror_pack(ctx, &value_format, &part->pattern, own, &part->values)
             : place == ON_HOST
                 ? pack_with_fetched_pattern(ctx, &value_format, &part->pattern, own, &part->values)
                 : values_pack(ctx, &value_format, &part->pattern, own, place, &part->values));
    }
    return MOPLA_OK;
}

static mopla_status replace(sparse_matrix *A, const csr_view *rows, const value_stats *values,
                            memory_place place)
{
    mopla_context *ctx = A->base.ctx;
    mopla_status status;
    matrix_part *spare = NULL;
    TRY(context_agree(ctx, pack_parts(A, rows, values, place, &spare)));
    TRY(adopt_values(A, spare));
done:
    for (int64_t i = 0; spare && i < A->all_parts; i++) {
        values_release(ctx, &spare[i].values);
        if (spare[i].layout == LAYOUT_SLICED && spare[i].pattern.slices != A->parts[i].pattern.slices)
            host_release(ctx, spare[i].pattern.slices);
    }
    host_release(ctx, spare);
    return status;
}

/* Replace the values without leaving the GPU. Sets *try_on_host if the rows are unsorted or were refused:
 * only the host can convert them, or name the entry at fault. */
static mopla_status replace_on_gpu(sparse_matrix *A, const mopla_csr *csr, bool *try_on_host)
{
    resident_csr arrays;
    mopla_status status = resident_inspect(A->base.ctx, csr, &arrays);
    if (status == MOPLA_OK)
        status = check_size(A, arrays.view.rows, arrays.view.cols);
    const bool is_unsorted = status == MOPLA_OK && !arrays.sorted;
    if (status == MOPLA_OK && !is_unsorted)
        status = replace(A, &arrays.view, &arrays.values, ON_THIS_GPU);
    *try_on_host = is_unsorted || status == MOPLA_INVALID_INPUT;
    host_release(A->base.ctx, arrays.same_pattern);
    return status;
}

static mopla_status replace_on_host(sparse_matrix *A, const mopla_csr *csr)
{
    host_csr rows;
    value_stats values;
    mopla_status status = rows_import(A->base.ctx, csr, 0, &rows, &values);
    if (status == MOPLA_OK && (status = check_size(A, rows.rows, rows.cols)) == MOPLA_OK) {
        const csr_view view = rows_view(&rows, 0);
        status = replace(A, &view, &values, ON_HOST);
    }
    rows_release(A->base.ctx, &rows);
    return status;
}

static mopla_status split_values(sparse_matrix *A, const mopla_csr *csr, host_csr rows[2],
                                 value_stats *values)
{
    mopla_context *ctx = A->base.ctx;
    mopla_status status;
    remote_entries remote = {0};
    const splitting s = matrix_splitting(A, &remote);
    checked_csr given;
    value_stats of_off_diagonal = stats_empty();
    TRY(csr_check(ctx, csr, s.first_row, &given));
    TRY(check_size(A, given.csr.rows, given.csr.cols));
    TRY(rows_split(ctx, &s, &given, 0, 0, given.csr.rows, &rows[0], values));
    if (remote.list.count > 0 || A->off_diagonal)
        TRY(A->off_diagonal ? off_diagonal_assemble(A, &remote.list, &rows[1], &of_off_diagonal)
                            : refuse_stray_entry(ctx));
    stats_merge(values, &of_off_diagonal);
done:
    csr_release_checked(ctx, &given);
    triplets_release(ctx, &remote.list);
    return status;
}

static mopla_status replace_share(sparse_matrix *A, const mopla_csr *csr)
{
    mopla_context *ctx = A->base.ctx;
    mopla_status status;
    host_csr rows[2] = {0};
    value_stats values;
    TRY(context_agree(ctx, split_values(A, csr, rows, &values)));
    stats_allreduce(ctx, &values);
    const csr_view views[] = {rows_view(&rows[0], 0), rows_view(&rows[A->off_diagonal != NULL], 0)};
    TRY(replace(A, views, &values, ON_HOST));
done:
    rows_release(ctx, &rows[0]);
    rows_release(ctx, &rows[1]);
    return status;
}

mopla_status mopla_sparse_replace_values(mopla_operator *base, const mopla_csr *csr)
{
    if (!base)
        return MOPLA_INVALID_INPUT;
    sparse_matrix *A = as_sparse_matrix(base);
    if (!A)
        return INVALID(base->ctx, "only a packed sparse matrix has values to replace");
    if (!context_is_alone(base->ctx))
        return replace_share(A, csr);
    if (!base->ctx->backend->separate_memory)
        return replace_on_host(A, csr);
    bool try_on_host;
    const mopla_status status = replace_on_gpu(A, csr, &try_on_host);
    return try_on_host ? replace_on_host(A, csr) : status;
}
