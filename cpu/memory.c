/* On a CPU the back end's memory is the host's, and nothing is left running to wait for. */
#include "core/memory.h"
#include "core/parallel.h"

static void *allocate(mopla_context *ctx, size_t bytes)
{
    return host_allocate(ctx, (int64_t)bytes, 1);
}

static memory_place locate(mopla_context *ctx, const void *memory)
{
    (void)ctx, (void)memory;
    return ON_HOST;
}

static void *adopt(mopla_context *ctx, void *host, size_t bytes)
{
    (void)ctx, (void)bytes;
    return host;
}

typedef struct copy_job {
    const char *from; /* NULL for zeros */
    char *to;
} copy_job;

static void copy_task(const void *data, parallel_task *task)
{
    const copy_job *job = data;
    if (job->from)
        memmove(job->to + task->begin, job->from + task->begin, (size_t)(task->end - task->begin));
    else
        memset(job->to + task->begin, 0, (size_t)(task->end - task->begin));
}

/* In parallel also so that each page is first touched by the thread that will use it. */
static void copy(mopla_context *ctx, const void *from, void *to, size_t bytes)
{
    parallel_for(ctx, (int64_t)bytes, 65536, copy_task, &(copy_job){from, to});
}

static void zero(mopla_context *ctx, void *memory, size_t bytes)
{
    copy(ctx, NULL, memory, bytes);
}

static mopla_status transfer(mopla_context *ctx, const void *from, void *to, size_t bytes)
{
    copy(ctx, from, to, bytes);
    return MOPLA_OK;
}

static mopla_status wait(mopla_context *ctx)
{
    (void)ctx;
    return MOPLA_OK;
}

static int64_t free_bytes(mopla_context *ctx)
{
    (void)ctx;
    return host_capacity();
}

const memory_kernels cpu_memory = {
    .allocate = allocate,
    .release = host_release,
    .locate = locate,
    .adopt = adopt,
    .zero = zero,
    .copy = copy,
    .upload = transfer,
    .download = transfer,
    .wait = wait,
    .allocate_staging = allocate,
    .release_staging = host_release,
    .free_bytes = free_bytes,
};
