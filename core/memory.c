#include "core/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

void *system_allocate(void *user, size_t bytes, size_t alignment)
{
    (void)user;
    /* Huge pages are often granted only on request. They save most page faults and TLB misses. */
    const bool huge = bytes >= HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : alignment, bytes) != 0)
        return NULL;
    if (huge)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void system_release(void *user, void *memory)
{
    (void)user;
    free(memory);
}

/* 0 if the size cannot be represented. */
static size_t size_of(int64_t count, size_t item_bytes)
{
    if (count < 0 || (uint64_t)count > (uint64_t)PTRDIFF_MAX / item_bytes)
        return 0;
    return (size_t)max64(count, 1) * item_bytes;
}

static void *explained(mopla_context *ctx, void *memory, int64_t count, size_t item_bytes)
{
    if (!memory)
        context_set_message(ctx, "out of memory: cannot allocate %.0f bytes",
                            (double)count * (double)item_bytes);
    return memory;
}

void *host_allocate(mopla_context *ctx, int64_t count, size_t item_bytes)
{
    const size_t bytes = size_of(count, item_bytes);
    return explained(ctx, bytes ? ctx->allocate(ctx->allocator_user, bytes, CACHE_LINE) : NULL, count,
                     item_bytes);
}

static void *take_from_pool(mopla_context *ctx, size_t bytes)
{
    struct pooled_block *vacant = NULL;
    for (struct pooled_block *b = ctx->pool->blocks; b < ctx->pool->blocks + POOL_BLOCKS; b++) {
        if (b->is_free && b->bytes == bytes) {
            b->is_free = false;
            return b->memory;
        }
        vacant = b->memory ? vacant : b;
    }
    void *memory = ctx->backend->memory->allocate(ctx, bytes);
    if (vacant)
        *vacant = (struct pooled_block){memory, bytes, false};
    return memory;
}

void *device_allocate(mopla_context *ctx, int64_t count, size_t item_bytes)
{
    const size_t bytes = size_of(count, item_bytes);
    return !bytes      ? explained(ctx, NULL, count, item_bytes)
           : ctx->pool ? take_from_pool(ctx, bytes)
                       : ctx->backend->memory->allocate(ctx, bytes);
}

void host_release(mopla_context *ctx, void *memory)
{
    if (memory)
        ctx->release(ctx->allocator_user, memory);
}

void device_release(mopla_context *ctx, void *memory)
{
    if (!memory)
        return;
    for (int k = 0; ctx->pool && k < POOL_BLOCKS; k++)
        if (ctx->pool->blocks[k].memory == memory) {
            ctx->pool->blocks[k].is_free = true;
            return;
        }
    ctx->backend->memory->release(ctx, memory);
}

device_pool *device_pool_switch(mopla_context *ctx, device_pool *pool)
{
    device_pool *before = ctx->pool;
    for (int k = 0; before && k < POOL_BLOCKS; k++)
        if (before->blocks[k].is_free)
            ctx->backend->memory->release(ctx, before->blocks[k].memory);
    if (pool)
        *pool = (device_pool){0};
    ctx->pool = pool;
    return before;
}

mopla_status host_resize(mopla_context *ctx, int64_t kept, int64_t count, size_t item_bytes, void *pointer)
{
    void *old, *resized = host_allocate(ctx, count, item_bytes);
    if (!resized)
        return MOPLA_OUT_OF_MEMORY;
    memcpy(&old, pointer, sizeof old);
    if (kept > 0)
        memcpy(resized, old, (size_t)kept * item_bytes);
    host_release(ctx, old);
    memcpy(pointer, &resized, sizeof resized);
    return MOPLA_OK;
}

mopla_status move_to_device(mopla_context *ctx, int64_t bytes, void *pointer)
{
    void *host;
    memcpy(&host, pointer, sizeof host);
    void *device = ctx->backend->memory->adopt(ctx, host, (size_t)bytes);
    memcpy(pointer, &device, sizeof device);
    return device ? MOPLA_OK : MOPLA_OUT_OF_MEMORY;
}

int64_t host_capacity(void)
{
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

mopla_status host_check_capacity(mopla_context *ctx, const char *job, double bytes)
{
    const double installed = (double)host_capacity();
    if (bytes > installed)
        return FAILURE(ctx, MOPLA_OUT_OF_MEMORY,
                       "%s needs about %.0f GB of memory, and this machine has %.0f", job, bytes / 1e9,
                       installed / 1e9);
    return MOPLA_OK;
}

mopla_status check_on_device(mopla_context *ctx, const char *name, const void *memory, int64_t bytes)
{
    if (!ctx->backend->separate_memory || bytes == 0)
        return MOPLA_OK;
    const memory_place place = ctx->backend->memory->locate(ctx, memory);
    if (place != ON_THIS_GPU)
        return INVALID(ctx, "%s is in %s memory, but this context needs it on GPU %d", name,
                       place == ON_HOST ? "host" : "another GPU's", ctx->gpu_index);
    if (ctx->backend->memory->locate(ctx, (const char *)memory + bytes - 1) != ON_THIS_GPU)
        return INVALID(ctx, "%s should have %.0f bytes, but its GPU memory ends sooner", name, (double)bytes);
    return MOPLA_OK;
}

bool vectors_overlap(const double *x, int64_t x_length, const double *y, int64_t y_length)
{
    return x_length > 0 && y_length > 0 && (uintptr_t)x < (uintptr_t)(y + y_length) &&
           (uintptr_t)y < (uintptr_t)(x + x_length);
}
