/* The diagonal tile of column k: its update where tiles have low rank, and its factorisation into pieces.
 *
 * Pieces that are compressed are made as tiles are. After the square above it is factored, a piece is
 * compressed, solved and rounded, and what was stored then updates the square beside it. */
#include "dense/cholesky/factor.h"
#include "dense/vector.h"

enum { LEAST_LOW_RANK_PIECE = 64, MOST_STRIPS = 16 };

/* Of a tile's error for each entry. The inverse is largest near the diagonal, so an error there moves the
 * log-determinant most. */
static const double piece_share = 0.25;

/* The strips do not depend on the number of workers, so the bits do not either. */
static int64_t strip_width(const tiling *t)
{
    return max64(min64(t->traits.least_strip, t->size), 24 * divide_up(t->size, 24 * MOST_STRIPS));
}

/* Every process has row k, so they take the strips of columns in turn. */
static mopla_status update_strip(void *data, int64_t strip, int worker)
{
    (void)worker;
    const factoring *f = data;
    const tiling *t = f->t;
    const int64_t first = strip * strip_width(t), rows = tiling_rows(t, f->k) - first,
                  cols = min64(strip_width(t), rows);
    tile_product p = {.C = tile_part(pivot_tile(f), first, first, rows, cols),
                      .transpose_B = true,
                      .alpha = -1,
                      .beta = 1,
                      .lower = true};
    if (owns(t, f->k, f->k))
        PASS(f->A->kind->fill(f->A, f->k * t->size + first, f->k * t->size + first, &p.C));
    for (int64_t j = 0; j <= f->k && owns_row(t, f->k + strip); j++) {
        const stored_tile *stored = triangle_at(f->L, f->k, j);
        if (j < f->k ? stored->format == TILE_DROPPED || stored->low_rank_form.rank > 0
                     : f->row_vectors.cols == 0)
            continue;
        const tile left = j < f->k ? f->row[MOPLA_CLASS_FP64][j] : f->row_weighted,
                   right = j < f->k ? left : f->row_vectors;
        p.A = tile_part(left, first, 0, rows, left.cols);
        p.B = tile_part(right, first, 0, cols, left.cols);
        t->kernels->gemm(t->ctx, &p);
    }
    return MOPLA_OK;
}

mopla_status diagonal_update(factoring *f)
{
    const tiling *t = f->t;
    const tile D = pivot_tile(f);
    vector_zero(t->ctx, (int64_t)D.rows * D.cols, D.data);
    PASS(context_agree(
        t->ctx, explain_fills(f->A, tiling_batch(t, divide_up(D.cols, strip_width(t)), update_strip, f))));
    t->ctx->communicator->sum(t->ctx, D.data, (int64_t)D.rows * D.cols);
    return MOPLA_OK;
}

/* Give a piece whose formats are set its place in the staging memory. */
static void *place_piece(factoring *f, stored_tile *piece, const tile *block)
{
    piece->data = f->staged + divide_up(f->staged_bytes, 64) * 64;
    f->staged_bytes =
        (char *)piece->data - f->staged + stored_bytes(piece, block->rows, block->cols, piece->format);
    f->staged_formats |= stored_formats(piece);
    return piece->data;
}

/* Store a dense piece, and round the block itself to what was stored. */
static void stage_dense(factoring *f, stored_tile *piece, const tile *block)
{
    const tiling *t = f->t;
    const tile packed =
        stored_as(piece, block->rows, block->cols, piece->format, place_piece(f, piece, block));
    t->kernels->convert(t->ctx, block, &packed);
    if (packed.format != MOPLA_FP64)
        t->kernels->convert(t->ctx, &packed, block);
}

static void stage_in_fp64(factoring *f, square s)
{
    stored_tile *piece = triangle_pieces(f->L, f->k) + s.piece;
    const tile block = piece_in_tile(f->t, pivot_tile(f), s);
    piece->format = MOPLA_FP64;
    stage_dense(f, piece, &block);
    for (int half = 0; half < 2 && is_halved(f->t, s); half++)
        stage_in_fp64(f, half_of(s, half));
}

/* Factor a square as one. *failed_pivot counts from the square's first. */
static mopla_status factor_whole(factoring *f, square s, int *failed_pivot)
{
    const tile D = square_in_tile(pivot_tile(f), s);
    PASS(f->t->kernels->potrf(f->t->ctx, &D, failed_pivot));
    f->t->kernels->set_upper(f->t->ctx, &D, false);
    stage_in_fp64(f, s);
    return MOPLA_OK;
}

/* Solve, round and store the piece of s, whose first half is factored, and update its second half. The back
 * end's memory is the host's here. */
static mopla_status make_piece(factoring *f, square s, int worker)
{
    const tiling *t = f->t;
    const tile W = piece_in_tile(t, pivot_tile(f), s), above = square_in_tile(pivot_tile(f), half_of(s, 0)),
               beside = square_in_tile(pivot_tile(f), half_of(s, 1));
    const double allowed = piece_share * f->allowed * W.cols / (double)t->size;
    stored_tile *piece = triangle_pieces(f->L, f->k) + s.piece;
    compression m = compression_begin(&f->compressor, worker, W.rows, W.cols);
    int rank = -1;
    m.W = W;
    if (W.cols >= LEAST_LOW_RANK_PIECE)
        PASS(compression_find_rank(&m, allowed, &rank));
    rank = (int)max64(rank, 0);
    const low_rank_tile factors =
        low_rank_at(tiling_scratch(t, worker, SCRATCH_OPERAND), W.rows, W.cols, rank);
    if (rank > 0)
        compression_deliver(&m, &factors);

    double *squares = m.sample;
    t->kernels->measure(t->ctx, &above, 1 / sqrt(f->unit), squares);
    const double norm_above = fmin(sqrt(sum_of(W.cols, squares)), sqrt(sqrt(sum_of(t->size, f->measures))));
    finish_solve_block(f, &above, rank > 0 ? &factors.V : &W, rank, squares);
    finish_choose_formats(f, W.cols, rank, squares, norm_above, allowed, piece);
    if (rank > 0) {
        const tile weighted = tile_of_doubles(tiling_scratch(t, worker, SCRATCH_SUMS), W.rows, rank, W.rows);
        low_rank_pack(t, &piece->low_rank_form, &factors, place_piece(f, piece, &W));
        low_rank_unpack(t, &piece->low_rank_form, piece->data, &factors);
        low_rank_weigh(t, &factors, weighted, m.small);
        tiling_multiply(t, (tile_product){factors.U, factors.V, W, .transpose_B = true, .alpha = 1});
        tiling_multiply(t, (tile_product){weighted, factors.U, beside, .transpose_B = true, .alpha = -1,
                                          .beta = 1, .lower = true});
    } else if (piece->format != TILE_DROPPED) {
        stage_dense(f, piece, &W);
        t->kernels->syrk(t->ctx, &W, &beside);
    } else {
        t->kernels->add(t->ctx, 0, &W, 0, &W);
    }
    return MOPLA_OK;
}

static mopla_status factor_by_pieces(factoring *f, square s, int worker)
{
    if (!is_halved(f->t, s)) {
        PASS(factor_whole(f, s, f->pivot_status));
        *f->pivot_status += *f->pivot_status ? s.first : 0;
        return MOPLA_OK;
    }
    const tile D = square_in_tile(pivot_tile(f), s);
    PASS(factor_by_pieces(f, half_of(s, 0), worker));
    if (*f->pivot_status)
        return MOPLA_OK;
    PASS(make_piece(f, s, worker));
    PASS(factor_by_pieces(f, half_of(s, 1), worker));
    f->t->kernels->set_upper(f->t->ctx, &D, false);
    return MOPLA_OK;
}

mopla_status diagonal_factor(factoring *f, int worker)
{
    const tiling *t = f->t;
    const tile D = pivot_tile(f), pivots = tile_of_doubles(D.data, 1, D.rows, D.leading + 1);
    const tile kept = tile_of_doubles(f->measures + t->size, 1, D.rows, 1);
    memset(triangle_pieces(f->L, f->k), 0, (size_t)pieces_count(t) * sizeof(stored_tile));
    t->kernels->set_upper(t->ctx, &D, true);
    t->kernels->measure(t->ctx, &D, 1 / f->unit, f->measures);
    PASS(compresses_diagonal(f) ? factor_by_pieces(f, whole_square(t, f->k), worker)
                                : factor_whole(f, whole_square(t, f->k), f->pivot_status));
    t->kernels->convert(t->ctx, &pivots, &kept);
    return MOPLA_OK;
}
