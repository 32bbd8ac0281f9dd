/* CSR as a dense operator. On several processes its entries move to the owners of their tiles. */
#include <inttypes.h>

#include "core/distributed/comm_pattern.h"
#include "core/memory.h"
#include "dense/tile/user_matrix.h"
#include "sparse/csr/host_csr.h"

typedef struct held_entries {
    mopla_context *ctx;
    host_csr rows;
    int64_t first_row;
    int64_t tile_size; /* by which they were distributed; or 0 */
    process_grid grid;
} held_entries;

typedef struct entry {
    int32_t row, column;
    double value;
} entry;

static int owner_of(process_grid grid, int64_t tile_size, int64_t row, int64_t column)
{
    return (int)(row / tile_size % grid.rows * grid.cols + column / tile_size % grid.cols);
}

static bool holds(const held_entries *held, int64_t row, int64_t column, int rows, int cols)
{
    const int64_t size = held->tile_size;
    return context_is_alone(held->ctx) ||
           (size > 0 && row % size + rows <= size && column % size + cols <= size &&
            owner_of(held->grid, size, row, column) == context_rank(held->ctx));
}

static int fill(void *user, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                int64_t leading)
{
    const held_entries *held = user;
    const host_csr *A = &held->rows;
    if (!holds(held, first_row, first_col, rows, cols))
        return 1;
    for (int j = 0; j < cols; j++)
        memset(block + j * leading, 0, (size_t)rows * sizeof *block);
    for (int i = 0; i < rows; i++)
        for (int64_t e = row_find(A, first_row + i, first_col);
             e < A->start[first_row + i + 1] && A->column[e] < first_col + cols; e++)
            block[i + (A->column[e] - first_col) * leading] = A->value[e];
    return 0;
}

/* Count each rank's entries in next[rank] or, given a place, put them there. */
static void sort_out(const held_entries *held, int64_t tile_size, process_grid grid, int64_t *next,
                     entry *leaving)
{
    const host_csr *A = &held->rows;
    for (int64_t row = 0; row < A->rows; row++)
        for (int64_t e = A->start[row]; e < A->start[row + 1]; e++) {
            const int64_t at = next[owner_of(grid, tile_size, held->first_row + row, A->column[e])]++;
            if (leaving)
                leaving[at] = (entry){(int32_t)(held->first_row + row), A->column[e], A->value[e]};
        }
}

static mopla_status assemble(mopla_context *ctx, int64_t n, int64_t count, const entry *arrived,
                             host_csr *rows)
{
    triplets list = {0};
    mopla_status status = triplets_resize(ctx, count, true, &list);
    for (; status == MOPLA_OK && list.count < count; list.count++) {
        list.row[list.count] = arrived[list.count].row;
        list.column[list.count] = arrived[list.count].column;
        list.value[list.count] = arrived[list.count].value;
    }
    status = status == MOPLA_OK ? rows_assemble(ctx, n, n, &list, 0, rows) : status;
    triplets_release(ctx, &list);
    return status;
}

static mopla_status distribute(void *user, int64_t tile_size, process_grid grid)
{
    held_entries *held = user;
    mopla_context *ctx = held->ctx;
    if (context_is_alone(ctx) || (held->tile_size == tile_size && held->grid.rows == grid.rows))
        return MOPLA_OK;
    mopla_status status;
    comm_pattern r;
    entry *leaving = NULL, *arrived = NULL;
    int64_t *next = NULL;
    host_csr other = {0};
    TRY(comm_pattern_begin(ctx, &r));
    sort_out(held, tile_size, grid, r.out + 1, NULL);
    TRY(comm_pattern_connect(ctx, true, &r));
    TRY(context_agree(ctx, HOST_NEW(ctx, context_ranks(ctx), &next)));
    TRY(context_agree(ctx, HOST_NEW(ctx, r.sent, &leaving)));
    TRY(context_agree(ctx, HOST_NEW(ctx, r.received, &arrived)));
    sort_out(held, tile_size, grid, memcpy(next, r.out, (size_t)context_ranks(ctx) * sizeof *next), leaving);
    comm_pattern_carry(ctx, &r, false, sizeof *leaving, leaving, arrived);
    host_release(ctx, leaving);
    leaving = NULL;
    TRY(context_agree(ctx, assemble(ctx, held->rows.cols, r.received, arrived, &other)));
    const host_csr distributed = other;
    other = held->rows;
    *held = (held_entries){ctx, distributed, 0, tile_size, grid};
done:
    rows_release(ctx, &other);
    comm_pattern_release(ctx, &r);
    host_release(ctx, next);
    host_release(ctx, leaving);
    host_release(ctx, arrived);
    return status;
}

static void release(void *user)
{
    held_entries *held = user;
    if (!held)
        return;
    rows_release(held->ctx, &held->rows);
    host_release(held->ctx, held);
}

static mopla_status wrap(mopla_context *ctx, const mopla_csr *given, bool general, mopla_operator **A)
{
    static const entry_source source = {fill, distribute, release};
    mopla_csr csr;
    PASS(BEGIN_TOGETHER(ctx, "matrix", A));
    PASS(context_agree(ctx, csr_read_description(ctx, given, &csr)));
    PASS(context_agree(ctx, csr_check_whole_rows(ctx, &csr)));
    const distribution rows = distribution_of_shares(ctx, csr.rows);
    mopla_status status;
    held_entries *held;
    value_stats values;
    if (HOST_NEW(ctx, 1, &held) == MOPLA_OK)
        *held = (held_entries){ctx, .first_row = rows.first};
    TRY(context_agree(
        ctx, !held ? MOPLA_OUT_OF_MEMORY
             : rows.total != csr.cols
                 ? INVALID(ctx, "the matrix is %" PRId64 " x %" PRId64 ", and a dense one must be square",
                           rows.total, csr.cols)
                 : rows_import(ctx, &csr, rows.first, &held->rows, &values)));
    const bool sparse =
        context_allreduce(ctx, REDUCE_SUM, rows_entries(&held->rows)) < csr.cols * csr.cols / 2;
    return user_matrix_create(ctx, csr.cols, general, sparse || !context_is_alone(ctx), &source, held, A);
done:
    release(held);
    return status;
}

mopla_status mopla_dense_wrap_csr(mopla_context *ctx, const mopla_csr *csr, mopla_operator **A)
{
    return wrap(ctx, csr, true, A);
}

mopla_status mopla_symmetric_wrap_csr(mopla_context *ctx, const mopla_csr *csr, mopla_operator **A)
{
    return wrap(ctx, csr, false, A);
}
