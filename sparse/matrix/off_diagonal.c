#include "sparse/matrix/off_diagonal.h"

#include <inttypes.h>

#include "core/memory.h"
#include "dense/vector.h"
#include "sparse/sliced/kernels.h"

static mopla_status list_rows(mopla_context *ctx, const triplets *remote, off_diagonal *b)
{
    for (int64_t e = 0; e < remote->count; e++)
        b->rows += e == 0 || remote->row[e] != remote->row[e - 1];
    PASS(HOST_NEW(ctx, b->rows, &b->listed));
    for (int64_t e = 0, k = 0; e < remote->count; e++)
        if (e == 0 || remote->row[e] != remote->row[e - 1])
            b->listed[k++] = remote->row[e];
    PASS(DEVICE_NEW(ctx, b->rows, &b->places));
    return ctx->backend->memory->upload(ctx, b->listed, b->places, (size_t)b->rows * sizeof *b->places);
}

mopla_status off_diagonal_assemble(const sparse_matrix *A, triplets *remote, host_csr *rows,
                                   value_stats *values)
{
    mopla_context *ctx = A->base.ctx;
    const off_diagonal *b = A->off_diagonal;
    for (int64_t e = 0, k = 0; e < remote->count; e++) {
        while (k < b->rows && b->listed[k] < remote->row[e])
            k++;
        if (k == b->rows || b->listed[k] != remote->row[e])
            return INVALID(ctx, "row %" PRId64 ", column %" PRId64 " is not in the matrix's pattern",
                           A->base.info.first_row + remote->row[e] + 1,
                           A->ghosts.entries[remote->column[e]] + 1);
        remote->row[e] = (int32_t)k;
        remote->column[e] = b->order[remote->column[e]];
    }
    PASS(rows_assemble(ctx, b->rows, A->ghosts.count, remote, 0, rows));
    return rows_check_sums(ctx, rows, values);
}

static mopla_status pack(sparse_matrix *A)
{
    mopla_context *ctx = A->base.ctx;
    off_diagonal *b = A->off_diagonal;
    mopla_status status;
    host_csr rows = {0};
    value_stats values;
    TRY(list_rows(ctx, &A->remote.list, b));
    TRY(off_diagonal_assemble(A, &A->remote.list, &rows, &values));
    TRY(matrix_add_off_diagonal(A, &rows, &values));
    b->stored = (stored_rows){A->parts + A->part_count, 1, .cols = rows.cols};
    TRY(DEVICE_NEW(ctx, rows.cols, &b->ghosts));
    TRY(DEVICE_NEW(ctx, rows.rows, &b->sums));
done:
    rows_release(ctx, &rows);
    return status;
}

static mopla_status begin(sparse_matrix *A)
{
    PASS(HOST_NEW(A->base.ctx, 1, &A->off_diagonal));
    *A->off_diagonal = (off_diagonal){0};
    return HOST_NEW(A->base.ctx, A->ghosts.count, &A->off_diagonal->order);
}

static void find_unsent(off_diagonal *b, int64_t n)
{
    const int64_t middle = n / 2 / LANES * LANES;
    b->unsent_end = n;
    for (int64_t k = 0; k < b->halo.requests.received; k++) {
        const int64_t place = b->halo.places[k] / LANES * LANES;
        if (place < middle)
            b->unsent_begin = max64(b->unsent_begin, place + LANES);
        else
            b->unsent_end = min64(b->unsent_end, place);
    }
}

mopla_status off_diagonal_create(sparse_matrix *A)
{
    mopla_context *ctx = A->base.ctx;
    if (context_allreduce(ctx, REDUCE_MAX, A->remote.list.count) == 0)
        return MOPLA_OK;
    PASS(context_agree(ctx, begin(A)));
    PASS(halo_create(ctx, A->base.distribution.cols, &A->ghosts, NULL, NULL, A->off_diagonal->order,
                     &A->off_diagonal->halo));
    if (ctx->backend->joins_passes)
        find_unsent(A->off_diagonal, A->base.distribution.cols.own);
    const mopla_status status = context_agree(ctx, pack(A));
    triplets_release(ctx, &A->remote.list);
    return status;
}

void off_diagonal_release(sparse_matrix *A)
{
    mopla_context *ctx = A->base.ctx;
    off_diagonal *b = A->off_diagonal;
    triplets_release(ctx, &A->remote.list);
    ghosts_release(ctx, &A->ghosts);
    if (!b)
        return;
    ctx->backend->fused->forget(ctx, &b->stored);
    halo_release(ctx, &b->halo);
    void *const on_device[] = {b->places, b->ghosts, b->sums, b->spare};
    for (size_t i = 0; i < sizeof on_device / sizeof *on_device; i++)
        device_release(ctx, on_device[i]);
    host_release(ctx, b->listed);
    host_release(ctx, b->order);
    host_release(ctx, b);
}

int64_t off_diagonal_bytes(const sparse_matrix *A)
{
    const off_diagonal *b = A->off_diagonal;
    return b ? halo_bytes(&b->halo) + 16 * b->rows + 20 * A->ghosts.count + 4 * A->ghosts.slot_count : 0;
}

void off_diagonal_start(const sparse_matrix *A, const double *x)
{
    if (A->off_diagonal)
        halo_start(A->base.ctx, &A->off_diagonal->halo, MOPLA_FP64, x, A->off_diagonal->ghosts);
}

void off_diagonal_finish(const sparse_matrix *A, read_precision width, const product *p)
{
    mopla_context *ctx = A->base.ctx;
    const off_diagonal *b = A->off_diagonal;
    if (!b)
        return;
    halo_finish(ctx, &b->halo);
    ctx->backend->sliced->multiply(ctx, &b->stored.parts->pattern, part_values(b->stored.parts, width), NULL,
                                   &(product){.alpha = 1, .x = b->ghosts, .y = b->sums});
    ctx->backend->vector->scatter(ctx, b->rows, b->places, b->sums, p);
}

mopla_status off_diagonal_prepare_fused(mopla_operator *A)
{
    mopla_context *ctx = A->ctx;
    off_diagonal *b = ((sparse_matrix *)A)->off_diagonal;
    if (!b || b->spare)
        return MOPLA_OK;
    ctx->backend->fused->forget(ctx, &b->stored);
    PASS(ctx->backend->fused->schedule(ctx, &b->stored));
    return DEVICE_NEW(ctx, A->info.rows, &b->spare);
}

/* The other parts need all of u_i before they can add to Atu, so the off-diagonal block's terms go
 * first. */
void off_diagonal_fused_product(mopla_operator *base, read_precision width, const fused_product *given)
{
    mopla_context *ctx = base->ctx;
    const sparse_matrix *A = (const sparse_matrix *)base;
    const off_diagonal *b = A->off_diagonal;
    fused_product s = *given;
    s.u = b && !s.u ? b->spare : s.u;
    if (b && s.x) {
        off_diagonal_start(A, s.x);
        if (s.keep != 0 && s.from)
            vector_axpby(ctx, base->info.rows, s.keep, s.from, 0, s.u);
        else
            ctx->backend->vector->fill(ctx, base->info.rows, s.keep, s.u);
        off_diagonal_finish(A, width, &(product){.alpha = s.alpha, .y = s.u});
        s.keep = 1;
        s.from = s.u;
    }
    ctx->backend->fused->run(ctx, &A->storage.rows, width, &s);
    if (!b || !s.Atu)
        return;
    const mopla_view roots = view_of_doubles(s.roots);
    for (int k = 0; k < 2 && s.roots; k++, s.u = b->spare)
        ctx->backend->vector->diagonal_apply(ctx, base->info.rows, &roots, s.u, b->spare);
    ctx->backend->vector->gather(ctx, b->rows, b->places, MOPLA_FP64, s.u, b->sums);
    vector_zero(ctx, b->stored.cols, b->ghosts);
    ctx->backend->fused->run(
        ctx, &b->stored, width,
        &(fused_product){.keep = 1, .from = b->sums, .Atu = b->ghosts, .squared = s.squared});
    halo_add_to_owners(ctx, &b->halo, b->ghosts, s.Atu);
}
