/* The caller's CSR arrays as an operator. */
#include "core/memory.h"
#include "sparse/csr/kernels.h"
#include "sparse/csr/resident.h"
#include "sparse/matrix/matrix.h"

typedef struct wrapped {
    mopla_operator base;
    row_storage storage;
    matrix_part part;
    void *prepared;
} wrapped;

static mopla_status multiply(mopla_operator *base, read_precision width, const product *p)
{
    (void)width;
    const wrapped *A = (const wrapped *)base;
    base->ctx->backend->csr->multiply(base->ctx, &A->part.csr, A->prepared, p);
    return MOPLA_OK;
}

static void extract_blocks(const mopla_operator *base, const dense_blocks *blocks)
{
    base->ctx->backend->csr->extract_blocks(base->ctx, &((const wrapped *)base)->part.csr, blocks);
}

static row_storage *storage(const mopla_operator *base)
{
    return &((wrapped *)base)->storage;
}

static void release(mopla_operator *base)
{
    row_storage_release(base->ctx, storage(base));
    base->ctx->backend->csr->forget(base->ctx, ((wrapped *)base)->prepared);
}

static const operator_kind wrapped_kind = {.apply = multiply,
                                           .scales = true,
                                           .storage = storage,
                                           .extract_blocks = extract_blocks,

                                           .release = release};

/* The borrowed arrays count as its bytes: they are what a solve with it needs. */
static void describe_storage(const csr_view *A, mopla_operator_info *info)
{
    info->entries = A->entries;
    info->fp64_bytes = plain_csr_bytes(info);
    info->iteration_bytes = A->entries * (8 + A->column_bits / 8) + (A->rows + 1) * (A->row_start_bits / 8);
    info->bytes = info->iteration_bytes + A->rows;
    info->formats = info->iteration_formats = format_set_of(MOPLA_FP64);
}

mopla_status mopla_sparse_wrap(mopla_context *ctx, const mopla_csr *csr, mopla_operator **created)
{
    PASS(BEGIN_CREATION(ctx, "matrix", created));
    if (!context_is_alone(ctx))
        return INVALID(ctx, "on several ranks a CSR cannot be used in place, as its columns must be "
                            "renumbered: mopla_sparse_create takes it");
    mopla_status status;
    resident_csr arrays;
    wrapped *A = NULL;
    TRY(resident_inspect(ctx, csr, &arrays));
    if (!(A = operator_allocate(ctx, &wrapped_kind, sizeof *A, arrays.view.rows, arrays.view.cols)))
        TRY(MOPLA_OUT_OF_MEMORY);
    A->part = (matrix_part){LAYOUT_CSR, .csr = arrays.view};
    A->storage.rows = (stored_rows){&A->part, 1, .cols = arrays.view.cols, .may_repeat = !arrays.sorted};
    A->storage.same_pattern = arrays.same_pattern;
    arrays.same_pattern = NULL;
    describe_storage(&arrays.view, &A->base.info);
    if (arrays.sorted)
        TRY(ctx->backend->csr->prepare(ctx, &A->part.csr, &A->prepared));
    *created = operator_retain(&A->base);
done:
    mopla_operator_destroy((mopla_operator *)A);
    host_release(ctx, arrays.same_pattern);
    return status;
}
