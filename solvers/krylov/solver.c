/* The solver's public calls: its options, the start and the end of a solve, and the report. */
#include "solvers/krylov/solver.h"

#include <inttypes.h>

#include "accessor/array.h"
#include "core/memory.h"
#include "dense/vector.h"

static mopla_status check_shapes(const mopla_operator *A, const mopla_operator *M)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    PASS(operator_check_square(A, "a solver"));
    if (M && M->ctx != ctx)
        return INVALID(ctx, "the matrix and the preconditioner belong to different contexts");
    if (M && (M->info.rows != n || M->info.cols != n ||
              M->distribution.rows.shared != A->distribution.rows.shared))
        return INVALID(ctx,
                       "the preconditioner is %" PRId64 " x %" PRId64 ", but the matrix has order %" PRId64,
                       M->info.rows, M->info.cols, n);
    return MOPLA_OK;
}

static mopla_status read_options(const mopla_solver *solver, const mopla_solver_options *given,
                                 mopla_solver_options *options)
{
    mopla_context *ctx = solver->ctx;
    if (solver->running)
        return INVALID(ctx, "the options cannot be changed from a solve's own monitor");
    PASS(sized_read(ctx, "mopla_solver_options", given, options));
    if (!mopla_method_name(options->method))
        return INVALID(ctx, "%d is not a method", (int)options->method);
    if (!(options->rtol >= 0 && options->atol >= 0 && isfinite(options->rtol) && isfinite(options->atol)))
        return INVALID(ctx, "rtol is %g and atol %g, but both must be finite and not negative", options->rtol,
                       options->atol);
    if (options->restart < 0 || options->restart > MOPLA_MAX_RESTART)
        return INVALID(ctx, "restart is %" PRId64 ", but must be 0 to %d", options->restart,
                       MOPLA_MAX_RESTART);
    if ((unsigned)options->flexible > MOPLA_FLEXIBLE_ALWAYS)
        return INVALID(ctx, "%d is not a mopla_flexibility", (int)options->flexible);
    PASS(check_omega(ctx, options->omega));
    return check_floating_format(ctx, "GMRES's basis", options->basis_storage);
}

mopla_status mopla_solver_set_options(mopla_solver *solver, const mopla_solver_options *given)
{
    if (!solver)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = solver->ctx;
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    PASS(context_agree(ctx, read_options(solver, given, &options)));
    options.max_iterations = iteration_limit(options.max_iterations, solver->order);
    PASS(CHECK_SAME(ctx, "preconditioner and options for a solver", !solver->M, options.method, options.rtol,
                    options.atol, (double)options.max_iterations, options.omega, (double)options.restart,
                    options.basis_storage, options.flexible));
    PASS(method_prepare(solver, &options));
    if (solver->weighs)
        PASS(weights_reserve(&solver->weights, solver->M, solver->vectors + 1));
    solver->options = options;
    return MOPLA_OK;
}

void mopla_solver_options_init(mopla_solver_options *options, size_t size)
{
    const mopla_solver_options defaults = MOPLA_SOLVER_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

static mopla_status create(mopla_operator *A, mopla_operator *M, const mopla_solver_options *given,
                           bool weighs, mopla_solver **created)
{
    mopla_context *ctx = A->ctx;
    PASS(context_agree(ctx, check_shapes(A, M)));
    mopla_status status;
    mopla_solver *solver;
    if (HOST_NEW(ctx, 1, &solver) == MOPLA_OK)
        *solver = (mopla_solver){.ctx = ctx,
                                 .A = operator_retain(A),
                                 .M = operator_retain(M),
                                 .n = A->info.rows,
                                 .order = A->info.total_rows,
                                 .checked_revision = -1,
                                 .weighs = weighs,
                                 .weights = {A, .revision = -1, .rows = {.spread = 1, .share = 1}}};
    TRY(context_agree(ctx, solver ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    TRY(mopla_solver_set_options(solver, given));
    *created = solver;
    solver = NULL;
done:
    mopla_solver_destroy(solver);
    return status;
}

mopla_status solver_create(mopla_operator *A, mopla_operator *M, const mopla_solver_options *given,
                           mopla_solver **created)
{
    return create(A, M, given, false, created);
}

mopla_status mopla_solver_create(mopla_operator *A, mopla_operator *M, const mopla_solver_options *given,
                                 mopla_solver **created)
{
    mopla_context *ctx = A ? A->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "solver", created));
    PASS(operator_check_split(A, "an iterative solver"));
    return create(A, M, given, true, created);
}

void mopla_solver_destroy(mopla_solver *solver)
{
    if (!solver)
        return;
    mopla_operator *A = solver->A; /* keeps the context alive to the end */
    method_release(solver);
    weights_free(&solver->weights);
    mopla_operator_destroy(solver->M);
    host_release(solver->ctx, solver);
    mopla_operator_destroy(A);
}

static mopla_report blank_report(const mopla_solver *solver)
{
    const mopla_operator_info none = MOPLA_OPERATOR_INFO_INIT;
    const mopla_operator_info *A = &solver->A->info, *M = solver->M ? &solver->M->info : &none;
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

/* Check the starting vector, leaving its residual in vectors[2], and run the method if that is not the
 * answer. */
static mopla_status run(solve *s)
{
    mopla_solver *solver = s->solver;
    mopla_context *ctx = solver->ctx;
    PASS(context_agree(ctx, check_vectors(solver, s->b, s->x)));
    PASS(method_prepare(solver, &solver->options));
    if (solver->weighs)
        PASS(weights_prepare(&solver->weights, solver->M, solver->vectors + 1));
    PASS(vector_norm(ctx, solver->n, s->b, &s->b_norm));
    if (isinf(s->b_norm))
        return INVALID(ctx, "the norm of the right-hand side is too large for a double");
    s->tolerance = fmax(solver->options.rtol * s->b_norm, solver->options.atol);
    if (s->b_norm == 0)
        vector_zero(ctx, solver->n, s->x);
    else if (method_starts_weighted(solver))
        PASS(solve_take_weights(s));
    vector_zero(ctx, solver->n, s->correction);
    PASS(solve_check(s, true, solver->vectors[2]));
    s->last_halved = s->checked;

    const bool wanted = solve_call_monitor(s, s->checked, true);
    if (!isfinite(s->checked)) {
        s->report.stop = MOPLA_STOP_BREAKDOWN;
        context_set_message(ctx, "the residual of the starting vector is not finite");
    } else if (solve_verdict(s) != STILL_RUNNING) {
        s->report.stop = solve_verdict(s);
    } else if (!wanted || solver->options.max_iterations == 0) {
        s->report.stop = wanted ? MOPLA_STOP_LIMIT : MOPLA_STOP_CANCELLED;
    } else {
        PASS(method_run(s));
    }
    if (s->report.stop != MOPLA_STOP_CANCELLED && solve_is_acceptable(s))
        s->report.stop = MOPLA_STOP_CONVERGED;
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
    const bool numerical = report->stop == MOPLA_STOP_BREAKDOWN || report->stop == MOPLA_STOP_STAGNATED;
    if (numerical && (solve_is_lossy(s) || report->rounded_matrix))
        context_set_message(ctx, "%s; it was read as %s, which may be too narrow for it", ctx->message,
                            mopla_format_name(s->format));
    if (report->stop == MOPLA_STOP_DIVERGED)
        context_set_message(
            ctx, "%s: the residual grew 1e10-fold under Jacobi relaxation; GMRES may converge", ctx->message);
    return report->stop == MOPLA_STOP_CANCELLED ? MOPLA_CANCELLED : MOPLA_NOT_CONVERGED;
}

mopla_status mopla_solve(mopla_solver *solver, const double *b, double *x, mopla_report *report)
{
    if (!solver)
        return MOPLA_INVALID_INPUT;
    if (solver->running)
        return INVALID(solver->ctx, "a solve cannot be started from its own monitor");
    solve s = {.solver = solver,
               .b = b,
               .x = x,
               .correction = solver->vectors[0],
               .unit = 1,
               .M = solver->M,
               .best = INFINITY,
               .width = READ_NARROW,
               .format = operator_format(solver->A, READ_NARROW),
               .report = blank_report(solver)};
    PASS(context_agree(solver->ctx, sized_write(solver->ctx, "mopla_report", &s.report, report)));
    solver->running = &s;
    cancel_begin(solver->ctx, &s.cancellation);
    const mopla_status status = synchronize_all(solver->ctx, run(&s));
    cancel_end(solver->ctx, &s.cancellation);
    solver->running = NULL;
    method_describe(solver, &s.report);
    if (isfinite(s.report.residual_norm)) {
        s.report.relative_residual = s.b_norm > 0 ? s.report.residual_norm / s.b_norm : 0;
        s.report.equilibrated_residual = s.b_norm > 0 ? fmax(s.best, s.report.residual_norm) / s.b_norm : 0;
    }
    if (status != MOPLA_OK)
        s.report.stop = MOPLA_STOP_ERROR;
    PASS(sized_write(solver->ctx, "mopla_report", &s.report, report));
    return status == MOPLA_OK ? explain(&s) : status;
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
    vector_copy(ctx, n, s->correction, x);
    if (!s->at_check && s->pending_alpha != 0)
        vector_axpby(ctx, n, s->pending_alpha, s->pending, 1, x);
    if (!s->at_check)
        vector_axpby(ctx, n, 1, s->x, s->unit, x);
    return synchronize(ctx, MOPLA_OK);
}

mopla_status mopla_solve_columns(mopla_solver *solver, int64_t columns, const double *B, int64_t ldb,
                                 double *X, int64_t ldx, mopla_report *reports)
{
    if (!solver)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = solver->ctx;
    PASS(context_agree(ctx, columns >= 0 && ldb >= solver->n && ldx >= solver->n
                                ? MOPLA_OK
                                : INVALID(ctx,
                                          "%" PRId64 " columns with ldb = %" PRId64 " and ldx = %" PRId64
                                          " do not suit order %" PRId64,
                                          columns, ldb, ldx, solver->n)));
    PASS(CHECK_SAME(ctx, "number of columns", (double)columns));
    mopla_status overall = MOPLA_OK;
    char cause[MESSAGE_BYTES]; /* a later column may leave a message and still succeed */
    int64_t failed = 0;
    for (int64_t j = 0; j < columns; j++) {
        /* The caller's reports may be of an older size than ours; the first tells. */
        mopla_report *report = reports ? (mopla_report *)((char *)reports + (size_t)j * reports->size) : NULL;
        if (report)
            report->size = reports->size;
        const mopla_status status =
            mopla_solve(solver, B ? B + j * ldb : NULL, X ? X + j * ldx : NULL, report);
        if (status == MOPLA_OK)
            continue;
        overall = status;
        failed = j;
        memcpy(cause, ctx->message, sizeof cause);
        if (status != MOPLA_NOT_CONVERGED)
            break;
    }
    return overall == MOPLA_OK ? MOPLA_OK
                               : FAILURE(ctx, overall, "column %" PRId64 ": %s", failed + 1, cause);
}
