/* Real graphs against their published scores, and the LDBC Graphalytics cases. */
#include "tests/support/support.h"

static int64_t node_named(read_graph graph, const char *id)
{
    int64_t node;
    OK(mopla_labels_find(graph.labels, id, &node));
    return node;
}

START_TEST(every_storage_finds_the_top_scores_within_its_bound)
{
    char **fields = expected_row("graphs", _i);
    const char *path = data_path("graphs", fields[0]);
    mopla_edges_options options = MOPLA_EDGES_OPTIONS_INIT;
    options.weighted = fields[1][0] == 'w';
    mopla_edges *refused;
    if (strstr(fields[1], "REFUSE")) {
        FAILS(mopla_edges_read(ctx, path, &options, &refused, NULL), MOPLA_INVALID_INPUT, "is negative");
        return;
    }
    if (strstr(fields[0], ".mtx") && strstr(fields[1], "appear")) /* Matrix Market has all of 1 to n */
        fields = expected_row("graphs", _i + 1);
    if (getenv("MOPLA_TEST_SMALL") && strtol(fields[3], NULL, 10) > 10000) {
        skip_test("%s, as MOPLA_TEST_SMALL is set", fields[0]);
        return;
    }
    const read_graph graph = graph_from(path, options);
    ck_assert(graph.edges->nodes == strtol(fields[2], NULL, 10) &&
              graph.edges->count == strtol(fields[3], NULL, 10));
    const double *reference = reference_scores(*graph.edges, pagerank_defaults());
    for (int storage = MOPLA_AUTO; storage <= MOPLA_SEG48; storage++) {
        const ranked result = ranked_by(graph_of(*graph.edges, (mopla_format)storage), pagerank_defaults());
        OK(result.status);
        ck_assert(result.report.error_bound <= 1e-10);
        expect_within_bound(graph.edges->nodes, result, reference);
        ck_assert_int_le(result.report.iterations, 58); /* half of the power method's on the slowest */
        for (int k = 7; k < 17; k += 2)
            EXPECT_NEAR(result.scores[node_named(graph, fields[k])], strtod(fields[k + 1], NULL), 1e-9);
    }
}

START_TEST(fixed_iterations_give_the_ldbc_results)
{
    char **fields = expected_row("graphs/ldbc", _i);
    mopla_edges_options reading = MOPLA_EDGES_OPTIONS_INIT;
    reading.adjacency = strstr(fields[2], "adjacency") != NULL;
    const read_graph graph = graph_from(data_path("graphs/ldbc", fields[0]), reading);
    graph.edges->undirected = strstr(fields[2], "reverse") != NULL;
    mopla_pagerank_options options = pagerank_defaults();
    options.fixed_iterations = strtol(fields[6], NULL, 10);
    const ranked result = ranked_by(graph_of(*graph.edges, MOPLA_AUTO), options);
    OK(result.status);
    double *expected = filled(graph.edges->nodes, 0);
    OK(mopla_labels_read_values(graph.labels, data_path("graphs/ldbc", fields[1]), expected));
    for (int64_t i = 0; i < graph.edges->nodes; i++)
        EXPECT_NEAR(result.scores[i], expected[i], 1e-4 * expected[i]);
}

TEST_FILE(data, graphs)
{
    tcase_add_loop_test(tests, every_storage_finds_the_top_scores_within_its_bound, 0, 9);
    tcase_add_loop_test(tests, fixed_iterations_give_the_ldbc_results, 0, 4);
}
