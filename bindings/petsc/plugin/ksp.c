/* -ksp_type mopla: Mopla's whole solve, which chooses its method and preconditioner, and checks the true
 * residual. The PC holds the packed matrix, so that PETSc's rules say when that is set up again. */
#include <inttypes.h>
#include <math.h>

#include <petsc/private/kspimpl.h>

#include "bindings/petsc/plugin/pc.h"

enum { MOST_ATTEMPTS = 8 };

/* A product by finite differences has about half of FP64's digits, so its true residual stagnates early.
 * Newton's method checks its own residual, and gains from a step that is this good. */
static const double good_newton_step = 1e-2;

typedef struct krylov {
    /* During a solve. */
    linear_system *system;
    Mat A;
    Vec work[2];
    PetscReal b_norm;
    PetscInt last_monitored, iterations;
    PetscErrorCode error; /* of a callback, which cannot pass through Mopla */

    /* Of the last solve, for the view. */
    PetscBool was_packed, was_differenced;
    int64_t attempt_count;
    mopla_attempt attempts[MOST_ATTEMPTS];
    char cause[512];
} krylov;

static PetscErrorCode multiply_by_mat(krylov *K, const double *x, double *y)
{
    PetscCall(system_give(K->system, x, K->work[0]));
    PetscCall(system_multiply(K->system, K->A, K->work[0], K->work[1]));
    return system_take(K->system, K->work[1], y);
}

static int multiply(void *user, const double *x, double *y)
{
    krylov *K = user;
    K->error = K->error ? K->error : multiply_by_mat(K, x, y);
    return K->error != 0;
}

static PetscErrorCode call_monitors(KSP ksp, PetscInt iteration, PetscReal norm)
{
    ksp->its = iteration;
    ksp->rnorm = norm;
    ksp->rnorm0 = iteration == 0 ? norm : ksp->rnorm0;
    PetscCall(KSPLogResidualHistory(ksp, norm));
    return KSPMonitor(ksp, iteration, norm);
}

static int monitor(void *user, const mopla_progress *progress)
{
    KSP ksp = user;
    krylov *K = ksp->data;
    if (!K->error && progress->iteration > K->last_monitored) {
        K->last_monitored = (PetscInt)progress->iteration;
        K->error = call_monitors(ksp, K->last_monitored, progress->relative_residual * K->b_norm);
    }
    return K->error != 0;
}

/* Mopla tests a packed matrix for symmetry, but would take a function's on trust. */
static PetscErrorCode choose_options(KSP ksp, mopla_solver_options *options)
{
    const krylov *K = ksp->data;
    PetscBool is_known, is_symmetric;
    PetscCall(MatIsSymmetricKnown(K->A, &is_known, &is_symmetric));
    *options = (mopla_solver_options)MOPLA_SOLVER_OPTIONS_INIT;
    options->method = K->was_packed || (is_known && is_symmetric) ? MOPLA_METHOD_AUTO : MOPLA_METHOD_GMRES;
    options->rtol = ksp->rtol;
    options->atol = ksp->abstol;
    options->max_iterations = ksp->max_it;
    options->monitor = monitor;
    options->monitor_user = ksp;
    return 0;
}

/* Mopla refuses a space unless A is symmetric and maps it to zero. It then solves without. */
static PetscErrorCode name_null_space(MPI_Comm comm, linear_system *s, MatNullSpace space)
{
    PetscInt count = 0;
    double *vectors = NULL;
    if (space)
        PetscCall(system_take_space(s, space, &count, &vectors));
    const mopla_status status = mopla_solver_set_null_space(
        s->solver, count > 0 ? MOPLA_NULL_GIVEN : MOPLA_NULL_AUTO, count, vectors);
    PetscCall(PetscFree(vectors));
    s->solver_knows_null_space = (PetscBool)(count > 0 && status == MOPLA_OK);
    if (status != MOPLA_INVALID_INPUT && status != MOPLA_NOT_SYMMETRIC)
        CHECK_MOPLA(comm, s->ctx, status);
    return 0;
}

/* An operator that is not the packed matrix, as with a lagged preconditioner or no entries, is applied by
 * PETSc. */
static PetscErrorCode prepare_solver(KSP ksp, MatNullSpace space)
{
    krylov *K = ksp->data;
    linear_system *s = K->system;
    MPI_Comm comm = PetscObjectComm((PetscObject)ksp);
    mopla_solver_options options;
    mopla_operator *function = NULL;
    PetscObjectId null_space = 0;
    if (space)
        PetscCall(PetscObjectGetId((PetscObject)space, &null_space));
    PetscCall(system_holds(s, K->A, &K->was_packed));
    PetscCall(PetscObjectTypeCompare((PetscObject)K->A, MATMFFD, &K->was_differenced));
    PetscCall(choose_options(ksp, &options));
    if (s->solver && s->solver_reads_A && K->was_packed && s->null_space == null_space) {
        CHECK_MOPLA(comm, s->ctx, mopla_solver_set_options(s->solver, &options));
        return 0;
    }
    mopla_solver_destroy(s->solver);
    s->solver = NULL;
    s->solver_reads_A = K->was_packed;
    s->null_space = null_space;
    if (!K->was_packed) {
        for (int k = 0; k < 2 && !K->work[k]; k++)
            PetscCall(VecDuplicate(ksp->vec_rhs, &K->work[k]));
        CHECK_MOPLA(comm, s->ctx, mopla_operator_create(s->ctx, s->rows, s->rows, multiply, K, &function));
    }
    const mopla_status made = mopla_solver_create(function ? function : s->A, s->M, &options, &s->solver);
    mopla_operator_destroy(function);
    PetscCall(K->error);
    CHECK_MOPLA(comm, s->ctx, made);
    return name_null_space(comm, s, space);
}

static KSPConvergedReason reason_for(KSP ksp, mopla_status status, const mopla_report *report)
{
    const krylov *K = ksp->data;
    if (K->was_differenced && status == MOPLA_NOT_CONVERGED && report->stop == MOPLA_STOP_STAGNATED &&
        report->residual_norm <= good_newton_step * K->b_norm)
        return KSP_CONVERGED_ITS;
    switch (status) {
    case MOPLA_OK:
        return report->residual_norm <= ksp->abstol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
    case MOPLA_NOT_CONVERGED:
        if (report->stop != MOPLA_STOP_LIMIT)
            return KSP_DIVERGED_BREAKDOWN;
        return ksp->converged == KSPConvergedSkip ? KSP_CONVERGED_ITS : KSP_DIVERGED_ITS;
    case MOPLA_SINGULAR:
    case MOPLA_NOT_DEFINITE:
    case MOPLA_OVERFLOW:
        return KSP_DIVERGED_BREAKDOWN;
    default:
        return KSP_CONVERGED_ITERATING;
    }
}

static PetscErrorCode run_solver(KSP ksp)
{
    krylov *K = ksp->data;
    linear_system *s = K->system;
    mopla_report report = MOPLA_REPORT_INIT;
    PetscCall(system_take(s, ksp->vec_rhs, s->b));
    PetscCall(system_take(s, ksp->vec_sol, s->x));
    const mopla_status status = mopla_solve(s->solver, s->b, s->x, &report);
    PetscCall(K->error);
    ksp->reason = reason_for(ksp, status, &report);
    if (ksp->reason == KSP_CONVERGED_ITERATING)
        CHECK_MOPLA(PetscObjectComm((PetscObject)ksp), s->ctx, status);
    PetscCall(
        PetscStrncpy(K->cause, status == MOPLA_OK ? "" : mopla_context_message(s->ctx), sizeof K->cause));
    ksp->rnorm = report.residual_norm;
    K->iterations += (PetscInt)report.iterations;
    ksp->its = K->iterations;
    for (int64_t k = 0; report.iterations > 0 && k < report.attempts && K->attempt_count < MOST_ATTEMPTS;
         k++) {
        mopla_attempt *attempt = &K->attempts[K->attempt_count++];
        *attempt = (mopla_attempt)MOPLA_ATTEMPT_INIT;
        CHECK_MOPLA(PETSC_COMM_SELF, s->ctx, mopla_solver_describe_attempt(s->solver, k, attempt));
    }
    return system_give(s, s->x, ksp->vec_sol);
}

static PetscErrorCode solve_system(KSP ksp)
{
    krylov *K = ksp->data;
    MatNullSpace space;
    PetscReal x_norm = 0;
    PetscCall(VecNorm(ksp->vec_rhs, NORM_2, &K->b_norm));
    if (!ksp->guess_zero)
        PetscCall(VecNorm(ksp->vec_sol, NORM_2, &x_norm));
    if (!isfinite(K->b_norm) || !isfinite(x_norm)) {
        ksp->reason = KSP_DIVERGED_NANORINF;
        return 0;
    }
    PetscCall((ksp->transpose_solve ? MatGetTransposeNullSpace : MatGetNullSpace)(K->A, &space));
    PetscCall(prepare_solver(ksp, space));
    PetscCall(run_solver(ksp));
    if (!space || K->system->solver_knows_null_space || ksp->reason < 0)
        return 0;
    /* PETSc's solutions have no part in the null space. This one is checked again without its own. */
    PetscCall(MatNullSpaceRemove(space, ksp->vec_sol));
    return run_solver(ksp);
}

static PetscErrorCode solve_and_leave(KSP ksp)
{
    const PetscErrorCode failure = solve_system(ksp);
    ((krylov *)ksp->data)->system = NULL;
    return failure;
}

static PetscErrorCode set_up(KSP ksp)
{
    PC pc;
    PetscCall(KSPGetPC(ksp, &pc));
    return pc_set_automatic(pc, PETSC_TRUE);
}

static PetscErrorCode solve(KSP ksp)
{
    krylov *K = ksp->data;
    *K = (krylov){.work = {K->work[0], K->work[1]}, .last_monitored = -1};
    ksp->its = 0;
    PetscCall(set_up(ksp)); /* the program may have named another PC since */
    PetscCall(PCSetUp(ksp->pc));
    PetscCall(PCGetOperators(ksp->pc, &K->A, NULL));
    PetscCall(pc_get_system(ksp->pc, ksp->transpose_solve, &K->system));
    if (!K->system) {
        ksp->reason = KSP_DIVERGED_PC_FAILED;
        return 0;
    }
    if (ksp->guess_zero) /* PETSc fills it with infinities if the last solve's PC failed */
        PetscCall(VecSet(ksp->vec_sol, 0));
    CALL_WITHOUT_TRAPS(solve_and_leave(ksp));
    return 0;
}

static PetscErrorCode build_solution(KSP ksp, Vec room, Vec *solution)
{
    krylov *K = ksp->data;
    linear_system *s = K->system;
    if (s) {
        double *x;
        CHECK_MOPLA(PETSC_COMM_SELF, s->ctx, mopla_vector_create(s->ctx, s->rows, &x));
        const mopla_status status = mopla_solver_iterate(s->solver, x);
        const PetscErrorCode failure = status == MOPLA_OK ? system_give(s, x, ksp->vec_sol) : 0;
        mopla_vector_destroy(s->ctx, x);
        PetscCall(failure);
        CHECK_MOPLA(PetscObjectComm((PetscObject)ksp), s->ctx, status);
    }
    if (room)
        PetscCall(VecCopy(ksp->vec_sol, room));
    if (solution)
        *solution = room ? room : ksp->vec_sol;
    return 0;
}

static PetscErrorCode view(KSP ksp, PetscViewer viewer)
{
    const krylov *K = ksp->data;
    PetscBool is_text;
    PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_text));
    if (!is_text || !K->A)
        return 0;
    PetscCall(PetscViewerASCIIPrintf(viewer, "  the last solve read %s\n",
                                     K->was_packed ? "the packed matrix" : "the Mat, through its product"));
    for (const mopla_attempt *a = K->attempts; a < K->attempts + K->attempt_count; a++)
        PetscCall(PetscViewerASCIIPrintf(viewer, "  %s with %s: %" PRId64 " iterations, %s\n",
                                         mopla_method_name((mopla_method)a->method), a->preconditioner,
                                         a->iterations, a->ending));
    return *K->cause ? PetscViewerASCIIPrintf(viewer, "  %s\n", K->cause) : 0;
}

static PetscErrorCode reset(KSP ksp)
{
    krylov *K = ksp->data;
    for (int k = 0; k < 2; k++)
        PetscCall(VecDestroy(&K->work[k]));
    *K = (krylov){0};
    return 0;
}

static PetscErrorCode destroy(KSP ksp)
{
    PetscCall(reset(ksp));
    if (ksp->pc)
        PetscCall(pc_set_automatic(ksp->pc, PETSC_FALSE));
    return PetscFree(ksp->data);
}

PetscErrorCode ksp_create(KSP ksp)
{
    krylov *K;
    PetscCall(PetscNew(&K));
    ksp->data = K;
    ksp->ops->setup = set_up;
    ksp->ops->solve = solve;
    ksp->ops->buildsolution = build_solution;
    ksp->ops->buildresidual = KSPBuildResidualDefault;
    ksp->ops->view = view;
    ksp->ops->reset = reset;
    ksp->ops->destroy = destroy;
    ksp->setupnewmatrix = PETSC_TRUE;
    /* The test is always on the true residual, but a program that names another norm or side still runs. */
    for (KSPNormType norm = KSP_NORM_NONE; norm <= KSP_NORM_NATURAL; norm++)
        for (PCSide side = PC_LEFT; side <= PC_RIGHT; side++)
            PetscCall(KSPSetSupportedNorm(ksp, norm, side, norm == KSP_NORM_UNPRECONDITIONED ? 3 - side : 1));
    return set_up(ksp); /* at once, so that PCSetCoordinates reaches it */
}
