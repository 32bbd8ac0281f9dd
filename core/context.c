#include "core/context.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/module.h"
#include "core/words.h"

enum { MAX_THREADS = 4096 };

static mopla_status check_options(mopla_context *ctx, const mopla_context_options *options)
{
    if (!options->allocate != !options->release)
        return INVALID(ctx, "an allocator needs both allocate and release");
    if (options->threads < 0 || options->threads > MAX_THREADS)
        return INVALID(ctx, "%d threads: the count must be 1 to %d, or 0", options->threads, MAX_THREADS);
    return MOPLA_OK;
}

/* The N of "cuda:N", or CURRENT_GPU for "cuda". False for any other name. */
static bool parse_gpu(const char *device, int *index)
{
    *index = CURRENT_GPU;
    if (!starts_with_word(device, "cuda:"))
        return same_word(device, "cuda");
    const size_t digits = strspn(device + 5, "0123456789");
    *index = (int)strtol(device + 5, NULL, 10);
    return digits >= 1 && digits <= 9 && !device[5 + digits];
}

static mopla_status choose_backend(mopla_context *ctx, const mopla_context_options *options)
{
    const char *instruction_set = options->instruction_set ? options->instruction_set : getenv("MOPLA_ISA");
    PASS(cpu_backend_choose(ctx, instruction_set, &ctx->host));
    if (!options->device || same_word(options->device, "cpu")) {
        if (options->stream)
            return INVALID(ctx, "a stream is for the device cuda, but the device is cpu");
        ctx->backend = ctx->host;
        return MOPLA_OK;
    }
    int index;
    if (!parse_gpu(options->device, &index))
        return INVALID(ctx, "unknown device '%s': the choices are cpu, cuda and cuda:N", options->device);
    PASS(module_load(ctx, &ctx->module));
    PASS(ctx->module->start(ctx, index, options->stream));
    ctx->backend = ctx->module->kernels;
    return MOPLA_OK;
}

static mopla_status start(mopla_context *ctx, const mopla_context_options *options)
{
    PASS(check_options(ctx, options));
    ctx->threads = options->threads ? options->threads : omp_get_max_threads();
    ctx->communicator = &single_process;
    PASS(choose_backend(ctx, options));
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
    mopla_context draft = {
        .references = 1, .gpu_index = -1, .allocate = system_allocate, .release = system_release};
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
    if (ctx->communicator)
        ctx->communicator->leave(ctx);
    device_release(ctx, ctx->scalars);
    device_release(ctx, ctx->plan_marks);
    host_release(ctx, ctx->plan);
    host_release(ctx, ctx->panels);
    if (ctx->module)
        ctx->module->stop(ctx);
    host_release(ctx, ctx);
}

const char *mopla_context_message(const mopla_context *ctx)
{
    return ctx ? ctx->message : "no context: it was not created, or memory ran out";
}

mopla_status mopla_context_agree(mopla_context *ctx, mopla_status status)
{
    return agree_if_usable(ctx, status);
}

const char *mopla_context_device(const mopla_context *ctx)
{
    return context_is_usable(ctx) ? ctx->backend->device : "";
}

int mopla_context_gpu(const mopla_context *ctx)
{
    return context_is_usable(ctx) ? ctx->gpu_index : -1;
}

const char *mopla_context_instruction_set(const mopla_context *ctx)
{
    return context_is_usable(ctx) ? ctx->host->instruction_set : "";
}

int mopla_context_threads(const mopla_context *ctx)
{
    return context_is_usable(ctx) ? ctx->threads : 0;
}
