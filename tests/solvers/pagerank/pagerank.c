#include "tests/support/support.h"

#define NODES(...) ((const int32_t[]){__VA_ARGS__})

static const struct {
    int64_t nodes, count;
    const int32_t *from, *to;
    const double *weight, *personalization, *proportions;
} cases[] = {
    {2, 1, NODES(0), NODES(1), NULL, NULL, VECTOR(20, 37)},
    {4, 2, NODES(0, 1), NODES(1, 2), NULL, NULL, VECTOR(400, 740, 1029, 400)},
    {3, 2, NODES(0, 1), NODES(1, 2), NULL, VECTOR(0, 0, 1e-320), VECTOR(0, 0, 1)},
    {2, 3, NODES(0, 0, 1), NODES(0, 1, 0), NULL, NULL, VECTOR(37, 20)},
    {3, 5, NODES(0, 0, 0, 1, 2), NODES(1, 1, 2, 0, 0), NULL, NULL, VECTOR(360, 241, 139)},
    {2, 2, NODES(0, 1), NODES(1, 0), VECTOR(1, 0), NULL, VECTOR(20, 37)},
    {3, 5, NODES(0, 0, 0, 1, 2), NODES(1, 1, 2, 0, 0), VECTOR(1e308, 1e308, 1e308, 1e-320, 3),
     VECTOR(1e308, 1e308, 1e308), VECTOR(360, 241, 139)},
    {1, 0, NULL, NULL, NULL, NULL, VECTOR(1)},
};

enum { CASES = sizeof cases / sizeof *cases, STORAGES = MOPLA_SEG48 + 1 };

START_TEST(small_graphs_have_their_known_scores)
{
    const int64_t n = cases[_i].nodes;
    mopla_pagerank_options options = pagerank_defaults();
    options.personalization = cases[_i].personalization;
    double *known = filled(n, 0), total = 0;
    for (int64_t i = 0; i < n; i++)
        total += cases[_i].proportions[i];
    for (int64_t i = 0; i < n; i++)
        known[i] = cases[_i].proportions[i] / total;
    const mopla_edges edges =
        mopla_edges_from_int32(n, cases[_i].count, cases[_i].from, cases[_i].to, cases[_i].weight);
    for (int storage = getenv("MOPLA_TEST_SMALL") ? _i % STORAGES : 0; storage < STORAGES;
         storage += getenv("MOPLA_TEST_SMALL") ? STORAGES : 1) {
        const ranked result = ranked_by(graph_of(edges, (mopla_format)storage), options);
        OK(result.status);
        ck_assert(result.report.error_bound <= 1e-10 && result.report.stop == MOPLA_STOP_CONVERGED);
        expect_within_bound(n, result, known);
    }
}

START_TEST(the_tolerance_does_not_grow_with_the_nodes)
{
    const int64_t n = getenv("MOPLA_TEST_SMALL") ? 40003 : 2000003;
    const ranked result =
        ranked_by(graph_of(mopla_edges_from_int32(n, 2, NODES(0, 1), NODES(1, 2), NULL), MOPLA_AUTO),
                  pagerank_defaults());
    OK(result.status);
    EXPECT_NEAR(result.scores[1] / result.scores[0], 1.85, 1e-3);
    EXPECT_NEAR(result.scores[2] / result.scores[0], 2.5725, 1e-3);
}

/* With hubs, one of them in two pieces, and a last slice that is not full. */
static mopla_edges skewed_graph(bool weighted)
{
    const mopla_edges drawn = generated_edges("rmat:7");
    const int64_t count = drawn.count + 2100;
    int32_t *from = scratch(count, sizeof *from), *to = scratch(count, sizeof *to);
    double *weight = random_values(count);
    for (int64_t k = 0; k < count; k++) {
        from[k] = k < drawn.count ? ((const int32_t *)drawn.from)[k] : (int32_t)(k % 50);
        to[k] = k < drawn.count ? ((const int32_t *)drawn.to)[k] : 130;
        weight[k] = k % 7 ? exp(5 * weight[k]) : 0;
    }
    return mopla_edges_from_int32(133, count, from, to, weighted ? weight : NULL);
}

START_TEST(every_storage_meets_its_bound_in_no_more_sweeps_than_the_power_method)
{
    const mopla_format storage = (mopla_format)(_i / 2);
    mopla_edges edges = skewed_graph(_i % 2);
    edges.undirected = _i % 3 == 0;
    mopla_pagerank_options options = pagerank_defaults();
    double *landing = filled(edges.nodes, 0);
    landing[3] = 1, landing[77] = 3;
    options.personalization = _i % 4 == 1 ? landing : NULL;
    options.damping = 0.7;
    const ranked result = ranked_by(graph_of(edges, storage), options);
    OK(result.status);
    expect_within_bound(edges.nodes, result, reference_scores(edges, options));
    ck_assert(result.report.error_bound <= options.tolerance);
    ck_assert(result.report.formats >> (storage == MOPLA_AUTO ? MOPLA_BF16 : storage) & 1);
    if (storage == MOPLA_AUTO || (storage != MOPLA_FP64 && mopla_codec_is_scaled(storage)))
        ck_assert_int_le(result.report.checks, 4);
    options.fixed_iterations = result.report.iterations - 1;
    ck_assert(ranked_by(graph_of(edges, MOPLA_FP64), options).report.error_bound > options.tolerance);
}

START_TEST(fixed_iterations_are_synchronous_and_wide)
{
    const mopla_edges edges = skewed_graph(false);
    mopla_pagerank_options options = pagerank_defaults();
    options.fixed_iterations = _i;
    options.tolerance = 1e-30;
    const ranked result = ranked_by(graph_of(edges, MOPLA_BF16), options);
    OK(result.status);
    ck_assert(result.report.iterations == _i && result.report.stop == MOPLA_STOP_LIMIT);
    const double *expected = reference_scores(edges, options);
    for (int64_t i = 0; i < edges.nodes; i++)
        EXPECT_NEAR(result.scores[i], expected[i], 1024 * DBL_EPSILON * expected[i]);
    expect_within_bound(edges.nodes, result, reference_scores(edges, pagerank_defaults()));
}

START_TEST(a_good_start_is_not_rounded_away)
{
    const mopla_edges edges = skewed_graph(true);
    mopla_pagerank_options options = pagerank_defaults();
    options.start = reference_scores(edges, options);
    const ranked result = ranked_by(graph_of(edges, _i ? MOPLA_SEG16 : MOPLA_FP16), options);
    ck_assert(result.status == MOPLA_OK && result.report.iterations == 1);
    expect_within_bound(edges.nodes, result, options.start);
}

static int cancel_at_three(void *calls, const mopla_progress *progress)
{
    ++*(int *)calls;
    return progress->iteration == 3;
}

START_TEST(a_run_that_is_cut_short_still_bounds_its_error)
{
    const mopla_edges edges = skewed_graph(false);
    mopla_pagerank_options options = pagerank_defaults();
    int calls = 0;
    options.max_iterations = _i == 0 ? 4 : -1;
    options.monitor = _i == 1 ? cancel_at_three : NULL;
    options.monitor_user = &calls;
    options.tolerance = _i == 2 ? 0 : 1e-10;
    const ranked result = ranked_by(graph_of(edges, MOPLA_AUTO), options);
    FAILS(result.status, _i == 1 ? MOPLA_CANCELLED : MOPLA_NOT_CONVERGED,
          _i == 0   ? "limit reached after 4"
          : _i == 1 ? "cancelled after 4"
                    : "stagnated");
    ck_assert(calls == (_i == 1 ? 3 : 0) && result.report.iterations < 200 &&
              result.report.error_bound < 0.5);
    expect_within_bound(edges.nodes, result, reference_scores(edges, options));
}

/* A cycle's modes all decay by the damping alone, which leaves no room for what rounding adds. */
START_TEST(extreme_damping_converges)
{
    const mopla_edges edges = mopla_edges_from_int32(5, 5, NODES(0, 1, 2, 3, 4), NODES(1, 2, 0, 0, 3), NULL);
    mopla_pagerank_options options = pagerank_defaults();
    options.damping = _i < 2 ? 0 : getenv("MOPLA_TEST_SMALL") ? 0.95 : 0.9995;
    const ranked result = ranked_by(graph_of(edges, _i % 2 ? MOPLA_SEG16 : MOPLA_BF16), options);
    OK(result.status);
    expect_within_bound(5, result, reference_scores(edges, options));
}

START_TEST(csr_in_any_form_is_the_same_graph)
{
    const mopla_csr *given = SQUARE(4, 1, 2, 0, 3, 0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0, 0);
    mopla_csr csr = *csr_on_device(given, _i & 1 ? 32 : 64, _i & 2 ? 32 : 64, _i & 1);
    mopla_edges edges = mopla_edges_from_int32(4, 4, NODES(0, 0, 0, 2), NODES(0, 1, 3, 3),
                                               _i & 2 ? NULL : VECTOR(1, 2, 3, 5));
    csr.value = edges.weight ? csr.value : NULL;
    edges.undirected = _i % 3 == 0;
    csr.triangles = edges.undirected ? MOPLA_TRIANGLES_ONE : MOPLA_TRIANGLES_BOTH;
    mopla_graph *graph;
    OK(mopla_graph_create_from_csr(ctx, &csr, NULL, &graph));
    expect_within_bound(4, ranked_by(keep_graph(graph), pagerank_defaults()),
                        reference_scores(edges, pagerank_defaults()));
}

START_TEST(a_large_graph_is_compact_and_the_same_on_any_threads)
{
    mopla_pagerank_options options = pagerank_defaults();
    options.fixed_iterations = 2;
    const double *scores[2];
    const int scale = getenv("MOPLA_TEST_SMALL") ? 11 : 15;
    for (int turn = 0; turn < 2; turn++) {
        use_threads(turn ? 8 : 1);
        const mopla_edges edges = generated_edges(scale == 11 ? "rmat:11" : "rmat:15");
        mopla_graph *graph = graph_of(edges, MOPLA_AUTO);
        mopla_graph_info info = MOPLA_GRAPH_INFO_INIT;
        OK(mopla_graph_describe(graph, &info));
        const ranked result = ranked_by(graph, options);
        const int64_t n = edges.nodes, scores_and_ids = 17 * n;
        ck_assert(info.arcs == 16 * n && info.hubs > 0 && info.sinks > 0);
        ck_assert_int_le(info.bytes + result.report.workspace_bytes + scores_and_ids,
                         9 * info.arcs / 2 + 48 * n);
        scores[turn] = result.scores;
        const double *expected = reference_scores(edges, options);
        for (int64_t i = 0; i < n; i++)
            EXPECT_NEAR(result.scores[i], expected[i], 1024 * DBL_EPSILON * expected[i]);
    }
    EXPECT_SAME(scores[1], scores[0], (int64_t)1 << scale);
}

START_TEST(bad_arguments_are_named)
{
    mopla_graph *graph;
    const double weights[] = {-1, NAN, INFINITY};
    for (int k = 0; k < 3; k++) {
        const mopla_edges edges =
            mopla_edges_from_int32(2, 2, NODES(0, 1), NODES(1, 0), VECTOR(1, weights[k]));
        FAILS(mopla_graph_create(ctx, &edges, NULL, &graph), MOPLA_INVALID_INPUT,
              "edge 2, from node 1 to node 0, has the weight");
    }
    mopla_edges edges = mopla_edges_from_int64(2, 1, (const int64_t[]){0}, (const int64_t[]){1L << 32}, NULL);
    FAILS(mopla_graph_create(ctx, &edges, NULL, &graph), MOPLA_INVALID_INPUT,
          "node 4294967296, leaves the graph");
    edges.nodes = 0;
    FAILS(mopla_graph_create(ctx, &edges, NULL, &graph), MOPLA_INVALID_INPUT, "empty");
    FAILS(mopla_graph_create_from_csr(ctx, from_dense(1, 2, VECTOR(1, 1)), NULL, &graph), MOPLA_INVALID_INPUT,
          "square");
    edges = mopla_edges_from_int32(2, 1, NODES(0), NODES(1), NULL);
    mopla_graph_options fixed = MOPLA_GRAPH_OPTIONS_INIT;
    fixed.storage = MOPLA_FIXED16;
    FAILS(mopla_graph_create(ctx, &edges, &fixed, &graph), MOPLA_INVALID_INPUT, "floating format");

    graph = graph_of(edges, MOPLA_AUTO);
    mopla_pagerank_options options = pagerank_defaults();
    const double dampings[] = {1, -0.1, NAN};
    const double *const vectors[] = {VECTOR(1, -2), VECTOR(0, 0), VECTOR(1, NAN)};
    const char *const words[] = {"negative entry -2", "zero at every node", "entry 2 of the personalization"};
    for (int k = 0; k < 3; k++) {
        options.damping = dampings[k];
        FAILS(ranked_by(graph, options).status, MOPLA_INVALID_INPUT, "the damping is");
        options.damping = 0.85;
        options.personalization = vectors[k];
        FAILS(ranked_by(graph, options).status, MOPLA_INVALID_INPUT, words[k]);
    }
    FAILS(mopla_pagerank(graph, NULL, NULL, NULL), MOPLA_INVALID_INPUT, "NULL");
}

START_TEST(rounding_does_not_pile_up_in_a_star)
{
    enum { N = 200 };
    int32_t *centre = scratch(N, sizeof *centre), *leaves = scratch(N, sizeof *leaves);
    for (int32_t k = 0; k < N - 1; k++)
        leaves[k] = k + 1;
    mopla_edges edges = mopla_edges_from_int32(N, N - 1, centre, leaves, NULL);
    edges.undirected = true;
    mopla_pagerank_options options = pagerank_defaults();
    options.damping = on_slow_gpu() ? 0.5 : 0.999;
    const ranked result = ranked_by(graph_of(edges, MOPLA_FP64), options);
    OK(result.status);
    EXPECT_NEAR(result.scores[0], (options.damping + (1 - options.damping) / N) / (1 + options.damping),
                1e-10);
}

/* The first sweep moves all of the score from the leaves to the centre, and then replaces it. */
START_TEST(a_score_that_shrinks_is_not_rounded_to_nothing)
{
    enum { MOST = 400 };
    int32_t *centre = scratch(MOST, sizeof *centre), *leaves = scratch(MOST, sizeof *leaves);
    double *landing = filled(MOST, 0);
    mopla_pagerank_options options = pagerank_defaults();
    options.damping = 0.9999;
    options.personalization = landing;
    for (int32_t k = 0; k < MOST - 1; k++) {
        leaves[k] = k + 1;
        landing[k] = k % 25 == 1;
    }
    for (int n = 200; n < MOST; n += getenv("MOPLA_TEST_SMALL") || on_slow_gpu() ? 200 : 10) {
        mopla_edges edges = mopla_edges_from_int32(n, n - 1, centre, leaves, NULL);
        edges.undirected = true;
        const ranked result = ranked_by(graph_of(edges, MOPLA_BF16), options);
        OK(result.status);
        EXPECT_NEAR(result.scores[0], options.damping / (1 + options.damping), 1e-10);
    }
}

/* The first corrections are then far larger than the residual that they leave. */
START_TEST(a_small_damping_does_not_overflow_fp16)
{
    mopla_pagerank_options options = pagerank_defaults();
    options.damping = 0.02 * _i;
    options.personalization = VECTOR(1, 0);
    const ranked result = ranked_by(
        graph_of(mopla_edges_from_int32(2, 2, NODES(0, 1), NODES(1, 0), NULL), MOPLA_FP16), options);
    OK(result.status);
    EXPECT_NEAR(result.scores[0], 1 / (1 + options.damping), 1e-10);
}

START_TEST(a_tolerance_below_rounding_ends_soon_at_a_high_damping)
{
    const mopla_edges edges = mopla_edges_from_int32(5, 4, NODES(0, 1, 2, 3), NODES(1, 2, 3, 4), NULL);
    mopla_pagerank_options options = pagerank_defaults();
    options.damping = 0.9999;
    options.tolerance = 1e-12;
    const ranked result = ranked_by(graph_of(edges, MOPLA_FP64), options);
    FAILS(result.status, MOPLA_NOT_CONVERGED, "stagnated");
    ck_assert(result.report.iterations < 200 && result.report.error_bound < 1e-10);
}

/* The power method's error falls by the damping alone where a graph has closed parts. */
static int64_t power_sweeps(mopla_pagerank_options options)
{
    return (int64_t)(log(options.tolerance * (1 - options.damping)) / log(options.damping));
}

START_TEST(extrapolation_halves_the_sweeps_on_a_web)
{
    const mopla_format storages[] = {MOPLA_FP64, MOPLA_FP32, MOPLA_BF16, MOPLA_FP16, MOPLA_SEG32};
    if (_i > 1 && skips_long_run())
        return;
    mopla_edges edges = generated_edges(on_slow_gpu() ? "web:150" : "web:1500");
    mopla_pagerank_options options = pagerank_defaults();
    double *weights = random_values(edges.count);
    for (int64_t k = 0; k < edges.count; k++)
        weights[k] = fabs(weights[k]);
    edges.weight = _i >= 5 ? weights : NULL;
    options.personalization = _i % 3 == 2 ? weights : NULL;
    options.damping = _i >= 5 ? 0.99 : 0.85;
    const ranked result = ranked_by(graph_of(edges, storages[_i % 5]), options);
    OK(result.status);
    expect_within_bound(edges.nodes, result, reference_scores(edges, options));
    ck_assert_int_le(result.report.iterations, power_sweeps(options) / (_i >= 5 ? 4 : 2));
}

/* A third of each jump lands on sinks. If it came back a sweep later, the run would be slow enough to
 * extrapolate. */
START_TEST(sinks_do_not_slow_the_sweeps)
{
    if (skips_long_run())
        return;
    const mopla_edges edges = generated_edges("rmat:14");
    const ranked result = ranked_by(graph_of(edges, MOPLA_BF16), pagerank_defaults());
    OK(result.status);
    expect_within_bound(edges.nodes, result, reference_scores(edges, pagerank_defaults()));
    ck_assert(result.report.formats == (1 << MOPLA_BF16 | 1 << MOPLA_FP64));
}

START_TEST(a_local_graph_is_extrapolated_in_fp32_and_the_same_on_any_threads)
{
    if (on_slow_gpu()) {
        skip_test("a graph of many windows, in the emulator");
        return;
    }
    ranked results[2];
    for (int turn = 0; turn < 2; turn++) {
        use_threads(turn ? 3 : 1);
        const mopla_edges edges = generated_edges("web:40001");
        mopla_pagerank_options options = pagerank_defaults();
        options.damping = 0.5;
        results[turn] = ranked_by(graph_of(edges, MOPLA_AUTO), options);
        OK(results[turn].status);
        ck_assert(results[turn].report.formats == (1 << MOPLA_FP32 | 1 << MOPLA_FP64));
        if (turn == 0)
            expect_within_bound(edges.nodes, results[0], reference_scores(edges, options));
    }
    EXPECT_SAME(results[1].scores, results[0].scores, 40001);
}

TEST_FILE(kernels, pagerank)
{
    tcase_add_test(tests, rounding_does_not_pile_up_in_a_star);
    tcase_add_loop_test(tests, small_graphs_have_their_known_scores, 0, CASES);
    tcase_add_test(tests, the_tolerance_does_not_grow_with_the_nodes);
    tcase_add_loop_test(tests, every_storage_meets_its_bound_in_no_more_sweeps_than_the_power_method, 0,
                        2 * STORAGES);
    tcase_add_loop_test(tests, fixed_iterations_are_synchronous_and_wide, 0, 3);
    tcase_add_loop_test(tests, a_good_start_is_not_rounded_away, 0, 2);
    tcase_add_loop_test(tests, a_run_that_is_cut_short_still_bounds_its_error, 0, 3);
    tcase_add_loop_test(tests, extreme_damping_converges, 0, 4);
    tcase_add_loop_test(tests, csr_in_any_form_is_the_same_graph, 0, 4);
    tcase_add_test(tests, a_large_graph_is_compact_and_the_same_on_any_threads);
    tcase_add_loop_test(tests, extrapolation_halves_the_sweeps_on_a_web, 0, 10);
    tcase_add_test(tests, a_score_that_shrinks_is_not_rounded_to_nothing);
    tcase_add_loop_test(tests, a_small_damping_does_not_overflow_fp16, 0, 3);
    tcase_add_test(tests, a_tolerance_below_rounding_ends_soon_at_a_high_damping);
    tcase_add_test(tests, sinks_do_not_slow_the_sweeps);
    tcase_add_test(tests, a_local_graph_is_extrapolated_in_fp32_and_the_same_on_any_threads);
    tcase_add_test(tests, bad_arguments_are_named);
}
