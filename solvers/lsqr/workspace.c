/* The LSQR object: its options, its vectors, and the state in which a solve begins. Inner solves use it too.
 */
#include <inttypes.h>

#include "accessor/view.h"
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/lsqr/lsqr.h"

void mopla_lsqr_options_init(mopla_lsqr_options *options, size_t size)
{
    const mopla_lsqr_options defaults = MOPLA_LSQR_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

static mopla_status check_preconditioner(const mopla_lsqr *lsqr, const mopla_operator *M)
{
    if (M && M->ctx != lsqr->ctx)
        return INVALID(lsqr->ctx, "the preconditioner belongs to another context");
    if (M && (M->info.rows != lsqr->n || M->info.cols != lsqr->n))
        return INVALID(lsqr->ctx,
                       "the preconditioner is %" PRId64 " x %" PRId64 ", but x has %" PRId64 " entries",
                       M->info.rows, M->info.cols, lsqr->n);
    return MOPLA_OK;
}

static mopla_status read_options(const mopla_lsqr *lsqr, const mopla_lsqr_options *given,
                                 mopla_lsqr_options *read)
{
    if (lsqr->solving)
        return INVALID(lsqr->ctx, "the options cannot be changed from a solve's own monitor");
    mopla_lsqr_options options = MOPLA_LSQR_OPTIONS_INIT;
    PASS(sized_read(lsqr->ctx, "mopla_lsqr_options", given, &options));
    const double numbers[] = {options.damp, options.atol, options.btol,
                              isinf(options.conlim) && options.conlim > 0 ? 0 : options.conlim};
    const char *const names[] = {"damp", "atol", "btol", "conlim"};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (numbers[i] < 0 || !isfinite(numbers[i]))
            return INVALID(lsqr->ctx, "%s is %g, but must be finite and not negative", names[i], numbers[i]);
    if ((unsigned)options.scale > MOPLA_SCALING_BLOCKS)
        return INVALID(lsqr->ctx, "%d is not a mopla_scaling", (int)options.scale);
    PASS(check_preconditioner(lsqr, options.preconditioner));
    options.max_iterations = iteration_limit(options.max_iterations, lsqr->cols.total);
    *read = options;
    return MOPLA_OK;
}

mopla_status mopla_lsqr_set_options(mopla_lsqr *lsqr, const mopla_lsqr_options *given)
{
    if (!lsqr)
        return MOPLA_INVALID_INPUT;
    mopla_lsqr_options options;
    PASS(context_agree(lsqr->ctx, read_options(lsqr, given, &options)));
    PASS(CHECK_SAME(lsqr->ctx, "options for LSQR", options.damp, options.atol, options.btol, options.conlim,
                    (double)options.max_iterations, options.scale, !options.preconditioner));
    PASS(lsqr_take_weights(lsqr, options.weights));
    preconditioning *pre = &lsqr->pre;
    operator_retain(options.preconditioner);
    pre->M = pre->M == pre->given && pre->given != options.preconditioner ? NULL : pre->M;
    mopla_operator_destroy(pre->given);
    pre->given = options.preconditioner;
    lsqr->options = options;
    lsqr->options.weights = NULL;
    lsqr->options.preconditioner = NULL;
    return MOPLA_OK;
}

static mopla_status take_workspace(mopla_lsqr *lsqr)
{
    PASS(operator_prepare_fused(lsqr->A));
    PASS(mopla_vector_create(lsqr->ctx, lsqr->m, &lsqr->u));
    for (int i = 0; i < COLUMN_VECTORS; i++)
        PASS(mopla_vector_create(lsqr->ctx, lsqr->n + (i == COLUMN_VECTORS - 1 ? LSQR_SUM_COUNT : 0),
                                 &lsqr->vectors[i]));
    lsqr->sums = (lsqr_sums *)(lsqr->v.Atu + lsqr->n);
    return MOPLA_OK;
}

mopla_status lsqr_create(mopla_operator *A, const mopla_lsqr_options *options, mopla_lsqr **created)
{
    mopla_context *ctx = A->ctx;
    mopla_status status;
    mopla_lsqr *lsqr;
    if (HOST_NEW(ctx, 1, &lsqr) == MOPLA_OK)
        *lsqr = (mopla_lsqr){.ctx = ctx,
                             .A = operator_retain(A),
                             .m = A->info.rows,
                             .n = A->info.cols,
                             .rows = A->distribution.rows,
                             .cols = A->distribution.cols,
                             .counted = distribution_counted(ctx, A->distribution.cols),
                             .observed = A->distribution.rows.total,
                             .guard = {.revision = -1},
                             .measured = {.revision = -1},
                             .pre = {.made_for = {.revision = -1}},
                             .misfit = NAN,
                             .errors = MOPLA_LSQR_ERRORS_INFO_INIT};
    TRY(context_agree(ctx, lsqr ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    TRY(mopla_lsqr_set_options(lsqr, options));
    TRY(context_agree(ctx, take_workspace(lsqr)));
    *created = lsqr;
    lsqr = NULL;
done:
    mopla_lsqr_destroy(lsqr);
    return status;
}

static void release_optional(mopla_lsqr *lsqr)
{
    const row_guard *g = &lsqr->guard;
    const preconditioning *pre = &lsqr->pre;
    double *const vectors[] = {g->sizes,  g->residual, g->terms, g->Atu,        lsqr->roots,
                               lsqr->v.q, pre->start,  pre->z,   pre->direction};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        device_release(lsqr->ctx, vectors[k]);
    mopla_lsqr_destroy(g->equilibrated);
    mopla_operator_destroy(pre->given);
    mopla_operator_destroy(pre->band);
}

void mopla_lsqr_destroy(mopla_lsqr *lsqr)
{
    if (!lsqr)
        return;
    mopla_operator *A = lsqr->A; /* keeps the context alive to the end */
    mopla_vector_destroy(lsqr->ctx, lsqr->u);
    for (int i = 0; i < COLUMN_VECTORS; i++)
        mopla_vector_destroy(lsqr->ctx, lsqr->vectors[i]);
    release_optional(lsqr);
    host_release(lsqr->ctx, lsqr);
    mopla_operator_destroy(A);
}

/* Rounding can add up to two fifths to the iterations, so automatic storage has to save a quarter of their
 * bytes. And a wide matrix has many solutions, of which only its exact rows span the shortest. */
static bool starts_narrow(const mopla_lsqr *lsqr)
{
    const mopla_operator *A = lsqr->A;
    const int64_t vector_bytes = 16 * lsqr->rows.total + 120 * lsqr->cols.total;
    return operator_storage(A)->lossy &&
           (!operator_storage(A)->may_widen ||
            (A->kind->streams && lsqr->rows.total >= lsqr->cols.total &&
             4 * (A->info.iteration_bytes + vector_bytes) <= 3 * (A->info.bytes + vector_bytes)));
}

void lsqr_reset(mopla_lsqr *lsqr)
{
    const mopla_operator *A = lsqr->A;
    const bool narrow = starts_narrow(lsqr);
    lsqr->state = (lsqr_state){.damp = lsqr->options.damp,
                               .unit = 1,
                               .scale = lsqr->options.scale,
                               .narrow_format = narrow ? operator_format(A, READ_NARROW) : MOPLA_AUTO,
                               .widened_at = -1,
                               .narrow = narrow,
                               .normal_share = 1,
                               .aim = 1,
                               .residual_last_halved = INFINITY,
                               .normal_last_halved = INFINITY,
                               .best = {INFINITY, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY, INFINITY},
                               .solved_at = -1,
                               .confirmed_at = -1};
    double *const cleared[] = {lsqr->v.x, lsqr->v.w, lsqr->v.p, lsqr->v.damped};
    for (size_t i = 0; i < sizeof cleared / sizeof *cleared; i++)
        vector_zero(lsqr->ctx, lsqr->n, cleared[i]);
}

mopla_status lsqr_measure_rhs(mopla_lsqr *lsqr, const double *b)
{
    mopla_context *ctx = lsqr->ctx;
    lsqr_state *s = &lsqr->state;
    if (lsqr->roots)
        vector_multiply(ctx, lsqr->m, b, lsqr->roots, lsqr->u);
    PASS(vector_norm(ctx, lsqr->m, lsqr->roots ? lsqr->u : b, &s->b_norm));
    if (isinf(s->b_norm))
        return INVALID(ctx, "the norm of the right-hand side is too large for a double");
    s->unit = s->b_norm > 0 ? unit_near(s->b_norm) : 1;
    s->b_norm /= s->unit;
    vector_randomise(ctx, lsqr->rows, SIGNATURE_STREAM, lsqr->u);
    lsqr_weigh(lsqr, lsqr->u);
    PASS(vector_dot(ctx, lsqr->m, lsqr->u, b, &s->b_signature));
    return MOPLA_OK;
}
