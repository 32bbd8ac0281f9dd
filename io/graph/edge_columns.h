/* Where an edge list's data begin, and which columns hold what. */
#ifndef MOPLA_IO_GRAPH_EDGE_COLUMNS_H
#define MOPLA_IO_GRAPH_EDGE_COLUMNS_H

#include <mopla/io.h>

#include "io/text/records.h"

typedef struct edge_columns {
    const record *header; /* in the file's sample, or NULL. It and all above it are skipped */
    bool guessed;         /* the header's words are not known ones, so they may yet turn out to be nodes */
    int from, to, weight;
    /* A line with more fields shows that a comma has cut a name or a weight; 0 for no limit. */
    int most_fields;
    /* In a file separated by blanks: on a line with this many fields or more, a word after the edge's ends
     * may be the rest of a name. 0 if none can be. */
    int spaced_fields;
    int kind;        /* Gephi's column of Directed and Undirected; or -1 */
    bool has_labels; /* a column of words after the ends is taken to describe the edges */
    bool has_values; /* that column has numbers, so NA there is a missing one */
    bool doubtful;   /* other columns might be the ends as well */
    bool undirected; /* the file says so */
} edge_columns;

mopla_status edge_columns_find(record_file *file, const mopla_edges_options *options, edge_columns *columns);

/* Refuse a line whose names a blank may have cut. */
mopla_status edge_columns_check_names(text_file *text, const edge_columns *columns, const record *line);

#endif
