/* What goes wrong on one rank is returned on all. */
#include "tests/mpi/ranks.h"

#define ALL_FAIL(call, status, words) (expect_failure(#call, call, status, words), expect_one_message(ctx))

static void expect_one_message(const mopla_context *failed)
{
    char message[1024] = "";
    strncpy(message, mopla_context_message(failed), sizeof message - 1);
    expect_same_on_all(message, sizeof message);
}

static bool is_last(void)
{
    return rank == ranks - 1;
}

static mopla_status started(MPI_Comm comm, mopla_context_options options, mopla_mpi_options mpi)
{
    mopla_context *made;
    const mopla_status status = mopla_mpi_context_create(comm, &options, &mpi, &made);
    use_made_context(made);
    return status;
}

START_TEST(a_context_that_cannot_start_says_why)
{
    mopla_context_options options = target;
    const mopla_mpi_options tall = {sizeof tall, .grid_rows = 7};
    ALL_FAIL(started(MPI_COMM_NULL, options, grid), MOPLA_INVALID_INPUT, "communicator is null");
    ALL_FAIL(started(MPI_COMM_WORLD, options, tall), MOPLA_INVALID_INPUT, "do not suit grid_rows = 7");
    options.device = is_last() ? "abacus" : target.device;
    ALL_FAIL(started(MPI_COMM_WORLD, options, grid), MOPLA_INVALID_INPUT, "unknown device 'abacus'");
    ck_assert(mopla_mpi_describe(ctx, NULL) == MOPLA_INVALID_INPUT);
    options = target;
    options.threads = 1 + is_last();
    if (ranks > 1)
        ALL_FAIL(started(MPI_COMM_WORLD, options, grid), MOPLA_INVALID_INPUT, "must match rank 0's");
}

START_TEST(bad_input_on_one_rank_stops_all)
{
    use_ranks(0);
    const mopla_sites sites = scattered_sites(9, 2, false);
    mopla_operator *A = covariance_of(sites, matern(1, 0.1, 0.5, 0)), *L = factored(A, factoring_at(0, 2)),
                   *other;
    const mopla_cholesky_options bad = factoring_at(is_last() ? -1 : 0, 2),
                                 odd = factoring_at(0, 2 + is_last());
    double *b = on_device(9, filled(9, is_last() ? NAN : 1)), *x = on_device(9, filled(9, 0));
    mopla_geo *geo;
    ALL_FAIL(mopla_dense_wrap(ctx, 3, b, 3 - is_last(), &other), MOPLA_INVALID_INPUT, "cannot start 2 apart");
    ck_assert(!other);
    ALL_FAIL(mopla_cholesky_create(A, &bad, &other), MOPLA_INVALID_INPUT, "the accuracy is -1");
    ALL_FAIL(mopla_apply(L, 1, is_last() ? NULL : b, 0, x), MOPLA_INVALID_INPUT, "one is NULL");
    ALL_FAIL(mopla_refine(A, L, NULL, 1, b, 9, x, 9, NULL), MOPLA_INVALID_INPUT,
             "right-hand side 1 has a NaN");
    ALL_FAIL(mopla_geo_create(ctx, &sites, on_host(9, b), MOPLA_MEAN_ZERO, NULL, &geo), MOPLA_INVALID_INPUT,
             "value 1 is");
    if (ranks == 1)
        return;
    ALL_FAIL(mopla_cholesky_create(A, &odd, &other), MOPLA_INVALID_INPUT, "the same order and options");
    ALL_FAIL(mopla_cholesky_solve_triangle(L, is_last(), 1, x, 9), MOPLA_INVALID_INPUT, "transposition");
    ALL_FAIL(mopla_refine(A, L, NULL, 1, on_device(9, filled(9, 1 + rank)), 9, x, 9, NULL),
             MOPLA_INVALID_INPUT, "the same right-hand sides");
    ALL_FAIL(mopla_cholesky_multiply(L, is_last(), 1, b, 9, x, 9), MOPLA_INVALID_INPUT, "transposition");
    ALL_FAIL(mopla_linpack_create(ctx, 5 + is_last(), &other, NULL), MOPLA_INVALID_INPUT, "the same order");
    OK(mopla_linpack_create(ctx, 5, &other, NULL));
    ALL_FAIL(mopla_lu_create(keep_operator(other), NULL, is_last() ? NULL : &other), MOPLA_INVALID_INPUT,
             "handle is NULL");
    const mopla_sites moved = scattered_sites(9, 2, is_last());
    const mopla_covariance c = matern(1, 0.1, 0.5, 0), scaled = matern(1 + is_last(), 0.1, 0.5, 0);
    ALL_FAIL(mopla_geo_create(ctx, &moved, filled(9, 1), MOPLA_MEAN_ZERO, NULL, &geo), MOPLA_INVALID_INPUT,
             "the same coordinates");
    ALL_FAIL(mopla_geo_create(ctx, &sites, filled(9, is_last() ? 1 : -1), MOPLA_MEAN_ZERO, NULL, &geo),
             MOPLA_INVALID_INPUT, "the same values");
    likelihood_of(geo = geo_of(sites, filled(9, 1), MOPLA_MEAN_ZERO), c);
    ALL_FAIL(mopla_geo_likelihood(geo, &scaled, NULL), MOPLA_INVALID_INPUT, "the same covariance");
    ALL_FAIL(mopla_geo_predict(geo, &c, &moved, filled(9, 0), NULL), MOPLA_INVALID_INPUT,
             "the same coordinates");
    ALL_FAIL(mopla_sparse_create(ctx, SQUARE(1, 1), NULL, &other), MOPLA_INVALID_INPUT, "one process");
}

START_TEST(all_name_the_same_pivot)
{
    use_ranks(0);
    const double *array = VECTOR(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1);
    const mopla_cholesky_options options = factoring_at(1e-9, 1);
    mopla_operator *A, *L;
    ALL_FAIL(lu_solved(4, array, array, lu_with(MOPLA_ARITHMETIC_MIXED, 2)).status, MOPLA_SINGULAR,
             "pivot 3 ");
    OK(mopla_symmetric_wrap(ctx, 4, array, 4, &A));
    ALL_FAIL(mopla_cholesky_create(keep_operator(A), &options, &L), MOPLA_NOT_DEFINITE, "pivot 3 ");
}

static int stop_halfway(void *user, double done)
{
    (void)user;
    return done > 0.5;
}

static int stop_fit(void *user, int64_t evaluations, const mopla_covariance *best, double log_likelihood)
{
    (void)user, (void)best, (void)log_likelihood;
    return evaluations == 2;
}

START_TEST(a_monitor_on_one_rank_cancels_all)
{
    use_ranks(0);
    const mopla_sites sites = scattered_sites(9, 2, false);
    mopla_cholesky_options cholesky = factoring_at(0, 2);
    mopla_lu_options lu = lu_with(MOPLA_ARITHMETIC_FP64, 2);
    const mopla_fit_options fit = {sizeof fit, 100, 0, is_last() ? stop_fit : NULL, NULL};
    mopla_covariance c = matern(NAN, NAN, 0.5, 0);
    mopla_operator *L;
    cholesky.monitor = lu.monitor = is_last() ? stop_halfway : NULL;
    ALL_FAIL(mopla_cholesky_create(covariance_of(sites, matern(1, 0.1, 0.5, 0)), &cholesky, &L),
             MOPLA_CANCELLED, "cancelled");
    ALL_FAIL(lu_solved(9, conditioned(9, 10), random_values(9), lu).status, MOPLA_CANCELLED, "cancelled");
    ALL_FAIL(mopla_geo_fit(geo_of(sites, random_values(9), MOPLA_MEAN_ZERO), &c, &fit, NULL), MOPLA_CANCELLED,
             "cancelled");
}

typedef struct dense_job {
    mopla_context *ctx;
    mopla_geo *geo;
    double *vectors;
} dense_job;

static mopla_status run_job(dense_job *j)
{
    const double at[] = {0, 1, 2.5}, y[] = {1, 2, 4};
    const mopla_sites sites = mopla_sites_from(3, 1, at);
    const mopla_cholesky_options options = factoring_at(1e-6, 2);
    const mopla_lu_options lu = lu_with(MOPLA_ARITHMETIC_MIXED, 1);
    const mopla_covariance c = matern(1, 1, 0.5, 0.1);
    double values[6];
    STEP(mopla_mpi_context_create(MPI_COMM_WORLD, &target, &grid, &j->ctx));
    STEP(mopla_context_agree(j->ctx, mopla_vector_create(j->ctx, 4, &j->vectors)));
    STEP(mopla_vector_upload(j->ctx, 2, y, j->vectors));
    STEP(mopla_lu_solve(j->ctx, 2, 1, VECTOR(1, 1, 1, 1 + 0x1p-30), 2, j->vectors, 2, j->vectors + 2, 2, &lu,
                        NULL));
    STEP(mopla_geo_create(j->ctx, &sites, y, MOPLA_MEAN_CONSTANT, &options, &j->geo));
    STEP(mopla_geo_predict(j->geo, &c, &sites, values, values + 3));
    return mopla_geo_simulate_conditional(j->geo, &c, &sites, 1, 2, values);
}

START_TEST(each_failed_allocation_on_one_rank_stops_all_and_leaks_nothing)
{
    const int64_t live = allocated.live;
    int failed = 1, failing = 0;
    while (failed) {
        dense_job j = {0};
        failing++;
        allocated.fail_at = is_last() ? allocated.made + failing : 0;
        const mopla_status status = run_job(&j);
        failed = allocated.made >= allocated.fail_at;
        MPI_Bcast(&failed, 1, MPI_INT, ranks - 1, MPI_COMM_WORLD);
        EXPECT(status == (failed ? MOPLA_OUT_OF_MEMORY : MOPLA_OK), "allocation %d: %s: %s", failing,
               mopla_status_name(status), mopla_context_message(j.ctx));
        if (failed)
            expect_one_message(j.ctx);
        mopla_vector_destroy(j.ctx, j.vectors);
        mopla_geo_destroy(j.geo);
        mopla_context_destroy(j.ctx);
        EXPECT(allocated.live == live, "allocation %d leaks", failing);
    }
    ck_assert_int_gt(failing, 30);
}

void add_failure_tests(Suite *suite)
{
    add_test(suite, a_context_that_cannot_start_says_why);
    add_test(suite, bad_input_on_one_rank_stops_all);
    add_test(suite, all_name_the_same_pivot);
    add_test(suite, a_monitor_on_one_rank_cancels_all);
    if (ranks <= 2) /* MPI makes communicators slowly when ranks outnumber the cores */
        add_test(suite, each_failed_allocation_on_one_rank_stops_all_and_leaks_nothing);
}
