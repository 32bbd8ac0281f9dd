/* The kernels on a caller's own CSR arrays. */
#include "cpu/kernels.h"
#include "sparse/csr/csr_view.h"
#include "sparse/sliced/entries.h"

enum { ROW_GRAIN = 256, SLICE_GRAIN = 64 };

/* Each kernel uses the fields that it is given in core/backend.h. */
typedef struct csr_job {
    csr_view A;
    uint8_t *traits;
    const product *p;
    const dense_blocks *blocks;
    const sliced *pattern;
    mopla_view values;
} csr_job;

static void inspect_task(const void *data, parallel_task *task)
{
    const csr_job job = *(const csr_job *)data;
    for (int64_t row = task->begin; row < task->end; row++)
        job.traits[row] = csr_row_traits(&job.A, row);
}

static void inspect(mopla_context *ctx, const csr_view *A, uint8_t *traits)
{
    parallel_for(ctx, A->rows, ROW_GRAIN, inspect_task, &(csr_job){*A, .traits = traits});
}

static mopla_status prepare(mopla_context *ctx, const csr_view *A, void **prepared)
{
    (void)ctx, (void)A;
    *prepared = NULL;
    return MOPLA_OK;
}

static void forget(mopla_context *ctx, void *prepared)
{
    (void)ctx, (void)prepared;
}

static void multiply_task(const void *data, parallel_task *task)
{
    const csr_job job = *(const csr_job *)data;
    for (int64_t row = task->begin; row < task->end; row++)
        csr_multiply_row(&job.A, row, job.p);
}

static void multiply(mopla_context *ctx, const csr_view *A, void *prepared, const product *p)
{
    (void)prepared;
    parallel_for(ctx, A->rows, ROW_GRAIN, multiply_task, &(csr_job){*A, .p = p});
}

static void extract_task(const void *data, parallel_task *task)
{
    const csr_job job = *(const csr_job *)data;
    for (int64_t row = task->begin; row < task->end; row++)
        csr_extract_row(&job.A, row, job.blocks);
}

static void extract_blocks(mopla_context *ctx, const csr_view *A, const dense_blocks *blocks)
{
    parallel_for(ctx, A->rows, ROW_GRAIN, extract_task, &(csr_job){*A, .blocks = blocks});
}

/* Each slice is zeroed just before it is filled, while it stays in the cache. */
MOPLA_INLINE void pack_slices(mopla_format format, int planes, const csr_job job, parallel_task *task)
{
    format = format_for(format, &job.values);
    const int64_t step_bytes = LANES * mopla_codec_bytes(format);
    for (int64_t i = task->begin; i < task->end; i++) {
        const slice s = job.pattern->slices[i];
        for (int plane = 0; plane < planes; plane++)
            memset((char *)job.values.data +
                       (plane * job.values.plane_stride / LANES + s.value_start) * step_bytes,
                   0, (size_t)(step_bytes * (s.width - s.mirrored) * s.group));
        for (int lane = 0; lane < s.lanes; lane++)
            for (int member = 0; member < s.group; member++) {
                const slice_row r = slice_row_at(job.pattern, &s, lane, member);
                task->sums[0] += !csr_pack_row(format, planes, &job.A, &r, &job.values);
            }
    }
}

static void pack_task(const void *data, parallel_task *task)
{
    const csr_job *job = data;
    DISPATCH_COMMON(&job->values, pack_slices, *job, task);
}

void ISA_NAME(cpu_csr_pack)(mopla_context *ctx, const csr_view *A, const sliced *pattern,
                            const mopla_view *values, double *strays)
{
    parallel_sum(ctx, pattern->slice_count, SLICE_GRAIN, pack_task,
                 &(csr_job){*A, .pattern = pattern, .values = *values}, strays, 1);
}

const csr_kernels ISA_NAME(cpu_csr) = {
    .inspect = inspect,
    .prepare = prepare,
    .forget = forget,
    .multiply = multiply,
    .extract_blocks = extract_blocks,
};
