/* The steps of multigrid's set-up, which works on the host in FP64 (Vanek, Mandel and Brezina 1996).
 * Collective, except where a step says otherwise.
 *
 * Each level is scaled so that its diagonal blocks are the identity: A becomes W A W', where W^-1 is the
 * Cholesky factor of a node's block. Its entries then suit a narrow format, and its smoother needs no
 * diagonal. */
#ifndef MOPLA_SOLVERS_PRECOND_AMG_DRAFT_H
#define MOPLA_SOLVERS_PRECOND_AMG_DRAFT_H

#include "core/memory.h"
#include "solvers/precond/amg/nodes.h"
#include "sparse/block/node_space.h"
#include "sparse/reader/form.h"

/* A level as it is made. */
typedef struct draft {
    node_space space;
    block_csr A;
    int modes;
    double *B; /* the near-null vectors: a block of A.height x modes for each node and ghost */
} draft;

/* Each node's aggregate among its process's, or -1 for a node that is left to the smoother. */
typedef struct aggregation {
    int32_t *of;
    int64_t count;
} aggregation;

static inline void draft_release(mopla_context *ctx, draft *d)
{
    ghosts_release(ctx, &d->space.ghosts);
    blocks_release(ctx, &d->A);
    host_release(ctx, d->B);
    d->B = NULL;
}

/* Whether the finest level is the caller's matrix itself. */
static inline bool is_read_as_given(const node_layout *layout, const matrix_form *form)
{
    return layout->size == 1 && !layout->is_partial && form->sign > 0 && form->fixed == 0;
}

/* finest.c. Read A by nodes. B does not yet cover the ghosts. */
mopla_status draft_finest(mopla_operator *A, const node_layout *layout, const matrix_form *form, draft *d);

/* scale.c */

/* Factor `count` blocks as L L', in place, and set W = L^-1. A pivot that is at most `floor`, or is lost in
 * rounding, is dropped: its column of L and its row of W are zero. Returns the first block with a negative
 * pivot, or -1. Local. */
int64_t factor_blocks(const mopla_context *ctx, int64_t count, int size, double floor, double *L, double *W);

/* Scale A and B, and give B its ghosts. The caller frees *W, which covers the ghosts too. *faulty is an own
 * node whose block is not definite though its rows are not empty, or -1. `floor` is 0 on the finest level
 * alone. */
mopla_status draft_scale(mopla_context *ctx, draft *d, double floor, double **W, int64_t *faulty);

/* aggregate.c. Aggregates hold only own nodes. Local. */
mopla_status draft_aggregate(mopla_context *ctx, const draft *d, bool is_finest, aggregation *a);

/* coarsen.c. Make the unscaled coarse level, the prolongator and its transpose. `coarse` comes with its
 * space. `radius` bounds the fine level's spectrum. */
mopla_status draft_coarsen(mopla_context *ctx, const draft *fine, const aggregation *a, double radius,
                           double skewness, draft *coarse, block_csr *P, block_csr *R);

/* coarsest.c. A generalised inverse of an A that is all on one process, from the pivots above `floor`. Local.
 */
mopla_status blocks_invert(mopla_context *ctx, const block_csr *A, double floor, block_csr *inverse,
                           double *least_pivot);

#endif
