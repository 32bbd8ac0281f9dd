/* What the tests share. They use the public API, and reach the back end's memory only through the helpers
 * here. */
#ifndef MOPLA_TESTS_SUPPORT_SUPPORT_H
#define MOPLA_TESTS_SUPPORT_SUPPORT_H

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <check.h>

#include <mopla/codec.h>
#include <mopla/mopla.h>

#include "tests/emulator/control.h"

enum { FIRST_FORMAT = MOPLA_FP64, FORMATS_END = MOPLA_FIXED32 + 1 };

/* Each test gets a new context and runs in an empty folder. It fails if it leaves memory of the library's
 * behind. */
extern mopla_context *ctx;
extern mopla_context_options target; /* the back end under test, with a counting allocator */
void test_begin(void);
void test_end(void);

extern allocations allocated; /* on the host and, under the emulator, on the device */

/* Replace ctx by one with this many threads. */
void use_threads(int threads);
void use_device(const char *device);
void use_made_context(mopla_context *made); /* and destroy it after the test */

static inline bool on_gpu(void)
{
    return mopla_context_gpu(ctx) >= 0;
}

/* The emulator, or a card under compute-sanitizer. A card alone gets a CPU's sizes. */
static inline bool on_slow_gpu(void)
{
    return on_gpu() && getenv("MOPLA_TEST_SMALL");
}

/* Check's own assertions write to a pipe even when they hold, which is too slow for inner loops. */
#define EXPECT(condition, ...)         \
    do {                               \
        if (!(condition))              \
            ck_abort_msg(__VA_ARGS__); \
    } while (0)
#define OK(call) EXPECT((call) == MOPLA_OK, "%s: %s", #call, mopla_context_message(ctx))
#define FAILS(call, status, words) expect_failure(#call, call, status, words)
void expect_failure(const char *call, mopla_status status, mopla_status expected, const char *words);

#define EXPECT_NEAR(found, expected, tolerance)                                                          \
    EXPECT(fabs((found) - (expected)) <= (tolerance), "%s is %.17g, not %.17g", #found, (double)(found), \
           (double)(expected))
#define EXPECT_SAME(found, expected, n) expect_same(__FILE__, __LINE__, found, expected, n)
void expect_same(const char *file, int line, const double *found, const double *expected, int64_t n);

static inline bool same_bits(double a, double b)
{
    return mopla_codec_bits_of(a) == mopla_codec_bits_of(b);
}

/* Everything that these return lasts until the end of the test. */
void *scratch(int64_t count, size_t item_bytes); /* zeroed */
double *filled(int64_t n, double value);
double *random_values(int64_t n); /* uniform on (-1, 1) */
double *on_device(int64_t n, const double *host);
void *bytes_on_device(size_t bytes, const void *host);
double *on_host(int64_t n, const double *device);
mopla_operator *keep_operator(mopla_operator *A);
mopla_array *keep_array(mopla_array *array);
mopla_csr *keep_csr(mopla_csr *csr);
mopla_geo *keep_geo(mopla_geo *geo);
mopla_lsqr *keep_lsqr(mopla_lsqr *lsqr);
mopla_table *keep_table(mopla_table *table);
mopla_graph *keep_graph(mopla_graph *graph);
mopla_edges *keep_edges(mopla_edges *edges);
mopla_labels *keep_labels(mopla_labels *labels);
char **expected_row(const char *folder, int row); /* of its expected.tsv, from 0 */
const char *write_file(const char *name, const char *text);
char *read_file(const char *name);
const char *data_path(const char *folder, const char *name);

/* Say why a test that has begun does nothing, or why some are not added at all. Either counts as a skip. */
__attribute__((format(printf, 1, 2))) void skip_test(const char *format, ...);
__attribute__((format(printf, 1, 2))) void skip_unadded(const char *format, ...);

/* For the first line of a test that takes the emulator or the sanitizers many seconds, on kernels that
 * shorter tests cover. */
bool skips_long_run(void);

/* The same for one that would take the emulator many minutes, and which it never runs. */
bool skips_very_long_run(void);

typedef struct skip_counts {
    int begun, unadded;
} skip_counts;
skip_counts *count_skips(void); /* the first call comes before any fork */

uint64_t random_bits(void);
void random_seed(int seed); /* each test starts with 0 */
int count_files(void);      /* in the test's folder */

/* matrices.c */

/* Built row by row, with 64-bit indices. */
typedef struct matrix {
    mopla_csr csr;
    int64_t *start, *column;
    double *value;
} matrix;

matrix *matrix_new(int64_t rows, int64_t cols, int64_t capacity);
void matrix_add(matrix *A, int64_t row, int64_t column, double value); /* rows in order */
const mopla_csr *matrix_done(matrix *A);
const mopla_csr *from_dense(int rows, int cols, const double *by_rows);
#define SQUARE(n, ...) from_dense(n, n, (const double[]){__VA_ARGS__})
#define VECTOR(...) ((double[]){__VA_ARGS__})
const mopla_csr *generated(const char *problem);
const mopla_csr *shuffled(const mopla_csr *csr, int node_size); /* its nodes in a random order */

/* A copy in the back end's memory, with indices of these widths and this base. */
const mopla_csr *csr_on_device(const mopla_csr *csr, int row_start_bits, int column_bits, int base);

int64_t row_begin(const mopla_csr *csr, int64_t row);
int64_t column_at(const mopla_csr *csr, int64_t entry);

/* A x in long double, and the same with all signs dropped. */
double *reference_product(const mopla_csr *csr, const double *x, bool absolute);
double true_residual(const mopla_csr *csr, const double *b, const double *x); /* relative */

/* y is A x to within `roundoff` of each term, and the rounding of an FP64 sum. */
void expect_product(const mopla_csr *csr, const double *x, const double *y, double roundoff);

mopla_operator *packed(const mopla_csr *csr, mopla_format storage);
mopla_operator *packed_as_if_large(const mopla_csr *csr);
mopla_operator *reordered(const mopla_csr *csr, mopla_format storage); /* and as if it were large */
mopla_operator *wrapped_matrix(const mopla_csr *csr);
mopla_operator *blocks_of(mopla_operator *A, int max_block, mopla_format storage);
mopla_operator_info info_of(const mopla_operator *A);
double *applied(mopla_operator *A, const double *x);
double *applied_narrow(mopla_operator *A, const double *x);

/* b and x are on the host; options may be NULL. */
typedef struct outcome {
    mopla_status status;
    mopla_report report;
} outcome;
outcome solved(mopla_operator *A, mopla_operator *M, const mopla_solver_options *options, const double *b,
               double *x);

mopla_solver_options using_method(mopla_method method);

/* Solve for one fixed b, and check the residual in long double. */
mopla_report expect_solved(const mopla_csr *csr, mopla_operator *A, mopla_operator *M,
                           mopla_solver_options options);

/* graphs.c. Vectors are on the host, and edges are 32-bit from 0. */

typedef struct ranked {
    mopla_status status;
    mopla_pagerank_report report;
    double *scores;
} ranked;

typedef struct read_graph {
    mopla_edges *edges;
    mopla_labels *labels;
} read_graph;

mopla_graph *graph_of(mopla_edges edges, mopla_format storage); /* as if it were large */
mopla_pagerank_options pagerank_defaults(void);
ranked ranked_by(mopla_graph *graph, mopla_pagerank_options options);
double *reference_scores(mopla_edges edges, mopla_pagerank_options options);
void expect_within_bound(int64_t n, ranked result, const double *reference);
read_graph graph_from(const char *path, mopla_edges_options options);
mopla_edges generated_edges(const char *problem);

/* patterns.c */

enum { PATTERNS = 12 };
const mopla_csr *pattern(int index);
const mopla_csr *decoded(const mopla_csr *csr, mopla_format format); /* as its iterations read it */

/* least_squares.c. Vectors are on the host. */

const mopla_csr *transposed(const mopla_csr *csr);
double norm_of(int64_t n, const double *x);
double *applied_transposed(mopla_operator *A, const double *x);
mopla_operator *as_functions(mopla_operator *A);       /* callbacks that apply it */
mopla_sparse_options storing_as(mopla_format storage); /* and as if it were large */
mopla_operator *gaia_runs(const char *problem, mopla_format storage);
double *gaia_rhs(const char *problem);
/* Row j of (A'A + damp^2 I)^-1 [I A'b], by Gauss-Jordan elimination. Its last entry is x_j. */
long double *dense_solution(const mopla_csr *csr, double damp, const double *b);
const mopla_csr *with_rows_times(const mopla_csr *csr, const double *factors);
/* A regression on workers and on firms of very unlike size. It has a null vector, and one more for each
 * island: a worker and a firm that meet no others. */
const mopla_csr *fixed_effects(int workers, int firms, int islands);
mopla_lsqr_options lsqr_defaults(void);

typedef struct lsqr_outcome {
    mopla_status status;
    mopla_lsqr_report report;
    mopla_lsqr *lsqr;
    double *x;
} lsqr_outcome;
lsqr_outcome lsqr_from(mopla_operator *A, mopla_lsqr_options options, const double *b,
                       const double *x0); /* x0 may be NULL */

/* The report's norms, and without scaling its stopping rule, hold in long double. */
void expect_least_squares(const mopla_csr *csr, mopla_lsqr_options options, const double *b,
                          lsqr_outcome result);

/* covariances.c. Matrices are on the host, by columns. */

mopla_covariance matern(double variance, double range, double smoothness, double nugget);
mopla_covariance squared_exponential(double variance, double range, double nugget);
mopla_sites scattered_sites(int64_t n, int dimensions, bool clustered);
mopla_sites in_good_order(mopla_sites sites);
mopla_operator *covariance_of(mopla_sites sites, mopla_covariance c);
double *entries_of(mopla_operator *A);
mopla_cholesky_options factoring_at(double accuracy, int64_t tile_size);
mopla_cholesky_options compressing_at(double accuracy, int64_t tile_size);
mopla_operator *factored(mopla_operator *A, mopla_cholesky_options options);
mopla_cholesky_info report_of(const mopla_operator *L);
double *triangle_of(mopla_operator *L);                         /* by rows */
double backward_error(const double *A, mopla_operator *factor); /* in long double */
/* The neighbour likelihood of 1,000 sites or more, after the first step of a fit. */
double neighbours_after_a_step(mopla_sites sites, const double *values);

mopla_geo *geo_of(mopla_sites sites, const double *values, mopla_mean mean);
mopla_likelihood likelihood_of(mopla_geo *geo, mopla_covariance c);

/* systems.c. All is on the host, by columns. */

double *conditioned(int64_t n, double condition); /* with singular values that fall evenly in logarithm */
double residual_ratio(int64_t n, const double *A, const double *b,
                      const double *x); /* as in LAPACK's dget02 */
mopla_lu_options lu_with(mopla_arithmetic arithmetic, int64_t block_size);

typedef struct lu_outcome {
    mopla_status status;
    mopla_refine_report report;
    double *x;
} lu_outcome;
lu_outcome lu_solved(int64_t n, const double *A, const double *b, mopla_lu_options options);

/* job.c */

#define STEP(call)                          \
    do {                                    \
        const mopla_status status = (call); \
        if (status != MOPLA_OK)             \
            return status;                  \
    } while (0)

typedef struct job {
    mopla_context *ctx;
    mopla_csr *made, *read;
    mopla_sparse_builder *builder;
    mopla_operator *A, *built, *M, *point, *wrapped, *small;
    mopla_solver *solver;
    mopla_lsqr *lsqr;
    mopla_edges *edges, *listed;
    mopla_labels *labels;
    mopla_graph *graph;
    mopla_array *array;
    mopla_buffer *buffer;
    mopla_run_builder *runs;
    mopla_table *table;
    mopla_geo *geo;
    double *b, *x, *arrays;
} job;

mopla_status job_run(job *j, const char *problem);
void job_destroy(job *j);

/* Make the context, and b and x with 16 entries each: ones and zeros. */
mopla_status job_begin(job *j);

/* Run a job again and again, with each of its allocations failing in turn: at least `least` of them. */
void expect_clean_failures(mopla_status (*work)(job *j), int least);

/* cli/shell.c */

typedef struct run {
    int exit_status;
    const char *out, *err;
} run;

/* In the script, $mopla is the command, and `solve`, `lsqr`, `pagerank` and `geo` are its commands on the
 * device under test. */
extern const char *command_device;
run expect_exit(const char *script, int exit_status);
bool can_plot(void);
#define NO_GNUPLOT "a test of plots, as gnuplot is not installed"

/* main.c */

typedef struct test_file {
    const char *suite, *name, *path;
    void (*add)(TCase *tests);
    struct test_file *next;
} test_file;
void register_test_file(test_file *file);

/* Opens the function with which each test file adds its tests to a suite. CK_RUN_CASE=name picks the file. */
#define TEST_FILE(suite, name)                                              \
    static void add_tests(TCase *tests);                                    \
    __attribute__((constructor)) static void register_self(void)            \
    {                                                                       \
        static test_file file = {#suite, #name, __FILE__, add_tests, NULL}; \
        register_test_file(&file);                                          \
    }                                                                       \
    static void add_tests(TCase *tests)

#endif
