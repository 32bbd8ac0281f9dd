/* PETSc's LSQR on a generated problem with scaled columns, with one rank to a core:
 *
 *     mpiexec -n N petsc_lsqr PROBLEM ITERATIONS
 *
 * Prints "aij seconds iterations accuracy", where the last is the true ||A' r|| / (||A||_F ||r||). The time
 * is KSPSolve. */
#include <petscksp.h>

#include <mopla/mopla.h>

static PetscErrorCode assemble(mopla_context *ctx, const char *problem, Mat *A, Vec *b)
{
    mopla_problem_info info = MOPLA_PROBLEM_INFO_INIT;
    PetscCheck(!mopla_problem_describe(ctx, problem, &info), PETSC_COMM_WORLD, PETSC_ERR_USER, "%s",
               mopla_context_message(ctx));
    PetscInt first, end, *start;
    PetscScalar *values;
    mopla_csr *csr = NULL;
    PetscCall(VecCreateMPI(PETSC_COMM_WORLD, PETSC_DECIDE, (PetscInt)info.rows, b));
    PetscCall(VecGetOwnershipRange(*b, &first, &end));
    PetscCall(VecGetArray(*b, &values));
    const bool failed = mopla_problem_rhs(ctx, problem, first, end - first, values) ||
                        mopla_problem_generate_rows(ctx, problem, first, end - first, &csr);
    PetscCheck(!failed, PETSC_COMM_SELF, PETSC_ERR_USER, "%s", mopla_context_message(ctx));
    PetscCall(VecRestoreArray(*b, &values));
    PetscCall(PetscMalloc1(end - first + 1, &start));
    for (PetscInt i = 0; i <= end - first; i++)
        start[i] = (PetscInt)((const int64_t *)csr->row_start)[i];
    PetscCall(MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, end - first, PETSC_DECIDE, (PetscInt)info.rows,
                                        (PetscInt)info.cols, start, csr->column, csr->value, A));
    mopla_csr_destroy(csr);
    return PetscFree(start);
}

static PetscErrorCode scale_columns(Mat A, Vec scales)
{
    PetscInt n, first, end;
    PetscReal *norms;
    PetscScalar *values;
    PetscCall(VecGetSize(scales, &n));
    PetscCall(PetscMalloc1(n, &norms));
    PetscCall(MatGetColumnNorms(A, NORM_2, norms));
    PetscCall(VecGetOwnershipRange(scales, &first, &end));
    PetscCall(VecGetArray(scales, &values));
    for (PetscInt j = first; j < end; j++)
        values[j - first] = 1 / norms[j];
    PetscCall(VecRestoreArray(scales, &values));
    PetscCall(MatDiagonalScale(A, NULL, scales));
    return PetscFree(norms);
}

static PetscErrorCode solve(Mat A, Vec b, PetscInt iterations)
{
    Vec x, r, normal;
    KSP ksp;
    PC pc;
    PetscCall(MatCreateVecs(A, &x, &r));
    PetscCall(VecDuplicate(x, &normal));
    PetscCall(scale_columns(A, normal));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, A, A));
    PetscCall(KSPSetType(ksp, KSPLSQR));
    PetscCall(KSPSetTolerances(ksp, 0, 0, 1e10, iterations));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetType(pc, PCNONE));

    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    const double start = MPI_Wtime();
    PetscCall(KSPSolve(ksp, b, x));
    const double seconds = MPI_Wtime() - start;

    PetscReal A_norm, r_norm, normal_norm;
    PetscCall(KSPGetIterationNumber(ksp, &iterations));
    PetscCall(MatResidual(A, b, x, r));
    PetscCall(MatMultTranspose(A, r, normal));
    PetscCall(MatNorm(A, NORM_FROBENIUS, &A_norm));
    PetscCall(VecNorm(r, NORM_2, &r_norm));
    PetscCall(VecNorm(normal, NORM_2, &normal_norm));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "aij %g %d %g\n", seconds, (int)iterations,
                          normal_norm / (A_norm * r_norm)));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&r));
    return VecDestroy(&normal);
}

int main(int argc, char **argv)
{
    _Static_assert(sizeof(PetscInt) == sizeof(int32_t), "the generated columns are passed as they are");
    PetscCall(PetscInitializeNoArguments());
    mopla_context *ctx;
    PetscCheck(argc == 3 && !mopla_context_create(NULL, &ctx), PETSC_COMM_WORLD, PETSC_ERR_USER,
               "usage: petsc_lsqr PROBLEM ITERATIONS");
    Mat A;
    Vec b;
    PetscCall(assemble(ctx, argv[1], &A, &b));
    mopla_context_destroy(ctx);
    PetscCall(solve(A, b, (PetscInt)strtol(argv[2], NULL, 10)));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&A));
    return PetscFinalize();
}
