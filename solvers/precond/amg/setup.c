/* Building the hierarchy. Each level is packed as soon as it is drafted, so the host holds two drafts at
 * most. */
#include <float.h>
#include <inttypes.h>

#include "accessor/round.h"
#include "core/memory.h"
#include "solvers/precond/amg/hierarchy.h"

enum {
    LEAST_ROWS = 2000, /* for a process to keep a share of a level */
    LEAST_DENSE = 48,  /* rows, up to which a level is always inverted */
    MOST_DENSE = 512,
    MOST_GROWTH = 4 /* the values of all levels, over those of the finest */
};

/* A coarse block is made of orthonormal vectors and a level with a unit diagonal, so a smaller pivot is
 * rounding. */
static const double least_coarse_pivot = 1e-13;

/* The same for the coarsest level, whose diagonal is ones; unless the finer levels have amplified its
 * rounding. */
static const double least_dense_pivot = 1e-11;

typedef struct builder {
    const hierarchy_design *design;
    hierarchy *h;
    mopla_context *ctx;
    draft draft;        /* of the last level */
    aggregation joined; /* its nodes' aggregates */
    block_csr P, R;     /* between that and the one before */
    int stride;         /* between the ranks that own a share of it */
    int64_t values;     /* of all levels */
    double least_pivot; /* that the coarsest level took */
} builder;

void hierarchy_release(hierarchy *h)
{
    if (!h->A)
        return;
    mopla_context *ctx = h->A->ctx;
    for (level *lv = h->levels; lv < h->levels + h->count; lv++) {
        packed_blocks_release(ctx, &lv->A);
        packed_blocks_release(ctx, &lv->P);
        packed_blocks_release(ctx, &lv->R);
        halo_release(ctx, &lv->halo);
        device_release(ctx, lv->b);
        device_release(ctx, lv->x);
        device_release(ctx, lv->t);
    }
    device_release(ctx, (void *)h->scaling.W);
    device_release(ctx, (void *)h->scaling.row_of);
    device_release(ctx, h->list);
    *h = (hierarchy){0};
}

static mopla_status refuse_node(const builder *b, int64_t node)
{
    const node_layout *nodes = &b->design->nodes;
    const mopla_operator *A = b->h->A;
    int64_t slot = node * nodes->size;
    while (slot_row(nodes, slot) < 0)
        slot++;
    int32_t row = (int32_t)slot_row(nodes, slot);
    if (A->order)
        PASS(b->ctx->backend->memory->download(b->ctx, A->order + row, &row, sizeof row));
    return FAILURE(b->ctx, MOPLA_NOT_DEFINITE,
                   "multigrid needs a definite diagonal of one sign, and that of %srow %" PRId64 " is not",
                   nodes->size > 1 ? "the node of " : "", A->info.first_row + row + 1);
}

static mopla_status keep_scaling(mopla_context *ctx, const node_layout *nodes, const double *W,
                                 scaling_pass *scaling)
{
    const int64_t size = nodes->size, slots = nodes->count * size;
    uint32_t *codes;
    int32_t *rows;
    scaling->size = nodes->size;
    PASS(HOST_NEW(ctx, slots * (size + 1) / 2, &codes));
    for (int64_t node = 0, k = 0; node < nodes->count; node++)
        for (int i = 0; i < size; i++)
            for (int j = 0; j <= i; j++)
                codes[k++] = (uint32_t)mopla_encode_segment(MOPLA_SEG32, 0, W[(node * size + i) * size + j]);
    PASS(MOVE_TO_DEVICE(ctx, slots * (size + 1) / 2, &codes));
    scaling->W = codes;
    if (!nodes->row_of)
        return MOPLA_OK;
    PASS(DEVICE_NEW(ctx, slots, &rows));
    scaling->row_of = rows;
    return ctx->backend->memory->upload(ctx, nodes->row_of, rows, (size_t)slots * sizeof *rows);
}

static mopla_status begin(builder *b, const matrix_form *form)
{
    mopla_context *ctx = b->ctx;
    mopla_status status;
    double *W = NULL;
    int64_t faulty;
    TRY(draft_finest(b->h->A, &b->design->nodes, form, &b->draft));
    TRY(draft_scale(ctx, &b->draft, 0, &W, &faulty));
    TRY(context_agree(ctx, faulty >= 0 ? refuse_node(b, faulty)
                                       : keep_scaling(ctx, &b->design->nodes, W, &b->h->scaling)));
done:
    host_release(ctx, W);
    return status;
}

static mopla_status list_ghost_slots(mopla_context *ctx, const draft *d, ghost_table *slots, int32_t **places)
{
    const int64_t size = d->A.height;
    for (int64_t k = 0; k < d->space.ghosts.count * size; k++)
        PASS(ghost_add(ctx, slots, d->space.ghosts.entries[k / size] * size + k % size, &(int32_t){0}));
    return HOST_NEW(ctx, 2 * space_count(&d->space) + slots->count, places);
}

/* A halo sorts the ghosts. *places lists where each of the draft's nodes is in the vectors, and then the node
 * at each place. */
static mopla_status create_halo(mopla_context *ctx, const draft *d, halo *h, int32_t **places)
{
    const distribution nodes = d->space.nodes;
    const int64_t size = d->A.height, count = space_count(&d->space);
    mopla_status status;
    ghost_table slots = {.total = nodes.total * size};
    TRY(context_agree(ctx, list_ghost_slots(ctx, d, &slots, places)));
    int32_t *place = *places, *node_at = place + count, *order = node_at + count;
    TRY(halo_create(ctx, (distribution){slots.total, nodes.first * size, nodes.own * size, 0}, &slots, NULL,
                    NULL, order, h));
    for (int32_t node = 0; node < count; node++) {
        place[node] =
            node < nodes.own ? node : (int32_t)(nodes.own + order[(node - nodes.own) * size] / size);
        node_at[place[node]] = node;
    }
done:
    ghosts_release(ctx, &slots);
    return status;
}

static mopla_format first_format(const builder *b, int l)
{
    return format_to_round_from(level_named_format(b->ctx, b->design, l));
}

static mopla_status pack_inverse(builder *b, double floor, packed_blocks *packed)
{
    mopla_status status;
    block_csr inverse;
    packed_blocks_release(b->ctx, packed);
    TRY(blocks_invert(b->ctx, &b->draft.A, floor, &inverse, &b->least_pivot));
    TRY(blocks_pack(b->ctx, &inverse, (block_places){inverse.rows, NULL, NULL}, MOPLA_FP64, packed));
done:
    blocks_release(b->ctx, &inverse);
    return status;
}

static mopla_status pack_level(builder *b, int l, const int32_t *places)
{
    mopla_context *ctx = b->ctx;
    level *lv = &b->h->levels[l];
    const int64_t count = space_count(&b->draft.space);
    PASS(DEVICE_NEW(ctx, lv->length, &lv->t));
    if (l == 0 && b->h->reads_matrix)
        return MOPLA_OK;
    PASS(DEVICE_NEW(ctx, lv->length, &lv->b));
    PASS(DEVICE_NEW(ctx, lv->length, &lv->x));
    if (l > 0) {
        PASS(blocks_pack(ctx, &b->P, (block_places){b->P.rows, NULL, places}, first_format(b, l - 1),
                         &lv[-1].P));
        blocks_release(ctx, &b->P);
        PASS(blocks_pack(ctx, &b->R, (block_places){count, places ? places + count : NULL, NULL},
                         first_format(b, l - 1), &lv[-1].R));
        blocks_release(ctx, &b->R);
    }
    PASS(lv->is_inverted ? pack_inverse(b, least_dense_pivot, &lv->A)
                         : blocks_pack(ctx, &b->draft.A, (block_places){b->draft.A.rows, NULL, places},
                                       first_format(b, l), &lv->A));
    return isfinite(lv->A.largest)
               ? MOPLA_OK
               : FAILURE(ctx, MOPLA_OVERFLOW, "level %d of multigrid has a value that is not finite", l);
}

static mopla_status add_level(builder *b, bool is_inverted)
{
    mopla_context *ctx = b->ctx;
    hierarchy *h = b->h;
    const draft *d = &b->draft;
    const int l = h->count++;
    const int64_t size = d->A.height, values = context_allreduce(ctx, REDUCE_SUM, d->A.entries * size * size);
    const bool is_whole = l == 0 && !b->design->nodes.is_partial;
    mopla_status status;
    int32_t *places = NULL;
    h->levels[l] = (level){d->A.rows * size, space_count(&d->space) * size, .is_inverted = is_inverted,
                           .info = {sizeof(mopla_level_info),
                                    is_whole ? h->A->info.total_rows : d->space.nodes.total * size,
                                    !is_whole ? values : h->A->info.entries, 0, MOPLA_AUTO}};
    b->values += values;
    if (!context_is_alone(ctx) && !(l == 0 && h->reads_matrix))
        TRY(create_halo(ctx, d, &h->levels[l].halo, &places));
    TRY(context_agree(ctx, pack_level(b, l, places)));
    if (!is_inverted)
        TRY(level_find_radius(h, l));
done:
    host_release(ctx, places);
    return status;
}

/* Inverting costs rows^3, which is to be little beside the finest level's work. */
static bool is_small(const builder *b, int64_t rows)
{
    return rows <= LEAST_DENSE || (rows <= MOST_DENSE && rows * rows * rows <= 2 * b->h->A->info.entries);
}

/* A rank's aggregates go to the first of its group of `stride` ranks. Groups grow as levels shrink; and if a
 * level hardly shrinks, since aggregates cannot cross between ranks. */
static mopla_status distribute(builder *b, distribution aggregates, distribution *nodes)
{
    const int ranks = context_ranks(b->ctx), rank = context_rank(b->ctx);
    const int64_t rows = aggregates.total * b->draft.modes;
    int64_t *starts;
    b->stride *= b->stride < ranks && 2 * aggregates.total > b->draft.space.nodes.total ? 2 : 1;
    while (b->stride < ranks && rows < LEAST_ROWS * divide_up(ranks, b->stride))
        b->stride *= 2;
    const mopla_status status = distribution_list_starts(b->ctx, aggregates, &starts);
    if (status == MOPLA_OK) {
        const int64_t end = starts[min64((int64_t)(rank / b->stride + 1) * b->stride, ranks)],
                      first = rank % b->stride ? end : starts[rank];
        *nodes = (distribution){aggregates.total, first, end - first, 0};
    }
    host_release(b->ctx, starts);
    return status;
}

/* Replace the draft by the next level's. */
static mopla_status coarsen(builder *b, distribution aggregates)
{
    mopla_context *ctx = b->ctx;
    mopla_status status;
    distribution nodes;
    double *W = NULL;
    PASS(distribute(b, aggregates, &nodes));
    draft fine = b->draft;
    b->draft = (draft){.space = space_of(nodes)};
    const level *lv = &b->h->levels[b->h->count - 1];
    status = draft_coarsen(ctx, &fine, &b->joined, lv->radius, lv->skewness, &b->draft, &b->P, &b->R);
    draft_release(ctx, &fine);
    TRY(status);
    TRY(draft_scale(ctx, &b->draft, least_coarse_pivot, &W, &(int64_t){0}));
    blocks_scale(ctx, NULL, W, &b->P);
    blocks_scale(ctx, W, NULL, &b->R);
done:
    host_release(ctx, W);
    return status;
}

/* If no level is small enough to invert, the last is only smoothed. */
static mopla_status add_levels(builder *b)
{
    hierarchy *h = b->h;
    PASS(add_level(b, false));
    for (const int64_t most = MOST_GROWTH * b->values; h->count < MAX_LEVELS && b->values <= most &&
                                                       !h->levels[h->count - 1].is_inverted &&
                                                       !h->levels[h->count - 1].is_indefinite;) {
        host_release(b->ctx, b->joined.of);
        b->joined = (aggregation){0};
        PASS(context_agree(b->ctx, draft_aggregate(b->ctx, &b->draft, h->count == 1, &b->joined)));
        const distribution aggregates = distribution_of_shares(b->ctx, b->joined.count);
        if (aggregates.total == 0)
            break;
        PASS(coarsen(b, aggregates));
        PASS(add_level(b, is_small(b, aggregates.total * b->draft.modes)));
    }
    return MOPLA_OK;
}

/* A null vector's pivot is rounding, and would swamp the cycle. It shows as a correction whose energy on the
 * finest level is below FP64's roundoff. Then the coarsest level is inverted again, without the pivots that
 * are that small. */
static mopla_status drop_null_pivots(builder *b, double kappa[MAX_LEVELS])
{
    level *last = &b->h->levels[b->h->count - 1];
    const double excess = 4 * DBL_EPSILON * kappa[0];
    if (!last->is_inverted || !(excess > 1))
        return MOPLA_OK;
    PASS(context_agree(b->ctx,
                       pack_inverse(b, fmin(excess * b->least_pivot, fmax(b->least_pivot, 1e-4)), &last->A)));
    return hierarchy_measure(b->h, kappa);
}

mopla_status hierarchy_build(const hierarchy_design *design, const matrix_form *form, hierarchy *h)
{
    mopla_context *ctx = h->A->ctx;
    mopla_status status;
    builder b = {design, h, ctx, .stride = 1};
    double kappa[MAX_LEVELS];
    h->sign = form->sign;
    h->is_symmetric = form_suits_lanczos(form);
    h->reads_matrix = is_read_as_given(&design->nodes, form);
    TRY(begin(&b, form));
    TRY(add_levels(&b));
    TRY(hierarchy_measure(h, kappa));
    TRY(drop_null_pivots(&b, kappa));
    TRY(hierarchy_narrow(design, kappa, h));
    TRY(context_agree(ctx, hierarchy_list_small_levels(h)));
done:
    draft_release(ctx, &b.draft);
    host_release(ctx, b.joined.of);
    blocks_release(ctx, &b.P);
    blocks_release(ctx, &b.R);
    return status;
}
