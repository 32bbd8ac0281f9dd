/* Setting up the row guard: the sizes of A's rows, and the vectors that rules.c and equations.c need when
 * those sizes are very uneven. */
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/lsqr/lsqr.h"

static mopla_status take_guard(mopla_lsqr *lsqr)
{
    row_guard *g = &lsqr->guard;
    double **const vectors[] = {&g->sizes, &g->residual, &g->terms, &g->Atu};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        if (!*vectors[k])
            PASS(DEVICE_NEW(lsqr->ctx, vectors[k] == &g->Atu ? lsqr->n : lsqr->m, vectors[k]));
    return MOPLA_OK;
}

mopla_status lsqr_prepare_guard(mopla_lsqr *lsqr)
{
    mopla_operator *A = lsqr->A;
    row_summary rows;
    if (lsqr->guard.revision == A->revision && owns_entries(A))
        return MOPLA_OK;
    PASS(rows_measure(A, lsqr->u, A->product_room, lsqr->v.Atu, &rows));
    if (lsqr->roots) {
        double largest, least;
        lsqr_weigh(lsqr, lsqr->u);
        PASS(vector_range(lsqr->ctx, lsqr->m, lsqr->u, &largest, &least));
        rows.spread = fmax(largest / least, 1);
    }
    if (rows.spread > UNEVEN_ROWS) {
        PASS(context_agree(lsqr->ctx, take_guard(lsqr)));
        vector_copy(lsqr->ctx, lsqr->m, lsqr->u, lsqr->guard.sizes);
    }
    lsqr->guard.spread = rows.spread;
    PASS(lsqr_prepare_equilibrated(lsqr));
    lsqr->guard.revision = A->revision;
    return MOPLA_OK;
}
