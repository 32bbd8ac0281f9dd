/* Products with a symmetric dense operator, from the tiles of its lower triangle. */
#include "dense/tile/symmetric.h"

#include "core/memory.h"
#include "dense/vector.h"

mopla_status symmetric_fill(const tiling *t, mopla_operator *A, int64_t i, int64_t j, const tile *T)
{
    PASS(A->kind->fill(A, i * t->size, j * t->size, T));
    if (i == j)
        t->kernels->set_upper(t->ctx, T, true);
    return MOPLA_OK;
}

mopla_status explain_fills(mopla_operator *A, mopla_status status)
{
    return status == MOPLA_CALLBACK_FAILED
               ? FAILURE(A->ctx, status, "the function that fills the matrix failed")
               : status;
}

/* Column j of tiles. Each adds to its own band of Y; the mirror images all go to band j, and so wait in
 * `mirrored` to be added in order. */
typedef struct column_job {
    const tiling *t;
    mopla_operator *A;
    tile X, Y, mirrored;
    int64_t j;
    const tile_survey *survey;
    double *squares; /* for each column of each tile */
} column_job;

static tile mirrored_share(const column_job *job, int64_t i)
{
    return tile_part(job->mirrored, i * job->t->size, 0, tiling_rows(job->t, job->j), job->X.cols);
}

/* sums += T X_j for a strip T of tile (i, j) from column `first`, and likewise for its mirror image. */
static mopla_status multiply_strip(const column_job *job, int64_t i, int64_t first, tile T, tile sums)
{
    const tiling *t = job->t;
    const int64_t j = job->j;
    PASS(i == j ? symmetric_fill(t, job->A, i, j, &T)
                : job->A->kind->fill(job->A, i * t->size, j * t->size + first, &T));
    if (job->survey)
        t->kernels->measure(t->ctx, &T, 1 / job->survey->unit, job->squares + i * t->size + first);
    tiling_add_product(t, 1, T, false, tile_part(job->X, j * t->size + first, 0, T.cols, job->X.cols), sums);
    if (i > j)
        tiling_multiply(t, (tile_product){T, tiling_band(t, &job->X, i),
                                          tile_part(mirrored_share(job, i), first, 0, T.cols, job->X.cols),
                                          true, .alpha = 1});
    return MOPLA_OK;
}

/* With few columns in X, a tile is made in strips that never leave the cache. */
static mopla_status multiply_tile(void *data, int64_t index, int worker)
{
    enum { FEW_COLUMNS = 16 };
    const column_job *job = data;
    const tiling *t = job->t;
    const int64_t j = job->j, i = j + index;
    if (!owns(t, i, j))
        return MOPLA_OK;
    const tile_sketches *sketches = job->survey ? job->survey->sketches : NULL;
    const tile T = tiling_tile(t, i, j, tiling_scratch(t, worker, SCRATCH_OPERAND)),
               band = tiling_band(t, &job->Y, i),
               sums = sketches ? tile_of_doubles(tiling_scratch(t, worker, SCRATCH_SUMS), T.rows, band.cols,
                                                 T.rows)
                               : band;
    const int64_t width = i > j && band.cols <= FEW_COLUMNS ? tiling_cached_columns(t, T.rows) : T.cols;
    if (sketches)
        tall_zero(t, &sums);
    for (int64_t first = 0; first < T.cols; first += width)
        PASS(multiply_strip(job, i, first, tile_part(T, 0, 0, T.rows, min64(width, T.cols - first)), sums));
    if (!sketches)
        return MOPLA_OK;
    t->kernels->add(t->ctx, 1, &sums, 1, &band);
    tiling_multiply(t, (tile_product){tile_part(sketches->left, 0, 0, T.rows, SKETCH_ROWS),
                                      tile_part(sums, 0, 0, T.rows, SKETCH_COLS), sketch_of(sketches, i, j),
                                      true, .alpha = sketches->scale});
    return MOPLA_OK;
}

static mopla_status add_mirrored(void *data, int64_t index, int worker)
{
    (void)index, (void)worker;
    const column_job *job = data;
    const tile band = tiling_band(job->t, &job->Y, job->j);
    for (int64_t i = job->j + 1; i < job->t->count; i++)
        if (owns(job->t, i, job->j)) {
            const tile share = mirrored_share(job, i);
            job->t->kernels->add(job->t->ctx, 1, &share, 1, &band);
        }
    return MOPLA_OK;
}

mopla_status symmetric_multiply(const tiling *t, mopla_operator *A, const tile *X, const tile *Y,
                                const tile_survey *survey)
{
    mopla_context *ctx = t->ctx;
    double *norms = survey ? survey->norms : NULL;
    mopla_status status;
    const int64_t padded = t->count * t->size;
    double *memory = NULL, *fetched = NULL;
    status = DEVICE_NEW(ctx, padded * (X->cols + 1), &memory);
    TRY(context_agree(ctx, status == MOPLA_OK ? HOST_NEW(ctx, padded, &fetched) : status));
    column_job job = {t, A,      *X,    *Y, tile_of_doubles(memory + padded, padded, X->cols, padded),
                      0, survey, memory};
    tall_zero(t, Y);
    for (; job.j < t->count; job.j++) {
        vector_zero(ctx, padded, memory);
        TRY(context_agree(ctx, explain_fills(A, tiling_batch(t, t->count - job.j, multiply_tile, &job))));
        TRY(tiling_batch(t, 1, add_mirrored, &job));
        if (!norms)
            continue;
        TRY(context_fetch(ctx, memory, fetched, (size_t)padded * sizeof *fetched));
        for (int64_t i = job.j; i < t->count; i++)
            norms[triangle_index(i, job.j)] = sqrt(sum_of(t->size, fetched + i * t->size));
    }
    if (norms) /* each is zero but on its owner */
        ctx->communicator->allreduce(ctx, REDUCE_OR, (int64_t *)norms, (int)triangle_index(t->count, 0));
    tall_sum(t, Y);
done:
    device_release(ctx, memory);
    host_release(ctx, fetched);
    return status;
}

mopla_status symmetric_apply_columns(mopla_operator *A, const tile *X, const tile *Y)
{
    if (Y->rows == 0 || Y->cols == 0)
        return MOPLA_OK;
    tiling t;
    mopla_status status = context_agree(A->ctx, tiling_create(A->ctx, A->info.rows, 0, &t));
    if (status == MOPLA_OK && (status = tiling_distribute(&t, A)) == MOPLA_OK)
        status = symmetric_multiply(&t, A, X, Y, NULL);
    tiling_release(&t);
    return status;
}

typedef struct copy_job {
    const tiling *t;
    mopla_operator *A;
    tile whole;
} copy_job;

/* Tile rows are filled up to the diagonal; the mirror image follows. */
static mopla_status copy_row(void *data, int64_t i, int worker)
{
    const copy_job *job = data;
    const tiling *t = job->t;
    for (int64_t j = 0; j <= i; j++) {
        const tile T = tiling_tile(t, i, j, tiling_scratch(t, worker, SCRATCH_OPERAND));
        const tile place = tile_part(job->whole, i * t->size, j * t->size, T.rows, T.cols);
        PASS(symmetric_fill(t, job->A, i, j, &T));
        t->kernels->convert(t->ctx, &T, &place);
    }
    return MOPLA_OK;
}

static mopla_status mirror_whole(void *data, int64_t index, int worker)
{
    (void)index, (void)worker;
    const copy_job *job = data;
    job->t->kernels->set_upper(job->t->ctx, &job->whole, true);
    return MOPLA_OK;
}

mopla_status mopla_symmetric_copy(mopla_operator *A, double *array, int64_t lda)
{
    if (!A)
        return MOPLA_INVALID_INPUT;
    if (!A->kind->fill || A->kind->general)
        return INVALID(A->ctx, "only a dense symmetric matrix or a covariance can be copied to an array");
    if (operator_dense_traits(A).fills_in && !context_is_alone(A->ctx))
        return INVALID(A->ctx, "a CSR that is spread over ranks cannot be copied to an array");
    mopla_status status;
    tiling t;
    copy_job job = {.t = &t, .A = A};
    PASS(check_columns(A->ctx, "the array", A->info.rows, A->info.rows, array, lda, &job.whole));
    TRY(tiling_create(A->ctx, A->info.rows, 0, &t));
    TRY(explain_fills(A, tiling_batch(&t, t.count, copy_row, &job)));
    TRY(tiling_batch(&t, t.count > 0, mirror_whole, &job));
done:
    tiling_release(&t);
    return synchronize(A->ctx, status);
}
