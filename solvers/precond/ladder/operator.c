/* The public calls, and the two kinds of operator: in the matrix's own numbering, and in the caller's. */
#include <inttypes.h>
#include <mopla/ilu.h>

#include "accessor/array.h"
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/precond/ladder/preconditioner.h"
#include "solvers/rows.h"

/* New values get a new trial of every rung, but start on the one that the old values ended on. */
static mopla_status refresh(mopla_operator *base, bool always)
{
    preconditioner *M = (preconditioner *)base;
    if (!always && M->built_revision == M->A->revision)
        return MOPLA_OK;
    const experience before = M->experience;
    experience_forget(M);
    M->experience.is_assessed = M->experience.is_promising =
        before.is_promising && is_multigrid(M->parts.rung);
    M->experience.held_share = before.held_share;
    if (!owns_entries(M->A))
        form_release(base->ctx, &M->form);
    const mopla_status status = rung_take(M, M->parts.rung);
    return M->is_automatic && is_unsuited(status) ? ladder_start(M) : status;
}

static mopla_status apply(mopla_operator *base, read_precision width, const product *p)
{
    (void)width;
    return rung_apply((const preconditioner *)base, p->x, p->y);
}

static void cg_update_residual(mopla_operator *base, const residual_update *d)
{
    const preconditioner *M = (const preconditioner *)base;
    if (M->parts.rung == RUNG_JACOBI) {
        operator_cg_update_residual(jacobi_of(M), d);
        return;
    }
    base->ctx->backend->vector->diagonal_cg_update_residual(base->ctx, base->info.rows, NULL, d);
    operator_apply(base, READ_EXACT, d->r, d->z, &d->sums[0]);
}

static void allow_asymmetry(mopla_operator *base, bool is_allowed)
{
    ((preconditioner *)base)->may_be_asymmetric = is_allowed;
}

/* CG never runs on the direct rung, which works on the host. */
static const operator_kind ladder_kind = {.apply = apply,
                                          .only_kernels = true,
                                          .cg_update_residual = cg_update_residual,
                                          .refresh = refresh,
                                          .describe = rung_traits,
                                          .judge = ladder_judge,
                                          .change = ladder_change,
                                          .allow_asymmetry = allow_asymmetry,
                                          .release = preconditioner_release};

/* The same for one that may wait or fail: the direct solve, and a caller's Schur complement. */
static const operator_kind calling_kind = {.apply = apply,
                                           .refresh = refresh,
                                           .describe = rung_traits,
                                           .judge = ladder_judge,
                                           .change = ladder_change,
                                           .allow_asymmetry = allow_asymmetry,
                                           .release = preconditioner_release};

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

static preconditioner_traits describe_renumbered(const mopla_operator *base)
{
    return rung_traits(base->twin);
}

static void release_renumbered(mopla_operator *base)
{
    device_release(base->ctx, ((renumbered *)base)->vectors);
    mopla_operator_destroy(base->twin);
}

static const operator_kind renumbered_kind = {.apply = apply_renumbered,
                                              .refresh = refresh_renumbered,
                                              .describe = describe_renumbered,
                                              .release = release_renumbered};

void mopla_multigrid_options_init(mopla_multigrid_options *options, size_t size)
{
    const mopla_multigrid_options defaults = MOPLA_MULTIGRID_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

void mopla_ilu_options_init(mopla_ilu_options *options, size_t size)
{
    const mopla_ilu_options defaults = MOPLA_ILU_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

static mopla_status check_matrix(const mopla_operator *A, const char *what, int64_t storage)
{
    if (!can_read_rows(A))
        return INVALID(A->ctx, "%s needs a sparse matrix, not a callback or a preconditioner", what);
    PASS(operator_check_square(A, what));
    return check_floating_format(A->ctx, what, (mopla_format)storage);
}

/* *created is the operator that the caller gets, and *M the one that works. */
static mopla_status begin(mopla_operator *A, const operator_kind *kind, int64_t storage,
                          mopla_operator **created, preconditioner **M)
{
    mopla_context *ctx = A->ctx;
    preconditioner *inner = *M = operator_allocate_distributed(ctx, kind, sizeof *inner, A->distribution);
    mopla_operator *outer =
        A->twin && inner
            ? operator_allocate_distributed(ctx, &renumbered_kind, sizeof(renumbered), A->distribution)
            : NULL;
    *created = outer ? outer : (mopla_operator *)inner;
    if (outer) {
        inner->outer = outer;
        outer->twin = &inner->base;
        outer->order = inner->base.order = A->order;
    }
    PASS(context_agree(ctx, inner && (outer || !A->twin) ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    inner->given_A = operator_retain(A);
    inner->A = A->twin ? A->twin : A;
    inner->form.revision = -1;
    inner->design.storage = (mopla_format)storage;
    inner->ilu_design = (ilu_design){.fill = (mopla_ilu_options)MOPLA_ILU_OPTIONS_INIT.fill,
                                     .storage = (mopla_format)storage};
    return MOPLA_OK;
}

static mopla_status end(mopla_status status, mopla_operator **created)
{
    if (status != MOPLA_OK) {
        mopla_operator_destroy(*created);
        *created = NULL;
    }
    return status;
}

static mopla_status read_multigrid_options(mopla_operator *A, const mopla_multigrid_options *given,
                                           mopla_multigrid_options *options)
{
    PASS(sized_read(A->ctx, "mopla_multigrid_options", given, options));
    PASS(check_matrix(A, "this preconditioner", options->storage));
    return layout_check_options(A, options);
}

/* Only a mixed diagonal calls for the form this early. */
static mopla_status find_fields(preconditioner *M, const mopla_multigrid_options *options)
{
    mopla_context *ctx = M->base.ctx;
    mopla_status status;
    double *work = NULL;
    bool is_mixed;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, M->A->info.rows, &work)));
    TRY(has_mixed_diagonal(M->A, work, &is_mixed, &M->form.sign));
    TRY(is_mixed ? preconditioner_find_form(M) : MOPLA_OK);
    TRY(fields_create(M->given_A, options, &M->form, &M->design.nodes, &M->second));
done:
    device_release(ctx, work);
    return status;
}

static mopla_status create_with_nodes(mopla_operator *A, const mopla_multigrid_options *given,
                                      bool is_automatic, mopla_operator **created)
{
    mopla_context *ctx = A ? A->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "preconditioner", created));
    mopla_multigrid_options o = MOPLA_MULTIGRID_OPTIONS_INIT;
    PASS(context_agree(ctx, read_multigrid_options(A, given, &o)));
    PASS(CHECK_SAME(ctx, "options for multigrid", (double)o.block_size, (double)o.near_null_count,
                    (double)o.storage, !o.schur));
    mopla_status status;
    preconditioner *M;
    TRY(begin(A, o.schur ? &calling_kind : &ladder_kind, o.storage, created, &M));
    M->is_automatic = is_automatic;
    TRY(find_fields(M, &o));
    TRY(is_automatic ? ladder_start(M) : rung_take(M, RUNG_MULTIGRID));
done:
    return end(status, created);
}

mopla_status mopla_multigrid_create(mopla_operator *A, const mopla_multigrid_options *options,
                                    mopla_operator **M)
{
    return create_with_nodes(A, options, false, M);
}

mopla_status mopla_preconditioner_create(mopla_operator *A, const mopla_multigrid_options *options,
                                         mopla_operator **M)
{
    return create_with_nodes(A, options, true, M);
}

static mopla_status read_ilu_options(mopla_operator *A, const mopla_ilu_options *given,
                                     mopla_ilu_options *options)
{
    PASS(sized_read(A->ctx, "mopla_ilu_options", given, options));
    if (!(options->drop >= 0 && options->drop < 1 && options->fill >= 1))
        return INVALID(A->ctx,
                       "drop is %g and fill %g, but drop must be from 0 to below 1, and fill at least 1",
                       options->drop, options->fill);
    return check_matrix(A, "an incomplete factorisation", options->storage);
}

mopla_status mopla_ilu_create(mopla_operator *A, const mopla_ilu_options *given, mopla_operator **created)
{
    mopla_context *ctx = A ? A->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "preconditioner", created));
    mopla_ilu_options o = MOPLA_ILU_OPTIONS_INIT;
    PASS(context_agree(ctx, read_ilu_options(A, given, &o)));
    PASS(CHECK_SAME(ctx, "options for an incomplete factorisation", o.drop, o.fill, (double)o.storage));
    mopla_status status;
    preconditioner *M;
    TRY(begin(A, &ladder_kind, o.storage, created, &M));
    M->ilu_design.drop = o.drop;
    M->ilu_design.fill = o.fill;
    TRY(rung_take(M, o.drop > 0 ? RUNG_ILUT : RUNG_ILU));
done:
    return end(status, created);
}

mopla_status direct_create(mopla_operator *A, mopla_operator **created)
{
    mopla_status status;
    preconditioner *M;
    PASS(check_matrix(A, "the direct solve", MOPLA_AUTO));
    TRY(begin(A, &calling_kind, MOPLA_AUTO, created, &M));
    TRY(rung_take(M, RUNG_DIRECT));
done:
    return end(status, created);
}

mopla_status mopla_preconditioner_refresh(mopla_operator *M)
{
    if (!M)
        return MOPLA_INVALID_INPUT;
    return M->kind->refresh ? M->kind->refresh(M, true)
                            : INVALID(M->ctx, "only block-Jacobi, multigrid, incomplete factors and the "
                                              "automatic preconditioner can be refreshed");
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
                       &((const preconditioner *)(M->twin ? M->twin : M))->parts.hierarchy.levels[l].info,
                       info);
}
