/* Which preconditioner a solve uses, and when Mopla's own is made again. */
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/lsqr/band/band.h"
#include "solvers/lsqr/lsqr.h"

/* Plain LSQR spends about an iteration on each of a few outliers, which is less than the search for a shorter
 * solution costs. That search takes a solve for each null vector. */
enum { FEW_OUTLIERS = 16, FEW_DEPENDENT = 2 };

enum { FEW_ENTRIES = 2048 }; /* for which the band takes longer than it could save */

static const double widest_spread = 0x1p400; /* whose square is in range */

/* Unless A is tall it has many solutions, or one that is a matter of solving equations. A low conlim is there
 * to regularise, which only the plain iterates do as the caller expects. */
bool lsqr_may_precondition(const mopla_lsqr *lsqr)
{
    const mopla_lsqr_options *o = &lsqr->options;
    const bool suits = lsqr->observed > lsqr->cols.total && lsqr->A->info.entries > FEW_ENTRIES &&
                       lsqr->cols.total >= FEW_OUTLIERS && (o->conlim == 0 || o->conlim >= USUAL_CONLIM);
    return has_entries(lsqr->A) && !lsqr->pre.given &&
           (o->scale == MOPLA_SCALING_BLOCKS || (o->scale == MOPLA_SCALING_AUTO && suits));
}

/* A wrapped matrix changes without notice. Any band stays valid, and only its merit fades. */
static bool is_current(const column_record *then, const column_record *now)
{
    return then->revision == now->revision && then->damp == now->damp &&
           fabs(then->typical_norm / now->typical_norm - 1) < 1e-6 &&
           fabs(then->spread / now->spread - 1) < 1e-6;
}

static mopla_status make_band(mopla_lsqr *lsqr)
{
    preconditioning *pre = &lsqr->pre;
    band_summary summary;
    mopla_operator_destroy(pre->band);
    pre->band = NULL;
    pre->made_for.revision = -1;
    PASS(band_create(&(band_source){lsqr->A, lsqr->roots, lsqr->v.sizes, lsqr->state.typical_norm, lsqr->u},
                     &pre->band, &summary));
    pre->pays = (summary.outliers >= FEW_OUTLIERS || summary.is_whole) && summary.dependent <= FEW_DEPENDENT;
    pre->made_for = lsqr->measured;
    return MOPLA_OK;
}

static mopla_status take_vectors(mopla_lsqr *lsqr)
{
    double **const vectors[] = {&lsqr->v.q, &lsqr->pre.start, &lsqr->pre.z, &lsqr->pre.direction};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        if (!*vectors[k]) {
            PASS(DEVICE_NEW(lsqr->ctx, lsqr->n, vectors[k]));
            vector_zero(lsqr->ctx, lsqr->n, *vectors[k]);
        }
    return MOPLA_OK;
}

mopla_status lsqr_prepare_preconditioner(mopla_lsqr *lsqr, bool required)
{
    preconditioning *pre = &lsqr->pre;
    const bool makes = required ? has_entries(lsqr->A) && !pre->given : lsqr_may_precondition(lsqr);
    pre->M = pre->given;
    if (makes && lsqr->state.column_spread < widest_spread) {
        required |= lsqr->options.scale == MOPLA_SCALING_BLOCKS;
        if (!is_current(&pre->made_for, &lsqr->measured) || (required && !pre->band))
            PASS(make_band(lsqr));
        if (!required && !pre->pays) {
            mopla_operator_destroy(pre->band);
            pre->band = NULL;
        }
        pre->M = pre->band;
    }
    return pre->M ? context_agree(lsqr->ctx, take_vectors(lsqr)) : MOPLA_OK;
}
