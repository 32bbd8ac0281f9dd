/* The checked stopping test: the true residual, the best iterate, and stagnation. */
#include <float.h>
#include <inttypes.h>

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
    if (isnan(iterate_norm) ||
        (isinf(iterate_norm) &&
         context_agree(ctx, vector_check_finite(ctx, "x", s->solver->A->spread.rows, iterate)) != MOPLA_OK))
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

void ballot_announce(mopla_context *ctx, stop_ballot *b, mopla_monitor monitor, void *user,
                     const mopla_progress *progress)
{
    if (b->carried)
        return;
    if (monitor)
        b->wish |= monitor(user, progress) != 0;
    b->carried =
        progress->checked || context_is_alone(ctx) ? context_tally(ctx, TALLY_MOST, b->wish) : b->heard;
}

bool solve_announce(solve *s, double residual, bool checked)
{
    const mopla_solver_options *options = &s->solver->options;
    const mopla_progress progress = {sizeof progress,
                                     s->report.iterations,
                                     s->b_norm > 0 ? residual / s->b_norm : 0,
                                     checked,
                                     s->format,
                                     0};
    ballot_announce(s->solver->ctx, &s->cancellation, options->monitor, options->monitor_user, &progress);
    return !s->cancellation.carried;
}

mopla_stop solve_count(solve *s, double residual)
{
    s->report.iterations++;
    return !solve_announce(s, residual, false)                         ? MOPLA_STOP_CANCELLED
           : s->report.iterations >= s->solver->options.max_iterations ? MOPLA_STOP_LIMIT
                                                                       : STILL_RUNNING;
}

mopla_stop solve_overflowed(const solve *s)
{
    context_set_message(s->solver->ctx,
                        "%s broke down at iteration %" PRId64
                        ": the matrix or the preconditioner gave a value that is not finite, or too large",
                        mopla_method_name(s->solver->method), s->report.iterations + 1);
    return MOPLA_STOP_BREAKDOWN;
}

mopla_status solve_conclude(solve *s, mopla_stop pending, double *residual)
{
    PASS(solve_check(s, false, residual));
    const bool wanted = solve_announce(s, s->checked, true);
    s->report.stop = s->checked <= s->tolerance ? MOPLA_STOP_CONVERGED
                     : !isfinite(s->checked)    ? solve_overflowed(s)
                     : wanted                   ? pending
                                                : MOPLA_STOP_CANCELLED;
    return MOPLA_OK;
}

double solve_target(const solve *s)
{
    return fmax(s->tolerance, s->checked * (s->stalls > 0 ? 0.1 : 256 * DBL_EPSILON));
}

int64_t solve_batch_length(const solve *s, double first_residual, double residual, double target)
{
    const int64_t done = s->report.iterations;
    const double gained = log(first_residual / residual), left = log(residual / target);
    const double needed = gained > 0 ? (double)done * left / gained / 2 : (double)done;
    const double wanted = fmax(1, fmin(needed, s->solver->ctx->backend->queued_iterations));
    return min64((int64_t)wanted, s->solver->options.max_iterations - done);
}

bool patience_runs_out(patience *p, const solve *s, double residual)
{
    const int64_t k = s->report.iterations;
    if (residual < p->least)
        *p = (patience){residual, k};
    return k - p->least_at > max64(PATIENCE, k / 2);
}

void solve_widen(solve *s)
{
    s->width = WIDTH_EXACT;
    s->format = operator_format(s->solver->A, WIDTH_EXACT);
    s->stalls = 0;
    s->report.widened_at = s->report.iterations;
    s->report.matrix_formats |= format_set_of(s->format);
}
