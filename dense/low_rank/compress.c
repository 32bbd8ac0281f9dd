/* Adaptive randomised approximation (Boukaram et al. 2021). Blocks of M Omega extend an orthonormal Q until
 * what is left of them is small. Then B = M' Q, and the singular values of B tell what can go.
 *
 * The back end does all work on tall vectors, by products. The host sees only their Gram matrices. */
#include "dense/low_rank/compress.h"

#include "core/memory.h"
#include "dense/vector.h"

enum {
    LEAST_BLOCK = 16,
    MOST_BLOCK = 64,
    TERM_TILES = 3 /* X and Y are this many tiles wide */
};

/* Shares of the allowed error. */
static const double sampled_share = 0.15, truncated_share = 0.5;
/* Of a Gram matrix's largest entry: a basis from smaller pivots would not be near orthonormal. */
static const double gram_resolution = 1e-13;

double compression_floor(double allowed)
{
    return RANDOM_VARIANCE * pow(sampled_share * allowed, 2);
}

double compression_tail(double allowed)
{
    return pow(truncated_share * allowed, 2);
}

static int most_vectors(const tiling *t)
{
    return low_rank_most_rank((int)t->size, (int)t->size) + MOST_BLOCK;
}

static int64_t small_entries(const tiling *t)
{
    return divide_up(max64(TERM_TILES * t->size, most_vectors(t)) * most_vectors(t), 8) * 8;
}

/* X and Y; Q and B; two blocks of samples; and `small`. */
static int64_t worker_entries(const tiling *t)
{
    return divide_up(2 * t->size * (TERM_TILES * t->size + most_vectors(t) + MOST_BLOCK), 8) * 8 +
           small_entries(t);
}

mopla_status compressor_create(const tiling *t, double unit, compressor *c)
{
    const int64_t random_entries = t->size * 2 * most_vectors(t);
    *c = (compressor){t, unit, NULL, NULL, NULL};
    PASS(DEVICE_NEW(t->ctx, random_entries, &c->random));
    PASS(DEVICE_NEW(t->ctx, t->traits.workers * worker_entries(t), &c->memory));
    PASS(HOST_NEW(t->ctx, t->traits.workers * gram_entries(most_vectors(t)), &c->host));
    const tile random = tile_of_doubles(c->random, t->size, 2 * most_vectors(t), t->size);
    t->kernels->randomise(t->ctx, 0, t->size, &random);
    return MOPLA_OK;
}

void compressor_release(compressor *c)
{
    if (!c->t)
        return;
    device_release(c->t->ctx, c->random);
    device_release(c->t->ctx, c->memory);
    host_release(c->t->ctx, c->host);
}

compression compression_begin(const compressor *c, int worker, int rows, int cols)
{
    const tiling *t = c->t;
    double *small = c->memory + worker * worker_entries(t), *X = small + small_entries(t),
           *Y = X + TERM_TILES * t->size * t->size, *Q = Y + TERM_TILES * t->size * t->size,
           *B = Q + t->size * most_vectors(t), *sample = B + t->size * most_vectors(t);
    return (compression){c,
                         tile_of_doubles(tiling_scratch(t, worker, SCRATCH_SUMS), rows, cols, rows),
                         tile_of_doubles(X, rows, 0, rows),
                         tile_of_doubles(Y, cols, 0, cols),
                         tile_of_doubles(Q, rows, 0, rows),
                         tile_of_doubles(B, cols, 0, cols),
                         sample,
                         sample + t->size * MOST_BLOCK,
                         small,
                         gram_at(c->host + worker * gram_entries(most_vectors(t)), most_vectors(t)),
                         true};
}

void compression_form_matrix(compression *m)
{
    if (m->X.cols > 0)
        tiling_multiply(m->c->t,
                        (tile_product){m->X, m->Y, m->W, .transpose_B = true, .alpha = -1, .beta = m->has_W});
    else if (!m->has_W)
        vector_zero(m->c->t->ctx, (int64_t)m->W.rows * m->W.cols, m->W.data);
    m->has_W = true;
    m->X.cols = m->Y.cols = 0;
}

low_rank_tile compression_add_terms(compression *m, int count)
{
    if (m->X.cols + count > TERM_TILES * m->c->t->size)
        compression_form_matrix(m);
    const int first = m->X.cols;
    m->X.cols = m->Y.cols = first + count;
    return (low_rank_tile){tile_part(m->X, 0, first, m->X.rows, count),
                           tile_part(m->Y, 0, first, m->Y.rows, count)};
}

static tile small_tile(const compression *m, int rows, int cols)
{
    return tile_of_doubles(m->small, rows, cols, rows);
}

/* MZ = M Z over the unit, or the same with M transposed. */
static void apply(const compression *m, bool transposed, tile Z, tile MZ)
{
    const tiling *t = m->c->t;
    const tile weights = small_tile(m, m->X.cols, Z.cols);
    if (m->has_W)
        tiling_multiply(t, (tile_product){m->W, Z, MZ, transposed, .alpha = 1 / m->c->unit});
    if (m->X.cols == 0)
        return;
    tiling_multiply(t, (tile_product){transposed ? m->X : m->Y, Z, weights, true, .alpha = 1});
    tiling_multiply(
        t, (tile_product){transposed ? m->Y : m->X, weights, MZ, .alpha = -1 / m->c->unit, .beta = m->has_W});
}

static mopla_status fetch_gram(const compression *m, tile Z)
{
    mopla_context *ctx = m->c->t->ctx;
    const tile G = small_tile(m, Z.cols, Z.cols);
    tiling_multiply(m->c->t, (tile_product){Z, Z, G, true, .alpha = 1});
    return ctx->backend->memory->download(ctx, G.data, m->g.G, tile_extent(&G));
}

/* Take Q's span out of Z, and fetch the Gram matrix of the rest. */
static mopla_status project(const compression *m, tile Z)
{
    const tile weights = small_tile(m, m->Q.cols, Z.cols);
    if (m->Q.cols > 0) {
        tiling_multiply(m->c->t, (tile_product){m->Q, Z, weights, true, .alpha = 1});
        tiling_add_product(m->c->t, -1, m->Q, false, weights, Z);
    }
    return fetch_gram(m, Z);
}

static mopla_status send_weights(const compression *m, int rows, int cols)
{
    mopla_context *ctx = m->c->t->ctx;
    return ctx->backend->memory->upload(ctx, m->g.T, m->small,
                                        (size_t)rows * (size_t)cols * sizeof *m->small);
}

/* to = Z T. */
static mopla_status recombine(const compression *m, tile Z, tile to)
{
    PASS(send_weights(m, Z.cols, to.cols));
    tiling_multiply(m->c->t, (tile_product){Z, small_tile(m, Z.cols, to.cols), to, .alpha = 1});
    return MOPLA_OK;
}

typedef enum sampling { GOING_ON, FOUND, HOPELESS } sampling;

/* Extend Q by what is above `floor` in a block of samples. Orthogonalising twice is enough. */
static mopla_status take_block(compression *m, tile random, double floor, sampling *state)
{
    const int rows = m->W.rows, count = random.cols;
    const tile sample = tile_of_doubles(m->sample, rows, count, rows);
    double squares = 0;
    apply(m, false, random, sample);
    PASS(project(m, sample));
    for (int k = 0; k < count; k++)
        squares += m->g.G[k * (count + 1)];
    const double resolved = gram_resolution * squares;
    const int found = isfinite(squares) ? gram_orthonormalise(&m->g, count, fmax(floor, resolved)) : 0;
    *state = found + WITNESSES <= count && resolved <= floor ? FOUND : found > 0 ? GOING_ON : HOPELESS;
    if (found == 0)
        return MOPLA_OK;
    const tile rough = tile_of_doubles(m->spare, rows, found, rows);
    PASS(recombine(m, sample, rough));
    PASS(project(m, rough));
    const int kept = gram_orthonormalise(&m->g, found, 0.01);
    if (kept < found ||
        m->Q.cols + kept > low_rank_most_rank(rows, m->W.cols)) { /* the first: it has reached rounding */
        *state = HOPELESS;
        return MOPLA_OK;
    }
    m->Q.cols += kept;
    return recombine(m, rough, tile_part(m->Q, 0, m->Q.cols - kept, rows, kept));
}

mopla_status compression_find_rank(compression *m, double allowed, int *rank)
{
    const tiling *t = m->c->t;
    const double floor = compression_floor(allowed);
    sampling state = low_rank_most_rank(m->W.rows, m->W.cols) > 0 ? GOING_ON : HOPELESS;
    if (!m->has_W && m->X.cols == 0)
        state = FOUND;
    for (int used = 0, count; state == GOING_ON && used + MOST_BLOCK <= 2 * most_vectors(t); used += count) {
        count = (int)min64(MOST_BLOCK, max64(LEAST_BLOCK, m->Q.cols / 16 * 8));
        PASS(take_block(m, tile_of_doubles(m->c->random + used * t->size, m->W.cols, count, t->size), floor,
                        &state));
    }
    *rank = state == FOUND ? m->Q.cols : -1;
    if (*rank > 0) {
        m->B.cols = m->Q.cols;
        apply(m, true, m->Q, m->B);
        PASS(fetch_gram(m, m->B));
        *rank = gram_truncate(&m->g, m->Q.cols, compression_tail(allowed));
    }
    if (*rank < 0)
        compression_form_matrix(m);
    return *rank > 0 ? send_weights(m, m->Q.cols, *rank) : MOPLA_OK;
}

void compression_deliver(const compression *m, const low_rank_tile *to)
{
    const tile axes = small_tile(m, m->Q.cols, to->U.cols);
    tiling_multiply(m->c->t, (tile_product){m->Q, axes, to->U, .alpha = 1});
    tiling_multiply(m->c->t, (tile_product){m->B, axes, to->V, .alpha = m->c->unit});
}
