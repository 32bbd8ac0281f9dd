/* Block-Jacobi's set-up: extract, invert, pack. */
#include "cpu/kernels.h"
#include "sparse/block_inverse.h"
#include "sparse/sliced.h"

typedef struct setup_job {
    const dense_blocks *dense;
    const sliced *pattern;
    const mopla_view *values;
    mopla_format storage;
    double accuracy;
    const packed_blocks *packed;
} setup_job;

static void extract_task(const void *data, parallel_task *task)
{
    const setup_job *job = data;
    for (const slice *s = job->pattern->slices + task->begin; s < job->pattern->slices + task->end; s++)
        for (int lane = 0; lane < s->lanes; lane++)
            for (int member = 0; member < s->group; member++) {
                const slice_row r = slice_row_at(job->pattern, s, lane, member);
                block_extract_row(job->dense, &r, job->values);
            }
}

void ISA_NAME(cpu_extract_blocks)(mopla_context *ctx, const sliced *rows, const mopla_view *values,
                                  const dense_blocks *blocks)
{
    parallel_for(ctx, rows->slice_count, 64, extract_task,
                 &(setup_job){.dense = blocks, .pattern = rows, .values = values});
}

static void invert_task(const void *data, parallel_task *task)
{
    const setup_job *job = data;
    double work[MOPLA_MAX_BLOCK * MOPLA_MAX_BLOCK];
    for (int64_t b = task->begin; b < task->end; b++)
        block_prepare(job->dense, b, job->storage, job->accuracy, work);
}

void ISA_NAME(cpu_invert_blocks)(mopla_context *ctx, const dense_blocks *blocks, mopla_format storage,
                                 double accuracy)
{
    parallel_for(ctx, blocks->count, 32, invert_task,
                 &(setup_job){.dense = blocks, .storage = storage, .accuracy = accuracy});
}

static void pack_task(const void *data, parallel_task *task)
{
    const setup_job *job = data;
    for (const bundle *b = job->packed->bundles + task->begin; b < job->packed->bundles + task->end; b++) {
        const mopla_view entries = view_packed((mopla_format)b->format, 0, 1);
        for (int lane = 0; lane < b->lanes; lane++)
            DISPATCH_COMMON(&entries, bundle_pack_lane, job->dense, b, lane, job->packed->data + b->offset);
    }
}

void ISA_NAME(cpu_pack_blocks)(mopla_context *ctx, const dense_blocks *from, const packed_blocks *to)
{
    parallel_for(ctx, to->bundle_count, 8, pack_task, &(setup_job){.dense = from, .packed = to});
}
