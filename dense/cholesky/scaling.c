/* Finding the powers of two that bring a symmetric matrix's diagonal near 1. */
#include "dense/cholesky/scaling.h"

#include "core/memory.h"
#include "dense/cholesky/estimates.h"

/* The power of two that brings an entry to within a factor of two of the largest, and that near 1. */
static int exponent_for(double entry, double largest, double unit)
{
    return (int)lround((log2(largest) - log2(entry)) / 2) - ilogb(unit) / 2;
}

static mopla_status choose_scales(const tiling *t, const double *diagonal, double largest,
                                  diagonal_scaling *s)
{
    const int64_t n = t->n;
    PASS(HOST_NEW(t->ctx, n, &s->weights));
    PASS(HOST_NEW(t->ctx, 2 * n, &s->scales));
    double least = INFINITY, most = 0, squares = 0;
    int64_t exponents = 0;
    for (int64_t i = 0; i < n; i++) {
        const int exponent = exponent_for(diagonal[i], largest, s->unit);
        const double scaled = ldexp(diagonal[i], 2 * exponent);
        s->scales[i] = ldexp(1, exponent);
        s->scales[n + i] = ldexp(1, -exponent);
        s->weights[i] = ldexp(1, exponent_for(largest, largest, s->unit) - exponent);
        squares += pow(scaled * s->weights[i] * s->weights[i], 2);
        exponents += exponent;
        least = fmin(least, scaled);
        most = fmax(most, scaled);
    }
    s->diagonal_norm = sqrt(squares);
    s->unit = 1;
    s->spread = most / least;
    s->log_determinant = -log(4) * (double)exponents;
    return MOVE_TO_DEVICE(t->ctx, 2 * n, &s->scales);
}

/* A diagonal that is not positive is left as it is, for a pivot to name. */
mopla_status diagonal_scaling_find(const tiling *t, mopla_operator *A, diagonal_scaling *s)
{
    mopla_status status;
    double *diagonal = NULL, least = INFINITY, largest = 0;
    *s = (diagonal_scaling){.unit = 1, .spread = 1};
    TRY(context_agree(t->ctx, HOST_NEW(t->ctx, t->n, &diagonal)));
    TRY(estimate_diagonal(t, A, diagonal, &s->unit));
    for (int64_t i = 0; i < t->n; i++) {
        least = fmin(least, diagonal[i]);
        largest = fmax(largest, diagonal[i]);
    }
    if (least > 0 && largest / least > 2)
        status = context_agree(t->ctx, choose_scales(t, diagonal, largest, s));
    else if (least > 0)
        s->spread = largest / least;
done:
    host_release(t->ctx, diagonal);
    return status;
}

void diagonal_scaling_release(mopla_context *ctx, diagonal_scaling *s)
{
    device_release(ctx, s->scales);
    host_release(ctx, s->weights);
}
