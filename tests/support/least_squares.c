/* Using transposes and LSQR through the API, and checking what they give. */
#include "tests/support/support.h"

const mopla_csr *transposed(const mopla_csr *csr)
{
    const int64_t entries = row_begin(csr, csr->rows);
    matrix *T = matrix_new(csr->cols, csr->rows, entries);
    int64_t *next = scratch(csr->cols + 1, sizeof *next);
    for (int64_t e = 0; e < entries; e++)
        T->start[column_at(csr, e) + 1]++;
    memcpy(next, matrix_done(T)->row_start, (size_t)(csr->cols + 1) * sizeof *next);
    for (int64_t row = 0; row < csr->rows; row++)
        for (int64_t e = row_begin(csr, row); e < row_begin(csr, row + 1); e++) {
            T->column[next[column_at(csr, e)]] = row;
            T->value[next[column_at(csr, e)]++] = csr->value[e];
        }
    return &T->csr;
}

double norm_of(int64_t n, const double *x)
{
    double norm = 0;
    for (int64_t i = 0; i < n; i++)
        norm = hypot(norm, x[i]);
    return norm;
}

double *applied_transposed(mopla_operator *A, const double *x)
{
    const mopla_operator_info info = info_of(A);
    double *y = on_device(info.cols, filled(info.cols, NAN));
    OK(mopla_apply_transposed(A, 1, on_device(info.rows, x), 0, y));
    return on_host(info.cols, y);
}

static int forward(void *A, const double *x, double *y)
{
    return mopla_apply(A, 1, x, 0, y);
}

static int backward(void *A, const double *x, double *y)
{
    return mopla_apply_transposed(A, 1, x, 0, y);
}

mopla_operator *as_functions(mopla_operator *A)
{
    mopla_operator *F;
    applied_transposed(A, filled(info_of(A).rows, 0)); /* the first one allocates */
    OK(mopla_operator_create_with_transpose(ctx, info_of(A).rows, info_of(A).cols, forward, backward, A, &F));
    return keep_operator(F);
}

mopla_sparse_options storing_as(mopla_format storage)
{
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    options.storage = storage;
    options.cache_bytes = 0;
    return options;
}

mopla_operator *gaia_runs(const char *problem, mopla_format storage)
{
    const mopla_sparse_options options = storing_as(storage);
    mopla_operator *A;
    OK(mopla_problem_create_runs(ctx, problem, &options, &A));
    return keep_operator(A);
}

double *gaia_rhs(const char *problem)
{
    mopla_problem_info info = MOPLA_PROBLEM_INFO_INIT;
    OK(mopla_problem_describe(ctx, problem, &info));
    double *b = filled(info.rows, NAN);
    OK(mopla_problem_rhs(ctx, problem, 0, info.rows, b));
    return b;
}

mopla_lsqr_options lsqr_defaults(void)
{
    mopla_lsqr_options options;
    mopla_lsqr_options_init(&options, sizeof options);
    return options;
}

lsqr_outcome lsqr_from(mopla_operator *A, mopla_lsqr_options options, const double *b, const double *x0)
{
    const mopla_operator_info info = info_of(A);
    const double *device_b = on_device(info.rows, b);
    double *x = on_device(info.cols, x0 ? x0 : filled(info.cols, 0));
    lsqr_outcome result = {.report = MOPLA_LSQR_REPORT_INIT};
    OK(mopla_lsqr_create(A, &options, &result.lsqr));
    const int64_t made = allocated.made;
    result.status = mopla_lsqr_solve(keep_lsqr(result.lsqr), device_b, x, &result.report);
    EXPECT(allocated.made == made || options.monitor, "a solve allocated");
    result.x = on_host(info.cols, x);
    return result;
}

void expect_least_squares(const mopla_csr *csr, mopla_lsqr_options options, const double *b,
                          lsqr_outcome result)
{
    const int64_t m = csr->rows, n = csr->cols;
    double *r = reference_product(csr, result.x, false);
    for (int64_t i = 0; i < m; i++)
        r[i] = b[i] - r[i];
    double *g = reference_product(transposed(csr), r, false);
    for (int64_t j = 0; j < n; j++)
        g[j] -= options.damp * options.damp * result.x[j];
    const double x_norm = norm_of(n, result.x), damped = hypot(norm_of(m, r), options.damp * x_norm);
    const double size = hypot(norm_of(row_begin(csr, m), csr->value), options.damp * sqrt((double)n));
    const double noise = 4 * DBL_EPSILON * (norm_of(m, b) + size * x_norm);
    EXPECT_NEAR(result.report.residual_norm, norm_of(m, r), noise + (double)m * DBL_EPSILON * damped);
    EXPECT_NEAR(result.report.normal_residual_norm, norm_of(n, g),
                size * noise + (double)n * DBL_EPSILON * norm_of(n, g));
    EXPECT_NEAR(result.report.solution_norm, x_norm, (double)n * DBL_EPSILON * x_norm);
    if (result.status != MOPLA_OK || options.scale == MOPLA_SCALING_COLUMNS ||
        options.scale == MOPLA_SCALING_BLOCKS)
        return;
    if (result.report.matrix_bytes > 0)
        EXPECT_NEAR(result.report.matrix_norm, size,
                    (double)row_begin(csr, m) * DBL_EPSILON * size + DBL_EPSILON * size);
    else /* sixteen probes */
        EXPECT_NEAR(result.report.matrix_norm, size, size / 2);
    const double slack = options.atol * result.report.matrix_norm;
    if (result.report.rule == MOPLA_RULE_RESIDUAL)
        ck_assert_double_le(damped, options.btol * norm_of(m, b) + slack * x_norm + noise);
    else
        ck_assert(result.report.rule == MOPLA_RULE_NORMAL_RESIDUAL &&
                  norm_of(n, g) <= slack * damped + size * noise);
}

long double *dense_solution(const mopla_csr *csr, double damp, const double *b)
{
    const int64_t n = csr->cols, width = 2 * n + 1;
    long double *N = scratch(n * width, sizeof *N);
    for (int64_t row = 0; row < csr->rows; row++)
        for (int64_t e = row_begin(csr, row); e < row_begin(csr, row + 1); e++) {
            N[column_at(csr, e) * width + 2 * n] += (long double)csr->value[e] * b[row];
            for (int64_t f = row_begin(csr, row); f < row_begin(csr, row + 1); f++)
                N[column_at(csr, e) * width + column_at(csr, f)] +=
                    (long double)csr->value[e] * csr->value[f];
        }
    for (int64_t j = 0; j < n; j++) {
        N[j * width + j] += damp * damp;
        N[j * width + n + j] = 1;
    }
    for (int64_t k = 0; k < n; k++) {
        for (int64_t j = width - 1; j >= k; j--)
            N[k * width + j] /= N[k * width + k];
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = width - 1; j >= k && i != k; j--)
                N[i * width + j] -= N[i * width + k] * N[k * width + j];
    }
    return N;
}

const mopla_csr *with_rows_times(const mopla_csr *csr, const double *factors)
{
    matrix *A = matrix_new(csr->rows, csr->cols, row_begin(csr, csr->rows));
    for (int64_t row = 0; row < csr->rows; row++)
        for (int64_t e = row_begin(csr, row); e < row_begin(csr, row + 1); e++)
            matrix_add(A, row, column_at(csr, e), factors[row] * csr->value[e]);
    return matrix_done(A);
}

const mopla_csr *fixed_effects(int workers, int firms, int islands)
{
    enum { JOBS = 6 };
    matrix *A =
        matrix_new(JOBS * (workers + islands), workers + firms + 2 * islands, 2 * JOBS * (workers + islands));
    for (int row = 0; row < JOBS * workers; row++) {
        const double place = (double)(random_bits() >> 11) * 0x1p-53;
        matrix_add(A, row, row / JOBS, 1);
        matrix_add(A, row, workers + (row < firms ? row : (int)pow(firms, place) - 1), 1);
    }
    for (int k = 0; k < JOBS * islands; k++)
        for (int member = 0; member < 2; member++)
            matrix_add(A, JOBS * workers + k, workers + firms + member * islands + k / JOBS,
                       (1 + 2 * member) * pow(1.2, (int)(k / JOBS)));
    return matrix_done(A);
}
