/* Products with a general dense operator, and its equilibration, a tile at a time. */
#include "dense/tile/general.h"

#include <float.h>
#include <inttypes.h>

#include "core/memory.h"
#include "dense/tile/symmetric.h"
#include "dense/tile/view.h"
#include "dense/vector.h"

mopla_status general_read(const tiling *t, mopla_operator *A, int64_t i, int64_t j, int worker, tile *T)
{
    const tile resident = operator_dense_traits(A).resident;
    if (resident.data) {
        *T = tile_part(resident, i * t->size, j * t->size, tiling_rows(t, i), tiling_rows(t, j));
        return MOPLA_OK;
    }
    *T = tiling_tile(t, i, j, tiling_scratch(t, worker, SCRATCH_OPERAND));
    return A->kind->fill(A, i * t->size, j * t->size, T);
}

typedef struct pass {
    const tiling *t;
    mopla_operator *A;
    tile X, Y;
    double *bounds;
    const double *column_scale;
} pass;

/* A lone process reads a resident matrix in tiles of its own. They need no scratch, and so can be tall enough
 * for their columns to stream. */
static mopla_status run_pass(pass p, batch_task task)
{
    enum { TALLEST = 4096 };
    tiling tall = *p.t;
    if (operator_dense_traits(p.A).resident.data && context_is_alone(tall.ctx) && tall.n > 0) {
        const int64_t bands = tall.traits.workers * divide_up(tall.n, (int64_t)TALLEST * tall.traits.workers);
        tall.size = max64(tall.size, 8 * divide_up(tall.n, 8 * bands));
        tall.count = divide_up(tall.n, tall.size);
        tall.scratch = NULL;
    }
    p.t = &tall;
    return context_agree(tall.ctx, explain_fills(p.A, tiling_batch(&tall, tall.count, task, &p)));
}

static mopla_status multiply_band(void *data, int64_t i, int worker)
{
    const pass *p = data;
    const tiling *t = p->t;
    for (int64_t j = t->grid.col; j < t->count && owns_row(t, i); j += t->grid.cols) {
        tile T;
        PASS(general_read(t, p->A, i, j, worker, &T));
        tiling_add_product(t, 1, T, false, tiling_band(t, &p->X, j), tiling_band(t, &p->Y, i));
    }
    return MOPLA_OK;
}

mopla_status general_apply_columns(mopla_operator *A, const tile *X, const tile *Y)
{
    if (Y->rows == 0 || Y->cols == 0)
        return MOPLA_OK;
    mopla_status status;
    tiling t;
    TRY(context_agree(A->ctx, tiling_create(A->ctx, A->info.rows, 0, &t)));
    TRY(tiling_distribute(&t, A));
    tall_zero(&t, Y);
    TRY(run_pass((pass){&t, A, *X, *Y, NULL, NULL}, multiply_band));
    tall_sum(&t, Y);
done:
    tiling_release(&t);
    return status;
}

static mopla_status bound_band(void *data, int64_t i, int worker)
{
    const pass *p = data;
    const tiling *t = p->t;
    for (int64_t j = t->grid.col; j < t->count && owns_row(t, i); j += t->grid.cols) {
        tile T;
        PASS(general_read(t, p->A, i, j, worker, &T));
        for (int64_t first = 0, width = tiling_cached_columns(t, T.rows); first < T.cols; first += width) {
            const tile part = tile_part(T, 0, first, T.rows, min64(width, T.cols - first));
            for (int scaled = 0; scaled < 2; scaled++) {
                double *maxima = p->bounds + 2 * t->n * scaled + i * t->size;
                t->kernels->bound_rows(t->ctx, &part, scaled ? p->column_scale + j * t->size + first : NULL,
                                       maxima, maxima + t->n);
            }
        }
    }
    return MOPLA_OK;
}

static mopla_status bound_column(void *data, int64_t j, int worker)
{
    const pass *p = data;
    const tiling *t = p->t;
    for (int64_t i = t->grid.row; i < t->count && owns_col(t, j); i += t->grid.rows) {
        tile T;
        PASS(general_read(t, p->A, i, j, worker, &T));
        t->kernels->bound_columns(t->ctx, &T, NULL, p->bounds + j * t->size);
    }
    return MOPLA_OK;
}

/* The norm that bound_rows has gathered in n maxima and then n sums, which are fetched to `host` and
 * unscaled. */
static mopla_status fetch_row_bounds(const tiling *t, double *bounds, double *host, long double *norm)
{
    mopla_context *ctx = t->ctx;
    ctx->communicator->maximum(ctx, bounds, t->n);
    ctx->communicator->sum(ctx, bounds + t->n, t->n);
    PASS(ctx->backend->memory->download(ctx, bounds, host, 2 * (size_t)t->n * sizeof *host));
    *norm = 0;
    for (int64_t i = 0; i < t->n; i++) {
        const long double sum =
            fmaxl(host[i], (long double)host[t->n + i] / ROW_SUM_SCALE); /* that may have underflowed */
        *norm = fmaxl(*norm, sum);
        host[t->n + i] = (double)fminl(sum, DBL_MAX);
    }
    return MOPLA_OK;
}

/* Turn maxima into the powers of two that bring them to [1, 2), as far as those are normal. */
static mopla_status upload_scales(const tiling *t, double *maxima, double *scales)
{
    for (int64_t i = 0; i < t->n; i++)
        maxima[i] = maxima[i] > 0 ? ldexp(1, -(int)max64(-1022, min64(ilogb(maxima[i]), 1022))) : 1;
    return t->ctx->backend->memory->upload(t->ctx, maxima, scales, (size_t)t->n * sizeof *scales);
}

mopla_status equilibrate(const tiling *t, mopla_operator *A, equilibration *e)
{
    mopla_context *ctx = t->ctx;
    const int64_t n = t->n;
    double *host = NULL;
    long double unused;
    pass p = {t, A, .bounds = NULL};
    *e = (equilibration){0};
    PASS(tiling_distribute(t, A));
    mopla_status status = DEVICE_NEW(ctx, 4 * n, &e->rows);
    status = status == MOPLA_OK ? DEVICE_NEW(ctx, 4 * n, &p.bounds) : status;
    TRY(context_agree(ctx, status == MOPLA_OK ? HOST_NEW(ctx, 2 * n, &host) : status));
    p.column_scale = e->columns = e->rows + n;
    e->inverse_columns = e->columns + n;
    e->row_weights = e->inverse_columns + n;

    vector_zero(ctx, n, p.bounds);
    TRY(run_pass(p, bound_column));
    ctx->communicator->maximum(ctx, p.bounds, n);
    TRY(ctx->backend->memory->download(ctx, p.bounds, host, (size_t)n * sizeof *host));
    for (int64_t j = 0; j < n; j++)
        if (isinf(host[j]))
            TRY(INVALID(ctx, "column %" PRId64 " of the matrix has a NaN or an infinity", j + 1));
    TRY(upload_scales(t, host, e->columns));
    vector_copy(ctx, n, e->columns, e->inverse_columns);
    ctx->backend->vector->invert(ctx, n, e->inverse_columns);

    vector_zero(ctx, 4 * n, p.bounds);
    TRY(run_pass(p, bound_band));
    TRY(fetch_row_bounds(t, p.bounds, host, &e->norm));
    TRY(upload_scales(t, host + n, e->row_weights));
    TRY(fetch_row_bounds(t, p.bounds + 2 * n, host, &unused));
    TRY(upload_scales(t, host, e->rows));
    for (int64_t i = 0; i < n; i++)
        e->scaled_norm = fmax(e->scaled_norm, host[i] * host[n + i]);
done:
    device_release(ctx, p.bounds);
    host_release(ctx, host);
    return status;
}

/* Both norms come from one product, |A| [C 1]. */
mopla_status equilibrate_symmetric(const tiling *t, mopla_operator *A, const double *scales,
                                   double common_scale, equilibration *e)
{
    mopla_context *ctx = t->ctx;
    const int64_t n = t->n;
    mopla_status status;
    double *host = NULL, *sums = NULL;
    dense_view sizes = view_sizes(A);
    *e = (equilibration){.norm = DBL_TRUE_MIN};
    TRY(context_agree(ctx, DEVICE_NEW(ctx, 3 * n, &e->rows)));
    TRY(context_agree(ctx, DEVICE_NEW(ctx, 2 * n, &sums)));
    TRY(context_agree(ctx, HOST_NEW(ctx, 2 * n, &host)));
    e->columns = e->rows;
    e->row_weights = e->rows + n;
    e->inverse_columns = e->row_weights + n;
    if (scales)
        vector_copy(ctx, n, scales, e->rows);
    else
        ctx->backend->vector->fill(ctx, n, common_scale, e->rows);
    vector_copy(ctx, n, e->columns, e->inverse_columns);
    ctx->backend->vector->invert(ctx, n, e->inverse_columns);

    ctx->backend->vector->fill(ctx, n, ROW_SUM_SCALE, e->row_weights);
    const tile X = tile_of_doubles(e->rows, n, 2, n), Y = tile_of_doubles(sums, n, 2, n),
               scaled = tile_part(Y, 0, 0, n, 1);
    TRY(sizes.base.kind->apply_columns(&sizes.base, &X, &Y));
    TRY(tall_scale(t, &scaled, e->rows, &scaled));
    TRY(context_fetch(ctx, sums, host, 2 * (size_t)n * sizeof *host));
    for (int64_t i = 0; i < n; i++) {
        const long double sum = (long double)host[n + i] / ROW_SUM_SCALE;
        if (!isfinite(host[n + i]))
            TRY(INVALID(ctx, "the matrix has a NaN or an infinity"));
        e->scaled_norm = fmax(e->scaled_norm, host[i]);
        e->norm = fmaxl(e->norm, sum);
        host[n + i] = (double)fminl(sum, DBL_MAX);
    }
    status = context_agree_on_gpu(ctx, upload_scales(t, host + n, e->row_weights));
done:
    device_release(ctx, sums);
    host_release(ctx, host);
    return status;
}

void equilibration_release(mopla_context *ctx, equilibration *e)
{
    device_release(ctx, e->rows);
    e->rows = NULL;
}
