/* Dense systems for LU and refinement. */
#include "tests/support.h"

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
