/* Well-conditioned problems in random units. A success must be the unscaled problem's answer, and with
 * default options nearly all must be successes. */
#include "tests/properties/draw.h"
#include "tests/support/meshes.h"

typedef enum scaling { EQUATIONS, UNKNOWNS, BOTH, SYMMETRICALLY, SCALINGS } scaling;

/* The solver sees R A C and R b, whose solution is x / C. */
typedef struct scaled_problem {
    int rows, cols;
    const double *A, *b; /* unscaled; A is by rows */
    const double *R, *C;
    const mopla_csr *csr;
    const double *rhs;
} scaled_problem;

static int trials(void)
{
    const char *asked = getenv("MOPLA_TEST_SYSTEMS");
    return asked ? (int)strtol(asked, NULL, 10) : getenv("MOPLA_TEST_SMALL") ? 12 : 300;
}

/* Mostly small, for speed. Beyond 64 the solver relies on what the matrix shows of its units. */
static int draw_order(void)
{
    return below(8) ? 1 + below(40) : 65 + below(40);
}

/* The first `cols` rows have a unit diagonal, and the rest of any row or column sums to a half at most. So
 * the singular values lie between 1/2 and 3/2 in a square matrix, and are no smaller in a taller one. */
static const double *draw_dominant(int rows, int cols, bool symmetric)
{
    double *A = random_values(rows * cols), *sums = filled(rows + cols, 0), most = 0;
    const int width = below(2) ? 1 + below(3) : 0, sparsity = 1 + below(cols);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) {
            const bool kept = i != j && (width && i < cols ? abs(i - j) <= width : below(sparsity) == 0);
            A[i * cols + j] = symmetric && j < i ? A[j * cols + i] : kept * A[i * cols + j];
            sums[i] += fabs(A[i * cols + j]);
            sums[rows + j] += fabs(A[i * cols + j]);
            most = fmax(most, fmax(sums[i], sums[rows + j]));
        }
    for (int k = 0; k < rows * cols; k++)
        A[k] = k / cols == k % cols ? 1 : most > 0 ? A[k] / (2 * most) : 0;
    return A;
}

/* Every entry its own, or a few odd ones among ones. */
static const double *draw_units(int n, bool scaled)
{
    double *units = filled(n, 1);
    for (int i = 0, rarity = below(2) ? 1 : 4; scaled && i < n; i++)
        units[i] = below(rarity) ? 1 : pow(10, below(31) - 15);
    return units;
}

static scaled_problem draw_problem(int rows, int cols, bool symmetric, scaling how)
{
    scaled_problem p = {rows, cols, draw_dominant(rows, cols, symmetric), .b = random_values(rows)};
    p.R = draw_units(rows, how != UNKNOWNS);
    p.C = how == SYMMETRICALLY ? p.R : draw_units(cols, how != EQUATIONS);
    matrix *A = matrix_new(rows, cols, rows * cols);
    double *rhs = filled(rows, 0);
    for (int i = 0; i < rows; i++) {
        rhs[i] = p.R[i] * p.b[i];
        for (int j = 0; j < cols; j++)
            if (p.A[i * cols + j] != 0)
                matrix_add(A, i, j, p.A[i * cols + j] * (p.R[i] * p.C[j]));
    }
    p.csr = matrix_done(A);
    p.rhs = rhs;
    return p;
}

/* The unscaled normal equations, by elimination in long double. */
static const long double *exact_solution(const scaled_problem *p)
{
    const int n = p->cols;
    long double *G = scratch(n * n, sizeof *G), *x = scratch(n, sizeof *x);
    for (int i = 0; i < p->rows; i++)
        for (int j = 0; j < n; j++) {
            x[j] += (long double)p->A[i * n + j] * p->b[i];
            for (int k = 0; k < n && p->A[i * n + j] != 0; k++)
                G[j * n + k] += (long double)p->A[i * n + j] * p->A[i * n + k];
        }
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++) {
            const long double factor = i == k ? 0 : G[i * n + k] / G[k * n + k];
            x[i] -= factor * x[k];
            for (int j = k; j < n; j++)
                G[i * n + j] -= factor * G[k * n + j];
        }
    for (int j = 0; j < n; j++)
        x[j] /= G[j * n + j];
    return x;
}

/* The largest error in the unscaled problem's units, over the largest entry of b. */
static double error_of(const scaled_problem *p, const double *x)
{
    const long double *exact = exact_solution(p);
    double error = 0, size = 0;
    for (int j = 0; j < p->cols; j++)
        error = fmax(error, isnan(x[j]) ? INFINITY : (double)fabsl((long double)x[j] * p->C[j] - exact[j]));
    for (int i = 0; i < p->rows; i++)
        size = fmax(size, fabs(p->b[i]));
    return error / size;
}

/* Give back a trial's memory. */
static void next_trial(int seed)
{
    test_end();
    test_begin();
    random_seed(seed);
}

static void expect_nearly_all(const char *what, int successes, int count)
{
    if (getenv("MOPLA_TEST_SYSTEMS"))
        printf("%s: %d successes in %d trials\n", what, successes, count);
    ck_assert_int_ge(100 * (int64_t)successes, 99 * (int64_t)count);
}

/* As the command does: block-Jacobi where it exists. */
static mopla_operator *any_preconditioner(mopla_operator *A)
{
    mopla_operator *M;
    const int kind = below(3);
    const mopla_status status = kind == 0   ? mopla_block_jacobi_create(A, NULL, &M)
                                : kind == 1 ? mopla_ilu_create(A, NULL, &M)
                                            : mopla_preconditioner_create(A, NULL, &M);
    return status == MOPLA_OK ? keep_operator(M) : NULL;
}

START_TEST(square_systems_are_solved_in_any_units)
{
    const mopla_method method = (mopla_method)_i;
    const mopla_solver_options options = using_method(method);
    int successes = 0;
    for (int seed = 0; seed < trials(); seed++) {
        next_trial(seed);
        const int n = draw_order();
        const bool needs_symmetry = method == MOPLA_METHOD_CG || method == MOPLA_METHOD_MINRES,
                   symmetric = needs_symmetry || below(2);
        const scaled_problem p =
            draw_problem(n, n, symmetric, needs_symmetry ? SYMMETRICALLY : below(SCALINGS));
        mopla_operator *A = below(4) ? packed(p.csr, MOPLA_AUTO) : packed_as_if_large(p.csr);
        const bool takes_preconditioner = method != MOPLA_METHOD_RELAX && method != MOPLA_METHOD_DIRECT;
        const traced_outcome result =
            traced(options, A, takes_preconditioner && below(4) ? any_preconditioner(A) : NULL, p.rhs);
        successes += result.status == MOPLA_OK;
        /* No residual is over 8 sqrt(n) rtol of its row's terms. With |b| <= 1 those are at most 4, and the
         * inverse has norm 2 at most. */
        const double error = error_of(&p, result.x);
        EXPECT(result.status != MOPLA_OK || error <= 64 * sqrt(n) * options.rtol, "seed %d: off by %g", seed,
               error);
    }
    expect_nearly_all(mopla_method_name(method), successes, trials());
}

START_TEST(least_squares_problems_are_solved_with_columns_in_any_units)
{
    mopla_lsqr_options options = lsqr_defaults();
    options.scale = (mopla_scaling)_i;
    int successes = 0;
    for (int seed = 0; seed < trials(); seed++) {
        next_trial(seed);
        const int n = draw_order(), m = below(4) ? n + below(2 * n) : n;
        const scaled_problem p = draw_problem(m, n, false, UNKNOWNS);
        const lsqr_outcome result = lsqr_from(packed(p.csr, MOPLA_AUTO), options, p.rhs, NULL);
        successes += result.status == MOPLA_OK;
        /* Scaled columns have norms from 1 to 3/2, so the least singular value is 1/3 or more. Either rule
         * then leaves an error of at most 9 times 8 atol sqrt(n) ||b||, twice over. */
        const double error = error_of(&p, result.x), bound = 144 * sqrt(n * m) * options.atol;
        EXPECT(result.status != MOPLA_OK || error <= bound, "seed %d: off by %g", seed, error);
    }
    expect_nearly_all(_i ? "scaled LSQR" : "LSQR", successes, trials());
}

/* Only a square system keeps its solution when its equations are scaled. */
START_TEST(lsqr_is_not_fooled_by_the_units_of_equations)
{
    int successes = 0;
    for (int seed = 0; seed < trials(); seed++) {
        next_trial(seed);
        const int n = draw_order();
        const scaled_problem p = draw_problem(n, n, false, EQUATIONS);
        const lsqr_outcome result = lsqr_from(packed(p.csr, MOPLA_AUTO), lsqr_defaults(), p.rhs, NULL);
        successes += result.status == MOPLA_OK;
        /* The equilibrated residual is within 16 atol of terms whose norm is at most 4 sqrt(n). Rows within
         * 4,096 of each other go without that test, and the first rule then allows them 4,096 times 2 atol
         * ||A||_F ||x||. */
        const double error = error_of(&p, result.x), bound = 4096 * 16 * n * lsqr_defaults().atol;
        EXPECT(result.status != MOPLA_OK || error <= bound, "seed %d: off by %g", seed, error);
    }
    expect_nearly_all("LSQR on scaled equations", successes, trials());
}

TEST_FILE(properties, units)
{
    tcase_add_loop_test(tests, square_systems_are_solved_in_any_units, 0, MOPLA_METHOD_DIRECT + 1);
    tcase_add_loop_test(tests, least_squares_problems_are_solved_with_columns_in_any_units, 0,
                        MOPLA_SCALING_BLOCKS + 1);
    tcase_add_test(tests, lsqr_is_not_fooled_by_the_units_of_equations);
}
