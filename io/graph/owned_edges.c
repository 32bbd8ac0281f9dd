#include "io/graph/owned_edges.h"

#include "core/memory.h"

typedef struct owned_edges {
    mopla_edges edges;
    mopla_context *ctx;
    triplets arcs;
} owned_edges;

mopla_status owned_edges_check(mopla_context *ctx, const char *name, mopla_edges **edges,
                               mopla_labels **labels)
{
    if (labels)
        *labels = NULL;
    PASS(BEGIN_CREATION(ctx, "edge list", edges));
    return name ? MOPLA_OK : INVALID(ctx, "the graph's name is NULL");
}

mopla_status owned_edges_create(mopla_context *ctx, int64_t nodes, bool undirected, triplets *arcs,
                                mopla_edges **edges)
{
    owned_edges *owned;
    PASS(HOST_NEW(ctx, 1, &owned));
    *owned = (owned_edges){mopla_edges_from_int32(nodes, arcs->count, arcs->row, arcs->column, arcs->value),
                           context_retain(ctx), *arcs};
    owned->edges.undirected = undirected;
    *arcs = (triplets){0};
    *edges = &owned->edges;
    return MOPLA_OK;
}

mopla_status owned_edges_agree(mopla_context *ctx, mopla_status status, mopla_edges **edges,
                               mopla_labels **labels)
{
    status = agree_if_usable(ctx, status);
    if (status != MOPLA_OK && edges) {
        mopla_edges_destroy(*edges);
        *edges = NULL;
    }
    if (status != MOPLA_OK && labels) {
        mopla_labels_destroy(*labels);
        *labels = NULL;
    }
    return status;
}

void mopla_edges_destroy(mopla_edges *edges)
{
    if (!edges)
        return;
    owned_edges *owned = (owned_edges *)edges;
    mopla_context *ctx = owned->ctx;
    triplets_release(ctx, &owned->arcs);
    host_release(ctx, owned);
    mopla_context_destroy(ctx);
}
