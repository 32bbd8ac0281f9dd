/* The factorisations on a process grid, with a thread in the place of each process. */
#include <pthread.h>

#include "core/context.h"
#include "tests/support/support.h"

enum { ORDER = 150, TILE = 16, MOST_RANKS = 6 };

typedef struct rank {
    pthread_t thread;
    process_grid place;
    mopla_status status;
    double posted[(ORDER + 2 * TILE) * (TILE + 1)];
    int64_t contributed[256];
    char message[MESSAGE_BYTES];
    mopla_cholesky_info report;
    mopla_refine_report refinement;
    double x[ORDER];
} rank;

/* Ranks are numbered by rows. */
static rank ranks[MOST_RANKS];
static pthread_barrier_t everyone, in_row[MOST_RANKS], in_column[MOST_RANKS];
static _Thread_local rank *me;
static struct {
    const double *entries, *b;
    mopla_cholesky_options options;
    int64_t lu_order; /* or 0, for Cholesky */
    mopla_lu_options lu;
} problem;

typedef enum combining { SUM, MAXIMUM, BITS } combining;

/* Some ranks, which are `stride` apart. */
typedef struct team {
    const rank *first;
    int members, stride;
    pthread_barrier_t *barrier;
} team;

static team all_ranks(void)
{
    return (team){ranks, me->place.rows * me->place.cols, 1, &everyone};
}

static team my_row(void)
{
    return (team){me - me->place.col, me->place.cols, 1, &in_row[me->place.row]};
}

static team my_column(void)
{
    return (team){ranks + me->place.col, me->place.rows, me->place.cols, &in_column[me->place.col]};
}

/* Over the whole team, or else from its member `only`. */
static void reduce(mopla_context *own, void *memory, int64_t bytes, combining kind, team t, int only)
{
    double result[sizeof me->posted / sizeof(double)] = {0};
    ck_assert((size_t)bytes <= sizeof result);
    if (only < 0 || me == t.first + only * t.stride)
        own->backend->memory->download(own, memory, me->posted, (size_t)bytes);
    pthread_barrier_wait(t.barrier);
    for (int m = only < 0 ? 0 : only; m < (only < 0 ? t.members : only + 1); m++)
        for (int64_t i = 0; i < divide_up(bytes, sizeof *result); i++) {
            const double term = t.first[m * t.stride].posted[i];
            result[i] =
                kind == SUM ? result[i] + term
                : kind == MAXIMUM
                    ? fmax(m == 0 ? term : result[i], term)
                    : mopla_codec_double_of(mopla_codec_bits_of(result[i]) | mopla_codec_bits_of(term));
        }
    pthread_barrier_wait(t.barrier);
    own->backend->memory->upload(own, result, memory, (size_t)bytes);
}

static void sum(mopla_context *own, double *values, int64_t count)
{
    reduce(own, values, 8 * count, SUM, all_ranks(), -1);
}

static void maximum(mopla_context *own, double *values, int64_t count)
{
    reduce(own, values, 8 * count, MAXIMUM, all_ranks(), -1);
}

static void sum_along_row(mopla_context *own, double *values, int64_t count, int to_col)
{
    (void)to_col;
    reduce(own, values, 8 * count, SUM, my_row(), -1);
}

static void broadcast_down_column(mopla_context *own, void *memory, int64_t bytes, int from_row)
{
    reduce(own, memory, bytes, BITS, my_column(), from_row);
}

static void broadcast_along_row(mopla_context *own, void *memory, int64_t bytes, int from_col)
{
    reduce(own, memory, bytes, BITS, my_row(), from_col);
}

static void merge_down_column(mopla_context *own, void *memory, int64_t bytes)
{
    reduce(own, memory, bytes, BITS, my_column(), -1);
}

static mopla_status agree(mopla_context *own, mopla_status status)
{
    me->status = status;
    memcpy(me->message, own->message, sizeof me->message);
    pthread_barrier_wait(&everyone);
    for (const rank *r = ranks + me->place.rows * me->place.cols; r-- > ranks;)
        if (r->status != MOPLA_OK) {
            status = r->status;
            memcpy(own->message, r->message, sizeof own->message);
        }
    pthread_barrier_wait(&everyone);
    return status;
}

static process_grid grid(mopla_context *own)
{
    (void)own;
    return me->place;
}

static void leave(mopla_context *own)
{
    (void)own;
}

static void allreduce(mopla_context *own, reduction kind, int64_t *values, int count)
{
    (void)own;
    ck_assert(kind != REDUCE_EXSCAN && (size_t)count * sizeof *values <= sizeof me->contributed);
    memcpy(me->contributed, values, (size_t)count * sizeof *values);
    pthread_barrier_wait(&everyone);
    for (const rank *r = ranks; r < ranks + me->place.rows * me->place.cols; r++)
        for (int k = 0; k < count && r != me; k++)
            values[k] = kind == REDUCE_SUM  ? values[k] + r->contributed[k]
                        : kind == REDUCE_OR ? values[k] | r->contributed[k]
                                            : max64(values[k], r->contributed[k]);
    pthread_barrier_wait(&everyone);
}

static bool poll_cancel(mopla_context *own, bool local, bool is_last)
{
    (void)is_last;
    return context_allreduce(own, REDUCE_MAX, local);
}

static const communicator threads = {sum,
                                     maximum,
                                     allreduce,
                                     poll_cancel,
                                     grid,
                                     sum_along_row,
                                     broadcast_down_column,
                                     broadcast_along_row,
                                     leave,
                                     merge_down_column,
                                     agree,
                                     .leave = leave};

static mopla_status solve_by_cholesky(mopla_context *own, const double *b, double *x)
{
    mopla_operator *A = NULL, *L = NULL;
    mopla_symmetric_wrap(own, ORDER, problem.entries, ORDER, &A);
    const mopla_status status = mopla_cholesky_create(A, &problem.options, &L);
    me->report = (mopla_cholesky_info)MOPLA_CHOLESKY_INFO_INIT;
    mopla_cholesky_describe(L, &me->report);
    mopla_apply(L, 1, b, 0, x);
    mopla_operator_destroy(L);
    mopla_operator_destroy(A);
    return status;
}

static void *run_rank(void *self)
{
    me = self;
    const mopla_context_options options = {sizeof options, .device = target.device, .threads = 1};
    const int64_t n = problem.lu_order > 0 ? problem.lu_order : ORDER;
    mopla_context *own;
    double *b = NULL;
    mopla_context_create(&options, &own);
    own->communicator = &threads;
    mopla_vector_create(own, 2 * n, &b);
    mopla_vector_upload(own, n, problem.b, b);
    me->refinement = (mopla_refine_report)MOPLA_REFINE_REPORT_INIT;
    const mopla_status status = problem.lu_order > 0 ? mopla_lu_solve(own, n, problem.entries, n, &problem.lu,
                                                                      1, b, n, b + n, n, &me->refinement)
                                                     : solve_by_cholesky(own, b, b + n);
    mopla_vector_download(own, n, b + n, me->x);
    me->status = status;
    memcpy(me->message, own->message, sizeof me->message);
    mopla_vector_destroy(own, b);
    mopla_context_destroy(own);
    return NULL;
}

static int run_grid(int rows, int cols)
{
    pthread_barrier_init(&everyone, NULL, (unsigned)(rows * cols));
    for (int k = 0; k < MOST_RANKS; k++) {
        pthread_barrier_init(&in_row[k], NULL, (unsigned)cols);
        pthread_barrier_init(&in_column[k], NULL, (unsigned)rows);
    }
    for (int k = 0; k < rows * cols; k++) {
        ranks[k].place = (process_grid){rows, cols, k / cols, k % cols, true};
        ck_assert(pthread_create(&ranks[k].thread, NULL, run_rank, &ranks[k]) == 0);
    }
    for (int k = 0; k < rows * cols; k++)
        ck_assert(pthread_join(ranks[k].thread, NULL) == 0);
    return rows * cols;
}

static const int shapes[][2] = {{1, 2}, {2, 1}, {2, 2}, {2, 3}, {4, 1}};

static mopla_operator *set_problem(double accuracy, mopla_arithmetic arithmetic)
{
    mopla_operator *A =
        covariance_of(in_good_order(scattered_sites(ORDER, 2, false)), matern(1, 0.1, 0.5, 0));
    problem.lu_order = 0;
    problem.entries = entries_of(A);
    problem.b = random_values(ORDER);
    problem.options = factoring_at(accuracy, TILE);
    problem.options.arithmetic = arithmetic;
    return A;
}

START_TEST(every_rank_has_the_answer_of_one_process)
{
    if (_i % 5 != 1 && skips_long_run())
        return;
    mopla_operator *L = factored(set_problem(1e-8, (mopla_arithmetic)(_i % 2)), factoring_at(0, TILE));
    const double *x = applied(L, problem.b);
    for (int k = run_grid(shapes[_i / 2][0], shapes[_i / 2][1]); k-- > 0;) {
        EXPECT(ranks[k].status == MOPLA_OK, "%s", ranks[k].message);
        ck_assert(ranks[k].report.retries == 0 && ranks[k].report.backward_error <= 1e-8 &&
                  ranks[k].report.bytes < report_of(L).bytes);
        EXPECT_NEAR(ranks[k].report.log_determinant, report_of(L).log_determinant, 1e-5);
        EXPECT_SAME(ranks[k].x, ranks[0].x, ORDER);
        for (int i = 0; i < ORDER; i++)
            EXPECT_NEAR(ranks[k].x[i], x[i], 1e-5);
    }
}

START_TEST(every_rank_names_the_same_pivot)
{
    set_problem(1e-8, MOPLA_ARITHMETIC_FP64);
    ((double *)problem.entries)[50 * (ORDER + 1)] = -1;
    for (int k = run_grid(shapes[_i][0], shapes[_i][1]); k-- > 0;)
        ck_assert(ranks[k].status == MOPLA_NOT_DEFINITE && strstr(ranks[k].message, "pivot 51 "));
}

/* Tile (1, 0) is large, and so FP64. Its one update, of tile (2, 1), is small enough for FP32. */
START_TEST(converting_at_the_sender_sends_less)
{
    set_problem(1e-12, MOPLA_ARITHMETIC_MIXED);
    double *entries = filled(ORDER * ORDER, 0);
    for (int i = 0; i < ORDER; i++)
        entries[i * (ORDER + 1)] = 1;
    entries[TILE] = 0.3;
    entries[2 * TILE] = 1e-6;
    problem.entries = entries;
    problem.options.conversion = (mopla_conversion)_i;
    run_grid(2, 1);
    const mopla_cholesky_info *report = &ranks[0].report;
    ck_assert(report->retries == 0 && report->backward_error <= 1e-12);
    ck_assert_int_eq(report->bytes_sent_as_stored, 8 * TILE * TILE);
    ck_assert_int_eq(report->bytes_sent, (_i == MOPLA_CONVERSION_AUTO ? 4 : 8) * TILE * TILE);
}

static int run_lu(int shape, int64_t n, const double *entries, const double *b, mopla_lu_options options)
{
    problem.lu_order = n;
    problem.entries = entries;
    problem.b = b;
    problem.lu = options;
    return run_grid(shapes[shape][0], shapes[shape][1]);
}

/* In FP64, in mixed arithmetic, with narrow storage, and so ill-conditioned that it may need GMRES. */
START_TEST(lu_gives_every_rank_the_same_answer_in_the_steps_of_one_process)
{
    if (_i % 7 != 3 && skips_long_run())
        return;
    const int kind = _i % 4;
    const int64_t n = 29;
    const double *A = conditioned(n, kind == 3 ? 3e7 : 100), *b = random_values(n);
    mopla_lu_options options =
        lu_with(kind % 2 ? MOPLA_ARITHMETIC_MIXED : MOPLA_ARITHMETIC_FP64, kind == 3 ? 8 : 4);
    options.storage = kind == 2 ? MOPLA_SEG48 : MOPLA_AUTO;
    options.cpu_share = _i % 3 == 0 ? 0.5 : 0;
    const mopla_refine_report alone = lu_solved(n, A, b, options).report;
    for (int k = run_lu(_i % 5, n, A, b, options); k-- > 0;) {
        EXPECT(ranks[k].status == MOPLA_OK, "%s", ranks[k].message);
        ck_assert(kind == 3 || (ranks[k].refinement.refinement == alone.refinement &&
                                ranks[k].refinement.steps <= alone.steps + 1));
        EXPECT_SAME(ranks[k].x, ranks[0].x, n);
    }
    ck_assert(residual_ratio(n, A, b, ranks[0].x) < 30);
}

START_TEST(ranks_with_no_blocks_finish_and_all_name_the_same_zero_pivot)
{
    double *A = filled(25, 0);
    for (int i = 0; i < 5; i++)
        A[4 * (i + 1)] = 1;
    for (int k = run_lu(_i, 5, A, VECTOR(1, 2, 3, 4, 5), lu_with(MOPLA_ARITHMETIC_MIXED, 2)); k-- > 0;)
        EXPECT_SAME(ranks[k].x, VECTOR(5, 4, 3, 2, 1), 5);
    A = VECTOR(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1);
    for (int k = run_lu(_i, 4, A, A, lu_with(MOPLA_ARITHMETIC_MIXED, 2)); k-- > 0;)
        ck_assert(ranks[k].status == MOPLA_SINGULAR && strstr(ranks[k].message, "pivot 3 "));
}

TEST_FILE(dense, grid)
{
    tcase_add_loop_test(tests, lu_gives_every_rank_the_same_answer_in_the_steps_of_one_process, 0, 20);
    tcase_add_loop_test(tests, ranks_with_no_blocks_finish_and_all_name_the_same_zero_pivot, 0, 5);
    tcase_add_loop_test(tests, every_rank_has_the_answer_of_one_process, 0, 8);
    tcase_add_loop_test(tests, every_rank_names_the_same_pivot, 0, 4);
    tcase_add_loop_test(tests, converting_at_the_sender_sends_less, 0, 2);
}
