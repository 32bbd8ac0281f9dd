/* Making a solver, and setting its options. */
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
    PASS(CHECK_SAME(ctx, "preconditioner and options for a solver", !solver->given_M, options.method,
                    options.rtol, options.atol, (double)options.max_iterations, options.omega,
                    (double)options.restart, options.basis_storage, options.flexible));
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

/* `model` has the operators, and what is known of A. */
static mopla_status create(mopla_solver model, const mopla_solver_options *given, mopla_solver **created)
{
    mopla_operator *A = model.given_A;
    mopla_context *ctx = A->ctx;
    PASS(context_agree(ctx, check_shapes(A, model.given_M)));
    mopla_status status;
    mopla_solver *solver;
    if (HOST_NEW(ctx, 1, &solver) == MOPLA_OK)
        *solver = (mopla_solver){.ctx = ctx,
                                 .given_A = operator_retain(A),
                                 .given_M = operator_retain(model.given_M),
                                 .n = A->info.rows,
                                 .order = A->info.total_rows,
                                 .form = model.form.roles ? (matrix_form){.revision = -1} : model.form,
                                 .least_method = model.least_method,
                                 .weighs = model.weighs,
                                 .weights = {A, .revision = -1, .rows = {.spread = 1, .share = 1}}};
    TRY(context_agree(ctx, solver ? numbering_choose(solver) : MOPLA_OUT_OF_MEMORY));
    solver->weights.A = solver->A;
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
    return create((mopla_solver){.given_A = A, .given_M = M, .form.revision = -1}, given, created);
}

mopla_status solver_duplicate(const mopla_solver *solver, mopla_solver **created)
{
    return create(*solver, &solver->options, created);
}

mopla_status mopla_solver_create(mopla_operator *A, mopla_operator *M, const mopla_solver_options *given,
                                 mopla_solver **created)
{
    mopla_context *ctx = A ? A->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "solver", created));
    PASS(operator_check_split(A, "an iterative solver"));
    return create((mopla_solver){.given_A = A, .given_M = M, .form.revision = -1, .weighs = true}, given,
                  created);
}

void mopla_solver_destroy(mopla_solver *solver)
{
    if (!solver)
        return;
    mopla_operator *A = solver->given_A; /* keeps the context alive to the end */
    method_release(solver);
    weights_free(&solver->weights);
    null_space_release(solver->ctx, &solver->null_space);
    device_release(solver->ctx, solver->consistent_b);
    device_release(solver->ctx, solver->internal_b);
    device_release(solver->ctx, solver->internal_x);
    mopla_operator_destroy(solver->given_M);
    host_release(solver->ctx, solver);
    mopla_operator_destroy(A);
}
