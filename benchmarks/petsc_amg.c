/* PETSc's CG with hypre's BoomerAMG or with GAMG, tuned, and with one rank to a core:
 *
 *     mpiexec -n N petsc_amg PROBLEM|/STEM.mtx RTOL all|hypre|gamg|CONFIGURATION
 *
 * A generated problem keeps its order, and has b = A 1. A file is put in reverse Cuthill-McKee order, and
 * needs STEM_b.mtx, and STEM_xyz.mtx with the x, y, z and component of each unknown.
 *
 * Prints "configuration seconds iterations true-residual peak-bytes" for each configuration of that family
 * that suits the problem, or for the one named, unless it fails to converge. The time is KSPSetUp and
 * KSPSolve. The peak is the sum over the ranks of the most that each held in that time, with A and b. */
#include <malloc.h>

#include "benchmarks/petsc_solve.h"

typedef struct configuration {
    const char *name;
    PCType family;
    PetscInt block; /* the unknowns to a node that it suits */
    const char *options;
} configuration;

#define BOOMERAMG(threshold)                                             \
    "-pc_hypre_type boomeramg -pc_hypre_boomeramg_coarsen_type HMIS "    \
    "-pc_hypre_boomeramg_interp_type ext+i -pc_hypre_boomeramg_P_max 4 " \
    "-pc_hypre_boomeramg_agg_nl 1 -pc_hypre_boomeramg_no_CF "            \
    "-pc_hypre_boomeramg_relax_type_down SOR/Jacobi "                    \
    "-pc_hypre_boomeramg_relax_type_up backward-SOR/Jacobi "             \
    "-pc_hypre_boomeramg_strong_threshold " threshold
#define GAMG(steps) "-pc_gamg_agg_nsmooths 1 -mg_levels_ksp_max_it " steps " "
#define GAMG_PLAIN GAMG("1") "-pc_gamg_aggressive_coarsening 0 "
#define GAMG_AGGRESSIVE GAMG("1") "-pc_gamg_aggressive_coarsening 1 -pc_gamg_threshold 0.02 "
#define SOR "-mg_levels_ksp_type richardson -mg_levels_pc_type sor"
#define GAMG_NODES(steps, threshold) GAMG(steps) "-mg_levels_pc_type pbjacobi -pc_gamg_threshold " threshold

static const configuration configurations[] = {
    {"hypre-0.25", PCHYPRE, 1, BOOMERAMG("0.25")},
    {"hypre-0.5", PCHYPRE, 1, BOOMERAMG("0.5")},
    {"gamg-plain", PCGAMG, 1, GAMG_PLAIN},
    {"gamg-plain-sor", PCGAMG, 1, GAMG_PLAIN SOR},
    {"gamg-aggressive", PCGAMG, 1, GAMG_AGGRESSIVE},
    {"gamg-aggressive-sor", PCGAMG, 1, GAMG_AGGRESSIVE SOR},
    /* High contrast can hide the top of the spectrum, and Chebyshev's smoother then breaks CG down. */
    {"gamg-aggressive-margin", PCGAMG, 1, GAMG_AGGRESSIVE "-mg_levels_ksp_chebyshev_esteig 0,0.1,0,1.3"},
    {"gamg-rigid-0", PCGAMG, 3, GAMG_NODES("1", "0")},
    {"gamg-rigid-0.01", PCGAMG, 3, GAMG_NODES("1", "0.01")},
    {"gamg-rigid-0-two-steps", PCGAMG, 3, GAMG_NODES("2", "0")},
    {"gamg-rigid-0.01-two-steps", PCGAMG, 3, GAMG_NODES("2", "0.01")},
};

#define REQUIRE(ctx, call) \
    PetscCheck((call) == MOPLA_OK, PETSC_COMM_SELF, PETSC_ERR_USER, "%s", mopla_context_message(ctx))

/* The unknowns in the reverse Cuthill-McKee order of their nodes. */
static PetscErrorCode order_nodes(const mopla_csr *csr, PetscInt block, PetscInt *order)
{
    const int64_t *start = csr->row_start;
    const int32_t *column = csr->column;
    const PetscInt nodes = (PetscInt)csr->rows / block, *node_order;
    PetscInt *first, *neighbour, count = 0;
    PetscScalar *zeros;
    Mat graph;
    IS rows, columns;
    PetscCall(PetscCalloc3(nodes + 1, &first, start[csr->rows], &neighbour, start[csr->rows], &zeros));
    for (int64_t i = 0; i < nodes; i++) {
        for (int64_t e = start[block * i]; e < start[block * i + 1]; e++)
            if (count == first[i] || neighbour[count - 1] != column[e] / block)
                neighbour[count++] = column[e] / block;
        first[i + 1] = count;
    }
    PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, nodes, nodes, first, neighbour, zeros, &graph));
    PetscCall(MatGetOrdering(graph, MATORDERINGRCM, &rows, &columns));
    PetscCall(ISGetIndices(rows, &node_order));
    for (PetscInt i = 0; i < nodes * block; i++)
        order[i] = block * node_order[i / block] + i % block;
    PetscCall(ISRestoreIndices(rows, &node_order));
    PetscCall(ISDestroy(&rows));
    PetscCall(ISDestroy(&columns));
    PetscCall(MatDestroy(&graph));
    return PetscFree3(first, neighbour, zeros);
}

static PetscErrorCode read_beside(mopla_context *ctx, const char *path, const char *suffix, int64_t rows,
                                  int64_t columns, double **values)
{
    char name[PETSC_MAX_PATH_LEN];
    int64_t found;
    const int stem = (int)strlen(path) - (int)strlen(".mtx");
    PetscCheck(stem > 0 && strcmp(path + stem, ".mtx") == 0, PETSC_COMM_SELF, PETSC_ERR_USER,
               "%s does not end in .mtx", path);
    PetscCall(PetscSNPrintf(name, sizeof name, "%.*s%s.mtx", stem, path, suffix));
    REQUIRE(ctx, mopla_columns_read(ctx, name, rows, &found, values));
    PetscCheck(found == columns, PETSC_COMM_SELF, PETSC_ERR_USER, "%s needs %d columns", name, (int)columns);
    return PETSC_SUCCESS;
}

/* v[i] = values[order[i]], from the column of the unknown's component if there are several. */
static PetscErrorCode take_in_order(const double *values, PetscInt columns, const PetscInt *order, Vec v)
{
    PetscInt n, first, end;
    PetscScalar *own;
    PetscCall(VecGetSize(v, &n));
    PetscCall(VecGetOwnershipRange(v, &first, &end));
    PetscCall(VecGetArray(v, &own));
    for (PetscInt i = first; i < end; i++)
        own[i - first] = values[(int64_t)(i % columns) * n + order[i]];
    return VecRestoreArray(v, &own);
}

static PetscErrorCode read_system(mopla_context *ctx, const char *path, Mat *A, Vec *b, Vec *places)
{
    mopla_csr *csr;
    double *rhs = NULL, *xyz = NULL;
    PetscInt *order;
    REQUIRE(ctx, mopla_csr_read(ctx, path, &csr));
    const int64_t n = csr->rows;
    PetscCall(read_beside(ctx, path, "_b", n, 1, &rhs));
    PetscCall(read_beside(ctx, path, "_xyz", n, 4, &xyz));
    const double *component = xyz + 3 * n;
    const PetscInt block = n > 0 && component[n - 1] == 2 ? 3 : 1;
    for (int64_t i = 0; i < n; i++)
        PetscCheck(component[i] == (double)(i % block), PETSC_COMM_SELF, PETSC_ERR_USER,
                   "the unknowns must be scalars, or nodes of 3 components in turn");
    PetscCall(PetscMalloc1(n, &order));
    PetscCall(order_nodes(csr, block, order));
    PetscCall(assemble(csr, block, order, PETSC_FALSE, A));
    PetscCall(MatCreateVecs(*A, places, b));
    PetscCall(take_in_order(rhs, 1, order, *b));
    PetscCall(take_in_order(xyz, block, order, *places));
    mopla_columns_destroy(ctx, rhs);
    mopla_columns_destroy(ctx, xyz);
    mopla_csr_destroy(csr);
    return PetscFree(order);
}

static PetscErrorCode generate_system(mopla_context *ctx, const char *problem, Mat *A, Vec *b, Vec *places)
{
    mopla_csr *csr;
    const PetscInt cells = elastic_cells(problem);
    REQUIRE(ctx, mopla_problem_generate(ctx, problem, &csr));
    PetscCall(assemble(csr, cells > 0 ? 3 : 1, NULL, PETSC_FALSE, A));
    mopla_csr_destroy(csr);
    PetscCall(MatCreateVecs(*A, places, b));
    PetscCall(MatGetRowSum(*A, *b));
    return cells > 0 ? place_grid(cells, *places) : PETSC_SUCCESS;
}

/* Every rank has held the whole input, which a real program would not. So Linux is told to count its peak
 * afresh. False if it cannot. */
static bool restart_peak(void)
{
    malloc_trim(0);
    FILE *file = fopen("/proc/self/clear_refs", "w");
    if (!file)
        return false;
    const bool written = fputs("5", file) >= 0;
    return fclose(file) == 0 && written;
}

static double peak_bytes(void)
{
    double bytes = NAN;
    FILE *file = fopen("/proc/self/status", "r");
    for (char line[256]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            bytes = 1024 * strtod(line + strlen("VmHWM:"), NULL);
    return file && fclose(file) == 0 ? bytes : NAN;
}

static PetscErrorCode solve(const configuration *c, Mat A, Vec b, PetscReal rtol)
{
    timed_solve run;
    const bool restarted = restart_peak();
    PetscCall(time_cg(A, A, c->family, c->options, b, rtol, &run));
    double own = restarted ? peak_bytes() : NAN, peak;
    PetscCallMPI(MPI_Allreduce(&own, &peak, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
    if (isfinite(run.seconds))
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s %g %d %g %.0f\n", c->name, run.seconds,
                              (int)run.iterations, run.residual, peak));
    return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
    PetscCall(PetscInitializeNoArguments());
    const PetscReal rtol = argc == 4 ? strtod(argv[2], NULL) : 0;
    PetscCheck(rtol > 0, PETSC_COMM_WORLD, PETSC_ERR_USER,
               "usage: petsc_amg PROBLEM|/STEM.mtx RTOL all|hypre|gamg|CONFIGURATION");
    mopla_context *ctx;
    Mat A = NULL;
    Vec b = NULL, places = NULL;
    PetscInt block;
    PetscBool has_hypre;
    REQUIRE(ctx, mopla_context_create(NULL, &ctx));
    PetscCall((argv[1][0] == '/' ? read_system : generate_system)(ctx, argv[1], &A, &b, &places));
    mopla_context_destroy(ctx);
    PetscCall(MatGetBlockSize(A, &block));
    if (block == 3)
        PetscCall(give_rigid_modes(A, places));
    PetscCall(VecDestroy(&places));
    PetscCall(PetscHasExternalPackage("hypre", &has_hypre));
    for (size_t i = 0; i < sizeof configurations / sizeof *configurations; i++) {
        const configuration *c = &configurations[i];
        const bool suits = c->block == block && (has_hypre || strcmp(c->family, PCHYPRE) != 0),
                   in_family = strcmp(argv[3], c->family) == 0 || strcmp(argv[3], "all") == 0;
        if (strcmp(argv[3], c->name) == 0 || (in_family && suits))
            PetscCall(solve(c, A, b, rtol));
    }
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&A));
    return PetscFinalize();
}
