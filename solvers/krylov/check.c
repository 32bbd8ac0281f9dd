/* The checked stopping test: the true residual, the best iterate, and stagnation. */
#include <float.h>
#include <inttypes.h>

#include "accessor/view.h"
#include "dense/vector.h"
#include "solvers/krylov/solver.h"

/* Near its floor the true residual is noise, and one check in several may still pass. */
enum { MAX_STALLS = 6 };

/* Over the norm of b. More rounding than this means that x has grown along a null vector. */
static const double highest_floor = 1e-3;

mopla_status solve_take_weights(solve *s, bool by_size_only)
{
    equation_weights *W = &s->solver->weights;
    s->weights = W->weights;
    s->by_size_only = by_size_only;
    s->M = s->M ? s->M : W->scaling;
    s->best = INFINITY;
    s->stalls = 0;
    /* An atol has the units of the equations as given. Beside a huge b it would ask the others for too much.
     */
    const double rtol = s->solver->options.rtol, usual = (mopla_solver_options)MOPLA_SOLVER_OPTIONS_INIT.rtol;
    const double relative = s->tolerance > rtol * s->b_norm ? fmax(s->tolerance / s->b_norm, usual) : rtol;
    PASS(weights_begin(W, s->b, s->b_norm, s->tolerance, relative));
    W->rule.per_terms *= !by_size_only;
    return MOPLA_OK;
}

/* In compensated arithmetic wherever rounding could decide the test. */
static mopla_status measure_as_given(const solve *s, const double *iterate, double size, double *residual,
                                     double *norm)
{
    mopla_solver *solver = s->solver;
    PASS(operator_apply(solver->A, READ_EXACT, iterate, residual, NULL));
    vector_axpby(solver->ctx, solver->n, 1, s->b, -1, residual);
    PASS(vector_norm(solver->ctx, solver->n, residual, norm));
    const double rounding = 4 * DBL_EPSILON * solver->weights.rows.terms_norm * size;
    if (!(fabs(*norm - s->tolerance) < rounding))
        return MOPLA_OK;
    rows_find_residual(solver->A, s->b, iterate, residual, NULL);
    return vector_norm(solver->ctx, solver->n, residual, norm);
}

static mopla_status measure(solve *s, const double *iterate, double *residual, weighed_norms *norms)
{
    mopla_solver *solver = s->solver;
    double size, least;
    PASS(vector_range(solver->ctx, solver->n, iterate, &size, &least));
    s->reweighed = false;
    *norms = (weighed_norms){NAN, NAN};
    if (isnan(size)) /* which an empty column of A would hide */
        return MOPLA_OK;
    if (!s->weights) {
        PASS(measure_as_given(s, iterate, size, residual, &norms->plain));
        norms->weighted = norms->plain;
        s->reweighed = norms->plain <= s->tolerance && s->b_norm > 0 && weights_are_needed(&solver->weights);
        if (!s->reweighed)
            return MOPLA_OK;
        PASS(solve_take_weights(s, false));
    }
    /* CG, MINRES and relaxation do not iterate in the weighted norm, and in theirs a huge row's noise can be
     * huge. */
    const bool clean = method_is_lanczos(solver->method) || solver->method == MOPLA_METHOD_RELAX;
    PASS(weights_measure(&solver->weights, s->b, iterate, size, clean, residual, norms));
    if (!s->by_size_only || !(norms->weighted <= WEIGHT_SLACK * s->tolerance))
        return MOPLA_OK;
    s->reweighed = true;
    PASS(solve_take_weights(s, false));
    return weights_measure(&solver->weights, s->b, iterate, size, clean, residual, norms);
}

mopla_status solve_check(solve *s, bool keep, double *residual)
{
    mopla_context *ctx = s->solver->ctx;
    double *iterate = s->correction;
    weighed_norms norms;
    vector_axpby(ctx, s->solver->n, 1, s->x, s->unit, iterate);
    s->at_check = true;
    PASS(measure(s, iterate, residual, &norms));
    s->report.checks++;
    s->checked_before = s->checked;
    s->checked = norms.weighted;
    s->last_halved = s->reweighed ? s->checked : s->last_halved;
    if (s->checked < s->best || (keep && isfinite(s->checked))) {
        s->best = s->checked;
        s->report.residual_norm = norms.plain;
        vector_copy(ctx, s->solver->n, iterate, s->x);
    }
    return MOPLA_OK;
}

mopla_status solve_lift(solve *s, double *residual)
{
    mopla_solver *solver = s->solver;
    if (!solver_lifts(solver) || !method_is_lanczos(solver->method))
        return MOPLA_OK;
    vector_axpby(solver->ctx, solver->n, -1, s->x, 1, s->correction);
    lifting_correct(solver->A, &solver->lifting, residual, solver->vectors[1], s->correction);
    s->unit = 1;
    return solve_check(s, false, residual);
}

mopla_status solve_is_at_floor(const solve *s, bool *is_at_floor)
{
    const mopla_solver *solver = s->solver;
    double *terms = solver->vectors[1], norm;
    *is_at_floor = false;
    if (!has_entries(solver->A))
        return MOPLA_OK;
    rows_find_residual(solver->A, s->b, s->x, solver->vectors[2], terms);
    solve_weigh(s, terms);
    PASS(vector_norm(solver->ctx, solver->n, terms, &norm));
    *is_at_floor = s->best <= fmax(fmin(4 * DBL_EPSILON * norm, highest_floor * s->b_norm), s->tolerance);
    return MOPLA_OK;
}

bool solve_is_acceptable(const solve *s)
{
    return s->report.residual_norm <= s->tolerance && s->best <= WEIGHT_SLACK * s->tolerance;
}

mopla_stop solve_verdict(const solve *s)
{
    if (s->checked <= s->tolerance) /* the weights leave out rounding that the test as given cannot pass */
        return solve_is_acceptable(s) ? MOPLA_STOP_CONVERGED : MOPLA_STOP_STAGNATED;
    return s->reweighed && solve_is_acceptable(s) ? MOPLA_STOP_CONVERGED : STILL_RUNNING;
}

void solve_rescale(solve *s, bool anew, const double *residual, double *r)
{
    mopla_context *ctx = s->solver->ctx;
    const int64_t n = s->solver->n;
    if (anew)
        s->unit = unit_near(s->checked);
    vector_axpby(ctx, n, -1, s->x, 1, s->correction);
    if (s->checked != s->best) /* or else x is the iterate, and this is zero */
        vector_axpby(ctx, n, 1 / s->unit, s->correction, 0, s->correction);
    vector_axpby(ctx, n, 1 / s->unit, residual, 0, r);
    s->at_check = false;
    s->pending_alpha = 0;
}

mopla_status solve_precondition(const solve *s, const double *r, double *work, double *z,
                                const double **direction)
{
    *direction = s->M || s->weights ? z : r;
    if (s->weights)
        vector_divide(s->solver->ctx, s->solver->n, r, s->weights, s->M ? work : z);
    return s->M ? operator_apply(s->M, READ_EXACT, s->weights ? work : r, z, NULL) : MOPLA_OK;
}

bool solve_is_gaining(solve *s, double expected, double gap)
{
    if (s->checked <= s->last_halved / 2) {
        s->last_halved = s->checked;
        s->stalls = 0;
    } else if (expected <= s->last_halved / 2 || gap > expected ||
               (expected < 0.999 * s->checked_before && s->checked >= 0.999 * s->checked_before)) {
        s->stalls++; /* the last: a small gain that was promised is lost in rounding x */
    }
    return s->stalls < MAX_STALLS;
}

bool solve_call_monitor(solve *s, double residual, bool checked)
{
    const mopla_solver_options *options = &s->solver->options;
    const mopla_progress progress = {sizeof progress,
                                     s->report.iterations,
                                     s->b_norm > 0 ? residual / s->b_norm : 0,
                                     checked,
                                     s->format,
                                     0,
                                     s->column};
    s->leader->running = s;
    call_monitor(s->solver->ctx, s->cancellation, options->monitor, options->monitor_user, &progress);
    return !s->cancellation->acknowledged;
}

mopla_stop solve_count(solve *s, double residual)
{
    s->report.iterations++;
    return !solve_call_monitor(s, residual, false)                     ? MOPLA_STOP_CANCELLED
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
    const bool wanted = solve_call_monitor(s, s->checked, true);
    s->report.stop = solve_verdict(s) != STILL_RUNNING ? solve_verdict(s)
                     : !isfinite(s->checked)           ? solve_overflowed(s)
                     : wanted                          ? pending
                                                       : MOPLA_STOP_CANCELLED;
    return MOPLA_OK;
}

double solve_target(const solve *s)
{
    return fmax(s->tolerance, s->checked * (s->stalls > 0 ? 0.1 : 256 * DBL_EPSILON));
}

int64_t solve_batch_length(const solve *s, double first_residual, double residual, double target)
{
    if (operator_preconditioner_traits(s->M).is_costly) /* a wait costs far less than a needless iteration */
        return 1;
    const int64_t done = s->report.iterations;
    const double gained = log(first_residual / residual), left = log(residual / target);
    const double needed = gained > 0 ? (double)done * left / gained / 2 : (double)done;
    const double wanted = fmax(1, fmin(needed, s->solver->ctx->backend->queued_iterations));
    return min64((int64_t)wanted, s->solver->options.max_iterations - done);
}

bool has_stagnated(stagnation *p, const solve *s, double residual)
{
    const int64_t k = s->report.iterations;
    if (residual < p->least)
        *p = (stagnation){residual, k};
    return k - p->least_at > max64(GRACE_ITERATIONS, k / 2);
}

void solve_widen(solve *s)
{
    s->width = READ_EXACT;
    s->format = operator_format(s->solver->A, READ_EXACT);
    s->stalls = 0;
    s->report.widened_at = s->report.iterations;
    s->report.matrix_formats |= format_set_of(s->format);
}
