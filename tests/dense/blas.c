/* Each kernel is held to the decoded data at FP64 accuracy, which narrow arithmetic would miss. */
#include "tests/support/support.h"

/* Every format, then every reading of two and of four segments. */
enum { OPERANDS = FORMATS_END + 6 };

typedef struct operand {
    mopla_array *array;
    mopla_format reading;
    const double *decoded;
} operand;

static operand random_operand(int kind, int64_t n)
{
    static const mopla_format readings[] = {MOPLA_SEG32, MOPLA_FP64,  MOPLA_SEG16,
                                            MOPLA_SEG32, MOPLA_SEG48, MOPLA_FP64};
    double *values = on_device(n, random_values(n));
    operand x = {.reading = kind < FORMATS_END ? MOPLA_AUTO : readings[kind - FORMATS_END]};
    if (kind < FORMATS_END)
        OK(mopla_array_pack(ctx, n, values, (mopla_format)kind, 0, &x.array));
    else
        OK(mopla_array_segment(ctx, n, values, kind < FORMATS_END + 2 ? 2 : 4, &x.array));
    OK(mopla_array_unpack(keep_array(x.array), x.reading, values));
    x.decoded = on_host(n, values);
    return x;
}

START_TEST(dot_and_axpy_compute_in_fp64)
{
    static const int64_t lengths[] = {0, 1, 7, 8, 17, 2048, 6151};
    for (size_t k = 0; k < sizeof lengths / sizeof *lengths; k++) {
        const int64_t n = lengths[k];
        const operand x = random_operand(_i, n);
        const double *y = random_values(n);
        double *device_y = on_device(n, y), dot = NAN;
        OK(mopla_dot(x.array, x.reading, device_y, &dot));
        OK(mopla_axpy(x.array, x.reading, 0.3, device_y));
        const double *sum = on_host(n, device_y);
        long double expected = 0, size = 0;
        for (int64_t i = 0; i < n; i++) {
            expected += (long double)x.decoded[i] * y[i];
            size += fabs(x.decoded[i] * y[i]);
            EXPECT(fabs(sum[i] - (y[i] + 0.3 * x.decoded[i])) <= 2 * DBL_EPSILON, "axpy at %d of %d", (int)i,
                   (int)n);
        }
        ck_assert(fabsl(dot - expected) <= (double)n * DBL_EPSILON * size);
    }
}

static void check_gemv(int kind, bool transposed, int64_t rows, int64_t cols, double beta)
{
    const int64_t leading = rows + 3, inner = transposed ? rows : cols, outer = transposed ? cols : rows;
    const operand A = random_operand(kind, cols > 0 ? (cols - 1) * leading + rows : 0);
    const double *x = random_values(inner), *y = beta == 0 ? filled(outer, NAN) : random_values(outer);
    double *device_y = on_device(outer, y);
    OK(mopla_gemv(A.array, A.reading, transposed, rows, cols, leading, -0.7, on_device(inner, x), beta,
                  device_y));
    const double *result = on_host(outer, device_y);
    for (int64_t i = 0; i < outer; i++) {
        long double expected = beta == 0 ? 0 : beta * y[i], size = fabsl(expected);
        for (int64_t k = 0; k < inner; k++) {
            const long double term =
                (long double)-0.7 * A.decoded[transposed ? i * leading + k : k * leading + i] * x[k];
            expected += term;
            size += fabsl(term);
        }
        EXPECT(fabsl(result[i] - expected) <= (double)(inner + 3) * DBL_EPSILON * size,
               "%d x %d, transposed %d, at %d", (int)rows, (int)cols, transposed, (int)i);
    }
}

START_TEST(gemv_computes_in_fp64_for_any_shape)
{
    static const int64_t shapes[][2] = {{0, 3},  {3, 0},    {1, 1},    {8, 4},
                                        {13, 7}, {531, 70}, {4500, 3}, {5, 150}};
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++)
        for (int variant = 0; variant < 4; variant++)
            check_gemv(_i, variant & 1, shapes[k][0], shapes[k][1], variant & 2 ? 1.5 : 0);
}

START_TEST(gemv_refuses_a_shape_that_the_array_does_not_hold)
{
    const operand A = random_operand(MOPLA_FP16, 11);
    double *x = on_device(4, filled(4, 0)), *y = on_device(4, filled(4, 0));
    FAILS(mopla_gemv(A.array, MOPLA_AUTO, false, 3, 4, 3, 1, x, 0, y), MOPLA_INVALID_INPUT, "does not hold");
    FAILS(mopla_gemv(A.array, MOPLA_AUTO, false, 3, 3, 2, 1, x, 0, y), MOPLA_INVALID_INPUT, "does not hold");
    FAILS(mopla_gemv(A.array, MOPLA_AUTO, false, 3, 3, 3, 1, x, 0, x), MOPLA_INVALID_INPUT, "overlap");
}

TEST_FILE(kernels, blas)
{
    tcase_add_loop_test(tests, dot_and_axpy_compute_in_fp64, FIRST_FORMAT, OPERANDS);
    tcase_add_loop_test(tests, gemv_computes_in_fp64_for_any_shape, FIRST_FORMAT, OPERANDS);
    tcase_add_test(tests, gemv_refuses_a_shape_that_the_array_does_not_hold);
}
