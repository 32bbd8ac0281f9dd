/* Fails each allocation of a job in turn. tests/api.sh checks that the jobs reach every call that can fail.
 */
#include "tests/support/support.h"

static const char *const problems[] = {"unstructured:200", "elasticity:2", "gaia:1",
                                       "rmat:2",           "transport:2",  "mesh"};
static const char *problem;

static mopla_status solve_problem(job *j)
{
    return job_run(j, problem);
}

START_TEST(a_solve_reports_each_failed_allocation_and_leaks_nothing)
{
    problem = problems[_i];
    expect_clean_failures(solve_problem, _i < 3 ? 50 : 30);
}

/* [4 1; 1 3] in the form that takes the most converting: one triangle, from 1, unsorted, with a duplicate. */
static mopla_csr untidy_csr(void)
{
    static const int64_t start[] = {1, 2, 5}, column[] = {1, 2, 1, 2};
    static const double value[] = {4, 1, 1, 2};
    mopla_csr csr = mopla_csr_from_int64(2, 2, start, column, value);
    csr.base = 1;
    csr.triangles = MOPLA_TRIANGLES_ONE;
    return csr;
}

static mopla_status use_arrays(job *j)
{
    mopla_view view = MOPLA_VIEW_INIT;
    double result;
    STEP(job_begin(j));
    STEP(mopla_array_pack(j->ctx, 16, j->b, MOPLA_FP16, 0, &j->array));
    STEP(mopla_array_get_view(j->array, MOPLA_AUTO, &view));
    STEP(mopla_array_unpack(j->array, MOPLA_AUTO, j->x));
    STEP(mopla_dot(j->array, MOPLA_AUTO, j->x, &result));
    STEP(mopla_axpy(j->array, MOPLA_AUTO, 2, j->x));
    STEP(mopla_gemv(j->array, MOPLA_AUTO, true, 4, 4, 4, 1, j->b, 0, j->x));
    return mopla_vector_download(j->ctx, 1, j->x, &result);
}

static mopla_status use_buffer(job *j)
{
    mopla_buffer_view view = MOPLA_BUFFER_VIEW_INIT;
    double values[] = {1, 2};
    STEP(mopla_buffer_create(j->ctx, "heat", 2, &j->buffer));
    STEP(mopla_buffer_pack(j->buffer, values));
    STEP(mopla_buffer_upload(j->buffer));
    STEP(mopla_buffer_get_view(j->buffer, MOPLA_SIDE_DEVICE, &view));
    STEP(mopla_buffer_download(j->buffer));
    STEP(mopla_buffer_unpack(j->buffer, values));
    STEP(mopla_plan_check(j->ctx));
    mopla_buffer_destroy(j->buffer);
    j->buffer = NULL;
    return MOPLA_OK;
}

static mopla_status use_plans(job *j)
{
    mopla_plan_entry entry = MOPLA_PLAN_ENTRY_INIT;
    mopla_plan_info info = MOPLA_PLAN_INFO_INIT;
    entry.tolerance = 1e-3;
    STEP(job_begin(j));
    STEP(mopla_plan_declare(j->ctx, "heat", &entry));
    STEP(mopla_plan_set(j->ctx, "matrix", &entry));
    STEP(mopla_plan_begin_recording(j->ctx));
    STEP(use_buffer(j));
    STEP(mopla_plan_end_recording(j->ctx, 0.1));
    STEP(mopla_plan_describe(j->ctx, "heat", &info));
    STEP(mopla_plan_write(j->ctx, "plan.yaml"));
    STEP(mopla_plan_read(j->ctx, "plan.yaml"));
    return use_buffer(j);
}

static mopla_status use_products(job *j)
{
    const mopla_csr csr = untidy_csr();
    const mopla_sparse_options copied = storing_as(MOPLA_FP16);
    mopla_csr_info facts = MOPLA_CSR_INFO_INIT;
    mopla_operator_info info = MOPLA_OPERATOR_INFO_INIT;
    STEP(job_begin(j));
    STEP(mopla_csr_describe(j->ctx, &csr, &facts));
    STEP(mopla_sparse_create(j->ctx, &csr, &copied, &j->A));
    STEP(mopla_operator_describe(j->A, &info));
    STEP(mopla_apply_narrow(j->A, 1, j->b, 0, j->x));
    STEP(mopla_apply_transposed(j->A, 2, j->b, 1, j->x));
    STEP(mopla_apply_columns(j->A, 2, 2, j->b, 2, 1, j->x, 2));
    STEP(mopla_solver_create(j->A, NULL, NULL, &j->solver));
    return mopla_solve_columns(j->solver, 2, j->b, 2, j->x, 2, NULL);
}

static int multiply(void *A, const double *x, double *y)
{
    return (int)mopla_apply(A, 1, x, 0, y);
}

static mopla_status use_functions(job *j)
{
    const mopla_csr csr = untidy_csr();
    mopla_lsqr_options options = lsqr_defaults();
    options.damp = 1;
    STEP(job_begin(j));
    STEP(mopla_sparse_create(j->ctx, &csr, NULL, &j->small));
    STEP(mopla_operator_create(j->ctx, 2, 2, multiply, j->small, &j->M));
    STEP(mopla_apply(j->M, 2, j->b, 1, j->x));
    STEP(mopla_operator_create_with_transpose(j->ctx, 2, 2, multiply, multiply, j->small, &j->A));
    STEP(mopla_lsqr_create(j->A, NULL, &j->lsqr));
    STEP(mopla_lsqr_set_options(j->lsqr, &options));
    STEP(mopla_lsqr_solve(j->lsqr, j->b, j->x, NULL));
    STEP(mopla_lsqr_unit_errors(j->lsqr, j->x));
    STEP(mopla_lsqr_describe_errors(j->lsqr, NULL));
    return mopla_lsqr_estimated_errors(j->lsqr, j->x);
}

static int read_iterate(void *user, const mopla_progress *progress)
{
    (void)progress;
    job *j = user;
    return mopla_solver_iterate(j->solver, j->x + 8) != MOPLA_OK;
}

/* Rows far apart in size take weights and guards. The matrix is singular, so its errors take further solves.
 */
static mopla_status use_uneven_rows(job *j)
{
    const mopla_csr csr =
        mopla_csr_from_int32(3, 3, (int32_t[]){0, 1, 2, 2}, (int32_t[]){0, 0}, VECTOR(1e20, 1));
    const mopla_csr square =
        mopla_csr_from_int32(2, 2, (int32_t[]){0, 1, 2}, (int32_t[]){0, 1}, VECTOR(1e20, 1));
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    options.monitor = read_iterate;
    options.monitor_user = j;
    STEP(job_begin(j));
    STEP(mopla_sparse_create(j->ctx, &square, NULL, &j->small));
    STEP(mopla_solver_create(j->small, NULL, &options, &j->solver));
    STEP(mopla_solve(j->solver, j->b, j->x, NULL));
    STEP(mopla_sparse_create(j->ctx, &csr, NULL, &j->A));
    STEP(mopla_lsqr_create(j->A, NULL, &j->lsqr));
    STEP(mopla_lsqr_solve(j->lsqr, j->x + 12, j->x, NULL));
    return mopla_lsqr_estimated_errors(j->lsqr, j->x);
}

/* The last row is long enough to be kept apart from the band. */
static mopla_status use_covariances(job *j)
{
    const mopla_section section = mopla_section_runs(1, 2, 0);
    const mopla_csr last = mopla_csr_from_int32(1, 2, (int32_t[]){0, 2}, (int32_t[]){0, 1}, VECTOR(1, 1));
    mopla_lsqr_options options = lsqr_defaults();
    double covariance[4];
    STEP(job_begin(j));
    STEP(mopla_run_builder_create(j->ctx, 4, 2, 1, &section, NULL, &j->runs));
    STEP(mopla_run_builder_append(j->runs, 3, (int64_t[3]){0}, VECTOR(1, 2, 3, 1, 0, 1)));
    STEP(mopla_run_builder_append_csr(j->runs, &last));
    STEP(mopla_run_builder_finish(j->runs, &j->A));
    options.scale = MOPLA_SCALING_BLOCKS;
    options.weights = j->b;
    STEP(mopla_lsqr_create(j->A, &options, &j->lsqr));
    STEP(mopla_lsqr_solve(j->lsqr, j->b, j->x, NULL));
    STEP(mopla_lsqr_covariance(j->lsqr, 2, (int64_t[]){0, 1}, covariance));
    return mopla_lsqr_block_covariances(j->lsqr, 0, 2, 1, j->x);
}

static mopla_status use_personalizations(job *j)
{
    const mopla_edges edges = mopla_edges_from_int32(2, 1, &(int32_t){0}, &(int32_t){1}, NULL);
    mopla_pagerank_options options = pagerank_defaults();
    STEP(job_begin(j));
    STEP(mopla_graph_create(j->ctx, &edges, NULL, &j->graph));
    options.personalization = j->b;
    return mopla_pagerank_columns(j->graph, &options, on_gpu() ? 2 : 5, j->x, NULL);
}

static mopla_status use_runs(job *j)
{
    const mopla_section section = mopla_section_runs(1, 2, 0);
    STEP(job_begin(j));
    STEP(mopla_run_builder_create(j->ctx, 3, 2, 1, &section, NULL, &j->runs));
    STEP(mopla_run_builder_append(j->runs, 1, (int64_t[]){0}, VECTOR(1, 2)));
    const mopla_csr whole =
        mopla_csr_from_int32(2, 2, (int32_t[]){0, 2, 3}, (int32_t[]){1, 0, 1}, VECTOR(1, 2, 3));
    STEP(mopla_run_builder_append_csr(j->runs, &whole));
    STEP(mopla_run_builder_finish(j->runs, &j->A));
    return mopla_apply_transposed(j->A, 1, j->b, 0, j->x);
}

static mopla_status use_files(job *j)
{
    double values[2];
    int64_t place;
    STEP(job_begin(j));
    STEP(mopla_vector_write(j->ctx, "x.mtx.gz", 2, VECTOR(1, 2)));
    STEP(mopla_vector_read(j->ctx, "x.mtx.gz", 2, values));
    STEP(mopla_file_write(j->ctx, "x.txt", 4, "1\n2\n"));
    STEP(mopla_vector_read(j->ctx, "x.txt", 2, values));
    STEP(mopla_table_read(j->ctx, write_file("sites.csv", "x;y\n1;2\n"), &j->table));
    STEP(mopla_table_find(j->table, "y", &place));
    STEP(mopla_table_number(j->table, 0, place, values));
    STEP(mopla_edges_read(j->ctx, write_file("graph", "a b\n"), NULL, &j->edges, &j->labels));
    return mopla_labels_find(j->labels, "b", &place);
}

static mopla_status use_points(job *j)
{
    mopla_points *points;
    STEP(job_begin(j));
    STEP(mopla_points_read(j->ctx, write_file("points", "x y z c\n1 2 3 0\n"), 1, &points));
    mopla_points_destroy(points);
    STEP(mopla_problem_points(j->ctx, "elasticity:1", &points));
    mopla_points_destroy(points);
    return MOPLA_OK;
}

static mopla_status use_problems(job *j)
{
    mopla_problem_info info = MOPLA_PROBLEM_INFO_INIT;
    mopla_graph_info graph = MOPLA_GRAPH_INFO_INIT;
    const mopla_csr csr = untidy_csr();
    double values[2];
    STEP(job_begin(j));
    STEP(mopla_problem_describe(j->ctx, "gaia:1", &info));
    STEP(mopla_problem_generate_rows(j->ctx, "gaia:1", 199, 2, &j->made));
    STEP(mopla_problem_solution(j->ctx, "gaia:1", 0, 2, values));
    STEP(mopla_problem_rhs(j->ctx, "gaia:1", 199, 2, values));
    STEP(mopla_graph_create_from_csr(j->ctx, &csr, NULL, &j->graph));
    return mopla_graph_describe(j->graph, &graph);
}

static mopla_status (*const jobs[])(job *) = {
    use_arrays,   use_plans,       use_products,    use_functions,       use_runs, use_files, use_points,
    use_problems, use_uneven_rows, use_covariances, use_personalizations};

START_TEST(so_do_the_other_calls)
{
    expect_clean_failures(jobs[_i], 5);
}

TEST_FILE(kernels, faults)
{
    tcase_add_loop_test(tests, a_solve_reports_each_failed_allocation_and_leaks_nothing, 0, 6);
    tcase_add_loop_test(tests, so_do_the_other_calls, 0, sizeof jobs / sizeof *jobs);
}
