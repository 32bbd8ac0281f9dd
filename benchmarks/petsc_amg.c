/* PETSc's solvers for finite-element systems, tuned, and with one rank to a core:
 *
 *     mpiexec -n N petsc_amg PROBLEM|/STEM.mtx RTOL all|CONFIGURATION
 *
 * A generated problem keeps its order, and has b = A 1. A file is put in reverse Cuthill-McKee order, and
 * needs STEM_b.mtx, and STEM_xyz.mtx with the x, y, z and component of each unknown. A file whose name begins
 * with convection, stokes or helmholtz gets the solvers for that kind, and any other gets CG.
 *
 * The configurations mopla-ksp and mopla-pc are Mopla's plug-in, which "all" leaves out.
 *
 * Prints "configuration seconds iterations true-residual peak-bytes" for each configuration
 * that suits the problem, or for the one named, unless it fails to converge. The time is KSPSetUp and
 * KSPSolve. The peak is the sum over the ranks of the most that each held in that time, with A and b. */
#include <malloc.h>

#include "benchmarks/petsc_solve.h"

typedef enum problem_kind { SCALAR, ELASTIC, CONVECTION, STOKES, HELMHOLTZ, WHEN_NAMED } problem_kind;

typedef struct configuration {
    const char *name;
    PCType family;
    problem_kind kind; /* that it suits */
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

#define GMRES(restart) " -ksp_max_it 1000 -ksp_type gmres -ksp_pc_side right -ksp_gmres_restart " restart " "
#define MINRES " -ksp_type minres -ksp_norm_type preconditioned "
#define UNSMOOTHED "-pc_gamg_agg_nsmooths 0 -mg_levels_ksp_max_it 1 -pc_gamg_aggressive_coarsening 0 "
#define SCHUR(form, velocity)                                                                               \
    "-pc_fieldsplit_detect_saddle_point -pc_fieldsplit_type schur -pc_fieldsplit_schur_precondition selfp " \
    "-pc_fieldsplit_schur_fact_type " form " -fieldsplit_1_ksp_type preonly -fieldsplit_1_pc_type jacobi "  \
    "-prefix_push fieldsplit_0_ -ksp_type preonly " velocity " -prefix_pop"

static const configuration configurations[] = {
    {"hypre-0.25", PCHYPRE, SCALAR, BOOMERAMG("0.25")},
    {"hypre-0.5", PCHYPRE, SCALAR, BOOMERAMG("0.5")},
    {"gamg-plain", PCGAMG, SCALAR, GAMG_PLAIN},
    {"gamg-plain-sor", PCGAMG, SCALAR, GAMG_PLAIN SOR},
    {"gamg-aggressive", PCGAMG, SCALAR, GAMG_AGGRESSIVE},
    {"gamg-aggressive-sor", PCGAMG, SCALAR, GAMG_AGGRESSIVE SOR},
    /* High contrast can hide the top of the spectrum, and Chebyshev's smoother then breaks CG down. */
    {"gamg-aggressive-margin", PCGAMG, SCALAR, GAMG_AGGRESSIVE "-mg_levels_ksp_chebyshev_esteig 0,0.1,0,1.3"},
    {"gamg-rigid-0", PCGAMG, ELASTIC, GAMG_NODES("1", "0")},
    {"gamg-rigid-0.01", PCGAMG, ELASTIC, GAMG_NODES("1", "0.01")},
    {"gamg-rigid-0-two-steps", PCGAMG, ELASTIC, GAMG_NODES("2", "0")},
    {"gamg-rigid-0.01-two-steps", PCGAMG, ELASTIC, GAMG_NODES("2", "0.01")},
    {"ilu-0", PCBJACOBI, CONVECTION, GMRES("30")},
    {"ilu-0-long", PCBJACOBI, CONVECTION, GMRES("100")},
    {"ilu-1", PCBJACOBI, CONVECTION, GMRES("30") "-sub_pc_factor_levels 1"},
    {"ilu-0-overlap", PCASM, CONVECTION, GMRES("30")},
    {"hypre-gmres-0.25", PCHYPRE, CONVECTION, GMRES("30") BOOMERAMG("0.25")},
    {"hypre-gmres-0.5", PCHYPRE, CONVECTION, GMRES("30") BOOMERAMG("0.5")},
    {"gamg-gmres-unsmoothed", PCGAMG, CONVECTION, GMRES("30") UNSMOOTHED SOR},
    {"gamg-gmres-sor", PCGAMG, CONVECTION, GMRES("30") GAMG_AGGRESSIVE SOR},
    {"hypre-minres-diagonal", PCFIELDSPLIT, STOKES,
     MINRES SCHUR("diag", "-pc_type hypre " BOOMERAMG("0.25"))},
    {"hypre-gmres-upper", PCFIELDSPLIT, STOKES,
     GMRES("200") SCHUR("upper", "-pc_type hypre " BOOMERAMG("0.25"))},
    {"hypre-gmres-lower", PCFIELDSPLIT, STOKES,
     GMRES("200") SCHUR("lower", "-pc_type hypre " BOOMERAMG("0.25"))},
    {"gamg-minres-diagonal", PCFIELDSPLIT, STOKES, MINRES SCHUR("diag", "-pc_type gamg " GAMG_PLAIN)},
    {"gamg-gmres-upper", PCFIELDSPLIT, STOKES, GMRES("200") SCHUR("upper", "-pc_type gamg " GAMG_PLAIN SOR)},
    {"direct-mumps", PCCHOLESKY, HELMHOLTZ, "-ksp_type preonly -pc_factor_mat_solver_type mumps"},
    {"hypre-gmres-long", PCHYPRE, HELMHOLTZ, GMRES("300") BOOMERAMG("0.25")},
    {"gamg-gmres-long", PCGAMG, HELMHOLTZ, GMRES("300") GAMG_PLAIN SOR " -pc_gamg_coarse_eq_limit 20000"},
    {"ilu-minres", PCBJACOBI, HELMHOLTZ, MINRES "-sub_pc_type icc"},
    {"mopla-ksp", PCNONE, WHEN_NAMED, "-ksp_type mopla"},
    {"mopla-pc", PCNONE, WHEN_NAMED, "-pc_type mopla"},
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

static problem_kind kind_by_name(const char *path)
{
    const char *name = strrchr(path, '/');
    return !name                         ? SCALAR
           : strstr(name, "/convection") ? CONVECTION
           : strstr(name, "/stokes")     ? STOKES
           : strstr(name, "/helmholtz")  ? HELMHOLTZ
                                         : SCALAR;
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
    for (int64_t i = 0; i < n && kind_by_name(path) != STOKES; i++)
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
    PetscCall(time_solver(A, A, c->family, c->options, b, rtol, &run));
    double own = restarted ? peak_bytes() : NAN, peak;
    PetscCallMPI(MPI_Allreduce(&own, &peak, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
    if (isfinite(run.seconds))
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s %g %d %g %.0f\n", c->name, run.seconds,
                              (int)run.iterations, run.residual, peak));
    return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
    PetscCall(PetscOptionsSetValue(NULL, "-dll_append", MOPLA_PLUGIN));
    PetscCall(PetscInitializeNoArguments());
    const PetscReal rtol = argc == 4 ? strtod(argv[2], NULL) : 0;
    PetscCheck(rtol > 0, PETSC_COMM_WORLD, PETSC_ERR_USER,
               "usage: petsc_amg PROBLEM|/STEM.mtx RTOL all|CONFIGURATION");
    mopla_context *ctx;
    Mat A = NULL;
    Vec b = NULL, places = NULL;
    PetscInt block;
    PetscBool has_hypre, has_mumps;
    REQUIRE(ctx, mopla_context_create(NULL, &ctx));
    PetscCall((argv[1][0] == '/' ? read_system : generate_system)(ctx, argv[1], &A, &b, &places));
    mopla_context_destroy(ctx);
    PetscCall(MatGetBlockSize(A, &block));
    const problem_kind kind = block == 3 ? ELASTIC : kind_by_name(argv[1]);
    if (kind > ELASTIC) {
        PetscCall(MatSetOption(A, MAT_SPD, PETSC_FALSE));
        PetscCall(MatSetOption(A, MAT_SYMMETRIC, (PetscBool)(kind != CONVECTION)));
    }
    if (kind == ELASTIC)
        PetscCall(give_rigid_modes(A, places));
    PetscCall(VecDestroy(&places));
    PetscCall(PetscHasExternalPackage("hypre", &has_hypre));
    PetscCall(PetscHasExternalPackage("mumps", &has_mumps));
    for (size_t i = 0; i < sizeof configurations / sizeof *configurations; i++) {
        const configuration *c = &configurations[i];
        const bool suits = c->kind == kind && (has_hypre || !strstr(c->name, "hypre")) &&
                           (has_mumps || !strstr(c->name, "mumps"));
        if (strcmp(argv[3], c->name) == 0 || (strcmp(argv[3], "all") == 0 && suits))
            PetscCall(solve(c, A, b, rtol));
    }
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&A));
    return PetscFinalize();
}
