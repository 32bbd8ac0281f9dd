/* `mopla pagerank`, run through a shell. */
#include <jansson.h>

#include "tests/support/support.h"

START_TEST(it_prints_and_writes_the_nodes_by_their_own_ids)
{
    write_file("links.csv", "source,target\n=cmd(),\"#b, c\"\n-5,\"#b, c\"\n");
    json_t *object =
        json_loads(expect_exit("pagerank links.csv --top 1 --out scores.csv --json", 0).out, 0, NULL);
    const char *node;
    int nodes, edges, converged;
    double score, bound;
    ck_assert(json_unpack(object, "{si si sb sf s[{ss sf}!]}", "nodes", &nodes, "edges", &edges, "converged",
                          &converged, "error_bound", &bound, "top", "node", &node, "score", &score) == 0);
    ck_assert(nodes == 3 && edges == 2 && converged && bound <= 1e-10 && strcmp(node, "#b, c") == 0);
    EXPECT_NEAR(score, 27.0 / 47, 1e-10);
    json_decref(object);
    const char *written = read_file("scores.csv");
    ck_assert(strstr(written, "node,score\n\"#b, c\",0.574468") == written &&
              strstr(written, "\n'=cmd(),0.2127") && strstr(written, "\n-5,0.2127"));
    ck_assert(strstr(expect_exit("pagerank links.csv --x0 scores.csv", 0).out, "converged after 1 sweep:"));
}

START_TEST(the_top_nodes_are_the_first_of_all)
{
    expect_exit(
        "$mopla generate rmat:6 --out g.mtx && pagerank g.mtx --out - --quiet | sed -n '2,6s/,.*//p' >all && "
        "pagerank --problem rmat:6 --top 5 | awk 'NF == 3 && $1 > 0 && $1 < 6 {print $3}' >top && "
        "test $(wc -l <top) = 5 && cmp all top",
        0);
}

START_TEST(its_flags_change_the_scores)
{
    write_file("g", "0 1 1\n1 2 3\n");
    write_file("seeds", "2\n");
    ck_assert(strstr(expect_exit("pagerank g --personalize seeds", 0).out, "1.0000000000  2\n"));
    ck_assert(strstr(expect_exit("pagerank g --undirected --weighted --damping 0.5 --iterations 1", 0).out,
                     "0.2916666667  2\n"));
    write_file("g", "Type,Target,Source,Weight\nDirected,1,0,1\nUndirected,2,1,3\n");
    ck_assert(strstr(expect_exit("pagerank g --undirected --weighted --damping 0.5 --iterations 1", 0).out,
                     "0.2916666667  2\n"));
    ck_assert(strstr(expect_exit("pagerank g --directed --personalize seeds", 0).out, "1.0000000000  2\n"));
    ck_assert(strstr(expect_exit("pagerank g", 2).err, "--directed or --undirected"));
}

static const struct {
    const char *arguments;
    int exit_status;
    const char *words;
} failures[] = {
    {"g --damping 1", 2, "--damping is 1"},
    {"g --damping -0.5", 2, "-0.5"},
    {"g --weighted", 2, "g, line 2: the weight -1 is negative"},
    {"g --personalize seeds", 2, "seeds, line 1: the graph has no node '9'"},
    {"/dev/null", 2, "is empty"},
    {"--problem poisson:3", 2, "rmat:SCALE and web:PAGES are graphs"},
    {"--problem rmat:31", 2, "limit"},
    {"g --max-iter 2", 1, "limit reached after 2 sweeps"},
    {"g --out absent/scores.csv", 3, "cannot write"},
};

START_TEST(a_failure_has_its_status_and_its_cause)
{
    char script[128];
    write_file("g", "0 1 1\n1 2 -1\n");
    write_file("seeds", "9\n");
    snprintf(script, sizeof script, "pagerank %s", failures[_i].arguments);
    const char *err = expect_exit(script, failures[_i].exit_status).err;
    EXPECT(strstr(err, failures[_i].words), "%s", err);
}

START_TEST(the_plot_names_each_width)
{
    if (!can_plot()) {
        skip_test(NO_GNUPLOT);
        return;
    }
    expect_exit("pagerank --problem rmat:6 --storage seg16 --plot p.svg", 0);
    const char *plot = read_file("p.svg");
    ck_assert(strstr(plot, "reading seg16") && strstr(plot, "reading seg32") &&
              strstr(plot, "reading fp64") && strstr(plot, "L1 error"));
}

/* On a cycle of two, the node that takes the jumps has 1 / (1 + d). */
START_TEST(each_personalisation_has_a_column)
{
    write_file("pair.txt", "a b\nb a\n");
    write_file("=a", "a\n");
    write_file("b", "b\n");
    const run result = expect_exit(
        "pagerank pair.txt --damping 0.25 --tol 1e-14 --personalize =a --personalize b --out s.csv", 0);
    ck_assert(strstr(result.out, "for =a\n     1  0.8000000000  a") &&
              strstr(result.out, "for b\n     1  0.8000000000  b"));
    const char *written = read_file("s.csv"), *first = strstr(written, "=a,b\na,");
    ck_assert(first && first[-1] == '\'');
    char *rest;
    const double own = strtod(first + 7, &rest), other = strtod(rest + 1, NULL);
    EXPECT_NEAR(own, 0.8, 1e-14);
    EXPECT_NEAR(other, 0.2, 1e-14);
    ck_assert(
        strstr(expect_exit("pagerank pair.txt --personalize b --personalize =a --json", 0).out, "columns"));
    expect_exit("pagerank pair.txt --personalize b --personalize =a --out =a", 2);
}

TEST_FILE(command, pagerank_command)
{
    tcase_add_test(tests, it_prints_and_writes_the_nodes_by_their_own_ids);
    tcase_add_test(tests, the_top_nodes_are_the_first_of_all);
    tcase_add_test(tests, its_flags_change_the_scores);
    tcase_add_loop_test(tests, a_failure_has_its_status_and_its_cause, 0, sizeof failures / sizeof *failures);
    tcase_add_test(tests, each_personalisation_has_a_column);
    tcase_add_test(tests, the_plot_names_each_width);
}
