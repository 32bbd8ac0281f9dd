/* Mopla beside a caller that uses CUDA itself. */

#include <pthread.h>

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "tests/support/support.h"

#define CUDA_OK(call) ck_assert_int_eq(call, cudaSuccess)

static int queue_copy(void *stream, const double *x, double *y)
{
    return cudaMemcpyAsync(y, x, 2 * sizeof *x, cudaMemcpyDeviceToDevice, stream);
}

START_TEST(work_follows_the_callers_stream_and_is_done_on_return)
{
    cudaStream_t stream;
    CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    mopla_context_options options = target;
    options.stream = stream;
    mopla_context *own;
    ck_assert_int_eq(mopla_context_create(&options, &own), MOPLA_OK);

    const mopla_csr *csr = csr_on_device(SQUARE(2, 9, 9, 9, 9), 32, 32, 0);
    const double values[] = {4, 1, 1, 3}, right[] = {6, 7};
    double *b = on_device(2, VECTOR(0, 0)), *x = on_device(2, VECTOR(0, 0));
    mopla_operator *A, *identity;
    mopla_solver *cg;
    CUDA_OK(cudaMemcpyAsync((double *)csr->value, values, sizeof values, cudaMemcpyHostToDevice, stream));
    ck_assert((_i ? mopla_sparse_wrap(own, csr, &A) : mopla_sparse_create(own, csr, NULL, &A)) == MOPLA_OK);
    ck_assert(mopla_operator_create(own, 2, 2, queue_copy, stream, &identity) == MOPLA_OK);
    ck_assert(mopla_solver_create(A, identity, NULL, &cg) == MOPLA_OK);
    CUDA_OK(cudaMemcpyAsync(b, right, sizeof right, cudaMemcpyHostToDevice, stream));
    ck_assert(mopla_solve(cg, b, x, NULL) == MOPLA_OK);
    const double *answer = on_host(2, x); /* on another stream */
    ck_assert(fabs(answer[0] - 1) < 1e-9 && fabs(answer[1] - 2) < 1e-9);

    mopla_solver_destroy(cg);
    mopla_operator_destroy(identity);
    mopla_operator_destroy(A);
    mopla_context_destroy(own);
    CUDA_OK(cudaStreamDestroy(stream));
}

START_TEST(host_pointers_are_refused_by_every_call)
{
    mopla_operator *A = packed(SQUARE(2, 2, 0, 0, 3), MOPLA_AUTO), *refused;
    double host[2] = {1, 1}, *device = on_device(2, host), dot;
    mopla_array *array;
    mopla_solver *cg;
    FAILS(mopla_apply(A, 1, host, 0, device), MOPLA_INVALID_INPUT, "x is in host memory");
    FAILS(mopla_apply(A, 1, device, 0, host), MOPLA_INVALID_INPUT, "y is in host memory");
    FAILS(mopla_array_pack(ctx, 2, host, MOPLA_FP16, 0, &array), MOPLA_INVALID_INPUT, "host memory");
    FAILS(mopla_vector_upload(ctx, 2, host, host), MOPLA_INVALID_INPUT, "host memory");
    FAILS(mopla_vector_download(ctx, 2, host, host), MOPLA_INVALID_INPUT, "host memory");
    FAILS(mopla_sparse_wrap(ctx, SQUARE(1, 1), &refused), MOPLA_INVALID_INPUT, "row_start is in host memory");
    OK(mopla_array_segment(ctx, 2, device, 2, &array));
    FAILS(mopla_array_unpack(keep_array(array), MOPLA_AUTO, host), MOPLA_INVALID_INPUT, "host memory");
    FAILS(mopla_dot(array, MOPLA_AUTO, host, &dot), MOPLA_INVALID_INPUT, "host memory");
    FAILS(mopla_axpy(array, MOPLA_AUTO, 1, host), MOPLA_INVALID_INPUT, "host memory");
    FAILS(mopla_gemv(array, MOPLA_AUTO, false, 2, 1, 2, 1, host, 0, device), MOPLA_INVALID_INPUT,
          "x is in host");
    FAILS(mopla_gemv(array, MOPLA_AUTO, false, 2, 1, 2, 1, device, 0, host), MOPLA_INVALID_INPUT,
          "y is in host");
    OK(mopla_solver_create(A, NULL, NULL, &cg));
    FAILS(mopla_solve(cg, host, device, NULL), MOPLA_INVALID_INPUT, "b is in host memory");
    FAILS(mopla_solve(cg, device, host, NULL), MOPLA_INVALID_INPUT, "x is in host memory");
    mopla_solver_destroy(cg);
}

static CUcontext current_context(void)
{
    void *address;
    __typeof__(cuCtxGetCurrent) *get;
    CUcontext context;
#if CUDART_VERSION < 12050
    CUDA_OK(cudaGetDriverEntryPoint("cuCtxGetCurrent", &address, cudaEnableDefault, NULL));
#else
    CUDA_OK(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &address, 12000, cudaEnableDefault, NULL));
#endif
    memcpy(&get, &address, sizeof get);
    ck_assert(get(&context) == CUDA_SUCCESS);
    return context;
}

static void *use_last_gpu(void *device)
{
    CUcontext before = current_context();
    use_device(device);
    ck_assert_int_eq(mopla_context_gpu(ctx), strtol((char *)device + strlen("cuda:"), NULL, 10));
    mopla_operator *A = wrapped_matrix(csr_on_device(SQUARE(1, 2), 32, 32, 0));
    double x = 0;
    OK(solved(A, blocks_of(A, 1, MOPLA_FP16), NULL, VECTOR(4), &x).status);
    mopla_operator *copy;
    OK(mopla_operator_create(ctx, 2, 2, queue_copy, NULL, &copy));
    EXPECT_SAME(applied(keep_operator(copy), VECTOR(5, 6)), VECTOR(5, 6), 2);
    const bool kept = current_context() == before;
    use_device("cuda");
    return x == 2 && kept && mopla_context_gpu(ctx) == 0 ? device : NULL;
}

/* On a new thread the caller has no context at all. */
START_TEST(the_callers_cuda_context_is_left_as_it_was)
{
    int count, current;
    char last[32];
    CUDA_OK(cudaGetDeviceCount(&count));
    snprintf(last, sizeof last, "CUDA:%d", count - 1);
    CUDA_OK(cudaSetDevice(0));
    ck_assert(use_last_gpu(last));
    pthread_t thread;
    void *result;
    ck_assert(pthread_create(&thread, NULL, use_last_gpu, last) == 0 && pthread_join(thread, &result) == 0 &&
              result);
    CUDA_OK(cudaGetDevice(&current));
    ck_assert_int_eq(current, 0);
    CUDA_OK(cudaSetDevice(count - 1));
    use_device("cuda");
    CUDA_OK(cudaSetDevice(0));
    ck_assert_int_eq(mopla_context_gpu(ctx), count - 1);
}

START_TEST(gpus_are_described_up_to_the_last)
{
    int count;
    CUDA_OK(cudaGetDeviceCount(&count));
    mopla_gpu_info info = MOPLA_GPU_INFO_INIT;
    OK(mopla_gpu_describe(ctx, count - 1, &info));
    ck_assert(*info.name && info.memory_bytes > 1 << 30 && info.major >= 7);
    FAILS(mopla_gpu_describe(ctx, count, &info), MOPLA_DEVICE_ERROR, "no GPU");
    double *too_long;
    FAILS(mopla_vector_create(ctx, (int64_t)1 << 40, &too_long), MOPLA_OUT_OF_MEMORY,
          "on GPU 0: out of memory");
    ck_assert(on_host(1, on_device(1, VECTOR(3)))[0] == 3);
}

TEST_FILE(gpu, caller)
{
    tcase_add_loop_test(tests, work_follows_the_callers_stream_and_is_done_on_return, 0, 2);
    tcase_add_test(tests, host_pointers_are_refused_by_every_call);
    tcase_add_test(tests, the_callers_cuda_context_is_left_as_it_was);
    tcase_add_test(tests, gpus_are_described_up_to_the_last);
}
