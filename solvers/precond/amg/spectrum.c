/* A bound on a level's largest eigenvalue, from a few steps of Lanczos's method. Its first two vectors also
 * show how far the level is from symmetric: v1 . A v2 over v2 . A v1 is about trace(N N) / trace(N' N), for
 * the part N off the diagonal. */
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/precond/amg/hierarchy.h"

enum { STEPS = 6, STREAM = 24 };

/* Lanczos's estimate is from below, and a smoother of degree 2 still damps eigenvalues up to 1.25 times the
 * bound. */
static const double margin = 1.1, strong_margin = 1.6;

/* The estimate counts a skew part as if it were symmetric, which makes it too large by about this times the
 * skewness. */
static const double skew_excess = 0.9;

/* An eigenvalue below minus this is not rounding, and a smoother would amplify it. */
static const double most_negative = 0.05;

/* By bisection on the signs of the pivots of shift I - T. */
static double largest_eigenvalue(int n, const double *diagonal, const double *below)
{
    double low = 0, high = 0;
    for (int k = 0; k < n; k++)
        high += fabs(diagonal[k]) + 2 * below[k];
    for (int halving = 0; halving < 40; halving++) {
        const double shift = (low + high) / 2;
        double pivot = 1;
        for (int k = 0; k < n && pivot > 0; k++)
            pivot = shift - diagonal[k] - below[k] * below[k] / pivot;
        *(pivot > 0 ? &high : &low) = shift;
    }
    return high;
}

mopla_status level_find_radius(hierarchy *h, int l)
{
    mopla_context *ctx = h->A->ctx;
    level *lv = &h->levels[l];
    const int64_t n = lv->own;
    mopla_status status;
    double *room = NULL, diagonal[STEPS], below[STEPS] = {0}, norm;
    int steps = 0;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, 3 * lv->length, &room)));
    double *before = room, *v = room + lv->length, *w = v + lv->length;
    vector_randomise(ctx, distribution_of_shares(ctx, n), STREAM, w);
    TRY(vector_norm(ctx, n, w, &norm));
    for (; steps < STEPS && norm > 1e-6; steps++) {
        double *const oldest = before;
        before = v;
        v = oldest;
        below[steps] = steps > 0 ? norm : 0;
        vector_axpby(ctx, n, 1 / norm, w, 0, v);
        level_multiply(h, l, v, w);
        TRY(vector_dot(ctx, n, v, w, &diagonal[steps]));
        if (steps == 1 && !h->is_symmetric) {
            double above;
            TRY(vector_dot(ctx, n, before, w, &above));
            lv->skewness = fmax(0, fmin(1, (1 - above / norm) / 2));
        }
        vector_axpby(ctx, n, -diagonal[steps], v, 1, w);
        if (steps > 0)
            vector_axpby(ctx, n, -norm, before, 1, w);
        TRY(vector_norm(ctx, n, w, &norm));
    }
    lv->radius = fmax(1, largest_eigenvalue(steps, diagonal, below)) *
                 (h->is_strong ? strong_margin : margin) * (1 - skew_excess * lv->skewness);
    for (int k = 0; k < steps; k++)
        diagonal[k] = -diagonal[k];
    lv->is_indefinite =
        h->is_symmetric && l > 0 && largest_eigenvalue(steps, diagonal, below) > most_negative;
done:
    device_release(ctx, room);
    return status;
}
