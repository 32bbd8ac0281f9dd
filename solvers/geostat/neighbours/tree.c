#include "solvers/geostat/neighbours/tree.h"

#include "core/memory.h"

enum { LEAF = 16 };

/* Returns the number of nodes. With `nodes` NULL it only counts them. */
static int32_t grow(const site_point *places, int64_t tile_size, int32_t first, int32_t end, tree_node *nodes,
                    int32_t at)
{
    const int32_t cut = first + (int32_t)kd_cut(end - first, tile_size);
    const bool is_leaf = end - first <= LEAF;
    const int32_t second = is_leaf ? 0 : grow(places, tile_size, first, cut, nodes, at + 1),
                  next = is_leaf ? at + 1 : grow(places, tile_size, cut, end, nodes, second);
    if (!nodes)
        return next;
    tree_node *node = &nodes[at];
    *node = (tree_node){
        .first = first, .end = end, .second = second, .earliest = INT32_MAX, .farthest = INFINITY};
    for (int axis = 0; axis < MOST_AXES; axis++) {
        node->low[axis] = INFINITY;
        node->high[axis] = -INFINITY;
        for (int32_t i = first; i < end && is_leaf; i++) {
            node->low[axis] = fmin(node->low[axis], places[i].at[axis]);
            node->high[axis] = fmax(node->high[axis], places[i].at[axis]);
        }
        if (!is_leaf) {
            node->low[axis] = fmin(node[1].low[axis], nodes[second].low[axis]);
            node->high[axis] = fmax(node[1].high[axis], nodes[second].high[axis]);
        }
    }
    return next;
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

/* The squared distance from a point to a box. */
static double gap_to(const site_tree *tree, const double *at, const double *low, const double *high)
{
    double squares = 0;
    for (int axis = 0; axis < tree->axes; axis++) {
        const double gap = larger(larger(low[axis] - at[axis], at[axis] - high[axis]), 0) * tree->scale;
        squares += gap * gap;
    }
    return squares;
}

static double gap_between(const site_tree *tree, const double *a, const double *b)
{
    double squares = 0;
    for (int axis = 0; axis < tree->axes; axis++)
        squares += pow((a[axis] - b[axis]) * tree->scale, 2);
    return squares;
}

/* Lower each site's gap to its distance from a site that has had its turn, and whose own gap is now -1. */
static void narrow_gaps(const site_tree *tree, tree_node *node, int32_t chosen, double *gaps)
{
    const double *at = tree->places[chosen].at;
    const bool holds = chosen >= node->first && chosen < node->end;
    if (!holds && gap_to(tree, at, node->low, node->high) >= node->farthest)
        return;
    if (holds && node->earliest == INT32_MAX)
        node->earliest = tree->turns[chosen];
    if (node->second) {
        narrow_gaps(tree, node + 1, chosen, gaps);
        narrow_gaps(tree, tree->nodes + node->second, chosen, gaps);
        node->farthest = larger(node[1].farthest, tree->nodes[node->second].farthest);
        return;
    }
    node->farthest = -1;
    for (int32_t i = node->first; i < node->end; i++) {
        const double gap = gap_between(tree, at, tree->places[i].at);
        gaps[i] = gap < gaps[i] ? gap : gaps[i];
        node->farthest = larger(node->farthest, gaps[i]);
    }
}

static int32_t farthest_site(const site_tree *tree, const double *gaps)
{
    const tree_node *node = tree->nodes;
    while (node->second)
        node = node[1].farthest == node->farthest ? node + 1 : tree->nodes + node->second;
    int32_t site = node->first;
    while (gaps[site] != node->farthest)
        site++;
    return site;
}

mopla_status site_tree_create(mopla_context *ctx, int64_t count, int64_t tile_size, const site_point *places,
                              site_tree *tree)
{
    const double extent = extent_of(count, places, 0, MOST_AXES);
    *tree = (site_tree){places, isnormal(extent) ? 1 / extent : 1, .axes = MOST_AXES};
    PASS(HOST_NEW(ctx, grow(places, tile_size, 0, (int32_t)count, NULL, 0), &tree->nodes));
    grow(places, tile_size, 0, (int32_t)count, tree->nodes, 0);
    while (tree->axes > 1 && tree->nodes->low[tree->axes - 1] == 0 && tree->nodes->high[tree->axes - 1] == 0)
        tree->axes--;
    return MOPLA_OK;
}

mopla_status site_tree_order(mopla_context *ctx, site_tree *tree)
{
    const int32_t count = tree->nodes->end;
    double *gaps;
    PASS(HOST_NEW(ctx, count, &tree->turns));
    PASS(HOST_NEW(ctx, count, &gaps));
    for (int64_t i = 0; i < count; i++)
        gaps[i] = INFINITY;
    for (int32_t turn = 0; turn < count; turn++) {
        const int32_t site = farthest_site(tree, gaps);
        tree->turns[site] = turn;
        gaps[site] = -1;
        narrow_gaps(tree, tree->nodes, site, gaps);
    }
    host_release(ctx, gaps);
    return MOPLA_OK;
}

void site_tree_release(mopla_context *ctx, site_tree *tree)
{
    host_release(ctx, tree->nodes);
    host_release(ctx, tree->turns);
}

/* The nearest so far, from the farthest of them. */
typedef struct query {
    const site_tree *tree;
    const double *at;
    int32_t turn; /* only sites before this count; or, if it is NO_TURN, all but `left_out` */
    int32_t left_out;
    int count;
    int32_t *nearest;
    double *gaps;
} query;

enum { NO_TURN = -1 };

static void offer(query *q, int32_t site)
{
    const double gap = gap_between(q->tree, q->at, q->tree->places[site].at);
    if (!(gap < q->gaps[0]))
        return;
    int k = 0;
    for (; k + 1 < q->count && q->gaps[k + 1] > gap; k++) {
        q->gaps[k] = q->gaps[k + 1];
        q->nearest[k] = q->nearest[k + 1];
    }
    q->gaps[k] = gap;
    q->nearest[k] = site;
}

static void visit(query *q, const tree_node *node)
{
    if (!node->second) {
        for (int32_t site = node->first; site < node->end; site++)
            if (q->turn == NO_TURN ? site != q->left_out : q->tree->turns[site] < q->turn)
                offer(q, site);
        return;
    }
    const tree_node *halves[] = {node + 1, q->tree->nodes + node->second};
    const double gaps[] = {gap_to(q->tree, q->at, halves[0]->low, halves[0]->high),
                           gap_to(q->tree, q->at, halves[1]->low, halves[1]->high)};
    for (int k = 0, half = gaps[1] < gaps[0]; k < 2; k++, half = !half)
        if ((q->turn == NO_TURN || halves[half]->earliest < q->turn) && gaps[half] < q->gaps[0])
            visit(q, halves[half]);
}

static void answer(query q)
{
    double gaps[2 * MOPLA_MAX_NEIGHBOURS];
    q.gaps = gaps;
    gaps[0] = INFINITY;
    for (int k = 0; k < q.count; k++) {
        gaps[k] = INFINITY;
        q.nearest[k] = -1;
    }
    visit(&q, q.tree->nodes);
}

void site_tree_find_earlier(const site_tree *tree, int32_t site, int count, int32_t *nearest)
{
    answer((query){tree, tree->places[site].at, tree->turns[site], .count = count, .nearest = nearest});
}

void site_tree_find_nearest(const site_tree *tree, const site_point *place, int32_t left_out, int count,
                            int32_t *nearest)
{
    answer((query){tree, place->at, NO_TURN, left_out, count, .nearest = nearest});
}
