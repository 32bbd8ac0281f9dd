#include "tests/support/meshes.h"

typedef struct box {
    int size[3];
} box;

/* Neighbour k of 27 lies step = (k % 3, k / 3 % 3, k / 9) - 1 away. Returns its node, or -1 outside the box.
 */
static int neighbour(box b, int node, int k, int at[3], int step[3])
{
    int other = 0;
    bool inside = true;
    for (int axis = 0, stride = 1; axis < 3; stride *= b.size[axis++], k /= 3) {
        at[axis] = node / stride % b.size[axis];
        step[axis] = k % 3 - 1;
        inside &= at[axis] + step[axis] >= 0 && at[axis] + step[axis] < b.size[axis];
        other += stride * (at[axis] + step[axis]);
    }
    return inside ? other : -1;
}

static double conductance(const int at[3], const int step[3], double contrast)
{
    bool within = true;
    for (int axis = 0; axis < 3; axis++)
        within &= at[axis] / 4 % 2 == 1 && (at[axis] + step[axis]) / 4 % 2 == 1;
    return (within ? contrast : 1) * (1 + 0.1 * ((2 * at[0] + step[0] + 3 * (2 * at[1] + step[1]) + 6) % 7));
}

const mopla_csr *diffusion_box(int nx, int ny, int nz, double contrast, bool floats)
{
    const int n = nx * ny * nz;
    matrix *A = matrix_new(n, n, 7 * (int64_t)n);
    for (int node = 0, at[3], step[3]; node < n; node++) {
        double entries[27] = {0};
        entries[13] = !floats && node % nx == 0;
        for (int k = 0; k < 27; k++)
            if (neighbour((box){{nx, ny, nz}}, node, k, at, step) >= 0 &&
                abs(step[0]) + abs(step[1]) + abs(step[2]) == 1)
                entries[13] -= entries[k] = -conductance(at, step, contrast);
        for (int k = 0; k < 27; k++)
            if (entries[k] != 0)
                matrix_add(A, node, neighbour((box){{nx, ny, nz}}, node, k, at, step), entries[k]);
    }
    return matrix_done(A);
}

const mopla_csr *truss(int nx, int ny, int nz, mopla_multigrid_options *options)
{
    const box b = {{nx, ny, nz}};
    const int n = 3 * nx * ny * nz;
    double *coordinates = filled(n, 0);
    matrix *A = matrix_new(n, n, 81 * (int64_t)n);
    for (int row = 0, at[3], step[3]; row < n; row++) {
        double entries[27][3] = {{0}};
        entries[13][row % 3] = row / 3 % nx == 0;
        for (int k = 0; k < 3 * 27; k++)
            if (neighbour(b, row / 3, k / 3, at, step) >= 0 && k / 3 != 13)
                entries[13][k % 3] -= entries[k / 3][k % 3] =
                    -1.1 * step[row % 3] * step[k % 3] / (abs(step[0]) + abs(step[1]) + abs(step[2]));
        for (int k = 0; k < 3 * 27; k++)
            if (neighbour(b, row / 3, k / 3, at, step) >= 0)
                matrix_add(A, row, 3 * neighbour(b, row / 3, k / 3, at, step) + k % 3, entries[k / 3][k % 3]);
        coordinates[row] = 1000 + at[row % 3];
    }
    *options = multigrid_defaults();
    options->coordinates = coordinates;
    options->points = n / 3;
    options->dimensions = 3;
    return matrix_done(A);
}

const mopla_csr *side_by_side(const mopla_csr *first, const mopla_csr *second)
{
    const int64_t n = first->rows + second->rows;
    matrix *A = matrix_new(n, n, row_begin(first, first->rows) + row_begin(second, second->rows));
    for (int64_t row = 0; row < n; row++) {
        const mopla_csr *part = row < first->rows ? first : second;
        const int64_t offset = row < first->rows ? 0 : first->rows;
        for (int64_t e = row_begin(part, row - offset); e < row_begin(part, row - offset + 1); e++)
            matrix_add(A, row, offset + column_at(part, e), part->value[e]);
    }
    return matrix_done(A);
}

const mopla_csr *altered(const mopla_csr *csr, double scale, double shift, double skew)
{
    matrix *A = matrix_new(csr->rows, csr->rows, row_begin(csr, csr->rows));
    for (int64_t row = 0; row < csr->rows; row++)
        for (int64_t e = row_begin(csr, row); e < row_begin(csr, row + 1); e++) {
            const int64_t column = column_at(csr, e);
            matrix_add(A, row, column,
                       scale * csr->value[e] +
                           (column == row ? shift : (column > row ? skew : -skew) * fabs(csr->value[e])));
        }
    return matrix_done(A);
}

const mopla_csr *with_identity_rows(const mopla_csr *csr, int stride)
{
    const mopla_csr *copy = altered(csr, 1, 0, 0);
    for (int64_t row = 0; row < csr->rows; row += stride)
        for (int64_t e = row_begin(copy, row); e < row_begin(copy, row + 1); e++)
            ((double *)copy->value)[e] = column_at(copy, e) == row;
    return copy;
}

const mopla_csr *saddle_point(const mopla_csr *K, int stride)
{
    const int64_t n = K->rows, m = n / stride;
    matrix *A = matrix_new(n + m, n + m, row_begin(K, n) + 4 * m);
    for (int64_t row = 0; row < n; row++) {
        for (int64_t e = row_begin(K, row); e < row_begin(K, row + 1); e++)
            matrix_add(A, row, column_at(K, e), K->value[e]);
        if (row / stride < m && row % stride < 2)
            matrix_add(A, row, n + row / stride, row % stride ? -1e-3 : 1e-3);
    }
    for (int64_t j = 0; j < m; j++) {
        matrix_add(A, n + j, stride * j, 1e-3);
        matrix_add(A, n + j, stride * j + 1, -1e-3);
    }
    return matrix_done(A);
}

const mopla_csr *random_tridiagonal(int n)
{
    const double *values = random_values(2 * (int64_t)n);
    matrix *A = matrix_new(n, n, 3 * (int64_t)n);
    for (int row = 0; row < n; row++)
        for (int column = row - (row > 0); column <= row + (row + 1 < n); column++)
            matrix_add(A, row, column, (values[row + column] + 1) / (row == column ? 1 : 2));
    return matrix_done(A);
}

mopla_operator *ilu_of(mopla_operator *A, double drop, mopla_format storage)
{
    mopla_ilu_options options;
    mopla_operator *M;
    mopla_ilu_options_init(&options, sizeof options);
    options.drop = drop;
    options.storage = storage;
    OK(mopla_ilu_create(A, &options, &M));
    return keep_operator(M);
}

mopla_multigrid_options multigrid_defaults(void)
{
    mopla_multigrid_options options;
    mopla_multigrid_options_init(&options, sizeof options);
    return options;
}

mopla_operator *multigrid_of(mopla_operator *A, mopla_multigrid_options options)
{
    mopla_operator *M;
    OK(mopla_multigrid_create(A, &options, &M));
    return keep_operator(M);
}

mopla_operator *automatic_for(mopla_operator *A, mopla_multigrid_options options)
{
    mopla_operator *M;
    OK(mopla_preconditioner_create(A, &options, &M));
    return keep_operator(M);
}

mopla_level_info level_of(const mopla_operator *M, int level)
{
    mopla_level_info info = MOPLA_LEVEL_INFO_INIT;
    OK(mopla_multigrid_describe_level(M, level, &info));
    return info;
}

static traced_outcome trace(mopla_solver_options options, mopla_operator *A, mopla_operator *M,
                            mopla_null_space kind, const double *null_vector, const double *b)
{
    const int64_t n = info_of(A).rows;
    traced_outcome result = {.report = MOPLA_REPORT_INIT};
    double *x = on_device(n, filled(n, 0));
    mopla_solver *solver;
    result.status = mopla_solver_create(A, M, &options, &solver);
    if (result.status == MOPLA_OK)
        result.status = mopla_solver_set_null_space(solver, kind, 1, null_vector);
    if (result.status == MOPLA_OK)
        result.status = mopla_solve(solver, on_device(n, b), x, &result.report);
    for (int k = 0; k < result.report.attempts; k++) {
        result.attempts[k] = (mopla_attempt)MOPLA_ATTEMPT_INIT;
        OK(mopla_solver_describe_attempt(solver, k, &result.attempts[k]));
    }
    mopla_solver_destroy(solver);
    result.x = on_host(n, x);
    return result;
}

traced_outcome solved_to(double rtol, mopla_operator *A, mopla_operator *M, mopla_null_space kind,
                         const double *null_vector, const double *b)
{
    mopla_solver_options options = using_method(MOPLA_METHOD_AUTO);
    options.rtol = rtol;
    return trace(options, A, M, kind, null_vector, b);
}

traced_outcome traced(mopla_solver_options options, mopla_operator *A, mopla_operator *M, const double *b)
{
    return trace(options, A, M, MOPLA_NULL_NONE, NULL, b);
}

traced_outcome expect_traced(mopla_method method, const mopla_csr *csr, mopla_operator *A, mopla_operator *M)
{
    mopla_solver_options options = using_method(method);
    double *x = filled(csr->rows, 0);
    for (int64_t i = 0; i < csr->rows; i++)
        x[i] = 2 + sin((double)i + 1);
    const double *b = reference_product(csr, x, false);
    options.rtol = 1e-8;
    const traced_outcome result = traced(options, A, M, b);
    OK(result.status);
    ck_assert_double_le(true_residual(csr, b, result.x), options.rtol);
    return result;
}

int64_t iterations_to(double rtol, const mopla_csr *csr, mopla_operator *A, mopla_operator *M)
{
    const double *b = filled(csr->rows, 1);
    const traced_outcome result = solved_to(rtol, A, M, MOPLA_NULL_NONE, NULL, b);
    OK(result.status);
    ck_assert_double_le(true_residual(csr, b, result.x), rtol);
    return result.report.iterations;
}
