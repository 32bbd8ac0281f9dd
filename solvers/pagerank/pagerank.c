/* PageRank by the power method, p += r with r = G p - p, where
 *
 *     G p = d P p + (d (the sinks' score) + (1 - d) (the whole score)) v.
 *
 * G keeps any vector's sum, so rounding cannot excite the slow mode that a wrong sum would be. A sweep
 * gathers a narrow "share" of each node, in one of two schemes:
 *
 * - Segments (Gruetzmacher et al. 2020): the share is of p, and widens when r nears its resolution.
 * - Corrections: the share is of r, whose relative resolution never runs out. What rounding leaves stays in
 * r.
 *
 * Only a sweep that reads all bits ends the run. */
#include <float.h>
#include <inttypes.h>

#include "accessor/value_stats.h"
#include "core/memory.h"
#include "solvers/cancel.h"
#include "solvers/pagerank/kernels.h"
#include "solvers/pagerank/nodes.h"
#include "solvers/system.h"
#include "sparse/graph/graph.h"
#include "sparse/graph/kernels.h"

/* What a sweep's own rounding may hide of the residual. */
static const double sweep_roundoff = 4 * DBL_EPSILON;

typedef struct ranking {
    const mopla_graph *graph;
    mopla_context *ctx;
    mopla_pagerank_options options;
    mopla_pagerank_report report;
    double *p, *r, *teleport, *share_room, *piece_sums;
    double teleport_total, total; /* the sums of the teleport vector, and of p */
    mopla_format narrow;          /* which the scheme has reached */
    mopla_view shares;            /* as the next sweep will read them */
    node_stage shared_by;
    double jump;
    double residual, rate;        /* of the last sweep, and its ratio to the one before */
    double promise;               /* the residual should be below this by now */
    double drift;                 /* of r, from reading the weights narrow */
    bool has_teleport, has_start; /* a process with no nodes need not give the vectors */
    bool has_corrected;
    cancel_request cancellation;
} ranking;

static mopla_status pass_nodes(const ranking *c, node_pass pass, double sums[NODE_SUMS])
{
    mopla_context *ctx = c->ctx;
    pass.number = c->graph->number;
    pass.degree = c->graph->degree;
    pass.teleport = c->teleport;
    pass.shares = c->shares;
    ctx->backend->pagerank->pass_nodes(ctx, c->graph->arcs.nodes, &pass, ctx->scalars);
    ctx->communicator->sum(ctx, ctx->scalars, NODE_SUMS);
    return context_fetch(ctx, ctx->scalars, sums, NODE_SUMS * sizeof *sums);
}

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

static mopla_status import(const ranking *c, const char *name, bool is_given, const double *given,
                           double *vector, double *total)
{
    value_stats s = stats_empty();
    double sums[NODE_SUMS];
    if (is_given) {
        PASS(context_agree(c->ctx, stats_of_given(c, name, given, &s)));
        stats_allreduce(c->ctx, &s);
        if (s.lowest < 0)
            return INVALID(c->ctx, "%s has the negative entry %g", name, s.lowest);
        if (s.highest == 0)
            return INVALID(c->ctx, "%s is zero at every node", name);
    }
    PASS(pass_nodes(c, (node_pass){NODES_IMPORT, .given = given, .unit = s.highest, .p = vector}, sums));
    *total = sums[SUM_MOVED];
    return MOPLA_OK;
}

/* Write the shares for the next sweep, and return the norm of r as it was. `keep` is whether r is a residual:
 * after a renewal, and until the next sweep, it is only -p. */
static mopla_status share(ranking *c, node_stage stage, mopla_format format, bool keep, double *residual)
{
    const int64_t n = c->graph->arcs.nodes, bytes = mopla_codec_bytes(format);
    const double d = c->options.damping,
                 largest = stage == NODES_CORRECT ? fmax(c->residual + c->drift, 0x1p-44) : 1;
    double sums[NODE_SUMS];
    /* For fp16: no residual is more than eight times the last one. */
    c->shares = view_packed(format, n, format == MOPLA_FP16 ? unit_near(largest) * 0x1p-12 : 1);
    c->shares.data = c->share_room;
    c->ctx->backend->memory->zero(c->ctx, (char *)c->share_room + n * bytes, (size_t)bytes);
    PASS(pass_nodes(
        c, (node_pass){stage, .jump = c->jump, .keep = keep, .unit = c->total, .p = c->p, .r = c->r}, sums));
    *residual = sums[SUM_RESIDUAL] / c->total;
    c->total = sums[SUM_MOVED] + (stage == NODES_CORRECT ? c->total : 0);
    c->jump = (d * sums[SUM_SUNK] + (1 - d) * sums[SUM_MOVED]) / c->teleport_total;
    c->shared_by = stage;
    return MOPLA_OK;
}

/* Share out all of the newest scores, in place of what the next sweep was to read. */
static mopla_status renew(ranking *c, mopla_format format)
{
    double unused;
    c->jump = 0;
    return share(c, NODES_RENEW, format, c->shared_by == NODES_CORRECT, &unused);
}

static bool takes_corrections(const ranking *c)
{
    return mopla_codec_is_scaled(c->narrow);
}

static double error_bound(const ranking *c, double residual)
{
    return fmin(2, (c->options.damping * residual + sweep_roundoff) / (1 - c->options.damping));
}

/* The nodes that need no other process's shares are pulled while those travel. */
static void pull_arcs(const ranking *c, const pull *step)
{
    mopla_context *ctx = c->ctx;
    const mopla_graph *graph = c->graph;
    arc_blocks waiting = graph->arcs;
    if (graph->halo.places) {
        halo_start(ctx, &graph->halo, step->shares.format, c->share_room,
                   (char *)c->share_room + (waiting.nodes + 1) * mopla_codec_bytes(step->shares.format));
        waiting.slices = divide_up(graph->waiting - waiting.hubs, LANES);
        waiting.nodes = min64(waiting.nodes, waiting.hubs + waiting.slices * LANES);
        const arc_blocks ready = {.nodes = graph->arcs.nodes - waiting.nodes,
                                  .slices = graph->arcs.slices - waiting.slices,
                                  .first_step = waiting.first_step + waiting.pieces + waiting.slices,
                                  .source = waiting.source};
        pull rest = *step;
        rest.r += waiting.nodes;
        if (ready.nodes > 0)
            ctx->backend->graph->pull(ctx, &ready, &rest);
        halo_finish(ctx, &graph->halo);
    }
    if (waiting.nodes > 0)
        ctx->backend->graph->pull(ctx, &waiting, step);
}

static mopla_status sweep_once(ranking *c)
{
    const mopla_format format = c->shares.format;
    pull step = {c->shares, c->graph->weights, c->options.damping, c->r, c->piece_sums};
    view_narrow_to(&step.weights, mopla_codec_is_scaled(format) ? MOPLA_SEG32 : format);
    pull_arcs(c, &step);
    const double previous = c->residual,
                 roundoff = step.weights.data ? mopla_format_roundoff(view_reading(&step.weights)) : 0;
    const bool renewed = c->shared_by == NODES_RENEW;
    c->drift += roundoff * (renewed ? 1 : previous);
    if (takes_corrections(c))
        PASS(share(c, NODES_CORRECT, c->narrow, true, &c->residual));
    else /* never narrower than the sweep, whose result may be the answer */
        PASS(share(c, NODES_RENEW, format, true, &c->residual));
    c->drift = renewed ? roundoff : c->drift;
    c->rate = fmin(c->options.damping, c->residual / previous);
    c->report.iterations++;
    c->report.checks += format == MOPLA_FP64;
    c->report.formats |= format_set_of(format);
    const mopla_progress progress = {sizeof progress,
                                     c->report.iterations,
                                     error_bound(c, c->residual),
                                     format == MOPLA_FP64,
                                     format,
                                     0,
                                     0};
    call_monitor(c->ctx, &c->cancellation, c->options.monitor, c->options.monitor_user, &progress);
    return MOPLA_OK;
}

/* Exact sweeps shrink the residual by the damping or better. These are allowed half that rate. */
static bool is_lagging(ranking *c)
{
    const bool lagging = !(c->residual < c->promise);
    c->promise = lagging ? INFINITY : fmin(c->promise, 4 * c->residual) * sqrt(c->options.damping);
    return lagging;
}

static mopla_format next_segment(const ranking *c)
{
    return c->narrow == MOPLA_SEG16                                       ? MOPLA_SEG32
           : c->narrow == MOPLA_SEG32 && c->graph->storage == MOPLA_SEG16 ? MOPLA_SEG48
                                                                          : MOPLA_FP64;
}

/* After a sweep that did not end the run, choose what the next one reads. */
static mopla_status iterate_and_check(ranking *c, bool lagging)
{
    const double expected = c->rate * c->residual;
    c->has_corrected |= takes_corrections(c);
    if (lagging && c->narrow == MOPLA_FP64) {
        /* Each sweep rounds all of p anew, and a damping near 1 piles that up. Corrections round only
         * themselves. */
        c->narrow = c->options.fixed_iterations < 0 ? MOPLA_FP32 : MOPLA_FP64;
        return MOPLA_OK;
    }
    if (lagging)
        c->narrow = takes_corrections(c) ? MOPLA_FP64 : next_segment(c);
    while (!takes_corrections(c) && c->narrow != MOPLA_FP64 &&
           expected < 2 * mopla_format_roundoff(c->narrow))
        c->narrow = next_segment(c);
    const bool may_be_last = error_bound(c, expected) <= c->options.tolerance ||
                             c->cancellation.acknowledged ||
                             c->report.iterations + 1 >= c->options.max_iterations;
    const mopla_format format =
        may_be_last || (takes_corrections(c) && expected < fmax(c->drift, sweep_roundoff)) ? MOPLA_FP64
                                                                                           : c->narrow;
    return format == c->shares.format ? MOPLA_OK : renew(c, format);
}

static mopla_status iterate(ranking *c)
{
    const bool fixed = c->options.fixed_iterations >= 0;
    mopla_pagerank_report *report = &c->report;
    report->stop = c->options.max_iterations == 0 ? MOPLA_STOP_LIMIT : STILL_RUNNING;
    while (report->stop == STILL_RUNNING) {
        const bool checked = c->shares.format == MOPLA_FP64, never_narrow = c->narrow == MOPLA_FP64;
        PASS(sweep_once(c));
        const bool lagging = is_lagging(c), last = report->iterations >= c->options.max_iterations;
        if (checked) {
            report->error_bound = error_bound(c, c->residual);
            report->stop = report->error_bound <= c->options.tolerance && (last || !fixed)
                               ? MOPLA_STOP_CONVERGED
                           : c->cancellation.acknowledged                ? MOPLA_STOP_CANCELLED
                           : last                                        ? MOPLA_STOP_LIMIT
                           : lagging && never_narrow && c->has_corrected ? MOPLA_STOP_STAGNATED
                                                                         : STILL_RUNNING;
        }
        if (report->stop == STILL_RUNNING)
            PASS(iterate_and_check(c, lagging));
    }
    return MOPLA_OK;
}

static mopla_status run(ranking *c)
{
    const mopla_pagerank_options *options = &c->options;
    double sums[NODE_SUMS];
    c->teleport_total = (double)c->graph->info.nodes;
    if (c->teleport)
        PASS(import(c, "the personalization", true, options->personalization, c->teleport,
                    &c->teleport_total));
    PASS(import(c, "the starting vector", c->has_start || c->has_teleport,
                c->has_start ? options->start : options->personalization, c->p, &c->total));
    /* Rounding would waste a good start. */
    PASS(renew(c, c->has_start || options->max_iterations <= 1 ? MOPLA_FP64 : c->narrow));
    PASS(iterate(c));
    if (c->shared_by == NODES_CORRECT)
        PASS(renew(c, MOPLA_FP64));
    return pass_nodes(c, (node_pass){NODES_EXPORT, .unit = c->total, .p = c->p, .r = c->r}, sums);
}

static mopla_status read_options(ranking *c, const mopla_pagerank_options *given)
{
    mopla_pagerank_options *options = &c->options;
    PASS(sized_read(c->ctx, "mopla_pagerank_options", given, options));
    if (!(options->damping >= 0 && options->damping < 1))
        return INVALID(c->ctx, "the damping is %g, but must be at least 0 and below 1", options->damping);
    if (!(options->tolerance >= 0))
        return INVALID(c->ctx, "the tolerance is %g, but must not be negative", options->tolerance);
    const bool fixed = options->fixed_iterations >= 0;
    options->max_iterations =
        fixed ? options->fixed_iterations : iteration_limit(options->max_iterations, c->graph->info.nodes);
    c->narrow = fixed ? MOPLA_FP64 : c->graph->storage;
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
    return c->has_teleport ? DEVICE_NEW(c->ctx, n, &c->teleport) : MOPLA_OK;
}

static mopla_status explain(const ranking *c)
{
    const mopla_pagerank_report *report = &c->report;
    if (report->stop == MOPLA_STOP_CONVERGED ||
        (report->stop == MOPLA_STOP_LIMIT && c->options.fixed_iterations >= 0))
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

mopla_status mopla_pagerank(mopla_graph *graph, const mopla_pagerank_options *options, double *scores,
                            mopla_pagerank_report *report)
{
    if (!graph)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = graph->ctx;
    mopla_status status;
    ranking c = {.graph = graph,
                 .ctx = ctx,
                 .options = MOPLA_PAGERANK_OPTIONS_INIT,
                 .report = {.size = sizeof c.report, .error_bound = 2},
                 .r = scores,
                 .shares = view_of_doubles(NULL),
                 .residual = 2,
                 .promise = INFINITY};
    PASS(context_agree(ctx, sized_write(ctx, "mopla_pagerank_report", &c.report, report)));
    PASS(context_agree(ctx, read_options(&c, options)));
    PASS(CHECK_SAME(ctx, "options for PageRank", c.options.damping, c.options.tolerance,
                    (double)c.options.max_iterations, c.options.fixed_iterations < 0));
    c.has_teleport = context_allreduce(ctx, REDUCE_MAX, c.options.personalization != NULL);
    c.has_start = context_allreduce(ctx, REDUCE_MAX, c.options.start != NULL);
    TRY(context_agree(ctx, take_workspace(&c)));
    cancel_begin(ctx, &c.cancellation);
    status = synchronize_all(ctx, run(&c));
    cancel_end(ctx, &c.cancellation);
    TRY(status);
    TRY(sized_write(ctx, "mopla_pagerank_report", &c.report, report));
    TRY(explain(&c));
done:
    device_release(ctx, c.p);
    device_release(ctx, c.share_room);
    device_release(ctx, c.piece_sums);
    device_release(ctx, c.teleport);
    return status;
}
