/* R-MAT graphs (Chakrabarti, Zhan and Faloutsos 2004) as Graph500 makes them: each arc picks a quadrant at
 * each level with chances 0.57, 0.19, 0.19 and 0.05. Loops and parallel arcs stay. */
#include "core/memory.h"
#include "core/parallel.h"
#include "core/random.h"
#include "io/problems/problems.h"

enum { ARCS_PER_NODE = 16, ARC_GRAIN = 16384 };

/* The quadrants' cumulative chances, out of 2^16. */
enum { TOP_LEFT = 37356, TOP = 49807, NOT_BOTTOM_RIGHT = 62259 };

/* A permutation of the numbers below 2^scale: both steps of a round can be undone. */
static int32_t shuffle(int scale, uint32_t node)
{
    for (int round = 0; round < 3; round++) {
        node = (node * 0x9e3779b1u + 0x7f4a7c15u) & ((1u << scale) - 1);
        node ^= node >> (scale + 1) / 2;
    }
    return (int32_t)node;
}

static void draw_arc(int scale, int64_t arc, int32_t *from, int32_t *to)
{
    uint32_t row = 0, column = 0;
    uint64_t bits = 0;
    for (int level = 0; level < scale; level++, bits >>= 16) {
        if (level % 4 == 0)
            bits = random_mix((8 * (uint64_t)arc + (uint64_t)level / 4 + 1) * 0x9e3779b97f4a7c15u);
        const uint32_t draw = bits & 0xffff;
        row = 2 * row + (draw >= TOP);
        column = 2 * column + ((draw >= TOP_LEFT) ^ (draw >= TOP) ^ (draw >= NOT_BOTTOM_RIGHT));
    }
    *from = shuffle(scale, row);
    *to = shuffle(scale, column);
}

typedef struct rmat_job {
    int scale;
    int64_t skipped;          /* arcs before the first that is drawn */
    int64_t first, rows;      /* the sources that are wanted */
    int64_t place[MAX_TASKS]; /* each task's count of arcs from those, and then its first */
    triplets *arcs;           /* NULL while they are counted */
} rmat_job;

static void draw_task(const void *data, parallel_task *task)
{
    rmat_job *job = (rmat_job *)data;
    const bool all = job->rows == (int64_t)1 << job->scale;
    int64_t at = all ? task->begin : job->arcs ? job->place[task->index] : 0;
    for (int64_t arc = task->begin; arc < task->end; arc++) {
        int32_t from, to;
        draw_arc(job->scale, job->skipped + arc, &from, &to);
        if (from < job->first || from >= job->first + job->rows)
            continue;
        if (job->arcs) {
            job->arcs->row[at] = (int32_t)(from - job->first);
            job->arcs->column[at] = to;
        }
        at++;
    }
    job->place[task->index] = at;
}

double rmat_nodes(double scale)
{
    return exp2(scale);
}

/* Those of these arcs that are from these rows, which are numbered from the first of them. */
static mopla_status draw_arcs(mopla_context *ctx, int64_t size, distribution among, int64_t first,
                              int64_t rows, triplets *arcs)
{
    rmat_job job = {(int)size, among.first, first, rows, {0}, NULL};
    const int64_t drawn = among.own;
    int64_t count = drawn;
    if (rows < (int64_t)1 << size) {
        const int tasks = parallel_for(ctx, drawn, ARC_GRAIN, draw_task, &job);
        count = 0;
        for (int t = 0; t < tasks; t++) {
            count += job.place[t];
            job.place[t] = count - job.place[t];
        }
    }
    PASS(triplets_resize(ctx, count, false, arcs));
    job.arcs = arcs;
    parallel_for(ctx, drawn, ARC_GRAIN, draw_task, &job);
    arcs->count = count;
    return MOPLA_OK;
}

mopla_status rmat_arcs(mopla_context *ctx, int64_t size, triplets *arcs)
{
    return draw_arcs(ctx, size, distribution_even(ctx, (int64_t)ARCS_PER_NODE << size, 1), 0,
                     (int64_t)1 << size, arcs);
}

mopla_status generate_rmat(mopla_context *ctx, int64_t size, int64_t first, host_csr *A)
{
    mopla_status status;
    triplets arcs = {0};
    TRY(draw_arcs(ctx, size, (distribution){.own = (int64_t)ARCS_PER_NODE << size}, first, A->rows, &arcs));
    TRY(HOST_NEW(ctx, arcs.count, &arcs.value));
    ctx->host->vector->fill(ctx, arcs.count, 1, arcs.value);
    TRY(rows_assemble(ctx, A->rows, A->cols, &arcs, 0, A));
done:
    triplets_release(ctx, &arcs);
    return status;
}
