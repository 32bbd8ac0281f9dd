/* The condition number of H = R A C in the infinity norm, from a few solves (Hager 1984). ||H^-1|| is its
 * largest row sum: one solve finds a large row, the transposed solve that row's signs, and the next solve its
 * sum.
 *
 * Narrow factors belong to a nearby matrix, which is regular even if H is not. So their last solve is checked
 * against H itself, where a singular matrix leaves a residual that nothing removes. FP64 factors are
 * as far from H if their pivots grew, so their solutions are checked too. */
#include "core/memory.h"
#include "core/random.h"
#include "dense/vector.h"
#include "solvers/refine/refinement.h"

enum { MOST_ROUNDS = 5 };

/* The 2-norm to which the check must bring the residual of a right-hand side with entries near 1. With a
 * singular matrix that has a part of about 1, or more, outside the range. */
static const double checked_residual = 0x1p-9;

/* An estimate of this size or more is believed if H shows at least this much. */
static const double large_condition = 0x1p26;

typedef struct estimator {
    refinement *c;
    double *v, *z; /* in back-end memory: a right-hand side, and its solution */
    double *host;  /* the last solution */
} estimator;

/* Of the last solution. Infinite if it has a NaN. */
static double largest_entry(const estimator *s, int64_t *place)
{
    *place = 0;
    for (int64_t i = 0; i < s->c->t.n; i++) {
        if (!isfinite(s->host[i]))
            return INFINITY;
        *place = fabs(s->host[i]) > fabs(s->host[*place]) ? i : *place;
    }
    return fabs(s->host[*place]);
}

static mopla_status solve(const estimator *s, bool transposed)
{
    mopla_context *ctx = s->c->ctx;
    const int64_t n = s->c->t.n;
    const tile z = tile_of_doubles(s->z, n, 1, n);
    PASS(context_agree_on_gpu(ctx,
                              ctx->backend->memory->upload(ctx, s->host, s->v, (size_t)n * sizeof *s->v)));
    vector_copy(ctx, n, s->v, s->z);
    PASS(factors_kind_of(s->c->F)->solve_scaled(s->c->F, transposed, &z));
    return context_fetch(ctx, s->z, s->host, (size_t)n * sizeof *s->z);
}

/* ||z|| / ||H z|| bounds ||H^-1|| however wrong z is. It cannot reach 2^52, as H z is rounded, so where it is
 * large the solution's own size stands. This spoils v and the host's copy of z. */
static mopla_status check_size(const estimator *s, double *size)
{
    const refinement *c = s->c;
    int64_t unused;
    if (isinf(*size))
        return MOPLA_OK;
    PASS(refine_scaled_multiply(c, s->z, s->v));
    PASS(context_fetch(c->ctx, s->v, s->host, (size_t)c->t.n * sizeof *s->v));
    const double product_size = largest_entry(s, &unused), bound = *size / product_size;
    if (isfinite(product_size) && c->e->scaled_norm * bound < large_condition)
        *size = fmin(*size, bound);
    return MOPLA_OK;
}

/* A lower bound on the norm of the factors' inverse. The signs vary a little in size, so that no vector of
 * small integers is at right angles to them. */
static mopla_status estimate_inverse(const estimator *s, double *norm)
{
    const int64_t n = s->c->t.n;
    for (int64_t i = 0; i < n; i++)
        s->host[i] = random_probe(5, i, 1);
    *norm = 0;
    for (int64_t round = 1, row = -1, next;; round++) {
        PASS(solve(s, false));
        const double before = *norm;
        double size = largest_entry(s, &next);
        if (!s->c->F->info.rounded)
            PASS(check_size(s, &size));
        *norm = fmax(before, size);
        if (next == row || !(*norm > 1.1 * before) || isinf(*norm) || round == MOST_ROUNDS)
            return MOPLA_OK;
        row = next;
        for (int64_t i = 0; i < n; i++)
            s->host[i] = i == row;
        PASS(solve(s, true));
        for (int64_t i = 0; i < n; i++)
            s->host[i] = copysign(1 - random_uniform(6, i) / 8, s->host[i]);
    }
}

/* Take the last solve on with H itself. *norm becomes what that shows, or 0 if it fails. */
static mopla_status check_inverse(const estimator *s, double *norm)
{
    refinement *c = s->c;
    mopla_report report = MOPLA_REPORT_INIT;
    int64_t unused;
    if (isfinite(*norm))
        PASS(refine_scaled_gmres(c, checked_residual / sqrt((double)c->t.n), GMRES_RESTART, s->v, s->z,
                                 &report));
    PASS(context_fetch(c->ctx, s->z, s->host, (size_t)c->t.n * sizeof *s->z));
    *norm = isfinite(*norm) && report.residual_norm <= checked_residual ? largest_entry(s, &unused) : 0;
    return MOPLA_OK;
}

mopla_status refine_estimate_condition(refinement *c)
{
    mopla_status status;
    estimator s = {.c = c};
    double norm;
    TRY(context_agree(c->ctx, DEVICE_NEW(c->ctx, c->t.n, &s.v)));
    TRY(context_agree(c->ctx, DEVICE_NEW(c->ctx, c->t.n, &s.z)));
    TRY(context_agree(c->ctx, HOST_NEW(c->ctx, c->t.n, &s.host)));
    TRY(estimate_inverse(&s, &norm));
    if (c->F->info.rounded)
        TRY(check_inverse(&s, &norm));
    if (norm == 0 && c->F->info.rounded) {
        if (!c->options.fall_back)
            goto done;
        TRY(refine_fall_back(c, MOPLA_FALLBACK_STALLED));
        TRY(estimate_inverse(&s, &norm));
    }
    c->e->condition = fmax(1, c->e->scaled_norm * norm);
done:
    device_release(c->ctx, s.v);
    device_release(c->ctx, s.z);
    host_release(c->ctx, s.host);
    return status;
}
