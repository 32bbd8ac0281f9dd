/* The public calls of PageRank: its options, vectors and workspace. */
#include <inttypes.h>

#include "accessor/value_stats.h"
#include "core/memory.h"
#include "solvers/pagerank/ranking.h"
#include "solvers/system.h"

static mopla_status stats_of_given(const ranking *c, const char *name, const double *given, value_stats *s)
{
    const int64_t n = c->graph->arcs.nodes;
    if (!given && n > 0)
        return INVALID(c->ctx, "%s is NULL, but another rank gives one", name);
    PASS(CHECK_ON_DEVICE(c->ctx, name, n, given));
    PASS(stats_on_device(c->ctx, n, given, s));
    if (!stats_is_finite(s))
        return INVALID(c->ctx, "entry %" PRId64 " of %s is NaN or infinite",
                       c->graph->info.first_node + s->first_nonfinite + 1, name);
    return MOPLA_OK;
}

mopla_status check_given(const ranking *c, const char *name, const double *given, double *largest)
{
    value_stats s = stats_empty();
    PASS(context_agree(c->ctx, stats_of_given(c, name, given, &s)));
    stats_allreduce(c->ctx, &s);
    if (s.lowest < 0)
        return INVALID(c->ctx, "%s has the negative entry %g", name, s.lowest);
    *largest = s.highest;
    return s.highest == 0 ? INVALID(c->ctx, "%s is zero at every node", name) : MOPLA_OK;
}

static mopla_status import(const ranking *c, const char *name, bool is_given, const double *given,
                           double *vector, double sums[NODE_SUMS])
{
    double largest = 1;
    if (is_given)
        PASS(check_given(c, name, given, &largest));
    return pass_nodes(c, (node_pass){NODES_IMPORT, .given = given, .unit = largest, .p = vector}, sums);
}

static mopla_status run(ranking *c)
{
    const mopla_pagerank_options *options = &c->options;
    double sums[NODE_SUMS] = {
        [SUM_MOVED] = (double)c->graph->info.nodes, [SUM_SUNK] = (double)c->graph->info.sinks};
    if (c->teleport)
        PASS(import(c, "the personalization", true, options->personalization, c->teleport, sums));
    c->teleport_total = sums[SUM_MOVED];
    c->sunk_share = sums[SUM_SUNK] / sums[SUM_MOVED];
    PASS(import(c, "the starting vector", c->has_start || c->has_teleport,
                c->has_start ? options->start : options->personalization, c->p, sums));
    c->now.total = sums[SUM_MOVED];
    PASS(converge(c));
    return pass_nodes(c, (node_pass){NODES_EXPORT, .unit = c->now.total}, sums);
}

static mopla_status read_options(ranking *c, const mopla_pagerank_options *given)
{
    mopla_pagerank_options *options = &c->options;
    PASS(sized_read(c->ctx, "mopla_pagerank_options", given, options));
    if (!(options->damping >= 0 && options->damping < 1))
        return INVALID(c->ctx, "the damping is %g, but must be at least 0 and below 1", options->damping);
    if (!(options->tolerance >= 0))
        return INVALID(c->ctx, "the tolerance is %g, but must not be negative", options->tolerance);
    options->max_iterations = is_fixed(c) ? options->fixed_iterations
                                          : iteration_limit(options->max_iterations, c->graph->info.nodes);
    c->narrow = is_fixed(c) ? MOPLA_FP64 : c->graph->storage;
    if (!c->r && c->graph->arcs.nodes > 0)
        return INVALID(c->ctx, "the scores are NULL");
    return CHECK_ON_DEVICE(c->ctx, "the vector of scores", c->graph->arcs.nodes, c->r);
}

static mopla_status take_workspace(ranking *c)
{
    const int64_t n = c->graph->arcs.nodes, pieces = c->graph->arcs.pieces,
                  shares = n + 1 + c->graph->halo.requests.sent;
    c->report.workspace_bytes =
        context_allreduce(c->ctx, REDUCE_SUM, n + shares + pieces + (c->has_teleport ? n : 0)) *
        (int64_t)sizeof(double);
    PASS(DEVICE_NEW(c->ctx, n, &c->p));
    PASS(DEVICE_NEW(c->ctx, shares, &c->share_room));
    PASS(DEVICE_NEW(c->ctx, pieces, &c->piece_sums));
    PASS(DEVICE_NEW(c->ctx, PAIRS, &c->sums));
    return c->has_teleport ? DEVICE_NEW(c->ctx, n, &c->teleport) : MOPLA_OK;
}

mopla_status ranking_explain(const ranking *c)
{
    const mopla_pagerank_report *report = &c->report;
    if (report->stop == MOPLA_STOP_CONVERGED || (report->stop == MOPLA_STOP_LIMIT && is_fixed(c)))
        return MOPLA_OK;
    return FAILURE(c->ctx, report->stop == MOPLA_STOP_CANCELLED ? MOPLA_CANCELLED : MOPLA_NOT_CONVERGED,
                   "%s after %" PRId64 " sweep%s, at an error bound of %.2e where %.2e was asked",
                   mopla_stop_name(report->stop), report->iterations, report->iterations == 1 ? "" : "s",
                   report->error_bound, c->options.tolerance);
}

void mopla_pagerank_options_init(mopla_pagerank_options *options, size_t size)
{
    const mopla_pagerank_options defaults = MOPLA_PAGERANK_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

mopla_status ranking_begin(mopla_graph *graph, const mopla_pagerank_options *options, double *scores,
                           ranking *c)
{
    mopla_context *ctx = graph->ctx;
    *c = (ranking){.graph = graph,
                   .ctx = ctx,
                   .options = MOPLA_PAGERANK_OPTIONS_INIT,
                   .report = {.size = sizeof c->report, .error_bound = 2},
                   .r = scores,
                   .shares = view_of_doubles(NULL),
                   .residual = 2,
                   .promise = INFINITY,
                   .cycle_residual = INFINITY};
    PASS(context_agree(ctx, read_options(c, options)));
    PASS(CHECK_SAME(ctx, "options for PageRank", c->options.damping, c->options.tolerance,
                    (double)c->options.max_iterations, c->options.fixed_iterations < 0));
    c->has_teleport = context_allreduce(ctx, REDUCE_MAX, c->options.personalization != NULL);
    c->has_start = context_allreduce(ctx, REDUCE_MAX, c->options.start != NULL);
    return MOPLA_OK;
}

mopla_status ranking_run(ranking *c)
{
    mopla_context *ctx = c->ctx;
    mopla_status status;
    TRY(context_agree(ctx, take_workspace(c)));
    cancel_begin(ctx, &c->cancellation);
    status = synchronize_all(ctx, run(c));
    cancel_end(ctx, &c->cancellation);
done:
    device_release(ctx, c->p);
    device_release(ctx, c->share_room);
    device_release(ctx, c->piece_sums);
    device_release(ctx, c->sums);
    device_release(ctx, c->changes);
    device_release(ctx, c->teleport);
    return status;
}

mopla_status mopla_pagerank(mopla_graph *graph, const mopla_pagerank_options *options, double *scores,
                            mopla_pagerank_report *report)
{
    if (!graph)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = graph->ctx;
    ranking c = {.report = {.size = sizeof c.report, .error_bound = 2}};
    PASS(context_agree(ctx, sized_write(ctx, "mopla_pagerank_report", &c.report, report)));
    PASS(ranking_begin(graph, options, scores, &c));
    PASS(ranking_run(&c));
    PASS(sized_write(ctx, "mopla_pagerank_report", &c.report, report));
    return ranking_explain(&c);
}
