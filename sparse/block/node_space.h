/* The nodes that a process's block matrices refer to, and the exchange of their data on the host. Collective,
 * except for the inline functions and the release. */
#ifndef MOPLA_SPARSE_BLOCK_NODE_SPACE_H
#define MOPLA_SPARSE_BLOCK_NODE_SPACE_H

#include "core/distributed/distribution.h"
#include "core/distributed/ghosts.h"
#include "sparse/block/block_csr.h"

/* The process's own nodes are numbered first, and then its ghosts as they are met. */
typedef struct node_space {
    distribution nodes;
    ghost_table ghosts;
} node_space;

static inline node_space space_of(distribution nodes)
{
    return (node_space){nodes, {.total = nodes.total}};
}

static inline int64_t space_count(const node_space *s)
{
    return s->nodes.own + s->ghosts.count;
}

static inline int64_t space_global(const node_space *s, int64_t node)
{
    return node < s->nodes.own ? s->nodes.first + node : s->ghosts.entries[node - s->nodes.own];
}

/* The number of a global node, which becomes a ghost if it is new. */
static inline mopla_status space_meet(mopla_context *ctx, node_space *s, int64_t global, int32_t *node)
{
    if ((*node = (int32_t)distribution_place(s->nodes, global)) >= 0)
        return MOPLA_OK;
    PASS(ghost_meet(ctx, &s->ghosts, global, node));
    *node += (int32_t)s->nodes.own;
    return MOPLA_OK;
}

/* For an array of `width` values a node: copy the owners' values to the ghosts; or add the ghosts' to the
 * owners'. */
mopla_status space_fill_ghosts(mopla_context *ctx, const node_space *s, int width, double *values);
mopla_status space_add_to_owners(mopla_context *ctx, const node_space *s, int width, double *values);

/* Fetch the rows of A that belong to the ghosts of `rows`. Their columns may add ghosts to `cols`. */
mopla_status blocks_fetch_rows(mopla_context *ctx, const node_space *rows, node_space *cols,
                               const block_csr *A, block_csr *fetched);

/* Add the rows of a square A that belong to ghosts to their owners' rows. A keeps only its own. */
mopla_status blocks_return_rows(mopla_context *ctx, node_space *s, block_csr *A);

#endif
