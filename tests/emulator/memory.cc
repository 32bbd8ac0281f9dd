/* Device memory: one arena, which the host cannot read, and in which no address is used twice. */
#include <cstdlib>
#include <cstring>
#include <map>

#include <sys/mman.h>

#include "tests/emulator/emulator.h"

namespace emulator
{

/* An allocation starts this far into its pages, so that it is aligned to no more than CUDA promises. */
enum : size_t { ALIGNMENT = 256, GAP = 4 * PAGE_BYTES };

struct allocation {
    size_t bytes, slot_bytes;
    int device;
};

char *const arena = reserve(ARENA_BYTES, PROT_NONE);
static size_t used = SHARED_BYTES;
static std::map<const char *, allocation, std::greater<>> allocated;
static std::map<const char *, size_t, std::greater<>> pinned; /* and their bytes */

char *reserve(size_t bytes, int protection) noexcept
{
    void *memory = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        fail("%zu bytes of address space cannot be reserved", bytes);
    return static_cast<char *>(memory);
}

void open_arena(bool open)
{
    mprotect(arena, used, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static bool is_pinned(const void *memory)
{
    const auto *address = static_cast<const char *>(memory);
    const auto below = pinned.lower_bound(address);
    return below != pinned.end() && address < below->first + below->second;
}

} // namespace emulator

using namespace emulator;

extern "C" {

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    const std::lock_guard lock(api);
    if (fault != cudaSuccess)
        return fault;
    if (++counted->made == counted->fail_at || bytes > (ARENA_BYTES - used) / 2)
        return cudaErrorMemoryAllocation;
    *memory = nullptr;
    if (bytes == 0)
        return cudaSuccess;
    const size_t slot_bytes = (ALIGNMENT + bytes + GAP) / PAGE_BYTES * PAGE_BYTES;
    char *start = arena + used + ALIGNMENT;
    mprotect(arena + used, slot_bytes, PROT_READ | PROT_WRITE);
    *memory = memset(start, 0xff, bytes);
    mprotect(arena + used, slot_bytes, PROT_NONE);
    check(used + ALIGNMENT, bytes, ALLOCATE);
    allocated[start] = {bytes, slot_bytes, current_device()};
    used += slot_bytes;
    counts.allocations++;
    counted->live++;
    return cudaSuccess;
}

/* It does not wait, as CUDA's need not. */
cudaError_t cudaFree(void *memory)
{
    const std::lock_guard lock(api);
    if (!memory)
        return fault;
    const auto found = allocated.find(static_cast<char *>(memory));
    if (found == allocated.end())
        fail("cudaFree of what is not an allocation");
    const size_t slot = found->first - ALIGNMENT - arena;
    madvise(arena + slot, found->second.slot_bytes, MADV_DONTNEED);
    check_freed(slot, found->second.slot_bytes);
    allocated.erase(found);
    counted->live--;
    return fault;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes)
{
    const std::lock_guard lock(api);
    if (++counted->made == counted->fail_at || !(*memory = malloc(bytes)))
        return cudaErrorMemoryAllocation;
    memset(*memory, 0xff, bytes);
    pinned[static_cast<char *>(*memory)] = bytes;
    counted->live++;
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory)
{
    const std::lock_guard lock(api);
    pinned.erase(static_cast<char *>(memory));
    free(memory);
    counted->live--;
    return fault;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    *available = *total = ARENA_BYTES / 8;
    return fault;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer)
{
    const std::lock_guard lock(api);
    const auto *address = static_cast<const char *>(pointer);
    const auto below = allocated.lower_bound(address);
    const bool inside = below != allocated.end() && address < below->first + below->second.bytes;
    *attributes = {};
    attributes->type = inside ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
    attributes->device = inside ? below->second.device : cudaInvalidDeviceId;
    return fault;
}

/* Pageable memory is read or written as late as pinned memory could be. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    const std::lock_guard lock(api);
    const cudaMemcpyKind kinds[2][2] = {{cudaMemcpyHostToHost, cudaMemcpyHostToDevice},
                                        {cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice}};
    if (bytes > 0 && kind != cudaMemcpyDefault && kind != kinds[in_arena(from)][in_arena(to)])
        fail("a copy's kind does not match its pointers");
    if (in_arena(from) != in_arena(to)) {
        counts.bus_bytes += int64_t(bytes);
        counts.pageable_bytes += is_pinned(in_arena(from) ? to : from) ? 0 : int64_t(bytes);
    }
    enqueue(stream, "a copy", [=] {
        if (in_arena(from))
            touch(from, bytes, READ);
        if (in_arena(to))
            touch(to, bytes, WRITE);
        memcpy(to, from, bytes);
    });
    return fault;
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream)
{
    const std::lock_guard lock(api);
    enqueue(stream, "a memset", [=] {
        touch(to, bytes, WRITE);
        memset(to, byte, bytes);
    });
    return fault;
}

void emulator_begin_watching()
{
    watched = {used, used};
}

void emulator_end_watching()
{
    watched.end = used;
}
}
