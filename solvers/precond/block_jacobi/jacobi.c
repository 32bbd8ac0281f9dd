/* z = D^-1 r, where D is the block diagonal of A, as an operator. */
#include "solvers/precond/block_jacobi/jacobi.h"
#include "accessor/array.h"
#include "accessor/kernels.h"
#include "accessor/plan/plan.h"
#include "core/memory.h"
#include "solvers/precond/block_jacobi/batches.h"
#include "solvers/precond/block_jacobi/kernels.h"

/* One of the two is in use: the diagonal if the partition lists no blocks. */
typedef struct jacobi_inverse {
    mopla_view diagonal;
    inverse_blocks blocks;
} jacobi_inverse;

typedef struct jacobi {
    mopla_operator base;
    mopla_operator *A;
    mopla_block_jacobi_options options;
    partition partition;
    jacobi_inverse inverse;
    bool is_for_twin; /* only its twin is applied, so it keeps no inverse */
} jacobi;

static mopla_status apply(mopla_operator *base, read_precision width, const product *p)
{
    (void)width;
    const jacobi *M = (const jacobi *)base;
    const backend *kernels = base->ctx->backend;
    if (M->partition.start)
        kernels->jacobi->blocks_apply(base->ctx, &M->inverse.blocks.packed, p->x, p->y);
    else
        kernels->vector->diagonal_apply(base->ctx, base->info.rows, &M->inverse.diagonal, p->x, p->y);
    return MOPLA_OK;
}

static void cg_update_residual(mopla_operator *base, const residual_update *d)
{
    const jacobi *M = (const jacobi *)base;
    const backend *kernels = base->ctx->backend;
    if (M->partition.start)
        kernels->jacobi->blocks_cg_update_residual(base->ctx, &M->inverse.blocks.packed, d);
    else
        kernels->vector->diagonal_cg_update_residual(base->ctx, base->info.rows, &M->inverse.diagonal, d);
}

static void release_inverse(mopla_context *ctx, jacobi_inverse *inverse)
{
    device_release(ctx, inverse->diagonal.data);
    inverse_blocks_release(ctx, &inverse->blocks);
}

static void release(mopla_operator *base)
{
    jacobi *M = (jacobi *)base;
    release_inverse(base->ctx, &M->inverse);
    host_release(base->ctx, M->partition.start);
    mopla_operator_destroy(base->twin); /* before A, which holds the matrix that it uses */
    mopla_operator_destroy(M->A);
}

/* Old blocks are still a sound preconditioner. */
static mopla_status refresh(mopla_operator *base, bool always)
{
    return always ? mopla_block_jacobi_refresh(base) : MOPLA_OK;
}

static preconditioner_traits describe(const mopla_operator *M)
{
    (void)M;
    return (preconditioner_traits){"block-jacobi", MOPLA_METHOD_CG, .advice = NULL};
}

static const operator_kind jacobi_kind = {.apply = apply,
                                          .describe = describe,
                                          .refresh = refresh,
                                          .only_kernels = true,
                                          .cg_update_residual = cg_update_residual,
                                          .release = release};

const mopla_view *jacobi_diagonal(const mopla_operator *M)
{
    return &((const jacobi *)M)->inverse.diagonal;
}

static mopla_status invert_diagonal(const jacobi *M, const csr_view *empty, mopla_view *view)
{
    mopla_context *ctx = M->base.ctx;
    const int64_t n = M->base.info.rows;
    mopla_status status;
    double *wide = NULL;
    char *data;
    value_stats s;
    TRY(DEVICE_NEW(ctx, n, &wide));
    extract_filled_blocks(M->A, empty, &(dense_blocks){.entries = wide}, n);
    ctx->backend->vector->invert(ctx, n, wide);
    TRY(stats_on_device(ctx, n, wide, &s));
    if (!stats_is_finite(&s))
        TRY(refuse_singular(M->A, s.first_nonfinite, s.first_nonfinite + 1));

    mopla_format format = M->options.storage;
    if (format == MOPLA_AUTO)
        format = mopla_format_roundoff(MOPLA_SEG32) < M->options.accuracy ? MOPLA_SEG32 : MOPLA_FP64;
    *view = view_packed(stats_fits(&s, format, 1) ? format : MOPLA_FP64, n, 1);
    TRY(DEVICE_NEW(ctx, view_bytes(view), &data));
    view->data = data;
    ctx->backend->arrays->pack(ctx, n, wide, view);
    TRY(ctx->backend->memory->wait(ctx));
done:
    device_release(ctx, wide);
    return status;
}

static void describe_storage(jacobi *M)
{
    mopla_context *ctx = M->base.ctx;
    mopla_operator_info *info = &M->base.info;
    const bool listed = M->partition.start != NULL;
    info->blocks = M->partition.count;
    info->largest_block = (int)context_allreduce(ctx, REDUCE_MAX, M->partition.largest);
    info->entries = M->partition.entries;
    info->fp64_bytes = info->entries * (int64_t)sizeof(double);
    info->iteration_bytes = listed ? M->inverse.blocks.bytes : view_bytes(&M->inverse.diagonal);
    info->bytes = info->iteration_bytes + (listed ? (info->blocks + 1) * (int64_t)sizeof(int32_t) : 0);
    info->formats = listed ? M->inverse.blocks.formats : format_set_of(M->inverse.diagonal.format);
    const bool counts = info->rows > 0 || info->total_rows == 0;
    info->iteration_formats = info->formats =
        (mopla_format_set)context_allreduce(ctx, REDUCE_OR, counts ? (int64_t)info->formats : 0);
    operator_total_storage(&M->base);
}

static mopla_status invert_filled(const jacobi *M, const csr_view *empty, jacobi_inverse *inverse)
{
    return M->partition.start
               ? inverse_blocks_create(M->A, empty, &M->partition, &M->options, &inverse->blocks)
               : invert_diagonal(M, empty, &inverse->diagonal);
}

/* Empty rows are rare, so they are sought only once a block has proved singular. */
static mopla_status invert(const jacobi *M, jacobi_inverse *inverse)
{
    csr_view empty = {0};
    mopla_status status = invert_filled(M, &empty, inverse);
    if (status == MOPLA_SINGULAR && (status = empty_rows_find(M->A, &empty)) == MOPLA_OK)
        status = invert_filled(M, &empty, inverse);
    empty_rows_release(M->base.ctx, &empty);
    return context_agree(M->base.ctx, status);
}

static void exchange_inverse(jacobi *M, jacobi_inverse *other)
{
    const jacobi_inverse fresh = *other;
    *other = M->inverse;
    M->inverse = fresh;
    M->base.revision++;
    describe_storage(M);
}

mopla_status mopla_block_jacobi_refresh(mopla_operator *base)
{
    if (!base)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = base->ctx;
    if (base->kind != &jacobi_kind)
        return INVALID(ctx, "only a Jacobi or block-Jacobi preconditioner can be refreshed");
    jacobi *M = (jacobi *)base, *twin = (jacobi *)base->twin;
    mopla_status status;
    jacobi_inverse other[2] = {0};
    const mopla_status of_twin = twin ? invert(twin, &other[1]) : MOPLA_OK;
    if (!twin || !M->is_for_twin ||
        of_twin == MOPLA_SINGULAR) /* which this names in the caller's numbering */
        TRY(invert(M, &other[0]));
    TRY(of_twin);
    if (twin)
        exchange_inverse(twin, &other[1]);
    if (twin && M->is_for_twin) {
        base->info = twin->base.info;
    } else {
        exchange_inverse(M, &other[0]);
        base->info.bytes += twin ? twin->base.info.bytes : 0;
    }
done:
    release_inverse(ctx, &other[0]);
    release_inverse(ctx, &other[1]);
    return status;
}

/* For a reordered matrix, keep the same blocks in its internal numbering too, if they are blocks there.
 * Collective. */
static mopla_status add_twin(jacobi *M)
{
    mopla_context *ctx = M->base.ctx;
    bool fits = false;
    jacobi *twin = operator_allocate_distributed(ctx, &jacobi_kind, sizeof *twin, M->base.distribution);
    const mopla_status status = context_agree(
        ctx, twin ? partition_renumber(M->A, &M->partition, &twin->partition, &fits) : MOPLA_OUT_OF_MEMORY);
    if (status != MOPLA_OK || context_allreduce(ctx, REDUCE_MAX, !fits)) {
        mopla_operator_destroy((mopla_operator *)twin);
        return status;
    }
    twin->A = operator_retain(M->A->twin);
    twin->options = M->options;
    M->base.twin = &twin->base;
    M->base.order = twin->base.order = M->A->order;
    return MOPLA_OK;
}

static mopla_status read_options(mopla_operator *A, const mopla_block_jacobi_options *given,
                                 mopla_block_jacobi_options *options)
{
    mopla_context *ctx = A->ctx;
    PASS(sized_read(ctx, "mopla_block_jacobi_options", given, options));
    if (!A->kind->extract_blocks)
        return INVALID(ctx, "block-Jacobi needs a sparse matrix, not a callback or a preconditioner");
    PASS(operator_check_square(A, "block-Jacobi"));
    if (options->max_block < 0 || options->max_block > MOPLA_MAX_JACOBI_BLOCK)
        return INVALID(ctx, "max_block is %d, but a block has 1 to %d rows", options->max_block,
                       MOPLA_MAX_JACOBI_BLOCK);
    if (!(options->accuracy > 0 && options->accuracy < 1))
        return INVALID(ctx, "the blocks' accuracy is %g, but must be above 0 and below 1", options->accuracy);
    options->storage = plan_storage(ctx, ID_PRECONDITIONER, options->storage);
    return check_format(ctx, options->storage);
}

void mopla_block_jacobi_options_init(mopla_block_jacobi_options *options, size_t size)
{
    const mopla_block_jacobi_options defaults = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

mopla_status block_jacobi_create(mopla_operator *A, const mopla_block_jacobi_options *given, bool is_for_twin,
                                 mopla_operator **created)
{
    mopla_context *ctx = A ? A->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "preconditioner", created));
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    PASS(context_agree(ctx, read_options(A, given, &options)));
    PASS(CHECK_SAME(ctx, "options for block-Jacobi", options.max_block, options.storage, options.accuracy));
    mopla_status status;
    jacobi *M = operator_allocate_distributed(ctx, &jacobi_kind, sizeof *M, A->distribution);
    TRY(context_agree(ctx, M ? partition_create(A, &options, &M->partition) : MOPLA_OUT_OF_MEMORY));
    M->A = operator_retain(A);
    M->is_for_twin = is_for_twin;
    M->options = options;
    M->options.block_start = NULL;
    if (A->twin)
        TRY(add_twin(M));
    TRY(mopla_block_jacobi_refresh(&M->base));
    *created = operator_retain(&M->base);
done:
    mopla_operator_destroy((mopla_operator *)M);
    return status;
}

mopla_status mopla_block_jacobi_create(mopla_operator *A, const mopla_block_jacobi_options *options,
                                       mopla_operator **M)
{
    return block_jacobi_create(A, options, false, M);
}

mopla_status mopla_jacobi_create(mopla_operator *A, mopla_operator **M)
{
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    options.max_block = 1;
    return mopla_block_jacobi_create(A, &options, M);
}
