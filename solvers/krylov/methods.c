/* Choosing a method, and keeping the workspace that it needs. */
#include "accessor/view.h"
#include "core/parallel.h"
#include "dense/vector.h"
#include "solvers/krylov/solver.h"

static const struct {
    int vectors;
    mopla_status (*run)(solve *s);
} methods[] = {
    [MOPLA_METHOD_AUTO] = {4, NULL}, /* the test of symmetry takes four */
    [MOPLA_METHOD_CG] = {4, cg_solve},
    [MOPLA_METHOD_GMRES] = {4, gmres_solve},
    [MOPLA_METHOD_BICGSTAB] = {MOST_VECTORS, bicgstab_solve},
    [MOPLA_METHOD_RELAX] = {4, relax_solve},
};

static mopla_status take_vectors(mopla_solver *solver, mopla_method method)
{
    for (int i = 0; i < methods[method].vectors; i++)
        if (!solver->vectors[i])
            PASS(mopla_vector_create(solver->ctx, solver->n, &solver->vectors[i]));
    return solver->scalars ? MOPLA_OK : mopla_vector_create(solver->ctx, WORK_SCALARS, &solver->scalars);
}

mopla_status method_test_symmetry(mopla_solver *solver, bool insists)
{
    mopla_context *ctx = solver->ctx;
    mopla_operator *A = solver->A;
    if (solver->checked_revision == A->revision && (solver->symmetric || !insists))
        return MOPLA_OK;
    char message[MESSAGE_BYTES];
    memcpy(message, ctx->message, sizeof message);
    const mopla_status status =
        A->kind->check_symmetry ? A->kind->check_symmetry(A, solver->vectors) : MOPLA_OK;
    if (status != MOPLA_OK && (insists || status != MOPLA_NOT_SYMMETRIC))
        return status;
    memcpy(ctx->message, message, sizeof message);
    solver->symmetric = status == MOPLA_OK;
    solver->indefinite = false;
    solver->checked_revision = A->revision;
    return MOPLA_OK;
}

static mopla_status choose(mopla_solver *solver, mopla_method *method)
{
    const bool automatic = *method == MOPLA_METHOD_AUTO;
    if (!automatic && *method != MOPLA_METHOD_CG)
        return MOPLA_OK;
    PASS(method_test_symmetry(solver, !automatic));
    *method = automatic && (!solver->symmetric || solver->indefinite) ? MOPLA_METHOD_GMRES : MOPLA_METHOD_CG;
    return MOPLA_OK;
}

static mopla_status take_basis(mopla_solver *solver, basis_shape shape)
{
    const basis_shape old = solver->first_shape;
    PASS(CHECK_SAME(solver->ctx, "plan for GMRES's basis", shape.format, shape.may_widen));
    solver->first_shape = shape;
    if (solver->basis.ctx && old.format == shape.format && old.length == shape.length &&
        old.flexible == shape.flexible)
        return MOPLA_OK;
    basis_release(&solver->basis);
    const mopla_status status =
        context_agree(solver->ctx, basis_create(solver->ctx, solver->n, shape, &solver->basis));
    if (status != MOPLA_OK)
        basis_release(&solver->basis);
    return status;
}

static mopla_status take_relaxation(mopla_solver *solver)
{
    if (solver->M)
        return INVALID(solver->ctx,
                       "relaxation divides by the matrix's own diagonal, and takes no preconditioner");
    const mopla_status status =
        solver->relaxation.A ? MOPLA_OK : relaxation_create(solver->A, true, &solver->relaxation);
    if (status != MOPLA_OK)
        relaxation_release(&solver->relaxation);
    return status;
}

mopla_status method_prepare(mopla_solver *solver, const mopla_solver_options *options)
{
    mopla_context *ctx = solver->ctx;
    mopla_method method = options->method;
    PASS(context_agree(ctx, take_vectors(solver, method)));
    PASS(choose(solver, &method));
    if (method == MOPLA_METHOD_GMRES)
        PASS(take_basis(solver, gmres_first_shape(solver, options)));
    if (method == MOPLA_METHOD_RELAX)
        PASS(take_relaxation(solver));
    solver->method = method;
    return MOPLA_OK;
}

void method_release(mopla_solver *solver)
{
    for (int i = 0; i < MOST_VECTORS; i++)
        mopla_vector_destroy(solver->ctx, solver->vectors[i]);
    mopla_vector_destroy(solver->ctx, solver->scalars);
    basis_release(&solver->basis);
    relaxation_release(&solver->relaxation);
}

void method_describe(const mopla_solver *solver, mopla_report *report)
{
    report->method = solver->method;
    if (solver->M) { /* it may have changed during the solve */
        report->preconditioner_formats = solver->given_M->info.iteration_formats;
        report->preconditioner_bytes = solver->given_M->info.bytes;
    }
    report->workspace_bytes = ((methods[solver->method].vectors + (solver->A != solver->given_A ? 2 : 0) +
                                (solver->consistent_b ? 2 : 0)) *
                                   solver->order +
                               WORK_SCALARS) *
                                  (int64_t)sizeof(double) +
                              weights_bytes(&solver->weights);
    if (solver->method == MOPLA_METHOD_GMRES) {
        report->restart = solver->basis.shape.length;
        report->basis_bytes = basis_bytes(solver->order, solver->basis.shape);
        report->basis_formats |= format_set_of(solver->basis.shape.format);
    } else if (solver->method == MOPLA_METHOD_RELAX) {
        report->workspace_bytes += solver->relaxation.bytes;
    }
}

/* Relaxation and preconditioned CG take the same steps in any units. */
static bool feels_units(const mopla_solver *solver)
{
    return solver->method != MOPLA_METHOD_RELAX && !(solver->method == MOPLA_METHOD_CG && solver->M);
}

bool method_starts_weighted(const mopla_solver *solver)
{
    return feels_units(solver) && weights_spread(&solver->weights) > (double)FAR_SPREAD * FAR_SPREAD;
}

/* Run again from the best x. */
static mopla_status retry(solve *s)
{
    mopla_solver *solver = s->solver;
    if (!s->weights && method_starts_weighted(solver))
        PASS(solve_take_weights(s));
    vector_zero(solver->ctx, solver->n, s->correction);
    PASS(solve_conclude(s, STILL_RUNNING, solver->vectors[2]));
    s->last_halved = s->checked;
    s->stalls = 0;
    s->report.condition_estimate = 0;
    return s->report.stop == STILL_RUNNING ? methods[solver->method].run(s) : MOPLA_OK;
}

mopla_status method_recover(solve *s)
{
    mopla_solver *solver = s->solver;
    const mopla_report *report = &s->report;
    if (report->stop == MOPLA_STOP_BREAKDOWN && solver->method == MOPLA_METHOD_CG &&
        solver->options.method == MOPLA_METHOD_AUTO && report->iterations < solver->options.max_iterations) {
        solver->indefinite = true;
        PASS(method_prepare(solver, &solver->options));
        attempt_end(s, clock_now(), "breakdown");
        attempt_begin(s, clock_now());
        PASS(retry(s));
    }
    const bool stuck = report->stop == MOPLA_STOP_STAGNATED ||
                       (report->stop == MOPLA_STOP_BREAKDOWN && solver->method != MOPLA_METHOD_CG);
    if (!stuck || s->weights || weights_spread(&solver->weights) <= FAR_SPREAD ||
        report->iterations >= solver->options.max_iterations)
        return MOPLA_OK;
    PASS(solve_take_weights(s));
    return retry(s);
}

mopla_status method_run(solve *s)
{
    PASS(methods[s->solver->method].run(s));
    return method_recover(s);
}
