/* Several personalisations in one call. */
#include "tests/support/support.h"

enum { MOST = 14 };

typedef struct ranked_columns {
    mopla_status status;
    mopla_pagerank_report reports[MOST];
    double *scores;
} ranked_columns;

/* Column k jumps to every (k + 1)-th node, and the last to one node alone. */
static double *personalizations(int64_t n, int count)
{
    double *jumps = random_values(n * count);
    for (int64_t k = 0; k < n * count; k++)
        jumps[k] = k % n % (k / n == count - 1 ? n : k / n + 1) == 0 ? 1e100 * (2 + jumps[k]) : 0;
    return jumps;
}

static ranked_columns rank_all(mopla_graph *graph, int64_t n, mopla_pagerank_options options, int count,
                               const double *jumps)
{
    ranked_columns result = {.reports = {MOPLA_PAGERANK_REPORT_INIT}};
    double *scores = on_device(n * count, filled(n * count, NAN));
    options.personalization = on_device(n * count, jumps);
    result.status = mopla_pagerank_columns(graph, &options, count, scores, result.reports);
    result.scores = on_host(n * count, scores);
    return result;
}

static void expect_each_within_bound(mopla_edges edges, mopla_pagerank_options options, int count,
                                     const double *jumps, const ranked_columns *result)
{
    for (int k = 0; k < count; k++) {
        options.personalization = jumps + k * edges.nodes;
        expect_within_bound(edges.nodes,
                            (ranked){MOPLA_OK, result->reports[k], result->scores + k * edges.nodes},
                            reference_scores(edges, options));
    }
}

/* Two groups; a group and two single columns, with weights; and a damping at which rounding sends columns on
 * alone. */
START_TEST(each_column_has_its_own_scores)
{
    mopla_edges edges = generated_edges(_i == 2 ? "web:300" : "rmat:8");
    const int count = on_slow_gpu() ? 2 : (int[]){MOST, 10, 5}[_i];
    double *weights = random_values(edges.count), *jumps = personalizations(edges.nodes, count);
    for (int64_t k = 0; k < edges.count; k++)
        weights[k] = fmax(weights[k], 0);
    edges.weight = _i == 1 ? weights : NULL;
    mopla_pagerank_options options = pagerank_defaults();
    options.damping = _i == 2 && !on_slow_gpu() ? 0.999 : options.damping;
    const ranked_columns result = rank_all(graph_of(edges, MOPLA_AUTO), edges.nodes, options, count, jumps);
    OK(result.status);
    for (int k = 0; k < count; k++)
        ck_assert(result.reports[k].stop == MOPLA_STOP_CONVERGED && result.reports[k].error_bound <= 1e-10);
    expect_each_within_bound(edges, options, count, jumps, &result);
}

START_TEST(a_group_is_extrapolated_and_the_same_on_any_threads)
{
    if (on_gpu()) {
        skip_test("groups of personalisations, which only a CPU makes");
        return;
    }
    const mopla_edges edges = generated_edges("web:20000");
    const double *jumps = personalizations(edges.nodes, 8);
    const ranked_columns first =
        rank_all(graph_of(edges, MOPLA_AUTO), edges.nodes, pagerank_defaults(), 8, jumps);
    OK(first.status);
    ck_assert_int_le(first.reports[0].iterations, 60); /* the power method takes 120 */
    use_threads(3);
    EXPECT_SAME(rank_all(graph_of(edges, MOPLA_AUTO), edges.nodes, pagerank_defaults(), 8, jumps).scores,
                first.scores, 8 * edges.nodes);
}

static int cancel_third(void *user, const mopla_progress *progress)
{
    (void)user;
    return progress->iteration == 3;
}

START_TEST(a_failure_names_its_column)
{
    const mopla_edges edges = generated_edges("rmat:6");
    mopla_graph *graph = graph_of(edges, MOPLA_AUTO);
    double *jumps = personalizations(edges.nodes, 6);
    mopla_pagerank_options options = pagerank_defaults();
    options.max_iterations = 2;
    const ranked_columns result = rank_all(graph, edges.nodes, options, 6, jumps);
    FAILS(result.status, MOPLA_NOT_CONVERGED, "column 1: limit reached after 2 sweeps");
    expect_each_within_bound(edges, options, 6, jumps, &result);
    options.max_iterations = -1;
    options.monitor = cancel_third;
    FAILS(rank_all(graph, edges.nodes, options, 6, jumps).status, MOPLA_CANCELLED, "cancelled");
    jumps[5 * edges.nodes] = 0;
    FAILS(rank_all(graph, edges.nodes, options, 6, jumps).status, MOPLA_INVALID_INPUT,
          "column 6: the personalization is zero");
}

TEST_FILE(kernels, pagerank_columns)
{
    tcase_add_loop_test(tests, each_column_has_its_own_scores, 0, 3);
    tcase_add_test(tests, a_group_is_extrapolated_and_the_same_on_any_threads);
    tcase_add_test(tests, a_failure_names_its_column);
}
