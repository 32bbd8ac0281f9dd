/* A graph's incoming arcs, and the sweep over them, shared with the back ends.
 *
 * Nodes are renumbered: the hubs come first, and within either kind those with most outgoing arcs, so that
 * the scores that are read most often share the cache. A local graph, whose arcs mostly join nodes with near
 * numbers, keeps its order but for sorting within windows. Arcs are stored in blocks, each a number of steps
 * of LANES sources. A hub's row is cut into blocks called pieces. Every other block is a slice with one row
 * in each lane (ELL). Padding names the node after the last, whose share is zero. */
#ifndef MOPLA_SPARSE_GRAPH_LAYOUT_H
#define MOPLA_SPARSE_GRAPH_LAYOUT_H

#include "accessor/view.h"

enum {
    LONGEST_LANE = 128, /* a node with more incoming arcs is a hub */
    PIECE_STEPS = 256
};

/* A whole graph, or a run of its hubs or of its slices. */
typedef struct arc_blocks {
    int64_t nodes, hubs;
    int64_t pieces, slices;
    int64_t *first_step;  /* of each piece, each slice, and the end */
    int64_t *first_piece; /* of each hub, and the end */
    int32_t *source;
} arc_blocks;

/* r_i += damping times the sum, over the arcs from j to i, of their weight times shares_j. */
typedef struct pull {
    mopla_view shares;
    mopla_view weights; /* fp64 or segments. If the view has no data, all weights are 1 */
    double damping;
    double *r;
    double *piece_sums;
    bool misses_cache; /* most reads of a share do */
} pull;

MOPLA_INLINE void join_pieces(const arc_blocks *arcs, const pull *p, int64_t hub)
{
    double sum = 0;
    for (int64_t piece = arcs->first_piece[hub]; piece < arcs->first_piece[hub + 1]; piece++)
        sum += p->piece_sums[piece - arcs->first_piece[0]];
    p->r[hub] += p->damping * sum;
}

/* DISPATCH of accessor/view.h, for the formats that shares can have. */
#define DISPATCH_SHARES(view, kernel, ...)                       \
    do {                                                         \
        DISPATCH_CASE(view, MOPLA_BF16, 1, kernel, __VA_ARGS__)  \
        DISPATCH_CASE(view, MOPLA_FP16, 1, kernel, __VA_ARGS__)  \
        DISPATCH_CASE(view, MOPLA_FP32, 1, kernel, __VA_ARGS__)  \
        DISPATCH_CASE(view, MOPLA_SEG16, 1, kernel, __VA_ARGS__) \
        DISPATCH_CASE(view, MOPLA_SEG32, 1, kernel, __VA_ARGS__) \
        DISPATCH_CASE(view, MOPLA_SEG48, 1, kernel, __VA_ARGS__) \
        kernel(MOPLA_FP64, 1, __VA_ARGS__);                      \
    } while (0)

#endif
