/* The emulator's own test. Each case has a planted bug, with which it must die saying why; without the bug it
 * must pass. */
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cuda_fp16.h>
#include <cusparse.h>

#include "tests/emulator/control.h"

enum { N = 128, BLOCK = 64 };

/* Each case is a new process, with N zeros in x and room for as many in y. */
static double *x, *y, host[N];
static cudaStream_t first, second;

static void launch(void (*kernel)(bool, double *, double *), bool bug, double *from = x, double *to = y,
                   cudaStream_t stream = first, size_t shared_bytes = 0)
{
    void *arguments[] = {&bug, &from, &to};
    if (cudaLaunchKernel(kernel, N / BLOCK, BLOCK, arguments, shared_bytes, stream) != cudaSuccess)
        exit(EXIT_FAILURE);
}

/* In a kernel, t is the thread within its block and i within the grid. */
#define KERNEL(name)                                                                           \
    static __device__ __forceinline__ void name##_body(bool, double *, double *, int, int);    \
    static __global__ void name(bool bug, double *from, double *to)                            \
    {                                                                                          \
        name##_body(bug, from, to, threadIdx.x, blockIdx.x *BLOCK + threadIdx.x);              \
    }                                                                                          \
    static __device__ __forceinline__ void name##_body(                                        \
        [[maybe_unused]] bool bug, [[maybe_unused]] double *from, [[maybe_unused]] double *to, \
        [[maybe_unused]] int t, [[maybe_unused]] int i)

KERNEL(copy)
{
    to[i] = from[i];
}

KERNEL(read_past_end)
{
    to[i] = from[i + bug];
}

KERNEL(write_before_start)
{
    to[i - bug] = 1;
}

KERNEL(half_past_end)
{
    to[i] = __half2float(reinterpret_cast<const __half *>(from)[4 * i + 3 + bug]);
}

KERNEL(struct_past_end)
{
    __shared__ double3 held[BLOCK];
    if (i < N - 2 + bug)
        held[t] = *reinterpret_cast<const double3 *>(from + i);
    to[i] = t == 0 ? held[0].x : 0;
}

KERNEL(memcpy_past_end)
{
    if (i == 0)
        memcpy(to, from + 1, (N - 1 + bug) * sizeof *to);
}

KERNEL(word_copy_past_end)
{
    double word;
    memcpy(&word, from + i + bug, sizeof word);
    to[i] = word;
}

KERNEL(memset_past_end)
{
    if (i == 0)
        memset(to, 0, N * sizeof *to + bug);
}

KERNEL(misaligned)
{
    if (i < N - 1)
        to[i] = *reinterpret_cast<const double *>(reinterpret_cast<const char *>(from + i) + 4 * bug);
}

KERNEL(adds_to_unset)
{
    to[i] = (bug ? to[i] : 0) + 1;
}

KERNEL(half_written)
{
    reinterpret_cast<int *>(to + i)[0] = 0;
    reinterpret_cast<int *>(to + i)[!bug] = 0;
    from[i] = to[i];
}

KERNEL(shared_left_by_another_block)
{
    __shared__ double held[BLOCK];
    if (!bug || i < BLOCK)
        held[t] = 1;
    __syncthreads();
    to[i] = held[t];
}

KERNEL(no_barrier_after_write)
{
    __shared__ double held[BLOCK];
    held[t] = 0;
    __syncthreads();
    held[t] = from[i];
    if (!bug)
        __syncthreads();
    to[i] = held[t ^ 32];
}

KERNEL(no_barrier_after_read)
{
    __shared__ double held[BLOCK];
    held[t] = from[i];
    __syncthreads();
    to[i] = held[0];
    if (!bug)
        __syncthreads();
    if (t == 0)
        held[0] = 1;
}

KERNEL(assumes_lockstep)
{
    from[i] = 1;
    if (!bug)
        __syncwarp();
    to[i] = from[i ^ 1];
}

KERNEL(warp_barrier_for_a_block)
{
    from[i] = 1;
    if (bug)
        __syncwarp();
    else
        __syncthreads();
    to[i] = from[i ^ 32];
}

KERNEL(reads_outside_its_team)
{
    from[i] = 1;
    __syncwarp(0xffu << (t & 24));
    to[i] = from[i ^ (bug ? 8 : 4)];
}

KERNEL(shuffle_as_a_barrier)
{
    from[i] = 1;
    const double other = __shfl_xor_sync(~0u, double(t), 1);
    to[i] = other + from[i ^ bug];
    if (other != (t ^ 1))
        exit(EXIT_FAILURE);
}

KERNEL(blocks_share_a_result)
{
    if (t == 0)
        to[bug ? 0 : i] = 1;
}

/* The last block to take a ticket reads what the other has left. */
static __device__ __forceinline__ void read_if_last(bool releases, bool acquires, double *from, double *to)
{
    to[blockIdx.x] = 1;
    if (releases)
        __threadfence();
    if (atomicInc(reinterpret_cast<unsigned *>(from), 1) != 1)
        return;
    if (acquires)
        __threadfence();
    to[2] = to[0] + to[1];
}

KERNEL(no_fence_before_a_ticket)
{
    if (t == 0)
        read_if_last(!bug, true, from, to);
}

KERNEL(no_fence_after_a_ticket)
{
    if (t == 0)
        read_if_last(true, !bug, from, to);
}

KERNEL(misaligned_vector)
{
    to[i] = __ldcs(reinterpret_cast<const uint4 *>(from + bug)).x;
}

KERNEL(dynamic_past_end)
{
    extern __shared__ double dynamic_shared[];
    dynamic_shared[t + bug] = 1;
}

KERNEL(plain_among_atomics)
{
    if (bug && i == BLOCK)
        from[0] += 1;
    else
        atomicAdd(from, 1.0);
}

KERNEL(atomic_on_unset)
{
    atomicAdd(bug ? to : from, 1.0);
}

KERNEL(threads_share_a_byte)
{
    reinterpret_cast<char *>(to)[bug ? i & ~1 : i] = 1;
}

KERNEL(returns_before_a_barrier)
{
    if (bug && t == 5)
        return;
    __syncthreads();
}

KERNEL(two_barriers)
{
    if (bug && t % 2) // NOLINT(bugprone-branch-clone)
        __syncthreads();
    else
        __syncthreads();
}

KERNEL(shuffle_in_a_branch)
{
    if (t % 32 < 16)
        to[i] = __shfl_xor_sync(bug ? ~0u : 0xffff, from[i], 1);
}

KERNEL(shuffle_from_outside)
{
    to[i] = __shfl_xor_sync(0xffu << (t & 24), from[i], bug ? 8 : 4);
}

static void host_pointer(bool bug)
{
    launch(copy, bug, bug ? host : x);
}

static void host_dereference(bool bug)
{
    host[0] = *(bug ? x : host + 1);
}

static void freed_too_soon(bool bug)
{
    launch(copy, bug);
    if (!bug)
        cudaStreamSynchronize(first);
    cudaFree(x);
}

static void follow(cudaStream_t later, cudaStream_t earlier)
{
    cudaEvent_t event;
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaEventRecord(event, earlier);
    cudaStreamWaitEvent(later, event, 0);
}

static void streams_not_joined(bool bug)
{
    cudaMemsetAsync(x, 0, sizeof host, first);
    if (!bug)
        follow(second, first);
    launch(copy, bug, x, y, second);
}

static void overwritten_while_read(bool bug)
{
    launch(copy, bug);
    if (!bug)
        follow(second, first);
    cudaMemcpyAsync(x, host, sizeof host, cudaMemcpyHostToDevice, second);
}

static void library_on_another_stream(bool bug)
{
    cusparseHandle_t handle;
    cusparseConstSpMatDescr_t zero;
    cusparseDnVecDescr_t in, out;
    cusparseCreate(&handle);
    cusparseSetStream(handle, bug ? second : first);
    cusparseCreateConstCsr(&zero, 2, 2, 0, x, x, x, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                           CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F);
    cusparseCreateDnVec(&in, 2, x, CUDA_R_64F);
    cusparseCreateDnVec(&out, 2, x + 8, CUDA_R_64F);
    cudaMemsetAsync(x, 0, sizeof host, first);
    cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, host, zero, in, host, out, CUDA_R_64F,
                 CUSPARSE_SPMV_CSR_ALG2, y);
}

static void download_not_awaited(bool bug)
{
    host[0] = 1;
    cudaMemcpyAsync(host, x, sizeof host, cudaMemcpyDeviceToHost, first);
    cudaStreamSynchronize(bug ? second : first);
    if (host[0] != 0) {
        fputs("a stale value\n", stderr);
        abort();
    }
}

static void copy_the_wrong_way(bool bug)
{
    cudaMemcpyAsync(host, x, sizeof host, bug ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost, first);
}

static void wrong_gpu(bool bug)
{
    cudaSetDevice(bug);
    launch(copy, bug);
}

static void too_little_shared(bool bug)
{
    launch(dynamic_past_end, bug, x, y, first, BLOCK * sizeof(double));
}

static void graph_without_an_edge(bool bug)
{
    launch(copy, bug);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t nodes[2];
    void *arguments[] = {&bug, &x, &y};
    const cudaKernelNodeParams node = {
        reinterpret_cast<void *>(copy), N / BLOCK, BLOCK, 0, arguments, nullptr};
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&nodes[0], graph, nullptr, 0, &node);
    cudaGraphAddKernelNode(&nodes[1], graph, nodes, bug ? 0 : 1, &node);
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
    cudaGraphLaunch(executable, first);
}

#define IN_KERNEL(name, words)                            \
    {                                                     \
#name, words, [](bool bug) { launch(name, bug); } \
    }
#define ON_HOST(name, words) \
    {                        \
#name, words, name   \
    }

static constexpr struct planted {
    const char *name, *words; /* no words: a segmentation fault */
    void (*run)(bool bug);
} cases[] = {
    IN_KERNEL(read_past_end, "read of device memory is out of bounds"),
    IN_KERNEL(write_before_start, "write of device memory is out of bounds"),
    IN_KERNEL(half_past_end, "out of bounds"),
    IN_KERNEL(struct_past_end, "out of bounds"),
    IN_KERNEL(memcpy_past_end, "out of bounds"),
    IN_KERNEL(word_copy_past_end, "out of bounds"),
    IN_KERNEL(memset_past_end, "out of bounds"),
    IN_KERNEL(misaligned, "misaligned"),
    IN_KERNEL(adds_to_unset, "device memory that is uninitialised"),
    IN_KERNEL(half_written, "uninitialised"),
    IN_KERNEL(shared_left_by_another_block, "shared memory that is uninitialised"),
    IN_KERNEL(no_barrier_after_write, "by another warp"),
    IN_KERNEL(no_barrier_after_read, "shared memory races"),
    IN_KERNEL(assumes_lockstep, "by another lane"),
    IN_KERNEL(warp_barrier_for_a_block, "by another warp"),
    IN_KERNEL(reads_outside_its_team, "by another lane"),
    IN_KERNEL(shuffle_as_a_barrier, "by another lane"),
    IN_KERNEL(blocks_share_a_result, "by another block"),
    IN_KERNEL(no_fence_before_a_ticket, "by another block"),
    IN_KERNEL(no_fence_after_a_ticket, "by another block"),
    IN_KERNEL(misaligned_vector, "misaligned"),
    IN_KERNEL(plain_among_atomics, "races with a write"),
    IN_KERNEL(atomic_on_unset, "uninitialised"),
    IN_KERNEL(threads_share_a_byte, "races with a write"),
    IN_KERNEL(returns_before_a_barrier, "not reached by all threads"),
    IN_KERNEL(two_barriers, "not reached by all threads"),
    IN_KERNEL(shuffle_in_a_branch, "not reached by all the lanes"),
    IN_KERNEL(shuffle_from_outside, "outside its mask"),
    ON_HOST(too_little_shared, "dynamic shared memory is out of bounds"),
    ON_HOST(graph_without_an_edge, "does not depend"),
    ON_HOST(host_pointer, "reads host memory"),
    ON_HOST(host_dereference, nullptr),
    ON_HOST(freed_too_soon, "after its release"),
    ON_HOST(streams_not_joined, "another stream"),
    ON_HOST(overwritten_while_read, "another stream"),
    ON_HOST(library_on_another_stream, "another stream"),
    ON_HOST(download_not_awaited, "stale"),
    ON_HOST(copy_the_wrong_way, "kind does not match"),
    ON_HOST(wrong_gpu, "while GPU 1 is current"),
};

static void run_case(const planted &c, bool bug)
{
    const rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaMalloc(&x, sizeof host);
    cudaMalloc(&y, sizeof host);
    cudaMemsetAsync(x, 0, sizeof host, first);
    cudaStreamSynchronize(first);
    c.run(bug);
    follow(first, second);
    cudaStreamSynchronize(first);
}

static bool behaves(const planted &c, bool bug)
{
    FILE *errors = tmpfile();
    if (errors && fork() == 0) {
        dup2(fileno(errors), STDERR_FILENO);
        run_case(c, bug);
        _exit(EXIT_SUCCESS);
    }
    int status;
    char said[512] = "";
    if (!errors || wait(&status) < 0 || pread(fileno(errors), said, sizeof said - 1, 0) < 0)
        return false;
    fclose(errors);
    const bool caught =
        WIFSIGNALED(status) && (c.words ? strstr(said, c.words) != nullptr : WTERMSIG(status) == SIGSEGV);
    if (bug ? !caught : status != 0)
        fprintf(stderr, "%s %s: status %d, '%s'\n", c.name, bug ? "was missed" : "is a false alarm", status,
                said);
    return bug ? caught : status == 0;
}

/* Every other double is half of each sector, and all threads add to one address. */
KERNEL(wasteful)
{
    atomicAdd(to, from[i % (N / 2) * 2]);
}

static bool counts_are_exact()
{
    emulator_begin_watching();
    cudaMalloc(&x, sizeof host);
    emulator_end_watching();
    cudaMalloc(&y, sizeof host);
    cudaMemcpyAsync(x, host, sizeof host, cudaMemcpyHostToDevice, nullptr);
    cudaMemsetAsync(y, 0, sizeof host, nullptr);
    launch(wasteful, false, x, y, nullptr);
    cudaStreamSynchronize(nullptr);
    const gpu_counts c = emulator_take_counts();
    const bool exact = c.launches == 1 && c.kernels == 1 && c.most_blocks == N / BLOCK && c.waits == 1 &&
                       c.allocations == 2 && c.bus_bytes == sizeof host && c.pageable_bytes == sizeof host &&
                       c.atomics == N && c.most_atomics == N && c.bytes_loaded == 8 * N && c.sectors == N / 2;
    puts(exact ? "the counters are exact" : "the counters are wrong");
    return exact;
}

int main()
{
    int caught = 0, clean = 0, count = 0;
    for (const planted &c : cases) {
        caught += behaves(c, true);
        clean += behaves(c, false);
        count++;
    }
    printf("%d of %d planted bugs were caught, with %d false alarms\n", caught, count, count - clean);
    return caught == count && clean == count && counts_are_exact() ? EXIT_SUCCESS : EXIT_FAILURE;
}
