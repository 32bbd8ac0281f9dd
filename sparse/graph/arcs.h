/* A caller's edges or CSR, on the host, read as arcs a chunk at a time. */
#ifndef MOPLA_SPARSE_GRAPH_ARCS_H
#define MOPLA_SPARSE_GRAPH_ARCS_H

#include <mopla/graph.h>

#include "core/context.h"

typedef struct arc_list {
    mopla_edges edges;
    int64_t *row_start;      /* a CSR's row starts, from 0, in place of edges.from; or NULL */
    int64_t rows, first_row; /* the CSR rows that this process has */
    void *copies[3];         /* arrays that the list owns */
    int64_t sources;         /* the count of the nodes and of any other sources of arcs */
    uint8_t *waiting;        /* marks the nodes with an arc from one of those other sources; or NULL */
} arc_list;

/* Make a list, without checking the edges: see arcs_check. The second function is collective, and its caller
 * must agree on the outcome. */
mopla_status arcs_from_edges(mopla_context *ctx, const mopla_edges *edges, arc_list *list);
mopla_status arcs_from_csr(mopla_context *ctx, const mopla_csr *csr, arc_list *list);
void arcs_release(mopla_context *ctx, arc_list *list);

/* Refuse a node out of range, or a weight that is negative or not finite. */
mopla_status arcs_check(mopla_context *ctx, const arc_list *list);

enum { CHUNK_EDGES = 512 };

typedef struct arc_chunk {
    int count;
    int32_t from[2 * CHUNK_EDGES], to[2 * CHUNK_EDGES];
    double weight[2 * CHUNK_EDGES]; /* unused in an unweighted graph */
} arc_chunk;

/* Read the arcs of up to CHUNK_EDGES checked edges from *next, and move *next past them. Returns false at
 * `end`. */
bool arcs_read(const arc_list *list, int64_t *next, int64_t end, arc_chunk *chunk);

#endif
