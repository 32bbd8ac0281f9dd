/* A first trial of LSQR with each equation divided by its size. Equations of very unlike size defeat LSQR,
 * and in general dividing them changes the answer. It does not if they can all be met, as those of a square
 * or wide matrix usually can. If the trial meets all equations, its x is the start of the solve proper, which
 * checks it. */
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/lsqr/lsqr.h"

typedef struct equilibrated {
    mopla_operator base;
    const mopla_lsqr *owner;
} equilibrated;

static void equilibrate(const mopla_lsqr *lsqr, const double *from, double *to)
{
    vector_divide(lsqr->ctx, lsqr->m, from, lsqr->guard.sizes, to);
    lsqr_weigh(lsqr, to);
}

static mopla_status multiply(mopla_operator *base, read_precision width, const product *p)
{
    const mopla_lsqr *lsqr = ((equilibrated *)base)->owner;
    PASS(operator_apply(lsqr->A, width, p->x, p->y, NULL));
    equilibrate(lsqr, p->y, p->y);
    return MOPLA_OK;
}

static mopla_status multiply_transposed(mopla_operator *base, read_precision width, const product *p)
{
    const mopla_lsqr *lsqr = ((equilibrated *)base)->owner;
    equilibrate(lsqr, p->x, lsqr->guard.residual);
    vector_zero(lsqr->ctx, lsqr->n, p->y);
    return operator_fused_product(lsqr->A, width,
                                  &(fused_product){.keep = 1, .from = lsqr->guard.residual, .Atu = p->y});
}

static const operator_kind equilibrated_kind = {.apply = multiply, .apply_transposed = multiply_transposed};

static bool may_gain(const mopla_lsqr *lsqr)
{
    return lsqr->guard.spread > FAR_SPREAD && lsqr->observed <= lsqr->cols.total;
}

mopla_status lsqr_prepare_equilibrated(mopla_lsqr *lsqr)
{
    if (!may_gain(lsqr) || lsqr->guard.equilibrated)
        return MOPLA_OK;
    equilibrated *A =
        operator_allocate_distributed(lsqr->ctx, &equilibrated_kind, sizeof *A, lsqr->A->distribution);
    mopla_status status;
    TRY(context_agree(lsqr->ctx, A ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    A->owner = lsqr;
    TRY(lsqr_create(&A->base, NULL, &lsqr->guard.equilibrated));
done:
    mopla_operator_destroy((mopla_operator *)A);
    return status;
}

/* Keep the trial's iterate as the solve's own, so that a checkpoint from the monitor has it. */
static int follow_trial(void *user, const mopla_progress *progress)
{
    mopla_lsqr *lsqr = user;
    const mopla_lsqr *inner = lsqr->guard.equilibrated;
    vector_copy(lsqr->ctx, lsqr->n, inner->v.x, lsqr->v.x);
    lsqr->state.iteration = inner->state.iteration;
    return lsqr->options.monitor(lsqr->options.monitor_user, progress);
}

/* A solve that has not yet acted on a check is still in its trial, also after a checkpoint. Its `best` is
 * then the caller's start. */
mopla_status lsqr_try_equilibrated(lsqr_run *run)
{
    mopla_lsqr *lsqr = run->lsqr, *inner = lsqr->guard.equilibrated;
    lsqr_state *s = &lsqr->state;
    if (!may_gain(lsqr) || s->damp > 0 || s->started || s->checked_at > 0)
        return MOPLA_OK;
    double *b = lsqr->guard.terms;
    equilibrate(lsqr, run->b, b);
    inner->options = lsqr->options;
    inner->options.atol /= 8;
    inner->options.btol /= 8;
    inner->options.monitor = lsqr->options.monitor ? follow_trial : NULL;
    inner->options.monitor_user = lsqr;
    lsqr_reset(inner);
    PASS(lsqr_measure_rhs(inner, b));
    PASS(lsqr_measure_columns(inner));
    if (inner->state.column_spread > UNLIKE_COLUMNS) /* it was the columns that made the rows uneven */
        return MOPLA_OK;
    lsqr_scale(inner, s->scaled);
    inner->state.iteration = s->iteration;
    vector_copy(lsqr->ctx, lsqr->n, lsqr->v.x, inner->v.x);
    lsqr_run trial = {.lsqr = inner, .b = b, .x = run->x, .inner = true};
    PASS(lsqr_converge(&trial));
    run->cancellation.acknowledged = trial.stop == MOPLA_STOP_CANCELLED;
    const bool kept =
        trial.rule == MOPLA_RULE_RESIDUAL || trial.stop == MOPLA_STOP_LIMIT || run->cancellation.acknowledged;
    vector_copy(lsqr->ctx, lsqr->n, kept ? run->x : lsqr->best, lsqr->v.x);
    s->iteration = kept ? inner->state.iteration : 0;
    return MOPLA_OK;
}
