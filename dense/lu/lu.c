/* The public calls of LU: its options, the fall-back to FP64, and the factors as an operator. */
#include "dense/lu/lu.h"

#include <inttypes.h>

#include "accessor/array.h"
#include "accessor/plan/plan.h"
#include "core/memory.h"
#include "dense/tile/factors.h"
#include "dense/tile/user_matrix.h"

enum { LEAST_FP16_ORDER = 8192 }; /* below it, tensor cores save less than their refinement costs */

typedef struct lu {
    mopla_operator base;
    mopla_lu_options options; /* without the monitor */
    lu_factors factors;
    mopla_fallback fallback;
} lu;

void mopla_lu_options_init(mopla_lu_options *options, size_t size)
{
    const mopla_lu_options defaults = MOPLA_LU_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

/* Leaves no choice automatic but the block size. */
static mopla_status read_options(mopla_operator *A, const mopla_lu_options *given, mopla_lu_options *options)
{
    mopla_context *ctx = A->ctx;
    PASS(sized_read(ctx, "mopla_lu_options", given, options));
    PASS(check_floating_format(ctx, "LU", options->storage));
    const bool mixed = options->arithmetic == MOPLA_ARITHMETIC_MIXED;
    if ((unsigned)options->arithmetic > MOPLA_ARITHMETIC_MIXED ||
        (unsigned)options->updates > MOPLA_UPDATES_FP16)
        return INVALID(ctx, "the options' arithmetic or updates are not one of their choices");
    if (options->block_size < 0 || options->block_size > MOPLA_MAX_LU_BLOCK)
        return INVALID(ctx, "the block size is %" PRId64 ", but must be 1 to %d, or 0", options->block_size,
                       MOPLA_MAX_LU_BLOCK);
    if (mixed && options->storage != MOPLA_AUTO && options->storage != MOPLA_FP32)
        return INVALID(ctx, "mixed arithmetic stores its factors in fp32, not %s",
                       mopla_format_name(options->storage));
    if (!ctx->backend->has_tensor_cores && options->updates > MOPLA_UPDATES_FP32)
        return INVALID(ctx, "TF32 and FP16 updates need a GPU");
    if (!mixed && options->updates != MOPLA_UPDATES_AUTO)
        return INVALID(ctx, "narrow updates need mixed arithmetic");
    if (!(options->cpu_share <= 1))
        return INVALID(ctx, "the CPU's share is %g, but must be at most 1", options->cpu_share);
    if (!mixed)
        options->storage = plan_storage(ctx, ID_FACTOR, options->storage);
    if (options->storage == MOPLA_AUTO)
        options->storage = mixed ? MOPLA_FP32 : MOPLA_FP64;
    if (mixed && options->updates == MOPLA_UPDATES_AUTO)
        options->updates = ctx->backend->has_tensor_cores && A->info.rows >= LEAST_FP16_ORDER
                               ? MOPLA_UPDATES_FP16
                               : MOPLA_UPDATES_FP32;
    return MOPLA_OK;
}

/* Wide blocks make the fastest products. But each is factored by one worker, and the workspace is two columns
 * of them, which should add under a tenth to narrow factors. */
static mopla_status choose_block_size(mopla_context *ctx, int64_t n, const mopla_lu_options *options,
                                      int64_t *size)
{
    tile_traits traits;
    PASS(ctx->backend->tiles->begin(ctx, &traits));
    const int64_t blocks = options->storage == MOPLA_FP64                  ? 20
                           : options->arithmetic == MOPLA_ARITHMETIC_MIXED ? 28
                                                                           : 56;
    const int64_t most = min64(traits.lu_block, n / max64(blocks, 2 * traits.workers)),
                  unit = most >= 256 ? 64 : 16;
    *size = options->block_size > 0 ? options->block_size : max64(32, most / unit * unit);
    return MOPLA_OK;
}

/* This takes three passes over A. */
static mopla_status read_matrix(mopla_operator *A, lu_factors *F)
{
    mopla_status status;
    mopla_operator *resident;
    PASS(user_matrix_make_resident(A, 0, &resident));
    TRY(equilibrate(lu_tiling(F), resident, &F->scaling));
    TRY(lu_fill(F, resident));
done:
    mopla_operator_destroy(resident);
    return status;
}

static mopla_status factor(mopla_operator *A, const mopla_lu_options *options, lu_factors *F, bad_pivot *bad)
{
    mopla_context *ctx = A->ctx;
    int64_t size = 0;
    *F = (lu_factors){
        .report = {sizeof F->report, options->arithmetic, options->updates, .storage = options->storage}};
    const mopla_status status = choose_block_size(ctx, A->info.rows, options, &size);
    PASS(context_agree(
        ctx, status == MOPLA_OK ? tiling_create(ctx, A->info.rows, size, &F->sides[ON_BACKEND].t) : status));
    PASS(lu_allocate(F, options));
    PASS(read_matrix(A, F));
    return lu_eliminate(F, options, bad);
}

static mopla_status refuse_pivot(mopla_context *ctx, bad_pivot bad)
{
    return bad.kind == MOPLA_FALLBACK_SINGULAR
               ? FAILURE(ctx, MOPLA_SINGULAR,
                         "the matrix is singular to working precision: pivot %" PRId64 " is zero", bad.number)
               : FAILURE(ctx, MOPLA_OVERFLOW, "the factors grow past a double's range at pivot %" PRId64,
                         bad.number);
}

static void describe_storage(lu *M)
{
    mopla_operator_info *info = &M->base.info;
    info->entries = info->rows * info->cols;
    info->bytes = info->iteration_bytes = M->factors.report.bytes;
    info->fp64_bytes = info->entries * (int64_t)sizeof(double);
    info->formats = info->iteration_formats = format_set_of(M->factors.report.storage);
    info->rounded = M->factors.report.storage != MOPLA_FP64;
}

static mopla_status widen(mopla_operator *base, mopla_operator *A, mopla_work_monitor monitor, void *user)
{
    lu *M = (lu *)base;
    if (!A->kind->general)
        return INVALID(A->ctx,
                       "LU factors can fall back to FP64 only with the dense matrix that they came from");
    mopla_status status;
    mopla_lu_options options = M->options;
    lu_factors other;
    bad_pivot bad;
    options.arithmetic = MOPLA_ARITHMETIC_FP64;
    options.updates = MOPLA_UPDATES_AUTO;
    options.storage = MOPLA_FP64;
    options.monitor = monitor;
    options.monitor_user = user;
    TRY(synchronize_all(A->ctx, factor(A, &options, &other, &bad)));
    if (bad.kind)
        TRY(refuse_pivot(A->ctx, bad));
    const lu_factors wide = other;
    other = M->factors;
    M->factors = wide;
    describe_storage(M);
done:
    lu_release(&other);
    return status;
}

/* A^-1 = C (R A C)^-1 R. */
static mopla_status solve_either_way(const mopla_operator *base, bool transposed, const tile *X,
                                     const tile *Y)
{
    const lu_factors *F = &((const lu *)base)->factors;
    PASS(tall_scale(lu_tiling(F), X, transposed ? F->scaling.columns : F->scaling.rows, Y));
    PASS(lu_substitute(F, transposed, Y));
    return tall_scale(lu_tiling(F), Y, transposed ? F->scaling.rows : F->scaling.columns, Y);
}

static mopla_status solve_columns(mopla_operator *base, const tile *X, const tile *Y)
{
    return solve_either_way(base, false, X, Y);
}

static mopla_status solve_transposed(mopla_operator *base, read_precision width, const product *p)
{
    (void)width;
    const int64_t n = base->info.rows;
    const tile x = tile_of_doubles(p->x, n, 1, n), y = tile_of_doubles(p->y, n, 1, n);
    return solve_either_way(base, true, &x, &y);
}

static void release(mopla_operator *base)
{
    lu_release(&((lu *)base)->factors);
}

static mopla_status get_equilibration(mopla_operator *base, mopla_operator *A, equilibration **e)
{
    (void)A;
    *e = &((lu *)base)->factors.scaling;
    return MOPLA_OK;
}

static mopla_status solve_scaled(mopla_operator *base, bool transposed, const tile *B)
{
    return lu_substitute(&((const lu *)base)->factors, transposed, B);
}

static mopla_fallback *fallback(mopla_operator *base)
{
    return &((lu *)base)->fallback;
}

static const factors_kind lu_kind = {{.apply = apply_as_column,
                                      .apply_transposed = solve_transposed,
                                      .apply_columns = solve_columns,
                                      .widen = widen,
                                      .release = release},
                                     get_equilibration,
                                     solve_scaled,
                                     fallback,
                                     .scales_best = false};

mopla_status mopla_lu_create(mopla_operator *A, const mopla_lu_options *given, mopla_operator **created)
{
    mopla_context *ctx = A ? A->ctx : NULL;
    const mopla_status begun = BEGIN_CREATION(ctx, "factorisation", created);
    PASS(ctx ? context_agree(ctx, begun) : MOPLA_INVALID_INPUT);
    mopla_lu_options options = MOPLA_LU_OPTIONS_INIT;
    PASS(context_agree(ctx,
                       A->kind->general
                           ? read_options(A, given, &options)
                           : INVALID(ctx, "LU needs a matrix from mopla_dense_wrap or mopla_dense_create")));
    PASS(CHECK_SAME(ctx, "order and options", (double)A->info.rows, (double)options.block_size,
                    options.storage, options.arithmetic + 2 * options.updates, !options.look_ahead));
    mopla_status status;
    bad_pivot bad;
    lu *M = operator_allocate(ctx, &lu_kind.kind, sizeof *M, A->info.rows, A->info.cols);
    TRY(context_agree(ctx, M ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    M->options = options;
    M->options.monitor = NULL;
    TRY(synchronize_all(ctx, factor(A, &options, &M->factors, &bad)));
    if (bad.kind && options.storage == MOPLA_FP64)
        TRY(refuse_pivot(ctx, bad));
    if (bad.kind) {
        lu_release(&M->factors);
        M->fallback = bad.kind;
        TRY(widen(&M->base, A, options.monitor, options.monitor_user));
    }
    describe_storage(M);
    *created = operator_retain(&M->base);
done:
    mopla_operator_destroy((mopla_operator *)M);
    return status;
}

mopla_status mopla_lu_describe(const mopla_operator *factors, mopla_lu_info *result)
{
    if (!factors)
        return MOPLA_INVALID_INPUT;
    if (factors->kind != &lu_kind.kind)
        return INVALID(factors->ctx, "the operator is not LU factors");
    mopla_lu_info report = ((const lu *)factors)->factors.report;
    report.fallback = ((const lu *)factors)->fallback;
    return sized_write(factors->ctx, "mopla_lu_info", &report, result);
}
