/* Choosing between dense and low-rank tiles, by compressing a few tiles of A, whose ranks are about those of
 * L's. */
#include "dense/cholesky/tile_choice.h"

#include "core/memory.h"
#include "core/random.h"
#include "dense/cholesky/estimates.h"
#include "dense/low_rank/compress.h"
#include "dense/vector.h"

enum { LEAST_LOW_RANK_ORDER = 1400, MOST_SAMPLES = 8, LARGEST_LOW_RANK_TILE = 2048 };

/* Low-rank tiles win a near tie, as they take less memory. */
static const double leeway = 1.15;

/* With a size that grows as the root of the order, the work on the diagonal and on the other tiles keep their
 * shares of the time. */
static int64_t low_rank_size(int64_t n)
{
    const int64_t wanted = max64(128, min64(LARGEST_LOW_RANK_TILE, (int64_t)(3 * sqrt((double)n))));
    const int64_t size = 8 * divide_up(divide_up(max64(n, 1), divide_up(max64(n, 1), wanted)), 8);
    return size % 128 == 0 ? size + 8
                           : size; /* or the entries of a row would fight over a few sets of the cache */
}

static bool may_have_low_rank(mopla_context *ctx, int64_t n, const mopla_cholesky_options *options)
{
    if (options->accuracy == 0 || options->tiles != MOPLA_TILES_AUTO)
        return options->accuracy > 0 && options->tiles == MOPLA_TILES_LOW_RANK;
    if (!ctx->backend->low_rank_is_slow)
        return n >= LEAST_LOW_RANK_ORDER;
    /* A GPU takes a launch for each small product, so only a factor that would not fit is worth it. */
    return context_allreduce(ctx, REDUCE_MAX,
                             2.5 * (double)n * (double)n / context_ranks(ctx) >
                                 (double)ctx->backend->memory->free_bytes(ctx));
}

mopla_status likely_tile_size(mopla_context *ctx, int64_t n, const mopla_cholesky_options *options,
                              int64_t *size)
{
    const bool is_auto = options->tiles == MOPLA_TILES_AUTO;
    *size = options->tile_size;
    if (*size == 0 && !(is_auto && ctx->backend->low_rank_is_slow) && may_have_low_rank(ctx, n, options))
        *size = low_rank_size(n);
    return tiling_choose_size(ctx, n, size);
}

typedef struct sampling {
    const tiling *t;
    mopla_operator *A;
    compressor compressor;
    double allowed;
    int count, ranks[MOST_SAMPLES];
} sampling;

/* A tile of a matrix whose entries fall off is the larger and the harder the nearer it is to the diagonal, so
 * the samples are spread over the distances as the tiles are. */
static mopla_status sample_tile(void *data, int64_t index, int worker)
{
    sampling *s = data;
    const tiling *t = s->t;
    const int64_t whole = t->n / t->size,
                  distance =
                      1 + (int64_t)((double)(whole - 1) * (1 - sqrt(((double)index + 0.5) / s->count))),
                  j = (int64_t)(random_uniform(4, index) * (double)(whole - distance));
    compression m = compression_begin(&s->compressor, worker, (int)t->size, (int)t->size);
    PASS(s->A->kind->fill(s->A, (j + distance) * t->size, j * t->size, &m.W));
    return compression_find_rank(&m, s->allowed, &s->ranks[index]);
}

/* The first diagonal tile stands for all, and the others are taken to add as much again to A's norm. */
static mopla_status sample_ranks(sampling *s, double accuracy)
{
    const tiling *t = s->t;
    mopla_status status;
    double unit, norm;
    PASS(estimate_first_tile(t, s->A, &unit, &norm));
    s->allowed = accuracy * 2 * norm / sqrt((double)t->count);
    TRY(compressor_create(t, unit, &s->compressor));
    TRY(explain_fills(s->A, tiling_batch(t, s->count, sample_tile, s)));
done:
    compressor_release(&s->compressor);
    return status;
}

/* For a tile below the diagonal, on average: its time, in flops of a large product, and its bytes. The
 * constants fit timings of 2D and 3D covariances of 1,000 to 6,000 sites on two cores. */
typedef struct tile_cost {
    double time, bytes;
} tile_cost;

static tile_cost low_rank_cost(const sampling *s)
{
    const double size = (double)s->t->size, terms = (double)s->t->count / 3;
    tile_cost sum = {0};
    for (int k = 0; k < s->count; k++) {
        const double rank = s->ranks[k] < 0 ? size / 2 : s->ranks[k];
        sum.time += size * size * (300 + 12 * rank) +
                    terms * size * (s->ranks[k] < 0 ? 2 * size * size : rank * (100 + 12 * rank));
        sum.bytes += 2 * size * rank * 3;
    }
    return (tile_cost){sum.time / s->count, sum.bytes / s->count};
}

static double dense_time(const tiling *t, mopla_arithmetic arithmetic)
{
    return (double)(t->size * t->size) *
           (150 + (double)t->n * 2 / 3 / (arithmetic == MOPLA_ARITHMETIC_MIXED ? 1.3 : 1));
}

/* Leaves *low_rank set if it is asked for or pays. The diagonal's pieces are compressed unless tiles go in
 * groups. */
static mopla_status judge_low_rank(const tiling *t, mopla_operator *A, const mopla_cholesky_options *options,
                                   bool *low_rank)
{
    mopla_context *ctx = t->ctx;
    const double n = (double)t->n, ranks = context_ranks(ctx),
                 diagonal = (t->kernels->find_ranges ? 5 : 1.5) * n * (double)t->size / ranks;
    const bool chooses = options->tiles == MOPLA_TILES_AUTO;
    sampling s = {t, A, .count = (int)max64(2, min64(MOST_SAMPLES, t->count / 6 * 2))};
    PASS(context_agree(ctx, estimate_room(t, diagonal, options->accuracy)));
    if (operator_dense_traits(A).fills_in || t->n < 2 * t->size) {
        *low_rank = !chooses;
        return MOPLA_OK;
    }
    if (!chooses && estimate_is_small(ctx, t->n))
        return MOPLA_OK;
    PASS(context_agree(ctx, sample_ranks(&s, options->accuracy)));
    const tile_cost cost = low_rank_cost(&s);
    *low_rank = !chooses ||
                context_allreduce(ctx, REDUCE_MAX, cost.time < leeway * dense_time(t, options->arithmetic));
    const double tiles = (double)triangle_index(t->count - 1, 0) / ranks;
    return *low_rank ? context_agree(ctx, estimate_room(t, diagonal + tiles * cost.bytes, options->accuracy))
                     : MOPLA_OK;
}

static process_grid as_one_column(mopla_context *ctx)
{
    return (process_grid){context_ranks(ctx), 1, context_rank(ctx), 0, false};
}

mopla_status choose_tiles(mopla_operator *A, const mopla_cholesky_options *options, tiling *t, bool *low_rank)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    if ((*low_rank = may_have_low_rank(ctx, n, options))) {
        PASS(context_agree(
            ctx, tiling_create(ctx, n, options->tile_size > 0 ? options->tile_size : low_rank_size(n), t)));
        t->grid = as_one_column(ctx); /* partial sums would be dense */
        PASS(judge_low_rank(t, A, options, low_rank));
        if (*low_rank)
            return tiling_distribute(t, A);
        tiling_release(t);
    }
    PASS(context_agree(ctx, tiling_create(ctx, n, options->tile_size, t)));
    /* In a single row of processes, one would finish each column while the others waited. */
    if (t->grid.rows == 1 && !context_allreduce(ctx, REDUCE_MAX, t->grid.was_asked))
        t->grid = as_one_column(ctx);
    PASS(tiling_distribute(t, A));
    return context_agree(ctx, estimate_fit(t, A, options->accuracy));
}
