/* PETSc's CG on a generated problem, with one rank to a core:
 *
 *     mpiexec -n N petsc_cg PROBLEM ones|random [CONFIGURATION]
 *
 * Prints "configuration seconds iterations true-residual" for each configuration that suits the problem, or
 * for the one named. The time is KSPSetUp and KSPSolve. */
#include <petscksp.h>

#include <mopla/mopla.h>

#include "core/random.h"

typedef struct configuration {
    const char *name;
    MatType storage;
    PCType preconditioner;
} configuration;

static const configuration configurations[] = {
    {"aij+jacobi", MATAIJ, PCJACOBI},
    {"sbaij+jacobi", MATSBAIJ, PCJACOBI},
    {"baij+pbjacobi", MATBAIJ, PCPBJACOBI},
    {"sbaij+pbjacobi", MATSBAIJ, PCPBJACOBI},
};

/* This rank's rows of the matrix, or only their entries in the diagonal blocks. */
static PetscErrorCode assemble(const mopla_csr *csr, PetscInt block, PetscBool diagonal_only, Mat *A)
{
    const int64_t *start = csr->row_start;
    const int32_t *column = csr->column;
    PetscInt n = (PetscInt)csr->rows, local = PETSC_DECIDE, first, end, *own, *other;
    PetscCall(PetscSplitOwnershipBlock(PETSC_COMM_WORLD, block, &local, &n));
    PetscCallMPI(MPI_Scan(&local, &end, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
    first = end - local;
    PetscCall(PetscCalloc2(local, &own, local, &other));
    for (PetscInt i = first; i < end; i++)
        for (int64_t e = start[i]; e < start[i + 1]; e++)
            if (!diagonal_only || column[e] / block == i / block)
                (column[e] >= first && column[e] < end ? own : other)[i - first]++;
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, local, local, n, n, 0, own, 0, other, A));
    PetscCall(MatSetBlockSize(*A, block));
    for (PetscInt i = first; i < end; i++)
        for (int64_t e = start[i]; e < start[i + 1]; e++)
            if (!diagonal_only || column[e] / block == i / block)
                PetscCall(MatSetValue(*A, i, column[e], csr->value[e], INSERT_VALUES));
    PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatSetOption(*A, MAT_SPD, PETSC_TRUE));
    return PetscFree2(own, other);
}

static PetscErrorCode fill_rhs(Mat A, const char *kind, Vec b)
{
    if (strcmp(kind, "ones") == 0)
        return MatGetRowSum(A, b);
    PetscInt first, end;
    PetscScalar *values;
    PetscCall(VecGetOwnershipRange(b, &first, &end));
    PetscCall(VecGetArray(b, &values));
    for (PetscInt i = first; i < end; i++)
        values[i - first] = random_uniform(0, i) - 0.5;
    return VecRestoreArray(b, &values);
}

static PetscErrorCode solve(const configuration *c, Mat assembled, Mat diagonal, Vec b)
{
    Mat A;
    Vec x, r;
    KSP ksp;
    PC pc;
    PetscCall(MatConvert(assembled, c->storage, MAT_INITIAL_MATRIX, &A));
    PetscCall(MatCreateVecs(A, &x, &r));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    /* sbaij cannot invert its own diagonal blocks. */
    PetscCall(KSPSetOperators(ksp, A, strcmp(c->preconditioner, PCPBJACOBI) == 0 ? diagonal : A));
    PetscCall(KSPSetType(ksp, KSPCG));
    PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetTolerances(ksp, 1e-10, 0, 1e10, 200000));
    PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetType(pc, c->preconditioner));

    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    const double start = MPI_Wtime();
    PetscCall(KSPSolve(ksp, b, x));
    const double seconds = MPI_Wtime() - start;

    PetscInt iterations;
    PetscReal b_norm, r_norm;
    PetscCall(KSPGetIterationNumber(ksp, &iterations));
    PetscCall(MatResidual(assembled, b, x, r));
    PetscCall(VecNorm(b, NORM_2, &b_norm));
    PetscCall(VecNorm(r, NORM_2, &r_norm));
    PetscCall(
        PetscPrintf(PETSC_COMM_WORLD, "%s %g %d %g\n", c->name, seconds, (int)iterations, r_norm / b_norm));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&r));
    return MatDestroy(&A);
}

int main(int argc, char **argv)
{
    PetscCall(PetscInitializeNoArguments());
    PetscCheck(argc >= 3, PETSC_COMM_WORLD, PETSC_ERR_USER,
               "usage: petsc_cg PROBLEM ones|random [CONFIGURATION]");
    mopla_context *ctx;
    mopla_csr *csr = NULL;
    const bool failed = mopla_context_create(NULL, &ctx) || mopla_problem_generate(ctx, argv[1], &csr);
    PetscCheck(!failed, PETSC_COMM_WORLD, PETSC_ERR_USER, "%s", mopla_context_message(ctx));

    const PetscInt block = strncmp(argv[1], "elasticity", strlen("elasticity")) == 0 ? 3 : 1;
    Mat A, diagonal;
    Vec b;
    PetscCall(assemble(csr, block, PETSC_FALSE, &A));
    PetscCall(assemble(csr, block, PETSC_TRUE, &diagonal));
    mopla_csr_destroy(csr);
    mopla_context_destroy(ctx);
    PetscCall(MatCreateVecs(A, NULL, &b));
    PetscCall(fill_rhs(A, argv[2], b));
    for (size_t i = 0; i < sizeof configurations / sizeof *configurations; i++) {
        const configuration *c = &configurations[i];
        if (argc > 3 ? strcmp(argv[3], c->name) == 0 : block > 1 || strcmp(c->preconditioner, PCJACOBI) == 0)
            PetscCall(solve(c, A, diagonal, b));
    }
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&diagonal));
    PetscCall(MatDestroy(&A));
    return PetscFinalize();
}
