/* Sending each arc to the process that owns its target. */
#ifndef MOPLA_SPARSE_GRAPH_DISTRIBUTE_H
#define MOPLA_SPARSE_GRAPH_DISTRIBUTE_H

#include "core/distributed/distribution.h"
#include "core/distributed/ghosts.h"
#include "sparse/graph/arcs.h"

/* Each process gives any checked edges, and gets in `own` the arcs into its nodes, which are numbered from 0.
 * A source that is ghost k has the number k + 1 after the last of those nodes. Collective. */
mopla_status arcs_distribute(mopla_context *ctx, const arc_list *given, distribution nodes,
                             ghost_table *ghosts, arc_list *own);

#endif
