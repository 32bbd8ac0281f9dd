/* A caller's edges or CSR, on the host, read as arcs a chunk at a time. */
#ifndef MOPLA_SPARSE_GRAPH_ARCS_H
#define MOPLA_SPARSE_GRAPH_ARCS_H

#include <mopla/graph.h>

#include "core/context.h"

typedef struct arc_list {
    mopla_edges edges;
    int64_t *row_start;      /* from 0, in place of edges.from; or NULL */
    int64_t rows, first_row; /* of those, on several processes */
    void *copies[3];         /* that the list owns */
    int64_t sources;         /* the nodes, and then any others that arcs come from */
    uint8_t *waiting;        /* marks the nodes with such an arc; or NULL */
} arc_list;

/* Release the list whether or not these succeed. They do not check the edges: see arcs_check. All
 * processes call the second, and must agree on how it ended. */
mopla_status arcs_from_edges(mopla_context *ctx, const mopla_edges *edges, arc_list *list);
mopla_status arcs_from_csr(mopla_context *ctx, const mopla_csr *csr, arc_list *list);
void arcs_release(mopla_context *ctx, arc_list *list);

/* Refuse a node out of range, or a weight that is negative or not finite. */
mopla_status arcs_check(mopla_context *ctx, const arc_list *list);

enum { CHUNK_EDGES = 512 };

typedef struct arc_chunk {
    int count;
    int32_t from[2 * CHUNK_EDGES], to[2 * CHUNK_EDGES];
    double weight[2 * CHUNK_EDGES]; /* if there are any */
} arc_chunk;

/* The arcs of up to CHUNK_EDGES checked edges from *next, which moves past them. False at `end`. */
bool arcs_read(const arc_list *list, int64_t *next, int64_t end, arc_chunk *chunk);

#endif
