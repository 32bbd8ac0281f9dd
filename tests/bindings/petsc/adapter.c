/* The shell Mat and PC against PETSc's own, on any number of ranks. From three, the second owns nothing. */
#include <float.h>
#include <petscksp.h>
#include <stdbool.h>

#include "mopla_petsc.h"

enum { BLOCK = 3, ROWS = 4 * BLOCK, PER_ROW = 5 };

#define EXPECT(holds) PetscCheck(holds, PETSC_COMM_SELF, PETSC_ERR_PLIB, "expected %s", #holds)

static PetscErrorCode assemble(PetscInt cols, Mat *A)
{
    PetscMPIInt rank, ranks;
    PetscInt first, end, n;
    PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
    PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
    const bool owns = ranks < 3 || rank != 1;
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, owns * ROWS, owns * cols, PETSC_DETERMINE, PETSC_DETERMINE,
                           PER_ROW, NULL, PER_ROW, NULL, A));
    PetscCall(MatGetOwnershipRange(*A, &first, &end));
    PetscCall(MatGetSize(*A, NULL, &n));
    for (PetscInt i = first; i < end; i++)
        for (PetscInt k = 0; k < PER_ROW; k++)
            PetscCall(
                MatSetValue(*A, i, (i + k * k) % n, k == 0 ? 8.1 : sin((double)(i + 7 * k)), ADD_VALUES));
    PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY);
}

/* Overwrites `found`. */
static PetscErrorCode expect_near(Vec found, Vec wanted, double least, double most)
{
    PetscReal gap, size;
    PetscCall(VecAXPY(found, -1, wanted));
    PetscCall(VecNorm(found, NORM_2, &gap));
    PetscCall(VecNorm(wanted, NORM_2, &size));
    EXPECT(size > 0 && gap >= least * size && gap <= most * size);
    return 0;
}

static PetscErrorCode compare_products(Mat aij, Mat packed, double least, double most)
{
    Vec x[2], y[2];
    for (int k = 0; k < 2; k++)
        PetscCall(MatCreateVecs(aij, &x[k], &y[k]));
    PetscCall(VecSetRandom(x[0], NULL));
    PetscCall(MatMult(aij, x[0], y[0]));
    PetscCall(MatMult(packed, x[0], y[1]));
    PetscCall(expect_near(y[1], y[0], least, most));
    PetscCall(MatMultTranspose(aij, y[0], x[0]));
    PetscCall(MatMultTranspose(packed, y[0], x[1]));
    PetscCall(expect_near(x[1], x[0], least, most));
    PetscCall(MatMultAdd(aij, x[0], y[0], y[1]));
    PetscCall(MatMultAdd(packed, x[0], y[0], y[0]));
    PetscCall(expect_near(y[1], y[0], least, most));
    for (int k = 0; k < 2; k++) {
        PetscCall(VecDestroy(&x[k]));
        PetscCall(VecDestroy(&y[k]));
    }
    return 0;
}

static PetscErrorCode products_agree(PetscInt cols)
{
    Mat aij, packed;
    PetscCall(assemble(cols, &aij));
    PetscCall(MatCreateMopla(aij, &packed));
    PetscCall(compare_products(aij, packed, 0, PER_ROW * DBL_EPSILON));
    PetscCall(MatScale(aij, 3));
    MatNullSpace given, kept;
    PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &given));
    PetscCall(MatSetNullSpace(aij, given));
    PetscCall(MatMoplaUpdate(packed, aij));
    PetscCall(MatGetNullSpace(packed, &kept));
    EXPECT(kept == given);
    PetscCall(MatNullSpaceDestroy(&given));
    PetscCall(compare_products(aij, packed, 0, PER_ROW * DBL_EPSILON));
    PetscCall(MatDestroy(&aij));
    return MatDestroy(&packed);
}

/* pc[1] is Mopla's if `type` has blocks, and reads the packed matrix if asked. Then the values change. */
static PetscErrorCode preconditioners_agree(PCType type, bool from_packed)
{
    Mat aij, packed;
    Vec x, y[2];
    PC pc[2];
    PetscCall(assemble(ROWS, &aij));
    PetscCall(MatSetBlockSize(aij, BLOCK));
    PetscCall(MatCreateMopla(aij, &packed));
    PetscCall(MatCreateVecs(aij, &x, NULL));
    PetscCall(VecSetRandom(x, NULL));
    for (int k = 0; k < 2; k++) {
        PetscCall(VecDuplicate(x, &y[k]));
        PetscCall(PCCreate(PETSC_COMM_WORLD, &pc[k]));
        PetscCall(PCSetType(pc[k], type));
        PetscCall(PCSetOperators(pc[k], aij, k && from_packed ? packed : aij));
    }
    for (int again = 0; again < 2 && strcmp(type, PCPBJACOBI) == 0; again++)
        PetscCall(PCSetMopla(pc[1]));
    for (int step = 0; step < 2; step++) {
        for (int k = 0; k < 2; k++)
            PetscCall(PCApply(pc[k], x, y[k]));
        PetscCall(expect_near(y[1], y[0], 0, 4 * BLOCK * DBL_EPSILON));
        PetscCall(MatShift(aij, 2));
        PetscCall(MatMoplaUpdate(packed, aij));
    }
    for (int k = 0; k < 2; k++) {
        PetscCall(VecDestroy(&y[k]));
        PetscCall(PCDestroy(&pc[k]));
    }
    PetscCall(VecDestroy(&x));
    PetscCall(MatDestroy(&packed));
    return MatDestroy(&aij);
}

static PetscErrorCode faults_are_errors(void)
{
    Mat aij, dense, packed, copy;
    PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 2, 2, 1, NULL, &aij));
    PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
    PetscCall(MatSetValue(aij, 0, 0, 1, INSERT_VALUES));
    EXPECT(MatCreateMopla(aij, &packed) == PETSC_ERR_ARG_WRONGSTATE && !packed);
    PetscCall(MatAssemblyBegin(aij, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(aij, MAT_FINAL_ASSEMBLY));
    PetscCall(MatConvert(aij, MATDENSE, MAT_INITIAL_MATRIX, &dense));
    EXPECT(MatCreateMopla(dense, &packed) == PETSC_ERR_SUP);
    EXPECT(MatMoplaUpdate(dense, aij) == PETSC_ERR_ARG_WRONG);
    PetscCall(MatCreateMopla(aij, &packed));
    EXPECT(MatScale(packed, 2) == PETSC_ERR_SUP);
    EXPECT(MatDuplicate(packed, MAT_COPY_VALUES, &copy) == PETSC_ERR_SUP);
    PetscCall(PetscPopErrorHandler());
    PetscCall(MatDestroy(&packed));
    PetscCall(MatDestroy(&dense));
    return MatDestroy(&aij);
}

static PetscErrorCode set_corner(Mat A, double value)
{
    PetscCall(MatSetValue(A, 0, 0, value, INSERT_VALUES));
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY);
}

/* Only the first rank has the bad row. */
static PetscErrorCode a_failure_reaches_all_ranks(double diagonal)
{
    Mat aij, packed;
    Vec x, b;
    KSP ksp;
    PC pc;
    KSPConvergedReason reason;
    PetscCall(assemble(ROWS, &aij));
    PetscCall(MatCreateVecs(aij, &x, &b));
    PetscCall(VecSet(b, 1));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, aij, aij));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetMopla(pc));
    for (int retry = 0; retry < 2; retry++) {
        PetscCall(set_corner(aij, retry ? 8 : diagonal));
        PetscCall(KSPSetOperators(ksp, aij, aij));
        PetscCall(KSPSolve(ksp, b, x));
        PetscCall(KSPGetConvergedReason(ksp, &reason));
        EXPECT(reason == (retry ? KSP_CONVERGED_RTOL : KSP_DIVERGED_PC_FAILED));
    }
    PetscCall(set_corner(aij, INFINITY));
    PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
    EXPECT(MatCreateMopla(aij, &packed) == PETSC_ERR_LIB);
    PetscCall(PetscPopErrorHandler());
    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
    return MatDestroy(&aij);
}

int main(int argc, char **argv)
{
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(products_agree(ROWS));
    PetscCall(products_agree(ROWS - 5));
    PetscCall(PetscOptionsSetValue(NULL, "-pc_mopla_storage", "fp64"));
    PetscCall(preconditioners_agree(PCPBJACOBI, true));
    PetscCall(preconditioners_agree(PCPBJACOBI, false));
    PetscCall(preconditioners_agree(PCJACOBI, true));
    PetscCall(faults_are_errors());
    PetscCall(PetscOptionsSetValue(NULL, "-pc_mopla_block_size", "1"));
    PetscCall(a_failure_reaches_all_ranks(0));
    PetscCall(a_failure_reaches_all_ranks(INFINITY));
    return PetscFinalize();
}
