/* Implicit time steps of the heat equation on a rod, with the caller's own device arrays and stream. */
#include <stdio.h>
#include <stdlib.h>

#include <cuda_runtime.h>

#include <mopla/mopla.h>

/* Row i of (1 + d L) u_new = u, where L is the second difference with insulated ends. */
static __global__ void assemble(int n, double d, int32_t *row_start, int32_t *column, double *value)
{
    const int i = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    if (i >= n)
        return;
    int e = i == 0 ? 0 : 3 * i - 1;
    if (i == 0)
        row_start[0] = 0;
    for (int j = i > 0 ? i - 1 : 0; j <= i + 1 && j < n; j++, e++) {
        column[e] = j;
        value[e] = j != i ? -d : 1 + d * ((i > 0) + (i < n - 1));
    }
    row_start[i + 1] = e;
}

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

int main()
{
    enum { N = 1000, STEPS = 4, BLOCK = 256 };
    static double heat[N];
    heat[N / 2] = 1;

    cudaStream_t stream;
    int32_t *row_start, *column;
    double *value, *u, *b;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&row_start, (N + 1) * sizeof *row_start));
    check(cudaMalloc(&column, 3 * N * sizeof *column));
    check(cudaMalloc(&value, 3 * N * sizeof *value));
    check(cudaMalloc(&u, sizeof heat));
    check(cudaMalloc(&b, sizeof heat));
    check(cudaMemcpyAsync(u, heat, sizeof heat, cudaMemcpyHostToDevice, stream));

    mopla_context_options options = MOPLA_CONTEXT_OPTIONS_INIT;
    options.device = "cuda";
    options.stream = stream;
    const mopla_csr csr = mopla_csr_from_int32(N, N, row_start, column, value);
    mopla_context *ctx = NULL;
    mopla_operator *A = NULL, *M = NULL;
    mopla_solver *cg = NULL;
    bool failed = mopla_context_create(&options, &ctx);

    /* Mopla queues its work on the stream, so nothing here has to wait. */
    for (int step = 0; step < STEPS && !failed; step++) {
        int n = N;
        double d = 1 << step;
        void *arguments[] = {&n, &d, &row_start, &column, &value};
        check(cudaLaunchKernel(assemble, (N + BLOCK - 1) / BLOCK, BLOCK, arguments, 0, stream));
        check(cudaMemcpyAsync(b, u, sizeof heat, cudaMemcpyDeviceToDevice, stream));
        if (step == 0) /* mopla_sparse_wrap would use the arrays as they are, uncompressed */
            failed = mopla_sparse_create(ctx, &csr, NULL, &A) || mopla_block_jacobi_create(A, NULL, &M) ||
                     mopla_solver_create(A, M, NULL, &cg);
        else
            failed = mopla_sparse_replace_values(A, &csr) || mopla_block_jacobi_refresh(M);
        failed = failed || mopla_solve(cg, b, u, NULL);
    }
    failed = failed || mopla_vector_download(ctx, N, u, heat);

    double total = 0, spread = 0;
    for (int i = 0, x = -N / 2; i < N; i++, x++) {
        total += heat[i];
        spread += heat[i] * x * x;
    }
    if (failed)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
    else /* the variance grows by 2 d at each step */
        printf("heat %.6f, with a variance of %.4f\n", total, spread);

    mopla_solver_destroy(cg);
    mopla_operator_destroy(M);
    mopla_operator_destroy(A);
    mopla_context_destroy(ctx);
    void *const arrays[] = {row_start, column, value, u, b};
    for (void *array : arrays)
        check(cudaFree(array));
    check(cudaStreamDestroy(stream));
    return failed;
}
