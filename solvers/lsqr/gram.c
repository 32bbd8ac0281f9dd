/* Exact variances from the Cholesky factor of G = B' B: unknown j's is ||L^-1 e_j||^2. A fused product gives
 * a column of G, and every process gets all of it. */
#include <mopla/cholesky.h>

#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/lsqr/variances.h"

enum { BATCH = 256 };

/* Put this process's share of a vector in its place in the whole, which is zero. */
static void place_share(const mopla_lsqr *lsqr, const double *share, double *whole)
{
    const distribution s = lsqr->cols;
    vector_copy(lsqr->ctx, s.own, share, whole + s.first);
    vector_copy(lsqr->ctx, lsqr->counted - s.own, share + s.own, whole + s.total - s.shared);
}

mopla_status analysis_multiply_normal(analysis *a)
{
    mopla_lsqr *lsqr = a->lsqr;
    mopla_context *ctx = lsqr->ctx;
    double *Atu = lsqr->v.Atu;
    vector_divide(ctx, lsqr->n, a->z, lsqr->v.norms, a->z);
    vector_zero(ctx, lsqr->n, Atu);
    PASS(lsqr_fused_product(lsqr, READ_EXACT, (fused_product){.alpha = 1, .x = a->z, .Atu = Atu}));
    vector_axpby(ctx, lsqr->n, a->start.damp, a->z, 0, a->z);
    vector_axpby(ctx, lsqr->n, a->start.damp, a->z, 1, Atu);
    vector_divide(ctx, lsqr->n, Atu, lsqr->v.norms, Atu);
    return MOPLA_OK;
}

static mopla_status form_gram(analysis *a, double *G)
{
    mopla_lsqr *lsqr = a->lsqr;
    mopla_context *ctx = lsqr->ctx;
    const int64_t n = lsqr->cols.total;
    vector_zero(ctx, n * n, G);
    for (int64_t j = 0; j < n; j++) {
        set_unit_vector(lsqr, j, 1, a->z);
        PASS(analysis_multiply_normal(a));
        place_share(lsqr, lsqr->v.Atu, G + j * n);
    }
    ctx->communicator->sum(ctx, G, n * n);
    return synchronize_all(ctx, MOPLA_OK);
}

/* `columns` has room for a batch. */
static mopla_status invert_factor(const mopla_lsqr *lsqr, mopla_operator *L, double *columns,
                                  double *variances)
{
    mopla_context *ctx = lsqr->ctx;
    const int64_t n = lsqr->cols.total;
    for (int64_t first = 0; first < n; first += BATCH) {
        const int64_t count = min64(BATCH, n - first);
        vector_zero(ctx, count * n, columns);
        for (int64_t k = 0; k < count; k++)
            ctx->backend->vector->fill(ctx, 1, 1, columns + k * n + first + k);
        PASS(mopla_cholesky_solve_triangle(L, false, count, columns, n));
        for (int64_t k = 0; k < count; k++) {
            const int64_t place = distribution_place(lsqr->cols, first + k);
            if (place >= 0)
                ctx->backend->vector->sum_squares(ctx, n, 1, columns + k * n, variances + place);
        }
    }
    return MOPLA_OK;
}

mopla_status analysis_invert_gram(analysis *a, double *variances, double *error)
{
    mopla_lsqr *lsqr = a->lsqr;
    mopla_context *ctx = lsqr->ctx;
    const int64_t n = lsqr->cols.total;
    mopla_cholesky_options options = MOPLA_CHOLESKY_OPTIONS_INIT;
    options.accuracy = 0;
    mopla_status status;
    mopla_operator *gram = NULL, *L = NULL;
    double *G = NULL, trace;
    *error = INFINITY;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, n * n, &G)));
    TRY(form_gram(a, G));
    TRY(mopla_symmetric_wrap(ctx, n, G, max64(n, 1), &gram));
    status = mopla_cholesky_create(gram, &options, &L);
    if (status == MOPLA_NOT_DEFINITE || status == MOPLA_SINGULAR) {
        status = MOPLA_OK;
        goto done;
    }
    TRY(status);
    TRY(invert_factor(lsqr, L, G, variances));
    ctx->backend->vector->fill(ctx, lsqr->n, 1, a->z);
    TRY(vector_dot(ctx, lsqr->counted, a->z, variances, &trace));
    /* G's entries are at most 1, and each has the rounding of a sum over the rows. The trace bounds ||G^-1||.
     */
    *error = DBL_EPSILON * sqrt((double)(lsqr->rows.total + n)) * trace;
done:
    mopla_operator_destroy(L);
    mopla_operator_destroy(gram);
    device_release(ctx, G);
    return status;
}
