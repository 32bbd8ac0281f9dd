#include "cli/pagerank/pagerank.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/csv.h"
#include "cli/common/files.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/monitor.h"
#include "cli/common/print.h"
#include "cli/common/ranks.h"
#include "cli/common/trial.h"
#include "cli/common/vectors.h"
#include "cli/plot/convergence.h"
#include "cli/plot/plot.h"

/* In the context's memory. */
typedef struct ranking_job {
    mopla_graph *graph;
    double *scores, *personalization;
} ranking_job;

static int parse_columns(const char *text, int64_t columns[3])
{
    char *stop = NULL;
    int count = 0;
    do {
        columns[count] = strtoll(stop ? stop + 1 : text, &stop, 10);
    } while (columns[count] > 0 && ++count < 3 && *stop == ',');
    if (count < 2 || *stop || stop[-1] == ',' || columns[0] == columns[1])
        return print_error(EXIT_BAD_INPUT,
                           "--columns takes two or three different numbers from 1, such as 2,3, not '%s'",
                           text);
    return EXIT_DONE;
}

static int check_request(const invocation *run, pagerank_request *request)
{
    if (request->columns)
        PASS_EXIT(parse_columns(request->columns, request->chosen_columns));
    if (request->directed && request->undirected)
        return print_error(EXIT_BAD_INPUT, "give --directed or --undirected, not both");
    if (!run->operand == !request->problem)
        return print_error(EXIT_BAD_INPUT,
                           "pagerank needs either a graph file or --problem: see mopla pagerank --help");
    if (!(request->ranking.damping < 1))
        return print_error(EXIT_BAD_INPUT, "--damping is %g, but must be at least 0 and below 1",
                           request->ranking.damping);
    if (request->problem &&
        (request->weighted || request->columns || request->adjacency || request->header != MOPLA_HEADER_AUTO))
        return print_error(EXIT_BAD_INPUT, "--weighted, --columns, --adjacency and --header are for a file");
    if (request->ranking.fixed_iterations >= 0 && request->ranking.max_iterations >= 0)
        return print_error(EXIT_BAD_INPUT, "give --iterations or --max-iter, not both");
    PASS_EXIT(check_plot_path(request->plot));
    const char *inputs[2 + MOST_TEXTS] = {run->operand, start_unless_updated(request->x0, request->out)};
    for (int k = 0; k < request->personalize.count; k++)
        inputs[2 + k] = request->personalize.texts[k];
    return check_files(run, inputs, 2 + (size_t)request->personalize.count,
                       (const char *[]){request->out, request->plot}, 2);
}

static mopla_status load_graph(const invocation *run, const pagerank_request *request, ranking_job *job,
                               pagerank_outcome *outcome)
{
    mopla_status status;
    mopla_edges *edges = NULL;
    mopla_edges_options options = MOPLA_EDGES_OPTIONS_INIT;
    options.weighted = request->weighted;
    options.adjacency = request->adjacency;
    memcpy(options.columns, request->chosen_columns, sizeof options.columns);
    options.header = (mopla_header)request->header;
    options.ignore_types = request->directed || request->undirected;
    TRY(request->problem ? mopla_problem_generate_edges(run->ctx, outcome->name, &edges, &outcome->labels)
                         : mopla_edges_read(run->ctx, outcome->name, &options, &edges, &outcome->labels));
    if (*mopla_labels_remark(outcome->labels))
        print_error(EXIT_DONE, "warning: %s, %s", outcome->name, mopla_labels_remark(outcome->labels));
    outcome->edges = ranks_sum(edges->count);
    outcome->undirected = request->undirected || (edges->undirected && !request->directed);
    edges->undirected = outcome->undirected;
    const double start = seconds_now();
    TRY(mopla_graph_create(run->ctx, edges, &request->graph, &job->graph));
    outcome->setup_seconds = seconds_now() - start;
    TRY(mopla_graph_describe(job->graph, &outcome->graph));
done:
    mopla_edges_destroy(edges);
    return status;
}

static vector_share share_of_nodes(const mopla_graph_info *graph)
{
    return (vector_share){graph->nodes, graph->first_node, graph->own_nodes, 0};
}

static mopla_status read_node_values(mopla_context *ctx, const char *path, const pagerank_outcome *outcome,
                                     double *vector)
{
    const mopla_status status =
        mopla_context_agree(ctx, mopla_labels_read_values(outcome->labels, path, outcome->scores));
    return status == MOPLA_OK ? upload_share(ctx, share_of_nodes(&outcome->graph), outcome->scores, vector)
                              : status;
}

/* The scores on the host carry vectors from files too. */
static mopla_status find_scores(const invocation *run, const pagerank_request *request, ranking_job *job,
                                progress_monitor *w, pagerank_outcome *outcome)
{
    mopla_context *ctx = run->ctx;
    const int64_t n = outcome->graph.own_nodes;
    mopla_status status;
    mopla_pagerank_options options = request->ranking;
    options.monitor = monitor_ranking;
    options.monitor_user = w;
    TRY(create_vector(ctx, n * outcome->count, &job->scores));
    if (request->personalize.count > 0)
        TRY(create_vector(ctx, n * outcome->count, &job->personalization));
    for (int k = 0; k < request->personalize.count; k++)
        TRY(read_node_values(ctx, request->personalize.texts[k], outcome, job->personalization + k * n));
    options.personalization = job->personalization;
    if (request->x0) {
        TRY(read_node_values(ctx, request->x0, outcome, job->scores));
        for (int k = 1; k < outcome->count; k++)
            TRY(upload_share(ctx, share_of_nodes(&outcome->graph), outcome->scores, job->scores + k * n));
        options.start = job->scores;
    }
    monitor_begin(w, run, request->plot != NULL);
    const double start = seconds_now();
    const mopla_status ranked =
        outcome->count == 1
            ? mopla_pagerank(job->graph, &options, job->scores, outcome->reports)
            : mopla_pagerank_columns(job->graph, &options, outcome->count, job->scores, outcome->reports);
    outcome->solve_seconds = seconds_now() - start;
    monitor_end(w);
    for (int k = 0; k < outcome->count && (ranked == MOPLA_OK || ranked == MOPLA_NOT_CONVERGED); k++)
        TRY(fetch_vector(ctx, share_of_nodes(&outcome->graph), job->scores + k * n,
                         outcome->scores + k * outcome->graph.nodes));
    status = ranked;
done:
    return status;
}

static int deliver(const invocation *run, const pagerank_request *request, const progress_monitor *w,
                   pagerank_outcome *outcome)
{
    if (run->trial)
        return trial_answer(run, outcome->status, outcome->setup_seconds + outcome->solve_seconds,
                            outcome->graph.nodes * outcome->count, outcome->scores, 1);
    if (outcome->status != MOPLA_OK && outcome->status != MOPLA_NOT_CONVERGED)
        return conclude(run, outcome->status);
    outcome->sent = ranks_traffic(run->ctx);
    if (!ranks_is_first())
        return EXIT_DONE;
    if (!rank_nodes(request, outcome))
        return print_error(EXIT_RESOURCE, "out of memory");
    if (request->out)
        PASS_EXIT(write_csv(run, request->out, write_scores, outcome));
    if (run->json)
        print_pagerank_json(run, request, outcome);
    else if (!run->quiet)
        print_pagerank_summary(is_standard_stream(request->out) ? stderr : stdout, run, request, outcome);
    const int exit_status = conclude(run, outcome->status);
    if (request->out && exit_status != EXIT_DONE)
        print_error(exit_status, "%s holds the last scores, which have not converged", request->out);
    const double tolerance = request->ranking.fixed_iterations < 0 ? request->ranking.tolerance : 0;
    if (request->plot &&
        plot_convergence(run, request->plot, outcome->name, w, tolerance, PLOT_RANKING) != EXIT_DONE)
        return EXIT_RESOURCE;
    return exit_status;
}

static int pagerank(const invocation *run, const pagerank_request *request)
{
    pagerank_outcome outcome = {.name = request->problem ? request->problem : run->operand,
                                .graph = MOPLA_GRAPH_INFO_INIT,
                                .personalize = &request->personalize,
                                .count = request->personalize.count > 1 ? request->personalize.count : 1,
                                .reports = {MOPLA_PAGERANK_REPORT_INIT}};
    ranking_job job = {0};
    progress_monitor w = {0};
    outcome.status = load_graph(run, request, &job, &outcome);
    outcome.scores = malloc((size_t)(outcome.graph.nodes * outcome.count + 1) * sizeof(double));
    int exit_status = ranks_agree(outcome.scores ? EXIT_DONE : print_error(EXIT_RESOURCE, "out of memory"));
    if (outcome.status == MOPLA_OK && exit_status == EXIT_DONE)
        outcome.status = find_scores(run, request, &job, &w, &outcome);
    mopla_graph_destroy(job.graph);
    mopla_vector_destroy(run->ctx, job.scores);
    mopla_vector_destroy(run->ctx, job.personalization);
    if (outcome.scores && exit_status == EXIT_DONE)
        exit_status = deliver(run, request, &w, &outcome);
    free(w.history);
    free(outcome.scores);
    for (int k = 0; k < outcome.count; k++)
        free(outcome.rankings[k]);
    mopla_labels_destroy(outcome.labels);
    return exit_status;
}

int pagerank_command(const invocation *tuning, int argc, char **argv)
{
    pagerank_request r = {
        .top = 10, .graph = MOPLA_GRAPH_OPTIONS_INIT, .ranking = MOPLA_PAGERANK_OPTIONS_INIT};
    const flag flags[] = {
        {"problem", "NAME:SIZE", FLAG_TEXT, &r.problem, .help = "a generated graph: rmat:SCALE or web:PAGES"},
        {"weighted", "", FLAG_SWITCH, &r.weighted,
         .help = "read weights from the third column, or one named weight"},
        {"undirected", "", FLAG_SWITCH, &r.undirected, .help = "each edge also goes back"},
        {"directed", "", FLAG_SWITCH, &r.directed, .help = "no edge goes back, whatever the file says"},
        {"columns", "FROM,TO[,WEIGHT]", FLAG_TEXT, &r.columns,
         .help = "counted from 1 (those so named, or the first)"},
        {"adjacency", "", FLAG_SWITCH, &r.adjacency, .help = "a line is a node and then all its targets"},
        {"header", "auto|yes|no", FLAG_CHOICE, &r.header, .help = "whether a line names the columns (auto)"},
        {"damping", "X", FLAG_NUMBER, &r.ranking.damping, .help = "the chance of following an edge (0.85)"},
        {"personalize", "FILE", FLAG_TEXTS, &r.personalize,
         .help = "where jumps land: lines of a node and any weight; may be repeated"},
        {"x0", "FILE", FLAG_TEXT, &r.x0, .help = "the starting scores, such as an earlier --out"},
        {"tol", "X", FLAG_NUMBER, &r.ranking.tolerance, .help = "on the L1 error of the scores (1e-10)"},
        {"max-iter", "N", FLAG_COUNT, &r.ranking.max_iterations, "(20 n, and at least 200000)", 0,
         1000000000000000},
        {"iterations", "N", FLAG_COUNT, &r.ranking.fixed_iterations,
         "make exactly N sweeps in FP64, as LDBC does", 0, 1000000000000000},
        {"storage", "auto|FORMAT", FLAG_FORMAT, &r.graph.storage,
         .help = "in which sweeps read the scores (auto)"},
        {"top", "K", FLAG_COUNT, &r.top, "how many nodes to print (10)", 0, 1000000000000000},
        {"out", "FILE", FLAG_TEXT, &r.out, .help = "write node,score as CSV, the highest first"},
        {"plot", "FILE.svg|png", FLAG_TEXT, &r.plot,
         .help = "draw the error by sweep and width (needs gnuplot)"},
        {0}};
    const command_usage usage = {
        "pagerank GRAPH | --problem NAME:SIZE [FLAGS]",
        "Rank the nodes of an edge list (SNAP, KONECT or CSV; numbers or names as ids) or of a Matrix\n"
        "Market file. The first column links to the second. Files may be gzipped, and - is standard\n"
        "input or output.",
        "pagerank wiki-Vote.txt.gz --top 5 --out scores.csv", .flags = flags, .ranks = SHARED_ROWS};
    invocation run;
    int exit_status;
    if (!invocation_begin(&run, tuning, &usage, argc, argv, &exit_status))
        return exit_status;
    exit_status = ranks_agree(check_request(&run, &r));
    if (exit_status == EXIT_DONE)
        exit_status = pagerank(&run, &r);
    return invocation_end(&run, exit_status);
}
