#include "sparse/matrix/twin.h"

#include "core/memory.h"
#include "dense/vector.h"
#include "sparse/matrix/off_diagonal.h"

/* All is borrowed from the original, but for the off-diagonal block's two lists of places. */
typedef struct matrix_twin {
    sparse_matrix matrix;
    matrix_part parts[2];
    off_diagonal off_diagonal;
} matrix_twin;

static mopla_status translate(mopla_context *ctx, const int32_t *internal, int64_t count,
                              const int32_t *places, int32_t **translated)
{
    PASS(DEVICE_NEW(ctx, count, translated));
    ctx->backend->vector->gather(ctx, count, places, MOPLA_FIXED32, internal, *translated);
    return MOPLA_OK;
}

static mopla_status translate_places(const sparse_matrix *A, off_diagonal *b)
{
    mopla_context *ctx = A->base.ctx;
    const off_diagonal *original = A->off_diagonal;
    const int64_t n = A->base.info.rows;
    mopla_status status;
    int32_t *order = NULL, *internal = NULL;
    *b = *original;
    b->places = b->halo.places = b->listed = NULL;
    TRY(HOST_NEW(ctx, n, &order));
    TRY(ctx->backend->memory->download(ctx, A->base.order, order, (size_t)n * sizeof *order));
    TRY(HOST_NEW(ctx, n, &internal));
    for (int32_t i = 0; i < n; i++)
        internal[order[i]] = i;
    TRY(MOVE_TO_DEVICE(ctx, n, &internal));
    TRY(translate(ctx, internal, b->rows, original->places, &b->places));
    TRY(translate(ctx, internal, b->halo.requests.received, original->halo.places, &b->halo.places));
done:
    host_release(ctx, order);
    device_release(ctx, internal);
    return status;
}

mopla_status twin_create(sparse_matrix *A)
{
    matrix_twin *twin;
    PASS(HOST_NEW(A->base.ctx, 1, &twin));
    *twin = (matrix_twin){.matrix.base.references = 1};
    A->base.twin = &twin->matrix.base;
    A->base.order = A->parts->tiles.order;
    return A->off_diagonal ? translate_places(A, &twin->off_diagonal) : MOPLA_OK;
}

void twin_follow(sparse_matrix *A)
{
    matrix_twin *twin = (matrix_twin *)A->base.twin;
    if (!twin)
        return;
    sparse_matrix *B = &twin->matrix;
    const int64_t references = B->base.references;
    *B = *A;
    B->base.references = references;
    B->base.twin = NULL;
    B->internal_y = NULL;
    B->parts = memcpy(twin->parts, A->parts, (size_t)A->all_parts * sizeof *A->parts);
    B->parts->tiles.order = NULL;
    B->storage.rows = (stored_rows){B->parts, 1, .cols = A->base.info.cols};
    B->storage.same_pattern = NULL;
    B->off_diagonal = A->off_diagonal ? &twin->off_diagonal : NULL;
}

void twin_release(sparse_matrix *A)
{
    matrix_twin *twin = (matrix_twin *)A->base.twin;
    if (twin) {
        device_release(A->base.ctx, twin->off_diagonal.places);
        device_release(A->base.ctx, twin->off_diagonal.halo.places);
    }
    host_release(A->base.ctx, twin);
    device_release(A->base.ctx, A->internal_y);
}

/* Whether x and y are large, and most of a tile's rows, by a sample, have a cache line of them to themselves.
 */
static bool is_far_flung(const sparse_matrix *A)
{
    enum { SAMPLES = 16 };
    const tiled *pattern = &A->parts->tiles;
    if (pattern->tile_count == 0 || 32 * pattern->rows < A->options.cache_bytes)
        return false;
    const row_tile *t = pattern->tiles + pattern->tile_count / 2;
    const int32_t *order = pattern->order + t->first_row;
    const int rows = tile_rows_of(t);
    int sharing = 0;
    for (int k = 0; k < SAMPLES; k++)
        for (int i = 0, sampled = order[k * rows / SAMPLES]; i < rows; i++)
            sharing += order[i] != sampled && order[i] / LANES == sampled / LANES;
    return 2 * sharing < SAMPLES;
}

void twin_expect_products(mopla_operator *base)
{
    sparse_matrix *A = (sparse_matrix *)base;
    if (base->twin && !A->internal_y && !base->ctx->backend->separate_memory && is_far_flung(A) &&
        DEVICE_NEW(base->ctx, base->info.rows, &A->internal_y) == MOPLA_OK)
        base->info.bytes += base->info.rows * (int64_t)sizeof *A->internal_y;
}

/* y holds the permuted x for a while. */
mopla_status twin_multiply(const sparse_matrix *A, read_precision width, const product *p)
{
    mopla_context *ctx = A->base.ctx;
    const int64_t n = A->base.info.rows;
    ctx->backend->vector->gather(ctx, n, A->base.order, MOPLA_FP64, p->x, p->y);
    PASS(A->base.kind->apply(A->base.twin, width,
                             &(product){p->alpha, p->y, 0, A->internal_y, .dot = p->dot}));
    vector_zero(ctx, n, p->y);
    ctx->backend->vector->scatter(ctx, n, A->base.order, A->internal_y, &(product){.alpha = 1, .y = p->y});
    return MOPLA_OK;
}
