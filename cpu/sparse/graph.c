/* PageRank's sweep. A sweep streams 4 bytes an arc, and any weights; but its cost
 * is the scattered reads of the shares. */
#include "cpu/kernels.h"
#include "sparse/graph/layout.h"

enum {
    TASK_STEPS = 1024,
    BLOCK_STEPS = 3,      /* what finishing a block costs */
    SOURCES_AHEAD = 2048, /* bytes */
    SHARES_AHEAD = 16 * LANES
};

typedef struct pull_job {
    arc_blocks arcs;
    pull p;
    int64_t first, end; /* the blocks: the pieces, or the slices */
} pull_job;

static int64_t work_before(const pull_job *job, int64_t block)
{
    return job->arcs.first_step[block] - job->arcs.first_step[job->first] +
           BLOCK_STEPS * (block - job->first);
}

static int64_t block_at(const pull_job *job, int64_t work)
{
    int64_t low = job->first, high = job->end;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (work_before(job, middle) < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

MOPLA_INLINE vec read_weights(const mopla_view *weights, int64_t at)
{
    return weights->format == MOPLA_SEG32  ? vec_read_known(MOPLA_SEG32, weights->planes, weights, at)
           : weights->format == MOPLA_FP64 ? vec_read_known(MOPLA_FP64, 1, weights, at)
                                           : vec_read_known(MOPLA_SEG16, weights->planes, weights, at);
}

MOPLA_INLINE vec sum_block(mopla_format format, bool weighted, const pull_job *job, int64_t block)
{
    const bool once = can_spare_cache();
    const int64_t last_ahead =
        job->p.misses_cache ? job->arcs.first_step[job->end] * LANES - SHARES_AHEAD : 0;
    vec sum = vec_splat(0);
    for (int64_t at = job->arcs.first_step[block] * LANES, end = job->arcs.first_step[block + 1] * LANES;
         at < end; at += LANES) {
        prefetch_line(once, bytes_on(job->arcs.source + at, SOURCES_AHEAD));
        for (int lane = 0; at < last_ahead && lane < LANES; lane++)
            __builtin_prefetch(
                bytes_on(job->p.shares.data,
                         (int64_t)job->arcs.source[at + SHARES_AHEAD + lane] * mopla_codec_bytes(format)));
        const vec shares = vec_gather_codes(format, job->p.shares.data, job->arcs.source + at);
        sum = weighted ? vec_fma(read_weights(&job->p.weights, at), shares, sum) : vec_add(shares, sum);
    }
    return vec_mul(sum, vec_splat(job->p.shares.scale));
}

MOPLA_INLINE void pull_blocks(mopla_format format, int planes, bool weighted, const pull_job job,
                              int64_t begin, int64_t end)
{
    (void)planes;
    for (int64_t block = begin; block < end; block++) {
        const vec sum = sum_block(format, weighted, &job, block);
        if (block < job.arcs.pieces) {
            job.p.piece_sums[block] = vec_sum(sum);
            continue;
        }
        const int64_t first = job.arcs.hubs + (block - job.arcs.pieces) * LANES;
        double *r = job.p.r + first, lanes[LANES];
        if (first + LANES <= job.arcs.nodes) {
            vec_store(r, vec_fma(vec_splat(job.p.damping), sum, vec_load(r)));
            continue;
        }
        vec_store(lanes, sum);
        for (int lane = 0; lane < job.arcs.nodes - first; lane++)
            r[lane] += job.p.damping * lanes[lane];
    }
}

static void pull_task(const void *data, parallel_task *task)
{
    const pull_job *job = data;
    const int64_t begin = block_at(job, task->begin), end = block_at(job, task->end);
    if (job->p.weights.data)
        DISPATCH_SHARES(&job->p.shares, pull_blocks, true, *job, begin, end);
    else
        DISPATCH_SHARES(&job->p.shares, pull_blocks, false, *job, begin, end);
}

static void join_task(const void *data, parallel_task *task)
{
    const pull_job *job = data;
    for (int64_t hub = task->begin; hub < task->end; hub++)
        join_pieces(&job->arcs, &job->p, hub);
}

/* Pieces and slices differ in what a step costs, so the threads share each kind by itself. */
void ISA_NAME(cpu_pull)(mopla_context *ctx, const arc_blocks *arcs, const pull *p)
{
    const pull_job pieces = {*arcs, *p, 0, arcs->pieces},
                   slices = {*arcs, *p, arcs->pieces, arcs->pieces + arcs->slices};
    parallel_for(ctx, work_before(&pieces, pieces.end), TASK_STEPS, pull_task, &pieces);
    parallel_for(ctx, arcs->hubs, VECTOR_GRAIN, join_task, &pieces);
    parallel_for(ctx, work_before(&slices, slices.end), TASK_STEPS, pull_task, &slices);
}
