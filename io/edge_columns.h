/* Where an edge list's data begin, and which columns hold what. */
#ifndef MOPLA_IO_EDGE_COLUMNS_H
#define MOPLA_IO_EDGE_COLUMNS_H

#include <mopla/io.h>

#include "io/records.h"

typedef struct edge_columns {
    const record *header; /* in the file's sample, or NULL. It and all above it are skipped */
    bool guessed;         /* its words are not known ones, so they may yet turn out to be nodes */
    int from, to, weight;
    int most_fields; /* where more would show that a comma has cut a name or a weight; or 0 */
    int kind;        /* Gephi's column of Directed and Undirected; or -1 */
    bool doubtful;   /* other columns might be the ends as well */
    bool undirected; /* the file says so */
} edge_columns;

mopla_status edge_columns_find(record_file *file, const mopla_edges_options *options, edge_columns *columns);

#endif
