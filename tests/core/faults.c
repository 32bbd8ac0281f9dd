/* Fails each allocation of a whole job in turn. */
#include "tests/support.h"

typedef struct job {
    mopla_context *ctx;
    mopla_csr *made, *read;
    mopla_sparse_builder *builder;
    mopla_operator *A, *built, *M, *point;
    mopla_solver *solver;
    mopla_array *array;
    double *b, *x;
} job;

#define STEP(call)                          \
    do {                                    \
        const mopla_status status = (call); \
        if (status != MOPLA_OK)             \
            return status;                  \
    } while (0)

static mopla_status run(job *j, const char *problem)
{
    mopla_sparse_options lossy = MOPLA_SPARSE_OPTIONS_INIT;
    lossy.storage = problem[0] == 'e' ? MOPLA_FP32 : MOPLA_AUTO;
    lossy.cache_bytes = 0;
    STEP(mopla_context_create(&target, &j->ctx));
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
    STEP(mopla_solver_create(j->A, j->M, NULL, &j->solver));
    STEP(mopla_solve(j->solver, j->b, j->x, NULL));
    return mopla_array_segment(j->ctx, n, j->x, 4, &j->array);
}

/* In the order of creation, which is the worst one. */
static void destroy(job *j)
{
    mopla_vector_destroy(j->ctx, j->b);
    mopla_context_destroy(j->ctx);
    mopla_csr_destroy(j->made);
    mopla_csr_destroy(j->read);
    mopla_sparse_builder_destroy(j->builder);
    mopla_operator_destroy(j->built);
    mopla_operator_destroy(j->A);
    mopla_operator_destroy(j->M);
    mopla_operator_destroy(j->point);
    mopla_solver_destroy(j->solver);
    mopla_array_destroy(j->array);
    mopla_vector_destroy(j->ctx, j->x);
}

START_TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    const int64_t live = allocated.live;
    for (int64_t failing = 1;; failing++) {
        job j = {0};
        allocated.fail_at = allocated.made + failing;
        const mopla_status status = run(&j, _i ? "elasticity:2" : "unstructured:200");
        const bool failed = allocated.made >= allocated.fail_at;
        EXPECT(status == (failed ? MOPLA_OUT_OF_MEMORY : MOPLA_OK), "allocation %d: %s", (int)failing,
               mopla_status_name(status));
        EXPECT(!failed || strstr(mopla_context_message(j.ctx), "memory"), "allocation %d has no message",
               (int)failing);
        destroy(&j);
        EXPECT(allocated.live == live, "allocation %d leaks", (int)failing);
        if (!failed) {
            ck_assert_int_gt(failing, 50);
            return;
        }
    }
}

void add_faults_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_failed_allocation_is_reported_and_leaks_nothing, 0, 2);
}
