/* The factorisation on a process grid, with a thread in the place of each process. */
#include <pthread.h>

#include "core/context.h"
#include "tests/support.h"

enum { ORDER = 150, TILE = 16, MOST_RANKS = 6 };

typedef struct rank {
    pthread_t thread;
    process_grid place;
    char posted[(ORDER + TILE) * (TILE + 1) * sizeof(double)];
    mopla_status status;
    char message[MESSAGE_BYTES];
    mopla_cholesky_report report;
    double x[ORDER];
} rank;

/* Ranks are numbered by rows. */
static rank ranks[MOST_RANKS];
static pthread_barrier_t everyone, in_row[MOST_RANKS], in_column[MOST_RANKS];
static _Thread_local rank *me;
static struct {
    const double *entries, *b;
    mopla_cholesky_options options;
} problem;

static void sum_among(mopla_context *own, double *values, int64_t count, const rank *first, int members,
                      pthread_barrier_t *barrier)
{
    const size_t bytes = (size_t)count * sizeof *values;
    double sums[sizeof me->posted / sizeof(double)] = {0}, term;
    own->backend->memory->download(own, values, me->posted, bytes);
    pthread_barrier_wait(barrier);
    for (const rank *r = first; r < first + members; r++)
        for (int64_t i = 0; i < count; i++)
            sums[i] += *(double *)memcpy(&term, r->posted + i * (int64_t)sizeof term, sizeof term);
    pthread_barrier_wait(barrier);
    own->backend->memory->upload(own, sums, values, bytes);
}

static void sum(mopla_context *own, double *values, int64_t count)
{
    sum_among(own, values, count, ranks, me->place.rows * me->place.cols, &everyone);
}

static void sum_along_row(mopla_context *own, double *values, int64_t count)
{
    sum_among(own, values, count, me - me->place.col, me->place.cols, &in_row[me->place.row]);
}

static void broadcast_down_column(mopla_context *own, void *memory, int64_t bytes, int from_row)
{
    const rank *source = &ranks[from_row * me->place.cols + me->place.col];
    if (source == me)
        own->backend->memory->download(own, memory, me->posted, (size_t)bytes);
    pthread_barrier_wait(&in_column[me->place.col]);
    if (source != me)
        own->backend->memory->upload(own, source->posted, memory, (size_t)bytes);
    pthread_barrier_wait(&in_column[me->place.col]);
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

static const communicator threads = {sum, grid, sum_along_row, broadcast_down_column, agree};

static void *run_rank(void *self)
{
    me = self;
    const mopla_context_options options = {sizeof options, .device = target.device, .threads = 1};
    mopla_context *own;
    mopla_operator *A = NULL, *L = NULL;
    double *vectors = NULL;
    mopla_context_create(&options, &own);
    own->communicator = &threads;
    mopla_vector_create(own, 2 * ORDER, &vectors);
    mopla_vector_upload(own, ORDER, problem.b, vectors);
    mopla_symmetric_wrap(own, ORDER, problem.entries, ORDER, &A);
    const mopla_status status = mopla_cholesky_create(A, &problem.options, &L);
    me->report = (mopla_cholesky_report)MOPLA_CHOLESKY_REPORT_INIT;
    mopla_cholesky_describe(L, &me->report);
    mopla_apply(L, 1, vectors, 0, vectors + ORDER);
    mopla_vector_download(own, ORDER, vectors + ORDER, me->x);
    me->status = status;
    memcpy(me->message, own->message, sizeof me->message);
    mopla_operator_destroy(L);
    mopla_operator_destroy(A);
    mopla_vector_destroy(own, vectors);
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
        ranks[k].place = (process_grid){rows, cols, k / cols, k % cols};
        ck_assert(pthread_create(&ranks[k].thread, NULL, run_rank, &ranks[k]) == 0);
    }
    for (int k = 0; k < rows * cols; k++)
        ck_assert(pthread_join(ranks[k].thread, NULL) == 0);
    return rows * cols;
}

static const int shapes[][2] = {{1, 2}, {2, 1}, {2, 2}, {2, 3}};

static mopla_operator *set_problem(double accuracy, mopla_arithmetic arithmetic)
{
    mopla_operator *A =
        covariance_of(in_good_order(scattered_sites(ORDER, 2, false)), matern(1, 0.1, 0.5, 0));
    problem.entries = entries_of(A);
    problem.b = random_values(ORDER);
    problem.options = factoring_at(accuracy, TILE);
    problem.options.arithmetic = arithmetic;
    return A;
}

START_TEST(every_rank_has_the_answer_of_one_process)
{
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
    const mopla_cholesky_report *report = &ranks[0].report;
    ck_assert(report->retries == 0 && report->backward_error <= 1e-12);
    ck_assert_int_eq(report->bytes_sent_as_stored, 8 * TILE * TILE);
    ck_assert_int_eq(report->bytes_sent, (_i == MOPLA_CONVERT_AUTO ? 4 : 8) * TILE * TILE);
}

void add_grid_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_rank_has_the_answer_of_one_process, 0, 8);
    tcase_add_loop_test(tests, every_rank_names_the_same_pivot, 0, 4);
    tcase_add_loop_test(tests, converting_at_the_sender_sends_less, 0, 2);
}
