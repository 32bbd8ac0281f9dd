/* On several processes: bringing each arc to the owner of its target. */
#ifndef MOPLA_SPARSE_GRAPH_DISTRIBUTE_H
#define MOPLA_SPARSE_GRAPH_DISTRIBUTE_H

#include "core/distributed/distribution.h"
#include "core/distributed/ghosts.h"
#include "sparse/graph/arcs.h"

/* Every process gives any checked edges, and gets the arcs into its own nodes, which count from 0. A source
 * that is ghost k has the number k + 1 after the last of those. Release `own` and the ghosts in any case. */
mopla_status arcs_distribute(mopla_context *ctx, const arc_list *given, distribution nodes,
                             ghost_table *ghosts, arc_list *own);

#endif
