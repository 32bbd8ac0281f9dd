/* Up to eight personalisations that share their sweeps, which read all bits. Each has a ranking of its own
 * for the jump, the leaps and the verdict, but their vectors are interleaved. */
#include "core/memory.h"
#include "core/parallel.h"
#include "solvers/pagerank/kernels.h"
#include "solvers/pagerank/ranking.h"
#include "solvers/system.h"

enum { MOST_SWEEPS = 2000 }; /* beyond which one slow column may be holding up the rest */

typedef struct group {
    ranking *columns;
    int count;
    group_pass pass;
    float *changes;
    double sums[PAIRS][LANES];
    bool is_slowed[LANES]; /* by rounding, and so better off alone */
} group;

static void run_pass(group *g, group_stage stage)
{
    mopla_context *ctx = g->columns->ctx;
    const mopla_graph *graph = g->pass.graph;
    memset(g->sums, 0, sizeof g->sums);
    g->pass.stage = stage;
    for (int k = 0; k < (stage == GROUP_SWEEP ? graph->phase_count : 1); k++) {
        g->pass.phase = graph->phases + k;
        ctx->backend->pagerank->pass_group(ctx, &g->pass, g->sums);
    }
}

static const double *sums_of(const group *g, int lane, int count, double *sums)
{
    for (int k = 0; k < count; k++)
        sums[k] = g->sums[k][lane];
    return sums;
}

static float *change_of(const group *g, int k)
{
    return g->changes + k * g->pass.graph->arcs.nodes * LANES;
}

static mopla_status import(group *g)
{
    double *factors = g->pass.factors, sums[NODE_SUMS];
    for (int k = 0; k < LANES; k++) {
        factors[k] = factors[0];
        if (k < g->count)
            PASS(check_given(&g->columns[k], "a personalization", g->columns[k].options.personalization,
                             &factors[k]));
    }
    run_pass(g, GROUP_READ);
    for (int k = 0; k < LANES; k++)
        factors[k] = k < g->count ? 1 / (g->columns[k].teleport_total = g->sums[SUM_MOVED][k]) : 0;
    run_pass(g, GROUP_IMPORT);
    for (int k = 0; k < g->count; k++) {
        ranking *c = &g->columns[k];
        c->narrow = MOPLA_FP64;
        c->sunk_share = g->sums[SUM_SUNK][k] / g->sums[SUM_MOVED][k];
        begin_sweeps(c, sums_of(g, k, NODE_SUMS, sums));
    }
    return MOPLA_OK;
}

static void sweep_all(group *g)
{
    double *swept = g->pass.next, sums[NODE_SUMS];
    for (int k = 0; k < g->count; k++)
        g->pass.factors[k] = g->columns[k].now.jump;
    g->pass.changes[0] = change_of(g, g->columns->recorded);
    run_pass(g, GROUP_SWEEP);
    g->pass.next = g->pass.shares;
    g->pass.shares = swept;
    for (int k = 0; k < g->count; k++) {
        g->columns[k].recorded++;
        end_sweep(&g->columns[k], sums_of(g, k, NODE_SUMS, sums));
    }
}

/* A column that has its verdict is swept on with the others, but does not leap. */
static void leap_all(group *g)
{
    bool leaps[LANES] = {false}, any = false;
    double mix[LANES][CHANGES], leap[LANES][CHANGES], sums[PAIRS];
    for (int k = 0; k < g->count; k++)
        any |= leaps[k] = is_leap_due(&g->columns[k]) && g->columns[k].report.stop == STILL_RUNNING;
    if (!any)
        return;
    g->pass.changes[0] = change_of(g, 0);
    run_pass(g, GROUP_DOTS);
    for (int k = 0; k < LANES; k++) {
        plan_leap(sums_of(g, k, PAIRS, sums), mix[k], leap[k]);
        for (int i = 0; i < CHANGES; i++)
            g->pass.weights[i][k] = mix[k][i];
    }
    run_pass(g, GROUP_MIX);
    for (int k = 0; k < LANES; k++) {
        leaps[k] = leaps[k] && leap_gains(&g->columns[k], g->sums[SUM_RESIDUAL][k]);
        for (int i = 0; i < CHANGES; i++)
            g->pass.weights[i][k] = leaps[k] ? leap[k][i] : 0;
    }
    run_pass(g, GROUP_LEAP);
    for (int k = 0; k < g->count; k++)
        if (leaps[k])
            end_leap(&g->columns[k], mix[k], sums_of(g, k, NODE_SUMS, sums));
}

/* True while a column needs more sweeps here. */
static bool judge_all(group *g, cancel_request *cancellation)
{
    const ranking *worst = g->columns;
    bool goes_on = false;
    for (int k = 0; k < g->count; k++) {
        ranking *c = &g->columns[k];
        g->is_slowed[k] |= judge_sweep(c);
        goes_on |= c->report.stop == STILL_RUNNING && !g->is_slowed[k];
        worst = c->report.error_bound > worst->report.error_bound ? c : worst;
    }
    const mopla_progress progress = {
        sizeof progress, worst->report.iterations, worst->report.error_bound, true, MOPLA_FP64, 0,
        worst->column};
    call_monitor(worst->ctx, cancellation, worst->options.monitor, worst->options.monitor_user, &progress);
    for (ranking *c = g->columns; c < g->columns + g->count && cancellation->acknowledged; c++)
        c->report.stop = c->report.stop == STILL_RUNNING ? MOPLA_STOP_CANCELLED : c->report.stop;
    return goes_on && !cancellation->acknowledged && worst->report.iterations < MOST_SWEEPS;
}

static mopla_status take_workspace(group *g)
{
    mopla_context *ctx = g->columns->ctx;
    const int64_t n = g->pass.graph->arcs.nodes;
    PASS(DEVICE_NEW(ctx, (n + 1) * LANES, &g->pass.shares));
    PASS(DEVICE_NEW(ctx, (n + 1) * LANES, &g->pass.next));
    PASS(DEVICE_NEW(ctx, n * LANES, &g->pass.teleport));
    PASS(DEVICE_NEW(ctx, n, &g->pass.has_jump));
    PASS(DEVICE_NEW(ctx, n * LANES * CHANGES, &g->changes));
    PASS(DEVICE_NEW(ctx, MAX_TASKS * PAIRS * LANES, &g->pass.room));
    ctx->backend->memory->zero(ctx, g->pass.shares + n * LANES, LANES * sizeof(double));
    ctx->backend->memory->zero(ctx, g->pass.next + n * LANES, LANES * sizeof(double));
    for (int k = 0; k < CHANGES; k++)
        g->pass.changes[k] = change_of(g, k);
    for (int k = 0; k < g->count; k++)
        g->columns[k].report.workspace_bytes =
            n * (1 + LANES * (int64_t)(3 * sizeof(double) + CHANGES * sizeof(float)));
    return MOPLA_OK;
}

mopla_status rank_together(ranking *columns, int count)
{
    mopla_context *ctx = columns->ctx;
    group g = {columns, count,
               .pass = {.graph = columns->graph,
                        .damping = columns->options.damping,
                        .columns = count,
                        .given = columns->options.personalization,
                        .scores = columns->r}};
    cancel_request cancellation = {0};
    mopla_status status;
    TRY(take_workspace(&g));
    TRY(import(&g));
    for (sweep_all(&g); judge_all(&g, &cancellation); sweep_all(&g))
        leap_all(&g);
    for (int k = 0; k < count; k++)
        g.pass.factors[k] = columns[k].now.total;
    run_pass(&g, GROUP_EXPORT);
    run_pass(&g, GROUP_WRITE);
done:;
    void *const arrays[] = {g.pass.shares,   g.pass.next, g.pass.teleport,
                            g.pass.has_jump, g.changes,   g.pass.room};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        device_release(ctx, arrays[k]);
    return status;
}
