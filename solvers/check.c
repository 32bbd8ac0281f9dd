/* The checked stopping test: the true residual, the best iterate, and stagnation. */
#include "accessor/view.h"
#include "dense/vector.h"
#include "solvers/solver.h"

/* Near its floor the true residual is noise, and one check in several may still pass. */
enum { MAX_STALLS = 6 };

mopla_status solve_check(solve *s, bool keep, double *residual)
{
    mopla_context *ctx = s->solver->ctx;
    const int64_t n = s->solver->n;
    double *iterate = s->correction;
    vector_axpby(ctx, n, 1, s->x, s->unit, iterate);
    PASS(operator_apply(s->solver->A, WIDTH_EXACT, iterate, residual, NULL));
    vector_axpby(ctx, n, 1, s->b, -1, residual);
    PASS(vector_norm(ctx, n, residual, &s->checked));
    s->report.checks++;

    /* An empty column of A would hide an iterate that is not finite. */
    double iterate_norm;
    PASS(vector_norm(ctx, n, iterate, &iterate_norm));
    if (isnan(iterate_norm) || (isinf(iterate_norm) && vector_check_finite(ctx, "x", n, iterate) != MOPLA_OK))
        s->checked = NAN;

    if (s->checked < s->report.residual_norm || (keep && isfinite(s->checked))) {
        s->report.residual_norm = s->checked;
        vector_copy(ctx, n, iterate, s->x);
    }
    return MOPLA_OK;
}

void solve_rescale(solve *s, bool anew, const double *residual, double *r)
{
    mopla_context *ctx = s->solver->ctx;
    const int64_t n = s->solver->n;
    if (anew)
        s->unit = unit_near(s->checked);
    vector_axpby(ctx, n, -1, s->x, 1, s->correction);
    if (s->checked != s->report.residual_norm) /* or else x is the iterate, and this is zero */
        vector_axpby(ctx, n, 1 / s->unit, s->correction, 0, s->correction);
    vector_axpby(ctx, n, 1 / s->unit, residual, 0, r);
}

bool solve_is_gaining(solve *s, double expected, double gap)
{
    if (s->checked <= s->milestone / 2) {
        s->milestone = s->checked;
        s->stalls = 0;
    } else if (expected <= s->milestone / 2 || gap > expected) {
        s->stalls++;
    }
    return s->stalls < MAX_STALLS;
}

bool solve_announce(solve *s, double residual, bool checked)
{
    const mopla_solver_options *options = &s->solver->options;
    if (!options->monitor || s->cancelled)
        return !s->cancelled;
    const mopla_progress progress = {sizeof progress,
                                     s->report.iterations,
                                     s->b_norm > 0 ? residual / s->b_norm : 0,
                                     checked,
                                     operator_format(s->solver->A, s->width),
                                     0};
    s->cancelled = options->monitor(options->monitor_user, &progress) != 0;
    return !s->cancelled;
}

void solve_widen(solve *s)
{
    s->width = WIDTH_EXACT;
    s->stalls = 0;
    s->report.widened_at = s->report.iterations;
    s->report.matrix_formats |= format_set_of(operator_format(s->solver->A, WIDTH_EXACT));
}
