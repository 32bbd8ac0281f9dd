/* A mopla_edges whose arrays belong to the library. */
#ifndef MOPLA_IO_GRAPH_OWNED_EDGES_H
#define MOPLA_IO_GRAPH_OWNED_EDGES_H

#include <mopla/io.h>

#include "sparse/csr/host_csr.h"

/* Check the arguments of a function that returns edges, and set *edges and any *labels to NULL. */
mopla_status owned_edges_check(mopla_context *ctx, const char *name, mopla_edges **edges,
                               mopla_labels **labels);

/* Make edges of triplets, whose rows are the sources. On success the arrays have moved, and *arcs is empty.
 */
mopla_status owned_edges_create(mopla_context *ctx, int64_t nodes, bool undirected, triplets *arcs,
                                mopla_edges **edges);

/* Agree on the outcome of making edges: if any process has failed, all destroy theirs. Collective. */
mopla_status owned_edges_agree(mopla_context *ctx, mopla_status status, mopla_edges **edges,
                               mopla_labels **labels);

#endif
