/* A program that does not link Mopla, run with -dll_append. PETSc's own product checks each answer. */
#include <math.h>

#include <petscsnes.h>

#include "tests/bindings/petsc/problems.h"

enum { SIDE = 60, SCATTERING = 1543, FEW_ITERATIONS = 30 };

static const double tolerance = 1e-9;

typedef struct trial {
    Mat A;
    KSP ksp;
    Vec b, x;
} trial;

typedef enum part { WHOLE_SOLVE, MULTIGRID } part;

/* Takes A over. b is in the range of A. */
static PetscErrorCode begin(Mat A, part used, trial *t)
{
    PC pc;
    t->A = A;
    PetscCall(MatCreateVecs(A, &t->x, &t->b));
    PetscCall(VecSetRandom(t->x, NULL));
    PetscCall(MatMult(A, t->x, t->b));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &t->ksp));
    PetscCall(KSPSetOperators(t->ksp, A, A));
    PetscCall(KSPSetTolerances(t->ksp, tolerance, 0, PETSC_DEFAULT, 2000));
    PetscCall(KSPSetNormType(t->ksp, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetType(t->ksp, used == WHOLE_SOLVE ? "mopla" : KSPGMRES));
    PetscCall(KSPGetPC(t->ksp, &pc));
    /* The whole solve must overrule the program's PC. */
    return PCSetType(pc, used == WHOLE_SOLVE ? PCJACOBI : "mopla");
}

static PetscErrorCode end(trial *t)
{
    PetscCall(KSPDestroy(&t->ksp));
    PetscCall(VecDestroy(&t->x));
    PetscCall(VecDestroy(&t->b));
    return MatDestroy(&t->A);
}

static PetscErrorCode expect_reason(const trial *t, KSPConvergedReason wanted)
{
    KSPConvergedReason reason;
    PetscCall(KSPGetConvergedReason(t->ksp, &reason));
    PetscCheck(reason == wanted, PETSC_COMM_SELF, PETSC_ERR_PLIB, "the reason is %s",
               KSPConvergedReasons[reason]);
    return 0;
}

/* A hundredth is left for rounding, and for GMRES's estimate. */
static PetscErrorCode expect_solved(const trial *t, PetscErrorCode (*multiply)(Mat, Vec, Vec))
{
    Vec r;
    PetscReal r_norm, b_norm;
    PetscCall(expect_reason(t, KSP_CONVERGED_RTOL));
    PetscCall(VecDuplicate(t->b, &r));
    PetscCall(multiply(t->A, t->x, r));
    PetscCall(VecAXPY(r, -1, t->b));
    PetscCall(VecNorm(r, NORM_2, &r_norm));
    PetscCall(VecNorm(t->b, NORM_2, &b_norm));
    EXPECT(r_norm <= 1.01 * tolerance * b_norm);
    return VecDestroy(&r);
}

static PetscErrorCode solve(const trial *t, PetscInt *iterations)
{
    PetscCall(KSPSolve(t->ksp, t->b, t->x));
    PetscCall(expect_solved(t, MatMult));
    return iterations ? KSPGetIterationNumber(t->ksp, iterations) : 0;
}

static PetscErrorCode expect_in_view(const trial *t, const char *words)
{
    char text[8192] = "";
    PetscViewer viewer;
    PetscMPIInt rank;
    FILE *file = tmpfile();
    EXPECT(file);
    PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, file, &viewer));
    PetscCall(KSPView(t->ksp, viewer));
    PetscCall(PetscViewerDestroy(&viewer));
    rewind(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    EXPECT(fclose(file) == 0);
    PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
    PetscCheck(rank > 0 || strstr(text, words), PETSC_COMM_SELF, PETSC_ERR_PLIB, "no '%s' in\n%s", words,
               text);
    return 0;
}

static PetscErrorCode new_values_keep_the_set_up(part used, PetscInt stride)
{
    trial t;
    PetscInt iterations;
    PetscMPIInt ranks;
    PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
    PetscCall(assemble_diffusion((diffusion){SIDE, .stride = stride}, &t.A));
    PetscCall(begin(t.A, used, &t));
    for (int step = 0; step < 3; step++) {
        PetscCall(solve(&t, &iterations));
        EXPECT(iterations > 0 && (used == WHOLE_SOLVE || iterations < FEW_ITERATIONS));
        PetscCall(solve(&t, NULL));
        PetscCall(MatScale(t.A, 7));
        PetscCall(MatShift(t.A, 0.01));
    }
    PetscCall(expect_in_view(&t, "set-ups: 1 whole, 2 for new values"));
    PetscCall(expect_in_view(&t, used == WHOLE_SOLVE ? "read the packed matrix" : "level 1: "));
    PetscCall(expect_in_view(&t, ranks > 1 && stride > 1 ? "AIJ, partitioned anew;" : "AIJ;"));
    PetscCall(MatSetOption(t.A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PetscCall(MatSetValue(t.A, 0, SIDE * SIDE / 2, -0.5, INSERT_VALUES));
    PetscCall(MatAssemblyBegin(t.A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(t.A, MAT_FINAL_ASSEMBLY));
    PetscCall(solve(&t, NULL));
    PetscCall(expect_in_view(&t, "set-ups: 2 whole"));
    return end(&t);
}

typedef enum motions { NONE_GIVEN, NEAR_NULL_SPACE, COORDINATES, NULL_SPACE } motions;

static PetscErrorCode solve_truss(part used, motions given, MatType type, PetscInt *iterations)
{
    trial t;
    Vec places;
    MatNullSpace modes;
    PC pc;
    PetscInt rows;
    PetscScalar *coordinates;
    PetscCall(assemble_truss(given != NULL_SPACE, &t.A, &places));
    PetscCall(MatSetOption(t.A, MAT_SYMMETRIC, PETSC_TRUE));
    PetscCall(MatConvert(t.A, type, MAT_INPLACE_MATRIX, &t.A));
    PetscCall(MatNullSpaceCreateRigidBody(places, &modes));
    PetscCall(MatSetNearNullSpace(t.A, given == NEAR_NULL_SPACE ? modes : NULL));
    PetscCall(MatSetNullSpace(t.A, given == NULL_SPACE ? modes : NULL));
    PetscCall(begin(t.A, used, &t));
    if (used == MULTIGRID)
        PetscCall(KSPSetType(t.ksp, KSPCG));
    PetscCall(KSPGetPC(t.ksp, &pc));
    PetscCall(VecGetLocalSize(places, &rows));
    PetscCall(VecGetArray(places, &coordinates));
    if (given == COORDINATES)
        PetscCall(PCSetCoordinates(pc, 3, rows / 3, coordinates));
    PetscCall(VecRestoreArray(places, &coordinates));
    PetscCall(solve(&t, iterations));
    PetscCall(expect_in_view(&t, given == NONE_GIVEN ? "block size: 3" : "near-null vectors: 6"));
    PetscCall(MatNullSpaceDestroy(&modes));
    PetscCall(VecDestroy(&places));
    return end(&t);
}

static PetscErrorCode rigid_motions_reach_multigrid(void)
{
    PetscInt without, with;
    PetscCall(solve_truss(MULTIGRID, NONE_GIVEN, MATAIJ, &without));
    for (motions given = NEAR_NULL_SPACE; given <= NULL_SPACE; given++) {
        PetscCall(solve_truss(MULTIGRID, given, given == COORDINATES ? MATBAIJ : MATAIJ, &with));
        EXPECT(2 * with < without);
    }
    PetscCall(solve_truss(WHOLE_SOLVE, NEAR_NULL_SPACE, MATSBAIJ, NULL));
    return solve_truss(WHOLE_SOLVE, NULL_SPACE, MATAIJ, NULL);
}

static PetscErrorCode a_floating_solution_has_no_mean(part used, double wind)
{
    trial t;
    MatNullSpace constant;
    PetscReal sum, size;
    PetscCall(assemble_diffusion((diffusion){SIDE, SCATTERING, wind, true}, &t.A));
    PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constant));
    PetscCall(MatSetNullSpace(t.A, constant));
    PetscCall(begin(t.A, used, &t));
    if (used == MULTIGRID)
        PetscCall(KSPSetType(t.ksp, KSPCG));
    PetscCall(solve(&t, NULL));
    PetscCall(VecSum(t.x, &sum));
    PetscCall(VecNorm(t.x, NORM_1, &size));
    EXPECT(fabs(sum) <= SIDE * SIDE * PETSC_MACHINE_EPSILON * size);
    PetscCall(MatNullSpaceDestroy(&constant));
    return end(&t);
}

static PetscErrorCode the_transpose_is_solved(part used)
{
    trial t;
    PetscCall(assemble_diffusion((diffusion){SIDE, SCATTERING, .wind = 0.3}, &t.A));
    PetscCall(begin(t.A, used, &t));
    for (int step = 0; step < 2; step++) {
        PetscCall(solve(&t, NULL));
        PetscCall(KSPSolveTranspose(t.ksp, t.b, t.x));
        PetscCall(expect_solved(&t, MatMultTranspose));
        PetscCall(MatShift(t.A, 0.5));
    }
    return end(&t);
}

static PetscErrorCode set_last_diagonal(Mat A, double value)
{
    PetscCall(MatSetValue(A, SIDE * SIDE - 1, SIDE * SIDE - 1, value, INSERT_VALUES));
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY);
}

/* As in a time stepper whose step was too long. Only the last rank has the bad value. */
static PetscErrorCode a_failure_reaches_all_ranks_and_passes(part used)
{
    trial t;
    PC pc;
    PCFailedReason failure;
    PetscCall(assemble_diffusion((diffusion){SIDE, .stride = SCATTERING}, &t.A));
    PetscCall(begin(t.A, used, &t));
    PetscCall(KSPGetPC(t.ksp, &pc));
    for (int step = 0; step < 2; step++) {
        PetscCall(set_last_diagonal(t.A, step ? INFINITY : NAN));
        PetscCall(KSPSolve(t.ksp, t.b, t.x));
        PetscCall(expect_reason(&t, KSP_DIVERGED_PC_FAILED));
        PetscCall(PCGetFailedReason(pc, &failure));
        EXPECT(failure != PC_NOERROR);
        PetscCall(expect_in_view(&t, "the last failed"));
        PetscCall(set_last_diagonal(t.A, 4));
        PetscCall(KSPSetOperators(t.ksp, t.A, t.A));
        PetscCall(solve(&t, NULL));
    }
    PetscCall(set_last_diagonal(t.A, NAN));
    PetscCall(PCSetErrorIfFailure(pc, PETSC_TRUE));
    PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
    const PetscErrorCode raised = PCSetUp(pc);
    PetscCall(PetscPopErrorHandler());
    EXPECT(raised == PETSC_ERR_LIB);
    return end(&t);
}

static PetscErrorCode each_ending_has_its_reason(void)
{
    trial t;
    PetscInt iterations;
    PetscCall(assemble_diffusion((diffusion){.side = SIDE}, &t.A));
    PetscCall(begin(t.A, WHOLE_SOLVE, &t));
    PetscCall(VecSetRandom(t.b, NULL)); /* so that no x meets it exactly */
    const struct {
        double rtol, atol;
        PetscInt limit;
        KSPConvergedReason reason;
    } endings[] = {{tolerance, 0, 2, KSP_DIVERGED_ITS},
                   {0, 1e-3, 2000, KSP_CONVERGED_ATOL},
                   {1e-30, 0, 20000, KSP_DIVERGED_BREAKDOWN},
                   {tolerance, 0, 2000, KSP_CONVERGED_RTOL}};
    for (size_t k = 0; k < sizeof endings / sizeof *endings; k++) {
        PetscCall(KSPSetTolerances(t.ksp, endings[k].rtol, endings[k].atol, PETSC_DEFAULT, endings[k].limit));
        PetscCall(KSPSolve(t.ksp, t.b, t.x));
        PetscCall(expect_reason(&t, endings[k].reason));
    }
    PetscCall(KSPSetInitialGuessNonzero(t.ksp, PETSC_TRUE));
    PetscCall(solve(&t, &iterations));
    EXPECT(iterations == 0);
    PetscCall(VecSet(t.b, INFINITY));
    PetscCall(KSPSolve(t.ksp, t.b, t.x));
    PetscCall(expect_reason(&t, KSP_DIVERGED_NANORINF));
    return end(&t);
}

static PetscErrorCode multiply_hidden(Mat shell, Vec x, Vec y)
{
    Mat hidden;
    PetscCall(MatShellGetContext(shell, &hidden));
    return MatMult(hidden, x, y);
}

/* The answer is for the operator as it is now, whatever the preconditioner was made from. */
static PetscErrorCode other_operators_are_applied_by_petsc(void)
{
    trial t;
    Mat aij, shell, nest;
    PetscInt rows, with, without;
    PetscCall(assemble_diffusion((diffusion){SIDE / 2, SCATTERING, .wind = 0.3}, &aij));
    PetscCall(MatCreateNest(PETSC_COMM_WORLD, 1, NULL, 1, NULL, &aij, &nest));
    PetscCall(begin(nest, WHOLE_SOLVE, &t));
    PetscCall(solve(&t, NULL));
    PetscCall(MatShift(aij, 0.01));
    PetscCall(solve(&t, NULL));
    PetscCall(KSPSetOperators(t.ksp, aij, aij));
    PetscCall(solve(&t, NULL));
    PetscCall(KSPSetReusePreconditioner(t.ksp, PETSC_TRUE));
    PetscCall(MatShift(aij, 0.01));
    PetscCall(solve(&t, NULL));
    PetscCall(expect_in_view(&t, "through its product"));
    PetscCall(KSPSetReusePreconditioner(t.ksp, PETSC_FALSE));
    PetscCall(MatGetLocalSize(aij, &rows, NULL));
    PetscCall(MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, aij, &shell));
    PetscCall(MatShellSetOperation(shell, MATOP_MULT, OPERATION(multiply_hidden)));
    PetscCall(KSPSetOperators(t.ksp, shell, shell));
    PetscCall(solve(&t, &without));
    PetscCall(expect_in_view(&t, "no entries"));
    PetscCall(KSPSetOperators(t.ksp, shell, aij));
    PetscCall(KSPSetType(t.ksp, KSPGMRES));
    PetscCall(solve(&t, &with));
    EXPECT(with < FEW_ITERATIONS && with < without);
    PetscCall(MatDestroy(&shell));
    PetscCall(MatDestroy(&aij));
    return end(&t);
}

static PetscErrorCode compare_residuals(KSP ksp, PetscInt iteration, PetscReal told, void *calls)
{
    Vec r;
    PetscReal norm;
    EXPECT(iteration == (*(PetscInt *)calls)++);
    PetscCall(KSPBuildResidual(ksp, NULL, NULL, &r));
    PetscCall(VecNorm(r, NORM_2, &norm));
    EXPECT(fabs(norm - told) <= 0.01 * told);
    return VecDestroy(&r);
}

static PetscErrorCode monitors_see_each_iterate(void)
{
    trial t;
    PetscInt calls = 0, iterations;
    PetscCall(assemble_diffusion((diffusion){SIDE / 2, .stride = SCATTERING}, &t.A));
    PetscCall(begin(t.A, WHOLE_SOLVE, &t));
    PetscCall(KSPMonitorSet(t.ksp, compare_residuals, &calls, NULL));
    PetscCall(solve(&t, &iterations));
    EXPECT(calls == iterations + 1);
    return end(&t);
}

/* PETSc's own test is on the preconditioned residual. */
static PetscErrorCode an_empty_row_is_not_hidden(void)
{
    trial t;
    KSPConvergedReason reason;
    PetscCall(assemble_diffusion((diffusion){.side = SIDE / 2}, &t.A));
    PetscCall(MatZeroRowsColumns(t.A, 1, (PetscInt[]){100}, 0, NULL, NULL));
    PetscCall(begin(t.A, MULTIGRID, &t));
    PetscCall(KSPSetNormType(t.ksp, KSP_NORM_PRECONDITIONED));
    PetscCall(KSPSetTolerances(t.ksp, 1e-5, 0, PETSC_DEFAULT, FEW_ITERATIONS));
    PetscCall(VecSet(t.b, 1));
    PetscCall(KSPSolve(t.ksp, t.b, t.x));
    PetscCall(KSPGetConvergedReason(t.ksp, &reason));
    EXPECT(reason < 0);
    return end(&t);
}

/* Block-Jacobi would be quicker here, but takes over 150 iterations. */
static PetscErrorCode a_program_with_traps_and_a_limit_for_multigrid_runs(part used)
{
    trial t;
    PetscCall(assemble_diffusion((diffusion){.side = SIDE}, &t.A));
    PetscCall(begin(t.A, used, &t));
    PetscCall(KSPSetTolerances(t.ksp, tolerance, 0, PETSC_DEFAULT, FEW_ITERATIONS));
    PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_ON));
    PetscCall(solve(&t, NULL));
    PetscCall(PetscFPTrapPop());
    return end(&t);
}

/* f = A u + u^3 / 1000 - b. */
static PetscErrorCode cubic_residual(SNES snes, Vec u, Vec f, void *system)
{
    const trial *t = system;
    (void)snes;
    PetscCall(VecPointwiseMult(f, u, u));
    PetscCall(VecPointwiseMult(f, f, u));
    PetscCall(VecAXPBY(f, -1, 1e-3, t->b));
    return MatMultAdd(t->A, u, f, f);
}

static PetscErrorCode newton_converges_by_finite_differences(void)
{
    trial t;
    SNES snes;
    SNESConvergedReason reason;
    PetscCall(assemble_diffusion((diffusion){.side = SIDE / 6}, &t.A));
    PetscCall(begin(t.A, WHOLE_SOLVE, &t));
    PetscCall(KSPSetTolerances(t.ksp, 1e-12, 0, PETSC_DEFAULT, 2000));
    PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
    PetscCall(SNESSetKSP(snes, t.ksp));
    PetscCall(SNESSetFunction(snes, NULL, cubic_residual, &t));
    PetscCall(SNESSetUseMatrixFree(snes, PETSC_FALSE, PETSC_TRUE));
    PetscCall(VecSet(t.x, 1));
    PetscCall(SNESSolve(snes, NULL, t.x));
    PetscCall(SNESGetConvergedReason(snes, &reason));
    EXPECT(reason == SNES_CONVERGED_FNORM_RELATIVE);
    PetscCall(expect_reason(&t, KSP_CONVERGED_ITS));
    PetscCall(SNESDestroy(&snes));
    return end(&t);
}

/* The emulator is slow, so it gets one small solve with each part. */
static PetscErrorCode try_the_gpu(void)
{
    for (part used = WHOLE_SOLVE; used <= MULTIGRID; used++) {
        trial t;
        PetscCall(assemble_diffusion((diffusion){.side = SIDE / 3}, &t.A));
        PetscCall(begin(t.A, used, &t));
        PetscCall(solve(&t, NULL));
        PetscCall(expect_in_view(&t, "on the cuda"));
        PetscCall(end(&t));
    }
    return PetscFinalize();
}

int main(int argc, char **argv)
{
    PetscBool has_device;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsHasName(NULL, NULL, "-mopla_device", &has_device));
    if (has_device)
        return try_the_gpu();
    for (part used = WHOLE_SOLVE; used <= MULTIGRID; used++) {
        PetscCall(new_values_keep_the_set_up(used, 1));
        PetscCall(new_values_keep_the_set_up(used, SCATTERING));
        PetscCall(a_floating_solution_has_no_mean(used, 0));
        PetscCall(the_transpose_is_solved(used));
        PetscCall(a_failure_reaches_all_ranks_and_passes(used));
        PetscCall(a_program_with_traps_and_a_limit_for_multigrid_runs(used));
    }
    PetscCall(a_floating_solution_has_no_mean(WHOLE_SOLVE, 0.01));
    PetscCall(rigid_motions_reach_multigrid());
    PetscCall(each_ending_has_its_reason());
    PetscCall(other_operators_are_applied_by_petsc());
    PetscCall(monitors_see_each_iterate());
    PetscCall(an_empty_row_is_not_hidden());
    PetscCall(newton_converges_by_finite_differences());
    return PetscFinalize();
}
