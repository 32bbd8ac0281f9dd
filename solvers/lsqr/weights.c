/* The rows' weights, which are kept as their roots. */
#include <inttypes.h>

#include "core/memory.h"
#include "solvers/lsqr/lsqr.h"

void lsqr_weigh(const mopla_lsqr *lsqr, double *rows)
{
    if (lsqr->roots)
        vector_multiply(lsqr->ctx, lsqr->m, rows, lsqr->roots, rows);
}

/* In host memory. *observed counts those that are not 0. */
static mopla_status find_roots(const mopla_lsqr *lsqr, const double *weights, double **roots,
                               int64_t *observed)
{
    mopla_context *ctx = lsqr->ctx;
    PASS(CHECK_ON_DEVICE(ctx, "weights", lsqr->m, weights));
    PASS(HOST_NEW(ctx, lsqr->m, roots));
    PASS(ctx->backend->memory->download(ctx, weights, *roots, (size_t)lsqr->m * sizeof **roots));
    for (int64_t i = 0; i < lsqr->m; i++) {
        const double weight = (*roots)[i];
        if (!(weight >= 0) || isinf(weight))
            return INVALID(ctx, "the weight of row %" PRId64 " is %g, but must be finite and not negative",
                           lsqr->rows.first + i + 1, weight);
        (*roots)[i] = sqrt(weight);
        *observed += weight > 0;
    }
    return MOPLA_OK;
}

static mopla_status compare_roots(const mopla_lsqr *lsqr, const double *roots, bool *differ)
{
    enum { CHUNK = 1024 };
    double old[CHUNK];
    *differ = !roots != !lsqr->roots;
    for (int64_t first = 0; first < lsqr->m && roots && !*differ; first += CHUNK) {
        const size_t bytes = (size_t)min64(CHUNK, lsqr->m - first) * sizeof *old;
        PASS(lsqr->ctx->backend->memory->download(lsqr->ctx, lsqr->roots + first, old, bytes));
        *differ = memcmp(old, roots + first, bytes) != 0;
    }
    return MOPLA_OK;
}

/* New weights make a new problem, of which nothing is known. A process with no rows may give NULL. */
mopla_status lsqr_take_weights(mopla_lsqr *lsqr, const double *weights)
{
    mopla_context *ctx = lsqr->ctx;
    const bool weighted = context_allreduce(ctx, REDUCE_MAX, weights != NULL);
    if (!weighted && !lsqr->roots)
        return MOPLA_OK;
    mopla_status status;
    double *roots = NULL;
    int64_t observed = weighted ? 0 : lsqr->m;
    bool differ;
    TRY(context_agree(ctx, !weighted                 ? MOPLA_OK
                           : !weights && lsqr->m > 0 ? INVALID(ctx, "only some ranks have given weights")
                                                     : find_roots(lsqr, weights, &roots, &observed)));
    TRY(context_agree(ctx, compare_roots(lsqr, roots, &differ)));
    if (!context_allreduce(ctx, REDUCE_MAX, differ))
        goto done;
    double *moved = roots;
    roots = NULL;
    status = context_agree(ctx, moved ? MOVE_TO_DEVICE(ctx, lsqr->m, &moved) : MOPLA_OK);
    device_release(ctx, status == MOPLA_OK ? lsqr->roots : moved);
    TRY(status);
    lsqr->roots = moved;
    lsqr->observed = context_allreduce(ctx, REDUCE_SUM, observed);
    lsqr->guard.revision = lsqr->measured.revision = lsqr->pre.made_for.revision = -1;
    lsqr->has_state = false;
    lsqr->misfit = NAN;
done:
    host_release(ctx, roots);
    return status;
}
