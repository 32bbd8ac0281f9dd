/* Block-Jacobi's set-up: extract, invert, pack. */
#include "cpu/kernels.h"

/* Each block is the work of one thread. */
#define TEAM_INLINE MOPLA_INLINE
#define TEAM_SYNC(team) ((void)(team))
#include "solvers/precond/block_jacobi/block_inverse.h"
#include "sparse/sliced/entries.h"

typedef struct setup_job {
    const dense_blocks *dense;
    const sliced *pattern;
    const mopla_view *values;
    mopla_format storage;
    double accuracy;
    const packed_blocks *packed;
} setup_job;

/* The diagonal of eight adjacent rows is one step. False if the slice is not of that kind. */
static bool extract_diagonal(const setup_job *job, const slice *s)
{
    if (job->dense->start || s->columns != COLUMNS_STRIDED || s->group > 1)
        return false;
    const slice_row r = slice_row_at(job->pattern, s, 0, 0);
    const int64_t k = slice_row_find(&r, r.row);
    double *diagonal = job->dense->entries + r.row;
    if (k < r.length && slice_row_column(&r, k) == r.row)
        vec_store(diagonal, vec_add(vec_load(diagonal), vec_read_any(job->values, slice_row_value(&r, k))));
    return true;
}

static void extract_task(const void *data, parallel_task *task)
{
    const setup_job *job = data;
    for (const slice *s = job->pattern->slices + task->begin; s < job->pattern->slices + task->end; s++)
        for (int lane = 0, lanes = extract_diagonal(job, s) ? 0 : s->lanes; lane < lanes; lane++)
            block_extract_lane(job->dense, job->pattern, s, lane, job->values);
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
    double matrix[MOPLA_MAX_JACOBI_BLOCK * MOPLA_MAX_JACOBI_BLOCK] = {0},
                                           column[MOPLA_MAX_JACOBI_BLOCK] = {0};
    int pivot_row[MOPLA_MAX_JACOBI_BLOCK] = {0};
    const team alone = {0, 1, matrix, column, pivot_row};
    for (int64_t b = task->begin; b < task->end; b++)
        block_prepare(alone, job->dense, b, job->storage, job->accuracy);
}

void ISA_NAME(cpu_invert_blocks)(mopla_context *ctx, const dense_blocks *blocks, mopla_format storage,
                                 double accuracy)
{
    parallel_for(ctx, blocks->count, 32, invert_task,
                 &(setup_job){.dense = blocks, .storage = storage, .accuracy = accuracy});
}

MOPLA_INLINE void pack_batch(mopla_format format, int planes, const setup_job *job, const block_batch b)
{
    (void)planes;
    for (int lane = 0; lane < b.lanes; lane++)
        for (int i = 0; i < b.size; i++)
            batch_pack_row(format == FORMAT_AT_RUN_TIME ? (mopla_format)b.format : format, BY_ROWS,
                           job->dense, &b, lane, i, job->packed->data + b.offset);
}

static void pack_task(const void *data, parallel_task *task)
{
    const setup_job *job = data;
    for (const block_batch *b = job->packed->batches + task->begin; b < job->packed->batches + task->end;
         b++) {
        const mopla_view entries = view_packed((mopla_format)b->format, 0, 1);
        DISPATCH_COMMON(&entries, pack_batch, job, *b);
    }
}

void ISA_NAME(cpu_pack_blocks)(mopla_context *ctx, const dense_blocks *from, const packed_blocks *to)
{
    parallel_for(ctx, to->batch_count, 8, pack_task, &(setup_job){.dense = from, .packed = to});
}
