#include <pthread.h>

#include "tests/support/support.h"

static void expect_no_start(mopla_context_options options, mopla_status status, const char *words)
{
    mopla_context *failed;
    mopla_csr *csr;
    ck_assert_int_eq(mopla_context_create(&options, &failed), status);
    ck_assert_int_eq(mopla_problem_generate(failed, "poisson:2", &csr), MOPLA_INVALID_INPUT);
    ck_assert_ptr_nonnull(strstr(mopla_context_message(failed), words));
    mopla_context_destroy(failed);
}

START_TEST(a_context_that_cannot_start_keeps_its_message)
{
    const size_t size = sizeof(mopla_context_options);
    expect_no_start((mopla_context_options){size, .device = "cuda:99"}, MOPLA_DEVICE_ERROR,
                    on_gpu() ? "no GPU 99: CUDA" : "CUDA");
    expect_no_start((mopla_context_options){size, .device = "cuda:-1"}, MOPLA_INVALID_INPUT, "cuda:-1");
    expect_no_start((mopla_context_options){size, .stream = &target}, MOPLA_INVALID_INPUT, "stream");
    expect_no_start((mopla_context_options){size, .device = "tpu"}, MOPLA_INVALID_INPUT, "tpu");
    expect_no_start((mopla_context_options){size, .instruction_set = "mmx"}, MOPLA_INVALID_INPUT, "mmx");
    expect_no_start((mopla_context_options){size, .threads = -1}, MOPLA_INVALID_INPUT, "threads");
    expect_no_start((mopla_context_options){size, .allocate = target.allocate}, MOPLA_INVALID_INPUT,
                    "release");
    expect_no_start((mopla_context_options){.size = size + 8}, MOPLA_INVALID_INPUT, "newer");
}

START_TEST(the_environment_chooses_the_instruction_set)
{
    setenv("MOPLA_ISA", "Portable", 1);
    use_threads(3);
    unsetenv("MOPLA_ISA");
    ck_assert_str_eq(mopla_context_instruction_set(ctx), "portable");
    ck_assert_int_eq(mopla_context_threads(ctx), 3);
}

START_TEST(an_older_shorter_struct_is_read_and_written_only_to_its_size)
{
    mopla_sparse_options options = {offsetof(mopla_sparse_options, cache_bytes), MOPLA_AUTO, false, 0, -2, 9};
    mopla_operator *A;
    OK(mopla_sparse_create(ctx, SQUARE(1, 0.1), &options, &A));
    ck_assert(info_of(keep_operator(A)).formats == 1 << MOPLA_FP64);
    mopla_operator_info info = {.size = offsetof(mopla_operator_info, entries), .entries = -7};
    OK(mopla_operator_describe(A, &info));
    ck_assert(info.cols == 1 && info.entries == -7 && info.size == offsetof(mopla_operator_info, entries));
}

enum { ORDER = 13 * 13 * 12 };

static void *solve_alone(void *x)
{
    mopla_context *own = NULL;
    mopla_csr *csr = NULL;
    mopla_operator *A = NULL;
    mopla_solver *solver = NULL;
    const double b[ORDER] = {[ORDER / 2] = 1};
    double *device_b = NULL, *device_x = NULL;
    const mopla_context_options options = {sizeof options, .device = target.device};
    const bool failed =
        mopla_context_create(&options, &own) || mopla_problem_generate(own, "diffusion:12", &csr) ||
        mopla_vector_create(own, ORDER, &device_b) || mopla_vector_create(own, ORDER, &device_x) ||
        mopla_vector_upload(own, ORDER, b, device_b) || mopla_sparse_create(own, csr, NULL, &A) ||
        mopla_solver_create(A, NULL, NULL, &solver) || mopla_solve(solver, device_b, device_x, NULL) ||
        mopla_vector_download(own, ORDER, device_x, x);
    mopla_vector_destroy(own, device_b);
    mopla_vector_destroy(own, device_x);
    mopla_solver_destroy(solver);
    mopla_operator_destroy(A);
    mopla_csr_destroy(csr);
    mopla_context_destroy(own);
    return failed ? NULL : x;
}

START_TEST(separate_contexts_work_from_separate_threads)
{
    pthread_t other;
    void *theirs;
    ck_assert(pthread_create(&other, NULL, solve_alone, filled(ORDER, 0)) == 0);
    const void *ours = solve_alone(filled(ORDER, 0));
    ck_assert(pthread_join(other, &theirs) == 0);
    ck_assert(ours && theirs && memcmp(ours, theirs, ORDER * sizeof(double)) == 0);
    ck_assert_double_le(true_residual(generated("diffusion:12"), (double[ORDER]){[ORDER / 2] = 1}, ours),
                        1.01e-10);
}

enum { DENSE_ORDER = 300 };

static void *factor_alone(void *residual)
{
    mopla_context *own = NULL;
    mopla_operator *A = NULL, *F = NULL;
    double *b = NULL, *x = NULL;
    const mopla_context_options options = {sizeof options, .device = target.device};
    const mopla_lu_options mixed = lu_with(MOPLA_ARITHMETIC_MIXED, 64);
    const bool failed = mopla_context_create(&options, &own) || mopla_vector_create(own, DENSE_ORDER, &b) ||
                        mopla_vector_create(own, DENSE_ORDER, &x) ||
                        mopla_linpack_create(own, DENSE_ORDER, b, &A) || mopla_lu_create(A, &mixed, &F) ||
                        mopla_refine(A, F, NULL, 1, b, DENSE_ORDER, x, DENSE_ORDER, NULL) ||
                        mopla_linpack_check(A, b, x, residual);
    mopla_vector_destroy(own, b);
    mopla_vector_destroy(own, x);
    mopla_operator_destroy(A);
    mopla_operator_destroy(F);
    mopla_context_destroy(own);
    return failed ? NULL : residual;
}

START_TEST(separate_contexts_share_blas)
{
    pthread_t other;
    double ours, theirs;
    void *ended;
    ck_assert(pthread_create(&other, NULL, factor_alone, &theirs) == 0);
    ck_assert(factor_alone(&ours) && pthread_join(other, &ended) == 0 && ended);
    ck_assert(ours < 16 && theirs < 16);
}

TEST_FILE(host, context)
{
    tcase_add_test(tests, a_context_that_cannot_start_keeps_its_message);
    tcase_add_test(tests, the_environment_chooses_the_instruction_set);
    tcase_add_test(tests, an_older_shorter_struct_is_read_and_written_only_to_its_size);
    tcase_add_test(tests, separate_contexts_work_from_separate_threads);
    tcase_add_test(tests, separate_contexts_share_blas);
}
