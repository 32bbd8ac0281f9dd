/* Choosing each level's format.
 *
 * Rounding a level to the roundoff u adds noise of relative size u to each correction. The smoothest
 * corrections are kappa times as large as their energy, where 1 / kappa is the scaled level's least
 * eigenvalue. So the noise adds a share of about u^2 kappa to their energy. Two cycles on a random vector
 * bring out such a correction, and show each level's kappa. */
#include <stdio.h>

#include "accessor/plan/plan.h"
#include "dense/vector.h"
#include "solvers/precond/amg/hierarchy.h"

enum { STREAM = 25 };

/* The most u^2 kappa. The coarse levels have few bytes to save, so they are allowed less. */
static const double most_noise = 1, most_coarse_noise = 0.25;

mopla_format level_named_format(mopla_context *ctx, const hierarchy_design *design, int l)
{
    char id[ID_BYTES];
    snprintf(id, sizeof id, "level%d", l);
    const mopla_format named = design->storage != MOPLA_AUTO ? design->storage : plan_storage_by_id(ctx, id);
    return plan_storage(ctx, ID_PRECONDITIONER, named);
}

/* x . x / b . x for the correction x of each level from 1 on. The finest level's is that of level 1,
 * prolonged. */
mopla_status hierarchy_measure(const hierarchy *h, double kappa[MAX_LEVELS])
{
    kappa[0] = 1;
    if (h->count == 1)
        return MOPLA_OK;
    mopla_context *ctx = h->A->ctx;
    const level *top = &h->levels[1];
    const double *x[MAX_LEVELS];
    double squares, energy;
    vector_randomise(ctx, distribution_of_shares(ctx, top->own), STREAM, top->b);
    vector_copy(ctx, top->own, level_cycle(h, 1, NULL), top->b);
    level_cycle(h, 1, x);
    level_prolong(h, 0, x[1], h->levels->t);
    x[0] = h->levels->t;
    for (int l = h->count - 1; l >= 0; l--) {
        if (l > 0)
            PASS(vector_dot(ctx, h->levels[l].own, h->levels[l].b, x[l], &energy));
        PASS(vector_dot(ctx, h->levels[l].own, x[l], x[l], &squares));
        kappa[l] = squares == 0 ? 1 : squares / fabs(energy);
    }
    return MOPLA_OK;
}

static mopla_status round_level(mopla_context *ctx, mopla_format format, level *lv)
{
    if (!lv->is_inverted)
        PASS(packed_blocks_round(ctx, format, &lv->A));
    PASS(packed_blocks_round(ctx, format, &lv->P));
    return packed_blocks_round(ctx, format, &lv->R);
}

static int64_t level_bytes(const hierarchy *h, int l)
{
    const level *lv = &h->levels[l];
    const int64_t vectors = (lv->b != NULL) + (lv->x != NULL) + (lv->t != NULL), size = h->scaling.size;
    return packed_blocks_bytes(&lv->A) + packed_blocks_bytes(&lv->P) + packed_blocks_bytes(&lv->R) +
           halo_bytes(&lv->halo) + 8 * vectors * lv->length +
           (l > 0 ? 0 : 2 * (size + 1) * lv->own + (h->scaling.row_of ? 4 * lv->own : 0));
}

mopla_status hierarchy_narrow(const hierarchy_design *design, const double kappa[MAX_LEVELS], hierarchy *h)
{
    mopla_context *ctx = h->A->ctx;
    const double u = mopla_format_roundoff(MOPLA_FP16);
    for (int l = 0; l < h->count; l++) {
        level *lv = &h->levels[l];
        const mopla_format named = level_named_format(ctx, design, l),
                           format = lv->is_inverted       ? MOPLA_FP64
                                    : named != MOPLA_AUTO ? named
                                    : u * u * kappa[l] <= (l == 0 ? most_noise : most_coarse_noise) &&
                                            !h->is_strong
                                        ? MOPLA_FP16
                                        : MOPLA_FP32;
        PASS(context_agree(ctx, round_level(ctx, format, lv)));
        lv->info.format = format;
        lv->info.bytes = context_allreduce(ctx, REDUCE_SUM, level_bytes(h, l));
    }
    return MOPLA_OK;
}
