/* PageRank on a graph whose nodes are shared out. */
#include "tests/mpi/ranks.h"

static mopla_graph_info info_of_graph(const mopla_graph *graph)
{
    mopla_graph_info info = MOPLA_GRAPH_INFO_INIT;
    OK(mopla_graph_describe(graph, &info));
    return info;
}

static ranked expect_scores(mopla_graph *graph, mopla_edges whole, mopla_pagerank_options options)
{
    const mopla_graph_info info = info_of_graph(graph);
    const share nodes = {info.nodes, info.first_node, info.own_nodes, 0};
    const double *reference = reference_scores(whole, options);
    if (options.personalization)
        options.personalization = nodes.own > 0 ? part_of(nodes, options.personalization) : NULL;
    ranked result = ranked_by(graph, options);
    OK(result.status);
    result.scores = joined(nodes, result.scores);
    expect_within_bound(whole.nodes, result, reference);
    return result;
}

static mopla_edges edges_of(mopla_edges whole, share s)
{
    whole.count = s.own;
    whole.from = (const int32_t *)whole.from + s.first;
    whole.to = (const int32_t *)whole.to + s.first;
    whole.weight = whole.weight ? whole.weight + s.first : NULL;
    return whole;
}

/* rmat:8 has hubs and sinks. */
START_TEST(any_ranks_may_give_the_edges_and_shares_travel_as_stored)
{
    mopla_edges whole = generated_edges("rmat:8");
    double *weights = random_values(whole.count);
    for (int64_t k = 0; k < whole.count; k++)
        weights[k] = fmax(weights[k], 0);
    const mopla_format formats[] = {MOPLA_FP64, MOPLA_BF16, MOPLA_FP16, MOPLA_SEG48};
    mopla_pagerank_options options = pagerank_defaults();
    double bytes[2];
    use_ranks(0);
    for (int k = 0; k < 4; k++) {
        mopla_graph_options storage = {sizeof storage, formats[k], 0,
                                       k < 2 ? -1 : share_of(whole.nodes, k == 3).own};
        whole.weight = k == 2 ? weights : NULL;
        whole.undirected = k == 3;
        options.personalization = k == 2 ? weights : NULL;
        const mopla_edges own = edges_of(whole, share_of(whole.count, k == 2));
        mopla_graph *graph;
        OK(mopla_graph_create(ctx, &own, &storage, &graph));
        const int64_t before = described().bytes_sent;
        const ranked result = expect_scores(keep_graph(graph), whole, options);
        if (k < 2)
            bytes[k] = (double)(described().bytes_sent - before) / (double)result.report.iterations;
    }
    ck_assert(ranks == 1 || bytes[1] < 0.7 * bytes[0]);
}

/* Most nodes of a ring need nothing from other ranks. */
START_TEST(rows_of_a_csr_are_the_ranks_own_nodes)
{
    enum { N = 150 };
    matrix *ring = matrix_new(N, N, 2 * N);
    int32_t from[2 * N], to[2 * N];
    double weights[2 * N];
    for (int k = 0; k < 2 * N; k++)
        matrix_add(ring, from[k] = k / 2, to[k] = (k / 2 + 1 + k % 2 * (k % 7)) % N, weights[k] = 1 + k % 5);
    mopla_pagerank_options options = pagerank_defaults();
    options.damping = 0.5;
    mopla_graph *graph;
    use_ranks(0);
    const share rows = share_of(N, false);
    OK(mopla_graph_create_from_csr(ctx, rows_of(matrix_done(ring), rows), NULL, &graph));
    ck_assert(info_of_graph(keep_graph(graph)).first_node == rows.first &&
              info_of_graph(graph).arcs == 2 * N);
    expect_scores(graph, mopla_edges_from_int32(N, 2 * N, from, to, weights), options);
}

START_TEST(files_and_generators_give_each_rank_some_edges)
{
    const char *const paths[] = {write_file("list.txt", "a b\nb c\nc a\nc d\nd b\na e\ne e\n"), "graph.mtx"};
    const mopla_edges_options reading = MOPLA_EDGES_OPTIONS_INIT;
    const mopla_edges wholes[] = {*graph_from(paths[0], reading).edges, generated_edges("rmat:3"),
                                  generated_edges("rmat:3")};
    mopla_pagerank_options options = pagerank_defaults();
    options.damping = 0.3;
    OK(mopla_edges_write(ctx, paths[1], &wholes[1]));
    use_ranks(0);
    for (int k = 0; k < 3; k++) {
        const mopla_edges own = k < 2 ? *graph_from(paths[k], reading).edges : generated_edges("rmat:3");
        const int64_t uneven = k == 1 ? wholes[k].count / 4 / ranks : 0; /* as a matrix is shared by bytes */
        ck_assert(own.count <= wholes[k].count / ranks + 1 + uneven);
        expect_scores(graph_of(own, MOPLA_FP64), wholes[k], options);
    }
}

void add_graph_tests(Suite *suite)
{
    add_test(suite, any_ranks_may_give_the_edges_and_shares_travel_as_stored);
    add_test(suite, rows_of_a_csr_are_the_ranks_own_nodes);
    add_test(suite, files_and_generators_give_each_rank_some_edges);
}
