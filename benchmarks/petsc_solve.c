#include "benchmarks/petsc_solve.h"

PetscErrorCode assemble(const mopla_csr *csr, PetscInt block, const PetscInt *order, PetscBool diagonal_only,
                        Mat *A)
{
    const int64_t *start = csr->row_start;
    const int32_t *column = csr->column;
    PetscInt n = (PetscInt)csr->rows, local = PETSC_DECIDE, first, end, *own, *other, *number;
    PetscCall(PetscSplitOwnershipBlock(PETSC_COMM_WORLD, block, &local, &n));
    PetscCallMPI(MPI_Scan(&local, &end, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
    first = end - local;
    PetscCall(PetscCalloc3(local, &own, local, &other, n, &number));
    for (PetscInt i = 0; i < n; i++)
        number[order ? order[i] : i] = i;
    for (PetscInt i = first; i < end; i++) {
        const PetscInt row = order ? order[i] : i;
        for (int64_t e = start[row]; e < start[row + 1]; e++) {
            const PetscInt j = number[column[e]];
            if (!diagonal_only || j / block == i / block)
                (j >= first && j < end ? own : other)[i - first]++;
        }
    }
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, local, local, n, n, 0, own, 0, other, A));
    PetscCall(MatSetBlockSize(*A, block));
    for (PetscInt i = first; i < end; i++) {
        const PetscInt row = order ? order[i] : i;
        for (int64_t e = start[row]; e < start[row + 1]; e++)
            if (!diagonal_only || number[column[e]] / block == i / block)
                PetscCall(MatSetValue(*A, i, number[column[e]], csr->value[e], INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatSetOption(*A, MAT_SPD, PETSC_TRUE));
    return PetscFree3(own, other, number);
}

/* Nodes are numbered with x fastest, and z slowest. */
PetscErrorCode place_grid(PetscInt cells, Vec places)
{
    PetscInt first, end;
    PetscScalar *x;
    PetscCall(VecGetOwnershipRange(places, &first, &end));
    PetscCall(VecGetArray(places, &x));
    for (PetscInt i = first, side = cells + 1; i < end; i++) {
        const PetscInt node = i / 3, place[] = {node % side, node / side % side, node / side / side};
        x[i - first] = place[i % 3];
    }
    return VecRestoreArray(places, &x);
}

PetscErrorCode give_rigid_modes(Mat A, Vec places)
{
    MatNullSpace modes;
    PetscCall(MatNullSpaceCreateRigidBody(places, &modes));
    PetscCall(MatSetNearNullSpace(A, modes));
    return MatNullSpaceDestroy(&modes);
}

PetscInt elastic_cells(const char *problem)
{
    const size_t prefix = strlen("elasticity:");
    return strncmp(problem, "elasticity:", prefix) == 0 ? (PetscInt)strtol(problem + prefix, NULL, 10) : 0;
}

static PetscErrorCode test_true_residual(KSP ksp, PetscInt iteration, PetscReal norm,
                                         KSPConvergedReason *reason, void *tolerance)
{
    Vec r;
    (void)iteration;
    PetscCall(KSPBuildResidual(ksp, NULL, NULL, &r));
    PetscCall(VecNorm(r, NORM_2, &norm));
    *reason = norm <= *(const PetscReal *)tolerance ? KSP_CONVERGED_RTOL : KSP_CONVERGED_ITERATING;
    return VecDestroy(&r);
}

/* MINRES knows only the preconditioned norm. So a first solve, which is not timed, counts the iterations that
 * the true residual needs, and the timed one makes just those. */
static PetscErrorCode stop_by_true_residual(KSP ksp, Vec b, PetscReal rtol, Vec x)
{
    KSP trial;
    Mat A, P;
    PC pc, own;
    PCType type;
    PetscReal tolerance;
    PetscInt iterations;
    PetscCall(VecNorm(b, NORM_2, &tolerance));
    tolerance *= rtol;
    PetscCall(KSPGetOperators(ksp, &A, &P));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCGetType(pc, &type));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &trial));
    PetscCall(KSPSetOperators(trial, A, P));
    PetscCall(KSPGetPC(trial, &own));
    PetscCall(PCSetType(own, type));
    PetscCall(KSPSetFromOptions(trial));
    PetscCall(KSPSetConvergenceTest(trial, test_true_residual, &tolerance, NULL));
    PetscCall(KSPSolve(trial, b, x));
    PetscCall(KSPGetIterationNumber(trial, &iterations));
    PetscCall(KSPSetTolerances(ksp, 0, 0, 1e10, iterations));
    PetscCall(KSPSetConvergenceTest(ksp, KSPConvergedSkip, NULL, NULL));
    return KSPDestroy(&trial);
}

static PetscErrorCode solve_once(Mat A, Mat P, PCType preconditioner, Vec b, PetscReal rtol, Vec x,
                                 timed_solve *run)
{
    KSP ksp;
    PC pc;
    KSPConvergedReason reason;
    KSPNormType norm;
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, A, P));
    PetscCall(KSPSetType(ksp, KSPCG));
    PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetTolerances(ksp, rtol, 0, 1e10, 200000));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetType(pc, preconditioner));
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(KSPGetNormType(ksp, &norm));
    if (norm == KSP_NORM_PRECONDITIONED)
        PetscCall(stop_by_true_residual(ksp, b, rtol, x));

    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    const double start = MPI_Wtime();
    PetscCall(KSPSolve(ksp, b, x));
    run->seconds = MPI_Wtime() - start;

    PetscCallMPI(MPI_Bcast(&run->seconds, 1, MPI_DOUBLE, 0, PETSC_COMM_WORLD));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    run->seconds = reason > 0 || norm == KSP_NORM_PRECONDITIONED ? run->seconds : INFINITY;
    PetscCall(KSPGetIterationNumber(ksp, &run->iterations));
    return KSPDestroy(&ksp);
}

PetscErrorCode time_solver(Mat A, Mat P, PCType preconditioner, const char *options, Vec b, PetscReal rtol,
                           timed_solve *best)
{
    Vec x, r;
    PetscInt unused;
    PetscReal b_norm, r_norm;
    PetscCall(PetscOptionsClear(NULL));
    PetscCall(PetscOptionsInsertString(NULL, options));
    const char *more = getenv("PETSC_OPTIONS");
    PetscCall(PetscOptionsInsertString(NULL, more ? more : ""));
    PetscCall(MatCreateVecs(A, &x, NULL));
    *best = (timed_solve){.seconds = INFINITY};
    double total = 0;
    while (total < 0.25) {
        timed_solve run = {0};
        PetscCall(solve_once(A, P, preconditioner, b, rtol, x, &run));
        total += run.seconds;
        *best = run.seconds < best->seconds ? run : *best;
    }
    /* Another version of PETSc may spell an option otherwise, and would then run weaker in silence. */
    PetscCall(PetscOptionsAllUsed(NULL, &unused));
    PetscCheck(unused == 0 || !isfinite(best->seconds), PETSC_COMM_WORLD, PETSC_ERR_USER,
               "PETSc ignored an option of its %s", preconditioner);
    PetscCall(VecDuplicate(x, &r));
    PetscCall(MatResidual(A, b, x, r));
    PetscCall(VecNorm(b, NORM_2, &b_norm));
    PetscCall(VecNorm(r, NORM_2, &r_norm));
    best->residual = r_norm / b_norm;
    best->seconds = best->residual <= 10 * rtol ? best->seconds : INFINITY;
    PetscCall(VecDestroy(&x));
    return VecDestroy(&r);
}
