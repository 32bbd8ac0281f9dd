/* The size of a stored tile, and its products with columns. */
#include "dense/triangle/stored_tile.h"

#include "accessor/view.h"

int64_t stored_bytes(const stored_tile *stored, int rows, int cols, mopla_format format)
{
    return stored->low_rank_form.rank > 0 ? low_rank_bytes(&stored->low_rank_form, rows, cols)
                                          : (int64_t)rows * cols * mopla_codec_bytes(format);
}

mopla_format_set stored_formats(const stored_tile *stored)
{
    return stored->low_rank_form.rank > 0   ? low_rank_formats(&stored->low_rank_form)
           : stored->format == TILE_DROPPED ? 0
                                            : format_set_of(stored->format);
}

/* y += alpha U (V' x), with the vectors of each width where they lie. */
static void add_packed_product(const tiling *t, double alpha, const tile U[VECTOR_WIDTHS],
                               const tile V[VECTOR_WIDTHS], tile x, tile y, const double *weights)
{
    for (int width = 0, first = 0; width < VECTOR_WIDTHS; first += V[width++].cols)
        if (V[width].cols > 0)
            tiling_multiply(t,
                            (tile_product){V[width], x,
                                           tile_of_doubles(weights + first, V[width].cols, 1, V[width].cols),
                                           true, .alpha = 1});
    for (int width = 0, first = 0; width < VECTOR_WIDTHS; first += U[width++].cols)
        if (U[width].cols > 0)
            tiling_add_product(t, alpha, U[width], false,
                               tile_of_doubles(weights + first, U[width].cols, 1, U[width].cols), y);
}

/* Y += alpha U (V' X), for as many columns at a time as the scratch has room for. */
static void add_low_rank_product(const tiling *t, double alpha, tile U, tile V, tile X, tile Y,
                                 const double *scratch)
{
    for (int64_t first = 0, most = t->size * t->size / U.cols; first < Y.cols; first += most) {
        const int64_t cols = min64(most, Y.cols - first);
        const tile weights = tile_of_doubles(scratch, U.cols, cols, U.cols);
        tiling_multiply(t,
                        (tile_product){V, tile_part(X, 0, first, X.rows, cols), weights, true, .alpha = 1});
        tiling_add_product(t, alpha, U, false, weights, tile_part(Y, 0, first, Y.rows, cols));
    }
}

void stored_add_product(const tiling *t, const stored_tile *stored, double alpha, bool transposed, tile X,
                        tile Y, int worker)
{
    const int rows = transposed ? X.rows : Y.rows, cols = transposed ? Y.rows : X.rows,
              rank = stored->low_rank_form.rank;
    double *operand = tiling_scratch(t, worker, SCRATCH_OPERAND),
           *sums = tiling_scratch(t, worker, SCRATCH_SUMS);
    if (rank > 0 && Y.cols == 1 && t->traits.reads_packed) {
        tile groups[2][VECTOR_WIDTHS];
        low_rank_groups(&stored->low_rank_form, rows, cols, stored->data, groups);
        add_packed_product(t, alpha, groups[transposed], groups[!transposed], X, Y, sums);
    } else if (rank > 0) {
        const low_rank_tile wide = low_rank_at(operand, rows, cols, rank);
        low_rank_unpack(t, &stored->low_rank_form, stored->data, &wide);
        add_low_rank_product(t, alpha, transposed ? wide.V : wide.U, transposed ? wide.U : wide.V, X, Y,
                             sums);
    } else if (stored->format != TILE_DROPPED) {
        const tile packed = stored_as(stored, rows, cols, stored->format, stored->data),
                   wide = tile_of_doubles(operand, rows, cols, rows);
        const bool as_it_lies = tiling_can_read(t, packed.format, MOPLA_FP64);
        if (!as_it_lies)
            t->kernels->convert(t->ctx, &packed, &wide);
        tiling_add_product(t, alpha, as_it_lies ? packed : wide, transposed, X, Y);
    }
}
