/* A solver whose matrix and preconditioner have twins iterates on those, in the internal numbering. It
 * permutes b and x as a solve begins, and x as it ends. */
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/krylov/solver.h"

mopla_status numbering_choose(mopla_solver *solver)
{
    mopla_operator *A = solver->given_A, *M = solver->given_M;
    const bool internal = A->twin && (!M || (M->twin && M->order == A->order));
    solver->A = internal ? A->twin : A;
    solver->M = internal && M ? M->twin : M;
    if (!internal && A->kind->expect_products)
        A->kind->expect_products(A);
    if (!internal)
        return MOPLA_OK;
    PASS(DEVICE_NEW(solver->ctx, solver->n, &solver->internal_b));
    return DEVICE_NEW(solver->ctx, solver->n, &solver->internal_x);
}

void numbering_enter(solve *s)
{
    const mopla_solver *solver = s->solver;
    mopla_context *ctx = solver->ctx;
    if (solver->A == solver->given_A)
        return;
    ctx->backend->vector->gather(ctx, solver->n, solver->A->order, MOPLA_FP64, s->b, solver->internal_b);
    ctx->backend->vector->gather(ctx, solver->n, solver->A->order, MOPLA_FP64, s->x, solver->internal_x);
    s->b = solver->internal_b;
    s->x = solver->internal_x;
}

void numbering_add(const mopla_solver *solver, double alpha, const double *from, double *x)
{
    mopla_context *ctx = solver->ctx;
    if (solver->A == solver->given_A)
        vector_axpby(ctx, solver->n, alpha, from, 1, x);
    else
        ctx->backend->vector->scatter(ctx, solver->n, solver->A->order, from,
                                      &(product){.alpha = alpha, .y = x});
}
