/* Joining a packed matrix's parts, so that one launch covers them all. */
#include "core/memory.h"
#include "sparse/matrix/off_diagonal.h"

static int64_t part_bytes(const matrix_part *part)
{
    return part->pattern.slice_count * (int64_t)sizeof(slice) + part->pattern.index_bytes +
           view_bytes(&part->values.exact) + (part->values.copied ? view_bytes(&part->values.narrow) : 0);
}

/* The pattern of as many of the first `count` parts as can be joined, without its arrays. Returns how many
 * that is. */
static int64_t plan_join(mopla_context *ctx, const matrix_part *parts, int64_t count, sliced *whole)
{
    int64_t room = ctx->backend->memory->free_bytes(ctx) / 2, taken = 0;
    *whole = (sliced){.first_row = parts->pattern.first_row};
    for (; taken < count; taken++) {
        const sliced *next = &parts[taken].pattern;
        room -= part_bytes(&parts[taken]);
        if (room < 0 || (whole->value_count + next->value_count) / LANES > UINT32_MAX ||
            (whole->index_bytes + next->index_bytes) / INDEX_UNIT > UINT32_MAX)
            break;
        whole->rows += next->rows;
        whole->slice_count += next->slice_count;
        whole->index_bytes += next->index_bytes;
        whole->value_count += next->value_count;
        whole->bandwidth = max64(whole->bandwidth, next->bandwidth);
    }
    return taken;
}

static void copy_values(mopla_context *ctx, const mopla_view *from, int64_t count, const mopla_view *to,
                        int64_t first)
{
    const int64_t bytes = mopla_codec_bytes(from->format);
    for (int plane = 0; plane < from->planes; plane++)
        ctx->backend->memory->copy(ctx, (const char *)from->data + plane * from->plane_stride * bytes,
                                   (char *)to->data + (plane * to->plane_stride + first) * bytes,
                                   (size_t)(count * bytes));
}

/* Copy a part to its place in the whole, which is after `before`. Its slices pass through the host. */
static mopla_status copy_part(mopla_context *ctx, const matrix_part *part, const sliced *before,
                              const matrix_part *whole)
{
    const memory_kernels *memory = ctx->backend->memory;
    const sliced *from = &part->pattern;
    const size_t bytes = (size_t)from->slice_count * sizeof(slice);
    mopla_status status;
    slice *slices;
    PASS(HOST_NEW(ctx, from->slice_count, &slices));
    TRY(memory->download(ctx, from->slices, slices, bytes));
    for (slice *s = slices; s < slices + from->slice_count; s++) {
        s->value_start += (uint32_t)(before->value_count / LANES);
        s->index_start += (uint32_t)(before->index_bytes / INDEX_UNIT);
    }
    TRY(memory->upload(ctx, slices, whole->pattern.slices + before->slice_count, bytes));
    memory->copy(ctx, from->indices, whole->pattern.indices + before->index_bytes, (size_t)from->index_bytes);
    copy_values(ctx, &part->values.exact, from->value_count, &whole->values.exact, before->value_count);
    if (part->values.copied)
        copy_values(ctx, &part->values.narrow, from->value_count, &whole->values.narrow, before->value_count);
done:
    host_release(ctx, slices);
    return status;
}

static mopla_status fill_whole(mopla_context *ctx, const matrix_part *parts, int64_t count,
                               matrix_part *whole)
{
    matrix_values *values = &whole->values;
    *values = values_sized_for(&parts->values, whole->pattern.value_count);
    values->exact.data = values->narrow.data = NULL;
    PASS(DEVICE_NEW(ctx, whole->pattern.slice_count, &whole->pattern.slices));
    PASS(DEVICE_NEW(ctx, whole->pattern.index_bytes, &whole->pattern.indices));
    if (!(values->exact.data = device_allocate(ctx, view_bytes(&values->exact), 1)) ||
        !(values->narrow.data =
              values->copied ? device_allocate(ctx, view_bytes(&values->narrow), 1) : values->exact.data))
        return MOPLA_OUT_OF_MEMORY;
    sliced before = {0};
    for (const matrix_part *part = parts; part < parts + count; part++) {
        PASS(copy_part(ctx, part, &before, whole));
        before.slice_count += part->pattern.slice_count;
        before.index_bytes += part->pattern.index_bytes;
        before.value_count += part->pattern.value_count;
    }
    return MOPLA_OK;
}

mopla_status matrix_join_parts(sparse_matrix *A)
{
    mopla_context *ctx = A->base.ctx;
    for (int64_t first = 0; first + 1 < A->part_count; first++) {
        matrix_part whole = {.layout = LAYOUT_SLICED}, *parts = A->parts + first;
        const int64_t count = plan_join(ctx, parts, A->part_count - first, &whole.pattern);
        if (count < 2)
            continue;
        const mopla_status status = fill_whole(ctx, parts, count, &whole);
        if (status != MOPLA_OK) {
            part_release(ctx, &whole);
            return status == MOPLA_OUT_OF_MEMORY ? MOPLA_OK : status; /* the parts serve as they are */
        }
        for (int64_t i = 0; i < count; i++)
            part_release(ctx, &parts[i]);
        *parts = whole;
        memmove(parts + 1, parts + count, (size_t)(A->all_parts - first - count) * sizeof *parts);
        A->part_count -= count - 1;
        A->all_parts -= count - 1;
        if (A->off_diagonal)
            A->off_diagonal->stored.parts = A->parts + A->part_count;
    }
    return MOPLA_OK;
}
