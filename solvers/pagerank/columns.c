/* Several personalisations: in groups where that pays, and otherwise one by one. */
#include <inttypes.h>

#include "core/memory.h"
#include "solvers/pagerank/kernels.h"
#include "solvers/pagerank/ranking.h"
#include "solvers/system.h"

enum { FEWEST_TOGETHER = 5, GROUP_BYTES = 512 }; /* the second for a node, with the caller's vectors */

static bool may_group(const ranking *c)
{
    return c->ctx->backend->pagerank->pass_group && context_is_alone(c->ctx) && !c->has_start &&
           !is_fixed(c) && c->options.max_iterations > 0 &&
           c->graph->arcs.nodes <= host_capacity() / 2 / GROUP_BYTES;
}

/* `first` is the ranking of column 0, as it begins. */
static ranking column_of(const ranking *first, int64_t column)
{
    const int64_t offset = column * first->graph->arcs.nodes;
    ranking c = *first;
    c.column = column;
    c.r = c.r ? c.r + offset : NULL;
    c.options.personalization = c.options.personalization ? c.options.personalization + offset : NULL;
    c.options.start = c.options.start ? c.options.start + offset : NULL;
    return c;
}

/* A column that its group has given up starts afresh, and so ends as it would have alone. */
static mopla_status rank_alone(const ranking *first, ranking *c)
{
    const mopla_pagerank_report in_group = c->report;
    *c = column_of(first, c->column);
    PASS(ranking_run(c));
    c->report.iterations += in_group.iterations;
    c->report.checks += in_group.checks;
    c->report.workspace_bytes = max64(c->report.workspace_bytes, in_group.workspace_bytes);
    return MOPLA_OK;
}

static mopla_status check_columns_given(const ranking *first, int64_t columns)
{
    mopla_context *ctx = first->ctx;
    PASS(CHECK_SAME(ctx, "number of columns", (double)columns));
    if (columns < 0 || (columns > 0 && !first->has_teleport))
        return INVALID(ctx, "the number of columns is negative, or their personalizations are NULL");
    for (int64_t k = 0; k < columns; k++) {
        const ranking c = column_of(first, k);
        double largest;
        const mopla_status status =
            check_given(&c, "the personalization", c.options.personalization, &largest);
        if (status != MOPLA_OK)
            return FAILURE(ctx, status, "column %" PRId64 ": %s", k + 1, ctx->message);
    }
    return context_agree(ctx,
                         CHECK_ON_DEVICE(ctx, "the scores", columns * first->graph->arcs.nodes, first->r));
}

static mopla_status write_report(const ranking *c, mopla_pagerank_report *reports)
{
    if (!reports)
        return MOPLA_OK;
    mopla_pagerank_report *report =
        (mopla_pagerank_report *)((char *)reports + (size_t)c->column * reports->size);
    report->size = reports->size;
    return sized_write(c->ctx, "mopla_pagerank_report", &c->report, report);
}

mopla_status mopla_pagerank_columns(mopla_graph *graph, const mopla_pagerank_options *options,
                                    int64_t columns, double *scores, mopla_pagerank_report *reports)
{
    if (!graph)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = graph->ctx;
    ranking first, group[LANES], failed = {.column = -1};
    PASS(ranking_begin(graph, options, scores, &first));
    for (int64_t k = 0; k < columns; k++) {
        group[0] = column_of(&first, k);
        PASS(context_agree(ctx, write_report(group, reports)));
    }
    PASS(check_columns_given(&first, columns));
    for (int64_t next = 0, count; next < columns && failed.report.stop != MOPLA_STOP_CANCELLED;
         next += count) {
        count = may_group(&first) && columns - next >= FEWEST_TOGETHER ? min64(LANES, columns - next) : 1;
        for (int k = 0; k < count; k++)
            group[k] = column_of(&first, next + k);
        if (count > 1)
            PASS(rank_together(group, (int)count));
        for (ranking *c = group; c < group + count; c++) {
            if (c->report.stop == STILL_RUNNING && failed.report.stop != MOPLA_STOP_CANCELLED)
                PASS(rank_alone(&first, c));
            PASS(write_report(c, reports));
            if (c->report.stop == MOPLA_STOP_CANCELLED ||
                (failed.column < 0 && ranking_explain(c) != MOPLA_OK))
                failed = *c;
        }
    }
    if (failed.column < 0)
        return MOPLA_OK;
    const mopla_status status = ranking_explain(&failed);
    return columns == 1 ? status
                        : FAILURE(ctx, status, "column %" PRId64 ": %s", failed.column + 1, ctx->message);
}
