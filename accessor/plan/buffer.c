/* The caller's arrays, in the plan's formats. */
#include <mopla/buffer.h>

#include "accessor/kernels.h"
#include "accessor/plan/plan.h"
#include "accessor/view.h"
#include "core/memory.h"
#include "core/parallel.h"

struct mopla_buffer {
    mopla_context *ctx;
    plan_row *row;
    encoding encoding;
    int64_t length, bytes_moved;
    char *sides[SIDES]; /* a CPU context has only the device's */
};

mopla_status mopla_buffer_create(mopla_context *ctx, const char *id, int64_t n, mopla_buffer **buffer)
{
    PASS(BEGIN_CREATION(ctx, "buffer", buffer));
    mopla_buffer draft = {ctx, .length = n};
    PASS(plan_find(ctx, id, &draft.row));
    if (plan_is_solvers(ctx, draft.row))
        return INVALID(ctx, "'%s' is the id of a solver's own buffer: choose another", id);
    if (n < 0 || n > PTRDIFF_MAX / 16)
        return INVALID(ctx, "buffer '%s' cannot have %.0f values", id, (double)n);
    PASS(plan_encoding_of(ctx, draft.row, &draft.encoding));
    if (ctx->plan->recording) {
        draft.encoding.lowest = INFINITY;
        draft.encoding.highest = -INFINITY;
    }
    PASS(HOST_NEW(ctx, 1, buffer));
    **buffer = draft;
    draft.row->buffers++;
    draft.row->used = true;
    context_retain(ctx);
    return MOPLA_OK;
}

void mopla_buffer_destroy(mopla_buffer *buffer)
{
    if (!buffer)
        return;
    mopla_context *ctx = buffer->ctx;
    if (buffer->sides[MOPLA_SIDE_HOST])
        ctx->backend->memory->release_staging(ctx, buffer->sides[MOPLA_SIDE_HOST]);
    device_release(ctx, buffer->sides[MOPLA_SIDE_DEVICE]);
    buffer->row->buffers--;
    host_release(ctx, buffer);
    mopla_context_destroy(ctx);
}

int64_t mopla_buffer_bytes(const mopla_buffer *buffer)
{
    return buffer ? buffer->length * mopla_codec_bytes(buffer->encoding.format) : 0;
}

int64_t mopla_buffer_bytes_moved(const mopla_buffer *buffer)
{
    return buffer ? buffer->bytes_moved : 0;
}

/* With the room after the last code that the library's own kernels need. */
static mopla_status take_side(mopla_buffer *buffer, mopla_side side, char **data)
{
    mopla_context *ctx = buffer->ctx;
    const mopla_view layout = view_packed(buffer->encoding.format, buffer->length, 1);
    const size_t bytes = (size_t)view_bytes(&layout);
    char **memory = &buffer->sides[ctx->backend->separate_memory ? side : MOPLA_SIDE_DEVICE];
    if (!*memory && memory == &buffer->sides[MOPLA_SIDE_HOST]) {
        if (!(*memory = ctx->backend->memory->allocate_staging(ctx, bytes)))
            return MOPLA_OUT_OF_MEMORY;
        ctx->host->memory->zero(ctx, *memory, bytes);
    } else if (!*memory) {
        PASS(DEVICE_NEW(ctx, (int64_t)bytes, memory));
        ctx->backend->memory->zero(ctx, *memory, bytes);
    }
    *data = *memory;
    return MOPLA_OK;
}

#define ONE_BYTE(...) "."
_Static_assert(sizeof MOPLA_FORMAT_LIST(ONE_BYTE, ) == 9 + 1,
               "older programs cannot read a new format: see docs/architecture.md");

mopla_status mopla_buffer_get_view(mopla_buffer *buffer, mopla_side side, mopla_buffer_view *theirs)
{
    if (!buffer)
        return MOPLA_INVALID_INPUT;
    if ((unsigned)side > MOPLA_SIDE_DEVICE)
        return INVALID(buffer->ctx, "%d is neither MOPLA_SIDE_HOST nor MOPLA_SIDE_DEVICE", (int)side);
    const encoding *e = &buffer->encoding;
    char *data;
    uint64_t *marks;
    PASS(take_side(buffer, side, &data));
    PASS(plan_marks_of(buffer->ctx, buffer->row, side, &marks));
    const mopla_buffer_view view = {sizeof view,  e->format, buffer->length, data, e->scale,
                                    1 / e->scale, e->lowest, e->highest,     marks};
    return sized_write(buffer->ctx, "mopla_buffer_view", &view, theirs);
}

static mopla_status transfer(mopla_buffer *buffer, mopla_side source, mopla_side destination)
{
    if (!buffer)
        return MOPLA_INVALID_INPUT;
    char *from, *to;
    PASS(take_side(buffer, source, &from));
    PASS(take_side(buffer, destination, &to));
    if (from != to) {
        buffer->ctx->backend->memory->copy(buffer->ctx, from, to, (size_t)mopla_buffer_bytes(buffer));
        buffer->bytes_moved += mopla_buffer_bytes(buffer);
    }
    return mopla_plan_check(buffer->ctx);
}

mopla_status mopla_buffer_upload(mopla_buffer *buffer)
{
    return transfer(buffer, MOPLA_SIDE_HOST, MOPLA_SIDE_DEVICE);
}

mopla_status mopla_buffer_download(mopla_buffer *buffer)
{
    return transfer(buffer, MOPLA_SIDE_DEVICE, MOPLA_SIDE_HOST);
}

static mopla_status view_beside(mopla_buffer *buffer, const double *values, mopla_buffer_view *view)
{
    if (!buffer)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = buffer->ctx;
    if (buffer->length > 0 &&
        (!values || (ctx->backend->separate_memory && ctx->backend->memory->locate(ctx, values) != ON_HOST)))
        return INVALID(ctx, "the values of buffer '%s' must be in host memory", buffer->row->id);
    return mopla_buffer_get_view(buffer, MOPLA_SIDE_HOST, view);
}

typedef struct packing {
    mopla_buffer_view view;
    const double *values;
} packing;

static void pack_task(const void *data, parallel_task *task)
{
    const packing *job = data;
    mopla_put_span(&job->view, task->begin, task->end - task->begin, job->values + task->begin);
}

mopla_status mopla_buffer_pack(mopla_buffer *buffer, const double *values)
{
    packing job = {MOPLA_BUFFER_VIEW_INIT, values};
    PASS(view_beside(buffer, values, &job.view));
    parallel_for(buffer->ctx, buffer->length, 8192, pack_task, &job);
    return mopla_plan_check(buffer->ctx);
}

mopla_status mopla_buffer_unpack(mopla_buffer *buffer, double *values)
{
    mopla_buffer_view view = MOPLA_BUFFER_VIEW_INIT;
    PASS(view_beside(buffer, values, &view));
    mopla_view packed = view_packed(view.format, view.length, view.scale);
    packed.data = view.data;
    buffer->ctx->host->arrays->unpack(buffer->ctx, view.length, &packed, values);
    return mopla_plan_check(buffer->ctx);
}
