/* Host memory, and the back end's ("device") memory. On a CPU they are the same. */
#ifndef MOPLA_CORE_MEMORY_H
#define MOPLA_CORE_MEMORY_H

#include "core/context.h"

/* Set *pointer to `count` uninitialised items of its type, or to NULL and fail. */
#define HOST_NEW(ctx, count, pointer)                                                     \
    ((*(pointer) = (__typeof__(*(pointer)))host_allocate(ctx, count, sizeof **(pointer))) \
         ? MOPLA_OK                                                                       \
         : MOPLA_OUT_OF_MEMORY)
#define DEVICE_NEW(ctx, count, pointer)                                                     \
    ((*(pointer) = (__typeof__(*(pointer)))device_allocate(ctx, count, sizeof **(pointer))) \
         ? MOPLA_OK                                                                         \
         : MOPLA_OUT_OF_MEMORY)

/* Resize the host array *pointer to `count` items, keeping the first `kept`. On failure it is unchanged. */
#define HOST_RESIZE(ctx, kept, count, pointer) host_resize(ctx, kept, count, sizeof **(pointer), pointer)

/* Turn the host array *pointer into a device array, in place on a CPU. On failure it is freed and NULL. */
#define MOVE_TO_DEVICE(ctx, count, pointer) \
    move_to_device(ctx, (count) * (int64_t)sizeof **(pointer), pointer)

/* On failure these return NULL and leave a message. Memory is aligned to a cache line. */
void *host_allocate(mopla_context *ctx, int64_t count, size_t item_bytes);
void *device_allocate(mopla_context *ctx, int64_t count, size_t item_bytes);
void host_release(mopla_context *ctx, void *memory);
void device_release(mopla_context *ctx, void *memory);
mopla_status host_resize(mopla_context *ctx, int64_t kept, int64_t count, size_t item_bytes, void *pointer);
mopla_status move_to_device(mopla_context *ctx, int64_t bytes, void *pointer);

/* One of a structure's arrays, for code that moves, copies or frees them all alike. */
typedef struct member_array {
    void *pointer; /* to the member that holds it */
    int64_t bytes;
} member_array;

static inline void *member_data(member_array array)
{
    void *data;
    memcpy((void *)&data, array.pointer, sizeof data);
    return data;
}

/* While a pool is open, released device memory is kept for the next request of its size. That spares a loop
 * the allocations of its steps, each of which would wait for a GPU. Kernels run in order, so reuse needs no
 * wait. */
enum { POOL_BLOCKS = 32 };

typedef struct device_pool {
    struct pooled_block {
        void *memory;
        size_t bytes;
        bool is_free;
    } blocks[POOL_BLOCKS];
} device_pool;

/* Make `pool`, which may be NULL, the context's pool, and return the one before it. That one's free memory is
 * released. */
device_pool *device_pool_switch(mopla_context *ctx, device_pool *pool);

int64_t host_capacity(void); /* in bytes */

/* Refuse at once a job that needs more than the machine has: Linux would grant it, and kill us later. */
mopla_status host_check_capacity(mopla_context *ctx, const char *job, double bytes);

/* Refuse a caller's array that the back end's kernels could not reach. */
#define CHECK_ON_DEVICE(ctx, name, count, array) \
    check_on_device(ctx, name, array, (count) * (int64_t)sizeof *(array))
mopla_status check_on_device(mopla_context *ctx, const char *name, const void *memory, int64_t bytes);

bool vectors_overlap(const double *x, int64_t x_length, const double *y, int64_t y_length);

/* The allocator that a context has by default. */
void *system_allocate(void *user, size_t bytes, size_t alignment);
void system_release(void *user, void *memory);

#endif
