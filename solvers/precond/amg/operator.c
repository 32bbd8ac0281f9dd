/* Multigrid's public calls, and its two kinds of operator: in the matrix's own numbering, and in the
 * caller's. */
#include <inttypes.h>

#include "accessor/array.h"
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/precond/amg/multigrid.h"
#include "solvers/precond/block_jacobi/jacobi.h"
#include "sparse/reader/reader.h"

static mopla_operator *jacobi_of(const multigrid *M)
{
    return M->A == M->given_A ? M->jacobi : M->jacobi->twin;
}

static mopla_status refresh(mopla_operator *base, bool always)
{
    multigrid *M = (multigrid *)base;
    if (!always && M->built_revision == M->A->revision)
        return MOPLA_OK;
    M->has_failed = false; /* new values get a new trial */
    M->is_assessed &= M->hierarchy.count > 0;
    if (M->hierarchy.count > 0) {
        const mopla_status status = multigrid_build(M, M->hierarchy.is_strong);
        return M->jacobi && (status == MOPLA_NOT_DEFINITE || status == MOPLA_OVERFLOW) ? multigrid_give_up(M)
                                                                                       : status;
    }
    PASS(mopla_block_jacobi_refresh(M->jacobi));
    M->built_revision = M->A->revision;
    multigrid_describe(M);
    return MOPLA_OK;
}

static mopla_status apply(mopla_operator *base, read_precision width, const product *p)
{
    const multigrid *M = (const multigrid *)base;
    if (M->hierarchy.count == 0)
        return operator_apply(jacobi_of(M), width, p->x, p->y, NULL);
    hierarchy_cycle(&M->hierarchy, p->x, p->y);
    return MOPLA_OK;
}

static void cg_update_residual(mopla_operator *base, const residual_update *d)
{
    const multigrid *M = (const multigrid *)base;
    if (M->hierarchy.count == 0) {
        operator_cg_update_residual(jacobi_of(M), d);
        return;
    }
    base->ctx->backend->vector->diagonal_cg_update_residual(base->ctx, base->info.rows, NULL, d);
    operator_apply(base, READ_EXACT, d->r, d->z, &d->sums[0]);
}

static const operator_kind multigrid_kind = {.apply = apply,
                                             .only_kernels = true,
                                             .cg_update_residual = cg_update_residual,
                                             .refresh = refresh,
                                             .adapt = multigrid_adapt,
                                             .release = multigrid_release};

/* A solver iterates on the twin, so this takes its vectors only when it is first applied. */
typedef struct renumbered {
    mopla_operator base;
    double *vectors;
} renumbered;

static mopla_status apply_renumbered(mopla_operator *base, read_precision width, const product *p)
{
    renumbered *M = (renumbered *)base;
    mopla_context *ctx = base->ctx;
    const int64_t n = base->info.rows;
    PASS(context_agree(ctx, M->vectors ? MOPLA_OK : DEVICE_NEW(ctx, n, &M->vectors)));
    ctx->backend->vector->gather(ctx, n, base->order, MOPLA_FP64, p->x, p->y);
    PASS(operator_apply(base->twin, width, p->y, M->vectors, NULL));
    vector_zero(ctx, n, p->y);
    ctx->backend->vector->scatter(ctx, n, base->order, M->vectors, &(product){.alpha = 1, .y = p->y});
    return MOPLA_OK;
}

static mopla_status refresh_renumbered(mopla_operator *base, bool always)
{
    return refresh(base->twin, always);
}

static void release_renumbered(mopla_operator *base)
{
    device_release(base->ctx, ((renumbered *)base)->vectors);
    mopla_operator_destroy(base->twin);
}

static const operator_kind renumbered_kind = {
    .apply = apply_renumbered, .refresh = refresh_renumbered, .release = release_renumbered};

void mopla_multigrid_options_init(mopla_multigrid_options *options, size_t size)
{
    const mopla_multigrid_options defaults = MOPLA_MULTIGRID_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

static mopla_status read_options(mopla_operator *A, const mopla_multigrid_options *given,
                                 mopla_multigrid_options *options)
{
    PASS(sized_read(A->ctx, "mopla_multigrid_options", given, options));
    if (!can_read_rows(A))
        return INVALID(A->ctx,
                       "this preconditioner needs a sparse matrix, not a callback or a preconditioner");
    PASS(operator_check_square(A, "this preconditioner"));
    return check_floating_format(A->ctx, "multigrid", (mopla_format)options->storage);
}

/* Blocks that are not blocks of the twin give way to the diagonal. */
static mopla_status start_as_jacobi(multigrid *M)
{
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    options.storage = M->design.storage;
    PASS(block_jacobi_create(M->given_A, &options, true, &M->jacobi));
    if (!jacobi_of(M)) {
        mopla_operator_destroy(M->jacobi);
        options.max_block = 1;
        PASS(block_jacobi_create(M->given_A, &options, true, &M->jacobi));
    }
    M->built_revision = M->A->revision;
    multigrid_describe(M);
    return MOPLA_OK;
}

static mopla_status create(mopla_operator *A, const mopla_multigrid_options *given, bool automatic,
                           mopla_operator **created)
{
    mopla_context *ctx = A ? A->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "preconditioner", created));
    mopla_multigrid_options options = MOPLA_MULTIGRID_OPTIONS_INIT;
    PASS(context_agree(ctx, read_options(A, given, &options)));
    mopla_status status;
    multigrid *M = operator_allocate_distributed(ctx, &multigrid_kind, sizeof *M, A->distribution);
    mopla_operator *outer =
        A->twin ? operator_allocate_distributed(ctx, &renumbered_kind, sizeof(renumbered), A->distribution)
                : NULL;
    TRY(context_agree(ctx, M && (outer || !A->twin) ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    M->given_A = operator_retain(A);
    M->A = A->twin ? A->twin : A;
    M->design.storage = (mopla_format)options.storage;
    if (outer) {
        M->outer = outer;
        outer->twin = operator_retain(&M->base);
        outer->order = M->base.order = A->order;
    }
    TRY(nodes_find(A, &options, &M->design.nodes));
    TRY(automatic ? start_as_jacobi(M) : multigrid_build(M, false));
    *created = operator_retain(outer ? outer : &M->base);
done:
    mopla_operator_destroy(outer);
    mopla_operator_destroy((mopla_operator *)M);
    return status;
}

mopla_status mopla_multigrid_create(mopla_operator *A, const mopla_multigrid_options *options,
                                    mopla_operator **M)
{
    return create(A, options, false, M);
}

mopla_status mopla_preconditioner_create(mopla_operator *A, const mopla_multigrid_options *options,
                                         mopla_operator **M)
{
    return create(A, options, true, M);
}

mopla_status mopla_preconditioner_refresh(mopla_operator *M)
{
    if (!M)
        return MOPLA_INVALID_INPUT;
    return M->kind->refresh
               ? M->kind->refresh(M, true)
               : INVALID(M->ctx,
                         "only block-Jacobi, multigrid and the automatic preconditioner can be refreshed");
}

mopla_status mopla_multigrid_describe_level(const mopla_operator *M, int64_t l, mopla_level_info *info)
{
    if (!M)
        return MOPLA_INVALID_INPUT;
    if (l < 0 || l >= M->info.levels)
        return INVALID(M->ctx,
                       "the operator has %" PRId64 " levels, counted from 0, so none is level %" PRId64,
                       M->info.levels, l);
    return sized_write(M->ctx, "mopla_level_info",
                       &((const multigrid *)(M->twin ? M->twin : M))->hierarchy.levels[l].info, info);
}
