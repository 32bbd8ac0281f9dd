/* Edge lists, and files of values for their nodes. */
#include "tests/support/support.h"

static mopla_edges_options reading(const char *flags)
{
    mopla_edges_options options = MOPLA_EDGES_OPTIONS_INIT;
    options.weighted = strchr(flags, 'w') != NULL;
    options.adjacency = strchr(flags, 'a') != NULL;
    options.header = strchr(flags, 'y')   ? MOPLA_HEADER_PRESENT
                     : strchr(flags, 'n') ? MOPLA_HEADER_ABSENT
                                          : MOPLA_HEADER_AUTO;
    options.columns[0] = strchr(flags, 'c') ? 2 : 0;
    options.columns[1] = strchr(flags, 'c') ? 3 : 0;
    return options;
}

/* As "a>b:2|b>c:1", or with = for an undirected edge. */
static const char *spelled(read_graph graph)
{
    enum { BYTES = 512 };
    char *text = scratch(BYTES, 1);
    const mopla_edges *edges = graph.edges;
    for (int64_t k = 0; k < edges->count; k++) {
        snprintf(text + strlen(text), BYTES - strlen(text), "%s%s%c", k ? "|" : "",
                 mopla_labels_id(graph.labels, ((const int32_t *)edges->from)[k],
                                 (char[MOPLA_NUMBER_ID_BYTES]){0}),
                 edges->undirected ? '=' : '>');
        snprintf(
            text + strlen(text), BYTES - strlen(text), "%s",
            mopla_labels_id(graph.labels, ((const int32_t *)edges->to)[k], (char[MOPLA_NUMBER_ID_BYTES]){0}));
        if (edges->weight)
            snprintf(text + strlen(text), BYTES - strlen(text), ":%g", edges->weight[k]);
    }
    return text;
}

#define BANNER "%%MatrixMarket matrix coordinate "

static const struct {
    const char *text, *flags, *expected;
} readings[] = {
    {"# Directed graph\n# FromNodeId\tToNodeId\n30\t14\n14\t3\n", "", "30>14|14>3"},
    {"# Undirected graph: x.txt\n1\t2\n", "", "1=2"},
    {"% sym posweighted\n% 2 3 3\n1 2  1.5\n2 3\t2 1407470400\n", "w", "1=2:1.5|2=3:2"},
    {"% sym is short for something\n1 2 -1\n", "", "1>2"},
    {"\xef\xbb\xbfu,v\r\n0,1\r\n\r\n,\r\n1 , 2,\r\n", "", "0>1|1>2"},
    {"Links in March\n\nciting;cited;share\n1;2;0,5\n2;3;1,25\n", "w", "1>2:0.5|2>3:1.25"},
    {"sep=,\r\n1,2\r\n2,3\r\n\x1a", "", "1>2|2>3"},
    {"a|b|0,5\nb|c|1,25\n", "w", "a>b:0.5|b>c:1.25"},
    {"gi|1,gi|2\ngi|2,gi|3\n", "", "gi|1>gi|2|gi|2>gi|3"},
    {"from,to\n1,2,0.5\n", "w", "1>2:0.5"},
    {"1 2 0,5\n2 3 1,25\n", "w", "1>2:0.5|2>3:1.25"},
    {"Source,Target,Type,Weight\nNew York,\"Paris, \"\"TX\"\"\",Directed,2\n", "w",
     "New York>Paris, \"TX\":2"},
    {"weight\tto\tfrom\n3\tb b\ta\n", "w", "a>b b:3"},
    {",left,right\n0,5,6\n1,6,7\n", "", "5>6|6>7"},
    {"\"from\" \"to\"\n\"1\" 5 6\n\"2\" 6 7\n", "", "5>6|6>7"},
    {"who whom times\nann bob 2\nbob ann 1\n", "w", "ann>bob:2|bob>ann:1"},
    {"a b\nb c\nc 1\n", "", "a>b|b>c|c>1"},
    {"1 2 {'weight': 3, 'colour': 'red'}\n2 3 {}\n3 1 # back\n", "", "1>2|2>3|3>1"},
    {"18446744073709551615 -9223372036854775808\n007 7\n18446744073709551616 7.0\n", "",
     "18446744073709551615>-9223372036854775808|007>7|18446744073709551616>7"},
    {"1.000000000000000000e+00 1.200000000000000000e+01\n1.10 1.1\n", "", "1>12|1.10>1.1"},
    {"start,end,source,target\n1,2,a,b\n", "", "a>b"},
    {"a,weight,b\n1,0.5,2\n", "w", "1>2:0.5"},
    {"1E+05 2\n2 1E5\n", "", "100000>2|2>1E5"},
    {"1e+05 2\n2 100000\n", "", "100000>2|2>100000"},
    {"0: 1 2\n1: 0\n", "a", "0>1|0>2|1>0"},
    {"2024,x,y\n2025,y,z\n", "c", "x>y|y>z"},
    {"one two\nred green\n", "y", "red>green"},
    {"from to\nto from\n", "n", "from>to|to>from"},
    {"1 2 3 4 5 6 7 8 9 1 2 3 4 5 6 7 8 9\n10\n2 1\n", "a",
     "1>2|1>3|1>4|1>5|1>6|1>7|1>8|1>9|1>1|1>2|1>3|1>4|1>5|1>6|1>7|1>8|1>9|2>1"},
    {"a b {'weight': 2, 'kind': 'x'}\nb c {}\n", "", "a>b|b>c"},
    {"a b {'kind': 'x;y', 'more': {'a': 1, 'b': 2}}\n", "", "a>b"},
    {"New York,Boston,{'weight': 2, 'kind': 'x'}\n", "", "New York>Boston"},
    {"a, b, {'weight': 2}\n", "", "a>b"},
    {"{1-2},{3-4}\n", "", "{1-2}>{3-4}"},
    {"(0, 0) (0, 1) {}\n(0, 1) (1, (2, 3)) {'weight': 1}\n", "", "(0, 0)>(0, 1)|(0, 1)>(1, (2, 3))"},
    {"(0, 0) (0, 1) 2.5\n", "w", "(0, 0)>(0, 1):2.5"},
    {"a (0, 1)\n", "", "a>(0, 1)"},
    {"\"Smith, J\" \"Lee, K\"\n", "", "Smith, J>Lee, K"},
    {"Dwayne \"Rock\" Johnson,5\" disk\n", "", "Dwayne \"Rock\" Johnson>5\" disk"},
    {" source target\n0 5 6\n1 6 7\n", "", "5>6|6>7"},
    {"(0, 0),(0, 1)\n", "", "(0, 0)>(0, 1)"},
    {"(0, 0) (1, 0) (0, 1)\n(1, 0)\n", "a", "(0, 0)>(1, 0)|(0, 0)>(0, 1)"},
    {"(+)-menthol,(old) name\n", "", "(+)-menthol>(old) name"},
    {"Smith,J Lee,K\nLee,K Kim,S\n", "", "Smith,J>Lee,K|Lee,K>Kim,S"},
    {"Smith,J Lee,K {}\n", "", "Smith,J>Lee,K"},
    {"0,0 0,1 2\n0,1 1,1 3\n", "w", "0,0>0,1:2|0,1>1,1:3"},
    {"gi|1 gi|2\ngi|2 gi|3\n", "", "gi|1>gi|2|gi|2>gi|3"},
    {"a b 0,5\nb c 1,25\n", "w", "a>b:0.5|b>c:1.25"},
    {"Paris,Ann Lee,3\nRome,Bob Ray,4\n", "w", "Paris>Ann Lee:3|Rome>Bob Ray:4"},
    {"Ann Lee,Bob Ray,friend\n", "", "Ann Lee>Bob Ray"},
    {"Smith,J Lee,K\n", "c", "J Lee>K"},
    {"a b friend\nb c foe\n", "", "a>b|b>c"},
    {"1 2 friend\n3 4 old foe\n", "", "1>2|3>4"},
    {"a b 2024-01-05T10:00\nc d 2024-01-06T11:00\n", "", "a>b|c>d"},
    {"\"a\" \"New York\" \"visits\"\n", "", "a>New York"},
    {"from to type\na b friend\n", "", "a>b"},
    {"1\t2\n2 3\n3\t1\n", "", "1>2|2>3|3>1"},
    {"1\t2\t5\n2\t3 6\n3\t1\t7\n", "w", "1>2:5|2>3:6|3>1:7"},
    {"a\tb\t5\nb\ta 6\n", "w", "a>b:5|b>a:6"},
    {"a\tb\t5\nb\tApollo 11\nNew York\ta\n", "", "a>b|b>Apollo 11|New York>a"},
    {"user,item,rating\n1,10,4.5\n2,11,3\n", "", "1>10|2>11"},
    {"i,j,x\n1,2,0.5\n2,3,1.5\n3,1,2\n", "", "1>2|2>3|3>1"},
    {"emp,boss,dept\n1,3,sales\n2,3,ops\n3,4,ops\n", "", "1>3|2>3|3>4"},
    {"ann,New York,USA\nbob,Los Angeles,USA\n", "", "ann>New York|bob>Los Angeles"},
    {"0,Room 0,Room 28\n1,Room 0,Room 22\n", "c", "Room 0>Room 28|Room 0>Room 22"},
    {"a b 1\nb c NA\nc d NaN\nd e -inf\n", "", "a>b|b>c|c>d|d>e"},
    {",1,2\n,2,3\n", "", "1>2|2>3"},
    {",0,1\n0,5,6\n1,6,7\n", "", "5>6|6>7"},
    {" 0 1 2\n3 5 6 2\n8 6 7 4\n", "w", "5>6:2|6>7:4"},
    {" source target\n3 5 6\n8 6 7\n", "", "5>6|6>7"},
    {"0,1\n0,2\n1,2\n", "", "0>1|0>2|1>2"},
    {"Links\n;;who;whom;times\n;;ann;bob;2\n", "w", "ann>bob:2"},
    {"\"\",\"a\",\"b\"\n", "", "a>b"},
    {",1,2\nx,2,3\n", "c", "1>2|2>3"},
    {"followed,follower\nbob,cy\n", "", "cy>bob"},
    {"Source,Target,Type\n1,2,Undirected\n2,3,Undirected\n", "", "1=2|2=3"},
    {BANNER "real symmetric\n3 3 2\n2 1 -4\n2 1 5\n", "", "2=1|2=1"},
    {"A title\n" BANNER "integer general\n3 3 1\n2 3 4\n", "w", "2>3:4"},
};

START_TEST(a_file_is_read_as_its_writer_meant)
{
    ck_assert_str_eq(spelled(graph_from(write_file("graph", readings[_i].text), reading(readings[_i].flags))),
                     readings[_i].expected);
}

static const struct {
    const char *text, *flags, *words;
} refusals[] = {
    {"", "", "is empty"},
    {"# nothing\nsource,target\n", "", "is empty"},
    {"1 2\n3\n", "", "line 2: the line is short"},
    {"a,b\nb,c\nNew York\n", "", "line 3: the line is short"},
    {"1,2\n2,3\n,4\n", "", "line 3: a node's id is empty"},
    {"1 2 1\n2 3\n", "w", "line 2: the line is short: it has no plain weight"},
    {"1 2 1\n\n2 3 -1\n", "w", "line 3: the weight -1 is negative"},
    {"1 2 1\n2 3 inf\n", "w", "line 2: the value 'inf' is not finite"},
    {"1 2 1\n2 3 heavy\n", "w", "line 2: 'heavy' is not a number"},
    {"from,to,weight\na,b,1,500\na,c,20\n", "w", "line 2: the line has 4 fields, but the header has 3"},
    {"from,to\nann,bob\nSmith, John,bob\n", "", "line 3: the line has 3 fields"},
    {"a;c;2,5\na;b;1.500\n", "w", "the point on line 2 may mark thousands"},
    {"1 2 3 4\n2 3\n3 1 2\n", "", "adjacency"},
    {"Table 1\n1 2\n2 3\n3 1\n", "", "line 1: 'Table' and '1' may be a title or an edge"},
    {"u v\nw x\nx u\n", "", "line 1: the line looks like a header, but 'u' is also a node"},
    {"a,b\nb,\"c\nd\"\n", "", "line 2: a quote is not closed"},
    {"Smith,J Lee,K\n", "", "line 1: either ',' or the spaces may separate the nodes"},
    {"Smith, J Lee, K\nLee, K Kim, S\n", "", "line 1: either ','"},
    {"a b x,y\nb c z,y\n", "", "line 1: either ','"},
    {"(1, 2)\n(2, 3)\n", "", "line 1: the line is short"},
    {"New York Boston\nBoston Los Angeles\n", "", "line 1: 'Boston' would be ignored"},
    {"Boston Chicago\nNew York Boston\n", "", "line 2: 'Boston' would be ignored"},
    {"from to\nNew York Boston\n", "", "line 2: 'Boston' would be ignored"},
    {"Moon Apollo 11 {}\n", "", "line 1: '11' would be ignored"},
    {"a pp b\nb pp c\nc pp a\n", "", "line 1: 'b' would be ignored"},
    {"0,a,b\n1,b,c\n", "", "line 1: column 3, which has 'b', may hold an end"},
    {"0,1\n17,4\n4,9\n", "", "line 1: 0 and 1 may number the columns"},
    {"0,1\n2,40\n17,23\n", "", "line 1: 0 and 1 may number the columns"},
    {"0,1\n0,1\n0,2\n", "", "line 1: 0 and 1 may number the columns"},
    {"0,1,2\n0,2,0.5\n1,2,1.5\n", "w", "line 1: 0 and 1 may number the columns"},
    {"2,150,320\n3,410,170\n7,220,390\n8,380,150\n12,300,260\n", "", "line 1: column 3"},
    {"8,150,320\n3,410,170\n12,220,390\n2,380,150\n7,300,260\n", "", "line 1: column 3"},
    {"0,15 Main,49 Main\n1,16 Main,19 Main\n", "", "line 1: column 3"},
    {"0,n0,n106\n1,n1,n114\n", "", "line 1: column 3"},
    {"0,Room 0,Room 28\n1,Room 0,Room 22\n", "", "line 1: column 3"},
    {"0,gi|1,gi|2\n1,gi|3,gi|4\n", "", "line 1: column 3"},
    {"a\tb\t5\nNew York\t6\nb\tc\t7\n", "w", "line 2: the line is short"},
    {"#ai,#ml\nbob,#ai\n", "", "line 1: this may be a comment or an edge"},
    {"Boston Chicago\nLi Wei Nan\n", "", "line 2: 'Nan' would be ignored"},
    {"id,left,right\n1,5,6\n2,6,5\n", "", "line 2: column 3"},
    {"1\t2\t5\n2\t3\t1 234\n", "w", "line 2: '1 234' is not a number"},
    {"source,target\n#ai,#ml\nbob,#ai\n", "", "line 2: this may be a comment or an edge"},
    {"Source,Target,Type\n1,2,Directed\n2,3,Undirected\n", "", "line 3: this edge is undirected"},
    {"#DIV/0!,2\n2,3\n", "", "line 1: a spreadsheet's error"},
    {"1,2\n2,#N/A\n", "", "line 2: a spreadsheet's error"},
    {"% bip unweighted\n1 1\n", "", "bipartite"},
    {BANNER "real general\n2 2 1\n1 2 -3\n", "w", "line 3: the weight -3 is negative"},
    {BANNER "pattern general\n2 2 1\n1 2\n", "w", "no weights"},
    {BANNER "pattern general\n2 3 1\n1 2\n", "", "square"},
    {BANNER "pattern general\n0 0 0\n", "", "is empty"},
};

START_TEST(a_fault_is_named_with_its_line)
{
    const mopla_edges_options options = reading(refusals[_i].flags);
    mopla_edges *edges;
    mopla_labels *labels;
    FAILS(mopla_edges_read(ctx, write_file("graph", refusals[_i].text), &options, &edges, &labels),
          MOPLA_INVALID_INPUT, refusals[_i].words);
    ck_assert(!edges && !labels);
}

static const struct {
    const char *text, *words;
} doubts[] = {
    {"ann,bob\n# a comment\nbob,cy\ncy,ann\n", NULL},
    {"#from,to\nann,bob\nbob,cy\ncy,ann\n", NULL},
    {"1 2\n#2 3\n3 1\n", NULL},
    {"fan,idol\nbob,cy\ncy,ann\n", "'fan'"},
    {"source,target\n#ann,bob\nbob,cy\n", "line 2 was skipped as a comment"},
    {"left,right,year\n1,5,6\n5,6,5\n", "columns 1 and 2"},
    {"a b friend\nb c foe\n", "columns 1 and 2"},
    {"ann,bob\nbob,cy\ncy,ann\nANN,bob\n", "'ann' and 'ANN' were taken for two nodes"},
};

START_TEST(a_doubt_is_remarked_on)
{
    const char *remark =
        mopla_labels_remark(graph_from(write_file("graph", doubts[_i].text), reading("")).labels);
    EXPECT(doubts[_i].words ? strstr(remark, doubts[_i].words) != NULL : !*remark, "the remark is '%s'",
           remark);
}

START_TEST(a_long_list_keeps_every_id)
{
    enum { COUNT = 30000 };
    FILE *file = fopen("graph", "w");
    for (long k = 0; k < COUNT; k++)
        fprintf(file, _i ? "n%ld n%ld\n" : "%ld %ld\n", k << 40, (k + 1) % COUNT << 40);
    ck_assert(fclose(file) == 0);
    const read_graph graph = graph_from("graph", reading(""));
    ck_assert(graph.edges->nodes == COUNT && graph.edges->count == COUNT &&
              !mopla_labels_id(graph.labels, COUNT, (char[MOPLA_NUMBER_ID_BYTES]){0}));
    for (long k = 0; k < COUNT; k++)
        EXPECT(strtol(mopla_labels_id(graph.labels, k, (char[MOPLA_NUMBER_ID_BYTES]){0}) + _i, NULL, 10) ==
                       k << 40 &&
                   ((const int32_t *)graph.edges->to)[k] == (k + 1) % COUNT,
               "edge %ld", k);
}

static const struct {
    const char *usual, *late, *words;
} late_lines[] = {
    {"1\t2\n", "7 8\n", NULL},
    {"a b\n", "New York b\n", "line 101: 'b' would be ignored"},
    {"a a likes\n", "New York a likes\n", "line 101: 'a' would be ignored"},
    {",1,2\n", "7,8,9\n", "line 101: the line starts in a column"},
};

/* Ids wait in a buffer of 4,096 bytes. These fill it unevenly, and some would overflow it alone. */
START_TEST(ids_of_any_length_are_kept_whole)
{
    enum { LINES = 40, STEP = 131 };
    char *text = scratch((int64_t)LINES * (STEP * LINES + 8), 1), *end = text;
    for (int k = 1; k <= LINES; k++) {
        end = (char *)memset(end, 'x', (size_t)k * STEP) + (ptrdiff_t)k * STEP;
        end = stpcpy(end, " hub\n");
    }
    const read_graph graph = graph_from(write_file("long.txt", text), reading("n"));
    ck_assert(graph.edges->count == LINES && graph.edges->nodes == LINES + 1);
    for (int k = 0; k < LINES; k++) {
        const char *id = mopla_labels_id(graph.labels, ((const int32_t *)graph.edges->from)[k],
                                         (char[MOPLA_NUMBER_ID_BYTES]){0});
        ck_assert(strlen(id) == (size_t)(k + 1) * STEP && ((const int32_t *)graph.edges->to)[k] == 1);
    }
}

START_TEST(a_line_after_the_sample_is_judged_alike)
{
    FILE *file = fopen("graph", "w");
    for (int k = 0; k <= 100; k++)
        fputs(k < 100 ? late_lines[_i].usual : late_lines[_i].late, file);
    ck_assert(fclose(file) == 0);
    mopla_edges *edges;
    if (late_lines[_i].words)
        FAILS(mopla_edges_read(ctx, "graph", NULL, &edges, NULL), MOPLA_INVALID_INPUT, late_lines[_i].words);
    else
        ck_assert_str_eq(spelled(graph_from("graph", reading(""))) + 400, "7>8");
}

/* As pandas writes them with no header; a weighted path; and a weighted tree. */
START_TEST(row_numbers_are_not_taken_for_nodes)
{
    FILE *file = fopen("graph", "w");
    for (int k = 0; k < 20; k++)
        fprintf(file, "%d,%d,%d\n", k, _i == 1 ? k + 1 : k / 2, k % 7);
    ck_assert(fclose(file) == 0);
    mopla_edges *edges;
    if (_i == 0)
        FAILS(mopla_edges_read(ctx, "graph", NULL, &edges, NULL), MOPLA_INVALID_INPUT, "line 1: column 3");
    else
        ck_assert_int_eq(graph_from("graph", reading(_i == 1 ? "" : "w")).edges->nodes, _i == 1 ? 21 : 20);
}

START_TEST(written_edges_read_back)
{
    mopla_edges edges = mopla_edges_from_int64(4, 3, (const int64_t[]){1, 1, 3}, (const int64_t[]){2, 2, 1},
                                               _i ? VECTOR(0.5, 2, 0) : NULL);
    edges.base = 1;
    edges.undirected = _i;
    OK(mopla_edges_write(ctx, "graph.mtx.gz", &edges));
    const read_graph graph = graph_from("graph.mtx.gz", reading(_i ? "w" : ""));
    ck_assert(graph.edges->nodes == 4);
    ck_assert_str_eq(spelled(graph), _i ? "2=1:0.5|2=1:2|3=1:0" : "1>2|1>2|3>1");
}

START_TEST(values_are_matched_to_nodes_by_id)
{
    mopla_labels *labels = graph_from(write_file("graph", "New York,=x\n=x,7\n"), reading("")).labels;
    double values[3];
    OK(mopla_labels_read_values(labels, write_file("values", "Seeds\nnode,score\n'=x,0.5\n7,1\n7,2\n"),
                                values));
    EXPECT_SAME(values, VECTOR(0, 0.5, 3), 3);
    OK(mopla_labels_read_values(labels, write_file("values", "Weight,Node\n7,New York\n2,7\n"), values));
    EXPECT_SAME(values, VECTOR(7, 0, 2), 3);
    OK(mopla_labels_read_values(labels, write_file("values", "id;node;note;score\n1;7;new;0,5\n"), values));
    EXPECT_SAME(values, VECTOR(0, 0, 0.5), 3);
    FAILS(mopla_labels_read_values(labels, write_file("values", "note,node,score\nnew,7\n"), values),
          MOPLA_INVALID_INPUT, "line 2: the line is short");
    OK(mopla_labels_read_values(labels, write_file("values", "New York\n7\n"), values));
    FAILS(mopla_labels_read_values(labels, write_file("values", "7 1\n8 1\n"), values), MOPLA_INVALID_INPUT,
          "line 2: the graph has no node '8'");
    FAILS(mopla_labels_read_values(labels, write_file("values", "7 -1\n"), values), MOPLA_INVALID_INPUT,
          "negative");
    FAILS(mopla_labels_read_values(labels, write_file("values", "7 1\n=x\n"), values), MOPLA_INVALID_INPUT,
          "line 2");
    FAILS(mopla_labels_read_values(labels, write_file("values", "\n"), values), MOPLA_INVALID_INPUT,
          "no node");
    EXPECT_SAME(values, VECTOR(1, 0, 1), 3);
}

TEST_FILE(host, edges)
{
    tcase_add_loop_test(tests, a_file_is_read_as_its_writer_meant, 0, sizeof readings / sizeof *readings);
    tcase_add_loop_test(tests, a_fault_is_named_with_its_line, 0, sizeof refusals / sizeof *refusals);
    tcase_add_loop_test(tests, a_doubt_is_remarked_on, 0, sizeof doubts / sizeof *doubts);
    tcase_add_loop_test(tests, a_long_list_keeps_every_id, 0, 2);
    tcase_add_loop_test(tests, a_line_after_the_sample_is_judged_alike, 0,
                        sizeof late_lines / sizeof *late_lines);
    tcase_add_loop_test(tests, row_numbers_are_not_taken_for_nodes, 0, 3);
    tcase_add_loop_test(tests, written_edges_read_back, 0, 2);
    tcase_add_test(tests, ids_of_any_length_are_kept_whole);
    tcase_add_test(tests, values_are_matched_to_nodes_by_id);
}
