/* GMRES on the equilibrated system, where no equation's units can hide another's residual. */
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/krylov/solver.h"
#include "solvers/refine/refinement.h"

typedef struct scaled_operator {
    mopla_operator base;
    const refinement *c;
    double *work;
} scaled_operator;

/* y = R A C x. The shift keeps C x in range where A is near an end of it. */
static mopla_status multiply(mopla_operator *base, read_precision width, const product *p)
{
    const scaled_operator *S = (const scaled_operator *)base;
    const refinement *c = S->c;
    const int64_t n = c->t.n;
    const double shift = ldexp(1, ilogbl(c->e->norm) / 256 * 32);
    const mopla_view rows = view_of_doubles(c->e->rows), columns = view_of_doubles(c->e->columns);
    vector_axpby(c->ctx, n, shift, p->x, 0, S->work);
    c->ctx->backend->vector->diagonal_apply(c->ctx, n, &columns, S->work, S->work);
    PASS(operator_apply(c->A, width, S->work, p->y, NULL));
    c->ctx->backend->vector->diagonal_apply(c->ctx, n, &rows, p->y, p->y);
    vector_axpby(c->ctx, n, 1 / shift, p->y, 0, p->y);
    return MOPLA_OK;
}

static mopla_status precondition(mopla_operator *base, read_precision width, const product *p)
{
    (void)width;
    const refinement *c = ((const scaled_operator *)base)->c;
    const tile y = tile_of_doubles(p->y, c->t.n, 1, c->t.n);
    vector_copy(c->ctx, c->t.n, p->x, p->y);
    return factors_kind_of(c->F)->solve_scaled(c->F, false, &y);
}

static mopla_status create(const refinement *c, const operator_kind *kind, mopla_operator **created)
{
    scaled_operator *S = operator_allocate(c->ctx, kind, sizeof *S, c->t.n, c->t.n);
    *created = (mopla_operator *)S;
    if (!S)
        return MOPLA_OUT_OF_MEMORY;
    S->c = c;
    return kind->release ? DEVICE_NEW(c->ctx, c->t.n, &S->work) : MOPLA_OK;
}

static void release(mopla_operator *base)
{
    device_release(base->ctx, ((scaled_operator *)base)->work);
}

static int watch(void *user, const mopla_progress *progress)
{
    (void)progress;
    const refinement *c = user;
    return call_work_monitor(c->ctx, c->options.monitor, c->options.monitor_user, 1) != MOPLA_OK;
}

static const operator_kind matrix_kind = {.apply = multiply, .release = release},
                           inverse_kind = {.apply = precondition};

mopla_status refine_scaled_multiply(const refinement *c, const double *x, double *y)
{
    mopla_operator *A = NULL;
    mopla_status status = context_agree(c->ctx, create(c, &matrix_kind, &A));
    if (status == MOPLA_OK)
        status = multiply(A, READ_EXACT, &(product){.x = x, .y = y});
    mopla_operator_destroy(A);
    return status;
}

mopla_status refine_scaled_gmres(refinement *c, double rtol, int64_t max_iterations, const double *b,
                                 double *x, mopla_report *report)
{
    mopla_status status;
    mopla_operator *A = NULL, *M = NULL;
    mopla_solver *solver = NULL;
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.method = MOPLA_METHOD_GMRES;
    options.restart = GMRES_RESTART;
    options.basis_storage = MOPLA_FP64;
    options.rtol = rtol;
    options.max_iterations = min64(GMRES_RESTART, max_iterations);
    options.monitor = watch;
    options.monitor_user = c;
    TRY(context_agree(c->ctx, create(c, &matrix_kind, &A)));
    TRY(context_agree(c->ctx, create(c, &inverse_kind, &M)));
    TRY(solver_create(A, M, &options, &solver));
    status = mopla_solve(solver, b, x, report);
done:
    mopla_solver_destroy(solver);
    mopla_operator_destroy(M);
    mopla_operator_destroy(A);
    return status == MOPLA_NOT_CONVERGED ? MOPLA_OK : status;
}
