/* Jobs through the API, for the tests that make each of its steps fail in turn. */
#include "tests/support/support.h"

/* The 1 x 1 matrix (3), with its three arrays 16 bytes apart in one vector. */
static mopla_status use_resident_arrays(job *j)
{
    const double contents[] = {0, mopla_codec_double_of(1), 0, 0, 3};
    STEP(mopla_vector_create(j->ctx, 5, &j->arrays));
    STEP(mopla_vector_upload(j->ctx, 5, contents, j->arrays));
    const mopla_csr csr =
        mopla_csr_from_int64(1, 1, (int64_t *)j->arrays, (int64_t *)j->arrays + 2, j->arrays + 4);
    STEP(mopla_sparse_wrap(j->ctx, &csr, &j->wrapped));
    STEP(mopla_sparse_create(j->ctx, &csr, NULL, &j->small));
    return mopla_sparse_replace_values(j->small, &csr);
}

static mopla_status run_least_squares(job *j, const char *problem)
{
    mopla_sparse_options copied = storing_as(MOPLA_FP32);
    mopla_lsqr_options options = lsqr_defaults();
    options.atol = 0.1;
    options.damp = 1000;
    const int64_t unknown = 1;
    double error;
    STEP(mopla_problem_create_runs(j->ctx, problem, &copied, &j->A));
    STEP(mopla_vector_create(j->ctx, info_of(j->A).rows, &j->b));
    STEP(mopla_vector_create(j->ctx, info_of(j->A).cols, &j->x));
    STEP(mopla_vector_upload(j->ctx, 1, VECTOR(1), j->b));
    STEP(mopla_lsqr_create(j->A, &options, &j->lsqr));
    STEP(mopla_lsqr_solve(j->lsqr, j->b, j->x, NULL));
    STEP(mopla_lsqr_save(j->lsqr, "state"));
    STEP(mopla_lsqr_resume(j->lsqr, "state", j->b, j->x, NULL));
    return mopla_lsqr_exact_errors(j->lsqr, 1, &unknown, &error);
}

static mopla_status run_pagerank(job *j, const char *problem)
{
    mopla_edges_options reading = MOPLA_EDGES_OPTIONS_INIT;
    mopla_graph_options storing = MOPLA_GRAPH_OPTIONS_INIT;
    mopla_pagerank_options options = pagerank_defaults();
    double seeds[2];
    reading.weighted = true;
    storing.storage = MOPLA_BF16;
    STEP(mopla_problem_generate(j->ctx, problem, &j->made));
    STEP(mopla_problem_generate_edges(j->ctx, problem, &j->edges, NULL));
    STEP(mopla_edges_write(j->ctx, "graph.mtx", j->edges));
    STEP(mopla_edges_read(j->ctx, write_file("graph", "a b 1\nb a 2\n"), &reading, &j->listed, &j->labels));
    STEP(mopla_labels_read_values(j->labels, write_file("seeds", "b\n"), seeds));
    STEP(mopla_graph_create(j->ctx, j->listed, &storing, &j->graph));
    STEP(mopla_vector_create(j->ctx, 2, &j->b));
    STEP(mopla_vector_create(j->ctx, 2, &j->x));
    STEP(mopla_vector_upload(j->ctx, 2, seeds, j->b));
    options.personalization = j->b;
    options.tolerance = 1;
    return mopla_pagerank(j->graph, &options, j->x, NULL);
}

static mopla_status run_nonsymmetric(job *j, const char *problem)
{
    const mopla_sparse_options segments = storing_as(MOPLA_SEG16);
    mopla_solver_options options = using_method(MOPLA_METHOD_AUTO);
    options.rtol = 0.1;
    STEP(mopla_problem_generate(j->ctx, problem, &j->made));
    STEP(mopla_sparse_create(j->ctx, j->made, &segments, &j->A));
    STEP(mopla_smoother_create(j->A, 2, 1, &j->M));
    STEP(mopla_vector_create(j->ctx, j->made->rows, &j->b));
    STEP(mopla_vector_create(j->ctx, j->made->rows, &j->x));
    STEP(mopla_vector_upload(j->ctx, 1, VECTOR(1), j->b));
    STEP(mopla_solver_create(j->A, NULL, &options, &j->solver));
    for (options.method = MOPLA_METHOD_GMRES; options.method <= MOPLA_METHOD_RELAX; options.method++) {
        options.rtol /= 10;
        STEP(mopla_solver_set_options(j->solver, &options));
        STEP(mopla_solve(j->solver, j->b, j->x, NULL));
    }
    return MOPLA_OK;
}

static mopla_status run_reordered(job *j)
{
    mopla_sparse_options options = storing_as(MOPLA_AUTO);
    int64_t columns;
    double *B;
    options.reorder = MOPLA_REORDER_ON;
    const mopla_csr *csr = SQUARE(3, 4.1, 1, 0, 1, 3, 0, 0, 0, 2);
    STEP(mopla_sparse_create(j->ctx, csr, &options, &j->A));
    STEP(mopla_sparse_replace_values(j->A, csr));
    STEP(mopla_block_jacobi_create(j->A, NULL, &j->M));
    STEP(mopla_vector_create(j->ctx, 9, &j->b));
    STEP(mopla_vector_create(j->ctx, 9, &j->x));
    STEP(mopla_columns_write(j->ctx, "B.mtx", 3, 3, VECTOR(1, 2, 3, 4, 5, 6, 7, 8, 9)));
    STEP(mopla_columns_read(j->ctx, "B.mtx", 3, &columns, &B));
    const mopla_status uploaded = mopla_vector_upload(j->ctx, 9, B, j->b);
    mopla_columns_destroy(j->ctx, B);
    STEP(uploaded);
    STEP(mopla_solver_create(j->A, j->M, NULL, &j->solver));
    const bool is_to_fail = allocated.made < allocated.fail_at;
    OK(mopla_solve_columns(j->solver, columns, j->b, 3, j->x, 3,
                           NULL)); /* short of memory, it takes the columns by turns */
    return is_to_fail && allocated.made >= allocated.fail_at ? MOPLA_OUT_OF_MEMORY : MOPLA_OK;
}

mopla_status job_run(job *j, const char *problem)
{
    mopla_sparse_options lossy = MOPLA_SPARSE_OPTIONS_INIT;
    lossy.storage = problem[0] == 'e' ? MOPLA_FP32 : MOPLA_AUTO;
    lossy.cache_bytes = 0;
    STEP(mopla_context_create(&target, &j->ctx));
    if (problem[0] == 'm')
        return run_reordered(j);
    if (problem[0] == 'g')
        return run_least_squares(j, problem);
    if (problem[0] == 'r' || problem[0] == 't')
        return (problem[0] == 'r' ? run_pagerank : run_nonsymmetric)(j, problem);
    STEP(mopla_problem_generate(j->ctx, problem, &j->made));
    STEP(mopla_csr_write(j->ctx, "A.mtx", j->made));
    STEP(mopla_csr_read(j->ctx, "A.mtx", &j->read));
    const int64_t n = j->read->rows;
    STEP(mopla_sparse_builder_create(j->ctx, n, n, NULL, &j->builder));
    STEP(mopla_sparse_builder_append(j->builder, j->read));
    STEP(mopla_sparse_builder_finish(j->builder, &j->built));
    STEP(mopla_sparse_create(j->ctx, j->read, &lossy, &j->A));
    STEP(mopla_block_jacobi_create(j->A, NULL, &j->M));
    STEP(mopla_jacobi_create(j->built, &j->point));
    STEP(mopla_sparse_replace_values(j->A, j->made));
    STEP(mopla_block_jacobi_refresh(j->M));
    STEP(mopla_vector_create(j->ctx, n, &j->b));
    STEP(mopla_vector_create(j->ctx, n, &j->x));
    STEP(mopla_vector_upload(j->ctx, n, j->made->value, j->x));
    STEP(mopla_apply(j->point, 2, j->x, 0, j->b));
    STEP(use_resident_arrays(j));
    STEP(mopla_solver_create(j->A, j->M, NULL, &j->solver));
    STEP(mopla_solve(j->solver, j->b, j->x, NULL));
    return mopla_array_segment(j->ctx, n, j->x, 4, &j->array);
}

/* In the order of creation, which is the worst one. */
void job_destroy(job *j)
{
    mopla_vector_destroy(j->ctx, j->b);
    mopla_context_destroy(j->ctx);
    mopla_csr_destroy(j->made);
    mopla_csr_destroy(j->read);
    mopla_sparse_builder_destroy(j->builder);
    mopla_operator_destroy(j->wrapped);
    mopla_operator_destroy(j->small);
    mopla_operator_destroy(j->built);
    mopla_operator_destroy(j->A);
    mopla_operator_destroy(j->M);
    mopla_operator_destroy(j->point);
    mopla_solver_destroy(j->solver);
    mopla_lsqr_destroy(j->lsqr);
    mopla_edges_destroy(j->edges);
    mopla_edges_destroy(j->listed);
    mopla_labels_destroy(j->labels);
    mopla_graph_destroy(j->graph);
    mopla_array_destroy(j->array);
    mopla_buffer_destroy(j->buffer);
    mopla_run_builder_destroy(j->runs);
    mopla_table_destroy(j->table);
    mopla_geo_destroy(j->geo);
    mopla_vector_destroy(j->ctx, j->arrays);
    mopla_vector_destroy(j->ctx, j->x);
}

mopla_status job_begin(job *j)
{
    STEP(mopla_context_create(&target, &j->ctx));
    STEP(mopla_vector_create(j->ctx, 16, &j->b));
    STEP(mopla_vector_create(j->ctx, 16, &j->x));
    return mopla_vector_upload(j->ctx, 16, filled(16, 1), j->b);
}

void expect_clean_failures(mopla_status (*work)(job *j), int least)
{
    const int64_t live = allocated.live;
    for (int failing = 1;; failing++) {
        job j = {0};
        allocated.fail_at = allocated.made + failing;
        const mopla_status status = work(&j);
        const bool failed = allocated.made >= allocated.fail_at;
        const char *message = mopla_context_message(j.ctx);
        EXPECT(failed ? status == MOPLA_OUT_OF_MEMORY && strstr(message, "memory") : status == MOPLA_OK,
               "allocation %d: %s: %s", failing, mopla_status_name(status), message);
        job_destroy(&j);
        EXPECT(allocated.live == live, "allocation %d leaks", failing);
        if (!failed) {
            ck_assert_int_gt(failing, least);
            return;
        }
    }
}
