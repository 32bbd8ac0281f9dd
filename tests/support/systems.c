/* Dense systems for the factorisations and refinement. */
#include "tests/support/systems.h"

/* A = (I - 2 u u') A, or the same from the right, for a random unit u. */
static void reflect(int64_t n, double *A, int64_t along, int64_t across)
{
    const double *u = random_values(n), length = norm_of(n, u);
    for (int64_t j = 0; j < n; j++) {
        double dot = 0;
        for (int64_t i = 0; i < n; i++)
            dot += u[i] * A[i * along + j * across];
        for (int64_t i = 0; i < n; i++)
            A[i * along + j * across] -= 2 * dot / (length * length) * u[i];
    }
}

double *conditioned(int64_t n, double condition)
{
    double *A = filled(n * n, 0);
    for (int64_t i = 0; i < n; i++)
        A[i + i * n] = pow(condition, -(double)i / (double)(n > 1 ? n - 1 : 1));
    for (int64_t k = 0; k < n; k++) {
        reflect(n, A, 1, n);
        reflect(n, A, n, 1);
    }
    return A;
}

double residual_ratio(int64_t n, const double *A, const double *b, const double *x)
{
    long double norm = 0, residual = 0, size = 0;
    for (int64_t i = 0; i < n; i++) {
        long double r = b[i], column = 0;
        for (int64_t j = 0; j < n; j++) {
            r -= (long double)A[i + j * n] * x[j];
            column += fabs(A[j + i * n]);
        }
        norm = fmaxl(norm, column);
        residual += fabsl(r);
        size += fabs(x[i]);
    }
    return residual == 0 ? 0 : (double)(residual / (norm * size * DBL_EPSILON / 2));
}

mopla_lu_options lu_with(mopla_arithmetic arithmetic, int64_t block_size)
{
    mopla_lu_options options;
    mopla_lu_options_init(&options, sizeof options);
    options.arithmetic = arithmetic;
    options.block_size = block_size;
    return options;
}

lu_outcome lu_solved(int64_t n, const double *A, const double *b, mopla_lu_options options)
{
    lu_outcome result = {.report = MOPLA_REFINE_REPORT_INIT};
    double *array = on_device(n * n, A), *x = on_device(n, filled(n, NAN));
    result.status = mopla_lu_solve(ctx, n, array, n, &options, 1, on_device(n, b), n, x, n, &result.report);
    result.x = on_host(n, x);
    ck_assert(memcmp(on_host(n * n, array), A, (size_t)(n * n) * sizeof *A) == 0);
    EXPECT(result.status != MOPLA_OK || residual_ratio(n, A, b, result.x) < 30, "the residual ratio is %g",
           residual_ratio(n, A, b, result.x));
    return result;
}

lu_outcome cholesky_solved(int64_t n, const double *A, const double *b, mopla_cholesky_options options,
                           mopla_operator **factor)
{
    lu_outcome result = {.report = MOPLA_REFINE_REPORT_INIT};
    mopla_operator *dense, *L;
    double *x = on_device(n, filled(n, NAN));
    OK(mopla_symmetric_wrap(ctx, n, A, n, &dense));
    if ((result.status = mopla_cholesky_create(keep_operator(dense), &options, &L)) == MOPLA_OK)
        result.status =
            mopla_refine(dense, keep_operator(L), NULL, 1, on_device(n, b), n, x, n, &result.report);
    if (factor)
        *factor = L;
    result.x = on_host(n, x);
    return result;
}

static double *chain(int n, double diagonal)
{
    double *A = filled(n * n, 0);
    for (int k = 0; k < n * n; k++)
        A[k] = k % n == k / n ? diagonal : -(abs(k % n - k / n) == 1);
    return A;
}

/* Refinement's promise, with the rounding of its residual and of the data, times the condition number. */
static double forward_error(int n, double condition)
{
    return 2 * (n + 2) * DBL_EPSILON * condition;
}

/* With a unit diagonal ||A||_F^2 < 1.5 n, and ||A^-1||_F < trace(A^-1) < n^2. The condition number is 2 n^2.
 */
void expect_held_chain(mopla_cholesky_options options)
{
    enum { N = 300 };
    double *A = chain(N, 2);
    mopla_operator *L;
    A[0] = 1e30;
    A[N * N - 1] = 1;
    const lu_outcome result = cholesky_solved(N, A, filled(N, 1), options, &L);
    OK(result.status);
    for (int i = 0; i < N; i++)
        EXPECT_NEAR(result.x[i], i * (2 * N - 1 - i) / 2.0, forward_error(N, 2 * N * N) * 44850);
    EXPECT_NEAR(report_of(L).log_determinant, log(1e30), options.accuracy * sqrt(1.5 * N) * N * N);
    ck_assert(report_of(L).retries == 0 && result.report.fallback == MOPLA_FALLBACK_NONE);
}

/* Entry (i, j) is rho^|i - j|. The inverse is tridiagonal, and its norm and the matrix's are below 19. */
void expect_covariance_with_unit(double unit, mopla_cholesky_options options)
{
    enum { N = 600, ODD = 137 };
    const double rho = 0.9, *given = random_values(N);
    double *A = filled(N * N, 0), *b = filled(N, 0);
    mopla_operator *L;
    for (int k = 0; k < N * N; k++)
        A[k] = pow(rho, abs(k % N - k / N)) * (k % N == ODD ? unit : 1) * (k / N == ODD ? unit : 1);
    for (int i = 0; i < N; i++)
        b[i] = given[i] * (i == ODD ? unit : 1);
    const lu_outcome result = cholesky_solved(N, A, b, options, &L);
    OK(result.status);
    for (int i = 0; i < N; i++) {
        const double before = i > 0 ? given[i - 1] : rho * given[i],
                     after = i < N - 1 ? given[i + 1] : rho * given[i];
        EXPECT_NEAR(result.x[i] * (i == ODD ? unit : 1),
                    ((1 + rho * rho) * given[i] - rho * (before + after)) / (1 - rho * rho),
                    forward_error(N, 19 * 19) * 19);
    }
    EXPECT_NEAR(report_of(L).log_determinant, (N - 1) * log(1 - rho * rho) + 2 * log(unit),
                options.accuracy * N * 19 * 19);
    ck_assert(report_of(L).retries == 0 && result.report.fallback == MOPLA_FALLBACK_NONE);
    ck_assert((report_of(L).low_rank_tiles > 0) == (options.tiles == MOPLA_TILES_LOW_RANK));
}

/* Rounding decides whether a pivot fails or the estimate does. The last matrix has tiles that are narrowed,
 * and b is within its range. */
void expect_no_solution(mopla_arithmetic arithmetic, int64_t tile_size)
{
    enum { N = 20 };
    double *floating = filled(N * N, 0);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < i; j++) {
            const double stiffness = 1.0 / (1 + i + j);
            floating[i + j * N] = floating[j + i * N] = -stiffness;
            floating[i * (N + 1)] += stiffness;
            floating[j * (N + 1)] += stiffness;
        }
    const double *matrices[] = {VECTOR(.1, .4, .7, .2, .5, .8, .3, .6, .9),
                                VECTOR(.1, -.1, 0, -.1, .4, -.3, 0, -.3, .3), floating};
    mopla_cholesky_options options = factoring_at(1e-6, tile_size);
    options.arithmetic = arithmetic;
    for (int k = 0; k < 3; k++) {
        const int n = k < 2 ? 3 : N;
        const double *b = k < 2 ? VECTOR(1, 0, 0) : floating;
        FAILS(lu_solved(n, matrices[k], b, lu_with(arithmetic, tile_size)).status, MOPLA_SINGULAR,
              "singular to working precision");
        if (k == 0)
            continue;
        const mopla_status status = cholesky_solved(n, matrices[k], b, options, NULL).status;
        FAILS(status, status == MOPLA_NOT_DEFINITE ? status : MOPLA_SINGULAR,
              "singular to working precision");
    }
}

/* In its own units the condition number is 3, and every third unknown is 0. */
void expect_chain_in_odd_units(mopla_lu_options options)
{
    enum { N = 30 };
    double *A = chain(N, 4), *b = filled(N, 0), units[N];
    for (int i = 0; i < N; i++)
        units[i] = pow(10, i * i % 31 - 15);
    for (int k = 0; k < N * N; k++) {
        const int i = k % N, j = k / N;
        const double row_unit = pow(10, i < N / 2 ? 4 * i : 4 * (N - i));
        b[i] += row_unit * A[k] * (j % 3);
        A[k] *= row_unit * units[j];
    }
    const lu_outcome result = lu_solved(N, A, b, options);
    OK(result.status);
    for (int j = 0; j < N; j++)
        EXPECT_NEAR(result.x[j] * units[j], j % 3, forward_error(N, 3) * 2);
}
