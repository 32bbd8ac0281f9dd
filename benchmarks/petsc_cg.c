/* PETSc's CG, with one rank to a core:
 *
 *     mpiexec -n N petsc_cg PROBLEM|/FILE ones|random jacobi|icc|gamg|CONFIGURATION
 *
 * Prints "configuration seconds iterations true-residual" for each configuration of that family that suits
 * the problem, or for the one named, unless it fails to converge. The time is KSPSetUp and KSPSolve. */
#include "benchmarks/petsc_solve.h"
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

/* `cells` is 0 unless the problem is elasticity. */
static PetscErrorCode solve(const configuration *c, Mat assembled, Mat diagonal, Vec b, PetscInt cells)
{
    Mat A;
    timed_solve run;
    PetscCall(MatConvert(assembled, c->storage, MAT_INITIAL_MATRIX, &A));
    PetscCall(MatSetOption(A, MAT_SPD, PETSC_TRUE));
    if (cells > 0 && strcmp(c->preconditioner, PCGAMG) == 0) {
        Vec places;
        PetscCall(MatCreateVecs(A, &places, NULL));
        PetscCall(place_grid(cells, places));
        PetscCall(give_rigid_modes(A, places));
        PetscCall(VecDestroy(&places));
    }
    /* sbaij cannot invert its own diagonal blocks. */
    Mat P = strcmp(c->preconditioner, PCPBJACOBI) == 0 ? diagonal : A;
    PetscCall(time_solver(A, P, c->preconditioner, c->options, b, 1e-10, &run));
    if (isfinite(run.seconds))
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s %g %d %g\n", c->name, run.seconds, (int)run.iterations,
                              run.residual));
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

    const PetscInt cells = elastic_cells(argv[1]), block = cells > 0 ? 3 : 1;
    Mat A, diagonal;
    Vec b;
    PetscCall(assemble(csr, block, NULL, PETSC_FALSE, &A));
    PetscCall(assemble(csr, block, NULL, PETSC_TRUE, &diagonal));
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
