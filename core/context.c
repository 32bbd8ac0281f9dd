#include "core/context.h"

#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/memory.h"

enum { MAX_THREADS = 4096 };

void context_set_message(mopla_context *ctx, const char *format, ...)
{
    char message[MESSAGE_BYTES]; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(ctx->message, message, sizeof message);
}

static mopla_status check_size(mopla_context *ctx, const char *type, size_t theirs, size_t ours)
{
    if (theirs <= sizeof(size_t) || theirs > ours)
        return INVALID(ctx, "%s has size %zu, not %zu: it was not initialised, or needs a newer Mopla", type,
                       theirs, ours);
    return MOPLA_OK;
}

mopla_status sized_read(mopla_context *ctx, const char *type, const void *theirs, void *ours)
{
    if (!theirs)
        return MOPLA_OK;
    const size_t size = *(const size_t *)theirs;
    PASS(check_size(ctx, type, size, *(const size_t *)ours));
    memcpy((size_t *)ours + 1, (const size_t *)theirs + 1, size - sizeof size);
    return MOPLA_OK;
}

mopla_status sized_write(mopla_context *ctx, const char *type, const void *ours, void *theirs)
{
    if (!theirs)
        return MOPLA_OK;
    const size_t size = *(const size_t *)theirs;
    PASS(check_size(ctx, type, size, *(const size_t *)ours));
    memcpy((size_t *)theirs + 1, (const size_t *)ours + 1, size - sizeof size);
    return MOPLA_OK;
}

void sized_init(const void *defaults, void *theirs, size_t size)
{
    if (!theirs || size < sizeof size)
        return;
    const size_t known = *(const size_t *)defaults;
    memcpy(theirs, defaults, size < known ? size : known);
    *(size_t *)theirs = size;
}

static mopla_status check_options(mopla_context *ctx, const mopla_context_options *options)
{
    if (!options->allocate != !options->release)
        return INVALID(ctx, "an allocator needs both allocate and release");
    if (options->threads < 0 || options->threads > MAX_THREADS)
        return INVALID(ctx, "%d threads: the count must be 1 to %d, or 0", options->threads, MAX_THREADS);
    const char *device = options->device ? options->device : "cpu";
    if (strcasecmp(device, "cuda") == 0 || strncasecmp(device, "cuda:", 5) == 0)
        return FAILURE(ctx, MOPLA_DEVICE_ERROR, "device '%s': this Mopla has no CUDA module", device);
    if (strcasecmp(device, "cpu") != 0)
        return INVALID(ctx, "unknown device '%s': the choices are cpu, cuda and cuda:N", device);
    return MOPLA_OK;
}

static mopla_status start(mopla_context *ctx, const mopla_context_options *options)
{
    PASS(check_options(ctx, options));
    ctx->threads = options->threads ? options->threads : omp_get_max_threads();
    ctx->communicator = &single_process;
    const char *instruction_set = options->instruction_set ? options->instruction_set : getenv("MOPLA_ISA");
    PASS(cpu_backend_choose(ctx, instruction_set, &ctx->backend));
    const mopla_status status = DEVICE_NEW(ctx, CONTEXT_SCALARS, &ctx->scalars);
    if (status != MOPLA_OK)
        ctx->backend = NULL;
    return status;
}

void mopla_context_options_init(mopla_context_options *options, size_t size)
{
    const mopla_context_options defaults = MOPLA_CONTEXT_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

mopla_status mopla_context_create(const mopla_context_options *given, mopla_context **created)
{
    if (!created)
        return MOPLA_INVALID_INPUT;
    mopla_context draft = {.references = 1, .allocate = system_allocate, .release = system_release};
    mopla_context_options options = MOPLA_CONTEXT_OPTIONS_INIT;
    const mopla_status status = sized_read(&draft, "mopla_context_options", given, &options);
    if (options.allocate && options.release) {
        draft.allocate = options.allocate;
        draft.release = options.release;
        draft.allocator_user = options.allocator_user;
    }
    PASS(HOST_NEW(&draft, 1, created));
    **created = draft;
    return status == MOPLA_OK ? start(*created, &options) : status;
}

mopla_context *context_retain(mopla_context *ctx)
{
    ctx->references++;
    return ctx;
}

void mopla_context_destroy(mopla_context *ctx)
{
    if (!ctx || --ctx->references > 0)
        return;
    device_release(ctx, ctx->scalars);
    host_release(ctx, ctx);
}

const char *mopla_context_message(const mopla_context *ctx)
{
    return ctx ? ctx->message : "no context: it was not created, or memory ran out";
}

const char *mopla_context_device(const mopla_context *ctx)
{
    return context_is_usable(ctx) ? ctx->backend->device : "";
}

const char *mopla_context_instruction_set(const mopla_context *ctx)
{
    return context_is_usable(ctx) ? ctx->backend->instruction_set : "";
}

int mopla_context_threads(const mopla_context *ctx)
{
    return context_is_usable(ctx) ? ctx->threads : 0;
}
