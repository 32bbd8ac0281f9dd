/* How the emulator's parts call each other. docs/emulator.md says what it models. */
#ifndef MOPLA_TESTS_EMULATOR_EMULATOR_H
#define MOPLA_TESTS_EMULATOR_EMULATOR_H

#include <functional>
#include <mutex>
#include <vector>

#include <cuda_runtime_api.h>

#include "tests/emulator/control.h"

namespace emulator
{

enum { WARP = 32, MAX_THREADS = 1024 };

struct interval {
    uint64_t begin, end;
};

/* devices.cc */

/* Say what a real GPU would not have forgiven, and abort. */
[[noreturn]] __attribute__((format(printf, 1, 2))) void fail(const char *format, ...);

extern std::recursive_mutex api; /* held by each call */
extern cudaError_t fault;        /* once set, every call returns it */
extern allocations *counted;
extern const bool reversed;
int current_device();
enum { MOST_SHARED_BYTES = 227 << 10, USUAL_SHARED_BYTES = 48 << 10 }; /* of a block, as on an H100 */

/* Place `index` of `count`, in the order of running. */
inline unsigned in_order(unsigned index, unsigned count)
{
    return reversed ? count - 1 - index : index;
}

/* counters.cc */

extern gpu_counts counts;
extern interval watched; /* offsets in the arena */
void count_load(const void *instruction, size_t offset, size_t bytes);
void count_warp(); /* once its threads have all ended or reached a barrier */
void count_atomic(const void *address);

/* memory.cc */

constexpr size_t ARENA_BYTES = size_t(1) << 35, PAGE_BYTES = 4096;
constexpr size_t SHARED_BYTES = 1 << 20; /* the arena's first offsets stand for shared memory */
extern char *const arena;
char *reserve(size_t bytes, int protection) noexcept;
void open_arena(bool open);

inline bool in_arena(const void *address)
{
    return uintptr_t(address) - uintptr_t(arena) < ARENA_BYTES;
}

/* checker.cc. Its time moves on at each operation, block and barrier. */

uint64_t tick();
void check_operation(const char *name, std::vector<interval> unordered);
void check_block();
void check_thread(unsigned thread);
void check_barrier();
void check_warp_barrier(unsigned warp, unsigned mask);
void check_fence();
void check_ticket(); /* an atomic operation whose result the thread gets */

enum access { READ, WRITE, ATOMIC, ALLOCATE };
void check(size_t offset, size_t bytes, access kind);
void check_freed(size_t offset, size_t bytes); /* whole pages */

/* hooks.cc. Declare an access to device memory, from a kernel or a library's stand-in. */

void touch(const void *address, size_t bytes, access kind);

/* A matrix by columns, or only its lower triangle. */
inline void touch_matrix(const void *data, size_t item_bytes, int64_t rows, int64_t cols, int64_t leading,
                         access kind, bool lower = false)
{
    for (int64_t j = 0, first = 0; j < cols; j++, first += lower)
        touch(static_cast<const char *>(data) + (first + j * leading) * item_bytes,
              (rows - first) * item_bytes, kind);
}

/* For the libraries' handles and descriptors. False if the allocation is made to fail. */
template <typename T, typename Handle> bool create_handle(Handle *handle, const T &object)
{
    const std::lock_guard lock(api);
    if (++counted->made == counted->fail_at)
        return false;
    *handle = new T(object);
    counted->live++;
    return true;
}

template <typename T> void destroy_handle(const T *object)
{
    const std::lock_guard lock(api);
    delete object;
    counted->live--;
}

inline void require_modelled(bool modelled, const char *call)
{
    if (!modelled)
        fail("these arguments of %s are not modelled", call);
}

template <typename T> T read(const T *array, int64_t i)
{
    touch(array + i, sizeof(T), READ);
    return array[i];
}

template <typename T> void write(T *array, int64_t i, T value)
{
    touch(array + i, sizeof(T), WRITE);
    array[i] = value;
}

/* threads.cc */

constexpr size_t STACK_BYTES = (64 << 10) + 320, STACKS_BYTES = (MAX_THREADS + 1) * STACK_BYTES;
extern char *const stacks;

inline bool on_stacks(const void *address)
{
    return uintptr_t(address) - uintptr_t(stacks) < STACKS_BYTES;
}

/* Queue a kernel whose launch has been checked. */
struct kernel_launch {
    const char *name;
    void (*thread)(const void *call);
    std::vector<char> call;
    unsigned blocks, threads;
};
void enqueue_kernel(const kernel_launch &launch, cudaStream_t stream);

/* graphs.cc. While a node is being added, the launch that it is to hold. */

extern kernel_launch *graph_node;

/* streams.cc */

bool is_urgent(cudaStream_t stream);
void enqueue(cudaStream_t stream, const char *name, std::function<void()> work);

} // namespace emulator

#endif
