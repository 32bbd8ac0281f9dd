#include "dense/low_rank/group.h"

#include "core/memory.h"
#include "dense/vector.h"

static int64_t block_entries(const tile_group *g)
{
    return divide_up(g->c->t->size * g->samples + 2, 8) * 8;
}

static int64_t result_entries(const tile_group *g)
{
    return 8 + divide_up((int64_t)g->samples * g->samples, 8) * 8;
}

static tile basis_of(const tile_group *g, int index, int rows, int cols)
{
    return tile_of_doubles(g->vectors + 2 * index * block_entries(g), rows, cols, g->c->t->size);
}

static tile image_of(const tile_group *g, int index, int cols)
{
    return tile_of_doubles(g->vectors + (2 * index + 1) * block_entries(g), g->tiles[index].cols, cols,
                           g->c->t->size);
}

static double *square_in(const tile_group *g, double *results, int index)
{
    return results + index * result_entries(g) + 8;
}

mopla_status group_create(const compressor *c, int64_t count, tile_group *g)
{
    mopla_context *ctx = c->t->ctx;
    const int size = (int)c->t->size;
    *g = (tile_group){c, (int)max64(1, min64(count, MOST_GROUP_TILES)),
                      low_rank_most_rank(size, size) + 2 * WITNESSES, .vectors = NULL};
    const size_t result_bytes = (size_t)(g->capacity * result_entries(g)) * sizeof(double);
    PASS(DEVICE_NEW(ctx, 2 * g->capacity * block_entries(g), &g->vectors));
    PASS(DEVICE_NEW(ctx, g->capacity * result_entries(g), &g->results));
    PASS(HOST_NEW(ctx, ctx->threads * gram_entries(g->samples), &g->grams));
    ctx->backend->memory->zero(ctx, g->results, result_bytes);
    return (g->fetched = ctx->backend->memory->allocate_staging(ctx, result_bytes)) ? MOPLA_OK
                                                                                    : MOPLA_OUT_OF_MEMORY;
}

void group_release(tile_group *g)
{
    if (!g->c)
        return;
    mopla_context *ctx = g->c->t->ctx;
    device_release(ctx, g->vectors);
    device_release(ctx, g->results);
    host_release(ctx, g->grams);
    if (g->fetched)
        ctx->backend->memory->release_staging(ctx, g->fetched);
}

/* The samples of an absent tile, and the rows that a short one lacks, stay zero. */
void group_begin(tile_group *g, int count, double allowed)
{
    memset(g->tiles, 0, sizeof g->tiles);
    g->allowed = allowed;
    vector_zero(g->c->t->ctx, 2 * count * block_entries(g), g->vectors);
}

void group_add(tile_group *g, int index, tile M)
{
    const tiling *t = g->c->t;
    g->tiles[index] = M;
    tiling_multiply(t, (tile_product){M, tile_of_doubles(g->c->random, M.cols, g->samples, t->size),
                                      basis_of(g, index, M.rows, g->samples), .alpha = 1 / g->c->unit});
}

/* The columns past a basis hold leftover samples. The host ignores their part of the Gram matrix. */
static mopla_status form_gram(void *group, int64_t index, int worker)
{
    (void)worker;
    const tile_group *g = group;
    const tile M = g->tiles[index], B = image_of(g, (int)index, g->samples),
               G = tile_of_doubles(square_in(g, g->results, (int)index), g->samples, g->samples, g->samples);
    if (M.data) {
        tiling_multiply(g->c->t, (tile_product){M, basis_of(g, (int)index, M.rows, g->samples), B, true,
                                                .alpha = 1 / g->c->unit});
        tiling_multiply(g->c->t, (tile_product){B, B, G, true, .alpha = 1});
    }
    return MOPLA_OK;
}

static mopla_status truncate_on_host(void *group, int64_t index, int worker)
{
    tile_group *g = group;
    const int found = g->found[index] = (int)g->fetched[index * result_entries(g)];
    g->ranks[index] = found > low_rank_most_rank(g->tiles[index].rows, g->tiles[index].cols) ? -1 : found;
    if (g->ranks[index] <= 0)
        return MOPLA_OK;
    const gram small = gram_at(g->grams + worker * gram_entries(g->samples), g->samples);
    double *square = square_in(g, g->fetched, (int)index);
    for (int64_t j = 0; j < found; j++)
        memcpy(small.G + j * found, square + j * g->samples, (size_t)found * sizeof *square);
    g->ranks[index] = gram_truncate(&small, found, compression_tail(g->allowed));
    memcpy(square, small.T, (size_t)(found * max64(g->ranks[index], 0)) * sizeof *square);
    return MOPLA_OK;
}

mopla_status group_find_ranks(tile_group *g, int count)
{
    const tiling *t = g->c->t;
    mopla_context *ctx = t->ctx;
    t->kernels->find_ranges(ctx, &(range_search){basis_of(g, 0, (int)t->size, g->samples),
                                                 g->vectors + block_entries(g), 2 * block_entries(g),
                                                 g->results, result_entries(g), count, WITNESSES,
                                                 compression_floor(g->allowed)});
    PASS(tiling_batch(t, count, form_gram, g));
    PASS(ctx->backend->memory->download(ctx, g->results, g->fetched,
                                        (size_t)(count * result_entries(g)) * sizeof *g->fetched));
    return ctx->host->tiles->batch(ctx, count, truncate_on_host, g);
}

void group_deliver(const tile_group *g, int index, const low_rank_tile *to)
{
    const tiling *t = g->c->t;
    const int found = g->found[index];
    const tile axes = tile_of_doubles(square_in(g, g->results, index), found, g->ranks[index], found);
    t->ctx->backend->memory->copy(t->ctx, square_in(g, g->fetched, index), axes.data, tile_extent(&axes));
    tiling_multiply(t, (tile_product){basis_of(g, index, to->U.rows, found), axes, to->U, .alpha = 1});
    tiling_multiply(t, (tile_product){image_of(g, index, found), axes, to->V, .alpha = g->c->unit});
}
