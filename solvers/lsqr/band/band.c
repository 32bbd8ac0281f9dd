/* The banded preconditioner as an operator, and gathering its entries. */
#include "solvers/lsqr/band/band.h"

#include "core/memory.h"
#include "dense/vector.h"

/* Of a column's squared norm, what stays on the diagonal however much of it is in long rows. It bounds the
 * cancellation in Woodbury's identity. */
static const double least_diagonal = 0x1p-30;

static mopla_status multiply(mopla_operator *base, read_precision width, const product *p)
{
    (void)width;
    const band *M = (const band *)base;
    base->ctx->backend->band->solve(base->ctx, &M->factor, p->x, p->y);
    band_subtract_long_rows(M, p->x, p->y);
    return MOPLA_OK;
}

static void release(mopla_operator *base)
{
    band *M = (band *)base;
    void *const arrays[] = {M->factor.values.data, M->factor.scale, M->factor.starts, M->Z, M->coefficients};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        device_release(base->ctx, arrays[k]);
}

static const operator_kind band_kind = {.apply = multiply, .release = release};

/* The entries off the diagonal, on the host, and the long rows in M->Z. */
static mopla_status gather(const band_source *source, row_walk *walk, int first_long, band *M,
                           double *entries)
{
    mopla_operator *A = source->A;
    mopla_context *ctx = A->ctx;
    const distribution cols = A->distribution.cols;
    const int64_t n = A->info.cols;
    walk_sums sums = {NULL, n * walk->width, walk_copies(A, n * walk->width)};
    if (walk->width == 1 && M->long_count == 0)
        return MOPLA_OK;
    PASS(context_agree(ctx, DEVICE_NEW(ctx, M->long_count * n, &M->Z)));
    PASS(context_agree(ctx, DEVICE_NEW(ctx, M->long_count, &M->coefficients)));
    mopla_status status;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, sums.copies * sums.length, &sums.first)));
    vector_zero(ctx, M->long_count * n, M->Z);
    walk->stage = WALK_GATHER;
    walk->copied = M->Z + first_long * n;
    band_walk(A, walk, &sums);
    ctx->communicator->sum(ctx, sums.first + cols.own * walk->width, cols.shared * walk->width);
    for (int k = 0; k < M->long_count; k++)
        ctx->communicator->sum(ctx, M->Z + k * n + cols.own, cols.shared);
    TRY(context_fetch(ctx, sums.first, entries, (size_t)sums.length * sizeof *entries));
done:
    device_release(ctx, sums.first);
    return status;
}

/* The columns' norms also hold the damping, and the rows of other processes. */
static mopla_status set_diagonal(const band_source *source, const band *M, double *entries)
{
    mopla_context *ctx = M->base.ctx;
    const int64_t n = M->base.info.cols, width = M->factor.width;
    const memory_kernels *memory = ctx->backend->memory;
    mopla_status status;
    double *whole = NULL, *row = NULL;
    TRY(HOST_NEW(ctx, n, &whole));
    TRY(HOST_NEW(ctx, M->long_count > 0 ? n : 0, &row));
    TRY(memory->download(ctx, source->sizes, whole, (size_t)n * sizeof *whole));
    for (int64_t j = 0; j < n; j++) {
        const double size = whole[j] / source->typical_norm;
        entries[j * width] = whole[j] = size * size;
    }
    for (int k = 0; k < M->long_count; k++) {
        TRY(memory->download(ctx, M->Z + k * n, row, (size_t)n * sizeof *row));
        for (int64_t j = 0; j < n; j++)
            entries[j * width] = fmax(entries[j * width] - row[j] * row[j], least_diagonal * whole[j]);
    }
done:
    host_release(ctx, whole);
    host_release(ctx, row);
    return status;
}

static int64_t bytes_of(const band *M)
{
    return view_bytes(&M->factor.values) + (M->factor.block_count + 1) * (int64_t)sizeof *M->factor.starts +
           (M->long_count + 1) * M->base.info.cols * (int64_t)sizeof(double);
}

mopla_status band_create(const band_source *source, mopla_operator **created, band_summary *summary)
{
    mopla_context *ctx = source->A->ctx;
    const distribution cols = source->A->distribution.cols;
    band *M =
        operator_allocate_distributed(ctx, &band_kind, sizeof *M, (operator_distribution){cols, cols, true});
    mopla_status status;
    row_walk walk;
    int first_long;
    double *entries = NULL;
    *summary = (band_summary){0};
    TRY(context_agree(ctx, M ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    TRY(band_survey(source, &walk, &first_long, &M->long_count, &summary->is_whole));
    M->factor.width = walk.width;
    TRY(context_agree(ctx, HOST_NEW(ctx, walk.cols * walk.width, &entries)));
    TRY(gather(source, &walk, first_long, M, entries));
    TRY(context_agree(ctx, set_diagonal(source, M, entries)));
    TRY(band_factorise(source, entries, &M->factor, summary));
    TRY(band_absorb_long_rows(M, source->typical_norm));
    M->base.info.bytes = context_allreduce(ctx, REDUCE_SUM, bytes_of(M));
    *created = operator_retain(&M->base);
done:
    mopla_operator_destroy((mopla_operator *)M);
    host_release(ctx, entries);
    return status;
}
