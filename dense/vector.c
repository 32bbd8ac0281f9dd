/* Operations on plain vectors, by the back end's kernels and the communicator's sums. */
#include "dense/vector.h"

#include <float.h>
#include <inttypes.h>

#include "accessor/value_stats.h"
#include "core/memory.h"

void vector_zero(mopla_context *ctx, int64_t n, double *x)
{
    ctx->backend->memory->zero(ctx, x, (size_t)n * sizeof *x);
}

void vector_copy(mopla_context *ctx, int64_t n, const double *from, double *to)
{
    ctx->backend->memory->copy(ctx, from, to, (size_t)n * sizeof *to);
}

void vector_axpby(mopla_context *ctx, int64_t n, double alpha, const double *x, double beta, double *y)
{
    const mopla_view view = view_of_doubles(x);
    ctx->backend->vector->axpby(ctx, n, alpha, &view, beta, y);
}

static mopla_status fetch_sum(mopla_context *ctx, double *result)
{
    ctx->communicator->sum(ctx, ctx->scalars, 1);
    return context_fetch(ctx, ctx->scalars, result, sizeof *result);
}

mopla_status vector_dot(mopla_context *ctx, int64_t n, const double *x, const double *y, double *result)
{
    const mopla_view view = view_of_doubles(x);
    ctx->backend->vector->dot(ctx, n, &view, y, ctx->scalars);
    return fetch_sum(ctx, result);
}

void vector_randomise(mopla_context *ctx, distribution s, uint64_t stream, double *x)
{
    ctx->backend->vector->randomise(ctx, s.own, stream, s.first, NULL, x);
    if (s.shared > 0)
        ctx->backend->vector->randomise(ctx, s.shared, stream, s.total - s.shared, NULL, x + s.own);
}

mopla_status vector_entry(mopla_context *ctx, distribution s, const double *x, int64_t i, double *result)
{
    const int64_t place = distribution_place(s, i);
    if (place >= 0 && place < distribution_counted(ctx, s))
        vector_copy(ctx, 1, x + place, ctx->scalars);
    else
        vector_zero(ctx, 1, ctx->scalars);
    return fetch_sum(ctx, result);
}

mopla_status vector_norm(mopla_context *ctx, int64_t n, const double *x, double *result)
{
    /* One of three scales always leaves the squares that matter in range (after Blue 1978). */
    double scale = 1, squares;
    ctx->backend->vector->sum_squares(ctx, n, scale, x, ctx->scalars);
    PASS(fetch_sum(ctx, &squares));
    if (squares < 0x1p-900 || squares > DBL_MAX) {
        scale = squares < 1 ? 0x1p600 : 0x1p-600;
        ctx->backend->vector->sum_squares(ctx, n, scale, x, ctx->scalars);
        PASS(fetch_sum(ctx, &squares));
    }
    *result = sqrt(squares) / scale;
    return MOPLA_OK;
}

mopla_status vector_check_finite(mopla_context *ctx, const char *name, distribution layout, const double *x)
{
    value_stats s;
    PASS(stats_on_device(ctx, distribution_length(layout), x, &s));
    if (!stats_is_finite(&s))
        return INVALID(ctx, "entry %" PRId64 " of %s is NaN or infinite",
                       distribution_entry(layout, s.first_nonfinite) + 1, name);
    return MOPLA_OK;
}

static mopla_status check_arguments(mopla_context *ctx, int64_t n, const void *from, const void *to)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (n < 0 || (n > 0 && (!from || !to)))
        return INVALID(ctx, "a vector's length is negative, or a pointer is NULL");
    return MOPLA_OK;
}

mopla_status mopla_vector_create(mopla_context *ctx, int64_t n, double **vector)
{
    if (!vector)
        return check_arguments(ctx, 1, NULL, NULL);
    *vector = NULL;
    PASS(check_arguments(ctx, n, vector, vector));
    PASS(DEVICE_NEW(ctx, n, vector));
    vector_zero(context_retain(ctx), n, *vector);
    const mopla_status status = ctx->backend->memory->wait(ctx);
    if (status != MOPLA_OK) {
        mopla_vector_destroy(ctx, *vector);
        *vector = NULL;
    }
    return status;
}

void mopla_vector_destroy(mopla_context *ctx, double *vector)
{
    if (!vector || !context_is_usable(ctx))
        return;
    device_release(ctx, vector);
    mopla_context_destroy(ctx);
}

mopla_status mopla_vector_upload(mopla_context *ctx, int64_t n, const double *host, double *vector)
{
    PASS(check_arguments(ctx, n, host, vector));
    PASS(CHECK_ON_DEVICE(ctx, "the vector", n, vector));
    return ctx->backend->memory->upload(ctx, host, vector, (size_t)n * sizeof *host);
}

mopla_status mopla_vector_download(mopla_context *ctx, int64_t n, const double *vector, double *host)
{
    PASS(check_arguments(ctx, n, vector, host));
    PASS(CHECK_ON_DEVICE(ctx, "the vector", n, vector));
    return ctx->backend->memory->download(ctx, vector, host, (size_t)n * sizeof *host);
}
