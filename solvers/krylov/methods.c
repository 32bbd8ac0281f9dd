/* Choosing a method, and keeping the workspace that it needs. */
#include "accessor/view.h"
#include "dense/vector.h"
#include "solvers/krylov/solver.h"
#include "solvers/precond/ladder/preconditioner.h"

/* From this order a saddle point starts with BiCGSTAB. That takes the triangular preconditioner, and so half
 * as many cycles as MINRES, with no basis. MINRES is safer, and follows if it fails. */
enum { LARGE_SADDLE = 30000 };

static const struct {
    int vectors;
    mopla_status (*run)(solve *s);
} methods[] = {
    [MOPLA_METHOD_AUTO] = {4, NULL}, /* the test of symmetry takes four */
    [MOPLA_METHOD_CG] = {4, cg_solve},
    [MOPLA_METHOD_GMRES] = {4, gmres_solve},
    [MOPLA_METHOD_BICGSTAB] = {MOST_VECTORS, bicgstab_solve},
    [MOPLA_METHOD_RELAX] = {4, relax_solve},
    [MOPLA_METHOD_MINRES] = {MOST_VECTORS, minres_solve},
    [MOPLA_METHOD_FGMRES] = {4, gmres_solve},
    [MOPLA_METHOD_DIRECT] = {4, gmres_solve},
};

static mopla_status take_vectors(mopla_solver *solver, mopla_method method)
{
    for (int i = 0; i < methods[method].vectors; i++)
        if (!solver->vectors[i])
            PASS(mopla_vector_create(solver->ctx, solver->n, &solver->vectors[i]));
    return solver->scalars ? MOPLA_OK : mopla_vector_create(solver->ctx, WORK_SCALARS, &solver->scalars);
}

mopla_status method_find_form(mopla_solver *solver)
{
    mopla_context *ctx = solver->ctx;
    if (solver->form.revision == solver->A->revision)
        return MOPLA_OK;
    form_release(ctx, &solver->form);
    lifting_release(ctx, &solver->lifting);
    PASS(form_find(solver->A, solver->vectors, &solver->form));
    solver->least_method = !form_suits_lanczos(&solver->form) ? MOPLA_METHOD_GMRES
                           : solver->form.constraints > 0     ? MOPLA_METHOD_MINRES
                                                              : MOPLA_METHOD_CG;
    solver->has_bicgstab_failed = false;
    const mopla_status status =
        context_agree(ctx, lifting_create(solver->A, &solver->form, &solver->lifting));
    solver->form.revision = status == MOPLA_OK ? solver->form.revision : -1;
    return status;
}

static mopla_status choose(mopla_solver *solver, mopla_method *method)
{
    if (*method != MOPLA_METHOD_AUTO && !method_is_lanczos(*method))
        return MOPLA_OK;
    PASS(method_find_form(solver));
    if (*method != MOPLA_METHOD_AUTO)
        return form_suits_lanczos(&solver->form) ? MOPLA_OK : form_refuse(solver->ctx, &solver->form);
    const preconditioner_traits M = operator_preconditioner_traits(solver->factors ? NULL : solver->M);
    const mopla_method for_A = solver->least_method;
    *method =
        M.has_fields && solver->order >= LARGE_SADDLE && !solver->has_bicgstab_failed ? MOPLA_METHOD_BICGSTAB
        : M.method == MOPLA_METHOD_CG || (M.method == MOPLA_METHOD_MINRES && for_A == MOPLA_METHOD_GMRES)
            ? for_A
            : M.method;
    return MOPLA_OK;
}

static bool has_basis(mopla_method method)
{
    return methods[method].run == gmres_solve;
}

static mopla_status take_factors(mopla_solver *solver)
{
    if (solver->given_M)
        return INVALID(solver->ctx, "the direct solve takes no preconditioner");
    return solver->factors ? MOPLA_OK : direct_create(solver->A, &solver->factors);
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
    if (solver->given_M)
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
    PASS(context_agree(ctx, take_vectors(solver, method)));
    if (options->method == MOPLA_METHOD_DIRECT)
        PASS(take_factors(solver));
    if (has_basis(method))
        PASS(take_basis(solver, gmres_first_shape(solver, method, options)));
    if (method == MOPLA_METHOD_RELAX)
        PASS(take_relaxation(solver));
    solver->method = method;
    if (options->method != MOPLA_METHOD_DIRECT) {
        mopla_operator_destroy(solver->factors);
        solver->factors = NULL;
    }
    solver->M = solver->given_M ? solver->M : solver->factors;
    return MOPLA_OK;
}

void method_release(mopla_solver *solver)
{
    for (int i = 0; i < MOST_VECTORS; i++)
        mopla_vector_destroy(solver->ctx, solver->vectors[i]);
    mopla_vector_destroy(solver->ctx, solver->scalars);
    basis_release(&solver->basis);
    relaxation_release(&solver->relaxation);
    form_release(solver->ctx, &solver->form);
    lifting_release(solver->ctx, &solver->lifting);
    mopla_operator_destroy(solver->factors);
}

void method_describe(const mopla_solver *solver, mopla_report *report)
{
    report->method = solver->method;
    const mopla_operator *M = solver->given_M ? solver->given_M : solver->factors;
    if (M) { /* it may have changed during the solve */
        report->preconditioner_formats = M->info.iteration_formats;
        report->preconditioner_bytes = M->info.bytes;
    }
    report->workspace_bytes = ((methods[solver->method].vectors + (solver->A != solver->given_A ? 2 : 0) +
                                (solver->consistent_b ? 2 : 0)) *
                                   solver->order +
                               WORK_SCALARS) *
                                  (int64_t)sizeof(double) +
                              weights_bytes(&solver->weights);
    if (has_basis(solver->method)) {
        report->restart = solver->basis.shape.length;
        report->basis_bytes = basis_bytes(solver->order, solver->basis.shape);
        report->basis_formats |= format_set_of(solver->basis.shape.format);
    } else if (solver->method == MOPLA_METHOD_RELAX) {
        report->workspace_bytes += solver->relaxation.bytes;
    }
}

/* Relaxation, and CG and MINRES with a preconditioner, take the same steps in any units. */
static bool feels_units(const mopla_solver *solver)
{
    return solver->method != MOPLA_METHOD_RELAX && !(method_is_lanczos(solver->method) && solver->M);
}

bool method_starts_weighted(const mopla_solver *solver)
{
    const bool has_fields = operator_preconditioner_traits(solver->M).has_fields; /* each in its own units */
    return feels_units(solver) &&
           weights_spread(&solver->weights) > (has_fields ? WEIGHT_SLACK : (double)FAR_SPREAD * FAR_SPREAD);
}

static void allow_asymmetry(mopla_operator *M, bool is_allowed)
{
    if (M && M->kind->allow_asymmetry)
        M->kind->allow_asymmetry(M, is_allowed);
}

mopla_status method_run(solve *s)
{
    const mopla_method method = s->solver->method;
    watch_begin(s);
    allow_asymmetry(s->solver->M, !method_is_lanczos(method));
    const mopla_status status = methods[method].run(s);
    allow_asymmetry(s->solver->M, false);
    return status;
}
