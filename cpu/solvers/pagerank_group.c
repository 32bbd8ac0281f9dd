/* PageRank's passes for eight personalisations. A node's eight shares are one cache line, so an arc costs one
 * read for them all. A sweep writes 96 bytes a node. */
#include "cpu/kernels.h"
#include "sparse/graph/graph.h"

enum { SLICE_GRAIN = 32, SHARES_AHEAD = 32 * LANES, NODES_AHEAD = 16, RUN = 256 };

typedef double lane_sums[LANES];

MOPLA_INLINE double divisor_of(const group_pass *pass, int64_t i)
{
    return pass->graph->degree[i] + (pass->graph->degree[i] == 0);
}

MOPLA_INLINE void add_to(lane_sums sum, vec term)
{
    vec_store(sum, vec_add(vec_load(sum), term));
}

/* Store the shares of these scores, of which none stays negative. */
MOPLA_INLINE void share_scores(const group_pass *pass, int64_t i, vec scores, double *restrict shares,
                               lane_sums *restrict sums)
{
    const double per_divisor = 1 / divisor_of(pass, i), is_sink = pass->graph->degree[i] == 0;
    double lanes[LANES];
    vec_store(lanes, scores);
#pragma omp simd
    for (int k = 0; k < LANES; k++) {
        const double score = lanes[k] > 0 ? lanes[k] : 0;
        shares[i * LANES + k] = score * per_divisor;
        sums[SUM_MOVED][k] += score;
        sums[SUM_SUNK][k] += is_sink * score;
    }
}

MOPLA_INLINE void add_residual(const group_pass *pass, int64_t i, const double *restrict change,
                               lane_sums *restrict sums)
{
    const double has_arcs = pass->graph->degree[i] != 0;
#pragma omp simd
    for (int k = 0; k < LANES; k++)
        sums[SUM_RESIDUAL][k] += has_arcs * fabs(change[k]);
}

MOPLA_INLINE vec scores_of(const group_pass *pass, int64_t i)
{
    return vec_mul(vec_splat(divisor_of(pass, i)), vec_load(pass->shares + i * LANES));
}

MOPLA_INLINE void advance(const group_pass *pass, int64_t i, vec pulled, lane_sums *sums)
{
    vec scores = vec_mul(vec_splat(pass->damping), pulled);
    if (pass->has_jump[i])
        scores = vec_fma(vec_load(pass->factors), vec_load(pass->teleport + i * LANES), scores);
    double change[LANES];
    vec_store(change, vec_fma(vec_splat(-1), scores_of(pass, i), scores));
    float *recorded = pass->changes[0] + i * LANES;
#pragma omp simd
    for (int k = 0; k < LANES; k++)
        recorded[k] = (float)change[k];
    add_residual(pass, i, change, sums);
    share_scores(pass, i, scores, pass->next, sums);
}

/* Slices are swept in order, then hubs. So the nodes that have moved are a range, or all outside one. */
typedef struct share_reader {
    const int32_t *source;
    mopla_view weights;
    uint32_t first, length;
    const double *inside, *outside;
    int64_t last_ahead;
} share_reader;

static share_reader reader_of(const group_pass *pass)
{
    const mopla_graph *graph = pass->graph;
    const int64_t hubs = graph->arcs.hubs, first = pass->phase->first_node;
    const bool misses_cache = graph->arcs.nodes > 1 << 12;
    return (share_reader){graph->arcs.source,
                          graph->weights,
                          (uint32_t)min64(first, hubs),
                          (uint32_t)max64(first - hubs, hubs - first),
                          first < hubs ? pass->shares : pass->next,
                          first < hubs ? pass->next : pass->shares,
                          misses_cache ? graph->steps * LANES - SHARES_AHEAD : 0};
}

MOPLA_INLINE const double *shares_at(const share_reader *r, int64_t arc)
{
    const uint32_t node = (uint32_t)r->source[arc];
    return (node - r->first < r->length ? r->inside : r->outside) + (int64_t)node * LANES;
}

/* Sum each of four adjacent arcs over every `stride`-th place. Four sums fit the registers of any instruction
 * set. */
MOPLA_INLINE void pull_half(bool weighted, const share_reader *r, int64_t begin, int64_t end, int64_t stride,
                            vec sums[4])
{
    for (int k = 0; k < 4; k++)
        sums[k] = vec_splat(0);
    for (int64_t at = begin; at < end; at += stride) {
        __builtin_prefetch(bytes_on(r->source + at, VECTOR_AHEAD * 2));
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++) {
            if (at < r->last_ahead)
                __builtin_prefetch(shares_at(r, at + k + SHARES_AHEAD));
            const vec shares = vec_load(shares_at(r, at + k));
            sums[k] = weighted ? vec_fma(vec_splat(mopla_load(r->weights.format, r->weights.planes,
                                                              &r->weights, at + k)),
                                         shares, sums[k])
                               : vec_add(shares, sums[k]);
        }
    }
}

MOPLA_INLINE void sweep_blocks(bool weighted, const group_pass *pass, const parallel_task *task,
                               lane_sums *sums)
{
    const arc_blocks arcs = pass->graph->arcs;
    const graph_phase phase = *pass->phase;
    const share_reader r = reader_of(pass);
    vec pulled[4];
    for (int64_t item = task->begin; item < task->end && phase.first_node < arcs.hubs; item++) {
        const int64_t hub = phase.first_node + item;
        vec sum = vec_splat(0);
        for (int64_t piece = arcs.first_piece[hub]; piece < arcs.first_piece[hub + 1]; piece++) {
            pull_half(weighted, &r, arcs.first_step[piece] * LANES, arcs.first_step[piece + 1] * LANES, 4,
                      pulled);
            sum = vec_add(sum, vec_add(vec_add(pulled[0], pulled[1]), vec_add(pulled[2], pulled[3])));
        }
        advance(pass, hub, sum, sums);
    }
    for (int64_t item = task->begin; item < task->end && phase.first_node >= arcs.hubs; item++) {
        const int64_t *steps = arcs.first_step + phase.first_block + item;
        for (int lane = 0; lane < LANES; lane += 4) {
            const int64_t first = phase.first_node + item * LANES + lane;
            pull_half(weighted, &r, steps[0] * LANES + lane, steps[1] * LANES, LANES, pulled);
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++)
                if (first + k < arcs.nodes)
                    advance(pass, first + k, pulled[k], sums);
        }
    }
}

MOPLA_INLINE vec change_of(const group_pass *pass, int k, int64_t i)
{
    return vec_widen(MOPLA_FP32, pass->changes[k] + i * LANES);
}

MOPLA_INLINE vec mix_changes(const group_pass *pass, int64_t i)
{
    vec sum = vec_splat(0);
#pragma GCC unroll 6
    for (int k = 0; k < CHANGES; k++)
        sum = vec_fma(vec_load(pass->weights[k]), change_of(pass, k, i), sum);
    return sum;
}

/* A row of the Gram matrix at a time, over a run of nodes that stays in the cache. */
MOPLA_INLINE void add_dots(const group_pass *pass, int64_t begin, int64_t end, lane_sums *sums)
{
#pragma GCC unroll 6
    for (int row = 0; row < CHANGES; row++) {
        vec dots[CHANGES];
        for (int k = 0; k <= row; k++)
            dots[k] = vec_splat(0);
        for (int64_t i = begin; i < end; i++)
#pragma GCC unroll 6
            for (int k = 0; k <= row; k++)
                dots[k] = vec_fma(change_of(pass, row, i), change_of(pass, k, i), dots[k]);
        for (int k = 0; k <= row; k++)
            add_to(sums[row * (row + 1) / 2 + k], dots[k]);
    }
}

MOPLA_INLINE void import_node(const group_pass *pass, int64_t i, lane_sums *sums)
{
    const double *row = pass->next + (int64_t)pass->graph->number[i] * LANES;
    const vec teleport = vec_load(row);
    if ((pass->has_jump[i] = vec_sum(teleport) > 0))
        vec_store(pass->teleport + i * LANES, teleport);
    share_scores(pass, i, vec_mul(vec_load(pass->factors), teleport), pass->shares, sums);
}

MOPLA_INLINE void step_node(group_stage stage, const group_pass *pass, int64_t i, lane_sums *sums)
{
    const int64_t n = pass->graph->arcs.nodes;
    double *row = pass->next + i * LANES, mixed[LANES];
    if ((stage == GROUP_IMPORT || stage == GROUP_EXPORT) && i + NODES_AHEAD < n)
        __builtin_prefetch(pass->next + (int64_t)pass->graph->number[i + NODES_AHEAD] * LANES);
    if (stage == GROUP_READ) {
        for (int k = 0; k < LANES; k++)
            sums[SUM_MOVED][k] += row[k] =
                pass->given[(k < pass->columns ? k : 0) * n + i] / pass->factors[k];
    } else if (stage == GROUP_IMPORT) {
        import_node(pass, i, sums);
    } else if (stage == GROUP_MIX) {
        vec_store(mixed, mix_changes(pass, i));
        add_residual(pass, i, mixed, sums);
    } else if (stage == GROUP_LEAP) {
        share_scores(pass, i, vec_add(scores_of(pass, i), mix_changes(pass, i)), pass->shares, sums);
    } else if (stage == GROUP_EXPORT) {
        vec_store(pass->next + (int64_t)pass->graph->number[i] * LANES, scores_of(pass, i));
    } else {
        for (int k = 0; k < pass->columns; k++)
            pass->scores[k * n + i] = row[k] / pass->factors[k];
    }
}

MOPLA_INLINE void step_nodes(group_stage stage, const group_pass *pass, const parallel_task *run,
                             lane_sums *sums)
{
    for (int64_t i = run->begin; i < run->end; i++)
        step_node(stage, pass, i, sums);
}

/* The sums are short, since the scores of many nodes are equal, so that their rounding errors do not cancel.
 */
static void group_task(const void *data, parallel_task *task)
{
    const group_pass pass = *(const group_pass *)data;
    const int count = pass.stage == GROUP_DOTS ? PAIRS : NODE_SUMS;
    const int64_t length = pass.stage == GROUP_SWEEP ? RUN / LANES : RUN;
    lane_sums totals[PAIRS] = {{0}};
    for (parallel_task run = {.begin = task->begin}; run.begin < task->end; run.begin = run.end) {
        lane_sums sums[NODE_SUMS] = {{0}};
        run.end = min64(run.begin + length, task->end);
        if (pass.stage == GROUP_SWEEP && pass.graph->weights.data)
            sweep_blocks(true, &pass, &run, sums);
        else if (pass.stage == GROUP_SWEEP)
            sweep_blocks(false, &pass, &run, sums);
        else if (pass.stage == GROUP_DOTS)
            add_dots(&pass, run.begin, run.end, totals);
        else if (pass.stage == GROUP_MIX)
            step_nodes(GROUP_MIX, &pass, &run, sums);
        else if (pass.stage == GROUP_LEAP)
            step_nodes(GROUP_LEAP, &pass, &run, sums);
        else
            step_nodes(pass.stage, &pass, &run, sums);
        for (int k = 0; k < NODE_SUMS; k++)
            add_to(totals[k], vec_load(sums[k]));
    }
    memcpy(pass.room + (int64_t)task->index * count * LANES, totals, (size_t)count * sizeof *totals);
}

void ISA_NAME(cpu_pass_group)(mopla_context *ctx, const group_pass *pass, double sums[][LANES])
{
    const arc_blocks *arcs = &pass->graph->arcs;
    const int count = pass->stage == GROUP_DOTS ? PAIRS : NODE_SUMS;
    const int tasks = pass->stage != GROUP_SWEEP ? parallel_for(ctx, arcs->nodes, 2 * RUN, group_task, pass)
                      : pass->phase->first_node < arcs->hubs
                          ? parallel_for(ctx, pass->phase->nodes, LANES, group_task, pass)
                          : parallel_for(ctx, pass->phase->blocks, SLICE_GRAIN, group_task, pass);
    for (int64_t k = 0; k < (int64_t)tasks * count; k++)
        add_to(sums[k % count], vec_load(pass->room + k * LANES));
}
