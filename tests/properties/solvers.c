/* Random systems through random solvers and formats. A success must hold in long double and agree with
 * LAPACK, and an easy system must be a success. A test's number, times BATCH, is its first seed. */
#include "tests/properties/draw.h"

enum { BATCH = 20 };

static int seed, comparisons;

#define HOLDS(condition) \
    EXPECT(condition, "seed %d: not %s; the last message: %s", seed, #condition, mopla_context_message(ctx))

static mopla_format any_format(void)
{
    return below(2) ? MOPLA_AUTO : (mopla_format)(FIRST_FORMAT + below(FORMATS_END - FIRST_FORMAT));
}

static bool is_numerical(mopla_status status)
{
    return status == MOPLA_NOT_CONVERGED || status == MOPLA_SINGULAR || status == MOPLA_NOT_DEFINITE ||
           status == MOPLA_OVERFLOW;
}

static mopla_operator *pack(const random_system *s, mopla_format storage)
{
    mopla_sparse_options options = storing_as(storage);
    options.cache_bytes = below(4) ? 0 : 1 << 24;
    mopla_operator *A;
    HOLDS(mopla_sparse_create(ctx, s->given, &options, &A) == MOPLA_OK);
    const double *x = random_values(s->cols), *y = random_values(s->rows);
    expect_product(s->csr, x, applied(keep_operator(A), x), 0);
    expect_product(transposed(s->csr), y, applied_transposed(A, y), 0);
    return A;
}

/* Perturbation theory bounds the error by the condition number times the relative residual. */
static void expect_near_lapack(const random_system *s, const double *x, double bound, reference lapack)
{
    double *error = filled(s->cols, 0);
    for (int j = 0; j < s->cols; j++)
        error[j] = x[j] - lapack.x[j];
    comparisons += bound < 0.1;
    HOLDS(!(bound < 0.1) || norm_of(s->cols, error) <= 2 * bound * norm_of(s->cols, lapack.x));
}

static double lapacks_error(const random_system *s)
{
    return 8 * (s->rows + s->cols) * DBL_EPSILON;
}

static void try_iterations(const random_system *s, reference lapack)
{
    const int n = s->rows;
    const mopla_format storage = any_format();
    mopla_operator *A = pack(s, storage), *M = NULL;
    mopla_solver_options options = using_method((mopla_method)below(MOPLA_METHOD_DIRECT + 1));
    options.method =
        (options.method == MOPLA_METHOD_CG || options.method == MOPLA_METHOD_MINRES) && !s->symmetric
            ? MOPLA_METHOD_AUTO
            : options.method;
    options.rtol = pow(10, -2 - below(15));
    options.max_iterations = s->easy ? -1 : 5 * n + 20;
    mopla_block_jacobi_options blocks = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    blocks.max_block = below(MOPLA_MAX_JACOBI_BLOCK + 1);
    blocks.storage = below(2) ? MOPLA_AUTO : (mopla_format)(MOPLA_FP64 + below(4));
    mopla_status status =
        options.method != MOPLA_METHOD_RELAX && options.method != MOPLA_METHOD_DIRECT && below(3)
            ? mopla_block_jacobi_create(A, &blocks, &M)
            : MOPLA_OK;
    double *x = filled(n, 0);
    for (int j = 0, near = s->easy && below(4) == 0; near && j < n; j++)
        x[j] = (j % 3) * lapack.x[j];
    if (status == MOPLA_OK)
        status = solved(A, M ? keep_operator(M) : NULL, &options, s->b, x).status;
    const bool safe = storage == MOPLA_AUTO || storage == MOPLA_FP64;
    HOLDS(status == MOPLA_OK || (is_numerical(status) && !(s->easy && safe && options.rtol >= 1e-12)));
    if (status != MOPLA_OK)
        return;
    /* The solver compensates its residual wherever rounding could matter. What is left is the rounding of its
     * norm, and that of the long double sums here. */
    const double terms = norm_of(n, reference_product(s->csr, x, true)) / norm_of(n, s->b);
    const double residual = true_residual(s->csr, s->b, x);
    HOLDS(residual <= options.rtol * (1 + n * DBL_EPSILON) + n * (double)LDBL_EPSILON * (1 + terms));
    expect_near_lapack(s, x, lapack.condition * (residual + lapacks_error(s)), lapack);
}

static void try_least_squares(const random_system *s, reference lapack)
{
    const mopla_format storage = any_format();
    mopla_lsqr_options options = lsqr_defaults();
    options.atol = options.btol = pow(10, -4 - below(12));
    options.max_iterations = s->easy ? -1 : 5 * s->cols + 20;
    const lsqr_outcome result = lsqr_from(pack(s, storage), options, s->b, NULL);
    HOLDS(result.status == MOPLA_OK ||
          (is_numerical(result.status) && !(s->easy && storage <= MOPLA_FP64 && options.atol >= 1e-12)));
    if (result.status != MOPLA_OK)
        return;
    expect_least_squares(s->csr, options, s->b, result);
    const double fitted = norm_of(s->rows, reference_product(s->csr, lapack.x, false));
    const double sensitivity = lapack.condition * (1 + lapack.condition * norm_of(s->rows, s->b) / fitted);
    if (s->rows >= s->cols)
        expect_near_lapack(s, result.x, sensitivity * (options.atol * sqrt(s->cols) + lapacks_error(s)),
                           lapack);
}

static void try_lu(const random_system *s, reference lapack)
{
    mopla_lu_options options = lu_with((mopla_arithmetic)below(2), 0);
    options.block_size = below(s->rows + 1);
    if (options.arithmetic == MOPLA_ARITHMETIC_FP64)
        options.storage = (mopla_format)below(MOPLA_SEG48 + 1);
    const lu_outcome result = lu_solved(s->rows, s->dense, s->b, options);
    HOLDS(result.status == MOPLA_OK || (is_numerical(result.status) && lapack.condition > 1e12));
    if (result.status == MOPLA_OK)
        expect_near_lapack(s, result.x, lapack.condition * 2 * lapacks_error(s), lapack);
}

static void try_cholesky(const random_system *s, reference lapack)
{
    const int n = s->rows;
    mopla_cholesky_options options = factoring_at(pow(10, -1 - below(16)), 0);
    options.tile_size = below(2) ? 0 : 1 + n / 4 + below(n);
    options.arithmetic = (mopla_arithmetic)below(2);
    options.tiles = (mopla_tiles)below(MOPLA_TILES_LOW_RANK + 1);
    mopla_operator *A, *L;
    OK(mopla_symmetric_wrap(ctx, n, s->dense, n, &A));
    const double expected = lapack_log_determinant(s);
    mopla_status status = mopla_cholesky_create(keep_operator(A), &options, &L);
    HOLDS(status == MOPLA_OK || (is_numerical(status) && (isnan(expected) || lapack.condition > 1e12)));
    if (status != MOPLA_OK)
        return;
    const double error = backward_error(s->dense, keep_operator(L));
    HOLDS(error <= options.accuracy + lapacks_error(s));
    const double shift = lapack.condition * sqrt(n) * (error + lapacks_error(s));
    HOLDS(!(shift < 0.5) ||
          fabs(report_of(L).log_determinant - expected) <= 2 * n * shift + n * DBL_EPSILON * fabs(expected));
    double *x = on_device(n, filled(n, NAN));
    status = mopla_refine(A, L, NULL, 1, on_device(n, s->b), n, x, n, NULL);
    HOLDS(status == MOPLA_OK ? residual_ratio(n, s->dense, s->b, on_host(n, x)) < 30
                             : is_numerical(status) && !s->easy);
}

START_TEST(no_solver_reports_a_false_success)
{
    for (seed = _i * BATCH; seed < (_i + 1) * BATCH; seed++) {
        random_seed(seed);
        const random_system s = draw_system(getenv("MOPLA_TEST_SMALL") ? 12 : seed % 10 ? 40 : 150);
        const reference lapack = lapack_solution(&s);
        try_least_squares(&s, lapack);
        if (s.rows != s.cols)
            continue;
        try_iterations(&s, lapack);
        try_lu(&s, lapack);
        if (s.symmetric)
            try_cholesky(&s, lapack);
    }
    ck_assert_int_gt(comparisons, 0);
}

TEST_FILE(properties, properties)
{
    const char *asked = getenv("MOPLA_TEST_SYSTEMS");
    const long systems = asked ? strtol(asked, NULL, 10) : getenv("MOPLA_TEST_SMALL") ? 60 : 500;
    tcase_add_loop_test(tests, no_solver_reports_a_false_success, 0, (int)((systems + BATCH - 1) / BATCH));
}
