/* `mopla pagerank`: what was asked and what came of it. */
#ifndef MOPLA_CLI_PAGERANK_PAGERANK_H
#define MOPLA_CLI_PAGERANK_PAGERANK_H

#include <stdio.h>

#include "cli/common/flags.h"
#include "cli/common/ranks.h"

typedef struct pagerank_request {
    const char *problem, *columns, *x0, *out, *plot;
    text_list personalize;
    bool weighted, undirected, directed, adjacency;
    int header;
    int64_t top, chosen_columns[3];
    mopla_graph_options graph;
    mopla_pagerank_options ranking;
} pagerank_request;

typedef struct pagerank_outcome {
    const char *name;
    mopla_status status;
    int64_t edges;
    bool undirected;
    mopla_labels *labels;
    mopla_graph_info graph;
    const text_list *personalize;
    int count; /* of columns: one for each personalisation, and at least one */
    mopla_pagerank_report reports[MOST_TEXTS];
    double *scores; /* all of them, a column after another, on the first rank's host */
    /* Each column's first nodes by falling score. The first column has all, if they are to be written. */
    int32_t *rankings[MOST_TEXTS];
    traffic sent;
    double setup_seconds, solve_seconds;
} pagerank_outcome;

/* report.c */

/* False if there is no memory for the ranking. */
bool rank_nodes(const pagerank_request *request, pagerank_outcome *outcome);
void write_scores(FILE *file, const void *outcome);
void print_pagerank_summary(FILE *stream, const invocation *run, const pagerank_request *request,
                            const pagerank_outcome *outcome);
void print_pagerank_json(const invocation *run, const pagerank_request *request,
                         const pagerank_outcome *outcome);

/* Returns the exit status. argv[0] is the command's name; for `tuning`, see invocation_begin. */
int pagerank_command(const invocation *tuning, int argc, char **argv);

#endif
