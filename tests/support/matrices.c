/* Making test matrices, and using them through the API. */
#include "tests/support/support.h"

matrix *matrix_new(int64_t rows, int64_t cols, int64_t capacity)
{
    matrix *A = scratch(1, sizeof *A);
    A->start = scratch(rows + 1, sizeof *A->start);
    A->column = scratch(capacity, sizeof *A->column);
    A->value = scratch(capacity, sizeof *A->value);
    A->csr = mopla_csr_from_int64(rows, cols, A->start, A->column, A->value);
    return A;
}

/* Until matrix_done, start[0] counts the entries and start[row + 1] each row's. */
void matrix_add(matrix *A, int64_t row, int64_t column, double value)
{
    A->column[A->start[0]] = column;
    A->value[A->start[0]++] = value;
    A->start[row + 1]++;
}

const mopla_csr *matrix_done(matrix *A)
{
    A->start[0] = 0;
    for (int64_t row = 0; row < A->csr.rows; row++)
        A->start[row + 1] += A->start[row];
    return &A->csr;
}

const mopla_csr *from_dense(int rows, int cols, const double *by_rows)
{
    matrix *A = matrix_new(rows, cols, rows * cols);
    for (int k = 0; k < rows * cols; k++)
        if (by_rows[k] != 0)
            matrix_add(A, k / cols, k % cols, by_rows[k]);
    return matrix_done(A);
}

const mopla_csr *generated(const char *problem)
{
    mopla_csr *csr;
    OK(mopla_problem_generate(ctx, problem, &csr));
    return keep_csr(csr);
}

int64_t row_begin(const mopla_csr *csr, int64_t row)
{
    return ((const int64_t *)csr->row_start)[row];
}

int64_t column_at(const mopla_csr *csr, int64_t entry)
{
    return csr->column_bits == 32 ? ((const int32_t *)csr->column)[entry]
                                  : ((const int64_t *)csr->column)[entry];
}

static void *indices_on_device(const mopla_csr *csr, __typeof__(row_begin) *index, int64_t count, int bits,
                               int base)
{
    int64_t *wide = scratch(count, sizeof *wide);
    int32_t *narrow = scratch(count, sizeof *narrow);
    for (int64_t i = 0; i < count; i++)
        narrow[i] = (int32_t)(wide[i] = index(csr, i) + base);
    return bytes_on_device((size_t)(count * bits / 8), bits == 32 ? (void *)narrow : wide);
}

const mopla_csr *csr_on_device(const mopla_csr *csr, int row_start_bits, int column_bits, int base)
{
    const int64_t entries = row_begin(csr, csr->rows);
    mopla_csr *copy = scratch(1, sizeof *copy);
    *copy = *csr;
    copy->row_start =
        indices_on_device(csr, row_begin, csr->rows + 1, copy->row_start_bits = row_start_bits, base);
    copy->column = indices_on_device(csr, column_at, entries, copy->column_bits = column_bits, base);
    copy->value = on_device(entries, csr->value);
    copy->base = base;
    return copy;
}

static long double row_product(const mopla_csr *csr, int64_t row, const double *x, bool absolute)
{
    long double sum = 0;
    for (int64_t e = row_begin(csr, row); e < row_begin(csr, row + 1); e++) {
        const long double term = (long double)csr->value[e] * x[column_at(csr, e)];
        sum += absolute ? fabsl(term) : term;
    }
    return sum;
}

double *reference_product(const mopla_csr *csr, const double *x, bool absolute)
{
    double *y = scratch(csr->rows, sizeof *y);
    for (int64_t row = 0; row < csr->rows; row++)
        y[row] = (double)row_product(csr, row, x, absolute);
    return y;
}

double true_residual(const mopla_csr *csr, const double *b, const double *x)
{
    long double r_squares = 0, b_squares = 0;
    for (int64_t row = 0; row < csr->rows; row++) {
        const long double r = b[row] - row_product(csr, row, x, false);
        r_squares += r * r;
        b_squares += (long double)b[row] * b[row];
    }
    return (double)sqrtl(r_squares / b_squares);
}

void expect_product(const mopla_csr *csr, const double *x, const double *y, double roundoff)
{
    const double *expected = reference_product(csr, x, false), *size = reference_product(csr, x, true);
    for (int64_t row = 0; row < csr->rows; row++) {
        const double terms = (double)(row_begin(csr, row + 1) - row_begin(csr, row));
        EXPECT(fabs(y[row] - expected[row]) <= (roundoff + terms * DBL_EPSILON) * size[row],
               "row %d: %.17g, not %.17g", (int)row, y[row], expected[row]);
    }
}

static mopla_operator *packed_with(const mopla_csr *csr, const mopla_sparse_options *options)
{
    mopla_operator *A;
    OK(mopla_sparse_create(ctx, csr, options, &A));
    return keep_operator(A);
}

mopla_operator *packed(const mopla_csr *csr, mopla_format storage)
{
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    options.storage = storage;
    return packed_with(csr, &options);
}

mopla_operator *packed_as_if_large(const mopla_csr *csr)
{
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    options.cache_bytes = 0;
    return packed_with(csr, &options);
}

mopla_operator *reordered(const mopla_csr *csr, mopla_format storage)
{
    mopla_sparse_options options = storing_as(storage);
    options.reorder = MOPLA_REORDER_ON;
    return packed_with(csr, &options);
}

mopla_operator *wrapped_matrix(const mopla_csr *csr)
{
    mopla_operator *A;
    OK(mopla_sparse_wrap(ctx, csr, &A));
    return keep_operator(A);
}

mopla_operator *blocks_of(mopla_operator *A, int max_block, mopla_format storage)
{
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    options.max_block = max_block;
    options.storage = storage;
    mopla_operator *M;
    OK(mopla_block_jacobi_create(A, &options, &M));
    return keep_operator(M);
}

mopla_operator_info info_of(const mopla_operator *A)
{
    mopla_operator_info info = MOPLA_OPERATOR_INFO_INIT;
    OK(mopla_operator_describe(A, &info));
    return info;
}

static double *applied_by(__typeof__(mopla_apply) *apply, mopla_operator *A, const double *x)
{
    const mopla_operator_info info = info_of(A);
    double *y = on_device(info.rows, filled(info.rows, NAN));
    OK(apply(A, 1, on_device(info.cols, x), 0, y));
    return on_host(info.rows, y);
}

double *applied(mopla_operator *A, const double *x)
{
    return applied_by(mopla_apply, A, x);
}

double *applied_narrow(mopla_operator *A, const double *x)
{
    return applied_by(mopla_apply_narrow, A, x);
}

outcome solved(mopla_operator *A, mopla_operator *M, const mopla_solver_options *options, const double *b,
               double *x)
{
    const int64_t n = info_of(A).rows;
    double *device_b = on_device(n, b), *device_x = on_device(n, x);
    outcome result = {.report = MOPLA_REPORT_INIT};
    mopla_solver *solver;
    result.status = mopla_solver_create(A, M, options, &solver);
    const int64_t made = allocated.made;
    if (result.status == MOPLA_OK)
        result.status = mopla_solve(solver, device_b, device_x, &result.report);
    const bool may_grow = result.report.restart > 0 &&
                          (!options || options->restart == 0 || options->basis_storage == MOPLA_AUTO);
    EXPECT(allocated.made == made || may_grow || result.report.attempts > 1, "a solve allocated");
    mopla_solver_destroy(solver);
    OK(mopla_vector_download(ctx, n, device_x, x));
    return result;
}

mopla_solver_options using_method(mopla_method method)
{
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.method = method;
    return options;
}

mopla_report expect_solved(const mopla_csr *csr, mopla_operator *A, mopla_operator *M,
                           mopla_solver_options options)
{
    double *b = filled(csr->rows, 0), *x = filled(csr->rows, 0);
    for (int64_t i = 0; i < csr->rows; i++)
        b[i] = sin((double)i + 1);
    const outcome result = solved(A, M, &options, b, x);
    OK(result.status);
    const double rounding =
        32 * DBL_EPSILON * norm_of(csr->rows, reference_product(csr, x, true)) / norm_of(csr->rows, b);
    ck_assert(true_residual(csr, b, x) <= options.rtol + rounding);
    return result.report;
}
