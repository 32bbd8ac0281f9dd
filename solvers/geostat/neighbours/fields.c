/* Sequential simulation: in max-min order, each site's value is its kriging from its earlier neighbours, plus
 * its deviation times a normal number. The back end finds the weights, for some sites at a time. The
 * recursion itself is serial, and runs on the host. */
#include "solvers/geostat/neighbours/fields.h"

#include "core/memory.h"
#include "solvers/geostat/neighbours/neighbours.h"

enum { WEIGHTS_AT_A_TIME = 1 << 21 };

/* The points of the pass are numbered by their turns. */
typedef struct sequence {
    site_tree tree;
    int32_t *sites; /* of each turn */
    covariance_block block;
    int count;
    double *weights;
} sequence;

static void find_earlier_turns(const void *data, int32_t turn, int count, int32_t *nearest)
{
    const sequence *s = data;
    site_tree_find_earlier(&s->tree, s->sites[turn], count, nearest);
    for (int k = 0; k < count; k++)
        nearest[k] = nearest[k] < 0 ? -1 : s->tree.turns[nearest[k]];
}

static mopla_status put_in_turn(const covariance_matrix *A, sequence *s)
{
    mopla_context *ctx = A->base.ctx;
    const int64_t n = A->base.info.rows;
    site_point *places;
    PASS(site_tree_order(ctx, &s->tree));
    PASS(HOST_NEW(ctx, n, &s->sites));
    PASS(HOST_NEW(ctx, n, &places));
    for (int32_t site = 0; site < n; site++) {
        s->sites[s->tree.turns[site]] = site;
        places[s->tree.turns[site]] = A->places[site];
    }
    const mopla_status status = points_create(ctx, &A->metric, n, places, &s->block.rows);
    host_release(ctx, places);
    return status;
}

static void recur(const sequence *s, int64_t first, int64_t turns, double *field)
{
    const double *weights = s->weights + turns, *members = weights + (s->count + 1) * turns;
    for (int64_t row = 0; row < turns; row++) {
        double *value = &field[s->sites[first + row]];
        for (int k = 0; k < s->count; k++)
            if (members[row + k * turns] >= 0)
                *value -= weights[row + k * turns] * field[s->sites[(int64_t)members[row + k * turns]]];
        *value /= weights[row + s->count * turns];
    }
}

static mopla_status find_weights(mopla_context *ctx, const sequence *s, int64_t first, int64_t turns)
{
    neighbour_sets sets;
    mopla_status status = neighbours_create(ctx, first, turns, s->count, find_earlier_turns, s, &sets);
    if (status == MOPLA_OK)
        status =
            neighbours_pass(&sets, &s->block, &(pass_request){.whitened = s->weights, .with_weights = true});
    neighbours_release(&sets);
    return status;
}

mopla_status neighbours_colour(const covariance_matrix *A, int64_t tile_size, const site_point *mapped,
                               int count, int64_t replicas, double *fields)
{
    mopla_context *ctx = A->base.ctx;
    /* With an odd count the weights of a site do not share a set of the cache. */
    const int64_t n = A->base.info.rows, most = min64(n, WEIGHTS_AT_A_TIME / (count + 1) | 1);
    mopla_status status;
    sequence s = {.block = A->whole, .count = (int)max64(1, min64(count, n - 1))};
    s.block.rows.x = NULL;
    TRY(context_agree(ctx, site_tree_create(ctx, n, tile_size, mapped, &s.tree)));
    TRY(context_agree(ctx, put_in_turn(A, &s)));
    TRY(context_agree(ctx, HOST_NEW(ctx, most * 2 * (s.count + 1), &s.weights)));
    for (int64_t first = 0; first < n; first += most) {
        TRY(find_weights(ctx, &s, first, min64(most, n - first)));
        for (int64_t r = 0; r < replicas; r++)
            recur(&s, first, min64(most, n - first), fields + r * n);
    }
done:
    site_tree_release(ctx, &s.tree);
    host_release(ctx, s.sites);
    host_release(ctx, s.weights);
    device_release(ctx, s.block.rows.x);
    return status;
}
