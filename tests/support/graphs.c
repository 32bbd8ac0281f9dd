/* Graphs for the tests, and PageRank in long double. */
#include "tests/support/support.h"

mopla_graph *graph_of(mopla_edges edges, mopla_format storage)
{
    mopla_graph_options options = MOPLA_GRAPH_OPTIONS_INIT;
    options.storage = storage;
    options.cache_bytes = 0;
    mopla_graph *graph;
    OK(mopla_graph_create(ctx, &edges, &options, &graph));
    return keep_graph(graph);
}

mopla_pagerank_options pagerank_defaults(void)
{
    mopla_pagerank_options options;
    mopla_pagerank_options_init(&options, sizeof options);
    return options;
}

ranked ranked_by(mopla_graph *graph, mopla_pagerank_options options)
{
    mopla_graph_info info = MOPLA_GRAPH_INFO_INIT;
    OK(mopla_graph_describe(graph, &info));
    const int64_t n = info.own_nodes;
    double *scores = on_device(n, options.start ? options.start : filled(n, NAN));
    options.start = options.start ? scores : NULL;
    options.personalization = options.personalization ? on_device(n, options.personalization) : NULL;
    ranked result = {.report = MOPLA_PAGERANK_REPORT_INIT};
    result.status = mopla_pagerank(graph, &options, scores, &result.report);
    result.scores = on_host(n, scores);
    return result;
}

/* Either total the weights that leave each node, or spread p over them. */
static void follow_arcs(mopla_edges edges, const long double *p, long double *totals, long double *next)
{
    const int32_t *ends[2] = {edges.from, edges.to};
    for (int64_t k = 0; k < edges.count; k++)
        for (int back = 0; back <= (edges.undirected && ends[0][k] != ends[1][k]); back++) {
            const int32_t from = ends[back][k], to = ends[!back][k];
            const long double weight = edges.weight ? edges.weight[k] : 1;
            if (!p)
                totals[from] += weight;
            else if (weight > 0)
                next[to] += p[from] * weight / totals[from];
        }
}

double *reference_scores(mopla_edges edges, mopla_pagerank_options options)
{
    const int64_t n = edges.nodes;
    const double d = options.damping, *given = options.personalization;
    long double *p = scratch(4 * n, sizeof *p), *next = p + n, *totals = next + n, *v = totals + n, sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += v[i] = given ? given[i] : 1;
    for (int64_t i = 0; i < n; i++)
        p[i] = v[i] /= sum;
    follow_arcs(edges, NULL, totals, NULL);
    const int64_t sweeps =
        options.fixed_iterations >= 0 ? options.fixed_iterations : 1 + (int64_t)(log(1e-17) / log(d));
    for (int64_t sweep = 0; sweep < sweeps; sweep++) {
        long double sunk = 0;
        for (int64_t i = 0; i < n; i++) {
            sunk += totals[i] == 0 ? p[i] : 0;
            next[i] = 0;
        }
        follow_arcs(edges, p, totals, next);
        for (int64_t i = 0; i < n; i++)
            p[i] = d * (next[i] + sunk * v[i]) + (1 - d) * v[i];
    }
    double *scores = filled(n, 0);
    for (int64_t i = 0; i < n; i++)
        scores[i] = (double)p[i];
    return scores;
}

void expect_within_bound(int64_t n, ranked result, const double *reference)
{
    long double error = 0, sum = 0;
    for (int64_t i = 0; i < n; i++) {
        EXPECT(result.scores[i] >= 0, "score %d is %g", (int)i, result.scores[i]);
        error += fabs(result.scores[i] - reference[i]);
        sum += result.scores[i];
    }
    EXPECT(error <= result.report.error_bound, "the error is %g, above its bound of %g", (double)error,
           result.report.error_bound);
    EXPECT_NEAR((double)sum, 1, 256 * DBL_EPSILON); /* the depth of its sums */
}

read_graph graph_from(const char *path, mopla_edges_options options)
{
    read_graph result;
    OK(mopla_edges_read(ctx, path, &options, &result.edges, &result.labels));
    keep_edges(result.edges);
    keep_labels(result.labels);
    return result;
}

mopla_edges generated_edges(const char *problem)
{
    mopla_edges *edges;
    OK(mopla_problem_generate_edges(ctx, problem, &edges, NULL));
    return *keep_edges(edges);
}
