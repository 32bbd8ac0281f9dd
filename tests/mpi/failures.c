/* What goes wrong on one rank is returned on all. */
#include "tests/mpi/ranks.h"
#include "tests/support/dumps.h"
#include "tests/support/meshes.h"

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
    const mopla_cholesky_options bad = factoring_at(is_last() ? -2 : 0, 2),
                                 odd = factoring_at(0, 2 + is_last());
    double *b = on_device(9, filled(9, is_last() ? NAN : 1)), *x = on_device(9, filled(9, 0));
    mopla_geo *geo;
    ALL_FAIL(mopla_dense_wrap(ctx, 3, b, 3 - is_last(), &other), MOPLA_INVALID_INPUT, "cannot start 2 apart");
    ck_assert(!other);
    ALL_FAIL(mopla_cholesky_create(A, &bad, &other), MOPLA_INVALID_INPUT, "the accuracy is -2");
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
    ALL_FAIL(mopla_linpack_create(ctx, 5 + is_last(), NULL, &other), MOPLA_INVALID_INPUT, "the same order");
    OK(mopla_linpack_create(ctx, 5, NULL, &other));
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
}

/* A row for each rank: the diagonal entry, and 1 in this column. */
static const mopla_csr *one_row(double diagonal, int64_t column)
{
    matrix *A = matrix_new(1, ranks, 2);
    matrix_add(A, 0, rank, diagonal - (column == rank));
    matrix_add(A, 0, column, 1);
    return matrix_done(A);
}

START_TEST(bad_sparse_input_on_one_rank_stops_all)
{
    use_ranks(0);
    char row[32];
    snprintf(row, sizeof row, "row %d", ranks);
    mopla_operator *A = packed(one_row(4, 0), MOPLA_AUTO), *other;
    mopla_solver_options options = using_method(MOPLA_METHOD_GMRES);
    const double *b = VECTOR(is_last() ? NAN : 1);
    mopla_solver *solver;
    mopla_graph *graph;
    ALL_FAIL(mopla_sparse_create(ctx, one_row(4, is_last() ? ranks : 0), NULL, &other), MOPLA_INVALID_INPUT,
             row);
    ALL_FAIL(mopla_sparse_create(ctx, one_row(*b, 0), NULL, &other), MOPLA_INVALID_INPUT, row);
    ALL_FAIL(solved(A, NULL, &options, b, VECTOR(0)).status, MOPLA_INVALID_INPUT, "right-hand side");
    ALL_FAIL(lsqr_from(A, lsqr_defaults(), VECTOR(1), b).status, MOPLA_INVALID_INPUT, "starting vector");
    ALL_FAIL(mopla_graph_create_from_csr(ctx, one_row(is_last() ? -1 : 1, 0), NULL, &graph),
             MOPLA_INVALID_INPUT, "weight");
    if (ranks == 1)
        return;
    /* On one rank this row would be empty, which is allowed. */
    ALL_FAIL(mopla_jacobi_create(packed(one_row(!is_last(), 0), MOPLA_AUTO), &other), MOPLA_SINGULAR, row);
    options.rtol = is_last() ? 1e-3 : 1e-4;
    ALL_FAIL(mopla_solver_create(A, NULL, &options, &solver), MOPLA_INVALID_INPUT,
             "the same preconditioner and options");
    ALL_FAIL(mopla_sparse_create(ctx, is_last() ? SQUARE(1, 1) : one_row(4, 0), NULL, &other),
             MOPLA_INVALID_INPUT, "the same number of columns");
    ALL_FAIL(mopla_sparse_wrap(ctx, one_row(4, 0), &other), MOPLA_INVALID_INPUT, "cannot be used in place");
    OK(mopla_linpack_create(ctx, 5, NULL, &other));
    ALL_FAIL(mopla_solver_create(keep_operator(other), NULL, NULL, &solver), MOPLA_INVALID_INPUT,
             "split by rows");
}

static int fail_on_last(void *user, const double *x, double *y)
{
    (void)user, (void)x, (void)y;
    return is_last() ? 7 : 0;
}

START_TEST(a_callback_that_fails_on_one_rank_stops_all)
{
    use_ranks(0);
    mopla_operator *M;
    OK(mopla_operator_create(ctx, 1, 1, fail_on_last, NULL, &M));
    ALL_FAIL(
        solved(packed(one_row(4, rank), MOPLA_AUTO), keep_operator(M), NULL, VECTOR(1), VECTOR(0)).status,
        MOPLA_CALLBACK_FAILED, "returned 7");
}

static int stop_at_second(void *calls, const mopla_progress *progress)
{
    ++*(int *)calls;
    return is_last() && progress->iteration == 2;
}

START_TEST(an_iterations_monitor_on_one_rank_cancels_all)
{
    use_ranks(0);
    mopla_operator *A = packed(generated("diffusion:3"), MOPLA_AUTO);
    const double *b = filled(48, 1);
    int calls = 0;
    for (mopla_method method = MOPLA_METHOD_CG; method <= MOPLA_METHOD_RELAX; method++) {
        mopla_solver_options options = using_method(method);
        options.monitor = stop_at_second;
        options.monitor_user = &calls;
        const outcome result = solved(A, NULL, &options, b, filled(48, 0));
        ALL_FAIL(result.status, MOPLA_CANCELLED, "cancelled");
        ck_assert_int_le(result.report.iterations, on_gpu() ? 17 : 3);
    }
    mopla_lsqr_options lsqr = lsqr_defaults();
    mopla_pagerank_options ranking = pagerank_defaults();
    lsqr.monitor = ranking.monitor = stop_at_second;
    lsqr.monitor_user = ranking.monitor_user = &calls;
    ALL_FAIL(lsqr_from(A, lsqr, b, NULL).status, MOPLA_CANCELLED, "cancelled");
    mopla_graph *graph = graph_of(generated_edges("rmat:5"), MOPLA_BF16);
    ALL_FAIL(ranked_by(graph, ranking).status, MOPLA_CANCELLED, "cancelled");
    expect_same_on_all(&calls, sizeof calls);
    OK(ranked_by(graph, pagerank_defaults()).status);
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
    const mopla_fit_options fit = {sizeof fit, 100, false, is_last() ? stop_fit : NULL, NULL};
    mopla_covariance c = matern(NAN, NAN, 0.5, 0);
    mopla_operator *L;
    cholesky.monitor = lu.monitor = is_last() ? stop_halfway : NULL;
    ALL_FAIL(mopla_cholesky_create(covariance_of(sites, matern(1, 0.1, 0.5, 0)), &cholesky, &L),
             MOPLA_CANCELLED, "cancelled");
    ALL_FAIL(lu_solved(9, conditioned(9, 10), random_values(9), lu).status, MOPLA_CANCELLED, "cancelled");
    ALL_FAIL(mopla_geo_fit(geo_of(sites, random_values(9), MOPLA_MEAN_ZERO), &c, &fit, NULL), MOPLA_CANCELLED,
             "cancelled");
}

typedef struct inner_solve {
    mopla_solver *solver;
    const double *zeros;
} inner_solve;

static int precondition(void *user, const double *r, double *z)
{
    const inner_solve *inner = user;
    return mopla_vector_upload(ctx, 1, inner->zeros, z) ||
           mopla_solve(inner->solver, r, z, NULL) != MOPLA_CANCELLED;
}

static int stop_at_first(void *user, const mopla_progress *progress)
{
    (void)user;
    return progress->iteration > 0;
}

START_TEST(a_solve_within_a_solve_cancels_only_itself)
{
    use_ranks(0);
    mopla_operator *A = packed(one_row(4 + 9 * rank, (rank + 1) % ranks), MOPLA_AUTO), *M;
    mopla_solver_options options = using_method(MOPLA_METHOD_RELAX);
    options.omega = 0.5;
    options.monitor = stop_at_first;
    inner_solve inner = {.zeros = VECTOR(0)};
    OK(mopla_solver_create(A, NULL, &options, &inner.solver));
    OK(mopla_operator_create(ctx, 1, 1, precondition, &inner, &M));
    options = using_method(MOPLA_METHOD_GMRES);
    OK(solved(A, keep_operator(M), &options, VECTOR(1), VECTOR(0)).status);
    options.monitor = is_last() ? stop_at_first : NULL;
    const outcome result = solved(A, M, &options, VECTOR(1), VECTOR(0));
    mopla_solver_destroy(inner.solver);
    ck_assert(ranks <= 2 || (result.status == MOPLA_CANCELLED && result.report.iterations == 2));
}

typedef struct rank_job {
    mopla_context *ctx;
    mopla_geo *geo;
    double *vectors;
    mopla_csr *csr;
    mopla_sparse_builder *builder;
    mopla_operator *operators[3];
    mopla_solver *solver;
    mopla_lsqr *lsqr;
    mopla_edges *edges;
    mopla_graph *graph;
} rank_job;

static mopla_status run_dense_job(rank_job *j)
{
    const double at[] = {0, 1, 2.5}, y[] = {1, 2, 4};
    const mopla_sites sites = mopla_sites_from(3, 1, at);
    const mopla_cholesky_options options = factoring_at(1e-6, 2);
    const mopla_lu_options lu = lu_with(MOPLA_ARITHMETIC_MIXED, 1);
    mopla_covariance c = matern(1, 1, 0.5, 0.1);
    double values[6];
    STEP(mopla_vector_upload(j->ctx, 2, y, j->vectors));
    STEP(mopla_lu_solve(j->ctx, 2, VECTOR(1, 1, 1, 1 + 0x1p-30), 2, &lu, 1, j->vectors, 2, j->vectors + 2, 2,
                        NULL));
    STEP(mopla_geo_create(j->ctx, &sites, y, MOPLA_MEAN_CONSTANT, &options, &j->geo));
    STEP(mopla_geo_predict(j->geo, &c, &sites, values, values + 3));
    STEP(mopla_geo_simulate_conditional(j->geo, &c, &sites, 1, 2, values));
    c.likelihood = MOPLA_LIKELIHOOD_NEIGHBOURS;
    STEP(mopla_geo_simulate_conditional(j->geo, &c, &sites, 1, 2, values));
    return mopla_geo_validate(j->geo, &c, 2, 1, NULL, NULL, NULL);
}

static mopla_status run_solver_job(rank_job *j)
{
    const mopla_sparse_options large = storing_as(MOPLA_AUTO);
    mopla_solver_options relax = using_method(MOPLA_METHOD_RELAX);
    mopla_operator **A = j->operators;
    STEP(mopla_problem_generate(j->ctx, "transport:2", &j->csr));
    STEP(mopla_sparse_builder_create(j->ctx, j->csr->rows, 8, &large, &j->builder));
    STEP(mopla_context_agree(j->ctx, mopla_sparse_builder_append(j->builder, j->csr)));
    STEP(mopla_sparse_builder_finish(j->builder, &A[0]));
    STEP(mopla_sparse_replace_values(A[0], j->csr));
    STEP(mopla_smoother_create(A[0], 2, 1, &A[1]));
    STEP(mopla_solver_create(A[0], NULL, NULL, &j->solver));
    STEP(mopla_solver_set_options(j->solver, &relax));
    STEP(mopla_dense_wrap_csr(j->ctx, j->csr, &A[2]));
    return mopla_apply(A[2], 1, j->vectors, 0, j->vectors + 8);
}

static mopla_status run_multigrid_job(rank_job *j)
{
    mopla_operator **A = j->operators;
    STEP(mopla_problem_generate(j->ctx, "elasticity:1", &j->csr));
    STEP(mopla_sparse_create(j->ctx, j->csr, NULL, &A[0]));
    STEP(mopla_multigrid_create(A[0], NULL, &A[1]));
    STEP(mopla_solver_create(A[0], A[1], NULL, &j->solver));
    return mopla_solver_set_null_space(j->solver, MOPLA_NULL_AUTO, 0, NULL);
}

static mopla_status run_saddle_job(rank_job *j)
{
    const mopla_csr *whole = saddle_point(with_identity_rows(diffusion_box(6, 1, 1, 1, false), 5), 3);
    mopla_operator **A = j->operators;
    STEP(mopla_sparse_create(j->ctx, rows_of(whole, share_of(whole->rows, false)), NULL, &A[0]));
    STEP(mopla_multigrid_create(A[0], NULL, &A[1]));
    STEP(mopla_ilu_create(A[0], NULL, &A[2]));
    return mopla_solver_create(A[0], A[1], NULL, &j->solver);
}

static mopla_status run_least_squares_job(rank_job *j)
{
    STEP(mopla_problem_create_runs(j->ctx, "gaia:1", NULL, &j->operators[1]));
    STEP(mopla_problem_generate(j->ctx, "poisson:2", &j->csr));
    STEP(mopla_sparse_create(j->ctx, j->csr, NULL, &j->operators[0]));
    STEP(mopla_lsqr_create(j->operators[0], NULL, &j->lsqr));
    STEP(mopla_lsqr_solve(j->lsqr, j->vectors, j->vectors + 8, NULL));
    STEP(mopla_lsqr_save(j->lsqr, "state"));
    return mopla_lsqr_resume(j->lsqr, "state", j->vectors, j->vectors + 8, NULL);
}

static mopla_status run_graph_job(rank_job *j)
{
    STEP(mopla_problem_generate_edges(j->ctx, "rmat:1", &j->edges, NULL));
    STEP(mopla_graph_create(j->ctx, j->edges, NULL, &j->graph));
    return mopla_pagerank(j->graph, NULL, j->vectors, NULL);
}

/* Each row is coupled only to the one that is half the matrix away. */
static mopla_status run_partition_job(rank_job *j)
{
    enum { OWN = 4 };
    const int n = OWN * ranks;
    int32_t column[OWN];
    for (int i = 0; i < OWN; i++)
        column[i] = (OWN * rank + i + n / 2) % n;
    const mopla_csr csr =
        mopla_csr_from_int32(OWN, n, (int32_t[]){0, 1, 2, 3, 4}, column, VECTOR(1, 1, 1, 1));
    STEP(mopla_csr_partition(j->ctx, &csr, 0, scratch(n, sizeof(int64_t)), &j->csr));
    return mopla_sparse_create(j->ctx, j->csr ? j->csr : &csr, NULL, &j->operators[0]);
}

static mopla_status run_file_job(rank_job *j)
{
    const char *const paths[] = {"amgx", "petsc"};
    for (int k = 0; k < 2; k++) {
        double *b;
        mopla_csr_destroy(j->csr);
        STEP(mopla_system_read(j->ctx, paths[k], &j->csr, &b));
        mopla_columns_destroy(j->ctx, b);
    }
    return mopla_edges_read(j->ctx, "amgx", NULL, &j->edges, NULL);
}

static void write_files(void)
{
    dump d = dump_new(4, 8);
    dump_matrix(&d, SQUARE(1, 2));
    dump_vector(&d, 1, VECTOR(3));
    dump_save(&d, "petsc");
    write_file("amgx", "%%MatrixMarket matrix coordinate real symmetric\n%%AMGX rhs\n7 7 5\n"
                       "1 1 1.5\n7 7 1.5\n2 2 1.5\n7 1 1.5\n3 3 1.5\n1 2 3 4 5 6 7\n");
}

/* The first job makes its own context, which is slow. */
static mopla_status run_job(rank_job *j, int kind)
{
    mopla_status (*const jobs[])(rank_job *) = {run_dense_job,  run_solver_job,    run_least_squares_job,
                                                run_graph_job,  run_partition_job, run_multigrid_job,
                                                run_saddle_job, run_file_job};
    if (kind == 0)
        return mopla_mpi_context_create(MPI_COMM_WORLD, &target, &grid, &j->ctx);
    j->ctx = ctx;
    STEP(mopla_context_agree(j->ctx, mopla_vector_create(j->ctx, 16, &j->vectors)));
    return jobs[kind - 1](j);
}

static void destroy_job(rank_job *j)
{
    mopla_vector_destroy(j->ctx, j->vectors);
    mopla_geo_destroy(j->geo);
    mopla_csr_destroy(j->csr);
    mopla_sparse_builder_destroy(j->builder);
    for (size_t i = 0; i < sizeof j->operators / sizeof(mopla_operator *); i++)
        mopla_operator_destroy(j->operators[i]);
    mopla_solver_destroy(j->solver);
    mopla_lsqr_destroy(j->lsqr);
    mopla_edges_destroy(j->edges);
    mopla_graph_destroy(j->graph);
    if (j->ctx != ctx)
        mopla_context_destroy(j->ctx);
}

/* The failing rank is the first on a tall grid, and otherwise the last. */
START_TEST(each_failed_allocation_on_one_rank_stops_all_and_leaks_nothing)
{
    const int victim = grid.grid_rows > 1 ? 0 : ranks - 1;
    write_files();
    use_ranks(0);
    for (int kind = 0; kind < 9; kind++) {
        rank_job j = {0};
        OK(run_job(&j, kind)); /* a GPU's libraries keep what they take at first */
        destroy_job(&j);
        const int64_t live = allocated.live;
        int failed = 1, failing = 0;
        while (failed) {
            j = (rank_job){0};
            failing++;
            allocated.fail_at = rank == victim ? allocated.made + failing : 0;
            const mopla_status status = run_job(&j, kind);
            failed = allocated.made >= allocated.fail_at;
            allocated.fail_at = 0;
            MPI_Bcast(&failed, 1, MPI_INT, victim, MPI_COMM_WORLD);
            EXPECT(status == (failed ? MOPLA_OUT_OF_MEMORY : MOPLA_OK), "job %d, allocation %d: %s: %s", kind,
                   failing, mopla_status_name(status), mopla_context_message(j.ctx));
            if (failed)
                expect_one_message(j.ctx);
            destroy_job(&j);
            EXPECT(allocated.live == live, "job %d, allocation %d leaks", kind, failing);
        }
        ck_assert_int_gt(failing, kind == 0 ? 2 : 10);
    }
}

void add_failure_tests(Suite *suite)
{
    add_test(suite, a_context_that_cannot_start_says_why);
    add_test(suite, bad_input_on_one_rank_stops_all);
    add_test(suite, bad_sparse_input_on_one_rank_stops_all);
    add_test(suite, a_callback_that_fails_on_one_rank_stops_all);
    add_test(suite, an_iterations_monitor_on_one_rank_cancels_all);
    add_test(suite, a_solve_within_a_solve_cancels_only_itself);
    add_test(suite, all_name_the_same_pivot);
    add_test(suite, a_monitor_on_one_rank_cancels_all);
    if (ranks <= 2) /* it is slow when ranks outnumber the cores */
        add_test(suite, each_failed_allocation_on_one_rank_stops_all_and_leaks_nothing);
}
