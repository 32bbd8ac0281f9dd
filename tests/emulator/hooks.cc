/* Kernels are compiled with -fsanitize=thread, and these take the place of its run-time library. */
#include <cstring>

#include <link.h>

#include "tests/emulator/emulator.h"

namespace emulator
{

/* The thread-local storage that kernels on this host thread last used as shared memory. */
struct storage {
    uintptr_t begin;
    size_t bytes;
};
static thread_local storage shared __attribute__((tls_model("initial-exec")));

/* The part of the running kernel's dynamic shared array that its launch did not ask for. */
static storage unrequested;

static int find_storage(dl_phdr_info *object, size_t, void *address)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_TLS && uintptr_t(address) - uintptr_t(object->dlpi_tls_data) < part->p_memsz) {
            shared = {uintptr_t(object->dlpi_tls_data), part->p_memsz};
            return part->p_memsz <= SHARED_BYTES;
        }
    return 0;
}

void touch(const void *address, size_t bytes, access kind)
{
    if (in_arena(address))
        check(static_cast<const char *>(address) - arena, bytes, kind);
    else if (uintptr_t(address) - unrequested.begin < unrequested.bytes)
        fail("an access to dynamic shared memory is out of bounds");
    else if (uintptr_t(address) - shared.begin < shared.bytes ||
             dl_iterate_phdr(find_storage, const_cast<void *>(address)))
        check(uintptr_t(address) - shared.begin, bytes, kind);
    else
        fail("the GPU %s host memory", kind == READ ? "reads" : "writes");
}

/* Launchers are instrumented too, but only kernels run on the threads' stacks. */
__attribute__((flatten, always_inline)) static inline void hook(const void *address, size_t bytes,
                                                                size_t alignment, access kind)
{
    if (on_stacks(address) || !on_stacks(__builtin_frame_address(0)))
        return;
    if (uintptr_t(address) % alignment != 0 && in_arena(address))
        fail("a misaligned access of %zu bytes", bytes);
    const size_t offset = uintptr_t(address) - uintptr_t(arena);
    if (kind == READ && offset >= watched.begin && offset < watched.end)
        count_load(__builtin_return_address(0), offset, bytes);
    touch(address, bytes, kind);
}

} // namespace emulator

using namespace emulator;

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the toolchain's */
extern "C" {

/* gcc uses the 16-byte hooks for any struct of that size which is aligned to 8. */
#define HOOKS(bytes, alignment)                   \
    void __tsan_read##bytes(const void *address)  \
    {                                             \
        hook(address, bytes, alignment, READ);    \
    }                                             \
    void __tsan_write##bytes(const void *address) \
    {                                             \
        hook(address, bytes, alignment, WRITE);   \
    }

HOOKS(1, 1)
HOOKS(2, 2)
HOOKS(4, 4)
HOOKS(8, 8)
HOOKS(16, 8)

void emulator_atomic_add(double *address, double value)
{
    hook(address, sizeof *address, sizeof *address, ATOMIC);
    if (in_arena(address))
        count_atomic(address);
    *address += value;
}

unsigned emulator_atomic_increment(unsigned *address, unsigned last)
{
    hook(address, sizeof *address, sizeof *address, ATOMIC);
    check_ticket();
    const unsigned old = *address;
    *address = old >= last ? 0 : old + 1;
    return old;
}

void emulator_fence()
{
    check_fence();
}

/* One load instruction of up to 16 bytes, which the compiler cannot split. */
void emulator_load(const void *address, size_t bytes, void *value)
{
    if (!in_arena(address))
        fail("a load for device memory is given another address");
    hook(address, bytes, bytes, READ);
    memcpy(value, address, bytes);
}

void emulator_bound_shared(const void *unused, size_t bytes)
{
    unrequested = {uintptr_t(unused), bytes};
}

/* For the marks of mopla_put, whose device code is atomicMax. */
uint64_t __tsan_atomic64_load(const uint64_t *address, int)
{
    hook(address, sizeof *address, sizeof *address, ATOMIC);
    return __atomic_load_n(address, __ATOMIC_RELAXED);
}

int __tsan_atomic64_compare_exchange_weak(uint64_t *address, uint64_t *expected, uint64_t value, int, int)
{
    hook(address, sizeof *address, sizeof *address, ATOMIC);
    return __atomic_compare_exchange_n(address, expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void __tsan_init()
{
}

void __tsan_read_range(const void *address, size_t bytes)
{
    hook(address, bytes, 1, READ);
}

void __tsan_write_range(const void *address, size_t bytes)
{
    hook(address, bytes, 1, WRITE);
}
}
/* NOLINTEND(bugprone-reserved-identifier) */
