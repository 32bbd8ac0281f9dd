/* PETSc's CG on an AIJ matrix with its own block-Jacobi, and then on Mopla's Mat and PC:
 *
 *     mpiexec -n 2 petsc_solve [-problem elasticity:12 | -file MATRIX.mtx] [-block_size 3] */
#include <petscksp.h>

#include <mopla/mopla.h>

#include "mopla_petsc.h"

/* In place of an application's own assembly. */
static PetscErrorCode assemble(const mopla_csr *csr, PetscInt block_size, Mat *A)
{
    const int64_t *start = csr->row_start;
    const int32_t *column = csr->column;
    PetscInt n = (PetscInt)csr->rows, rows = PETSC_DECIDE, end, *row_start, *columns;
    PetscCheck(block_size > 0 && n % block_size == 0, PETSC_COMM_WORLD, PETSC_ERR_USER,
               "-block_size must divide the order, %" PetscInt_FMT, n);
    PetscCall(PetscSplitOwnershipBlock(PETSC_COMM_WORLD, block_size, &rows, &n));
    PetscCallMPI(MPI_Scan(&rows, &end, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
    const int64_t first = start[end - rows];
    PetscCall(PetscMalloc2(rows + 1, &row_start, start[end] - first, &columns));
    for (PetscInt i = 0; i <= rows; i++)
        row_start[i] = (PetscInt)(start[end - rows + i] - first);
    for (int64_t e = first; e < start[end]; e++)
        columns[e - first] = column[e];
    PetscCall(MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, rows, rows, n, n, row_start, columns,
                                        csr->value + first, A));
    PetscCall(MatSetBlockSize(*A, block_size));
    return PetscFree2(row_start, columns);
}

static PetscErrorCode solve(Mat aij, Vec b, Vec x, bool with_mopla, PetscInt *iterations)
{
    Mat A = NULL;
    KSP ksp;
    PC pc;
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetType(ksp, KSPCG));
    PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetTolerances(ksp, 1e-10, 0, 1e10, 200000));
    PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
    PetscCall(KSPGetPC(ksp, &pc));
    const double start = MPI_Wtime();
    if (with_mopla) {
        PetscCall(MatCreateMopla(aij, &A));
        PetscCall(KSPSetOperators(ksp, A, A));
        PetscCall(PCSetMopla(pc));
    } else {
        PetscCall(KSPSetOperators(ksp, aij, aij));
        PetscCall(PCSetType(pc, PCPBJACOBI));
    }
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(KSPSolve(ksp, b, x));
    const double seconds = MPI_Wtime() - start;

    PetscReal b_norm, r_norm;
    Vec r;
    PetscCall(VecDuplicate(b, &r));
    PetscCall(MatResidual(aij, b, x, r));
    PetscCall(VecNorm(b, NORM_2, &b_norm));
    PetscCall(VecNorm(r, NORM_2, &r_norm));
    PetscCall(KSPGetIterationNumber(ksp, iterations));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                          "%s: %" PetscInt_FMT " iterations in %.3f s, to a relative residual of %.1e\n",
                          with_mopla ? "Mopla" : "PETSc", *iterations, seconds, r_norm / b_norm));
    PetscCall(VecDestroy(&r));
    PetscCall(MatDestroy(&A));
    return KSPDestroy(&ksp);
}

int main(int argc, char **argv)
{
    char problem[64] = "elasticity:12", file[PETSC_MAX_PATH_LEN] = "";
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsGetString(NULL, NULL, "-problem", problem, sizeof problem, NULL));
    PetscCall(PetscOptionsGetString(NULL, NULL, "-file", file, sizeof file, NULL));
    PetscInt block_size = !*file && strstr(problem, "elasticity") ? 3 : 1, theirs, ours;
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-block_size", &block_size, NULL));
    if (block_size == 1) /* or Mopla would find blocks in the pattern */
        PetscCall(PetscOptionsSetValue(NULL, "-pc_mopla_block_size", "1"));

    mopla_context *ctx;
    mopla_csr *csr = NULL;
    const bool failed =
        mopla_context_create(NULL, &ctx) ||
        (*file ? mopla_csr_read(ctx, file, &csr) : mopla_problem_generate(ctx, problem, &csr));
    PetscCheck(!failed, PETSC_COMM_WORLD, PETSC_ERR_USER, "%s", mopla_context_message(ctx));
    Mat A;
    Vec b, x;
    PetscCall(assemble(csr, block_size, &A));
    mopla_csr_destroy(csr);
    mopla_context_destroy(ctx);

    PetscCall(MatCreateVecs(A, &x, &b));
    PetscCall(MatGetRowSum(A, b));
    PetscCall(solve(A, b, x, false, &theirs));
    PetscCall(solve(A, b, x, true, &ours));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "the iterations are %s 5%%\n",
                          20 * PetscAbsInt(ours - theirs) <= theirs ? "within" : "apart by more than"));
    PetscCall(VecDestroy(&b));
    PetscCall(VecDestroy(&x));
    PetscCall(MatDestroy(&A));
    return PetscFinalize();
}
