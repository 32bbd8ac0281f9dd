/* Well-conditioned systems in absurd units, through LU and the Cholesky. Each equation and each unknown is
 * scaled by a random power of ten, and the answer is compared in the original units with one in long double.
 * A test's number, times BATCH, is its first seed. */
#include "tests/properties/draw.h"

enum { BATCH = 100, LARGEST_EXPONENT = 15 };

static int seed;

#define HOLDS(condition) \
    EXPECT(condition, "seed %d: not %s; the last message: %s", seed, #condition, mopla_context_message(ctx))

typedef enum shape { FULL, SCATTERED, BANDED, DECAYING, CHAIN, TRIANGULAR, UNDOMINATED, SHAPES } shape;

typedef struct trial {
    int n;
    double *A, *b;          /* in the original units; A by columns */
    double *rows, *columns; /* the factors for the equations and the unknowns' columns */
    double *scaled_A, *scaled_b;
    long double *inverse, *x, log_determinant;
} trial;

static double coupling(shape kind, int i, int j, int width)
{
    const double value = *random_values(1);
    switch (kind) {
    case SCATTERED:
        return below(8 * width) < 3 ? value : 0;
    case BANDED:
        return abs(i - j) <= width ? value : 0;
    case DECAYING:
        return value * pow(0.3, width * (abs(i - j) - 1));
    case CHAIN:
        return -(abs(i - j) == 1);
    case TRIANGULAR:
        return i > j ? value : 0;
    default:
        return value;
    }
}

static double *draw_matrix(int n, bool symmetric)
{
    const shape kind = (shape)below(symmetric ? TRIANGULAR : SHAPES);
    if (kind == UNDOMINATED)
        return conditioned(n, 100);
    double *A = filled(n * n, 0);
    for (int j = 0, width = 1 + below(3); j < n; j++)
        for (int i = 0; i < n; i++)
            A[i + j * n] = i == j ? 0 : symmetric && i < j ? A[j + i * n] : coupling(kind, i, j, width);
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++)
            sum += fabs(A[i + j * n]);
        A[i * (n + 1)] = kind == CHAIN ? 2 : 1.1 * sum + 0.1;
    }
    for (int i = 1, shuffled = !symmetric && below(2); shuffled && i < n; i++)
        for (int j = 0, other = below(i + 1); j < n; j++) {
            const double entry = A[i + j * n];
            A[i + j * n] = A[other + j * n];
            A[other + j * n] = entry;
        }
    return A;
}

/* By Gauss and Jordan, on [A I] by rows. */
static void solve_exactly(trial *t)
{
    const int n = t->n, width = 2 * n;
    long double *M = scratch(n * width, sizeof *M);
    for (int k = 0; k < n * n; k++) {
        M[k % n * width + k / n] = t->A[k];
        M[k % n * width + n + k / n] = k % n == k / n;
    }
    for (int k = 0; k < n; k++) {
        int best = k;
        for (int i = k; i < n; i++)
            best = fabsl(M[i * width + k]) > fabsl(M[best * width + k]) ? i : best;
        const long double pivot = M[best * width + k];
        t->log_determinant += logl(fabsl(pivot));
        for (int j = 0; j < width; j++) {
            const long double entry = M[best * width + j];
            M[best * width + j] = M[k * width + j];
            M[k * width + j] = entry / pivot;
        }
        for (int i = 0; i < n; i++)
            for (int j = width - 1; j >= k && i != k; j--)
                M[i * width + j] -= M[i * width + k] * M[k * width + j];
    }
    t->inverse = scratch(n * n, sizeof *t->inverse);
    t->x = scratch(n, sizeof *t->x);
    for (int k = 0; k < n * n; k++)
        t->x[k % n] += (t->inverse[k] = M[k % n * width + n + k / n]) * t->b[k / n];
}

static double any_unit(void)
{
    return pow(10, below(2 * LARGEST_EXPONENT + 1) - LARGEST_EXPONENT);
}

/* One right-hand side in four is a single load. */
static trial draw_trial(bool symmetric)
{
    const int n = 2 + below(getenv("MOPLA_TEST_SMALL") ? 10 : 38);
    trial t = {n,
               draw_matrix(n, symmetric),
               random_values(n),
               filled(n, 0),
               filled(n, 0),
               filled(n * n, 0),
               .scaled_b = filled(n, 0)};
    for (int i = 0, loaded = below(4 * n); i < n; i++) {
        t.b[i] = loaded >= n || i == loaded ? t.b[i] : 0;
        t.rows[i] = any_unit();
        t.columns[i] = symmetric ? t.rows[i] : any_unit();
        t.scaled_b[i] = t.rows[i] * t.b[i];
    }
    for (int k = 0; k < n * n; k++)
        t.scaled_A[k] = t.A[k] * (t.rows[k % n] * t.columns[k / n]);
    solve_exactly(&t);
    return t;
}

/* Refinement promises each equation to (n + 2) epsilons of |A| |x|, as measured with a rounding of (n + 1) /
 * 2 more. The scaling rounds A twice and b once. So the error is within 2 (n + 2) epsilons of |A^-1| |A| |x|.
 */
static void expect_the_answer(const trial *t, const double *scaled_x)
{
    const int n = t->n;
    long double *terms = scratch(n, sizeof *terms), *reach = scratch(n, sizeof *reach), most = 0;
    for (int k = 0; k < n * n; k++)
        terms[k % n] += fabsl(t->A[k] * t->x[k / n]);
    for (int k = 0; k < n * n; k++)
        most = fmaxl(most, reach[k % n] += fabsl(t->inverse[k]) * terms[k / n]);
    for (int i = 0; i < n; i++)
        HOLDS(fabsl((long double)scaled_x[i] * t->columns[i] - t->x[i]) <= 2 * (n + 2) * DBL_EPSILON * most);
}

/* With a unit diagonal, the factor's error E changes the log-determinant by trace(A^-1 E), to first order. */
static void expect_the_factor(const trial *t, mopla_operator *factor, double accuracy)
{
    const int n = t->n;
    const double *L = triangle_of(factor), allowed = accuracy + (n + 2) * sqrt(n) * DBL_EPSILON;
    long double errors = 0, squares = 0, inverse_squares = 0, expected = t->log_determinant, logs = 0;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            const long double unit = sqrtl((long double)t->A[i * (n + 1)] * t->A[j * (n + 1)]);
            long double difference = t->scaled_A[i + j * n];
            for (int k = 0; k < n; k++)
                difference -= (long double)L[i * n + k] * L[j * n + k];
            difference /= unit * t->rows[i] * t->rows[j];
            errors += difference * difference;
            squares += t->A[i + j * n] / unit * (t->A[i + j * n] / unit);
            inverse_squares += t->inverse[i + j * n] * unit * (t->inverse[i + j * n] * unit);
        }
        expected += 2 * logl(t->rows[i]);
        logs += 2 * fabs(log(L[i * (n + 1)])) + 2;
    }
    HOLDS(sqrtl(errors / squares) <= allowed && backward_error(t->scaled_A, factor) <= allowed);
    HOLDS(fabsl(report_of(factor).log_determinant - expected) <=
          2 * allowed * sqrtl(squares * inverse_squares) + n * DBL_EPSILON * logs);
}

static mopla_status try_cholesky(bool by_default)
{
    const trial t = draw_trial(true);
    mopla_cholesky_options options =
        factoring_at(by_default ? 1e-9 : pow(10, -6 - below(10)), 1 + below(t.n / 2));
    options.arithmetic = by_default ? options.arithmetic : (mopla_arithmetic)below(2);
    options.tiles = by_default ? options.tiles : (mopla_tiles)below(MOPLA_TILES_LOW_RANK + 1);
    mopla_operator *A;
    OK(mopla_symmetric_wrap(ctx, t.n, t.scaled_A, t.n, &A));
    mopla_operator *L = factored(keep_operator(A), options);
    expect_the_factor(&t, L, options.accuracy);
    double *x = on_device(t.n, filled(t.n, NAN));
    const mopla_status status = mopla_refine(A, L, NULL, 1, on_device(t.n, t.scaled_b), t.n, x, t.n, NULL);
    if (status == MOPLA_OK)
        expect_the_answer(&t, on_host(t.n, x));
    return status;
}

static mopla_status try_lu(bool by_default)
{
    const trial t = draw_trial(false);
    mopla_lu_options options =
        lu_with(by_default ? MOPLA_ARITHMETIC_FP64 : (mopla_arithmetic)below(2), 1 + below(t.n / 2));
    if (!by_default && options.arithmetic == MOPLA_ARITHMETIC_FP64)
        options.storage = (mopla_format)below(MOPLA_SEG48 + 1);
    const lu_outcome result = lu_solved(t.n, t.scaled_A, t.scaled_b, options);
    if (result.status == MOPLA_OK)
        expect_the_answer(&t, result.x);
    return result.status;
}

static void run_batch(int batch, const char *name, mopla_status (*try_one)(bool by_default))
{
    int failures[2] = {0, 0};
    for (seed = batch * BATCH; seed < (batch + 1) * BATCH; seed++)
        for (int by_default = seed % 4 > 0; by_default < 2; by_default++) {
            random_seed(seed);
            if (try_one(by_default) == MOPLA_OK)
                continue;
            failures[by_default]++;
            printf("%s, seed %d%s: %s\n", name, seed, by_default ? "" : ", other options",
                   mopla_context_message(ctx));
        }
    ck_assert_int_le(failures[true], BATCH / 100);
}

START_TEST(units_do_not_fool_the_cholesky)
{
    run_batch(_i, "Cholesky", try_cholesky);
}

START_TEST(units_do_not_fool_lu)
{
    run_batch(_i, "LU", try_lu);
}

TEST_FILE(properties, factor_properties)
{
    const char *asked = getenv("MOPLA_TEST_SYSTEMS");
    const long systems = asked ? strtol(asked, NULL, 10) : getenv("MOPLA_TEST_SMALL") ? BATCH : 500;
    tcase_add_loop_test(tests, units_do_not_fool_the_cholesky, 0, (int)((systems + BATCH - 1) / BATCH));
    tcase_add_loop_test(tests, units_do_not_fool_lu, 0, (int)((systems + BATCH - 1) / BATCH));
}
