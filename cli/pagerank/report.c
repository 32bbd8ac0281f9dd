/* The outcome of `mopla pagerank`, for a person, a script and a spreadsheet. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/csv.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/pagerank/pagerank.h"

static int compare_nodes(const void *left, const void *right, void *data)
{
    const int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    const double *scores = data;
    return scores[a] != scores[b] ? (scores[a] < scores[b]) - (scores[a] > scores[b]) : (a > b) - (a < b);
}

static int64_t shown_nodes(const pagerank_request *request, const pagerank_outcome *outcome)
{
    return request->top < outcome->graph.nodes ? request->top : outcome->graph.nodes;
}

static double *scores_of(const pagerank_outcome *outcome, int column)
{
    return outcome->scores + column * outcome->graph.nodes;
}

/* Candidates gather in twice the room that is wanted; each time that it fills, the lower half goes. */
static int32_t *find_highest(int64_t n, double *scores, int64_t wanted)
{
    const int64_t room = 2 * wanted < n ? 2 * wanted + 1 : n;
    int32_t *ranking = malloc((size_t)room * sizeof *ranking);
    double least = -1;
    for (int64_t node = 0, count = 0; ranking && node < n; node++) {
        if (!(scores[node] <= least))
            ranking[count++] = (int32_t)node;
        if (count == room || node == n - 1) {
            qsort_r(ranking, (size_t)count, sizeof *ranking, compare_nodes, scores);
            least = scores[ranking[wanted > 0 ? wanted - 1 : 0]];
            count = wanted;
        }
    }
    return ranking;
}

bool rank_nodes(const pagerank_request *request, pagerank_outcome *outcome)
{
    const int64_t n = outcome->graph.nodes;
    for (int k = 0; k < outcome->count; k++)
        if (!(outcome->rankings[k] = find_highest(
                  n, scores_of(outcome, k), request->out && k == 0 ? n : shown_nodes(request, outcome))))
            return false;
    return true;
}

void write_scores(FILE *file, const void *data)
{
    const pagerank_outcome *outcome = data;
    fputs("node", file);
    for (int k = 0; k < outcome->count; k++) {
        fputc(',', file);
        write_text(file, outcome->count > 1 ? outcome->personalize->texts[k] : "score");
    }
    for (const int32_t *node = outcome->rankings[0]; node < outcome->rankings[0] + outcome->graph.nodes;
         node++) {
        char room[MOPLA_NUMBER_ID_BYTES];
        const char *id = mopla_labels_id(outcome->labels, *node, room);
        fputc('\n', file);
        if (id[0] == '-' && id[1] && !id[1 + strspn(id + 1, "0123456789")])
            fputs(id, file);
        else
            write_text(file, id);
        for (int k = 0; k < outcome->count; k++)
            fprintf(file, ",%.17g", scores_of(outcome, k)[*node]);
    }
    fputc('\n', file);
}

/* Control characters in a name must not reach a terminal. */
static void print_id(FILE *stream, const char *id)
{
    for (; *id; id++)
        fputc((unsigned char)*id < ' ' || *id == 127 ? '?' : *id, stream);
}

static const char *status_of(const pagerank_request *request, const mopla_pagerank_report *report)
{
    return request->ranking.fixed_iterations >= 0 && report->stop == MOPLA_STOP_LIMIT
               ? "stopped as asked"
               : mopla_stop_name(report->stop);
}

/* The stop of the column with the largest error bound, and the most that any has taken. */
static mopla_pagerank_report overall_report(const pagerank_outcome *outcome)
{
    mopla_pagerank_report all = outcome->reports[0];
    for (const mopla_pagerank_report *r = outcome->reports + 1; r < outcome->reports + outcome->count; r++) {
        all.stop = r->error_bound > all.error_bound ? r->stop : all.stop;
        all.error_bound = r->error_bound > all.error_bound ? r->error_bound : all.error_bound;
        all.checks = r->iterations > all.iterations ? r->checks : all.checks;
        all.iterations = r->iterations > all.iterations ? r->iterations : all.iterations;
        all.workspace_bytes =
            r->workspace_bytes > all.workspace_bytes ? r->workspace_bytes : all.workspace_bytes;
        all.formats |= r->formats;
    }
    return all;
}

static void print_top(FILE *stream, const pagerank_request *request, const pagerank_outcome *outcome,
                      int column)
{
    const int32_t *ranking = outcome->rankings[column];
    if (shown_nodes(request, outcome) > 0)
        fprintf(stream, "\n  rank  score         node%s%s\n", outcome->count > 1 ? ", for " : "",
                outcome->count > 1 ? request->personalize.texts[column] : "");
    for (int64_t k = 0; k < shown_nodes(request, outcome); k++) {
        fprintf(stream, "%6" PRId64 "  %.10f  ", k + 1, scores_of(outcome, column)[ranking[k]]);
        char room[MOPLA_NUMBER_ID_BYTES];
        print_id(stream, mopla_labels_id(outcome->labels, ranking[k], room));
        fputc('\n', stream);
    }
}

void print_pagerank_summary(FILE *stream, const invocation *run, const pagerank_request *request,
                            const pagerank_outcome *outcome)
{
    const mopla_pagerank_report all = overall_report(outcome), *report = &all;
    const mopla_graph_info *graph = &outcome->graph;
    fprintf(stream, "%s: %" PRId64 " nodes, %" PRId64 " %s%s edges, %" PRId64 " sinks\n", outcome->name,
            graph->nodes, outcome->edges, request->weighted ? "weighted " : "",
            outcome->undirected ? "undirected" : "directed", graph->sinks);
    fprintf(stream, "%s after %" PRId64 " sweep%s: L1 error at most %.2e\n", status_of(request, report),
            report->iterations, report->iterations == 1 ? "" : "s", report->error_bound);
    fprintf(stream, "  time    %.3g s set-up + %.3g s solve (%s)\n", outcome->setup_seconds,
            outcome->solve_seconds, device_text(run->ctx).text);
    print_traffic(stream, 8, outcome->sent);
    fprintf(stream, "  graph   %s (FP64 CSR %s), and %s of workspace\n", bytes_text(graph->bytes).text,
            bytes_text(graph->fp64_bytes).text, bytes_text(report->workspace_bytes).text);
    if (report->iterations > report->checks)
        fprintf(stream, "  sweeps  %" PRId64 " in %s, and %" PRId64 " in fp64\n",
                report->iterations - report->checks,
                formats_text(report->formats & ~((mopla_format_set)1 << MOPLA_FP64)).text, report->checks);
    for (int k = 0; k < outcome->count; k++)
        print_top(stream, request, outcome, k);
}

static json_t *top_json(const pagerank_request *request, const pagerank_outcome *outcome, int column)
{
    const int32_t *ranking = outcome->rankings[column];
    json_t *top = json_array();
    for (int64_t k = 0; k < shown_nodes(request, outcome); k++) {
        char room[MOPLA_NUMBER_ID_BYTES];
        json_t *id = json_string(mopla_labels_id(outcome->labels, ranking[k], room));
        if (!id)
            print_error(EXIT_DONE,
                        "warning: the name at rank %" PRId64
                        " is not UTF-8, and so is null; --out keeps its bytes",
                        k + 1);
        json_array_append_new(
            top, json_pack("{so? sf}", "node", id, "score", scores_of(outcome, column)[ranking[k]]));
    }
    return top;
}

static json_t *columns_json(const pagerank_request *request, const pagerank_outcome *outcome)
{
    json_t *columns = json_array();
    for (int k = 0; k < outcome->count; k++) {
        const mopla_pagerank_report *report = &outcome->reports[k];
        json_array_append_new(columns, json_pack("{ss sI so so}", "status", status_of(request, report),
                                                 "iterations", (json_int_t)report->iterations, "error_bound",
                                                 json_finite(report->error_bound), "top",
                                                 top_json(request, outcome, k)));
    }
    return columns;
}

void print_pagerank_json(const invocation *run, const pagerank_request *request,
                         const pagerank_outcome *outcome)
{
    const mopla_pagerank_report all = overall_report(outcome), *report = &all;
    const mopla_graph_info *graph = &outcome->graph;
    json_t *buffers = json_pack(
        "{so so}", "graph", buffer_json(graph->bytes, graph->fp64_bytes, graph->weight_formats), "workspace",
        buffer_json(report->workspace_bytes, report->workspace_bytes, report->formats));
    const json_field fields[] = {
        {"status", json_string(status_of(request, report))},
        {"message", json_string(outcome->status == MOPLA_OK ? "" : mopla_context_message(run->ctx))},
        {"converged", json_boolean(report->stop == MOPLA_STOP_CONVERGED)},
        {"nodes", json_integer(graph->nodes)},
        {"edges", json_integer(outcome->edges)},
        {"arcs", json_integer(graph->arcs)},
        {"sinks", json_integer(graph->sinks)},
        {"undirected", json_boolean(outcome->undirected)},
        {"iterations", json_integer(report->iterations)},
        {"checks", json_integer(report->checks)},
        {"error_bound", json_finite(report->error_bound)},
        {"top", top_json(request, outcome, 0)},
    };
    json_t *object = solver_json(run, fields, sizeof fields / sizeof *fields, outcome->setup_seconds,
                                 outcome->solve_seconds, buffers);
    if (outcome->count > 1)
        json_object_set_new(object, "columns", columns_json(request, outcome));
    add_traffic_json(object, outcome->sent);
    print_json(object);
}
