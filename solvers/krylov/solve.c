/* The start and the end of a solve, and its report. */
#include <inttypes.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "dense/vector.h"
#include "solvers/krylov/solver.h"

static mopla_report blank_report(const mopla_solver *solver)
{
    const mopla_operator_info none = MOPLA_OPERATOR_INFO_INIT;
    const mopla_operator_info *A = &solver->A->info, *M = solver->given_M ? &solver->given_M->info : &none;
    return (mopla_report){.size = sizeof(mopla_report),
                          .method = solver->method,
                          .residual_norm = INFINITY,
                          .relative_residual = INFINITY,
                          .equilibrated_residual = INFINITY,
                          .widened_at = -1,
                          .matrix_formats = A->iteration_formats,
                          .preconditioner_formats = M->iteration_formats,
                          .matrix_bytes = A->bytes,
                          .preconditioner_bytes = M->bytes,
                          .rounded_matrix = A->rounded};
}

static mopla_status check_vectors(mopla_solver *solver, const double *b, const double *x)
{
    PASS(check_system(solver->ctx, solver->A->distribution.rows, b, solver->A->distribution.cols, x));
    return vector_check_finite(solver->ctx, "the starting vector", solver->A->distribution.cols, x);
}

solve solve_for(mopla_solver *solver, const double *b, double *x, cancel_request *cancellation)
{
    return (solve){.solver = solver,
                   .leader = solver,
                   .b = b,
                   .x = x,
                   .given_x = x,
                   .correction = solver->vectors[0],
                   .unit = 1,
                   .M = solver->M,
                   .best = INFINITY,
                   .width = READ_NARROW,
                   .format = operator_format(solver->A, READ_NARROW),
                   .cancellation = cancellation,
                   .report = blank_report(solver)};
}

/* The starting vector's residual is left in vectors[2]. */
mopla_status solve_begin(solve *s, mopla_report *report)
{
    mopla_solver *solver = s->solver;
    mopla_context *ctx = solver->ctx;
    s->leader->running = s;
    PASS(context_agree(ctx, sized_write(ctx, "mopla_report", &s->report, report)));
    PASS(context_agree(ctx, check_vectors(solver, s->b, s->x)));
    numbering_enter(s);
    const double start = clock_now();
    const int64_t revision = solver->M ? solver->M->revision : 0;
    if (solver->M && solver->M->kind->refresh)
        PASS(solver->M->kind->refresh(solver->M, false));
    PASS(ladder_suit_method(solver));
    s->report.setup_seconds = solver->M && solver->M->revision != revision ? clock_now() - start : 0;
    PASS(method_prepare(solver, &solver->options));
    attempt_begin(s, start);
    if (solver->weighs)
        PASS(weights_prepare(&solver->weights, solver->M, solver->vectors + 1));
    PASS(vector_norm(ctx, solver->n, s->b, &s->b_norm));
    if (isinf(s->b_norm))
        return INVALID(ctx, "the norm of the right-hand side is too large for a double");
    s->tolerance = fmax(solver->options.rtol * s->b_norm, solver->options.atol);
    PASS(singular_begin(s));
    if (s->b_norm == 0)
        vector_zero(ctx, solver->n, s->x);
    else if (method_starts_weighted(solver))
        PASS(solve_take_weights(s, true));
    vector_zero(ctx, solver->n, s->correction);
    PASS(solve_check(s, true, solver->vectors[2]));
    if (isfinite(s->checked) && solve_verdict(s) == STILL_RUNNING && solver->options.max_iterations > 0)
        PASS(solve_lift(s, solver->vectors[2]));
    s->last_halved = s->checked;

    const bool wanted = solve_call_monitor(s, s->checked, true);
    if (!isfinite(s->checked)) {
        s->report.stop = MOPLA_STOP_BREAKDOWN;
        context_set_message(ctx, "the residual of the starting vector is not finite");
    } else if (solve_verdict(s) != STILL_RUNNING) {
        s->report.stop = solve_verdict(s);
    } else if (!wanted || solver->options.max_iterations == 0) {
        s->report.stop = wanted ? MOPLA_STOP_LIMIT : MOPLA_STOP_CANCELLED;
    }
    return MOPLA_OK;
}

static mopla_status explain(const solve *s)
{
    mopla_context *ctx = s->solver->ctx;
    const mopla_report *report = &s->report;
    if (report->stop == MOPLA_STOP_CONVERGED)
        return MOPLA_OK;
    const bool hidden = report->equilibrated_residual > 2 * report->relative_residual;
    if (report->stop != MOPLA_STOP_BREAKDOWN)
        context_set_message(
            ctx, "%s after %" PRId64 " iteration%s, at a relative residual of %.2e%s where %.2e was asked",
            mopla_stop_name(report->stop), report->iterations, report->iterations == 1 ? "" : "s",
            hidden ? report->equilibrated_residual : report->relative_residual,
            hidden ? " in the equilibrated equations" : "", s->tolerance / s->b_norm);
    if (report->inconsistency * s->b_norm > s->tolerance / 2 &&
        s->leader->null_space.kind == MOPLA_NULL_AUTO) {
        context_set_message(ctx,
                            "%s: the matrix is singular, and no x can meet %.2e of b. Name the null space to "
                            "accept the least-squares x",
                            ctx->message, report->inconsistency);
        return report->stop == MOPLA_STOP_CANCELLED ? MOPLA_CANCELLED : MOPLA_NOT_CONVERGED;
    }
    const bool numerical = report->stop == MOPLA_STOP_BREAKDOWN || report->stop == MOPLA_STOP_STAGNATED;
    if (numerical && (solve_is_lossy(s) || report->rounded_matrix))
        context_set_message(ctx, "%s; it was read as %s, which may be too narrow for it", ctx->message,
                            mopla_format_name(s->format));
    if (s->advice)
        context_set_message(ctx, "%s; %s", ctx->message, s->advice);
    if (report->stop == MOPLA_STOP_DIVERGED)
        context_set_message(
            ctx, "%s: the residual grew 1e10-fold under Jacobi relaxation; GMRES may converge", ctx->message);
    return report->stop == MOPLA_STOP_CANCELLED ? MOPLA_CANCELLED : MOPLA_NOT_CONVERGED;
}

mopla_status solve_end(solve *s, mopla_status status, mopla_report *report)
{
    mopla_solver *solver = s->solver;
    if (status == MOPLA_OK && s->report.stop != MOPLA_STOP_CANCELLED && solve_is_acceptable(s))
        s->report.stop = MOPLA_STOP_CONVERGED;
    status = status == MOPLA_OK ? singular_end(s) : status;
    if (s->x != s->given_x) {
        vector_zero(solver->ctx, solver->n, s->given_x);
        numbering_add(solver, 1, s->x, s->given_x);
    }
    status = synchronize_all(solver->ctx, status);
    s->leader->running = NULL;
    method_describe(solver, &s->report);
    if (isfinite(s->report.residual_norm)) {
        s->report.relative_residual = s->b_norm > 0 ? s->report.residual_norm / s->b_norm : 0;
        s->report.equilibrated_residual =
            s->b_norm > 0 ? fmax(s->best, s->report.residual_norm) / s->b_norm : 0;
    }
    if (status != MOPLA_OK)
        s->report.stop = MOPLA_STOP_ERROR;
    attempts_conclude(s);
    PASS(sized_write(solver->ctx, "mopla_report", &s->report, report));
    return status == MOPLA_OK ? explain(s) : status;
}

mopla_status mopla_solver_iterate(mopla_solver *solver, double *x)
{
    if (!solver)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = solver->ctx;
    const solve *s = solver->running;
    const int64_t n = solver->n;
    if (!s)
        return INVALID(ctx, "the iterate can be read only from a solve's monitor");
    PASS(check_product(ctx, n, s->x, n, x));
    vector_zero(ctx, n, x);
    numbering_add(s->solver, s->at_check ? 1 : s->unit, s->correction, x);
    if (!s->at_check && s->pending_alpha != 0)
        numbering_add(s->solver, s->unit * s->pending_alpha, s->pending, x);
    if (!s->at_check)
        numbering_add(s->solver, 1, s->x, x);
    return synchronize(ctx, MOPLA_OK);
}
