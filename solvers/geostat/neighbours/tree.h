/* A k-d tree of sites, their max-min order, and each site's nearest among those before it (Guinness 2018). */
#ifndef MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_TREE_H
#define MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_TREE_H

#include "solvers/geostat/model/sites.h"

/* Sites `first` to `end`, and their box. Its first half follows it in the list. */
typedef struct tree_node {
    double low[MOST_AXES], high[MOST_AXES];
    int32_t first, end;
    int32_t second;   /* its other half; 0 in a leaf */
    int32_t earliest; /* the least turn of its sites */
    double farthest;  /* while the order is made: the largest squared gap of its sites */
} tree_node;

typedef struct site_tree {
    const site_point *places;
    double scale; /* distances are multiplied by this, which keeps their squares in range */
    int axes;     /* past these, all the sites have 0 */
    tree_node *nodes;
    /* Each site's place in the max-min order: the next is always the farthest from those before. NULL until
     * they are ordered. */
    int32_t *turns;
} site_tree;

/* The sites, at least one, are borrowed, and are in kd_order for this tile size. Release the tree even after
 * a failure. */
mopla_status site_tree_create(mopla_context *ctx, int64_t count, int64_t tile_size, const site_point *places,
                              site_tree *tree);
mopla_status site_tree_order(mopla_context *ctx, site_tree *tree);
void site_tree_release(mopla_context *ctx, site_tree *tree);

/* The `count` sites nearest to a site among those whose turn is earlier, nearest last. -1 stands for each
 * that is lacking. There may be twice MOPLA_MAX_NEIGHBOURS. */
void site_tree_find_earlier(const site_tree *tree, int32_t site, int count, int32_t *nearest);

/* The same for any place, among all the sites but `left_out`, which may be -1. */
void site_tree_find_nearest(const site_tree *tree, const site_point *place, int32_t left_out, int count,
                            int32_t *nearest);

#endif
