/* Solving with a triangle, and multiplying by it. Each reads every tile once, for all the columns. */
#include "core/memory.h"
#include "dense/triangle/triangle.h"

typedef struct substitution {
    const triangle *L;
    bool transposed;
    tile X, Y;
    int64_t k; /* the band that a solve has reached */
    int strips;
} substitution;

/* Band `to` of Y += alpha T times band `from` of X, where T is that tile of L, or of L'. On the diagonal
 * alpha is 1. */
static void add_tile_product(const substitution *s, double alpha, int64_t to, int64_t from, int worker)
{
    const tiling *t = &s->L->tiling;
    const int64_t i = s->transposed ? from : to, j = s->transposed ? to : from;
    if (!owns(t, i, j))
        return;
    const tile X = tiling_band(t, &s->X, from), Y = tiling_band(t, &s->Y, to);
    if (i == j) {
        pieces_multiply(t, triangle_pieces(s->L, i), whole_square(t, i), s->transposed, X, Y, worker);
        return;
    }
    const stored_tile fetched = triangle_fetch(s->L, i, j, worker);
    stored_add_product(t, &fetched, alpha, s->transposed, X, Y, worker);
}

static mopla_status multiply_band(void *data, int64_t index, int worker)
{
    const substitution *s = data;
    const int64_t count = s->L->tiling.count,
                  band = s->transposed ? index : count - 1 - index; /* longest first */
    for (int64_t from = s->transposed ? band : 0; from < (s->transposed ? count : band + 1); from++)
        add_tile_product(s, 1, band, from, worker);
    return MOPLA_OK;
}

static mopla_status multiply_tiles(const triangle *L, bool transposed, const tile *X, const tile *Y)
{
    tall_zero(&L->tiling, Y);
    PASS(tiling_batch(&L->tiling, L->tiling.count, multiply_band,
                      &(substitution){L, transposed, *X, *Y, 0, 0}));
    tall_sum(&L->tiling, Y);
    return MOPLA_OK;
}

static mopla_status multiply_scaled_copy(const triangle *L, const tile *X, const tile *Y)
{
    const tiling *t = &L->tiling;
    mopla_status status;
    double *memory = NULL;
    TRY(context_agree(t->ctx, DEVICE_NEW(t->ctx, t->n * X->cols, &memory)));
    const tile scaled = tile_of_doubles(memory, t->n, X->cols, t->n);
    TRY(tall_scale(t, X, L->scales + t->n, &scaled));
    TRY(multiply_tiles(L, true, &scaled, Y));
done:
    device_release(t->ctx, memory);
    return status;
}

mopla_status triangle_multiply(const triangle *L, bool transposed, const tile *X, const tile *Y)
{
    if (Y->cols == 0)
        return MOPLA_OK;
    if (L->scales && transposed)
        return multiply_scaled_copy(L, X, Y);
    PASS(multiply_tiles(L, transposed, X, Y));
    return L->scales ? tall_scale(&L->tiling, Y, L->scales + L->tiling.n, Y) : MOPLA_OK;
}

static mopla_status solve_strip(void *data, int64_t strip, int worker)
{
    const substitution *s = data;
    const tiling *t = &s->L->tiling;
    const int64_t first = strip * s->Y.cols / s->strips, end = (strip + 1) * s->Y.cols / s->strips;
    const tile band = tiling_band(t, &s->Y, s->k);
    pieces_solve(t, triangle_pieces(s->L, s->k), whole_square(t, s->k), s->transposed,
                 tile_part(band, 0, first, band.rows, end - first), worker);
    return MOPLA_OK;
}

static mopla_status update_band(void *data, int64_t index, int worker)
{
    const substitution *s = data;
    add_tile_product(s, -1, s->transposed ? s->k - 1 - index : s->k + 1 + index, s->k, worker);
    return MOPLA_OK;
}

/* On a grid, B's unsolved bands are the sum of what the processes hold. A band is summed, solved by the
 * diagonal's owner, and summed again, with zeros from the others, to share it. */
mopla_status triangle_solve(const triangle *L, bool transposed, const tile *B)
{
    const tiling *t = &L->tiling;
    substitution s = {
        L, transposed, *B, *B, 0, (int)max64(1, min64(t->traits.workers, B->cols / t->traits.least_strip))};
    if (L->scales && !transposed)
        PASS(tall_scale(t, B, L->scales, B));
    if (!owns(t, 0, 0))
        tall_zero(t, B);
    for (int64_t step = 0; step < t->count && B->cols > 0; step++) {
        s.k = transposed ? t->count - 1 - step : step;
        const tile band = tiling_band(t, B, s.k);
        tall_sum(t, &band);
        if (owns(t, s.k, s.k))
            PASS(tiling_batch(t, s.strips, solve_strip, &s));
        else
            tall_zero(t, &band);
        tall_sum(t, &band);
        PASS(tiling_batch(t, t->count - 1 - step, update_band, &s));
    }
    return L->scales && transposed ? tall_scale(t, B, L->scales, B) : MOPLA_OK;
}
