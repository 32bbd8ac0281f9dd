/* PETSc's CG, with one rank to a core:
 *
 *     mpiexec -n N petsc_cg PROBLEM|/FILE ones|random jacobi|icc|gamg|CONFIGURATION
 *
 * Prints "configuration seconds iterations true-residual" for each configuration of that family that suits
 * the problem, or for the one named, unless it fails to converge. The time is KSPSetUp and KSPSolve. */
#include <petscksp.h>

#include <mopla/mopla.h>

#include "core/random.h"

typedef struct configuration {
    const char *name, *family;
    MatType storage;
    PCType preconditioner;
    const char *options;
} configuration;

static const configuration configurations[] = {
    {"aij+jacobi", "jacobi", MATAIJ, PCJACOBI, ""},
    {"sbaij+jacobi", "jacobi", MATSBAIJ, PCJACOBI, ""},
    {"baij+pbjacobi", "jacobi", MATBAIJ, PCPBJACOBI, ""},
    {"sbaij+pbjacobi", "jacobi", MATSBAIJ, PCPBJACOBI, ""},
    {"aij+icc", "icc", MATAIJ, PCBJACOBI, "-sub_pc_type icc"},
    {"sbaij+icc", "icc", MATSBAIJ, PCBJACOBI, "-sub_pc_type icc"},
    {"aij+gamg", "gamg", MATAIJ, PCGAMG, ""},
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

/* Multigrid needs them for elasticity. Nodes are numbered with x fastest, and z slowest. */
static PetscErrorCode give_rigid_modes(Mat A, PetscInt cells)
{
    Vec places;
    MatNullSpace modes;
    PetscInt first, end;
    PetscScalar *x;
    PetscCall(MatCreateVecs(A, &places, NULL));
    PetscCall(VecGetOwnershipRange(places, &first, &end));
    PetscCall(VecGetArray(places, &x));
    for (PetscInt i = first, side = cells + 1; i < end; i++) {
        const PetscInt node = i / 3, place[] = {node % side, node / side % side, node / side / side};
        x[i - first] = place[i % 3];
    }
    PetscCall(VecRestoreArray(places, &x));
    PetscCall(MatNullSpaceCreateRigidBody(places, &modes));
    PetscCall(MatSetNearNullSpace(A, modes));
    PetscCall(MatNullSpaceDestroy(&modes));
    return VecDestroy(&places);
}

/* `seconds` is infinite if it does not converge. */
static PetscErrorCode solve_once(const configuration *c, Mat A, Mat diagonal, Vec b, Vec x, double *seconds,
                                 PetscInt *iterations)
{
    KSP ksp;
    PC pc;
    KSPConvergedReason reason;
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    /* sbaij cannot invert its own diagonal blocks. */
    PetscCall(KSPSetOperators(ksp, A, strcmp(c->preconditioner, PCPBJACOBI) == 0 ? diagonal : A));
    PetscCall(KSPSetType(ksp, KSPCG));
    PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetTolerances(ksp, 1e-10, 0, 1e10, 200000));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetType(pc, c->preconditioner));
    PetscCall(PetscOptionsInsertString(NULL, c->options));
    PetscCall(KSPSetFromOptions(ksp));

    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    const double start = MPI_Wtime();
    PetscCall(KSPSolve(ksp, b, x));
    *seconds = MPI_Wtime() - start;

    PetscCallMPI(MPI_Bcast(seconds, 1, MPI_DOUBLE, 0, PETSC_COMM_WORLD));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    *seconds = reason > 0 ? *seconds : INFINITY;
    PetscCall(KSPGetIterationNumber(ksp, iterations));
    return KSPDestroy(&ksp);
}

/* A short solve gets its best of several turns. `cells` is 0 unless the problem is elasticity. */
static PetscErrorCode solve(const configuration *c, Mat assembled, Mat diagonal, Vec b, PetscInt cells)
{
    Mat A;
    Vec x, r;
    PetscInt iterations = 0;
    PetscReal b_norm, r_norm;
    double best = INFINITY, total = 0, seconds;
    PetscCall(MatConvert(assembled, c->storage, MAT_INITIAL_MATRIX, &A));
    PetscCall(MatSetOption(A, MAT_SPD, PETSC_TRUE));
    PetscCall(MatCreateVecs(A, &x, &r));
    if (cells > 0 && strcmp(c->preconditioner, PCGAMG) == 0)
        PetscCall(give_rigid_modes(A, cells));
    while (total < 0.25) {
        PetscCall(solve_once(c, A, diagonal, b, x, &seconds, &iterations));
        total += seconds;
        best = PetscMin(best, seconds);
    }
    PetscCall(MatResidual(assembled, b, x, r));
    PetscCall(VecNorm(b, NORM_2, &b_norm));
    PetscCall(VecNorm(r, NORM_2, &r_norm));
    if (isfinite(best))
        PetscCall(
            PetscPrintf(PETSC_COMM_WORLD, "%s %g %d %g\n", c->name, best, (int)iterations, r_norm / b_norm));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&r));
    return MatDestroy(&A);
}

int main(int argc, char **argv)
{
    PetscCall(PetscInitializeNoArguments());
    PetscCheck(argc == 4, PETSC_COMM_WORLD, PETSC_ERR_USER,
               "usage: petsc_cg PROBLEM|/FILE ones|random jacobi|icc|gamg|CONFIGURATION");
    mopla_context *ctx;
    mopla_csr *csr = NULL;
    const bool failed = mopla_context_create(NULL, &ctx) ||
                        (argv[1][0] == '/' ? mopla_csr_read : mopla_problem_generate)(ctx, argv[1], &csr);
    PetscCheck(!failed, PETSC_COMM_WORLD, PETSC_ERR_USER, "%s", mopla_context_message(ctx));

    const size_t prefix = strlen("elasticity:");
    const PetscInt cells = strncmp(argv[1], "elasticity:", prefix) == 0
                               ? (PetscInt)strtol(argv[1] + prefix, NULL, 10)
                               : 0,
                   block = cells > 0 ? 3 : 1;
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
        const bool suits = block > 1 || strcmp(c->preconditioner, PCPBJACOBI) != 0;
        if (strcmp(argv[3], c->name) == 0 || (strcmp(argv[3], c->family) == 0 && suits))
            PetscCall(solve(c, A, diagonal, b, cells));
    }
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&diagonal));
    PetscCall(MatDestroy(&A));
    return PetscFinalize();
}
