/* Deciding whether to reorder a matrix, and packing it in tiles. */
#include "core/memory.h"
#include "sparse/matrix/matrix.h"
#include "sparse/tiled/ordering.h"
#include "sparse/tiled/pattern.h"

bool matrix_may_reorder(const sparse_matrix *A, const csr_view *rows)
{
    mopla_context *ctx = A->base.ctx;
    if (A->options.reorder != MOPLA_REORDER_AUTO || !A->base.distribution.square)
        return A->options.reorder == MOPLA_REORDER_ON;
    const int64_t entries = context_allreduce(ctx, REDUCE_SUM, rows->entries);
    return entries * (int64_t)sizeof(double) >= A->options.cache_bytes &&
           2 * context_allreduce(ctx, REDUCE_SUM,
                                 rows_look_scattered(rows, A->base.info.first_row) ? rows->entries : 0) >
               entries;
}

static mopla_status add_tiled(sparse_matrix *A, const host_csr *rows, const value_stats *values,
                              tiled *pattern)
{
    mopla_context *ctx = A->base.ctx;
    const csr_view view = rows_view(rows, 0);
    matrix_values value_format;
    matrix_part *part;
    PASS(tiled_lay_out(ctx, rows, A->storage.same_pattern, pattern));
    PASS(matrix_count_rows(A, rows->rows, rows_entries(rows), values, &value_format));
    PASS(matrix_add_part(A, LAYOUT_TILED, &part));
    PASS(tiled_pack(ctx, &value_format, pattern, &view, &part->values));
    return tiled_move_to_device(ctx, pattern, &part->tiles);
}

mopla_status matrix_add_reordered(sparse_matrix *A, const host_csr *rows, const value_stats *values)
{
    mopla_context *ctx = A->base.ctx;
    mopla_status status;
    tiled pattern;
    find_nodes(ctx, rows, A->storage.same_pattern);
    TRY(context_agree(ctx, grow_tiles(ctx, rows, A->storage.same_pattern,
                                      A->options.reorder == MOPLA_REORDER_ON, &pattern)));
    const bool pays = !context_allreduce(ctx, REDUCE_MAX, !pattern.tiles);
    TRY(context_agree(ctx, pays ? add_tiled(A, rows, values, &pattern) : matrix_add_rows(A, rows, values)));
done:
    tiled_release(ctx, host_release, &pattern);
    return status;
}
